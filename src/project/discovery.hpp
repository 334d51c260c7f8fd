#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/names.hpp"

namespace hw::project {

/// The files under `root / folder` with one of `extensions` (".sql"), as sorted paths relative to `root`.
/// Links are followed. Hidden files and folders, and those that editors leave, are not listed.
std::vector<std::string> find_files(const std::filesystem::path& root, const std::string& folder,
                                    const std::vector<std::string>& extensions, Diagnostics& diagnostics);

/// Whether `find_files` would list a file of this path.
bool is_listed(std::string_view path, const std::vector<std::string>& extensions);

/// In any case.
bool has_extension(std::string_view path, std::string_view extension);

/// The file's name, without its folders and its extension.
std::string file_stem(std::string_view path);

/// marts.orders for models/marts/orders.sql and models/marts/sales/orders.sql, and main.orders for models/orders.sql.
RelationName name_from_path(std::string_view path);

}  // namespace hw::project
