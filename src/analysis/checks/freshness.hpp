#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// Holds the `column=` of `@freshness` against the node's columns.
void check_freshness(const project::Node& node, NodeAnalysis& analysed);

}  // namespace hw::analysis
