#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lake/lake.hpp"

/// Removes the bytes of what the latest snapshot no longer shows.
namespace hw::lake {

/// Gives a table the rows of `rows`, which must not read it, in new files and with new statistics. It keeps its
/// columns and partitioning. In the open transaction.
void rewrite_table(Lake& lake, const StoredTable& table, const duck::Sql& rows);

/// An error may quote any column of the rows that caused it, so this blanks them all. In the open transaction.
void blank_recorded_errors(Lake& lake);

struct Purged {
  std::int64_t snapshots = 0;
  std::int64_t files = 0;
  /// Parquet files in the data folder that may be another's, and so were left.
  std::vector<std::string> unproven_files;
};

/// Expires every snapshot but the latest, deletes every file that it does not need, and has the catalog's database
/// overwrite what it has deleted. `lake` is the target's, open for writing, and the only one that is open.
Purged purge_history(std::unique_ptr<Lake> lake, const project::Project& project);

}  // namespace hw::lake
