#include "cli/run_command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "project/work_files.hpp"
#include "report/diagnostics.hpp"
#include "report/jobs.hpp"
#include "report/json_values.hpp"
#include "report/recorded_run.hpp"
#include "report/run_json.hpp"
#include "report/run_text.hpp"
#include "run/front_end.hpp"
#include "run/run.hpp"

namespace hw::cli {
namespace {

using report::Json;

const Code kNoLastRun{
    "HW0428", "there is no run to retry",
    "`retry` reads the results that the target's last run left in .headwater/. Without them, a plain `run` does "
    "the same job: it builds what is stale and sends what is owed."};

constexpr const char* kRepeatedOptions[] = {"SELECTOR", "--var",  "--force", "--full-refresh",
                                            "--atomic", "--from", "--to",    "--defer",
                                            "--tests",  kRestate, "--vars",  "--profiles-dir"};

fs::path results_file(const fs::path& root) { return root / ".headwater/run_results.json"; }

/// The same document, kept for each target.
fs::path retry_file(const fs::path& root, const std::string& target) {
  return root / ".headwater/retry" / (project::target_file_name(target) + ".json");
}

run::Request request_of(const Invocation& invocation) {
  return {.selectors = selectors_of(invocation),
          .force = invocation.has("--force"),
          .full_refresh = invocation.has("--full-refresh"),
          .atomic = invocation.has("--atomic"),
          .from = invocation.value("--from"),
          .to = invocation.value("--to"),
          .defer = invocation.value("--defer"),
          .wait = duration_value(invocation, "--wait"),
          .restatement =
              invocation.has(kRestate) ? std::optional(run::Restatement{invocation.has("--yes")}) : std::nullopt};
}

/// `--tests warn` applies before the analysis, which takes a `not_null` test that can fail a write for a proof.
project::Project project_to_run(const Invocation& invocation) {
  project::Project project = open_project(invocation);
  if (invocation.value("--tests") != "warn") return project;
  for (auto& node : project.nodes) {
    for (auto& test : node.tests) test.severity = Severity::Warning;
  }
  for (auto& test : project.sql_tests) test.severity = Severity::Warning;
  return project;
}

class RunOutput {
 public:
  RunOutput(const Invocation& invocation, const project::Project& project, std::string run_id)
      : invocation_(invocation),
        project_(project),
        run_id_(std::move(run_id)),
        streams_(invocation.value("--log-format") == "json") {}

  void operator()(const run::Event& event) {
    if (const auto* message = std::get_if<run::event::Message>(&event)) diagnostics_.push_back(message->diagnostic);
    // Kept current, so that `retry` can finish a run that was killed.
    if (const auto* started = std::get_if<run::event::RunStarted>(&event)) save(started->report);
    if (const auto* committed = std::get_if<run::event::Committed>(&event)) save(committed->report());
    if (const auto* finished = std::get_if<run::event::RunFinished>(&event)) save(finished->report);
    if (streams_) {
      report::print_document(report::to_text(report::event_json(event, run_id_), false));
    } else {
      progress_(event);
    }
  }

  void conclude(const run::RunReport& outcome) const {
    if (invocation_.has("--json")) {
      report::print_document(report::to_text(document(outcome), !streams_));
    } else if (!streams_) {
      report::print(report::run_summary(outcome, project_.settings.target.name));
    }
  }

 private:
  void save(const run::RunReport& outcome) const {
    const std::string text = report::to_text(document(outcome));
    const fs::path files[] = {results_file(project_.root), retry_file(project_.root, project_.settings.target.name)};
    try {
      for (const auto& file : files) write_file(file, text);
    } catch (const Failure& failure) {
      // The lake is the only state, so the run goes on. An older run's file must not pass for this one's.
      std::error_code ignored;
      for (const auto& file : files) fs::remove(file, ignored);
      report::print_diagnostics({warning(*failure.diagnostic.code, failure.what())});
    }
  }

  [[nodiscard]] Json document(const run::RunReport& outcome) const {
    Json json = report::run_json(outcome);
    json["target"] = project_.settings.target.name;
    json["diagnostics"] = report::diagnostics_json(diagnostics_);
    Json arguments = Json::object();
    for (const char* name : kRepeatedOptions) {
      if (invocation_.has(name)) arguments[name] = invocation_.values(name);
    }
    json["retry"] = {{"arguments", arguments},
                     {"first_sequence", outcome.checkpoint.first_sequence},
                     {"deferred_snapshot", report::or_null(outcome.checkpoint.deferred_snapshot)}};
    return json;
  }

