#include "connect/csv/values.hpp"

#include <fmt/core.h>
#include <time.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>

#include "base/text.hpp"

namespace hw::connect::csv {
namespace {

constexpr std::size_t kLongestNumber = 400;
constexpr int kDigitsOfDouble = 15;

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const auto digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Reads from `fewest` to `most` digits into `value`.
bool take_integer(std::string_view& text, std::size_t fewest, std::size_t most, int& value) {
  std::size_t count = 0;
  for (value = 0; count < most && count < text.size() && is_digit(text[count]); ++count) {
    value = value * 10 + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count >= fewest;
}

std::string_view group_mark(std::string_view text, char decimal_mark, const std::optional<std::string>& thousands) {
  if (thousands && *thousands != " ") return *thousands;
  for (const std::string_view mark : {decimal_mark == '.' ? "," : ".", "\u00A0", "\u202F", "'", "\u2019"}) {
    if (text.starts_with(mark)) return mark;
  }
  return thousands ? " " : "";
}

bool take_groups(std::string_view& text, std::string_view mark, std::string& digits) {
  if (mark.empty() || !text.starts_with(mark)) return true;
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return false;
  while (take(text, mark)) {
    const auto group = take_digits(text);
    if (group.size() != 3) return false;
    digits += group;
  }
  return true;
}

bool take_exponent(std::string_view& text, Number& number) {
  if (!take(text, "e") && !take(text, "E")) return true;
  const bool negative = take(text, "-");
  const bool has_sign = negative || take(text, "+");
  int exponent = 0;
  if (!take_integer(text, 1, 3, exponent)) return false;
  number.scale += negative ? exponent : -exponent;
  number.has_exponent = true;
  if (!has_sign && !number.has_decimal_mark) number.looks_like_code = true;
  return true;
}

std::string_view without_final_zeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

bool take_offset(std::string_view& text, TimeOfDay& time) {
  take(text, " ");
  if (take(text, "Z") || take(text, "UTC")) {
    time.offset = 0;
    return true;
  }
  const bool behind = take(text, "-");
  int hours = 0;
  int minutes = 0;
  if ((!behind && !take(text, "+")) || !take_integer(text, 2, 2, hours)) return false;
  if ((take(text, ":") || !text.empty()) && !take_integer(text, 2, 2, minutes)) return false;
  time.offset = (hours * 60 + minutes) * (behind ? -1 : 1);
  return hours < 16 && minutes < 60;
}

bool take_half_of_day(std::string_view& text, TimeOfDay& time) {
  std::string_view rest = text;
  if (!take(rest, " ")) take(rest, "\u202F");
  const bool afternoon = take(rest, "PM") || take(rest, "pm");
  if (!afternoon && !take(rest, "AM") && !take(rest, "am")) return true;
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
  if (moment.time || !(take(rest, " ") || take(rest, "T") || take(rest, ", "))) return std::nullopt;
  moment.time = parse_time(rest);
  return moment.time ? std::optional(moment) : std::nullopt;
}

}  // namespace

int Number::whole_digits() const { return digits.empty() ? 0 : std::max(static_cast<int>(digits.size()) - scale, 0); }

int Number::needed_scale() const {
  const auto zeros = static_cast<int>(digits.size() - without_final_zeros(digits).size());
  return digits.empty() ? 0 : std::max(scale - zeros, 0);
}

std::string Number::str() const {
  std::string text = digits;
  if (scale < 0 && !digits.empty()) text.append(-scale, '0');
  const auto places = static_cast<std::size_t>(std::max(scale, 0));
  if (text.size() <= places) text.insert(0, places + 1 - text.size(), '0');
  const std::size_t point = text.size() - places;
  text.resize(point + needed_scale());
  if (text.size() > point) text.insert(point, ".");
  return negative && !digits.empty() ? "-" + text : text;
}

bool Number::is_between(std::string_view lowest, std::string_view highest) const {
  if (needed_scale() > 0) return false;
  const std::string text = str();
  const std::string_view limit = text.starts_with('-') ? lowest : highest;
  return text.size() < limit.size() || (text.size() == limit.size() && text <= limit);
}

bool Number::fits_double() const {
  const auto significant = without_final_zeros(digits);
  const auto count = static_cast<int>(significant.size());
  if (count == 0) return true;
  if (count > kDigitsOfDouble + 4 || std::abs(static_cast<int>(digits.size()) - scale) > 309) return false;
  if (count <= kDigitsOfDouble && std::abs(scale) < 290) return true;
  const std::string text = str();
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;
  const auto prints_digits = [&](const std::string& printed) {
    const auto read = parse_number(printed, '.', std::nullopt);
    return read && without_final_zeros(read->digits) == significant;
  };
  return prints_digits(fmt::format("{}", value)) || prints_digits(fmt::format("{:.{}e}", value, count - 1));
}

std::optional<Number> parse_number(std::string_view text, char decimal_mark,
                                   const std::optional<std::string>& thousands) {
  if (text.empty() || text.size() > kLongestNumber) return std::nullopt;
  Number number;
  if (!is_digit(text.front())) {
    number.negative = take(text, "-") || take(text, "\u2212");
    number.looks_like_code = !number.negative && take(text, "+");
  }
  number.digits = take_digits(text);
  if (number.digits.size() > 1 && number.digits.front() == '0') number.looks_like_code = true;
  if (!text.empty() && text.front() != decimal_mark && !number.digits.empty() &&
      !take_groups(text, group_mark(text, decimal_mark, thousands), number.digits)) {
    return std::nullopt;
  }
  if (take(text, {&decimal_mark, 1})) {
    const auto fraction = take_digits(text);
    if (fraction.empty()) number.looks_like_code = true;
    number.digits += fraction;
    number.scale = static_cast<int>(fraction.size());
    number.has_decimal_mark = true;
  }
  if (number.digits.empty() || (!text.empty() && !take_exponent(text, number)) || !text.empty()) return std::nullopt;
  if (number.digits.front() == '0') number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

bool is_non_finite(std::string_view text) {
  take(text, "-");
  return iequals(text, "nan") || iequals(text, "inf") || iequals(text, "infinity");
}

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
  if (!take_integer(text, 1, 2, time.hour) || !take(text, ":") || !take_integer(text, 2, 2, time.minute)) {
    return std::nullopt;
  }
  if (take(text, ":")) {
    if (!take_integer(text, 2, 2, time.second)) return std::nullopt;
    if (take(text, ".") || take(text, ",")) time.fraction = without_final_zeros(take_digits(text));
  }
  if (!text.empty() && !take_half_of_day(text, time)) return std::nullopt;
  if (!text.empty() && !take_offset(text, time)) return std::nullopt;
  if (!text.empty() || time.hour > 23 || time.minute > 59 || time.second > 59) return std::nullopt;
  return time;
}

std::optional<Moment> parse_iso_moment(std::string_view text) {
  Moment moment;
  if (take_integer(text, 4, 4, moment.year) && take(text, "-") && take_integer(text, 2, 2, moment.month) &&
      take(text, "-") && take_integer(text, 2, 2, moment.day)) {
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

}  // namespace hw::connect::csv
