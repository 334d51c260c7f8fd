#pragma once

#include <optional>
#include <vector>

#include "lake/files/names.hpp"
#include "lake/lake.hpp"

/// The only code that deletes a lake's files. The lake must be open for writing, with no transaction open.
namespace hw::lake {

/// How long a file stays after the latest snapshot has ceased to need it, for the readers that started before.
inline constexpr Duration kGracePeriod = std::chrono::hours(1);

/// A file that DuckLake has taken out of every snapshot, and left on the disk.
struct RetiredFile {
  std::int64_t id = 0;
  std::string path;
  bool is_inside = false;  ///< the data folder
  Instant since;
};

std::vector<RetiredFile> retired_files(Lake& lake);

/// Deletes those that are inside the data folder and that no table lists, and gives their number. The others are only
/// forgotten: a copy of a project, for one, may list the original's files.
std::int64_t remove_retired(Lake& lake, const std::vector<RetiredFile>& files);

/// Lists the whole data folder.
Unlisted unlisted_files(Lake& lake);

/// Takes some of `Unlisted::own`.
void remove_orphans(Lake& lake, const std::vector<FoundFile>& files);

}  // namespace hw::lake
