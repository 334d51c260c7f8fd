#pragma once

#include "analysis/analysis.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// Checks each sink of a Bound node: its connection, the connector's capabilities, and the destination's columns.
void check_sinks(duck::Connection& duck, const project::Project& project, NodeId node, const NodeAnalysis& analysed,
                 const AnalysisOptions& options, Diagnostics& diagnostics);

}  // namespace hw::analysis
