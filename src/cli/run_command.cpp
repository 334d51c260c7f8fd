#include "cli/run_command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"
#include "report/run_json.hpp"
#include "report/run_text.hpp"
#include "run/pull.hpp"
#include "run/runner.hpp"

namespace hw::cli {
namespace {

using report::Json;

const Code kNoLastRun{
    "HW0428", "there is no run to retry",
    "`retry` reads .headwater/run_results.json, which each run writes. Without it, a plain `run` does "
    "the same job: it builds what is stale and sends what is owed."};

constexpr const char* kRepeatedOptions[] = {"SELECTOR", "--var",  "--force", "--full-refresh",
                                            "--atomic", "--from", "--to",    "--defer"};

fs::path results_file(const fs::path& root) { return root / ".headwater/run_results.json"; }

class RunOutput {
 public:
  RunOutput(const Invocation& invocation, const Session& session, const Resumption* resumption)
      : invocation_(invocation),
        session_(session),
        streams_(invocation.value("--log-format") == "json"),
        first_sequence_(resumption != nullptr ? resumption->first_sequence : session.context->first_sequence) {}

  void operator()(const run::Event& event) {
    if (const auto* message = std::get_if<run::event::Message>(&event)) diagnostics_.push_back(message->diagnostic);
    // Kept current, so that `retry` can finish a run that was killed.
    if (const auto* started = std::get_if<run::event::RunStarted>(&event)) save(started->report);
    if (const auto* committed = std::get_if<run::event::Committed>(&event)) save(committed->report());
    if (const auto* finished = std::get_if<run::event::RunFinished>(&event)) save(finished->report);
    if (streams_) {
      report::print_document(report::to_text(report::event_json(event, session_.context->journal.run_id()), false));
    } else {
      progress_(event);
    }
  }

  void show(const Diagnostics& diagnostics) {
    for (const auto& diagnostic : diagnostics) (*this)(run::event::Message{diagnostic});
  }

  void conclude(const run::RunReport& outcome, const std::string& summary) const {
    if (invocation_.has("--json")) {
      report::print_document(report::to_text(document(outcome), !streams_));
    } else if (!streams_) {
      report::print(summary);
    }
  }

  void save(const run::RunReport& outcome) const {
    try {
      write_file(results_file(session_.project.root), report::to_text(document(outcome)));
    } catch (const Failure& failure) {
      // The lake is the only state, so the run goes on. An older run's file must not pass for this one's.
      std::error_code ignored;
      fs::remove(results_file(session_.project.root), ignored);
      report::print_diagnostics({warning(*failure.diagnostic.code, failure.what())});
    }
  }

 private:
  [[nodiscard]] Json document(const run::RunReport& outcome) const {
    Json json = report::run_json(outcome);
    json["target"] = session_.project.settings.target.name;
    json["diagnostics"] = report::diagnostics_json(diagnostics_);
    Json arguments = Json::object();
    for (const char* name : kRepeatedOptions) {
      if (invocation_.has(name)) arguments[name] = invocation_.values(name);
    }
    json["retry"] = {{"arguments", arguments},
                     {"first_sequence", first_sequence_},
                     {"deferred_snapshot", session_.deferral ? Json(session_.deferral->snapshot()) : Json()}};
    return json;
  }

  const Invocation& invocation_;
  const Session& session_;
  bool streams_;
  std::int64_t first_sequence_;
  report::Progress progress_;
  Diagnostics diagnostics_;
};

run::RunReport refused_run(const Session& session) {
  run::RunReport outcome{session.context->journal.run_id(), session.context->time};
  for (project::NodeId id = 0; id < session.project.nodes.size(); ++id) {
    if (!session.options.selected[id]) continue;
    const analysis::NodeAnalysis& analysed = session.context->analysed(id);
    outcome.nodes.push_back({.name = session.project.nodes[id].name,
                             .status = analysed.has_errors ? run::Status::Failed : run::Status::Blocked,
                             .reasons = {"the project has errors"},
                             .diagnostics = analysed.diagnostics});
  }
  return outcome;
}

}  // namespace

Option log_format_option() {
  return choice("--log-format", {"text", "json"}, "json streams events to stdout, one a line");
}

Exit check_and_build(const Invocation& invocation, const Resumption* resumption) {
  Session session(invocation, Session::Purpose::Build, resumption);
  RunOutput output(invocation, session, resumption);
  output.show(session.diagnostics());
  if (session.has_blocking_errors()) {
    const run::RunReport outcome = refused_run(session);
    output(run::event::RunFinished{outcome});
    output.conclude(outcome, "Nothing was built, because the project has errors\n");
    return Exit::Problem;
  }
  session.prepare_to_build();
  run::Context& context = *session.context;
  const run::RunReport outcome =
      run::build(context, *session.lake, session.analysis_options, session.unit_tests, std::ref(output));
  output.show(run::outdated_schemas(session.project, *context.analysis, context.journal.state()));
  output.conclude(outcome, report::run_summary(outcome));
  return outcome.succeeded() ? Exit::Success : Exit::Problem;
}

std::pair<Invocation, Resumption> last_run(const Invocation& invocation) {
  const fs::path file = results_file(project_root(invocation));
  Invocation repeated = invocation;
  Resumption resumption;
  std::string target;
  try {
    const Json json = Json::parse(read_file(file));
    for (const auto& [name, values] : json.at("retry").at("arguments").items()) values.get_to(repeated.given[name]);
    json.at("retry").at("first_sequence").get_to(resumption.first_sequence);
    if (const Json& pinned = json.at("retry").at("deferred_snapshot"); !pinned.is_null())
      resumption.deferred_snapshot = pinned.get<lake::SnapshotId>();
    json.at("target").get_to(target);
    for (const auto& node : json.at("nodes")) {
      if (node.at("status") == "built" || node.at("status") == "skipped") continue;
      const RelationName name = parse_relation_name(node.at("name").get<std::string>()).value();
      resumption.unfinished.insert(name);
      if (node.at("written").get<bool>()) resumption.deliver_only.insert(name);
    }
  } catch (const std::exception&) {
    throw Failure(kNoLastRun,
                  fs::exists(file) ? ".headwater/run_results.json is damaged" : "there is no earlier run here", {},
                  "use `headwater run`");
  }
  if (const std::string asked = load_options(invocation).target; !asked.empty() && asked != target) {
    throw Failure(kNoLastRun, fmt::format("the last run here was not on `{}`", asked), {}, "use `headwater run`");
  }
  repeated.given["--target"] = {target};
  return {repeated, resumption};
}

Exit show_plan(const Invocation& invocation, bool is_dry_run) {
  Session session(invocation, Session::Purpose::Plan);
  duck::Connection connection =
      session.lake ? session.lake->connect() : duck::Connection(duck::Database({session.project.settings.timezone}));
  run::Plan plan = run::plan_run(*session.context, connection);
  append(plan.warnings, session.diagnostics());
  if (invocation.has("--json")) {
    report::print_json(report::plan_json(plan, is_dry_run));
  } else {
    report::print_diagnostics(plan.warnings);
    report::print(is_dry_run ? report::dry_run_text(plan) : report::status_text(plan));
  }
  const bool is_overdue = std::ranges::any_of(plan.nodes, &run::PlannedNode::is_overdue);
  return session.has_blocking_errors() || (is_overdue && invocation.has("--fail-on-overdue")) ? Exit::Problem
                                                                                              : Exit::Success;
}

}  // namespace hw::cli
