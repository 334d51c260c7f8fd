#pragma once

#include <optional>
#include <vector>

#include "run/context.hpp"
#include "run/events.hpp"
#include "run/write/node_writer.hpp"

namespace hw::run {

/// How each node of a run has fared so far.
class Scoreboard {
 public:
  Scoreboard(const Context& context, const Observer& observer);

  NodeResult& operator[](NodeId id) { return results_[id]; }

  /// The node whose failure keeps this one from being built, if any does.
  [[nodiscard]] std::optional<NodeId> blocker(NodeId id) const;
  [[nodiscard]] bool has_failure() const { return has_failure_; }

  /// It could not be written, so its descendants are blocked.
  void fail(NodeId id, const Diagnostics& diagnostics);
  /// It was written, but a delivery or a late test failed.
  void fail_afterwards(NodeId id, const Diagnostics& diagnostics);
  void block(NodeId id, NodeId by);
  /// Adds a step that has been committed, or one that failed.
  void add(const Step& step, const StepResult& result);

  /// Nothing more will happen to it. Does nothing the second time.
  void announce(NodeId id);
  /// Every node that is not yet announced and has not failed ends as Blocked, for this reason.
  void abandon(const std::string& reason);

  [[nodiscard]] RunReport report() const;

 private:
  const Context& context_;
  const Observer& observer_;
  Stopwatch clock_;
  std::vector<NodeResult> results_;
  std::vector<std::optional<NodeId>> stopped_by_;
  std::vector<bool> announced_;
  bool has_failure_ = false;
};

}  // namespace hw::run
