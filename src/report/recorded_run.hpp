#pragma once

#include <functional>

#include "run/run.hpp"

namespace hw::report {

/// Loads a project and runs it, as `run::run_project` does. The run is recorded however it ends, even where `load`
/// throws, and its tables are announced to the environment's OpenLineage server.
run::RunReport run_and_record(const std::filesystem::path& project_root,
                              const std::function<const project::Project&()>& load, const run::Request& request,
                              const run::Caller& caller);

}  // namespace hw::report
