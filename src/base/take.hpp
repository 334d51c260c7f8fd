#pragma once

#include <string_view>

#include "base/text.hpp"

/// Steps of a parser. Each `take` removes what it reads from the start of `text`.
namespace hw {

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const auto digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Reads from `fewest` to `most` digits into `value`.
inline bool take_integer(std::string_view& text, std::size_t fewest, std::size_t most, int& value) {
  std::size_t count = 0;
  for (value = 0; count < most && count < text.size() && is_digit(text[count]); ++count) {
    value = value * 10 + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count >= fewest;
}

inline std::string_view without_final_zeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

}  // namespace hw
