#pragma once

#include <deque>

#include "project/watching.hpp"

namespace hw::watch {

/// The first few times after `after` that a schedule's `cron` names. Throws a Failure where it is malformed, or names
/// none. The library is cronsim, in a Python process: Debian has none for C++.
std::deque<Instant> cron_times(const project::ScheduleSpec& schedule, Instant after);

}  // namespace hw::watch
