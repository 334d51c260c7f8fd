#include "watch/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/text.hpp"
#include "live/stamps.hpp"
#include "report/recorded_run.hpp"
#include "run/resident.hpp"
#include "run/upkeep.hpp"
#include "watch/announcer.hpp"
#include "watch/monitor.hpp"
#include "watch/timetable.hpp"

namespace hw::watch {
namespace {

using namespace std::chrono_literals;

/// Another writer asks for the lock every 100 ms, and must find it free between two runs.
constexpr auto kTurnForOthers = 120ms;
constexpr auto kBetweenLooks = 500ms;
constexpr Duration kBetweenUpkeeps = 1h;
constexpr Duration kBetweenSlotFigures = 15s;

const Trouble kBrokenProject{"failed", "project", ""};
const Trouble kFailedUpkeep{"failed", "upkeep", ""};

Instant clock_time() { return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()); }

std::string first_error(const Diagnostics& diagnostics) {
  const auto found = std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity);
  if (found == diagnostics.end()) return "the project has errors";
  return found->span.file ? fmt::format("{}: {}", found->span.str(), found->message) : found->message;
}

live::Stamps stamps_of(const std::filesystem::path& root, const Loaded* loaded) {
  const auto front_end = loaded != nullptr ? loaded->project.front_end : nullptr;
  live::Stamps stamps = live::stamp_files(root, front_end ? front_end->inputs() : std::vector<std::string>());
  stamps.erase(live::kRunResults);
  return stamps;
}

class Watcher {
 public:
  Watcher(const Options& options, std::shared_ptr<const Loaded> loaded, live::Stamps stamps)
      : options_(options),
        stamps_(std::move(stamps)),
        memory_(loaded->project.work_directory(), loaded->project.settings.target.name),
        announcer_(options.root, memory_, options.streams_json) {
    if (options.port) monitor_.emplace(options.host, *options.port);
    adopt(std::move(loaded));
    announcer_.say("watching", fmt::format("watching {}{}", count_of(std::ssize(schedules_), "schedule"),
                                           monitor_ ? fmt::format("; health and metrics are at http://{}:{}",
                                                                  options.host, monitor_->port())
                                                    : ""));
    announcer_.clear(kBrokenProject);
  }

  void run() {
    try {
      for (;;) {
        follow_edits();
        for (auto& schedule : schedules_) {
          if (!tick_if_due(schedule)) break;
        }
        look_after_lake();
        publish();
        Instant next = clock_time() + kBetweenLooks;
        for (const auto& schedule : schedules_) next = std::min(next, schedule.times.next());
        pause_for(std::chrono::ceil<std::chrono::milliseconds>(next - clock_time()));
        throw_if_interrupted();
      }
    } catch (const std::exception&) {
      if (!interrupted()) throw;
    }
    save();
    announcer_.say("stopped", "stopped");
  }

 private:
  struct Schedule {
    Timetable times;
    Instant last_run;      ///< that was more than an idle tick
    bool was_busy = true;  ///< that run built something, so the next is likely to
  };

  struct FailedNode {
    Backoff backoff;
    std::string schedule;
    /// The cause is outside the project, so it is tried again without waiting for its schedule.
    bool may_pass = false;
    /// Only a delivery or a late test failed, so nothing waits for it.
    bool is_written = false;
  };

  [[nodiscard]] const project::Project& project() const { return loaded_->project; }

  void adopt(std::shared_ptr<const Loaded> loaded) {
    std::list<Schedule> schedules;
    std::map<std::string, Instant> last_runs;
    const Instant time = clock_time();
    for (const auto& spec : loaded->watching().schedules) {
      const auto last = memory_.last_runs.find(spec.name.value);
      const bool is_known = last != memory_.last_runs.end();
      schedules.push_back({{spec, is_known ? std::optional(last->second) : std::nullopt, time}});
      if (is_known || spec.cron) last_runs[spec.name.value] = is_known ? last->second : time;
      figures_.schedules[spec.name.value];
    }
    resident_.close();
    loaded_ = std::move(loaded);
    schedules_ = std::move(schedules);
    memory_.last_runs = std::move(last_runs);
    failed_.clear();
    announcer_.use(loaded_);
    const auto has_schedule = [&](const std::string& name) {
      return std::ranges::any_of(schedules_,
                                 [&](const Schedule& each) { return each.times.spec().name.value == name; });
    };
    std::erase_if(figures_.schedules, [&](const auto& entry) { return !has_schedule(entry.first); });
    std::erase_if(memory_.troubles, [&](const auto& entry) {
      const auto& [event, kind, name] = entry.first;
      return kind == "schedule"
                 ? !has_schedule(name)
                 : kind == "table" && !project().find(parse_relation_name(name).value_or(RelationName()));
    });
    shortest_freshness_.reset();
    for (const auto& node : project().nodes) {
      if (node.freshness)
        shortest_freshness_ = std::min(*node.freshness, shortest_freshness_.value_or(*node.freshness));
    }
    save();
  }

