#include "run/deploy/handover.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/outside/open_source.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/shell.hpp"
#include "connect/registry.hpp"
#include "lake/deliveries.hpp"
#include "lake/stopped_jobs.hpp"
#include "run/deploy/status.hpp"

namespace hw::run::deploy {

const Code kJobFails{
    "HW2107", "a continuous model's job fails",
    "A job fails for a message or a value that DuckDB would refuse too, or where the cluster or Kafka does. Flink "
    "starts "
    "it again from its last checkpoint, and the sink stays as it was then. No message is ever skipped, and a restart "
    "meets it again."};

namespace {

using engines::flink::Progress;

const Code kSinkTaken{
    "HW2108", "another job writes a continuous model's sink",
    "A topic of one name is written by one job, whichever project, target or Kafka cluster it belongs "
    "to. Stop the other job with `headwater deploy --stop` in its own project, or choose another topic."};

const Code kNoSavepoint{
    "HW2109", "a job did not stop with a savepoint",
    "Flink needs `execution.checkpointing.savepoint-dir`, in its own settings or in the engine's `config`. A job that "
    "is "
    "cancelled instead can go on from its last checkpoint, where `execution.checkpointing.dir` is set."};

constexpr std::chrono::minutes kStartTimeout{3};
constexpr std::chrono::hours kClearingTimeout{24};
constexpr std::chrono::milliseconds kStartPoll{250};

class Handover {
 public:
  Handover(const Site& site, const Wanted& wanted, Outcome& outcome)
      : site_(site),
        wanted_(wanted),
        definition_(wanted.definition.value()),
        sink_(wanted.node.sinks.at(0)),
        engine_(wanted.node.engine.value().value),
        cluster_(site.fleet.cluster(engine_)),
        outcome_(outcome) {}

  void run() {
    site_.fleet.refresh();
    cluster_.greet();
    const std::vector<Job> live = site_.fleet.live_jobs_of(wanted_.sink);
    for (const auto& job : live) {
      if (job.label.owner != wanted_.label.owner) throw taken_by(job);
    }
    const auto delivered = delivery_in_sink();
    const bool may_go_on = !site_.request.full_refresh && live.size() <= 1 && !delivered;
    if (may_go_on && !live.empty() && live[0].label == wanted_.label && is_on_its_cluster(live[0])) {
      outcome_.action = "unchanged";
      outcome_.job_id = live[0].listed.id;
      lake::write_stopped_job(site_.lake, wanted_.sink, std::nullopt);
      return await_health(false);
    }
    serial_ = last_serial();
    const bool replaces = may_go_on && !live.empty() && shares_state(live[0].label);
    if (replaces) {
      cluster_.validate(definition_.job);
      outcome_.savepoint = end_job(site_, live[0], true);
    }
    if (may_go_on && !outcome_.savepoint && (live.empty() || replaces)) outcome_.savepoint = earlier_restore_point();
    if (outcome_.savepoint) {
      outcome_.action = replaces ? "replaced" : "resumed";
    } else {
      start_afresh(replaces ? std::vector<Job>() : live, delivered);
    }
    outcome_.job_id =
        submit(outcome_.savepoint ? definition_.resumed_at(*outcome_.savepoint) : definition_.job, wanted_.label);
    lake::write_stopped_job(site_.lake, wanted_.sink, std::nullopt);
    await_health(true);
  }

 private:
  [[nodiscard]] Failure taken_by(const Job& job) const {
    return {kSinkTaken,
            fmt::format("the job `{}` on `{}` writes `{}` already", job.listed.name, job.engine, sink_.entity),
            sink_.span,
            job.label.owner == wanted_.label.owner ? "another deploy is under way: run this one again after it"
                                                   : "stop that job, or choose another topic"};
  }

  [[nodiscard]] bool is_on_its_cluster(const Job& job) const {
    return job.engine == engine_ || !cluster_.progress(job.listed.id).state.empty();
  }

  [[nodiscard]] bool shares_state(const Label& label) const {
    return label.owner == wanted_.label.owner && label.state_hash == wanted_.label.state_hash;
  }

  [[nodiscard]] std::optional<std::pair<Job, std::string>> recorded() const {
    const auto stopped = lake::read_stopped_job(site_.lake, wanted_.sink);
    const auto job = stopped ? Job::recognise("", {stopped->id, stopped->name}) : std::nullopt;
    return job ? std::optional(std::pair{*job, stopped->restore_point}) : std::nullopt;
  }

