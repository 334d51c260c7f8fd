#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/hash.hpp"

namespace hw::live {

/// For each file, by its path in the project, a value that changes whenever the file does.
using Stamps = std::map<std::string, Hash>;

/// A finished run counts as a change, because stored tables take part in the checks.
inline constexpr const char* kRunResults = ".headwater/run_results.json";

/// Of all that a project is read from. `place` is its folder, or a dbt manifest. `more` are other files of its.
Stamps stamp_files(const std::filesystem::path& place, const std::vector<std::string>& more = {});

/// Whether `stamp_files` would list a file of that path.
bool is_project_file(const std::filesystem::path& root, const std::string& path);

}  // namespace hw::live
