#pragma once

#include <functional>
#include <variant>

#include "run/results.hpp"

namespace hw::run {

namespace event {

struct RunStarted {
  const RunReport& report;
};
struct NodeStarted {
  const RelationName& name;
  std::size_t position;  ///< how many of the selected nodes the run has come to, this one included
};
/// A built node finishes when it is committed and its sinks have been tried.
struct NodeFinished {
  const NodeResult& result;
};
struct Committed {
  lake::SnapshotId snapshot;
  const std::vector<RelationName>& tables;
  /// The run so far. What is not done yet is Blocked in it.
  const std::function<RunReport()>& report;
};
struct Retrying {
  const RelationName& name;
  int attempt;  ///< that failed
  double delay_seconds;
  const Diagnostic& cause;
};
struct Delivered {
  const RelationName& name;
  const SinkResult& sink;
  const std::string& key;
};
struct Message {
  const Diagnostic& diagnostic;
};
struct RunFinished {
  const RunReport& report;
};

}  // namespace event

using Event = std::variant<event::RunStarted, event::NodeStarted, event::NodeFinished, event::Committed,
                           event::Retrying, event::Delivered, event::Message, event::RunFinished>;

/// Called from any thread, but from one at a time.
using Observer = std::function<void(const Event&)>;

}  // namespace hw::run
