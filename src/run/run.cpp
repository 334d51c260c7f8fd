#include "run/run.hpp"

#include <algorithm>

#include "lake/log_positions.hpp"
#include "run/execute/runner.hpp"
#include "run/freshness.hpp"
#include "run/logs/slots.hpp"
#include "run/pull.hpp"
#include "run/resident.hpp"
#include "run/session.hpp"

namespace hw::run {
namespace {

RunReport refused_run(const Context& context) {
  RunReport report{.run_id = context.journal.run_id(),
                   .started_at = context.time,
                   .checkpoint = context.checkpoint,
                   .is_refused = true};
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) {
    if (!context.options.selected[id]) continue;
    const analysis::NodeAnalysis& analysed = context.analysed(id);
    report.nodes.push_back({.name = context.node(id).name,
                            .status = analysed.has_errors ? Status::Failed : Status::Blocked,
                            .reasons = {"the project has errors"},
                            .diagnostics = analysed.diagnostics});
  }
  return report;
}

/// So that other projects pay nothing for slots.
bool may_have_slots(const Context& context) {
  const auto is_postgres = [](const auto& entry) { return entry.second.connector.value == "postgres"; };
  const auto follows_log = [](const auto& entry) {
    return entry.second.last && entry.second.last->fingerprint.inputs.contains(lake::kLogMark);
  };
  return std::ranges::any_of(context.project.settings.connections, is_postgres) ||
         std::ranges::any_of(context.journal.state().tables, follows_log);
}

void show(const Caller& caller, const Diagnostics& diagnostics) {
  for (const auto& diagnostic : diagnostics) caller.observe(event::Message{diagnostic});
}

}  // namespace

RunReport run_project(const project::Project& project, const Request& request, const Caller& caller,
                      const Cancellation& cancellation) {
  const CancellationScope scope(cancellation);
  Session session(project, request, caller);
  Context& context = *session.context;
  show(caller, session.diagnostics());
  if (session.has_blocking_errors()) {
    RunReport report = refused_run(context);
    caller.observe(event::RunFinished{report});
    return report;
  }
  caller.on_begin(context, *session.lake);
  try {
    // Before the run, whose own changes to a table no `pull` could have recorded.
    const Diagnostics outdated = outdated_schemas(context);
    session.prepare_to_build(caller);
    RunReport report = build(context, *session.lake, session.analysis_options, session.unit_tests, caller.observe);
    show(caller, record_found_current(context, report, *session.lake));
    show(caller, outdated);
    if (may_have_slots(context)) show(caller, abandoned_slots(project, *session.lake));
    caller.on_end(*session.lake, nullptr);
    if (request.resident != nullptr) request.resident->keep(session, request, report);
    return report;
  } catch (const std::exception& failure) {
    caller.on_end(*session.lake, &failure);
    // Of a lost connection, DuckLake says only that its transaction is aborted.
    if (!interrupted() && dynamic_cast<const duck::QueryFailure*>(&failure) != nullptr) session.lake->verify_lock();
    throw;
  }
}

Plan plan_project(const project::Project& project, const Request& request, const Cancellation& cancellation) {
  const CancellationScope scope(cancellation);
  Session session(project, request);
  duck::Connection connection =
      session.lake ? session.lake->connect_plain() : duck::Connection(duck::Database({project.settings.timezone}));
  const auto ages = table_ages(*session.context, session.lake.get());
  const bool has_slots = session.lake && may_have_slots(*session.context);
  if (has_slots) session.context->quiet = quiet_sources(*session.context, *session.lake);
  Plan plan = plan_run(*session.context, connection);
  if (has_slots) {
    plan.slots = slot_states(project, *session.lake);
    append(plan.warnings, abandoned_slots(project, *session.lake));
  }
  mark_overdue(*session.context, ages, plan);
  append(plan.warnings, session.diagnostics());
  const Diagnostics failures = session.source_failures();
  append(plan.warnings, failures);
  plan.has_errors = session.has_blocking_errors() || !failures.empty();
  return plan;
}

}  // namespace hw::run