  /// Two deploys that see the same jobs choose the same id for the next, and Flink takes only one of them. A first
  /// number comes from the clock, since the checkpoints of a job that Flink has forgotten may still lie under its id.
  [[nodiscard]] std::uint32_t last_serial() const {
    const auto jobs = site_.fleet.jobs_of(wanted_.sink);
    const auto stopped = recorded();
    if (!jobs.empty() || stopped)
      return std::max(jobs.empty() ? 0 : jobs[0].serial, stopped ? stopped->first.serial : 0);
    const auto time = std::chrono::system_clock::now().time_since_epoch();
    return static_cast<std::uint32_t>(std::chrono::floor<std::chrono::minutes>(time).count()) * 16;
  }

  /// That of the last job which committed anything, if it has this one's state and no job since is unaccounted for.
  [[nodiscard]] std::optional<std::string> earlier_restore_point() const {
    const auto jobs = site_.fleet.jobs_of(wanted_.sink);
    const auto stopped = recorded();
    for (std::uint32_t serial = serial_;; --serial) {
      if (stopped && stopped->first.serial == serial)
        return shares_state(stopped->first.label) ? std::optional(stopped->second) : std::nullopt;
      const auto job = std::ranges::find(jobs, serial, &Job::serial);
      if (job == jobs.end() || !shares_state(job->label)) return std::nullopt;
      const Progress progress = site_.fleet.cluster(job->engine).last_progress(job->listed.id);
      if (progress.restore_point || progress.has_checkpoint || progress.state.empty()) return progress.restore_point;
    }
  }

  /// A delivery of no rows creates it as any other would: compacted, where it has a key.
  void create_topic() const {
    const TemporaryDirectory staging;
    duck::Connection duck{duck::Database()};
    project::SinkSpec sink = sink_;
    sink.key = {"k"};
    connect::open_connection(site_.project, connect::find_connection(site_.project, sink.connection, sink.span))
        ->write(duck, {sink,
                       {{"k", {TypeId::Varchar}}},
                       duck::sql("SELECT '' AS k WHERE false"),
                       std::nullopt,
                       random_id(),
                       {.node = wanted_.label.model, .staging = staging.path()}});
  }

  /// The key of a table's delivery that has written the topic since any job did.
  [[nodiscard]] std::optional<std::string> delivery_in_sink() const {
    const auto latest = lake::read_deliveries(site_.lake).latest;
    const auto found = latest.find(lake::sink_id(sink_.connection, sink_.entity));
    if (found == latest.end() || found->second.is_overwritten) return std::nullopt;
    return found->second.key;
  }

  /// Flink finds a topic missing only once the job runs, and does not say which.
  void check_topics() const {
    duck::Connection duck{duck::Database()};
    for (const project::Node* node : wanted_.sources) {
      const analysis::OpenSource source(site_.project, *node, nullptr);
      try {
        source.connector->describe(duck, source.request);
      } catch (Failure& failure) {
        if (!failure.diagnostic.span.file) failure.diagnostic.span = node->span;
        throw;
      }
    }
  }

  void start_afresh(const std::vector<Job>& live, const std::optional<std::string>& delivered) {
    check_topics();
    create_topic();
    const bool is_used = !live.empty() || cluster_.has_rows(definition_.probe);
    const bool merges = sink_.mode == project::SinkMode::Merge;
    outcome_.action = is_used ? "restarted" : "started";
    if (!is_used && delivered) lake::record_overwritten(site_.lake, *delivered);
    if (!is_used) return;
    const std::string action = fmt::format(
        "compute {} again from the oldest messages that its topics still have, {} `{}`", wanted_.label.model,
        merges ? "after deleting every key of" : "and repeat whatever it has sent to", sink_.entity);
    if (!site_.caller.confirm)
      throw Failure(kSinkTaken, fmt::format("this would {}, and nobody can confirm it", action));
    site_.caller.confirm(action);
    cluster_.validate(definition_.job);
    for (const auto& job : live) end_job(site_, job, false);
    // From here on, the sink no longer holds what any savepoint says that it does.
    lake::write_stopped_job(site_.lake, wanted_.sink, std::nullopt);
    if (delivered) lake::record_overwritten(site_.lake, *delivered);
    if (merges) clear_sink();
  }

