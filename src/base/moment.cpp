#include "base/moment.hpp"

#include <fmt/core.h>
#include <time.h>

#include <chrono>
#include <cstdlib>

#include "base/take.hpp"

namespace hw {
namespace {

bool take_offset(std::string_view& text, TimeOfDay& time) {
  take_prefix(text, " ");
  if (take_prefix(text, "Z") || take_prefix(text, "UTC")) {
    time.offset = 0;
    return true;
  }
  const bool behind = take_prefix(text, "-");
  int hours = 0;
  int minutes = 0;
  if ((!behind && !take_prefix(text, "+")) || !take_integer(text, 2, 2, hours)) return false;
  if ((take_prefix(text, ":") || !text.empty()) && !take_integer(text, 2, 2, minutes)) return false;
  time.offset = (hours * 60 + minutes) * (behind ? -1 : 1);
  return hours < 16 && minutes < 60;
}

bool take_half_of_day(std::string_view& text, TimeOfDay& time) {
  std::string_view rest = text;
  if (!take_prefix(rest, " ")) take_prefix(rest, "\u202F");
  const bool afternoon = take_prefix(rest, "PM") || take_prefix(rest, "pm");
  if (!afternoon && !take_prefix(rest, "AM") && !take_prefix(rest, "am")) return true;
  if (time.hour < 1 || time.hour > 12) return false;
  time.hour = time.hour % 12 + (afternoon ? 12 : 0);
  text = rest;
  return true;
}

/// Checks the date, and reads `rest` as its time.
std::optional<Moment> completed(Moment moment, std::string_view rest) {
  const auto date = std::chrono::year(moment.year) / moment.month / moment.day;
  if (moment.year < 1 || !date.ok()) return std::nullopt;
  if (rest.empty()) return moment;
  const bool is_plain = take_prefix(rest, " ") || take_prefix(rest, "T");
  if (moment.time || !(is_plain || take_prefix(rest, ", "))) return std::nullopt;
  moment.time = parse_time(rest);
  if (!moment.time) return std::nullopt;
  moment.time->is_plain &= is_plain;
  return moment;
}

}  // namespace

std::string TimeOfDay::str() const {
  std::string text = fmt::format("{:02}:{:02}:{:02}{}{}", hour, minute, second, fraction.empty() ? "" : ".", fraction);
  if (!offset) return text;
  return fmt::format("{}{}{:02}:{:02}", text, *offset < 0 ? '-' : '+', std::abs(*offset) / 60, std::abs(*offset) % 60);
}

std::string Moment::str() const {
  return fmt::format("{:04}-{:02}-{:02}{}", year, month, day, time ? " " + time->str() : "");
}

std::optional<TimeOfDay> parse_time(std::string_view text) {
  TimeOfDay time;
  if (!take_integer(text, 1, 2, time.hour) || !take_prefix(text, ":") || !take_integer(text, 2, 2, time.minute)) {
    return std::nullopt;
  }
  time.is_plain = text.empty();
  if (take_prefix(text, ":")) {
    if (!take_integer(text, 2, 2, time.second)) return std::nullopt;
    const bool has_odd_mark =
        text.starts_with(',') || (text.starts_with('.') && !(text.size() > 1 && is_digit(text[1])));
    if (take_prefix(text, ".") || take_prefix(text, ",")) time.fraction = without_final_zeros(take_digits(text));
    time.is_plain = !has_odd_mark && (text.empty() || text == "Z" || text.front() == '+' || text.front() == '-');
  }
  if (!text.empty() && !take_half_of_day(text, time)) return std::nullopt;
  if (!text.empty() && !take_offset(text, time)) return std::nullopt;
  if (!text.empty() || time.hour > 23 || time.minute > 59 || time.second > 59) return std::nullopt;
  return time;
}

std::optional<Moment> parse_iso_moment(std::string_view text) {
  Moment moment;
  if (take_integer(text, 4, 4, moment.year) && take_prefix(text, "-") && take_integer(text, 2, 2, moment.month) &&
      take_prefix(text, "-") && take_integer(text, 2, 2, moment.day)) {
    return completed(moment, text);
  }
  return std::nullopt;
}

std::optional<Moment> parse_moment(std::string_view text, const std::string& format) {
  const std::string terminated(text);
  tm parts{};
  parts.tm_hour = -1;
  const char* end = strptime(terminated.c_str(), format.c_str(), &parts);
  // %Y would take the 24 of 1/2/24 for a year of the first century.
  if (end == nullptr || parts.tm_year + 1900 < 1000 || parts.tm_sec > 59) return std::nullopt;
  Moment moment{parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
  if (parts.tm_hour >= 0) moment.time = TimeOfDay{parts.tm_hour, parts.tm_min, parts.tm_sec};
  return completed(moment, text.substr(end - terminated.c_str()));
}

std::string plain_time(std::string text) {
  if (const auto moment = parse_iso_moment(text); moment && moment->time && !moment->time->is_plain) {
    return moment->str();
  }
  const auto time = parse_time(text);
  if (time && !time->is_plain) return time->str();
  return text;
}

}  // namespace hw
