#include "lake/source_states.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/bookkeeping_table.hpp"
#include "lake/history.hpp"

namespace hw::lake {
namespace {

using duck::Sql;
using duck::sql;

constexpr BookkeepingTable kFiles{
    "loaded_files",
    "sequence BIGINT, schema_name VARCHAR, table_name VARCHAR, table_id VARCHAR, "
    "run_id VARCHAR, loaded_at TIMESTAMPTZ, path VARCHAR, checksum VARCHAR, stamp VARCHAR"};
constexpr BookkeepingTable kStates{"source_states",
                                   "sequence BIGINT, schema_name VARCHAR, table_name VARCHAR, table_id VARCHAR, "
                                   "run_id VARCHAR, loaded_at TIMESTAMPTZ, state VARCHAR"};

/// By sequence, the table that still holds each write's rows, of the tables that `entries` mentions.
std::map<std::int64_t, StoredTable*> holders(Lake& lake, LakeState& state, const Sql& entries) {
  std::map<std::string, std::vector<WriteRecord>> by_id;
  for (auto& write : select_write_outlines(lake, sql("table_id IN (SELECT table_id FROM {})", entries))) {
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

nlohmann::json entry_of(const WriteRecord& write, nlohmann::json values) {
  values.update({{"sequence", write.sequence},
                 {"schema_name", write.name.schema},
                 {"table_name", write.name.table},
                 {"table_id", write.table_id},
                 {"run_id", write.run_id},
                 {"loaded_at", format_instant(write.written_at)}});
  return values;
}

}  // namespace

void read_source_states(Lake& lake, LakeState& state) {
  const auto existing = bookkeeping_tables(lake, state.snapshot.value_or(0));
  if (contains_name(existing, kFiles.name)) {
    read_entries(lake, state, kFiles.name, "path, stamp, checksum",
                 [](connect::SourceState& source, const duck::Row& row) {
                   source.files.push_back({row.text(1), row.text(2), row.text(3)});
                 });
  }
  if (contains_name(existing, kStates.name)) {
    read_entries(lake, state, kStates.name, "state",
                 [](connect::SourceState& source, const duck::Row& row) { source.state = row.text(1); });
  }
}

void record_source_state(Lake& lake, const WriteRecord& write, const connect::SourceState& added) {
  std::vector<nlohmann::json> files;
  files.reserve(added.files.size());
  for (const auto& file : added.files)
    files.push_back(entry_of(write, {{"path", file.path}, {"checksum", file.checksum}, {"stamp", file.stamp}}));
  record_rows(lake, kFiles, files);
  if (added.state)
    record_rows(lake, kStates, std::vector<nlohmann::json>(1, entry_of(write, {{"state", *added.state}})));
}

}  // namespace hw::lake
