#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/names.hpp"
#include "base/source.hpp"
#include "base/time.hpp"
#include "types/casts.hpp"

namespace hw::project {

using Names = std::vector<std::string>;

namespace strategy {

struct Table {};
struct View {};
struct Append {
  std::optional<std::string> cursor;
  Names key;
  Duration overlap{};
};
struct Merge {
  Names key;
  std::optional<std::string> cursor;
  Duration overlap{};
  std::optional<std::string> latest_by;
};
struct Scd2 {
  Names key;
  std::optional<std::string> time;
  Names track;
  Names ignore;
  bool close_deletes = false;
};
struct Manual {};

enum class Grain { Hourly, Daily, Weekly, Monthly };

/// `@partitioned hourly|daily|weekly|monthly`.
struct Windowed {
  Grain grain = Grain::Daily;
  std::string column;
  std::string start;     ///< "2026-01-01" or "2026-01-01 08:00", in `timezone`
  std::string timezone;  ///< the project's unless `tz=` is given
  Duration lookback{};
};
/// `@partitioned dynamic`.
struct Dynamic {
  std::string column;
};

}  // namespace strategy

using Strategy = std::variant<strategy::Table, strategy::View, strategy::Append, strategy::Merge, strategy::Scd2,
                              strategy::Manual, strategy::Windowed, strategy::Dynamic>;

/// "table", "view", "append", "merge", "scd2", "manual", "partitioned" or "dynamic".
std::string_view strategy_name(const Strategy& strategy);
/// Every option, as an annotation spells it: "merge key=id cursor=updated_at".
std::string to_string(const Strategy& strategy);
/// False for a table and a view, which each run replaces whole.
bool keeps_rows(const Strategy& strategy);
std::optional<std::string> cursor_column(const Strategy& strategy);
Names key_columns(const Strategy& strategy);
/// Every column that the strategy's options name.
Names named_columns(const Strategy& strategy);

enum class OnSchemaChange { Fail, Add, Sync };
enum class OnLogicChange { Forward, Rebuild, Fail };

/// A table's declared columns: `@schema`, or `columns:` in YAML.
struct Contract {
  Columns columns;
  std::vector<Span> spans;  ///< one for each column
};

struct WriteOptions {
  Located<Strategy> strategy;
  OnSchemaChange on_schema_change = OnSchemaChange::Fail;
  OnLogicChange on_logic_change = OnLogicChange::Forward;
  CastMode cast = CastMode::Strict;
  std::optional<Contract> contract;
  std::optional<Located<RelationName>> renamed_from;
};

}  // namespace hw::project
