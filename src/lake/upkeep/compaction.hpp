#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// One data file of the latest snapshot.
struct FileFacts {
  /// Files can be merged only within a partition, and a version of the table's columns.
  std::string group;
  SnapshotId written_in = 0;
  std::int64_t bytes = 0;
  std::int64_t rows = 0;
  std::int64_t deleted_rows = 0;
};

struct CompactionLimits {
  /// How many commits must have left small files in one group.
  std::size_t commits = 0;
  std::int64_t small_bytes = 0;
};

/// What a run does bounds its work: a few megabytes, once in so many runs.
inline constexpr CompactionLimits kAsRunsGo{16, std::int64_t{8} << 20U};

struct TableCompaction {
  /// First the files are rewritten that have lost at least this share of their rows, since those cannot be merged.
  std::optional<double> rewrite_from;
};

/// Nothing where one table's files are best left as they are.
std::optional<TableCompaction> plan_compaction(const std::vector<FileFacts>& files, const CompactionLimits& limits);

/// Both commit, and give the number of files that they replaced. No snapshot expires, and each still shows the rows
/// that it did. In the change feed a rewritten row is deleted and inserted again, which cancels out.
std::int64_t compact_small_files(Lake& lake, const std::string& run_id, const CompactionLimits& limits);
std::int64_t compact_all_files(Lake& lake, const std::string& run_id);

/// What keeps the cost of a run flat, for its end: it compacts, moves the bookkeeping that has
/// gathered in the catalog to files, and deletes the files that compaction replaced a grace period ago. A failure
/// harms nothing, and is given as a warning.
std::optional<Diagnostic> tidy(Lake& lake, const std::string& run_id, bool has_written);

}  // namespace hw::lake
