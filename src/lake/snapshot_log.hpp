#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// The snapshots that have not expired, as DuckLake's catalog lists them.
struct SnapshotLog {
  std::set<SnapshotId> all;
  std::map<std::string, SnapshotId> by_commit_id;
  /// Other programs' snapshots, each with DuckLake's list of what it changed.
  std::map<SnapshotId, std::string> foreign;

  /// Sets `snapshot` in one table's writes, which are in order.
  void place(std::vector<WriteRecord>& writes) const;
};

SnapshotLog read_snapshot_log(Lake& lake);

}  // namespace hw::lake
