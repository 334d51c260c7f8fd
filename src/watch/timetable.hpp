#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "base/names.hpp"
#include "project/watching.hpp"

namespace hw::watch {

/// The wait after failures in a row: 2 s at first, then twice as long each time, up to ten minutes.
class Backoff {
 public:
  void fail(Instant time);
  /// The same wait again, from a later time.
  void restart(Instant time) { until_ = time + wait_; }
  [[nodiscard]] Instant until() const { return until_; }

 private:
  Duration wait_{1};
  Instant until_;
};

/// When one schedule is due. However many of its times have passed, it is due once.
class Timetable {
 public:
  /// Of `last`, see `Memory::last_runs`. Without it an interval is due at once, and cron at its next time.
  Timetable(project::ScheduleSpec spec, std::optional<Instant> last, Instant time);

  [[nodiscard]] const project::ScheduleSpec& spec() const { return spec_; }
  [[nodiscard]] Instant next() const { return backoff_ ? backoff_->until() : times_.front(); }

  /// Uses up the times until `start`.
  void begin(Instant start);
  /// A run that fails as a whole is tried again with back-off, in place of the schedule's own times.
  void end(bool has_failed, Instant time);

 private:
  project::ScheduleSpec spec_;
  std::deque<Instant> times_;  ///< never empty
  std::optional<Backoff> backoff_;
};

}  // namespace hw::watch