  void follow_edits() {
    if (clock_time() - looked_at_ < kBetweenLooks && looked_at_ <= clock_time()) return;
    looked_at_ = clock_time();
    live::Stamps stamps = stamps_of(options_.root, loaded_.get());
    const bool is_edited = stamps != stamps_;
    if (!is_edited && (!refused_ || before_edit_ || refused_->until() > clock_time())) return;
    // An editor or a checkout may be in the middle of its work.
    while (stamps != stamps_) {
      stamps_ = std::move(stamps);
      pause_for(200ms);
      stamps = stamps_of(options_.root, loaded_.get());
    }
    if (is_edited) refused_.reset();
    reload(is_edited);
  }

  /// An edit that was refused is tried again, since a migration or another run may have mended what it lacked.
  bool reload(bool is_edited) {
    Diagnostics problems;
    try {
      if (auto loaded = load_checked(options_.root, options_.load, loaded_.get(), resident_.analyser, problems)) {
        auto before = before_edit_ ? before_edit_ : loaded_;
        adopt(std::move(loaded));
        before_edit_ = std::move(before);
        if (refused_) refused_->fail(clock_time());
        announcer_.say("reloaded", "reloaded the project");
        if (is_edited) announcer_.clear(kBrokenProject);
        return true;
      }
    } catch (const std::exception& failure) {
      throw_if_interrupted();
      problems.push_back(to_diagnostic(failure));
    }
    if (!is_edited) {
      refused_->fail(clock_time());
      return false;
    }
    for (const auto& problem : problems) announcer_.show(problem);
    refuse_edit(first_error(problems));
    return false;
  }

  void refuse_edit(const std::string& why) {
    if (!refused_) refused_.emplace().fail(clock_time());
    announcer_.say("kept", "the edit has errors, so the last good project keeps running");
    announcer_.raise(kBrokenProject, why);
    save();
  }

  /// False where the schedules have been replaced.
  bool tick_if_due(Schedule& schedule) {
    const Instant start = clock_time();
    const std::string name = schedule.times.spec().name.value;
    std::set<RelationName> waiting;
    std::set<RelationName> retried;
    for (const auto& [table, failed] : failed_) {
      if (failed.backoff.until() > start && !failed.is_written) waiting.insert(table);
      if (failed.backoff.until() <= start && failed.may_pass && failed.schedule == name) retried.insert(table);
    }
    const bool is_due = schedule.times.next() <= start;
    if (!is_due && retried.empty()) return true;
    // Whoever wrote the lake may have run the edit, which the older project would undo.
    if (refused_ && !before_edit_ && std::exchange(has_run_, false) && !resident_.has_lake() && reload(false))
      return false;
    has_run_ = true;
    run::Request request{.selectors = loaded_->selectors(schedule.times.spec()), .resident = &resident_};
    if (!is_due || !waiting.empty()) {
      request.admits = [is_due, held = loaded_->held_up_by(waiting),
                        wanted = loaded_->held_up_by(retried)](const RelationName& table) {
        return !held.contains(table) && (is_due || wanted.contains(table));
      };
    }
    // Whatever comes of it, and even if another failure holds them up, these wait longer.
    for (const auto& table : retried) failed_[table].backoff.fail(start);

    const Stopwatch clock;
    std::string outcome = "idle";
    std::optional<std::string> fault;
    try {
      if (is_due) schedule.times.begin(start);
      if (!is_idle(schedule, request, start)) {
        schedule.last_run = start;
        const run::RunReport report = run(request, fault);
        if (report.is_refused && before_edit_) {
          adopt(std::exchange(before_edit_, nullptr));
          refuse_edit(*fault);
          has_run_ = false;
          return false;
        }
        if (std::exchange(before_edit_, nullptr)) {
          refused_.reset();
          announcer_.clear(kBrokenProject);
        }
        schedule.was_busy = report.count(run::Status::Skipped) < report.nodes.size();
        outcome = report.succeeded() ? "succeeded" : "failed";
        if (schedule.was_busy) announcer_.say("ran", fmt::format("{}: {}", name, report::run_counts(report)));
        if (!report.is_refused) note_nodes(report, name, retried);
      }
    } catch (const std::exception& failure) {
      throw_if_interrupted();
      announcer_.show(to_diagnostic(failure));
      fault = failure.what();
      outcome = "failed";
    }
    schedule.times.end(fault.has_value(), clock_time());
    fault ? announcer_.raise({"failed", "schedule", name}, *fault, request.run_id)
          : announcer_.clear({"failed", "schedule", name}, request.run_id);
    ScheduleFigures& figures = figures_.schedules[name];
    ++figures.ticks[outcome];
    figures.last_seconds = clock.seconds();
    const auto is_own = [&](const auto& entry) { return entry.second.schedule == name; };
    if (outcome != "failed" && std::ranges::none_of(failed_, is_own))
      figures.last_current = memory_.last_runs[name] = start;
    if (outcome != "idle") save();
    publish();
    return true;
  }

