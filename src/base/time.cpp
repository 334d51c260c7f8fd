#include "base/time.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/text.hpp"

namespace hw {
namespace {

constexpr std::pair<char, std::int64_t> kUnits[] = {{'w', 604800}, {'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};
constexpr std::int64_t kLongestSeconds = 1000LL * 366 * 86400;

}  // namespace

Instant now() {
  if (const char* fixed = std::getenv("HEADWATER_NOW")) {
    if (const auto seconds = parse_integer(fixed)) return Instant(Duration(*seconds));
  }
  return std::chrono::time_point_cast<std::chrono::microseconds>(std::chrono::system_clock::now());
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto count = parse_integer(text.substr(0, text.size() - 1));
  if (!count || *count < 0) return std::nullopt;
  for (const auto& [letter, seconds] : kUnits) {
    if (text.back() == letter && *count <= kLongestSeconds / seconds) return Duration(*count * seconds);
  }
  return std::nullopt;
}

std::string format_duration(Duration duration) {
  for (const auto& [letter, seconds] : kUnits) {
    if (duration.count() != 0 && duration.count() % seconds == 0) {
      return std::to_string(duration.count() / seconds) + letter;
    }
  }
  return "0s";
}

std::string format_instant(Instant instant) {
  const auto day = std::chrono::floor<std::chrono::days>(instant);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(instant - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

}  // namespace hw
