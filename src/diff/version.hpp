#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "dbt/lineage/manifest_lineage.hpp"
#include "lineage/graph.hpp"

namespace hw::diff {

using analysis::Analysis;
using analysis::NodeState;
using project::NodeId;

/// Something about a relation beside its query: an option, a test, a sink, a seed's file.
struct Setting {
  /// What a change of it does to the relation's content.
  enum class Reach { Nothing, Rows, Everything };

  std::string shown;  ///< empty where it is too long or too secret to show
  Hash hash;
  Reach reach = Reach::Nothing;
};

/// What the graph does not say about how a relation is made.
struct Recipe {
  NodeState state = NodeState::Bound;
  bool has_errors = false;
  /// Of the whole query, for where nothing finer is known.
  Hash text;
  /// Fingerprints, by name in lower case. A column that is absent counts as `text`.
  std::map<std::string, Hash> columns;
  std::optional<Hash> rows;
  std::map<std::string, Setting> settings;
  /// Keys, cursors and the like, whose values decide which rows are kept.
  std::vector<std::string> deciding_columns;
  std::optional<std::string> renamed_from;
};

/// One side of a comparison.
struct Version {
  lineage::Graph graph;
  std::map<std::string, Recipe> recipes;  ///< by relation name in lower case
  Diagnostics errors;

  [[nodiscard]] const Recipe& recipe(const lineage::Relation& relation) const;
};

Version version_of(const project::Project& project, const Analysis& analysis);
Version version_of(dbt::ManifestLineage manifest);

}  // namespace hw::diff
