#pragma once

#include <filesystem>

#include "lake/lake.hpp"

/// A backup is a folder with a lake in it, as a project has one, and a `backup.json` that says when it is complete.
namespace hw::lake {

struct CopiedLake {
  SnapshotId snapshot = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

/// Copies `lake`, which is the target's, as of its latest snapshot, with the history before that. It takes no lock.
/// `folder` is absolute, and empty or a backup of this lake that was cut short.
CopiedLake back_up(const project::Project& project, std::unique_ptr<Lake> lake, const std::filesystem::path& folder);

/// Fills a target that has no tables. Its catalog is written last, so a restore that was cut short can be run again.
CopiedLake restore_backup(const project::Project& project, const std::filesystem::path& folder, OpenOptions options);

}  // namespace hw::lake
