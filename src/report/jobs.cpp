#include "report/jobs.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"

namespace hw::report {

Json deployment_json(const run::deploy::Report& deployment) {
  Json json = document();
  json["jobs"] = array_of(deployment.jobs, [](const run::deploy::Outcome& job) {
    return Json{{"name", job.model},
                {"action", job.action},
                {"job_id", or_null(job.job_id)},
                {"savepoint", or_null(job.savepoint)},
                {"sql", or_null(job.sql)}};
  });
  json["diagnostics"] = diagnostics_json(deployment.diagnostics);
  return json;
}

std::string deployment_text(const run::deploy::Report& deployment) {
  if (deployment.jobs.empty()) return has_errors(deployment.diagnostics) ? "" : "There is no continuous model\n";
  std::vector<std::string> scripts;
  std::vector<std::vector<std::string>> rows;
  for (const auto& job : deployment.jobs) {
    if (job.sql) scripts.push_back(fmt::format("-- {}\n{}", printable(job.model), *job.sql));
    rows.push_back({job.model, job.action, job.job_id.value_or(""), job.savepoint.value_or("")});
  }
  return scripts.empty() ? text_table({"model", "action", "job", "savepoint"}, rows) : join(scripts, "\n");
}

Json jobs_json(const std::vector<run::deploy::JobStatus>& jobs) {
  return array_of(jobs, [](const run::deploy::JobStatus& job) {
    return Json{{"name", job.model},
                {"engine", job.engine},
                {"job_id", or_null(job.id)},
                {"state", job.state},
                {"failure", or_null(job.failure)},
                {"change", job.change.empty() ? Json() : Json(job.change)}};
  });
}

std::string jobs_text(const std::vector<run::deploy::JobStatus>& jobs) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& job : jobs) {
    std::vector<std::string> notes;
    if (job.failure) notes.push_back(*job.failure);
    if (!job.change.empty() && job.state != "failed") notes.push_back(job.change + ", so use `headwater deploy`");
    rows.push_back({job.model, job.state, job.engine, job.id.value_or(""), join(notes, "; ")});
  }
  return rows.empty() ? "" : "\n" + text_table({"continuous model", "state", "engine", "job", "why"}, rows);
}

}  // namespace hw::report
