#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>

#include "duck/database.hpp"

namespace hw::duck {

/// Both stream through DuckDB's file systems, with the database's secrets, and throw QueryFailure.

/// Copies at most `limit` bytes.
void download(const Database& database, const std::string& url, const std::filesystem::path& file,
              std::uint64_t limit = std::numeric_limits<std::uint64_t>::max());

/// The object appears whole or not at all.
void upload(const Database& database, const std::filesystem::path& file, const std::string& url);

}  // namespace hw::duck
