#include "run/jobs.hpp"

#include <cstdlib>

#include "analysis/compile/compiler.hpp"
#include "base/interrupt.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "lake/write.hpp"
#include "run/delivery.hpp"
#include "run/engine_job.hpp"

namespace hw::run {
namespace {

constexpr int kAttempts = 4;

/// Doubles with each attempt.
std::chrono::milliseconds first_delay() {
  const char* chosen = std::getenv("HEADWATER_RETRY_DELAY_MS");
  return std::chrono::milliseconds(parse_integer(chosen != nullptr ? chosen : "").value_or(500));
}

std::optional<connect::CursorBound> cursor_bound(const JobContext& job) {
  const project::Strategy& strategy = job.project.nodes[job.node].write.strategy.value;
  const auto name = project::describe(strategy).cursor;
  const Column* column = name && job.stored != nullptr ? find_column(job.stored->columns, *name) : nullptr;
  if (column == nullptr) return std::nullopt;
  const Duration overlap = std::visit(Overloaded{[](const project::strategy::Append& append) { return append.overlap; },
                                                 [](const project::strategy::Merge& merge) { return merge.overlap; },
                                                 [](const auto&) { return Duration(); }},
                                      strategy);
  const auto floor = lake::cursor_floor(job.duck, job.lake.table(job.stored->name), *column, overlap);
  return floor ? std::optional(connect::CursorBound{*column, *floor}) : std::nullopt;
}

Extracted produce(JobContext& job, const std::optional<EngineTask>& task) {
  if (task) return run_on_engine(job, *task);
  job.cursor = cursor_bound(job);
  if (job.project.nodes[job.node].kind() == "source") return extract_source(job);
  return run_python_model(job);
}

/// A killed run leaves its files behind. The lake's lock, which this run holds, says that none is still using them.
fs::path cleared_staging_folder(const project::Project& project) {
  const fs::path folder = project.work_directory() / "staging" / ("target-" + project.settings.target.name);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return folder;
}

}  // namespace

bool needs_job(const project::Node& node) {
  return node.kind() == "source" || std::holds_alternative<project::ScriptModel>(node.body) || node.engine;
}

Jobs::Jobs(const Context& context, const lake::Lake& lake, const Observer& observer)
    : context_(context), lake_(lake), observer_(observer) {}

template <class T>
void Jobs::start(NodeId id, const std::optional<lake::Window>& window,
                 const std::function<T(JobContext&, std::shared_ptr<void>)>& work,
                 const std::function<void(JobResult<T>)>& done) {
  if (!staging_) staging_.emplace(cleared_staging_folder(context_.project));
  const lake::StoredTable* continued = context_.continued(id);
  // Copies, because the writer goes on changing the originals.
  const auto stored = continued != nullptr ? std::optional(*continued) : std::nullopt;
  const auto attempt = [=, this, analysis = context_.analysis](int number) {
    const project::Node& node = context_.node(id);
    auto folder = std::make_shared<TemporaryDirectory>(staging_->path());
    duck::Connection connection = lake_.connect();
    JobContext job{context_.project,
                   *analysis,
                   id,
                   lake_,
                   connection,
                   stored ? &*stored : nullptr,
                   std::nullopt,
                   window ? analysis::window_variables(*window) : project::Variables(),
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
    }
    result.seconds = clock.seconds();
    return [done, result] { done(result); };
  });
}

void Jobs::extract(NodeId id, const std::optional<lake::Window>& window,
                   const std::function<void(JobResult<std::shared_ptr<const Extracted>>)>& done) {
  const auto task =
      context_.node(id).engine ? std::optional(plan_engine_task(context_, lake_, id, window)) : std::nullopt;
  const auto work = [task](JobContext& job, std::shared_ptr<void> folder) {
    const auto both =
        std::make_shared<std::pair<std::shared_ptr<void>, Extracted>>(std::move(folder), produce(job, task));
    return std::shared_ptr<const Extracted>(both, &both->second);
  };
  start<std::shared_ptr<const Extracted>>(id, window, work, done);
}

void Jobs::deliver(NodeId id, const lake::Delivery& delivery,
                   const std::function<void(JobResult<std::int64_t>)>& done) {
  const auto work = [delivery](JobContext& job, const std::shared_ptr<void>& /*folder*/) {
    return run::deliver(job, delivery);
  };
  start<std::int64_t>(id, std::nullopt, work, done);
}

}  // namespace hw::run
