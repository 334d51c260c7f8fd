#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "base/files.hpp"
#include "lake/deliveries.hpp"
#include "run/context.hpp"
#include "run/events.hpp"
#include "run/follow/slicing.hpp"
#include "run/jobs/job.hpp"
#include "run/jobs/job_pool.hpp"
#include "run/logs/read.hpp"

namespace hw::run {

/// Whether a node's rows come from a job, and not from a query of the writer's.
bool needs_job(const project::Node& node);

template <class T>
struct JobResult {
  std::variant<T, Diagnostic> outcome;
  double seconds = 0;
};

/// Starts the work that runs beside the writer, and tries it again with backoff after a transient failure.
/// Each `done` is called on the writer's thread, from `pool().complete_one`.
class Jobs {
 public:
  Jobs(const Context& context, const lake::Lake& lake, const Observer& observer);

  void extract(NodeId id, const std::optional<lake::Window>& window,
               const std::function<void(JobResult<std::shared_ptr<const Extracted>>)>& done);
  void slice(NodeId id, const SliceTask& task,
             const std::function<void(JobResult<std::shared_ptr<const Sliced>>)>& done);
  void read_log(const LogTask& task, const std::function<void(JobResult<std::shared_ptr<const LogBatch>>)>& done);
  void deliver(NodeId id, const lake::Delivery& delivery, const std::function<void(JobResult<std::int64_t>)>& done);

  JobPool& pool() { return pool_; }

 private:
  [[nodiscard]] const lake::Lake& reader() const { return lake_.reader(context_.project); }
  template <class T>
  void start(NodeId id, const std::function<T(JobContext&, std::shared_ptr<void>)>& work,
             const std::function<void(JobResult<T>)>& done);

  const Context& context_;
  const lake::Lake& lake_;
  const Observer& observer_;
  std::optional<TemporaryDirectory> staging_;
  JobPool pool_;
};

}  // namespace hw::run
