#pragma once

#include <memory>
#include <vector>

#include "lineage/graph_index.hpp"
#include "lineage/names/names.hpp"

namespace hw::lineage {

/// Where in a model's SQL its edges are. The plan proves an edge, and this finds the text to show for it.
class Places {
 public:
  Places(const GraphIndex& index, const Relation& relation) : index_(index), relation_(relation) {}

  /// For a column of a set operation, the select item of the branch that reads `input`. Otherwise no place.
  Span branch(const GraphColumn& column, const Input& input);
  /// The clauses through which `influence` decides the rows, in the file's order.
  std::vector<Span> clauses(const Input& influence);

 private:
  /// Null where the relation has no SQL.
  const names::Script* script();

  const GraphIndex& index_;
  const Relation& relation_;
  std::unique_ptr<names::Script> script_;
  std::optional<bool> has_branches_;
};

}  // namespace hw::lineage
