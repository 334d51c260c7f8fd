#include "run/jobs/jobs.hpp"

#include <cstdlib>
#include <stdexcept>

#include "analysis/outside/open_source.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "project/work_files.hpp"
#include "run/jobs/compute_model.hpp"
#include "run/jobs/engine_job.hpp"
#include "run/languages/script.hpp"
#include "run/logs/task.hpp"
#include "run/sinks/delivery.hpp"

namespace hw::run {
namespace {

constexpr int kAttempts = 4;

/// Doubles with each attempt.
std::chrono::milliseconds first_delay() {
  const char* chosen = std::getenv("HEADWATER_RETRY_DELAY_MS");
  return std::chrono::milliseconds(parse_integer(chosen != nullptr ? chosen : "").value_or(500));
}

CompanionStates companions_of(const Context& context, NodeId id) {
  const std::string& connection = std::get<project::Source>(context.node(id).body).connection.value;
  CompanionStates companions;
  for (NodeId other = 0; other < context.project.nodes.size(); ++other) {
    const auto* source = std::get_if<project::Source>(&context.node(other).body);
    if (source == nullptr || source->connection.value != connection || other == id) continue;
    if (!context.options.selected[other] || !context.is_sound(other)) continue;
    companions[other] = analysis::state_to_continue(context.node(other), context.continued(other));
  }
  return companions;
}

/// What makes a node's rows. It holds copies of all that it needs, because the writer goes on changing the originals.
std::function<Extracted(const JobContext&)> producer(const Context& context, const lake::Lake& lake, NodeId id,
                                                     const std::optional<lake::Window>& window) {
  if (context.node(id).engine) {
    return [task = plan_engine_task(context, lake, id, window)](const JobContext& job) {
      return run_on_engine(job, task);
    };
  }
  if (context.node(id).language() != nullptr)
    return [window](const JobContext& job) { return run_script(job, window); };
  if (std::holds_alternative<project::SqlModel>(context.node(id).body)) {
    return [script = runnable(context.analysis->compiler->compile(context.node(id)))](const JobContext& job) {
      return compute_model(job, script);
    };
  }
  const lake::StoredTable* continued = context.continued(id);
  return [stored = continued != nullptr ? std::optional(*continued) : std::nullopt,
          companions = companions_of(context, id)](const JobContext& job) {
    return extract_source(job, stored ? &*stored : nullptr, companions);
  };
}

/// A killed run leaves its files behind. The lake's lock, which this run holds, says that none is still using them.
fs::path cleared_staging_folder(const project::Project& project) {
  const fs::path folder =
      project.work_directory() / "staging" / project::target_file_name(project.settings.target.name);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return folder;
}

}  // namespace

bool needs_job(const project::Node& node) {
  return node.kind() == "source" || node.language() != nullptr || node.engine;
}

Jobs::Jobs(const Context& context, const lake::Lake& lake, const Observer& observer)
    : context_(context), lake_(lake), observer_(observer) {}

template <class T>
void Jobs::start(NodeId id, const std::function<T(JobContext&, std::shared_ptr<void>)>& work,
                 const std::function<void(JobResult<T>)>& done) {
  const lake::Lake& lake = reader();
  if (!staging_) staging_.emplace(cleared_staging_folder(context_.project));
  const auto attempt = [=, this, &lake, analysis = context_.analysis](int number) {
    const project::Node& node = context_.node(id);
    auto folder = std::make_shared<TemporaryDirectory>(staging_->path());
    duck::Connection connection = lake.connect();
    JobContext job{context_.project,
                   *analysis,
                   id,
                   lake,
                   connection,
                   {node.name.str(), context_.journal.run_id(), number, folder->path()},
                   [this](const Diagnostic& diagnostic) { observer_(event::Message{diagnostic}); }};
    return work(job, std::move(folder));
  };
  const auto attempt_until_settled = [=, this] {
    auto delay = first_delay();
    for (int number = 1;; ++number, delay *= 2) {
      try {
        return attempt(number);
      } catch (const connect::TransientFailure& failure) {
        if (number == kAttempts) throw;
        observer_(event::Retrying{context_.node(id).name, number, std::chrono::duration<double>(delay).count(),
                                  failure.diagnostic});
        pause_for(delay);
      }
    }
  };
  pool_.submit([=, this]() -> JobPool::Completion {
    const Stopwatch clock;
    JobResult<T> result;
    try {
      result.outcome = attempt_until_settled();
    } catch (const std::exception& failure) {
      result.outcome = to_diagnostic(failure, context_.node(id).span);
    } catch (...) {
      result.outcome =
          to_diagnostic(std::runtime_error("a library failed, and gave no reason"), context_.node(id).span);
    }
    result.seconds = clock.seconds();
    return [done, result] { done(result); };
  });
}

void Jobs::extract(NodeId id, const std::optional<lake::Window>& window,
                   const std::function<void(JobResult<std::shared_ptr<const Extracted>>)>& done) {
  const auto work = [produce = producer(context_, reader(), id, window)](JobContext& job,
                                                                         std::shared_ptr<void> folder) {
    const auto both = std::make_shared<std::pair<std::shared_ptr<void>, Extracted>>(std::move(folder), produce(job));
    return std::shared_ptr<const Extracted>(both, &both->second);
  };
  start<std::shared_ptr<const Extracted>>(id, work, done);
}

void Jobs::slice(NodeId id, const SliceTask& task,
                 const std::function<void(JobResult<std::shared_ptr<const Sliced>>)>& done) {
  const auto work = [task](JobContext& job, std::shared_ptr<void> folder) {
    Sliced sliced = compute_slice(job, task);
    if (auto* computed = std::get_if<ComputedSlice>(&sliced)) computed->keep_alive = std::move(folder);
    return std::make_shared<const Sliced>(std::move(sliced));
  };
  start<std::shared_ptr<const Sliced>>(id, work, done);
}

void Jobs::read_log(const LogTask& task, const std::function<void(JobResult<std::shared_ptr<const LogBatch>>)>& done) {
  const auto work = [task](JobContext& job, const std::shared_ptr<void>& folder) {
    LogBatch batch = run::read_log(job, task);
    for (auto& [id, rows] : batch.tables) rows.keep_alive = folder;
    return std::make_shared<const LogBatch>(std::move(batch));
  };
  start<std::shared_ptr<const LogBatch>>(task.sources.front().node, work, done);
}

void Jobs::deliver(NodeId id, const lake::Delivery& delivery,
                   const std::function<void(JobResult<std::int64_t>)>& done) {
  const auto work = [delivery](JobContext& job, const std::shared_ptr<void>& /*folder*/) {
    return run::deliver(job, delivery);
  };
  start<std::int64_t>(id, work, done);
}

}  // namespace hw::run
