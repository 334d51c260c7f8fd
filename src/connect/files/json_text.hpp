#pragma once

#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

/// `file`, or a copy that DuckDB's JSON reader takes whole: without a byte order mark and, with `keep_digits`, with
/// quotes around each number that has more digits than the DOUBLE that it would pass through.
csv::TextFile readable_json(const csv::TextFile& file, bool keep_digits, csv::Scratch& scratch);

/// The first line of `file` on which arrays and objects nest more than `levels` deep, if any.
std::optional<std::int64_t> line_deeper_than(const csv::TextFile& file, int levels);

}  // namespace hw::connect::files
