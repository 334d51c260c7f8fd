#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

/// What can be told about a data folder's files from their names alone. Paths are relative to the folder.
namespace hw::lake {

/// Starts the name of a folder whose files another program wrote for the lake.
inline constexpr std::string_view kJobFolderPrefix = "ducklake-job-";

struct FoundFile {
  std::string path;
  std::int64_t bytes = 0;
  Instant modified;
};

/// The end of a path, which is unique and stays the same wherever the file or its lake is moved.
std::string file_key(std::string_view path);

/// Whether a lake whose data folder this is could have written a file here. One that lies inside it writes deeper.
bool has_lake_layout(std::string_view path);

/// The time in the UUID that DuckLake names a file by. Unlike a time of modification, copying keeps it.
std::optional<Instant> time_in_name(std::string_view path);

/// The file by which a data folder carries a lake's identity.
std::string mark_path(std::string_view lake_id);

/// The ids of the lakes that have marked the folder itself.
std::set<std::string> marking_lakes(const std::vector<FoundFile>& found);

/// What a lake can prove about its data folder.
struct Claim {
  std::string lake_id;
  /// Another catalog may have written the files from before this.
  Instant since;
};

/// The files that a catalog does not list, but for those of the marked lakes that lie inside the folder.
struct Unlisted {
  std::vector<FoundFile> own;         ///< left by writes that never committed
  std::vector<std::string> unproven;  ///< Parquet files that may be someone else's
};

/// `listed` holds the `file_key` of each file that the catalog knows.
Unlisted sort_unlisted(const std::vector<FoundFile>& found, const std::set<std::string>& listed, const Claim& claim);

}  // namespace hw::lake
