#include "project/calendar.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/diagnostic.hpp"
#include "base/moment.hpp"
#include "base/text.hpp"
#include "duck/database.hpp"

namespace hw::project {
namespace {

const Code kTimeZone{"HW0007", "a time zone is unknown",
                     "Time zones have their IANA names, such as UTC, Europe/Berlin or America/New_York. "
                     "`headwater query \"from pg_timezone_names()\"` lists them."};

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
  const auto moment = parse_iso_moment(text);
  if (!moment || (moment->time && moment->time->fraction.size() > 6)) return std::nullopt;
  if (!moment->time) return MomentKind::Date;
  return moment->time->offset ? MomentKind::TimestampTz : MomentKind::Timestamp;
}

void check_time_zone(const Located<std::string>& zone) {
  if (zone.value == "UTC" || system_knows(zone.value)) return;
  static const std::vector<std::string> known = list_time_zones();
  if (contains_name(known, zone.value)) return;
  throw Failure(kTimeZone, fmt::format("`{}` is not a time zone", zone.value), zone.span,
                did_you_mean(zone.value, known, "use an IANA name, such as UTC or Europe/Berlin"));
}

}  // namespace hw::project
