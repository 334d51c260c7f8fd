#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connect/csv/records.hpp"
#include "connect/csv/settings.hpp"

namespace hw::connect::csv {

/// Where the table is in a UTF-8 file, and how it is written.
struct Table {
  TextFile file;
  Dialect dialect;
  bool padded = false;             ///< a space follows every delimiter
  bool keeps_empty_text = false;   ///< "" is empty text, as where quotes are used only when needed
  std::vector<std::string> names;  ///< one for each field of a row; empty where the header has none
  Place header;
  Range rows;

  [[nodiscard]] std::optional<std::size_t> position(std::string_view name) const;
  [[nodiscard]] Place place(const Record& record, const Cell& cell) const {
    return place_of(file, record.line, record.text, cell.raw);
  }
};

/// The columns that the user declared.
struct Declared {
  Columns columns;
  /// Whether the file's other columns are ignored, as a source's are, or inferred, as a seed's are.
  bool only = false;
};

/// Reads only the start of the file. Adds a note where it skips a title unasked.
///
/// DuckDB's sniffer takes 80 ms for a small file, which `check` cannot spend on each seed. And where rows differ in
/// width it drops the first ones, or reads each line as one column, rather than fail.
Table find_table(const TextFile& file, const Settings& settings, const Declared& declared, Diagnostics& notes);

/// Calls `each` for every row of data, which has a cell for each named column. Throws a Failure for a malformed row.
void for_each_row(const Table& table, const Settings& settings, const Declared& declared,
                  const std::function<void(const Record&)>& each);

/// The cell, if any, whose quotes may be values, such as ditto marks, with whole rows between them.
const Cell* swallows_rows(const Table& table, const Record& record);
Diagnostic swallowed_rows(const Place& place, Severity severity);

/// Whether a row is a label such as "Total" with nothing but numbers after it.
bool looks_like_totals(const Record& record);

}  // namespace hw::connect::csv
