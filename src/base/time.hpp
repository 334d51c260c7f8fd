#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace hw {

using Duration = std::chrono::seconds;
using Instant = std::chrono::sys_time<std::chrono::microseconds>;

/// The current time, or the Unix time in HEADWATER_NOW where that is set.
Instant now();

/// "90s", "15m", "6h", "3d" or "2w".
std::optional<Duration> parse_duration(std::string_view text);
/// In the largest unit that holds it whole, so that `parse_duration` reads it back.
std::string format_duration(Duration duration);

/// "2026-01-31T08:00:00.000000Z".
std::string format_instant(Instant instant);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hw
