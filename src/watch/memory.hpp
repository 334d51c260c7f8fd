#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/child.hpp"
#include "base/time.hpp"

namespace hw::watch {

/// Something that has been alerted, and has not yet recovered.
struct Trouble {
  std::string event;  ///< "failed" or "overdue"
  std::string kind;   ///< "table", "schedule", "project" or "upkeep"
  std::string name;

  auto operator<=>(const Trouble&) const = default;
};

/// What outlasts the process, in `.headwater/watch/`. Without it, no missed run is made up for, and alerts fire again.
class Memory {
 public:
  /// Throws a Failure where another process watches this target from this folder.
  Memory(const std::filesystem::path& work_directory, const std::string& target);

  /// Only where something has changed. Throws a Failure.
  void save();

  /// By schedule: when a run that succeeded last started, or when the schedule was first seen.
  std::map<std::string, Instant> last_runs;
  Instant last_upkeep;
  std::map<Trouble, std::string> troubles;  ///< each with its message

 private:
  std::filesystem::path file_;
  Descriptor lock_;
  std::string saved_;
};

}  // namespace hw::watch
