#include "lake/files/names.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace hw::lake {
namespace {

constexpr std::string_view kFilePrefix = "ducklake-";
constexpr std::string_view kMarkPrefix = "_headwater/lake-";
constexpr std::string_view kMarkSuffix = ".json";

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_partition_folder(const std::string& name) { return name.find('=') != std::string::npos; }

/// The folder that a mark is for, with its slash. Nothing for any other file.
std::optional<std::string> marked_folder(const std::string& path) {
  const std::size_t at = path.rfind(kMarkPrefix);
  if (at == std::string::npos || !path.ends_with(kMarkSuffix) || (at > 0 && path[at - 1] != '/')) return std::nullopt;
  return path.substr(0, at);
}

}  // namespace

std::string file_key(std::string_view path) {
  const std::size_t job = path.rfind(kJobFolderPrefix);
  return std::string(job != std::string_view::npos ? path.substr(job) : last_part(path));
}

bool has_lake_layout(std::string_view path) {
  const auto parts = split(path, '/');
  if (parts.size() > 1 && parts[0].starts_with(kJobFolderPrefix)) return true;
  if (parts.size() < 3 || is_partition_folder(parts[0]) || is_partition_folder(parts[1])) return false;
  if (parts.size() > 3 && parts[2].starts_with(kJobFolderPrefix)) return true;
  return parts.back().starts_with(kFilePrefix) && (path.ends_with(".parquet") || path.ends_with(".puffin")) &&
         std::all_of(parts.begin() + 2, parts.end() - 1, is_partition_folder);
}

std::optional<Instant> time_in_name(std::string_view path) {
  std::string_view name = last_part(path);
  if (!name.starts_with(kFilePrefix)) return std::nullopt;
  name.remove_prefix(kFilePrefix.size());
  // A UUID of version 7 starts with 48 bits of milliseconds: 01a2b771-46b5-7…
  if (name.size() < 36 || name[8] != '-' || name.substr(13, 2) != "-7") return std::nullopt;
  const std::string digits = std::string(name.substr(0, 8)).append(name.substr(9, 4));
  std::int64_t milliseconds = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, milliseconds, 16).ptr != end) return std::nullopt;
  return Instant(std::chrono::milliseconds(milliseconds));
}

std::string mark_path(std::string_view lake_id) { return std::string(kMarkPrefix).append(lake_id).append(kMarkSuffix); }

std::set<std::string> marking_lakes(const std::vector<FoundFile>& found) {
  std::set<std::string> ids;
  for (const auto& file : found) {
    if (marked_folder(file.path) != "") continue;
    ids.insert(file.path.substr(kMarkPrefix.size(), file.path.size() - kMarkPrefix.size() - kMarkSuffix.size()));
  }
  return ids;
}

Unlisted sort_unlisted(const std::vector<FoundFile>& found, const std::set<std::string>& listed, const Claim& claim) {
  std::vector<std::string> inner_lakes;
  for (const auto& file : found) {
    if (auto folder = marked_folder(file.path); folder && !folder->empty()) inner_lakes.push_back(std::move(*folder));
  }
  const bool is_only_owner = marking_lakes(found) == std::set{claim.lake_id};
  Unlisted unlisted;
  for (const auto& file : found) {
    const auto holds_it = [&](const std::string& folder) { return file.path.starts_with(folder); };
    if (listed.contains(file_key(file.path)) || std::ranges::any_of(inner_lakes, holds_it)) continue;
    if (is_only_owner && has_lake_layout(file.path) && time_in_name(file.path).value_or(file.modified) >= claim.since) {
      unlisted.own.push_back(file);
    } else if (file.path.ends_with(".parquet")) {
      unlisted.unproven.push_back(file.path);
    }
  }
  return unlisted;
}

}  // namespace hw::lake