  /// Now and then there is a run all the same: it records that tables are current, and removes rows past `@keep`.
  bool is_idle(const Schedule& schedule, const run::Request& request, Instant time) {
    const Duration longest = std::min<Duration>(1h, shortest_freshness_.value_or(4h) / 4);
    return !schedule.was_busy && time - schedule.last_run < longest && resident_.is_idle(project(), request);
  }

  /// `fault` gets the cause of a failure that is no one node's.
  run::RunReport run(const run::Request& request, std::optional<std::string>& fault) {
    pause_for(std::chrono::ceil<std::chrono::milliseconds>(
        std::min<std::chrono::microseconds>(kTurnForOthers, unlocked_at_ + kTurnForOthers - clock_time())));
    Diagnostics said;
    run::Caller caller;
    caller.observe = [&](const run::Event& event) {
      if (const auto* message = std::get_if<run::event::Message>(&event)) said.push_back(message->diagnostic);
      announcer_.show(event, request.run_id);
    };
    caller.on_wait = [&](const std::string& holder) {
      announcer_.say("waiting", "waiting for the lake, which is held by " + holder);
    };
    run::RunReport report =
        report::run_and_record(options_.root, [&]() -> const project::Project& { return project(); }, request, caller);
    unlocked_at_ = clock_time();
    if (report.is_refused || report.has_stopped) fault = first_error(said);
    return report;
  }

  void note_nodes(const run::RunReport& report, const std::string& schedule, const std::set<RelationName>& retried) {
    for (const auto& node : report.nodes) {
      const Trouble trouble{"failed", "table", node.name.str()};
      if (node.status == run::Status::Blocked) continue;
      if (node.status != run::Status::Failed) {
        failed_.erase(node.name);
        announcer_.clear(trouble, report.run_id);
        continue;
      }
      // A migration that lands in the middle of a run fails only that one.
      const auto is_migration = [](const Diagnostic& problem) { return problem.code->id == "HW0535"; };
      const bool is_excused = !failed_.contains(node.name) && std::ranges::any_of(node.diagnostics, is_migration);
      FailedNode& failed = failed_[node.name];
      retried.contains(node.name) ? failed.backoff.restart(clock_time()) : failed.backoff.fail(clock_time());
      failed.schedule = schedule;
      failed.is_written = node.is_written;
      failed.may_pass = project().nodes[*project().find(node.name)].kind() == "source" ||
                        std::ranges::count(node.sinks, "failed", &run::SinkResult::status) > 0;
      if (!is_excused) announcer_.raise(trouble, node.error().value_or(""), report.run_id);
    }
  }

  /// Whether `last` is that long ago, or in the future. If so, it becomes now.
  static bool is_time(Instant& last, Duration between) {
    const Instant time = clock_time();
    if (last <= time && time - last < between) return false;
    last = time;
    return true;
  }

