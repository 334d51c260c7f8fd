#pragma once

#include "analysis/analysis.hpp"
#include "lineage/graph.hpp"

namespace hw::analysis {

/// Puts a node's `@column` and `@doc` in place of what was inferred. An open relation gains the columns they name.
void apply_declarations(const project::Project& project, const Analysis& analysis, NodeId node,
                        lineage::Relation& relation);

/// Checks a node's `@column` and `@doc` against real columns, once every node is bound.
void check_declared_lineage(const project::Project& project, const Analysis& analysis, NodeId node,
                            Diagnostics& diagnostics);

}  // namespace hw::analysis
