#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.hpp"
#include "project/scanner.hpp"

namespace hw::project {

extern const Code kConflict;

struct WrittenSink {
  SinkSpec spec;
  std::optional<CastMode> cast;
};

struct Freshness {
  Duration age;
  std::optional<Word> column;
};

/// What one place says of a node: its annotations, its YAML, or a folder's defaults.
struct NodeOptions {
  std::string description;
  std::optional<Located<Strategy>> materialize;
  std::optional<Located<Strategy>> partitioned;
  std::optional<Located<OnSchemaChange>> on_schema_change;
  std::optional<Located<OnLogicChange>> on_logic_change;
  std::optional<Located<Refresh>> refresh;
  std::optional<CastMode> cast;
  Contract contract;
  std::vector<TestSpec> tests;  ///< with no name unless one was given
  std::vector<WrittenSink> sinks;
  std::vector<DeclaredLineage> lineage;
  std::vector<ColumnDoc> docs;
  std::vector<ScriptInput> reads;
  std::vector<Word> variables;
  bool is_pure = false;
  std::optional<Duration> timeout;
  std::optional<Located<RelationName>> name;
  std::optional<Located<RelationName>> renamed_from;
  std::vector<RenamedColumn> renamed_columns;
  std::optional<Freshness> freshness;
  std::optional<Located<Retention>> keep;
  Names tags;
  std::optional<Word> engine;
  std::optional<Severity> severity;
};

struct FolderDefaults {
  /// A folder sorts before those inside it.
  std::map<std::string, NodeOptions> by_folder;
};

/// Where an option is written. Options list theirs as a sum.
enum Place : unsigned { InSql = 1, InScript = 2, InTest = 4, InLoaded = 8, InDefaults = 16 };

/// An annotation, which is also a YAML key.
struct OptionKind {
  std::string_view annotation;
  std::string_view yaml_key;
  std::string_view usage;
  unsigned places = 0;
  bool repeats = false;
  void (*read)(Scanner& words, NodeOptions& options) = nullptr;
  /// For the option as a YAML map, if it has such a form.
  void (*read_map)(const ConfigValue& map, std::string_view usage, NodeOptions& options) = nullptr;
};

const std::vector<OptionKind>& option_kinds();

/// The comments at the top of a SQL file or a script.
NodeOptions read_annotations(const SourcePtr& file, Place place, Diagnostics& diagnostics);

/// The options in a YAML map. Its other keys are added to `others`.
NodeOptions read_yaml_options(const ConfigValue& map, Place place, ConfigValue& others, Diagnostics& diagnostics);
std::vector<std::string> yaml_option_keys(Place place);

/// The body of a script model.
ScriptModel script_model(const Project& project, const SourcePtr& file, const NodeOptions& own,
                         Diagnostics& diagnostics);

/// Fills in `node`, whose body is set, from its own options, then its folders', then the project's.
void apply_options(Node& node, const NodeOptions& own, const Project& project, Diagnostics& diagnostics);

/// Each of the following throws a Failure at the mistake.
CastMode cast_mode(const Word& word);
Strategy materialize_strategy(const Word& kind, const Arguments& arguments);
Strategy partition_strategy(const Word& kind, const Arguments& arguments);
/// `a BIGINT NOT NULL, b VARCHAR`.
void add_columns(const Word& definitions, Contract& contract);
/// A map from names to types.
void add_columns(const ConfigValue& map, Contract& contract);

}  // namespace hw::project
