#include "run/deploy/status.hpp"

#include <algorithm>

#include "project/config_reader.hpp"
#include "run/deploy/wanted.hpp"

namespace hw::run::deploy {
namespace {

JobStatus status_of(const Job& job, Fleet& fleet, Diagnostics& problems) {
  JobStatus status{job.label.model, job.engine, job.listed.id, "unknown"};
  project::attempt(problems, [&] {
    const engines::flink::Progress progress = fleet.cluster(job.engine).progress(job.listed.id);
    status.state = state_of(progress);
    if (status.state != "stopped") status.failure = progress.failure;
  });
  return status;
}

JobStatus status_of(const Wanted& wanted, Fleet& fleet, bool has_all_listings, Diagnostics& problems) {
  std::vector<Job> jobs = fleet.jobs_of(wanted.sink);
  std::erase_if(jobs, [&](const Job& job) { return job.label.owner != wanted.label.owner; });
  std::ranges::stable_partition(jobs, [](const Job& job) { return job.listed.is_live(); });
  const std::string engine = wanted.node.engine ? wanted.node.engine->value : "";
  if (jobs.empty() && !has_all_listings) return {wanted.label.model, engine, std::nullopt, "unknown"};
  if (jobs.empty()) return {wanted.label.model, engine, std::nullopt, "absent", std::nullopt, "it has no job"};
  JobStatus status = status_of(jobs[0], fleet, problems);
  status.model = wanted.label.model;
  if (jobs[0].label == wanted.label) status.engine = engine;
  if (!jobs[0].listed.is_live()) {
    status.change = "its job has ended";
  } else if (jobs[0].label != wanted.label) {
    status.change =
        wanted.definition ? "the model or its settings have changed" : "the model has errors, or lacks a variable";
  }
  return status;
}

}  // namespace

std::string state_of(const engines::flink::Progress& progress) {
  if (progress.state.empty()) return "unknown";
  if (progress.state == "FAILED") return "failed";
  if (!engines::flink::ListedJob{.state = progress.state}.is_live()) return "stopped";
  if (progress.failure) return "failing";
  return progress.has_all_tasks_running ? "running" : "starting";
}

std::vector<JobStatus> job_statuses(const project::Project& project, const Selectors& selectors,
                                    Diagnostics& warnings) {
  const auto engines = Fleet::engines_of(project);
  if (engines.empty()) return {};
  Fleet fleet(project);
  const Selection selection = select_models(project, selectors, fleet);
  if (selection.models.empty() && !selection.is_everything) return {};
  Diagnostics problems;
  for (const auto& engine : engines) project::attempt(problems, [&] { fleet.refresh(engine); });
  const bool has_all_listings = problems.empty();
  std::vector<JobStatus> jobs;
  for (const auto& wanted : selection.models) jobs.push_back(status_of(wanted, fleet, has_all_listings, problems));
  for (const auto& orphan : orphans_of(project, selection, fleet))
    jobs.emplace_back(status_of(orphan, fleet, problems)).change = "no model has its sink";
  for (auto& problem : problems) problem.severity = Severity::Warning;
  if (!problems.empty()) {
    append(warnings, problems);
    sort_diagnostics(warnings);
  }
  return jobs;
}

}  // namespace hw::run::deploy
