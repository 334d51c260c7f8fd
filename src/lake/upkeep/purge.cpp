#include "lake/upkeep/purge.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/files/removal.hpp"
#include "lake/layout.hpp"
#include "lake/run_log.hpp"
#include "lake/snapshot_log.hpp"
#include "lake/table.hpp"
#include "lake/upkeep/vacuum.hpp"
#include "lake/writer_lock.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kNotPurged{"HW1312", "the rows are erased, but their bytes are not all gone",
                      "`erase` commits first, and then removes earlier snapshots, their files, and what the catalog's "
                      "database keeps of deleted rows. That second part failed. Repeating the command finishes it."};

constexpr int kBusyMilliseconds = 30000;

/// SQLite keeps deleted rows in free pages and in its log. DuckDB's extension cannot run VACUUM, so SQLite's own
/// library does. Two copies of that library must not have one file open at once, or each drops the other's locks.
void overwrite_sqlite(const fs::path& file) {
  sqlite3* handle = nullptr;
  int status = sqlite3_open_v2(file.c_str(), &handle, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(handle, sqlite3_close);
  if (status == SQLITE_OK) status = sqlite3_busy_timeout(handle, kBusyMilliseconds);
  if (status == SQLITE_OK) status = sqlite3_exec(handle, "VACUUM", nullptr, nullptr, nullptr);
  if (status == SQLITE_OK)
    status = sqlite3_wal_checkpoint_v2(handle, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  if (status != SQLITE_OK)
    throw Failure(kNotPurged, fmt::format("cannot rewrite {}: {}", file.string(), sqlite3_errstr(status)));
}

/// PostgreSQL keeps deleted rows until it rewrites their table, and samples of them for its planner. It keeps them
/// even then for a transaction that is older, as the writer's lock is, so this runs without that.
void overwrite_postgres(const std::string& url) {
  duck::Connection duck{duck::Database()};
  duck.load_extension("postgres_scanner");
  duck.execute(sql("ATTACH {} AS purged (TYPE postgres)", Literal{url}));
  const auto tables = duck.query(
      sql("FROM postgres_query('purged', {})",
          Literal{"SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname = 'public' "
                  "AND tablename ~ '^(ducklake|headwater)_'"}));
  const auto run = [&](const std::string& statement) {
    duck.execute(sql("CALL postgres_execute('purged', {}, use_transaction => false)", Literal{statement}));
  };
  run(fmt::format("SET lock_timeout = {}", kBusyMilliseconds));
  for (const auto& table : tables.rows) run("VACUUM (FULL, ANALYZE) " + table.text(0));
}

Purged remove_history(Lake& lake) {
  const SnapshotLog log = read_snapshot_log(lake);
  const std::vector<SnapshotId> earlier(log.all.begin(), std::prev(log.all.end()));
  expire_snapshots(lake, earlier);
  erase_run_details(lake);
  const std::int64_t retired = remove_retired(lake, retired_files(lake));
  Unlisted unlisted = unlisted_files(lake);
  remove_orphans(lake, unlisted.own);
  return {std::ssize(earlier), retired + std::ssize(unlisted.own), std::move(unlisted.unproven)};
}

}  // namespace

void rewrite_table(Lake& lake, const StoredTable& table, const Sql& rows) {
  const Sql keys = stored_partition_keys(lake, table.name, lake.base_snapshot());
  drop_table(lake, table);
  create_table(lake, table.name, table.columns, keys);
  lake.connection().execute(sql("INSERT INTO {} BY NAME {}", lake.table(table.name), rows));
  if (traits_of(table).keeps_history) create_current_view(lake, table.name);
}

void blank_recorded_errors(Lake& lake) {
  lake.inline_bookkeeping(false);
  for (const auto& name : bookkeeping_tables(lake, lake.base_snapshot())) {
    StoredTable table{{kBookkeepingSchema, name}};
    table.columns = describe_table(lake, table.name);
    if (find_column(table.columns, "error") == nullptr) continue;
    StagedRows blanked(
        lake.connection(),
        sql("SELECT * REPLACE (CASE WHEN error IS NOT NULL THEN '(removed by erase)' END AS error) FROM {}",
            lake.table(table.name)));
    rewrite_table(lake, table, sql("FROM {}", blanked.table()));
    blanked.drop();
  }
}

Purged purge_history(std::unique_ptr<Lake> lake, const project::Project& project) {
  try {
    Purged purged = remove_history(*lake);
    const Catalog catalog = catalog_of(project);
    lake.reset();
    if (const auto* file = std::get_if<fs::path>(&catalog)) {
      const auto lock = acquire_writer_lock(duck::Database(), catalog, {});
      overwrite_sqlite(*file);
    } else {
      overwrite_postgres(std::get<PostgresCatalog>(catalog).url);
    }
    return purged;
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& failure) {
    throw Failure(kNotPurged, fmt::format("the rows are erased, but copies of them remain: {}", failure.what()), {},
                  "repeat the command once the cause is gone, such as a reader that holds the catalog");
  }
}

}  // namespace hw::lake
