#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/decide/plan.hpp"
#include "watch/memory.hpp"

namespace hw::watch {

struct ScheduleFigures {
  std::map<std::string, std::int64_t> ticks{{"idle", 0}, {"succeeded", 0}, {"failed", 0}};
  double last_seconds = 0;
  std::optional<Instant> last_current;  ///< when a tick that was idle or succeeded last started
};

struct Figures {
  std::map<std::string, ScheduleFigures> schedules;
  std::map<Trouble, std::string> troubles;
  std::vector<run::SlotState> slots;
};

/// Serves /health and /metrics from a thread of its own, for as long as it lives.
class Monitor {
 public:
  /// Port 0 is any that is free. Throws a Failure where it cannot listen.
  Monitor(const std::string& host, int port);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  [[nodiscard]] int port() const;
  void publish(const Figures& figures);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace hw::watch
