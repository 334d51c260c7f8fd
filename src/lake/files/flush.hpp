#pragma once

#include <string>
#include <vector>

#include "lake/files/listed.hpp"

namespace hw::lake {

/// DuckDB does not flush the files that it writes, while the catalog flushes its list of them. This flushes those that
/// DuckLake has written in a local data folder since `began`, those of `added`, and the folders that lead to them.
Checksums flush_new_files(const std::string& data_path, Instant began, std::vector<std::string> added);

}  // namespace hw::lake
