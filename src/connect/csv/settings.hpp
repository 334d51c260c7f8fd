#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connect/connector.hpp"

namespace hw::connect::csv {

/// Those that are tried. At a tie, the commas are more likely part of the values than the later ones are.
inline constexpr std::string_view kDelimiters = ",|;\t";

/// What the user said about a table of text. What is left out is worked out from the file.
struct Settings {
  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  bool quote_is_given = false;
  std::optional<char> escape;  ///< other than the quote
  std::string encoding;        ///< empty where none is named
  std::optional<bool> header;
  std::optional<std::int64_t> skip_rows;
  std::optional<std::int64_t> footer_rows;
  std::vector<std::string> null_values;
  std::optional<bool> keep_empty_text;
  std::optional<bool> trim;
  std::optional<char> decimal_separator;
  std::optional<std::string> thousands_separator;
  std::vector<std::string> date_formats;
};

const std::vector<OptionSpec>& setting_specs();

/// Throws a Failure, with no place, for a value that makes no sense.
Settings read_settings(const Options& options);

}  // namespace hw::connect::csv
