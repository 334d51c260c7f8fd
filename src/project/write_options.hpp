#pragma once

#include <optional>
#include <vector>

#include "base/names.hpp"
#include "base/source.hpp"
#include "project/strategy.hpp"
#include "types/casts.hpp"

namespace hw::project {

enum class OnSchemaChange { Fail, Add, Sync };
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

  [[nodiscard]] const strategy::Traits& traits() const { return traits_of(strategy.value); }
};

}  // namespace hw::project
