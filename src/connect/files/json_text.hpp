#pragma once

#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

/// `file`, or a copy that DuckDB's JSON reader takes whole: without a byte order mark and, with `keep_digits`, with
/// quotes around each number that has more digits than the DOUBLE that it would pass through.
csv::TextFile readable_json(const csv::TextFile& file, bool keep_digits, csv::Scratch& scratch);

}  // namespace hw::connect::files
