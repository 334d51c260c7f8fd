#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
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

/// What earlier loads of a source found.
struct Earlier {
  /// A column with no values keeps its type from these.
  Columns columns;
  /// Whether a column's stored rows bind it to that type, so that it stays wherever it holds the new values.
  std::function<bool(const Column&)> binds = [](const Column&) { return false; };
  /// By column in lower case, the date formats and decimal marks that it was written with.
  std::map<std::string, std::set<std::string>> notations;
};

/// A reading for each column of the profile. Its type is the declared one, else the earlier one where that binds,
/// else the one that holds every value. Adds to `Earlier::notations`. Throws a Failure where a date or a number can be
/// read in two ways.
Readings choose_readings(const Profile& profile, const Settings& settings, const Columns& declared, Earlier& earlier,
                         Diagnostics& warnings);

}  // namespace hw::connect::csv
