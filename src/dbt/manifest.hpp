#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "dbt/warehouse.hpp"

namespace hw::dbt {

/// A node's config, or a test's arguments, as text. Nested keys are joined by dots, and a null is absent.
class Options {
 public:
  std::map<std::string, std::vector<std::string>, std::less<>> values;

  /// A list's items, or a single value as a list of one.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;
  /// Empty where it is absent.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const { return text(key) == "true"; }
  /// The entries of a nested object.
  [[nodiscard]] std::map<std::string, std::string> under(std::string_view key) const;
};

struct ListedColumn {
  std::string name;
  std::string type;  ///< as the warehouse spells it; may be empty
  std::string description;
  std::vector<std::string> constraints;  ///< their types: "not_null"
};

enum class NodeKind { Model, Snapshot, Seed, Source, Test };

struct Node {
  NodeKind kind = NodeKind::Model;
  std::string id;
  std::string name;
  std::string package;
  std::string source_name;
  std::string version;
  bool is_latest = true;
  std::string database;
  std::string schema;
  std::string identifier;
  /// What `ref()` or `source()` puts in compiled SQL. Empty for an ephemeral model.
  std::string relation_name;
  std::string path;       ///< of its file, in the dbt project
  std::string root_path;  ///< where the dbt project was, for a seed
  std::string description;
  std::vector<std::string> tags;
  Options config;
  bool is_python = false;
  std::string raw_code;
  /// Under the path that dbt writes it to. Null where dbt did not compile it.
  SourcePtr compiled;
  /// Those of YAML, which need not be all that it has.
  std::vector<ListedColumn> documented;
  /// All that the warehouse had when catalog.json was written.
  std::optional<std::vector<ListedColumn>> cataloged;
  /// Indexes into `Manifest::nodes`.
  std::vector<std::size_t> depends_on;
  std::vector<std::string> macros;  ///< the ids of those that it calls
  bool has_table_constraints = false;

  /// The generic test that it is, such as "unique" or "dbt_utils.recency". Empty for a singular test.
  std::string test;
  Options test_arguments;
  std::optional<std::size_t> attached_to;

  [[nodiscard]] std::string materialized() const { return config.text("materialized"); }
  [[nodiscard]] bool is_query() const { return kind == NodeKind::Model || kind == NodeKind::Snapshot; }
};

struct Macro {
  std::string code;
  std::vector<std::string> macros;
};

struct Manifest {
  std::filesystem::path path;
  std::string project;
  Warehouse warehouse;
  /// Headwater wrote it, so its SQL is what a build runs.
  bool is_for_builds = false;
  /// The enabled ones, in order of id.
  std::vector<Node> nodes;
  /// By id, without dbt's own.
  std::map<std::string, Macro> macros;
  /// What has no node here, by its section and name: "unit_tests", "exposures", "operations".
  std::map<std::string, std::vector<std::string>> others;
  Diagnostics diagnostics;
};

/// The manifest that `path` means: itself, the one in that folder, or that of the dbt project there.
std::filesystem::path manifest_path(const std::filesystem::path& path);

/// Reads the manifest of dbt-core 1.5 or later, or the manifest.json in a folder, and the catalog.json beside it.
/// Throws a Failure that says what to run where it cannot be read or has no compiled SQL.
Manifest read_manifest(const std::filesystem::path& path);

/// The column that a config or a test names, unless the text is an expression.
std::optional<std::string> column_named(const std::string& text);

/// A snapshot's own column, such as "dbt_valid_to", by the name that its config gives it.
std::string snapshot_column(const Node& snapshot, const std::string& standard_name);

}  // namespace hw::dbt
