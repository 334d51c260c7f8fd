#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hw::connect::csv {

/// A number with every digit that was written: `digits` times ten to the power of minus `scale`.
struct Number {
  bool negative = false;
  std::string digits;  ///< with no zero at the start, so empty for zero
  int scale = 0;
  bool has_decimal_mark = false;
  bool has_exponent = false;
  /// Written as only codes and phone numbers are: 007, +4930, 12E3.
  bool looks_like_code = false;

  [[nodiscard]] int whole_digits() const;
  /// The decimal places up to the last that is not zero.
  [[nodiscard]] int needed_scale() const;
  /// With a decimal point, no grouping and no exponent, and only the decimal places that are needed.
  [[nodiscard]] std::string str() const;
  /// Whether it is a whole number from `lowest` to `highest`, which are written as `str` writes.
  [[nodiscard]] bool is_between(std::string_view lowest, std::string_view highest) const;
  /// Whether the nearest DOUBLE prints as these digits again.
  [[nodiscard]] bool fits_double() const;
};

/// Digits may be grouped in threes by `thousands`. Without it, by the other of point and comma, by a no-break
/// space or by an apostrophe.
std::optional<Number> parse_number(std::string_view text, char decimal_mark,
                                   const std::optional<std::string>& thousands);

/// NaN, inf and their like.
bool is_non_finite(std::string_view text);

}  // namespace hw::connect::csv
