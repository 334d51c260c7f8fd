#pragma once

#include "analysis/bind/scripts.hpp"

namespace hw::analysis {

/// Once every node is settled: turns each `@test` and tests/*.sql file into a query, binds it, and decides which
/// write it gates. Errors that belong to no node go to `unowned`.
void analyse_tests(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
                   Analysis& analysis, Diagnostics& unowned);

}  // namespace hw::analysis
