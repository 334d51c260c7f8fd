#pragma once

#include <filesystem>
#include <string_view>

#include "cli/command.hpp"
#include "lake/upkeep/backup.hpp"

namespace hw::cli {

/// DIR, made absolute. Call it before the project is opened.
std::filesystem::path backup_folder(const Invocation& invocation);

/// `done` is "Backed up to" or "Restored from".
void print_copied(const Invocation& invocation, const lake::CopiedLake& copied, std::string_view done,
                  const std::filesystem::path& folder);

}  // namespace hw::cli
