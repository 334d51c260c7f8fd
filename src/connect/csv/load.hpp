#pragma once

#include <optional>
#include <vector>

#include "connect/csv/reading.hpp"
#include "duck/sql.hpp"

namespace hw::connect::csv {

/// DuckDB's reader loads the rows, but it rounds numbers, drops times and takes one kind of line break. So every
/// value is checked here first, and DuckDB is given either a file that it reads exactly or a copy in standard form.
struct Load {
  const Settings& settings;
  const Declared& declared;
  const Readings& readings;
};

/// A file that DuckDB reads exactly. Those with equal `arguments` and `values` can be read in one call.
struct Ready {
  std::filesystem::path path;
  duck::Sql arguments;  ///< of `read_csv`
  duck::Sql values;     ///< a select list with a column for each reading, NULL where the file lacks it
};

/// The file itself, where DuckDB reads it exactly as it is. Uses every core on a large one.
std::optional<Ready> as_it_is(const Table& table, const Load& load);

/// Throws a Failure at the first row that is malformed or value that does not fit its column.
Ready standard_copy(const Table& table, const Load& load, Scratch& scratch);

/// The checks of `standard_copy`, without the copy.
void check_values(const Table& table, const Load& load);

/// The same lists, maps and structs, of text: what DuckDB's readers can give without changing a value.
Type with_text_leaves(Type type);

/// `path` as a pattern for DuckDB's readers that matches only itself.
std::string literal_pattern(const std::string& path);

}  // namespace hw::connect::csv
