#pragma once

#include <cstddef>
#include <vector>

#include "lineage/graph_index.hpp"

namespace hw::lineage {

/// An edge between two steps of a Trace or an Impact.
struct Hop {
  std::size_t step = 0;
  EdgeKind kind = EdgeKind::Identity;
  /// In a set operation, the select item of the branch that the value takes.
  Span branch;

  bool operator==(const Hop& other) const { return step == other.step && kind == other.kind; }
};

struct TraceStep {
  ColumnRef name;
  const GraphColumn* column = nullptr;  ///< null where its relation does not list it
  Span span;
  /// Of this field alone.
  Origin origin;
  std::vector<Hop> inputs;
};

/// Where a column comes from. It points into the graph.
struct Trace {
  std::vector<TraceStep> steps;  ///< each once, starting with the column itself

  /// False where any branch ends opaque.
  [[nodiscard]] bool is_complete() const;
  /// In order of name.
  [[nodiscard]] std::vector<ColumnRef> sources() const;
};

/// Finding each `Hop::branch` reads the models' SQL.
Trace trace(const GraphIndex& index, const ColumnRef& column, bool with_branches = true);

}  // namespace hw::lineage
