#pragma once

#include <vector>

#include "analysis/analysis.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// Refuses what the engines of these Bound models would compute differently from DuckDB. In `scratch`, every
/// relation that they read is an empty table. One list for each of `models`.
std::vector<Diagnostics> check_engines(duck::Connection& scratch, const project::Project& project,
                                       const Analysis& analysis, const std::vector<NodeId>& models);

}  // namespace hw::analysis
