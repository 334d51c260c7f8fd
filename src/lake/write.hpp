#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// What is known of new rows that do not come from a model.
struct RowOrigin {
  /// They are a source's or a seed's, so no change of logic can have altered them.
  bool is_loaded = false;
  /// Where a source gave only the rows from the cursor on: how many it has in all.
  std::optional<std::int64_t> source_rows;
};

/// Rows to compute.
struct Query {
  /// With the table's types, for the columns that `provided` names.
  duck::Sql rows;
  std::vector<std::string> provided;
  /// No column can have a collation, which the C API does not show.
  bool is_uncollated = false;
  RowOrigin origin;
};

/// Parquet files under the lake's data path, to be taken over as they are.
struct Files {
  std::vector<std::string> paths;
  duck::Sql rows;  ///< reads them
};

using Content = std::variant<Query, Files>;

/// The write starts from nothing, and drops whatever has the table's name.
struct Afresh {
  const StoredTable* replaced = nullptr;
};

/// The write keeps this table's rows.
struct Onto {
  std::reference_wrapper<const StoredTable> table;
};

struct Destination {
  RelationName name;
  const Columns& columns;  ///< after the write
  std::variant<Afresh, Onto> start;
};

/// New rows that lay behind the cursor, and are not in the table.
struct LeftOut {
  std::int64_t rows = 0;
  std::optional<std::string> earliest;
};

struct WriteOutcome {
  std::optional<std::int64_t> written;  ///< rows added or changed; nothing for a view
  std::optional<std::int64_t> total;
  bool changed = true;  ///< false where the table is just as it was
  std::optional<LeftOut> left_out;
  bool is_in_place = false;  ///< of a strategy that keeps no rows: the table was edited, and not replaced
};

/// All of these work in the open transaction, and the table's schema must exist. They throw a Failure, with a few of
/// the offending rows, where the new rows break the strategy's rules.

WriteOutcome replace_view(Lake& lake, const RelationName& name, const StoredTable* replaced, const duck::Sql& query);
WriteOutcome replace_table(Lake& lake, const RelationName& name, const Columns& columns, const StoredTable* replaced,
                           const Content& content);

WriteOutcome write_rows(Lake& lake, const Destination& to, const project::strategy::Append& append, const Query& query);
WriteOutcome write_rows(Lake& lake, const Destination& to, const project::strategy::Merge& merge, const Query& query);
WriteOutcome write_rows(Lake& lake, const Destination& to, const project::strategy::Scd2& scd2, const Query& query,
                        Instant run_time);
WriteOutcome write_rows(Lake& lake, const Destination& to, const project::strategy::Dynamic& dynamic,
                        const Content& content);
/// Replaces the rows inside `window`. `content` holds no others.
WriteOutcome write_rows(Lake& lake, const Destination& to, const project::strategy::Windowed& windowed,
                        const Window& window, const Content& content);
/// Stages the rows as `project::kNewRows` for `statements`, which return how many rows they changed. A new table just
/// gets the rows.
WriteOutcome apply_rows(Lake& lake, const Destination& to, const Query& query,
                        const std::vector<duck::Sql>& statements);
/// Adds all of the rows, unless the table holds them all and its last write added as many.
WriteOutcome append_unless_stored(Lake& lake, const Destination& to, const Query& query);
/// Creates a partitioned table or changes its columns, and builds no window.
WriteOutcome shape_table(Lake& lake, const Destination& to, const project::strategy::Windowed& windowed);

}  // namespace hw::lake
