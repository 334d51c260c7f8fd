#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.hpp"

namespace hw::project {

using Names = std::vector<std::string>;

/// Each strategy is a struct of its options, with its `kTraits`. strategy.cpp reads and describes those options.
namespace strategy {

/// What a write does with the rows that are stored. `Streamed` rows go to a sink alone, and the lake has no table.
enum class Rows { None, Replaced, Kept, Streamed };

/// What holds of a strategy whatever its options.
struct Traits {
  std::string_view name;
  Rows rows;
  /// The model's own statements write the table.
  bool runs_statements = false;
  /// It adds columns that date each version of a row, and a `_current` view. No run can compute its rows again.
  bool keeps_history = false;
  /// It is built a span of time at a time, and the lake records each span.
  bool has_windows = false;
  /// It replaces whole tables or partitions and compares no rows, so it can take over files that others wrote.
  bool takes_files = false;
  /// It always equals its query, and only what its inputs' changes reach is computed again.
  bool follows_inputs = false;
  /// Its query may read the table, and statements of the front end's bring the query's rows into it.
  bool applies_rows = false;
  /// It holds a history in columns of the query's own, which no run can compute again.
  bool is_only_copy = false;
  /// It is a copy of a database's table, which that database's log keeps equal to it.
  bool follows_log = false;

  [[nodiscard]] constexpr bool is_view() const { return rows == Rows::None; }
  [[nodiscard]] constexpr bool is_streamed() const { return rows == Rows::Streamed; }
  /// Whether all that it needs of a node is rows, so that they can come from a script, a source or another engine.
  [[nodiscard]] constexpr bool takes_rows() const { return !is_view() && !is_streamed() && !is_scripted(); }
  /// Whether statements decide what it holds, so that its query alone does not tell.
  [[nodiscard]] constexpr bool is_scripted() const { return runs_statements || applies_rows; }
};

struct Table {
  static constexpr Traits kTraits{.name = "table", .rows = Rows::Replaced, .takes_files = true};
};

struct Incremental {
  static constexpr Traits kTraits{.name = "incremental", .rows = Rows::Replaced, .follows_inputs = true};
};

/// A source's `load: changes`. No annotation names it.
struct Changes {
  static constexpr Traits kTraits{.name = "changes", .rows = Rows::Replaced, .follows_log = true};
};

struct Continuous {
  static constexpr Traits kTraits{.name = "continuous", .rows = Rows::Streamed};
};

struct View {
  static constexpr Traits kTraits{.name = "view", .rows = Rows::None};
};

/// How far back from the highest stored cursor a write looks: a time, or for a numeric cursor a number.
struct Overlap {
  Duration time{};
  std::string number;  ///< digits, perhaps with a point; empty for none
};

struct Append {
  static constexpr Traits kTraits{.name = "append", .rows = Rows::Kept};
  std::optional<std::string> cursor;
  Names key;
  Overlap overlap;
  bool reports_late = true;
};

struct Merge {
  static constexpr Traits kTraits{.name = "merge", .rows = Rows::Kept};
  Names key;
  std::optional<std::string> cursor;
  Overlap overlap;
  std::optional<std::string> latest_by;
  bool reports_late = true;
  bool removes_absent = false;
  std::optional<std::string> deleted_when;
};

struct Scd2 {
  static constexpr Traits kTraits{.name = "scd2", .rows = Rows::Kept, .keeps_history = true};
  Names key;
  std::optional<std::string> time;
  Names track;
  Names ignore;
  bool close_deletes = false;
};

struct Manual {
  static constexpr Traits kTraits{.name = "manual", .rows = Rows::Kept, .runs_statements = true};
};

/// dbt's incremental models and snapshots. No annotation names them.
struct Applied {
  static constexpr Traits kTraits{.name = "dbt_incremental", .rows = Rows::Kept, .applies_rows = true};
  Names key;
};

struct Snapshot {
  static constexpr Traits kTraits{.name = "snapshot", .rows = Rows::Kept, .applies_rows = true, .is_only_copy = true};
  Names key;
};

enum class Grain { Hourly, Daily, Weekly, Monthly };

std::string_view to_string(Grain grain);

/// `@partitioned hourly|daily|weekly|monthly`.
struct Windowed {
  static constexpr Traits kTraits{.name = "partitioned", .rows = Rows::Kept, .has_windows = true, .takes_files = true};
  Grain grain = Grain::Daily;
  std::string column;
  std::string start;     ///< "2026-01-01" or "2026-01-01 08:00", in `timezone`
  std::string timezone;  ///< the project's unless `tz=` is given
  Duration lookback{};
  bool rebuilds_late = false;
};

/// `@partitioned dynamic`.
struct Dynamic {
  static constexpr Traits kTraits{.name = "dynamic", .rows = Rows::Kept, .takes_files = true};
  std::string column;
};

}  // namespace strategy

using Strategy = std::variant<strategy::Table, strategy::Incremental, strategy::View, strategy::Append, strategy::Merge,
                              strategy::Scd2, strategy::Manual, strategy::Windowed, strategy::Dynamic,
                              strategy::Applied, strategy::Snapshot, strategy::Changes, strategy::Continuous>;

/// What follows from a strategy's options.
struct StrategyDescription {
  /// Every option, as an annotation spells it: "merge key=id cursor=updated_at".
  std::string spelling;
  /// The options that stored rows depend on. Empty where no rows are kept. The lake records it.
  std::string layout;
  Names key;
  std::optional<std::string> cursor;
  strategy::Overlap overlap;
  /// It counts the rows that arrive behind its cursor.
  bool reports_late = false;
  /// Those that its other options name.
  Names other_columns;
  /// A stored row stays although the new rows lack it.
  bool accumulates = false;
  /// Writing the same rows again would store them twice.
  bool repeats_rows = false;
  /// It takes a key that the new rows lack for deleted, so a source must give all of its rows each time.
  bool needs_all_keys = false;
  /// It passes over some of the new rows by design, so their number says nothing of the table's.
  bool drops_versions = false;
};

StrategyDescription describe(const Strategy& strategy);
const strategy::Traits& traits_of(const Strategy& strategy);
/// Of a recorded `spelling` or `layout`. A table's where that is empty.
const strategy::Traits& recorded_traits(std::string_view spelling);

inline std::string to_string(const Strategy& strategy) { return describe(strategy).spelling; }
inline bool keeps_rows(const Strategy& strategy) { return traits_of(strategy).rows == strategy::Rows::Kept; }
/// Every column that the strategy's options name.
Names named_columns(const Strategy& strategy);

}  // namespace hw::project
