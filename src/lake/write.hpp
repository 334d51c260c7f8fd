#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

struct WriteRequest {
  RelationName name;
  const project::Strategy& strategy;
  /// Of the table after the write.
  const Columns& columns;
  /// A query with the table's types, for the columns that `provided` names. Of a view, its definition.
  duck::Sql rows;
  std::vector<std::string> provided;
  /// What has this name now, if anything.
  const StoredTable* stored = nullptr;
  /// Whether the stored rows are kept. Otherwise `stored` is replaced.
  bool continues = false;
  /// What a partitioned table's rows replace. `rows` holds only rows that are inside it.
  std::optional<Window> window;
  Instant run_time;
  /// No column of `rows` can have a collation, which the C API does not show.
  bool is_uncollated = false;
  /// Parquet files under the lake's data path that hold just `rows`, to be taken over as they are. Only for a
  /// strategy that `can_take_files`.
  std::optional<std::vector<std::string>> files;
};

struct WriteOutcome {
  std::optional<std::int64_t> written;  ///< rows added or changed; nothing for a view
  std::optional<std::int64_t> total;
  bool changed = true;  ///< false where the table is just as it was
};

/// Applies a strategy other than `manual`, in the open transaction. The table's schema must exist. Throws a Failure,
/// with a few of the offending rows, where the new rows break the strategy's rules.
WriteOutcome write_rows(Lake& lake, const WriteRequest& request);

/// Whether a strategy replaces whole tables or partitions, and so never compares rows.
bool can_take_files(const project::Strategy& strategy);

/// Whether a value of the partition column is inside a window. A DATE or TIMESTAMP is wall time in `timezone`.
duck::Sql in_window(duck::Connection& connection, const Column& column, const Window& window,
                    const std::string& timezone);

/// The lowest cursor value that a write still looks at: the highest one stored, less the overlap. It is read from the
/// rows, so it commits and rolls back with them. Nothing for an empty table.
std::optional<std::string> cursor_floor(duck::Connection& connection, const duck::Sql& table, const Column& cursor,
                                        Duration overlap);

}  // namespace hw::lake
