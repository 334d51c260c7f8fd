#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lake/run_log.hpp"

namespace hw::lake {

/// The runs of one target that are not in its lake's log yet: those that are going on, and those that ended without
/// the lake's lock. Each is a file under `.headwater/runs`.
class PendingRuns {
 public:
  PendingRuns(const std::filesystem::path& project_root, const std::string& target);
  PendingRuns(const PendingRuns&) = delete;
  PendingRuns& operator=(const PendingRuns&) = delete;
  ~PendingRuns();

  /// Keeps the entry of this process's own run, which counts as alive for as long as this object is. Throws a Failure.
  void keep(const RunEntry& entry);
  /// A damaged file is left out.
  [[nodiscard]] std::vector<RunEntry> read() const;
  [[nodiscard]] bool is_alive(const std::string& run_id) const;
  void forget(const std::string& run_id) const;

 private:
  std::filesystem::path folder_;
  int own_lock_ = -1;
};

}  // namespace hw::lake
