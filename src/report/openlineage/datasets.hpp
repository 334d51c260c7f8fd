#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lineage/graph.hpp"
#include "project/project.hpp"

namespace hw::report::openlineage {

/// A table, a topic or a file, named so that another tool that touches it gives it the same name.
struct Dataset {
  std::string space;
  std::string name;
};

/// Names datasets by OpenLineage's conventions: the namespace says where the data is. It connects to nothing.
class Datasets {
 public:
  /// For a graph whose tables are all in one place, as a dbt manifest's are.
  explicit Datasets(std::string table_space) : table_space_(std::move(table_space)) {}
  /// The lake's tables are in `table_space`, or else in one that is named after the lake's catalog.
  Datasets(const project::Project& project, const std::optional<std::string>& table_space);

  /// One table, or the files that a query reads in one call. `relation` is null where the graph lacks `name`.
  [[nodiscard]] std::vector<Dataset> of(const std::string& name, const lineage::Relation* relation) const;
  /// What a source or a seed is loaded from. Nothing for a source with a `query:`, whose tables are not known.
  [[nodiscard]] std::vector<Dataset> origins(const lineage::Relation& relation) const;
  /// The destinations of its sinks, where the target delivers to them.
  [[nodiscard]] std::vector<Dataset> destinations(const lineage::Relation& relation) const;
  [[nodiscard]] Dataset entity(const std::string& connection, const std::string& name) const;

 private:
  [[nodiscard]] const project::Node* node_of(const lineage::Relation& relation) const;

  const project::Project* project_ = nullptr;
  std::string table_space_;
};

}  // namespace hw::report::openlineage
