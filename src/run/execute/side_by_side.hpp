#pragma once

#include <deque>
#include <functional>

#include "run/execute/schedule.hpp"
#include "run/write/group_writer.hpp"

namespace hw::run {

/// Chooses where each SQL model is computed: by the writer, or by a job beside others.
///
/// A job costs a commit of its inputs and a copy of its rows, which a small model or one that fills the machine never
/// repays. So every model starts on the writer. One that proves slow and leaves cores idle, while others wait, is
/// stopped and becomes a job, as do those after it, until the jobs turn out small or run dry.
class SideBySide {
 public:
  /// `done` is called, on the writer's thread, once the step has been applied or has failed.
  SideBySide(const Context& context, lake::Lake& lake, const Schedule& schedule, NodeWriter& writer, GroupWriter& group,
             Scoreboard& board, Jobs& jobs, std::function<void(NodeId)> done);

  /// Whether `build` is for this node.
  [[nodiscard]] bool takes(NodeId id) const;
  void build(const Step& step);

  [[nodiscard]] bool is_busy() const { return running_ > 0; }
  /// Whether no more nodes should start until a job has finished.
  [[nodiscard]] bool is_full() const { return running_ >= cores_ || !failed_.empty(); }

 private:
  [[nodiscard]] bool has_company() const;
  void start_job(const Step& step);
  void finish_job(Step step, const JobResult<std::shared_ptr<const Extracted>>& result);

  const Context& context_;
  const Schedule& schedule_;
  NodeWriter& writer_;
  GroupWriter& group_;
  Scoreboard& board_;
  Jobs& jobs_;
  std::function<void(NodeId)> done_;
  std::int64_t cores_;
  std::int64_t running_ = 0;
  /// How many more small jobs end the use of jobs.
  int patience_ = 0;
  /// The writer tries these again, once it has the memory to itself.
  std::deque<Step> failed_;
};

}  // namespace hw::run
