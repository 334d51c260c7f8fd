#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "run/execute/scoreboard.hpp"
#include "run/sinks/courier.hpp"

namespace hw::run {

/// The one writer. Steps share a transaction until it is about ten seconds old. DuckLake has no savepoints, so when a
/// step fails, the transaction is rolled back and the group's good steps are done again and committed at once.
class GroupWriter {
 public:
  /// Each commit that holds DDL makes DuckLake reload its catalog, so few commits are much faster than many.
  static constexpr double kSeconds = 10;

  /// `on_committed` is called for each closed node once nothing of it is pending.
  GroupWriter(Context& context, NodeWriter& writer, Scoreboard& board, Courier& courier, const Observer& observer,
              std::function<void(NodeId)> on_committed);

  /// False where it failed. A failure that is `tentative` is not held against the node.
  bool apply(const Step& step, bool tentative = false);
  /// All of them or none, in a transaction of their own, which the caller commits at once.
  bool apply_together(const std::vector<Step>& steps);
  /// `supervise` is given the write to run, and returns nothing where it stopped that. The step is then undone, and is
  /// not held against the node, and this returns false.
  bool apply_unless_stopped(
      const Step& step, const std::function<std::optional<StepResult>(const std::function<StepResult()>&)>& supervise);
  /// Records that a step, or the job that was to give its rows, failed.
  void fail(const Step& step, StepResult result);
  /// After anything that may have aborted the transaction.
  void recover();
  /// The node has no more steps.
  void close(NodeId id);
  /// Bookkeeping that outlasts a rollback, and is added just before the commit.
  void note(std::function<void()> add) { notes_.push_back(std::move(add)); }

  /// In an atomic run, neither does anything before `allow_publishing`.
  void commit();
  void commit_if_due();
  void allow_publishing() { holds_back_ = false; }

  /// What the steps that are not yet committed took, and would take again after a rollback.
  [[nodiscard]] double pending_seconds() const;

  /// A commit has failed.
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }
  /// Nothing more will be committed.
  [[nodiscard]] bool is_abandoned() const;

 private:
  struct Pending {
    Step step;
    StepResult result;
  };

  bool accept(const Step& step, StepResult result, bool tentative);
  /// The index of a step that fails this time, as one with a volatile function can.
  std::optional<std::size_t> replay(const std::vector<Pending>& steps);
  void note_result(NodeId id);
  void give_up(const Diagnostic& problem);

  Context& context_;
  NodeWriter& writer_;
  Scoreboard& board_;
  Courier& courier_;
  const Observer& observer_;
  std::function<void(NodeId)> on_committed_;
  std::vector<Pending> pending_;
  std::vector<NodeId> closed_;  ///< since the last commit
  std::vector<std::function<void()>> notes_;
  Stopwatch group_age_;
  bool holds_back_;
  bool is_published_ = false;
  bool has_stopped_ = false;
};

}  // namespace hw::run
