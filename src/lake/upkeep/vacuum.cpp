#include "lake/upkeep/vacuum.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "lake/deliveries.hpp"
#include "lake/files/removal.hpp"
#include "lake/table.hpp"
#include "lake/upkeep/compaction.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;

const Code kForeignFiles{
    "HW0441", "the data folder holds files that are not the lake's",
    "`vacuum` removes a file that the catalog does not list only where it can prove that this lake wrote it: the "
    "folder "
    "carries this lake's mark and no other, and the file was written since, where and as DuckLake writes them. The "
    "others may be another program's, another lake's, or those of a newer catalog than this one."};

/// An age of nothing takes everything, whatever the clocks say.
bool has_aged(Instant since, Instant time, Duration age) { return age == Duration() || since <= time - age; }

void drop_tables(Lake& lake, Journal& journal, const std::vector<RelationName>& names) {
  for (const auto& name : names) {
    const WriteRecord write = journal.draft(name, "drop", now());
    drop_table(lake, *journal.state().find(name));
    journal.add(write);
  }
  journal.commit("Drop tables that no model builds");
}

/// Those of the deliveries that are owed, and what a sink was last sent where its table has moved on without it.
std::set<SnapshotId> needed_by_sinks(Lake& lake, const LakeState& state, const std::set<std::string>& sinks) {
  std::set<SnapshotId> needed;
  if (!lake.has_bookkeeping()) return needed;
  const Deliveries deliveries = read_deliveries(lake);
  for (const auto& delivery : deliveries.owed) needed.insert(delivery.needs.begin(), delivery.needs.end());
  for (const auto& [sink, latest] : deliveries.latest) {
    const StoredTable* table = state.find(latest.table);
    const bool is_in_step = table != nullptr && table->last && table->last->sequence == latest.write_sequence;
    if (is_in_step || latest.mode == project::SinkMode::Replace || !sinks.contains(sink)) continue;
    if (const auto sent = sent_version(lake, latest)) needed.insert(sent->snapshot);
  }
  return needed;
}

void choose_snapshots(Lake& lake, const LakeState& state, const VacuumOptions& options, Vacuumed& result) {
  const auto owed = needed_by_sinks(lake, state, options.sinks);
  std::set<SnapshotId> kept;
  // Such a snapshot is the only sign that another program changed the table.
  for (const auto& [key, table] : state.tables) {
    if (table.last && table.changed_outside) kept.insert(*table.changed_outside);
  }
  std::vector<TimedSnapshot> snapshots;
  const duck::Sql all = sql("SELECT snapshot_id, epoch_us(snapshot_time) FROM ducklake_snapshots({}) ORDER BY 1",
                            Literal{lake.catalog()});
  for (const auto& row : lake.connection().query(all).rows)
    snapshots.push_back({row.integer(0), Instant(std::chrono::microseconds(row.integer(1)))});
  for (const SnapshotId snapshot : old_snapshots(snapshots, now(), options.older_than)) {
    if (!kept.contains(snapshot))
      (owed.contains(snapshot) ? result.kept_for_sinks : result.expired).push_back(snapshot);
  }
}

void clear_orphans(Lake& lake, const VacuumOptions& options, Vacuumed& result) {
  // DuckDB takes such a path for a pattern, so what was read or written through it cannot be told from the names.
  if (lake.data_path().find_first_of("*?[") != std::string::npos) {
    result.warnings.push_back(warning(
        kForeignFiles, fmt::format("no orphan file was removed, because {} holds `*`, `?` or `[`", lake.data_path()),
        {}, "DuckDB takes it for a pattern, which can match other folders too; move the lake to a plainer path"));
    return;
  }
  auto [own, unproven] = unlisted_files(lake);
  std::erase_if(own, [&](const FoundFile& file) { return !has_aged(file.modified, now(), options.older_than); });
  if (!options.dry_run) remove_orphans(lake, own);
  result.orphan_files = std::ssize(own);
  if (unproven.empty()) return;
  std::ranges::sort(unproven);
  result.warnings.push_back(warning(
      kForeignFiles,
      fmt::format("{} that this lake cannot prove to be its own stayed, such as {}{}",
                  count_of(std::ssize(unproven), "file"), lake.data_path(), unproven.front()),
      {}, "`headwater vacuum --dry-run --json` lists them; move them out of the data folder if no lake needs them"));
  result.unproven_files = std::move(unproven);
}

}  // namespace

std::vector<SnapshotId> old_snapshots(const std::vector<TimedSnapshot>& snapshots, Instant time, Duration age) {
  std::vector<SnapshotId> old;
  for (std::size_t i = 0; i + 1 < snapshots.size(); ++i) {
    if (has_aged(snapshots[i].time, time, age) && has_aged(snapshots[i + 1].time, time, std::min(age, kGracePeriod)))
      old.push_back(snapshots[i].id);
  }
  return old;
}

void expire_snapshots(Lake& lake, const std::vector<SnapshotId>& snapshots) {
  if (snapshots.empty()) return;
  const duck::Sql versions = duck::join_each(snapshots, [](SnapshotId snapshot) { return duck::to_sql(snapshot); });
  lake.connection().execute(
      sql("CALL ducklake_expire_snapshots({}, versions => [{}])", Literal{lake.catalog()}, versions));
}

Vacuumed vacuum(Lake& lake, Journal& journal, const VacuumOptions& options) {
  Vacuumed result;
  const auto is_waiting = [&](const RetiredFile& file) {
    return !has_aged(file.since, now(), std::min(options.older_than, kGracePeriod));
  };
  const auto delete_unless = [&](const auto& stays) {
    auto files = retired_files(lake);
    result.waiting_files = static_cast<std::int64_t>(std::erase_if(files, stays));
    result.deleted_files += options.dry_run ? std::ssize(files) : remove_retired(lake, files);
  };
  // What frees space comes before what needs some, so that this helps on a disk that is nearly full.
  clear_orphans(lake, options, result);
  if (!options.dry_run) drop_tables(lake, journal, options.drop);
  choose_snapshots(lake, journal.state(), options, result);
  // The files of expired snapshots have had their grace period.
  std::set<std::int64_t> waiting;
  for (const auto& file : retired_files(lake)) {
    if (is_waiting(file)) waiting.insert(file.id);
  }
  if (!options.dry_run) expire_snapshots(lake, result.expired);
  delete_unless([&](const RetiredFile& file) { return waiting.contains(file.id); });
  if (options.dry_run || !lake.has_bookkeeping()) return result;
  result.compacted_files = compact_all_files(lake, journal.run_id());
  delete_unless(is_waiting);
  return result;
}

}  // namespace hw::lake
