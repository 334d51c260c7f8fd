#pragma once

#include <string>
#include <vector>

#include "lake/journal.hpp"

namespace hw::lake {

struct VacuumOptions {
  Duration older_than{};
  std::vector<RelationName> drop;
  bool dry_run = false;
};

struct Vacuumed {
  std::vector<SnapshotId> expired;
  std::vector<SnapshotId> kept_for_sinks;
  std::int64_t compacted_files = 0;
  /// Those that no snapshot needs any more. A dry run counts only those that were unneeded already.
  std::int64_t deleted_files = 0;
  /// Left by writes that never committed.
  std::int64_t orphan_files = 0;
  Diagnostics warnings;
};

/// The lake must be open for writing, so that no run's uncommitted files can be taken for orphans.
Vacuumed vacuum(Lake& lake, Journal& journal, const VacuumOptions& options);

}  // namespace hw::lake
