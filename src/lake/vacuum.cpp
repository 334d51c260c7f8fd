#include "lake/vacuum.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lake/data_files.hpp"
#include "lake/deliveries.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;

const Code kForeignFiles{"HW0441", "the data folder holds files that are not the lake's",
                         "DuckLake takes every Parquet file under the data path that its catalog does not list for an "
                         "orphan. Where one was not written by DuckLake, `vacuum` removes none. Give each lake a data "
                         "path of its own, with nothing else in it."};

void drop_tables(Lake& lake, Journal& journal, const std::vector<RelationName>& names) {
  for (const auto& name : names) {
    const WriteRecord write = journal.draft(name, "drop", now());
    drop_table(lake, *journal.state().find(name));
    journal.add(write);
  }
  journal.commit("Drop tables that no model builds");
}

void choose_snapshots(Lake& lake, const LakeState& state, Duration older_than, Vacuumed& result) {
  std::set<SnapshotId> owed;
  if (lake.has_bookkeeping()) {
    for (const auto& delivery : read_deliveries(lake).owed) owed.insert(delivery.needs.begin(), delivery.needs.end());
  }
  std::set<SnapshotId> kept{lake.current_snapshot()};
  // Such a snapshot is the only sign that another program changed the table.
  for (const auto& [key, table] : state.tables) {
    if (table.last && table.changed_outside) kept.insert(*table.changed_outside);
  }
  const auto old = lake.connection().query(
      sql("SELECT snapshot_id FROM ducklake_snapshots({}) WHERE snapshot_time <= CAST({} AS TIMESTAMPTZ) ORDER BY 1",
          Literal{lake.catalog()}, Literal{format_instant(now() - older_than)}));
  for (const auto& row : old.rows) {
    const SnapshotId snapshot = row.integer(0);
    if (!kept.contains(snapshot))
      (owed.contains(snapshot) ? result.kept_for_sinks : result.expired).push_back(snapshot);
  }
}

std::int64_t compact(Lake& lake) {
  const Literal catalog{lake.catalog()};
  std::int64_t files = 0;
  for (const auto& call : {sql("ducklake_rewrite_data_files({}, delete_threshold => 0.5)", catalog),
                           sql("ducklake_merge_adjacent_files({})", catalog)}) {
    files += lake.connection().integer(sql("SELECT CAST(sum(files_processed) AS BIGINT) FROM {}", call));
  }
  return files;
}

void remove_orphans(Lake& lake, bool dry_run, Vacuumed& result) {
  // DuckLake takes the data path for a pattern, so under `shop[1]` it would find the files of `shop1`, and remove them.
  if (lake.data_path().find_first_of("*?[") != std::string::npos) {
    result.warnings.push_back(warning(
        kForeignFiles, fmt::format("no orphan file was removed, because {} holds `*`, `?` or `[`", lake.data_path()),
        {}, "DuckLake would take it for a pattern, and look in other folders too; move the lake to a plainer path"));
    return;
  }
  const auto call = [&](bool only_list) {
    return lake.connection()
        .query(sql("FROM ducklake_delete_orphaned_files({}, cleanup_all => true, dry_run => {})",
                   Literal{lake.catalog()}, only_list))
        .rows;
  };
  const auto orphans = call(true);
  const auto foreign = std::ranges::find_if(orphans, [](const duck::Row& row) { return !is_own_file(row.text(0)); });
  if (foreign != orphans.end()) {
    result.warnings.push_back(warning(
        kForeignFiles, fmt::format("no orphan file was removed, because {} is not the lake's", foreign->text(0)), {},
        "move it out of the lake's data path"));
    return;
  }
  result.orphan_files = std::ssize(dry_run || orphans.empty() ? orphans : call(false));
}

}  // namespace

Vacuumed vacuum(Lake& lake, Journal& journal, const VacuumOptions& options) {
  Vacuumed result;
  const auto delete_unneeded = [&] {
    result.deleted_files +=
        std::ssize(lake.connection()
                       .query(sql("FROM ducklake_cleanup_old_files({}, cleanup_all => true, dry_run => {})",
                                  Literal{lake.catalog()}, options.dry_run))
                       .rows);
  };
  // What frees space comes before what needs some, so that this helps on a disk that is nearly full.
  remove_orphans(lake, options.dry_run, result);
  if (!options.dry_run) drop_tables(lake, journal, options.drop);
  choose_snapshots(lake, journal.state(), options.older_than, result);
  if (!options.dry_run && !result.expired.empty()) {
    const duck::Sql versions =
        duck::join_each(result.expired, [](SnapshotId snapshot) { return duck::to_sql(snapshot); });
    lake.connection().execute(
        sql("CALL ducklake_expire_snapshots({}, versions => [{}])", Literal{lake.catalog()}, versions));
  }
  delete_unneeded();
  if (options.dry_run) return result;
  result.compacted_files = compact(lake);
  delete_unneeded();
  return result;
}

}  // namespace hw::lake
