#include "lake/source_states.hpp"

#include <map>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/history.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

constexpr std::string_view kFiles = "loaded_files";
constexpr std::string_view kStates = "source_states";

/// By sequence, the table that still holds each write's rows, of the tables that `entries` mentions.
std::map<std::int64_t, StoredTable*> holders(Lake& lake, LakeState& state, const Sql& entries) {
  std::map<std::string, std::vector<WriteRecord>> by_id;
  for (auto& write : select_writes(lake, sql("WHERE table_id IN (SELECT table_id FROM {})", entries))) {
    by_id[write.table_id].push_back(std::move(write));
  }
  std::map<std::int64_t, StoredTable*> tables;
  for (auto& [key, table] : state.tables) {
    const auto writes = table.last ? by_id.find(table.last->table_id) : by_id.end();
    if (writes == by_id.end()) continue;
    for (const auto& write : writes_in_effect(writes->second)) tables[write.sequence] = &table;
  }
  return tables;
}

/// Calls `each` with `columns` of every entry that is in effect, oldest first.
void read_entries(Lake& lake, LakeState& state, std::string_view name, duck::Pattern columns,
                  const std::function<void(connect::SourceState&, const duck::Row&)>& each) {
  const auto tables = holders(lake, state, lake.bookkeeping(name));
  const Sql query = sql("SELECT sequence, {} FROM {} ORDER BY ALL", sql(columns), lake.bookkeeping(name));
  lake.connection().stream(query, [&](const duck::Row& row) {
    if (const auto table = tables.find(row.integer(0)); table != tables.end()) each(table->second->source, row);
  });
}

/// `values` is a query with `columns`, under their names.
void add_entries(Lake& lake, const WriteRecord& write, std::string_view name, duck::Pattern columns,
                 const Sql& values) {
  lake.connection().execute(
      sql("CREATE TABLE IF NOT EXISTS {0} (sequence BIGINT, schema_name VARCHAR, table_name VARCHAR, table_id VARCHAR, "
          "run_id VARCHAR, loaded_at TIMESTAMPTZ, {1}); "
          "INSERT INTO {0} BY NAME SELECT {2} AS sequence, {3} AS schema_name, {4} AS table_name, {5} AS table_id, "
          "{6} AS run_id, CAST({7} AS TIMESTAMPTZ) AS loaded_at, * FROM ({8})",
          lake.bookkeeping(name), sql(columns), write.sequence, Literal{write.name.schema}, Literal{write.name.table},
          Literal{write.table_id}, Literal{write.run_id}, Literal{format_instant(write.written_at)}, values));
}

}  // namespace

void read_source_states(Lake& lake, LakeState& state) {
  const auto existing = bookkeeping_tables(lake, state.snapshot.value_or(0));
  if (contains_name(existing, kFiles)) {
    read_entries(lake, state, kFiles, "path, stamp, checksum", [](connect::SourceState& source, const duck::Row& row) {
      source.files.push_back({row.text(1), row.text(2), row.text(3)});
    });
  }
  if (contains_name(existing, kStates)) {
    read_entries(lake, state, kStates, "state",
                 [](connect::SourceState& source, const duck::Row& row) { source.state = row.text(1); });
  }
}

void record_source_state(Lake& lake, const WriteRecord& write, const connect::SourceState& added) {
  if (!added.files.empty()) {
    const Sql rows = duck::join_each(added.files, [](const connect::LoadedFile& file) {
      return sql("({}, {}, {})", Literal{file.path}, Literal{file.checksum}, Literal{file.stamp});
    });
    add_entries(lake, write, kFiles, "path VARCHAR, checksum VARCHAR, stamp VARCHAR",
                sql("FROM (VALUES {}) files(path, checksum, stamp)", rows));
  }
  if (added.state) add_entries(lake, write, kStates, "state VARCHAR", sql("SELECT {} AS state", Literal{*added.state}));
}

}  // namespace hw::lake
