#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dbt/lineage/manifest_lineage.hpp"
#include "dbt/sql/places.hpp"
#include "lineage/syntax/resolver.hpp"

namespace hw::dbt {

/// A node's part of the graph, while that is built.
struct NodeLineage {
  lineage::Relation relation;
  ModelLogic logic;
  /// Set where `relation.open` is, unless the node's SQL is unread or it has none.
  std::optional<lineage::syntax::OpenColumns> open;
  std::optional<Places> places;
  /// Stands in for the logic of whatever is opaque.
  Hash text;
  /// Its lineage is the plan resolver's.
  bool is_bound = false;

  void add_column(const std::string& name, const lineage::ColumnFacts& facts);
  /// Adds a column that is not listed yet, given that the relation has it.
  void add_open_column(const std::string& name);
  /// By its exact name, or else without regard to case.
  [[nodiscard]] const lineage::GraphColumn* find(const std::string& name) const;
};

/// One for each node, with its names and what YAML says of it, and no columns.
std::vector<NodeLineage> name_relations(const Manifest& manifest);

/// The columns that are known to be all of a node's: the catalog's, or those of an enforced contract.
const std::vector<ListedColumn>* whole_schema(const Node& node);

/// Adds the columns with which dbt keeps a snapshot's history, and what decides its rows.
void add_snapshot_columns(const Node& snapshot, NodeLineage& lineage);

/// Lists every column that is read through `*`, in each relation along its way. `order` has parents first.
void fill_open_columns(const Manifest& manifest, const std::vector<std::size_t>& order,
                       std::vector<NodeLineage>& nodes);

/// Gives each column the type and the description that the catalog or YAML has for it.
void describe_columns(const Node& node, lineage::Relation& relation);

}  // namespace hw::dbt
