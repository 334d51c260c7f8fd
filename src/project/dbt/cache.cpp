#include "project/dbt/cache.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/files.hpp"
#include "base/install.hpp"
#include "base/interrupt.hpp"

namespace hw::project::dbt {
namespace {

/// One for each way of reading the project, so that two targets do not take turns to render everything.
fs::path answer_file(const Helper& helper, const std::string& method) {
  const Hash way = Hasher().add(program_version()).add(helper.opening().dump()).finish();
  return helper.files().root() / ".headwater/dbt" / fmt::format("{}-{}.json", method, way.hex().substr(0, 8));
}

/// As python/headwater/dbt/files.py spells it.
std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {}{:09}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    std::string name = entry.path().filename();
    if (name[0] != '.' && name[0] != '#' && name.back() != '~') names.insert(std::move(name));
  }
  return names;
}

/// Values may be secret, so only their hash is kept.
std::string environment_hash(const Json& names) {
  Hasher hasher;
  for (const Json& name : names) {
    const char* value = std::getenv(name.get<std::string>().c_str());
    hasher.add(value != nullptr ? std::string("=") + value : "");
  }
  return hasher.finish().hex();
}

bool is_current(const Json& answer, const FileProvider& files) {
  const Json& read = answer.at("read");
  for (const auto& [path, stamp] : read.at("files").items()) {
    // A null marks a file that is looked at again on every load.
    if (!stamp.is_null() && stamp != stamp_of(files.root() / path)) return false;
  }
  for (const auto& [path, names] : read.at("folders").items()) {
    if (names.get<std::set<std::string>>() != names_in(files.root() / path)) return false;
  }
  for (const auto& [path, text] : files.unsaved()) {
    const auto stamp = read["files"].find(path);
    if (stamp == read["files"].end() ? !read["folders"].empty() : !stamp->is_null()) return false;
  }
  return answer.at("environment") == environment_hash(read.at("variables"));
}

}  // namespace

std::optional<Json> recall_answer(const Helper& helper, const std::string& method) {
  const fs::path file = answer_file(helper, method);
  if (std::error_code absent; !fs::exists(file, absent)) return std::nullopt;
  try {
    Json answer = Json::parse(read_file(file));
    if (is_current(answer, helper.files())) return answer;
  } catch (const std::exception&) {
    throw_if_interrupted();
  }
  return std::nullopt;
}

Json ask_afresh(Helper& helper, const std::string& method) {
  Json answer = helper.call({{"method", method}});
  if (!answer.at("may_be_kept").get<bool>()) return answer;
  answer["environment"] = environment_hash(answer.at("read").at("variables"));
  try {
    write_file(answer_file(helper, method), answer.dump());
  } catch (const Failure&) {
    throw_if_interrupted();  // the project's folder may be read-only
  }
  return answer;
}

}  // namespace hw::project::dbt
