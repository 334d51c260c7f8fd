#pragma once

#include <string>
#include <vector>

#include "lake/files/listed.hpp"

namespace hw::lake {

/// Those that DuckLake has written in a local data folder since `began`.
std::vector<std::string> new_local_files(const std::string& data_path, Instant began);

/// DuckDB does not flush the files that it writes, while the catalog flushes its list of them. This flushes files of a
/// local data folder, and the folders that lead to them.
Checksums flush_files(const std::string& data_path, const std::vector<std::string>& files);

}  // namespace hw::lake
