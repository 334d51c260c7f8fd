#pragma once

#include <optional>
#include <vector>

#include "base/names.hpp"
#include "base/source.hpp"
#include "project/strategy.hpp"
#include "types/casts.hpp"

namespace hw::project {

/// `Ignore`, which leaves new columns out, is only for dbt's models.
enum class OnSchemaChange { Fail, Add, Sync, Ignore };
enum class Refresh { WhenAsked, Never, Always };
enum class OnLogicChange { Forward, Rebuild, Fail };

/// A table's declared columns: `@schema`, or `columns:` in YAML.
struct Contract {
  Columns columns;
  std::vector<Span> spans;  ///< one for each column
};

/// `@renamed_column from -> to`.
struct RenamedColumn {
  std::string from;
  std::string to;
  Span span;
};

/// `@keep 400d column=c`.
struct Retention {
  Duration age{};
  std::string column;
};

struct WriteOptions {
  Located<Strategy> strategy;
  OnSchemaChange on_schema_change = OnSchemaChange::Fail;
  OnLogicChange on_logic_change = OnLogicChange::Forward;
  CastMode cast = CastMode::Strict;
  std::optional<Contract> contract;
  std::optional<Located<Retention>> keep;
  std::optional<Located<RelationName>> renamed_from;
  std::vector<RenamedColumn> renamed_columns;
  /// When a table that keeps its rows starts again from nothing.
  Refresh refresh = Refresh::WhenAsked;
  /// The SQL was written for DuckDB's own tables: columns that share a name are numbered, and a HUGEINT is stored as a
  /// BIGINT, so that it stays an integer for those who read it.
  bool as_in_duckdb = false;

  [[nodiscard]] const strategy::Traits& traits() const { return traits_of(strategy.value); }
};

}  // namespace hw::project
