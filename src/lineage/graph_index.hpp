#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lineage/graph.hpp"

namespace hw::lineage {

/// A column, or a field of one. Only a relation that is open may lack the column.
struct ColumnRef {
  std::string relation;
  std::string column;
  std::string field;

  /// "raw.orders.ship.city", which `GraphIndex::column_named` reads back.
  [[nodiscard]] std::string str() const;
  auto operator<=>(const ColumnRef&) const = default;
};

ColumnRef column_of(const Input& input);

/// By name, without regard to case.
const GraphColumn* find_column(const Relation& relation, std::string_view name);

/// Finds things in a graph, which must outlive it.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  /// By its exact name.
  [[nodiscard]] const Relation* find(std::string_view name) const;
  [[nodiscard]] const GraphColumn* find(const ColumnRef& column) const;
  /// The relations that read `name`, in order of name.
  [[nodiscard]] const std::vector<const Relation*>& readers(std::string_view name) const;

  /// What a user means by RELATION.COLUMN or RELATION.COLUMN.FIELD, in any case, and with any of the relation's
  /// aliases. Throws a Failure, with a suggestion, where there is no such column.
  [[nodiscard]] ColumnRef column_named(std::string_view text) const;

 private:
  const Graph* graph_;
  std::unordered_map<std::string_view, const Relation*> relations_;
  std::unordered_map<std::string_view, std::vector<const Relation*>> readers_;
};

/// Gives each column that has no description that of the columns it is an unchanged copy of, where they agree.
void inherit_descriptions(Graph& graph);

}  // namespace hw::lineage