  void look_after_lake() {
    try {
      const Duration between = std::clamp<Duration>(shortest_freshness_.value_or(10min) / 10, 1s, 1min);
      if (is_time(freshness_at_, between)) check_freshness();
      if (monitor_ && is_time(slots_at_, kBetweenSlotFigures)) figures_.slots = resident_.slots(project());
    } catch (const std::exception& failure) {
      throw_if_interrupted();
      Diagnostic problem = to_diagnostic(failure);
      problem.severity = Severity::Warning;
      announcer_.show(problem);
    }
    const bool may_expire = loaded_->watching().has_upkeep || !project().settings.target.is_protected;
    if (may_expire &&
        is_time(memory_.last_upkeep, std::clamp<Duration>(project().settings.keep_snapshots, 1min, kBetweenUpkeeps)))
      keep_up();
  }

  void check_freshness() {
    const auto overdue = shortest_freshness_ ? resident_.overdue(project()) : run::Resident::Ages();
    const auto before = memory_.troubles;
    for (const auto& [table, since] : overdue) {
      const std::string limit = format_duration(*project().nodes[*project().find(table)].freshness);
      announcer_.raise(
          {"overdue", "table", table.str()},
          since ? fmt::format("its freshness is {}, and it dates from {}Z", limit, format_instant(*since).substr(0, 19))
                : fmt::format("its freshness is {}, and it has no date yet", limit));
    }
    for (const auto& [trouble, message] : before) {
      if (trouble.event == "overdue" && !overdue.contains(parse_relation_name(trouble.name).value()))
        announcer_.clear(trouble);
    }
    if (memory_.troubles != before) save();
  }

  void keep_up() {
    try {
      resident_.close();
      if (lake::Lake::open(project())) {
        const auto lake = lake::Lake::open(project(), {lake::Access::Write});
        lake::Journal journal(lake.get(), lake::read_state(*lake), lake::new_run_id());
        const lake::Vacuumed done = lake::vacuum(*lake, journal, run::upkeep_of(project()));
        for (const auto& problem : done.warnings) announcer_.show(problem);
        announcer_.say("upkeep",
                       fmt::format("upkeep: expired {}, removed {} and compacted {}",
                                   count_of(std::ssize(done.expired), "snapshot"),
                                   count_of(done.deleted_files + done.orphan_files, "file"), done.compacted_files));
      }
      announcer_.clear(kFailedUpkeep);
    } catch (const std::exception& failure) {
      throw_if_interrupted();
      announcer_.show(to_diagnostic(failure));
      announcer_.raise(kFailedUpkeep, failure.what());
    }
    save();
  }

  void save() {
    try {
      memory_.save();
    } catch (const Failure& failure) {
      announcer_.show(warning(*failure.diagnostic.code, failure.what()));
    }
  }

  void publish() {
    figures_.troubles = memory_.troubles;
    if (monitor_) monitor_->publish(figures_);
  }

  const Options& options_;
  live::Stamps stamps_;
  Memory memory_;
  Announcer announcer_;
  std::optional<Monitor> monitor_;
  std::shared_ptr<const Loaded> loaded_;
  /// Until the first run after an edit, which checks it against the sources too.
  std::shared_ptr<const Loaded> before_edit_;
  /// While the files on disk are not the project that runs: when to check them again.
  std::optional<Backoff> refused_;
  bool has_run_ = false;  ///< since they were last checked
  run::Resident resident_;
  std::list<Schedule> schedules_;
  std::map<RelationName, FailedNode> failed_;
  std::optional<Duration> shortest_freshness_;
  Figures figures_;
  Instant looked_at_;
  Instant unlocked_at_;
  Instant freshness_at_;
  Instant slots_at_;
};

}  // namespace

Diagnostics watch_project(const Options& options) {
  // A recipient or a scraper that hangs up would otherwise end the program.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  live::Stamps stamps = stamps_of(options.root, nullptr);
  Diagnostics problems;
  analysis::Analyser analyser;
  if (auto loaded = load_checked(options.root, options.load, nullptr, analyser, problems)) {
    stamps.merge(stamps_of(options.root, loaded.get()));
    Watcher(options, std::move(loaded), std::move(stamps)).run();
  }
  return problems;
}

}  // namespace hw::watch
