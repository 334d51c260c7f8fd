#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connect/csv/profile.hpp"

namespace hw::connect::csv {

/// How one column's text becomes values.
struct Reading {
  Column column;
  /// Nothing until the values have been looked at.
  std::optional<char> decimal_mark;
  std::vector<std::string> date_formats;  ///< besides ISO 8601
};
using Readings = std::vector<Reading>;

Columns columns_of(const Readings& readings);

/// The warning that one value, such as `n/a`, makes text of a column.
Diagnostic kept_as_text(const std::string& column, const Sample& word, const std::string& why);

/// A reading for each column of the profile. Its type is the declared one, else the `stored` one where that holds
/// every value, else the one that does. Throws a Failure where a date or a number can be read in two ways.
Readings choose_readings(const Profile& profile, const Settings& settings, const Columns& declared,
                         const Columns& stored, Diagnostics& warnings);

}  // namespace hw::connect::csv
