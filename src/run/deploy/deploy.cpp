#include "run/deploy/deploy.hpp"

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "run/deploy/handover.hpp"

namespace hw::run::deploy {
namespace {

const Code kNoDelivery{"HW2110", "this target delivers to no sink",
                       "A continuous model's rows go to its sink alone, so a target with `sinks: false` has no jobs. "
                       "`headwater deploy --dry-run` prints their SQL all the same."};

template <class Work>
void for_model(Report& report, const std::string& model, const Span& span, const Work& work) {
  Outcome outcome{model};
  try {
    work(outcome);
  } catch (const Failure& failure) {
    throw_if_interrupted();
    outcome.action = "failed";
    report.diagnostics.push_back(to_diagnostic(failure, span));
  }
  report.jobs.push_back(std::move(outcome));
}

void stop_job(const Site& site, const Job& job, Report& report) {
  for_model(report, job.label.model, {}, [&](Outcome& outcome) {
    const project::Target& target = site.project.settings.target;
    if (target.is_protected && site.caller.confirm)
      site.caller.confirm(fmt::format("stop the job of {} on the protected target `{}`", job.label.model, target.name));
    outcome.job_id = job.listed.id;
    outcome.savepoint = end_job(site, job, false);
    outcome.action = "stopped";
  });
}

void stop_model(const Site& site, const Wanted& wanted, Report& report) {
  auto jobs = site.fleet.live_jobs_of(wanted.sink);
  std::erase_if(jobs, [&](const Job& job) { return job.label.owner != wanted.label.owner; });
  if (jobs.empty()) report.jobs.push_back({wanted.label.model, "unchanged"});
  for (const auto& job : jobs) stop_job(site, job, report);
}

}  // namespace

Report deploy_project(const project::Project& project, const Request& request, const Caller& caller) {
  Fleet fleet(project);
  const Selection selection = select_models(project, request.selectors, fleet);
  // A job can be stopped whatever has become of its model.
  Report report{.diagnostics = request.stop ? project.diagnostics : selection.diagnostics};
  if (has_errors(report.diagnostics)) return report;
  if (selection.models.empty() && !selection.is_everything)
    throw UsageError("the selection has no continuous model", "`headwater run` builds the others");
  if (request.dry_run) {
    for (const auto& wanted : selection.models)
      report.jobs.push_back(
          {.model = wanted.label.model, .action = "printed", .sql = wanted.definition.value().job.text()});
    return report;
  }
  if (Fleet::engines_of(project).empty()) return report;
  if (!project.settings.target.sinks && !request.stop)
    throw Failure(kNoDelivery, fmt::format("the target `{}` has `sinks: false`", project.settings.target.name));

  const auto lake = lake::Lake::open(project, {lake::Access::Write, request.wait, caller.on_wait});
  const Site site{project, request, caller, fleet, *lake, report.diagnostics};
  fleet.refresh();
  for (const auto& orphan : orphans_of(project, selection, fleet)) stop_job(site, orphan, report);
  for (const auto& wanted : selection.models) {
    if (request.stop) {
      stop_model(site, wanted, report);
    } else {
      for_model(report, wanted.label.model, wanted.node.write.strategy.span,
                [&](Outcome& outcome) { hand_over(site, wanted, outcome); });
    }
  }
  return report;
}

}  // namespace hw::run::deploy
