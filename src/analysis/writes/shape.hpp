#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// From a node's binding, decides what its table holds and how the rows are cast on the way, and checks its
/// strategy against those columns and against the table that is stored. Makes the node Bound or Broken.
void decide_shape(const project::Project& project, NodeId id, const AnalysisOptions& options,
                  const std::vector<NodeAnalysis>& earlier, NodeAnalysis& analysed);

/// For a node with no binding: makes it Bound by its contract, if it has a whole one, and else `otherwise`.
void assume_contract(const project::Node& node, NodeState otherwise, NodeAnalysis& analysed);

/// Holds the columns that a manual model's table has against its `@schema`.
void check_manual_columns(const project::Node& node, const Columns& actual, Diagnostics& diagnostics);

}  // namespace hw::analysis
