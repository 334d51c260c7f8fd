#include "connect/csv/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/take.hpp"
#include "base/text.hpp"
#include "types/type.hpp"

namespace hw::connect::csv {
namespace {

constexpr std::size_t kLongestNumber = 400;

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
  while (take_prefix(text, mark)) {
    const auto group = take_digits(text);
    if (group.size() != 3) return false;
    digits += group;
  }
  return true;
}

bool take_exponent(std::string_view& text, Number& number) {
  if (!take_prefix(text, "e") && !take_prefix(text, "E")) return true;
  const bool negative = take_prefix(text, "-");
  const bool has_sign = negative || take_prefix(text, "+");
  int exponent = 0;
  if (!take_integer(text, 1, 3, exponent)) return false;
  number.scale += negative ? exponent : -exponent;
  number.has_exponent = true;
  if (!has_sign && !number.has_decimal_mark) number.looks_like_code = true;
  return true;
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
    number.negative = take_prefix(text, "-") || take_prefix(text, "\u2212");
    number.looks_like_code = !number.negative && take_prefix(text, "+");
  }
  number.digits = take_digits(text);
  if (number.digits.size() > 1 && number.digits.front() == '0') number.looks_like_code = true;
  if (!text.empty() && text.front() != decimal_mark && !number.digits.empty() &&
      !take_groups(text, group_mark(text, decimal_mark, thousands), number.digits)) {
    return std::nullopt;
  }
  if (take_prefix(text, {&decimal_mark, 1})) {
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
  take_prefix(text, "-");
  return iequals(text, "nan") || iequals(text, "inf") || iequals(text, "infinity");
}

}  // namespace hw::connect::csv
