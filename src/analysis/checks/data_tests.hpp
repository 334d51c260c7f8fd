#pragma once

#include "analysis/bind/scripts.hpp"

namespace hw::analysis {

/// Once every node is settled: turns each `@test` and tests/*.sql file into a query, binds it, and decides which
/// write it gates. Errors that belong to no node go to `unowned`.
void analyse_tests(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
                   Analysis& analysis, Diagnostics& unowned);

/// The same once more, for the tests that are reported under these nodes.
void analyse_tests_again(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
                         Analysis& analysis, const std::vector<bool>& owners);

/// By NodeId: the nodes that have a test which reads one of these.
std::vector<bool> testers_of(const project::Project& project, const Analysis& analysis, const std::vector<bool>& read);

}  // namespace hw::analysis
