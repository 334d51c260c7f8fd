#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connect/csv/reading.hpp"

namespace hw::connect::csv {

/// Whether `standard_form` vouches for values of this type. Those of any other are read as text, then converted.
bool is_parsed_here(const Type& type);

/// A value that is not NULL and not text, spelled so that DuckDB reads it exactly. Nothing where it is no value of
/// the column's type, or would have to be rounded or cut to become one.
std::optional<std::string> standard_form(std::string_view value, const Reading& reading, const Settings& settings);

/// Whether DuckDB reads the value, just as it stands, as `standard_form` does. It may say no where that is so.
bool is_standard(std::string_view value, const Reading& reading, char delimiter);

/// What to do about a value that has no standard form.
std::string advice(std::string_view value, const Reading& reading, const Settings& settings);

}  // namespace hw::connect::csv
