#pragma once

#include <vector>

#include "connect/csv/text_file.hpp"
#include "types/type.hpp"

namespace hw::connect::files {

/// For each column, whether DuckDB reads its every value in the file exactly as the column's type, with no check of
/// its own. It says no for a nested type, for a file that is not one object a line, and wherever it is unsure.
/// A column's name is its key, spelled as in the file.
std::vector<bool> standard_columns(const csv::TextFile& file, const Columns& columns);

}  // namespace hw::connect::files
