#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "dbt/lineage/resolve.hpp"

namespace hw::dbt {

/// A node on its way into the project.
struct Draft {
  RelationName name;
  /// The node that is the same table, where a source names a seed, a model or another source.
  std::optional<std::size_t> same_as;
  std::vector<std::string> annotations;
  /// As `@test` and `tests:` take them.
  std::vector<std::string> tests;
  Edits edits;  ///< to its parsed SQL
  /// Why it would mean something else, which keeps it out of the project.
  std::vector<std::string> blockers;
  std::vector<std::string> notes;
};

/// A name as an annotation takes it.
std::string annotation_name(const std::string& name);
std::string annotation_name(const RelationName& name);
/// A config's columns, as `a,b`. Nothing where one is an expression.
std::optional<std::string> annotation_names(const std::vector<std::string>& columns);

/// The annotations that describe a node: its description, tags and columns' descriptions.
std::string description_lines(const Node& node, const lineage::Relation& relation);
std::string comment_lines(const std::string& text);

/// `sql` without the blank lines that Jinja leaves, and with no comment that reads as an annotation.
std::string tidied(const std::string& sql);

/// Sets an incremental model's strategy, and takes its `is_incremental()` filter out of its SQL.
void convert_incremental(const Node& model, const ModelSql& parsed, Draft& draft);

/// The table that keeps a snapshot's versions. The snapshot's own name is a view of it, with dbt's columns.
RelationName history_name(const RelationName& snapshot);
void convert_snapshot(const Node& snapshot, const lineage::Relation& relation, Draft& draft);
/// The query of that view.
std::string snapshot_view(const Node& snapshot, const std::string& history);

/// Whether a person must look at the Jinja, the hooks or the contract of a model or a test.
void check_jinja(const Manifest& manifest, const Node& node, Draft& draft);
void check_hooks(const Node& node, Draft& draft);
void convert_contract(const Node& model, Draft& draft);

}  // namespace hw::dbt
