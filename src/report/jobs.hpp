#pragma once

#include <string>
#include <vector>

#include "report/output.hpp"
#include "run/deploy/deploy.hpp"
#include "run/deploy/status.hpp"

/// The jobs of continuous models.
namespace hw::report {

Json deployment_json(const run::deploy::Report& deployment);
std::string deployment_text(const run::deploy::Report& deployment);

Json jobs_json(const std::vector<run::deploy::JobStatus>& jobs);
/// Empty where there are none.
std::string jobs_text(const std::vector<run::deploy::JobStatus>& jobs);

}  // namespace hw::report
