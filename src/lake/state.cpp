#include "lake/state.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/erasures.hpp"
#include "lake/layout.hpp"
#include "lake/snapshot_log.hpp"
#include "lake/source_states.hpp"
#include "lake/state_cache.hpp"
#include "lake/table.hpp"
#include "lake/window_checks.hpp"

namespace hw::lake {
namespace {

using duck::sql;

/// Keeps every read at one snapshot while a writer commits.
class ReadTransaction {
 public:
  explicit ReadTransaction(duck::Connection& connection) : connection_(connection) {
    connection_.execute(sql("BEGIN"));
  }
  ReadTransaction(const ReadTransaction&) = delete;
  ReadTransaction& operator=(const ReadTransaction&) = delete;
  ~ReadTransaction() { connection_.rollback(); }

 private:
  duck::Connection& connection_;
};

/// For each of DuckLake's table ids, the last snapshot in which another program changed its rows or columns.
std::map<std::string, SnapshotId> foreign_changes(const SnapshotLog& log) {
  const auto kinds = split("inserted_into_table deleted_from_table altered_table inlined_insert inlined_delete", ' ');
  std::map<std::string, SnapshotId> changes;
  for (const auto& [snapshot, list] : log.foreign) {
    for (const auto& change : split(list, ',')) {
      const auto parts = split(change, ':');
      if (parts.size() == 2 && contains_name(kinds, parts[0])) changes[parts[1]] = snapshot;
    }
  }
  return changes;
}

void read_tables(Lake& lake, const SnapshotLog& log, LakeState& state) {
  const auto changes = foreign_changes(log);
  const duck::Sql live = sql("begin_snapshot <= {0} AND (end_snapshot IS NULL OR end_snapshot > {0})", *state.snapshot);
  const auto tables = lake.connection().query(
      sql("SELECT schema_name, name, is_view, id, t.begin_snapshot FROM ("
          "SELECT schema_id, table_name AS name, false AS is_view, table_id AS id, begin_snapshot FROM {0} WHERE {3} "
          "UNION ALL "
          "SELECT schema_id, view_name, true, view_id, begin_snapshot FROM {1} WHERE {3}) t JOIN {2} USING (schema_id) "
          "WHERE schema_name <> {4}",
          lake.metadata("ducklake_table"), lake.metadata("ducklake_view"), lake.metadata("ducklake_schema"), live,
          duck::Literal{kBookkeepingSchema}));
  for (const auto& row : tables.rows) {
    StoredTable table{{row.text(0), row.text(1)}, row.boolean(2)};
    if (log.foreign.contains(row.integer(4))) table.changed_outside = row.integer(4);
    if (const auto changed = changes.find(row.text(3)); changed != changes.end())
      table.changed_outside = changed->second;
    state.tables[table.name.key()] = std::move(table);
  }
}

void read_last_writes(Lake& lake, const SnapshotLog& log, LakeState& state) {
  const duck::Sql latest =
      sql("WHERE sequence IN (SELECT max(sequence) FROM {} GROUP BY table_id)", lake.bookkeeping("writes"));
  for (auto& write : select_writes(lake, latest)) {
    state.last_sequence = write.sequence;
    const auto table = state.tables.find(write.name.key());
    if (table == state.tables.end() || write.operation == "drop") continue;
    std::vector<WriteRecord> one;
    one.push_back(std::move(write));
    log.place(one);
    table->second.last = std::move(one[0]);
  }
}

void read_columns(Lake& lake, LakeState& state) {
  for (auto& [key, table] : state.tables) {
    if (table.last && table.changed_outside <= table.last->base_snapshot) table.changed_outside.reset();
    try {
      table.columns = table.last && !table.changed_outside ? table.last->columns : describe_table(lake, table.name);
    } catch (const duck::QueryFailure&) {
      if (!table.is_view) throw;
    }
  }
}

/// Adds the parts of `built`'s span that were written over, and then brought back by a rollback.
void add_restored(const WindowRecord& built, const std::vector<WriteRecord>& all, std::vector<WindowRecord>& windows) {
  std::vector<Window> overwritten;
  for (const auto& later : all) {
    if (later.sequence <= built.sequence) continue;
    if (later.operation == "replace") overwritten.push_back(built.window);
    if (later.window && overlap(*later.window, built.window)) overwritten.push_back(*later.window);
    if (!later.restored_sequence) continue;
    for (const auto& window : overwritten) {
      WindowRecord& part = windows.emplace_back(built);
      part.window = {std::max(window.start, built.window.start), std::min(window.end, built.window.end)};
      part.changed = later.sequence;
    }
  }
}

/// The bookkeeping tables that have ever had a row. Even a query of an empty one scans the whole lake's statistics.
std::vector<std::string> used_bookkeeping(Lake& lake) {
  const auto tables = lake.connection().query(
      sql("SELECT table_name FROM {} JOIN {} USING (schema_id) SEMI JOIN {} USING (table_id) WHERE schema_name = {}",
          lake.metadata("ducklake_table"), lake.metadata("ducklake_schema"), lake.metadata("ducklake_table_stats"),
          duck::Literal{kBookkeepingSchema}));
  std::vector<std::string> names;
  for (const auto& row : tables.rows) names.push_back(row.text(0));
  return names;
}

void read_windows(Lake& lake, const std::vector<FailedWindow>& failures, LakeState& state) {
  std::vector<std::string> ids;
  for (const auto& [key, table] : state.tables) {
    if (traits_of(table).has_windows) ids.push_back(table.last->table_id);
  }
  std::map<std::string, std::vector<WriteRecord>> by_id;
  if (!ids.empty()) {
    for (auto& write : select_write_outlines(lake, sql("table_id IN ({})", duck::literals(ids)))) {
      by_id[write.table_id].push_back(std::move(write));
    }
  }
  for (const auto& [id, writes] : by_id) {
    auto& windows = state.windows[writes.back().name.key()];
    const bool has_rollback =
        std::ranges::any_of(writes, [](const WriteRecord& w) { return w.restored_sequence.has_value(); });
    for (const auto& write : writes_in_effect(writes)) {
      if (!write.window) continue;
      const WindowRecord built{*write.window,    write.sequence, write.sequence,
                               write.written_at, std::nullopt,   write.fingerprint};
      windows.push_back(built);
      if (has_rollback) add_restored(built, writes, windows);
    }
  }
  for (const auto& failed : failures) {
    state.last_sequence = std::max(state.last_sequence, failed.attempt.sequence);
    const auto table = by_id.find(failed.table_id);
    state.windows[(table != by_id.end() ? table->second.back().name : failed.name).key()].push_back(failed.attempt);
  }
  for (auto& [key, windows] : state.windows) std::ranges::sort(windows, {}, &WindowRecord::sequence);
}

}  // namespace

bool overlap(const Window& a, const Window& b) { return a.start < b.end && b.start < a.end; }

const StoredTable* LakeState::find(const RelationName& name) const {
  const auto found = tables.find(name.key());
  return found == tables.end() ? nullptr : &found->second;
}

LakeState read_stored_state(Lake& lake) {
  const ReadTransaction consistent(lake.connection());
  LakeState state{lake.current_snapshot()};
  const SnapshotLog log = read_snapshot_log(lake);
  read_tables(lake, log, state);
  read_last_writes(lake, log, state);
  read_columns(lake, state);
  const auto used = used_bookkeeping(lake);
  read_windows(lake, contains_name(used, "failed_windows") ? select_failed_windows(lake) : std::vector<FailedWindow>(),
               state);
  if (contains_name(used, kWindowChecks)) state.window_checks = select_window_checks(lake);
  if (contains_name(used, kErasuresName)) state.erasures = read_erasures(lake);
  if (contains_name(used, "tests")) state.passed_tests = select_passed_tests(lake);
  if (lake.has_bookkeeping()) read_source_states(lake, state);
  return state;
}

}  // namespace hw::lake
