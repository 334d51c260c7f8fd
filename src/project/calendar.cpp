#include "project/calendar.hpp"

#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "base/diagnostic.hpp"
#include "base/text.hpp"
#include "duck/database.hpp"

namespace hw::project {
namespace {

const Code kTimeZone{"HW0007", "a time zone is unknown",
                     "Time zones have their IANA names, such as UTC, Europe/Berlin or America/New_York. "
                     "`headwater query \"from pg_timezone_names()\"` lists them."};

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// A number of exactly `digits` digits that is at most `most`, or else -1.
int take_number(std::string_view& text, std::size_t digits, int most) {
  if (text.size() < digits || text[0] == '-') return -1;
  const auto number = parse_integer(text.substr(0, digits));
  text.remove_prefix(digits);
  return number && *number <= most ? static_cast<int>(*number) : -1;
}

bool take_date(std::string_view& text) {
  const int year = take_number(text, 4, 9999);
  const int month = take(text, "-") ? take_number(text, 2, 12) : -1;
  const int day = take(text, "-") ? take_number(text, 2, 31) : -1;
  return year > 0 && month > 0 && day > 0 && (std::chrono::year(year) / month / day).ok();
}

bool take_time(std::string_view& text) {
  if (take_number(text, 2, 23) < 0 || !take(text, ":") || take_number(text, 2, 59) < 0) return false;
  if (!take(text, ":")) return true;
  if (take_number(text, 2, 59) < 0) return false;
  if (!take(text, ".")) return true;
  int digits = 0;
  while (take(text, "0123456789")) ++digits;
  return digits >= 1 && digits <= 6;
}

bool take_offset(std::string_view& text) {
  if (take(text, "Z")) return true;
  return take(text, "+-") && take_number(text, 2, 15) >= 0 && (!take(text, ":") || take_number(text, 2, 59) >= 0);
}

/// Saves starting DuckDB for the usual Area/City names.
bool system_knows(const std::string& zone) {
  if (zone.find('/') == std::string::npos || zone.find('.') != std::string::npos || zone[0] < 'A' || zone[0] > 'Z') {
    return false;
  }
  std::error_code ignored;
  return !zone.ends_with('/') && zone.find("//") == std::string::npos &&
         std::filesystem::is_regular_file("/usr/share/zoneinfo/" + zone, ignored);
}

std::vector<std::string> list_time_zones() {
  duck::Connection connection{duck::Database()};
  std::vector<std::string> names;
  connection.stream(duck::sql("SELECT name FROM pg_timezone_names()"),
                    [&](const duck::Row& row) { names.push_back(row.text(0)); });
  return names;
}

}  // namespace

std::optional<MomentKind> moment_kind(std::string_view text) {
  if (!take_date(text)) return std::nullopt;
  if (text.empty()) return MomentKind::Date;
  if (!take(text, " T") || !take_time(text)) return std::nullopt;
  if (text.empty()) return MomentKind::Timestamp;
  if (!take_offset(text) || !text.empty()) return std::nullopt;
  return MomentKind::TimestampTz;
}

std::string with_seconds(std::string text) {
  constexpr std::size_t kMinutesEnd = std::string_view("2026-01-31 08:00").size();
  if (text.size() > kMinutesEnd && text[kMinutesEnd] != ':') text.insert(kMinutesEnd, ":00");
  return text;
}

void check_time_zone(const Located<std::string>& zone) {
  if (zone.value == "UTC" || system_knows(zone.value)) return;
  static const std::vector<std::string> known = list_time_zones();
  if (contains_name(known, zone.value)) return;
  throw Failure(kTimeZone, fmt::format("`{}` is not a time zone", zone.value), zone.span,
                did_you_mean(zone.value, known, "use an IANA name, such as UTC or Europe/Berlin"));
}

}  // namespace hw::project
