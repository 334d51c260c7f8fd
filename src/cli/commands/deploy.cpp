#include "run/deploy/deploy.hpp"

#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "report/jobs.hpp"

namespace hw::cli {
namespace {

Exit deploy_jobs(const Invocation& invocation) {
  const run::deploy::Request request{selectors_of(invocation), invocation.has("--stop"),
                                     invocation.has("--full-refresh"), invocation.has("--dry-run"),
                                     duration_value(invocation, "--wait")};
  if (request.stop && (request.full_refresh || request.dry_run))
    throw UsageError("--stop starts no job, so it takes neither --full-refresh nor --dry-run");
  const project::Project project = open_project(invocation);
  const run::deploy::Report outcome =
      run::deploy::deploy_project(project, request,
                                  {.confirm = [&](const std::string& action) { confirm(invocation, action); },
                                   .on_wait = write_access(invocation).on_wait});
  if (invocation.has("--json")) {
    report::print_json(report::deployment_json(outcome));
  } else {
    report::print_diagnostics(outcome.diagnostics);
    report::print(report::deployment_text(outcome));
  }
  return has_errors(outcome.diagnostics) ? Exit::Problem : Exit::Success;
}

}  // namespace

Command deploy_command() {
  return {"deploy",
          "Make the jobs on Flink match the project's continuous models",
          {selector_option(), exclude_option(), flag("--stop", "Stop the jobs, with a savepoint to go on from"),
           flag("--full-refresh", "Start again from the oldest messages"),
           flag("--dry-run", "Print each job's SQL, and ask no cluster"), wait_option(), yes_option(), var_option(),
           json_option()},
          deploy_jobs};
}

}  // namespace hw::cli
