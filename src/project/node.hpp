#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/mapped_text.hpp"
#include "project/config_value.hpp"
#include "project/language.hpp"
#include "project/rendering.hpp"
#include "project/write_options.hpp"

namespace hw::project {

struct ColumnName {
  RelationName relation;
  std::string column;
};

namespace test {

struct Unique {
  Names columns;
};
struct NotNull {
  Names columns;
};
struct AcceptedValues {
  std::string column;
  std::vector<std::string> values;
};
struct Relationships {
  std::string column;
  ColumnName parent;
};
/// A condition that every row must meet.
struct Expression {
  std::string sql;
  Span span;
};
/// Bounds on the number of rows.
struct RowCount {
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;
  /// The most that it may fall from the last write, in percent.
  std::optional<double> drop;
};

}  // namespace test

/// `@test`.
struct TestSpec {
  std::variant<test::Unique, test::NotNull, test::AcceptedValues, test::Relationships, test::Expression, test::RowCount>
      kind;
  std::string name;  ///< given or made up, and unique in its node
  Severity severity = Severity::Error;
  Span span;
};

enum class SinkMode { Replace, Append, Merge };

std::string_view to_string(SinkMode mode);

/// `@sink`.
struct SinkSpec {
  std::string connection;
  std::string entity;
  SinkMode mode = SinkMode::Replace;
  Names key;
  Names partition_by;
  std::optional<std::string> format;
  CastMode cast = CastMode::Strict;  ///< the model's unless `cast=` is given
  Span span;
};

/// `@column`.
struct DeclaredLineage {
  std::string column;
  std::vector<Located<ColumnName>> inputs;
  Span span;
};

/// `@doc`.
struct ColumnDoc {
  std::string column;
  std::string text;
  Span span;
};

struct SqlModel {
  MappedText text;  ///< its statements, with a map back to `Node::span.file`
};
struct ScriptModel {
  const Language* language = nullptr;
  std::vector<Located<RelationName>> reads;
};
struct Seed {
  std::string path;     ///< relative to the project's folder
  ConfigValue options;  ///< the keys that are not a model's options, for the CSV reader to check

  /// Where a front end has typed it, DuckDB reads the file as it is.
  struct Typed {
    Columns columns;
    std::string delimiter;
  };
  std::optional<Typed> typed;
};
struct Source {
  Located<std::string> connection;
  ConfigValue options;  ///< the keys that are not a model's options, for the connector to check
};

/// Something that builds one relation in the lake.
struct Node {
  RelationName name;
  std::variant<SqlModel, ScriptModel, Seed, Source> body;
  /// The start of a model's file, or a source's key in YAML. A seed's has its path but not its text.
  Span span;
  std::string description;
  /// A seed's contract may name only some of its columns.
  WriteOptions write;
  std::vector<TestSpec> tests;
  std::vector<SinkSpec> sinks;
  std::vector<DeclaredLineage> declared_lineage;
  std::vector<ColumnDoc> docs;
  Names tags;
  std::optional<Duration> freshness;
  std::optional<Located<std::string>> freshness_column;  ///< whose newest value tells the table's age
  std::optional<Located<std::string>> engine;            ///< a key of `Settings::engines`; nothing for DuckDB
  /// Its file or its options have an error, which the project's diagnostics hold.
  bool malformed = false;

  /// Where set, a SQL model's text, and the next three, are known only once this is rendered.
  std::shared_ptr<const Template> late;
  Statements statements;
  std::optional<std::string> opaque;  ///< as in a Rendering
  /// What its front end found.
  Diagnostics diagnostics;
  /// Inputs, whether or not its SQL names them.
  std::vector<RelationName> after;
  /// An error in it stops no run, and blocks only what reads it.
  bool fails_alone = false;
  /// A run that builds a reader builds it too.
  bool comes_with_readers = false;
  /// Other names, and `method:value` pairs, that select it.
  Names labels;
  /// For `spell_option`, where its front end has other words.
  std::string (*spell)(std::string_view name, std::string_view value) = nullptr;

  /// "model", "seed" or "source".
  [[nodiscard]] std::string_view kind() const;
  /// Null unless it is a script model.
  [[nodiscard]] const Language* language() const;
  /// How the user would set an option on it: "`-- @cast assign`", or "`cast: assign`" in YAML.
  [[nodiscard]] std::string spell_option(std::string_view name, std::string_view value) const;
};

}  // namespace hw::project
