#pragma once

#include "analysis/analysis.hpp"
#include "lineage/graph.hpp"

namespace hw::analysis {

/// The project's column graph, with `@column` and `@doc` applied. A node that is not bound is opaque in it.
lineage::Graph build_graph(const project::Project& project, const Analysis& analysis);

enum class Direction { Upstream, Downstream };

/// The part of that graph that a trace, or an impact, of one of `node`'s columns can reach.
lineage::Graph build_graph_from(const project::Project& project, const Analysis& analysis, NodeId node,
                                Direction direction);

}  // namespace hw::analysis
