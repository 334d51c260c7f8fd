#pragma once

#include "duck/database.hpp"
#include "slice/narrow.hpp"

namespace hw::slice {

struct KeyColumn {
  std::size_t output = 0;  ///< its position in the query's result
  duck::Sql name;          ///< in the table of keys
  Type type;
  bool has_null = false;
  /// The least and the greatest value, as text. Nothing where all are NULL.
  std::optional<std::string> low;
  std::optional<std::string> high;
};

/// A slice: the rows of a result that agree with a row of `table` in these columns, where NULL equals NULL.
struct Keys {
  duck::Sql table;
  std::vector<KeyColumn> columns;
};

/// Measures the columns of a table of keys, and keeps the few that narrow the most. `columns` needs only its first
/// three fields.
Keys measure_keys(duck::Connection& connection, duck::Sql table, std::vector<KeyColumn> columns);

/// What to write after FROM for those rows of `table` that matter to a slice. It has constant bounds, so that files
/// outside them are never opened. Its alias is `t`.
duck::Sql rows_for_keys(const duck::Sql& table, const Narrowed& narrowed, const Keys& keys);

/// The same for a table or a query in brackets that has the result's own columns, named `columns`.
duck::Sql rows_in_slice(const duck::Sql& table, const std::vector<std::string>& columns, const Keys& keys);

/// A condition that a row of `t`, which has the result's columns, is not in a slice.
duck::Sql is_outside_slice(const std::vector<std::string>& columns, const Keys& keys);

}  // namespace hw::slice