  /// The new job knows nothing of the keys that it does not write.
  void clear_sink() {
    const std::string id = submit(definition_.clearing, {wanted_.label.owner, wanted_.label.model, "clears", "sink"});
    const Progress end = cluster_.await_end(id, kClearingTimeout);
    if (end.state == "FINISHED") return;
    throw Failure(kJobFails,
                  fmt::format("the keys of `{}` were not all deleted: {}", sink_.entity,
                              end.failure.value_or("the job was cancelled")),
                  sink_.span, "deploy again");
  }

  /// Of two jobs that start together with different ids, at least one sees the other, and gives way.
  std::string submit(const engines::flink::Script& script, const Label& label) {
    std::string id = job_id(wanted_.sink, ++serial_);
    const auto rival = [&]() -> std::optional<Job> {
      site_.fleet.refresh();
      for (const auto& job : site_.fleet.live_jobs_of(wanted_.sink)) {
        if (job.listed.id != id || !is_on_its_cluster(job)) return job;
      }
      return std::nullopt;
    };
    if (const auto other = rival()) throw taken_by(*other);
    const DeferInterrupt whole;
    try {
      cluster_.submit(script, id, label.text());
    } catch (const Failure& failure) {
      if (failure.diagnostic.message.find("DuplicateJobSubmission") == std::string::npos) throw;
      throw taken_by({engine_, {id, label.text()}, label});
    }
    if (const auto other = rival()) {
      cluster_.cancel(id);
      throw taken_by(*other);
    }
    return id;
  }

  /// A new job has not shown that it works until it has a checkpoint.
  void await_health(bool is_new) const {
    const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
    for (;; pause_for(kStartPoll)) {
      const Progress progress = cluster_.progress(outcome_.job_id.value());
      const std::string state = state_of(progress);
      const bool is_late = std::chrono::steady_clock::now() > deadline;
      if (state == "running" && (progress.has_checkpoint || !is_new)) return;
      if ((state == "running" || state == "starting") && !is_late) continue;
      const char* otherwise = state == "running" ? "it has made no checkpoint in 3 minutes, so it has written nothing"
                              : state == "starting"
                                  ? "its tasks have not started in 3 minutes: the cluster may lack slots"
                                  : "it has ended, or the job manager does not know it";
      throw Failure(
          kJobFails,
          fmt::format("the job of {} is {}: {}", wanted_.label.model, state, progress.failure.value_or(otherwise)),
          wanted_.node.write.strategy.span,
          fmt::format("`headwater status` follows it, and `headwater deploy {} --stop` ends it",
                      shell_word(wanted_.label.model)));
    }
  }

  const Site& site_;
  const Wanted& wanted_;
  const engines::flink::JobDefinition& definition_;
  const project::SinkSpec& sink_;
  const std::string& engine_;
  engines::flink::Cluster& cluster_;
  Outcome& outcome_;
  std::uint32_t serial_ = 0;
};

}  // namespace

void hand_over(const Site& site, const Wanted& wanted, Outcome& outcome) { Handover(site, wanted, outcome).run(); }

std::optional<std::string> end_job(const Site& site, const Job& job, bool needs_savepoint) {
  engines::flink::Cluster& cluster = site.fleet.cluster(job.engine);
  const DeferInterrupt whole;
  std::optional<std::string> point;
  if (state_of(cluster.progress(job.listed.id)) == "running") {
    try {
      point = cluster.stop(job.listed.id);
    } catch (const Failure& failure) {
      if (failure.diagnostic.code != &engines::flink::kRefused) throw;
      const std::string problem = fmt::format("the job of {} made no savepoint: {}", job.label.model, failure.what());
      if (needs_savepoint) throw Failure(kNoSavepoint, problem, {}, "mend that, or start again with --full-refresh");
      site.diagnostics.push_back(warning(kNoSavepoint, problem, {}, "it was cancelled instead"));
    }
  }
  if (!point) {
    cluster.cancel(job.listed.id);
    point = cluster.last_progress(job.listed.id).restore_point;
  }
  if (point) lake::write_stopped_job(site.lake, job.sink, lake::StoppedJob{job.listed.id, job.listed.name, *point});
  return point;
}

}  // namespace hw::run::deploy