  const Invocation& invocation_;
  const project::Project& project_;
  std::string run_id_;
  bool streams_;
  report::Progress progress_;
  Diagnostics diagnostics_;
};

struct LastRun {
  std::string target;
  Invocation arguments;
  run::Resumption resumption;
};

std::optional<LastRun> read_last_run(const fs::path& root, const fs::path& file) {
  if (std::error_code unreachable; !fs::exists(file, unreachable)) return std::nullopt;
  try {
    const Json json = Json::parse(read_file(file));
    const Json& retry = json.at("retry");
    LastRun last{json.at("target").get<std::string>()};
    for (const auto& [name, values] : retry.at("arguments").items()) values.get_to(last.arguments.given[name]);
    retry.at("first_sequence").get_to(last.resumption.checkpoint.first_sequence);
    if (const Json& pinned = retry.at("deferred_snapshot"); !pinned.is_null())
      last.resumption.checkpoint.deferred_snapshot = pinned.get<lake::SnapshotId>();
    for (const auto& node : json.at("nodes")) {
      if (node.at("status") == "built" || node.at("status") == "skipped") continue;
      const RelationName name = parse_relation_name(node.at("name").get<std::string>()).value();
      last.resumption.unfinished.insert(name);
      if (node.at("written").get<bool>()) last.resumption.deliver_only.insert(name);
    }
    return last;
  } catch (const std::exception&) {
    throw Failure(kNoLastRun, file.lexically_relative(root).string() + " is damaged", {}, "use `headwater run`");
  }
}

/// With no target named: that of the default lake where it left work, and else the last run on any target.
LastRun find_last_run(const fs::path& root, const std::string& target) {
  const auto latest = read_last_run(root, results_file(root));
  if (latest && latest->target == target) return *latest;
  const auto own = read_last_run(root, retry_file(root, target));
  if (own && (!target.empty() || !own->resumption.unfinished.empty())) return *own;
  if (latest && target.empty()) return *latest;
  throw Failure(kNoLastRun,
                latest ? fmt::format("there is no earlier run on `{}` here", target) : "there is no earlier run here",
                {}, "use `headwater run`");
}

}  // namespace

Option log_format_option() {
  return choice("--log-format", {"text", "json"}, "json streams events to stdout, one a line");
}

Exit check_and_build(const Invocation& invocation, std::optional<run::Resumption> resumption) {
  run::Request request = request_of(invocation);
  request.resumption = std::move(resumption);
  project::Project project;
  const auto load = [&]() -> const project::Project& { return project = project_to_run(invocation); };
  RunOutput output(invocation, project, request.run_id);
  const run::Caller caller{std::ref(output), [&](const std::string& action) { confirm(invocation, action); },
                           write_access(invocation).on_wait};
  const run::RunReport outcome = report::run_and_record(fs::absolute(project_root(invocation)), load, request, caller);
  write_artifacts(project, "build", run::outcomes_of(outcome));
  output.conclude(outcome);
  return outcome.succeeded() ? Exit::Success : Exit::Problem;
}

Exit retry_last_run(const Invocation& invocation) {
  LastRun last = find_last_run(project_root(invocation), load_options(invocation).target);
  last.arguments.given["--target"] = {last.target};
  last.arguments.given.insert(invocation.given.begin(), invocation.given.end());
  return check_and_build(last.arguments, std::move(last.resumption));
}

Exit show_plan(const Invocation& invocation, bool is_dry_run) {
  const project::Project project = project_to_run(invocation);
  run::Plan plan = run::plan_project(project, request_of(invocation), Cancellation::current());
  const auto jobs = is_dry_run ? std::vector<run::deploy::JobStatus>()
                               : run::deploy::job_statuses(project, selectors_of(invocation), plan.warnings);
  if (invocation.has("--json")) {
    Json json = report::plan_json(plan, is_dry_run);
    if (!jobs.empty()) json["jobs"] = report::jobs_json(jobs);
    report::print_json(json);
  } else {
    report::print_diagnostics(plan.warnings);
    report::print(is_dry_run ? report::dry_run_text(plan) : report::status_text(plan) + report::jobs_text(jobs));
  }
  const bool is_overdue = std::ranges::any_of(plan.nodes, &run::PlannedNode::is_overdue);
  return plan.has_errors || (is_overdue && invocation.has("--fail-on-overdue")) ? Exit::Problem : Exit::Success;
}

}  // namespace hw::cli
