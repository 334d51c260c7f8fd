#pragma once

#include <string>
#include <vector>

#include "connect/files/reader.hpp"

/// DuckDB splits a JSON file into objects and parses them. What its typed reader cannot be told is done to their text.
namespace hw::connect::files {

/// A table with each row's text in the column `json`.
duck::Sql objects_of(const csv::TextFile& file);

/// `file`, or a copy with null for each of these values.
csv::TextFile with_nulls(Input& input, const csv::TextFile& file, const std::vector<std::string>& null_values);

/// `file`, or a copy with quotes around each number that has more digits than a DOUBLE. DuckDB makes a DOUBLE of any
/// number with a fraction, even on the way to a DECIMAL or a VARCHAR.
csv::TextFile with_all_digits(Input& input, const csv::TextFile& file);

/// Whether arrays and objects nest more than `levels` deep.
bool is_deeper_than(Input& input, const csv::TextFile& file, int levels);

}  // namespace hw::connect::files
