#include "lake/write.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "lake/data_files.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

namespace strategy = project::strategy;
using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

struct Change {
  std::int64_t written = 0;
  std::int64_t deleted = 0;
  bool updates = false;  ///< some of the written rows may have replaced others
};

/// CREATE TABLE AS is one statement instead of two, but has no NOT NULL and refuses a collated column.
bool fits_create_as(const WriteRequest& request) {
  return std::holds_alternative<strategy::Table>(request.strategy) &&
         std::ranges::all_of(request.columns, &Column::nullable) && request.is_uncollated && !request.files;
}

std::int64_t add_rows(Lake& lake, const WriteRequest& request) {
  return request.files ? add_files(lake, request.name, *request.files) : insert_rows(lake, request.name, request.rows);
}

/// DuckLake reads a file's partition from folders such as `day=7`, and then takes that for the value of a column named
/// `day`. So a table of files that others wrote has no partition keys: each file's statistics tell what it holds.
Sql keys_of(const WriteRequest& request) {
  return request.files ? Sql() : partition_keys(request.strategy, request.columns);
}

Change replace_window(Lake& lake, const WriteRequest& request, const strategy::Windowed& windowed) {
  Change change;
  if (!request.window) return change;
  if (request.continues) {
    const Sql inside = in_window(lake.connection(), *find_column(request.columns, windowed.column), *request.window,
                                 windowed.timezone);
    change.deleted = lake.connection().integer(sql("DELETE FROM {} WHERE {}", lake.table(request.name), inside));
  }
  change.written = add_rows(lake, request);
  return change;
}

Change replace_partitions(Lake& lake, const WriteRequest& request, const strategy::Dynamic& dynamic) {
  if (!request.continues) return {add_rows(lake, request)};
  const Identifier column{dynamic.column};
  StagedRows fresh(lake.connection(),
                   request.files ? sql("SELECT DISTINCT {} FROM ({})", column, request.rows) : request.rows);
  Change change;
  change.deleted = lake.connection().integer(
      sql("DELETE FROM {0} s USING (SELECT DISTINCT {2} FROM {1}) n WHERE s.{2} IS NOT DISTINCT FROM n.{2}",
          lake.table(request.name), fresh.table(), column));
  change.written =
      request.files ? add_rows(lake, request) : insert_rows(lake, request.name, sql("FROM {}", fresh.table()));
  fresh.drop();
  return change;
}

/// The table has no collation, so new rows must not be compared with its rows under one.
Sql without_collations(const WriteRequest& request) {
  std::vector<Sql> texts;
  for (const auto& name : request.provided) {
    if (find_column(request.columns, name)->type.id == TypeId::Varchar)
      texts.push_back(sql("{0} COLLATE \"binary\" AS {0}", Identifier{name}));
  }
  return texts.empty() ? request.rows : sql("SELECT * REPLACE ({}) FROM ({}\n)", duck::join(texts), request.rows);
}

Change apply_strategy(Lake& lake, WriteRequest request) {
  if (!request.is_uncollated && project::keeps_rows(request.strategy)) request.rows = without_collations(request);
  return std::visit(
      Overloaded{[&](const strategy::Append& append) { return Change{append_rows(lake, request, append)}; },
                 [&](const strategy::Merge& merge) { return Change{merge_rows(lake, request, merge), 0, true}; },
                 [&](const strategy::Scd2& scd2) { return Change{track_history(lake, request, scd2), 0, true}; },
                 [&](const strategy::Windowed& windowed) { return replace_window(lake, request, windowed); },
                 [&](const strategy::Dynamic& dynamic) { return replace_partitions(lake, request, dynamic); },
                 [&](const auto& /*table*/) { return Change{add_rows(lake, request)}; }},
      request.strategy);
}

WriteOutcome replace(Lake& lake, const WriteRequest& request) {
  const Sql table = lake.table(request.name);
  if (request.stored != nullptr) drop_table(lake, *request.stored);
  if (std::holds_alternative<strategy::View>(request.strategy)) {
    lake.connection().execute(sql("CREATE VIEW {} AS {}\n", table, request.rows));
    return {};
  }
  if (fits_create_as(request)) {
    const std::int64_t rows = lake.connection().integer(sql("CREATE TABLE {} AS {}\n", table, request.rows));
    return {rows, rows};
  }
  create_table(lake, request.name, request.columns, keys_of(request));
  const std::int64_t rows = apply_strategy(lake, request).written;
  return {rows, rows};
}

bool has_partition_keys(Lake& lake, const StoredTable& table) {
  const bool was_just_renamed = table.last && table.last->renamed_from && table.last->commit_id == lake.commit_id();
  return !stored_partition_keys(lake, was_just_renamed ? *table.last->renamed_from : table.name, lake.base_snapshot())
              .empty();
}

/// DuckLake cannot add files in the transaction that drops a table's keys, so this once their rows are copied.
WriteOutcome write_and_drop_keys(Lake& lake, WriteRequest request) {
  request.files.reset();
  const WriteOutcome outcome = write_rows(lake, request);
  lake.connection().execute(sql("ALTER TABLE {} RESET PARTITIONED BY", lake.table(request.name)));
  return outcome;
}

}  // namespace

std::int64_t insert_rows(Lake& lake, const RelationName& table, const Sql& query) {
  return lake.connection().integer(sql("INSERT INTO {} BY NAME SELECT * FROM ({}\n)", lake.table(table), query));
}

bool can_take_files(const project::Strategy& strategy) {
  return std::holds_alternative<strategy::Table>(strategy) || std::holds_alternative<strategy::Windowed>(strategy) ||
         std::holds_alternative<strategy::Dynamic>(strategy);
}

Sql in_window(duck::Connection& connection, const Column& column, const Window& window, const std::string& timezone) {
  std::vector<std::string> bounds{format_instant(window.start), format_instant(window.end)};
  if (column.type.id != TypeId::TimestampTz) {
    const Sql local = sql("SELECT CAST(timezone({}, CAST(unnest([{}]) AS TIMESTAMPTZ)) AS VARCHAR)", Literal{timezone},
                          duck::literals(bounds));
    const auto wall = connection.query(local);
    bounds = {wall.rows[0].text(0), wall.rows[1].text(0)};
  }
  // Constants of the column's own type, so that files outside the window are never opened.
  return sql("({0} >= CAST({1} AS {3}) AND {0} < CAST({2} AS {3}))", Identifier{column.name}, Literal{bounds[0]},
             Literal{bounds[1]}, column.type);
}

WriteOutcome write_rows(Lake& lake, const WriteRequest& request) {
  if (!request.continues) return replace(lake, request);
  const StoredTable& stored = *request.stored;
  if (request.files && has_partition_keys(lake, stored)) return write_and_drop_keys(lake, request);
  evolve_table(lake, stored, request.columns, keys_of(request));
  const Change change = apply_strategy(lake, request);
  const bool total_is_known =
      stored.last && stored.last->rows_total && !stored.changed_outside && (!change.updates || change.written == 0);
  const std::int64_t total = total_is_known
                                 ? *stored.last->rows_total + change.written - change.deleted
                                 : lake.connection().integer(sql("SELECT count(*) FROM {}", lake.table(request.name)));
  return {change.written, total,
          change.written > 0 || change.deleted > 0 || !same_shape(stored.columns, request.columns)};
}

}  // namespace hw::lake
