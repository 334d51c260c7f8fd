#include "lake/pending_runs.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "project/work_files.hpp"

namespace hw::lake {

PendingRuns::PendingRuns(const fs::path& project_root, const std::string& target)
    : folder_(project_root / ".headwater/runs" / project::target_file_name(target)) {}

PendingRuns::~PendingRuns() {
  if (own_lock_ >= 0) close(own_lock_);
}

void PendingRuns::keep(const RunEntry& entry) {
  if (own_lock_ < 0) {
    std::error_code reported_below;
    fs::create_directories(folder_, reported_below);
    // The system releases it however the process ends, and unlike a process id it is never another's.
    own_lock_ = open((folder_ / (entry.run_id + ".lock")).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (own_lock_ >= 0) flock(own_lock_, LOCK_EX);
  }
  const nlohmann::json json{
      {"order", entry.order}, {"has_ended", entry.has_ended}, {"summary", entry.summary}, {"details", entry.details}};
  write_file(folder_ / (entry.run_id + ".json"), json.dump());
}

std::vector<RunEntry> PendingRuns::read() const {
  std::vector<RunEntry> entries;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(folder_, absent)) {
    if (file.path().extension() != ".json") continue;
    try {
      const auto json = nlohmann::json::parse(read_file(file.path()));
      entries.push_back({file.path().stem(), json.at("order").get<std::int64_t>(), json.at("has_ended").get<bool>(),
                         json.at("summary").get<std::string>(), json.at("details").get<std::string>()});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): as when its run has just moved it to the log
    }
  }
  return entries;
}

bool PendingRuns::is_alive(const std::string& run_id) const {
  const int descriptor = open((folder_ / (run_id + ".lock")).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_held = flock(descriptor, LOCK_SH | LOCK_NB) != 0;
  close(descriptor);
  return is_held;
}

void PendingRuns::forget(const std::string& run_id) const {
  std::error_code ignored;
  for (const char* ending : {".json", ".lock"}) fs::remove(folder_ / (run_id + ending), ignored);
}

}  // namespace hw::lake
