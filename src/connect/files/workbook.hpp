#pragma once

#include <string>

#include "connect/csv/settings.hpp"
#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

/// One sheet of an .xlsx file as CSV, row for row, with dates in ISO 8601. `sheet` is empty for the first visible one.
///
/// DuckDB's own reader takes each column's type from its first cell, and every number as a DOUBLE.
csv::TextFile sheet_as_csv(const csv::TextFile& workbook, const std::string& sheet, const csv::Settings& settings,
                           csv::Scratch& scratch, Diagnostics& notes);

}  // namespace hw::connect::files
