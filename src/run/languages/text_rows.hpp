#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "connect/process/staging.hpp"
#include "run/jobs/job.hpp"

/// Values as text, for the languages that cannot read Parquet. Times are in ISO 8601, a TIMESTAMPTZ is in UTC, and a
/// BLOB is spelled as in SQL.
namespace hw::run {

/// `value` with text in place of each scalar, and a list of `{key, value}` in place of each map.
duck::Sql as_script_text(const duck::Sql& value, const Type& type);

/// The bounds of a window by their names, in ISO 8601 with the offset of its time zone.
std::map<std::string, std::string> window_bounds(const JobContext& context, const project::Variables& window);

/// A CSV file with no header, whose lines end in a comma and a line feed, so that none is blank.
struct TextRows {
  std::filesystem::path file;
  /// A nested value is the JSON of what `as_script_text` gives.
  Columns columns;
  std::size_t longest_line = 0;
  /// Whether its booleans, integers and floats are known to fit their columns.
  bool has_checked_numbers = false;
};

/// Throws a Failure for a value that its column does not hold exactly.
connect::StagedRows parse_text_rows(const JobContext& context, const TextRows& text);

}  // namespace hw::run
