#include "watch/timetable.hpp"

#include <algorithm>

#include "watch/cron.hpp"

namespace hw::watch {

void Backoff::fail(Instant time) {
  wait_ = std::min<Duration>(2 * wait_, std::chrono::minutes(10));
  until_ = time + wait_;
}

Timetable::Timetable(project::ScheduleSpec spec, std::optional<Instant> last, Instant time) : spec_(std::move(spec)) {
  // The clock may have been set back.
  const Instant from = std::min(last.value_or(time), time);
  times_ = spec_.cron ? cron_times(spec_, from) : std::deque{last ? from + *spec_.every : time};
}

void Timetable::begin(Instant start) {
  if (spec_.every) {
    times_ = {start + *spec_.every};
  } else if (times_.back() <= start) {
    times_ = cron_times(spec_, start);
  } else {
    std::erase_if(times_, [&](Instant time) { return time <= start; });
  }
}

void Timetable::end(bool has_failed, Instant time) {
  if (!has_failed) return backoff_.reset();
  if (!backoff_) backoff_.emplace();
  backoff_->fail(time);
}

}  // namespace hw::watch
