#include "run/run.hpp"

#include "run/execute/runner.hpp"
#include "run/freshness.hpp"
#include "run/pull.hpp"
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
    caller.on_end(*session.lake, nullptr);
    return report;
  } catch (const std::exception& failure) {
    caller.on_end(*session.lake, &failure);
    throw;
  }
}

Plan plan_project(const project::Project& project, const Request& request, const Cancellation& cancellation) {
  const CancellationScope scope(cancellation);
  Session session(project, request);
  duck::Connection connection =
      session.lake ? session.lake->connect() : duck::Connection(duck::Database({project.settings.timezone}));
  const auto ages = table_ages(*session.context, session.lake.get());
  Plan plan = plan_run(*session.context, connection);
  mark_overdue(*session.context, ages, plan);
  append(plan.warnings, session.diagnostics());
  const Diagnostics failures = session.source_failures();
  append(plan.warnings, failures);
  plan.has_errors = session.has_blocking_errors() || !failures.empty();
  return plan;
}

}  // namespace hw::run
