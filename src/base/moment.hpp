#pragma once

#include <optional>
#include <string>
#include <string_view>

/// The one parser for dates and times that people write: in files, variables, options and unit tests. DuckDB's casts
/// are given only what it prints, since they drop a time or an offset that the type cannot hold, round a fraction, and
/// refuse `08:00 +0200`.
namespace hw {

struct TimeOfDay {
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string_view fraction;  ///< with no zero at the end; a part of the text that was parsed
  std::optional<int> offset;  ///< minutes ahead of UTC
  bool is_plain = false;      ///< written so that DuckDB reads the same

  [[nodiscard]] bool is_midnight() const { return hour == 0 && minute == 0 && second == 0 && fraction.empty(); }
  [[nodiscard]] std::string str() const;
};

struct Moment {
  int year = 0;
  int month = 0;
  int day = 0;
  std::optional<TimeOfDay> time;

  /// As ISO 8601.
  [[nodiscard]] std::string str() const;
};

/// 9:05, 09:05:30.25, 9:05 PM, 09:05:30+05:30 or 09:05 +0530.
std::optional<TimeOfDay> parse_time(std::string_view text);
/// 2026-01-31, perhaps with a time. Nothing for a day that does not exist.
std::optional<Moment> parse_iso_moment(std::string_view text);
/// A date in a `strptime` format, perhaps with a time.
std::optional<Moment> parse_moment(std::string_view text, const std::string& format);

/// A time, with or without an ISO date, as DuckDB reads it. Any other text stays as it is.
std::string plain_time(std::string text);

}  // namespace hw
