#pragma once

#include <string>

#include "connect/csv/settings.hpp"
#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

/// One sheet of an .xlsx file as CSV, row for row, with dates in ISO 8601. `sheet` is empty for the first visible one.
///
/// minizip and Expat do the reading, and this says what a cell means. DuckDB's `read_xlsx` cannot: it takes a column's
/// type from its first cell, so that later dates become day counts; it is four years out in a workbook that counts from
/// 1904; it drops the zeros of a format such as 00000; and it makes NULL of a formula that was never calculated.
csv::TextFile sheet_as_csv(const csv::TextFile& workbook, const std::string& sheet, const csv::Settings& settings,
                           csv::Scratch& scratch, Diagnostics& notes);

}  // namespace hw::connect::files
