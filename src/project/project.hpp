#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "project/node.hpp"
#include "project/settings.hpp"

namespace hw::project {

/// An index into `Project::nodes`, and into whatever else is kept for each node. It holds for one Project alone.
using NodeId = std::size_t;

/// SQL that judges a test's rows: an aggregate over them, and what must follow it for a warning and for an error.
struct Thresholds {
  std::string measure;
  std::string warn_if;
  std::string error_if;
};

/// What a front end adds to a test whose query it has rendered, or will.
struct RenderedTest {
  Span span;  ///< where the user wrote it
  std::shared_ptr<const Template> late;
  Diagnostics diagnostics;
  std::vector<RelationName> reads;    ///< that it declares
  std::optional<RelationName> owner;  ///< for one that reads no table
  std::optional<Thresholds> thresholds;
  bool is_unit = false;
  Names labels;  ///< as a Node's
};

/// tests/NAME.sql: a query that returns the offending rows.
struct SqlTest {
  std::string name;
  SourcePtr file;
  Severity severity = Severity::Error;
  std::shared_ptr<const RenderedTest> rendered;
};

/// schemas.yml. Sources and tables are keyed by `RelationName::key()`, and sinks by "CONNECTION ENTITY".
/// A sink with no columns was absent, or takes any.
struct RecordedSchemas {
  std::map<std::string, Columns> sources;
  std::map<std::string, Columns> sinks;
  std::map<std::string, Columns> tables;
  /// That they were pulled from: empty for the default lake. Nothing where the project has no schemas.yml.
  std::optional<std::string> target;
};

struct LoadOptions {
  std::string target;                  ///< empty for the default lake
  std::vector<std::string> variables;  ///< "name=value", from `--var`
  /// For a dbt project: `--vars`, `--profiles-dir` and `--state`. Each may be empty.
  std::string dbt_vars;
  std::string profiles_folder;
  std::string state_folder;

  /// For another target's settings.
  [[nodiscard]] LoadOptions on(std::string other) const { return {std::move(other), {}, dbt_vars, profiles_folder}; }
};

/// A selection that the project has named.
struct NamedSelection {
  Names include;
  Names exclude;
  bool is_default = false;
};

class FileProvider;
struct FolderDefaults;

struct Project {
  std::filesystem::path root;  ///< absolute
  Settings settings;
  std::shared_ptr<const FolderDefaults> defaults;
  std::vector<Node> nodes;  ///< in order of name
  std::vector<SourcePtr> macro_files;
  std::vector<SqlTest> sql_tests;
  std::vector<SourcePtr> unit_test_files;
  RecordedSchemas recorded;
  Diagnostics diagnostics;
  std::unordered_map<std::string, NodeId> ids;  ///< by `RelationName::key()`
  std::shared_ptr<const FileProvider> files;
  LoadOptions options;  ///< that it was loaded with
  /// Null unless it is, or includes, a dbt project.
  std::shared_ptr<const FrontEnd> front_end;
  std::map<std::string, NamedSelection> selections;

  [[nodiscard]] std::optional<NodeId> find(const RelationName& name) const;
  /// `.headwater/`.
  [[nodiscard]] std::filesystem::path work_directory() const { return root / ".headwater"; }
};

/// Whether a folder holds a headwater.yml or a dbt_project.yml.
bool is_project(const std::filesystem::path& folder);
/// The nearest project at or above `start`. A dbt project that one above includes is a part of that one.
std::optional<std::filesystem::path> find_project_root(const std::filesystem::path& start);

/// Reads every file but the seeds' rows. Mistakes are collected in `diagnostics`. It throws only where
/// headwater.yml cannot be read or parsed at all, or where the target or a `--var` is unknown.
Project load_project(std::shared_ptr<const FileProvider> files, const LoadOptions& options = {});
Project load_project(const std::filesystem::path& root, const LoadOptions& options = {});

/// Reads headwater.yml alone, for commands that need only the lake. `nodes` stays empty.
Project load_settings(std::shared_ptr<const FileProvider> files, const LoadOptions& options = {});
Project load_settings(const std::filesystem::path& root, const LoadOptions& options = {});

/// Follows a change to one of the project's files, which may be new or gone. An edit inside a model reads that file
/// alone. Throws as `load_project` does.
void reload_file(Project& project, const std::string& path);

/// A model from the text of its file, with the project's folder defaults.
Node parse_model(const Project& project, const SourcePtr& file, Diagnostics& diagnostics);

/// The keys of a source or a seed that never reach its `options`, to suggest for a misspelt one.
std::vector<std::string> node_option_keys();

}  // namespace hw::project
