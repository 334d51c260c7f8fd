#include "live/stamps.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"
#include "project/discovery.hpp"
#include "project/language.hpp"

namespace hw::live {
namespace {

const std::vector<std::string> kTopFiles = {"headwater.yml",   "headwater.lock", "schemas.yml",  kRunResults,
                                            "dbt_project.yml", "profiles.yml",   "packages.yml", "selectors.yml"};

/// The status change time moves with every write, and unlike the modification time no tool can set it back.
void add_stamp(Stamps& stamps, const fs::path& folder, const std::string& path) {
  struct stat status{};
  if (stat((folder / path).c_str(), &status) != 0) return;
  stamps[path] =
      Hasher().add(status.st_ino).add(status.st_size).add(status.st_ctim.tv_sec).add(status.st_ctim.tv_nsec).finish();
}

std::vector<std::string> watched_extensions() {
  auto extensions = project::model_extensions();
  extensions.insert(extensions.end(), {".csv", ".yml", ".yaml"});
  return extensions;
}

/// A dbt project names its own folders, so there it is any but those that tools fill.
bool is_watched_folder(const fs::path& root, const std::string& name) {
  if (contains_name({"models", "seeds", "macros", "tests", "sources"}, name)) return true;
  std::error_code ignored;
  if (fs::exists(root / name / "dbt_project.yml", ignored)) return true;
  return !name.starts_with('.') && !contains_name({"target", "logs", "lake", "node_modules"}, name) &&
         fs::exists(root / "dbt_project.yml", ignored) && !fs::exists(root / name / "pyvenv.cfg", ignored);
}

}  // namespace

Stamps stamp_files(const fs::path& place, const std::vector<std::string>& more) {
  Stamps stamps;
  std::error_code ignored;
  if (!fs::is_directory(place, ignored)) {
    for (const std::string& name : {place.filename().string(), std::string("catalog.json")})
      add_stamp(stamps, place.parent_path(), name);
    return stamps;
  }
  for (const std::string& name : kTopFiles) add_stamp(stamps, place, name);
  for (const std::string& name : more) add_stamp(stamps, place, name);
  Diagnostics unreadable;  // loading reports these
  for (const auto& entry : fs::directory_iterator(place, ignored)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory(ignored) || !is_watched_folder(place, name)) continue;
    for (const auto& file : project::find_files(place, name, watched_extensions(), unreadable))
      add_stamp(stamps, place, file);
  }
  return stamps;
}

bool is_project_file(const fs::path& root, const std::string& path) {
  if (std::ranges::find(kTopFiles, path) != kTopFiles.end()) return true;
  const std::size_t slash = path.find('/');
  return slash != std::string::npos && project::is_listed(path, watched_extensions()) &&
         is_watched_folder(root, path.substr(0, slash));
}

}  // namespace hw::live
