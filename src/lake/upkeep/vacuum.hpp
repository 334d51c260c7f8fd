#pragma once

#include <set>
#include <string>
#include <vector>

#include "lake/journal.hpp"

namespace hw::lake {

struct VacuumOptions {
  Duration older_than{};
  std::vector<RelationName> drop;
  bool dry_run = false;
  /// The `sink_id` of each sink that the project has.
  std::set<std::string> sinks;
};

struct Vacuumed {
  std::vector<SnapshotId> expired;
  std::vector<SnapshotId> kept_for_sinks;
  std::int64_t compacted_files = 0;
  /// Those that no snapshot needs any more. A dry run counts only those that were unneeded already.
  std::int64_t deleted_files = 0;
  /// Those that stay for the grace period, since a reader may still have them open.
  std::int64_t waiting_files = 0;
  /// Left by writes that never committed.
  std::int64_t orphan_files = 0;
  /// Parquet files in the data folder that the catalog does not list, and that may be someone else's.
  std::vector<std::string> unproven_files;
  Diagnostics warnings;
};

struct TimedSnapshot {
  SnapshotId id = 0;
  Instant time;
};

/// Of snapshots in order, those that are older than `age`, and were not the latest within the grace period.
std::vector<SnapshotId> old_snapshots(const std::vector<TimedSnapshot>& snapshots, Instant time, Duration age);

/// Their files are left for `remove_retired`.
void expire_snapshots(Lake& lake, const std::vector<SnapshotId>& snapshots);

/// The lake must be open for writing, so that no run's uncommitted files can be taken for orphans.
Vacuumed vacuum(Lake& lake, Journal& journal, const VacuumOptions& options);

}  // namespace hw::lake
