#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duck/lexer.hpp"

namespace hw::dbt {

/// How a dbt adapter's warehouse reads SQL.
struct Warehouse {
  /// What becomes of the case of a table's name.
  enum class Case { Ignored, UnquotedLower, UnquotedUpper, Kept };

  std::string adapter;
  std::string sqlglot_dialect;  ///< empty for sqlglot's own
  Case names = Case::Ignored;
  /// Names are quoted with backticks, and double quotes make a string.
  bool backticks = false;
  bool backslash_escapes = false;
  /// `a:b` reads a field.
  bool colon_paths = false;
  /// `dateadd(day, ...)` takes a word, and not a column.
  bool bare_date_parts = false;
  /// An expression may use an alias of its own SELECT.
  bool sees_aliases = true;
  /// A table's name, used as a column, is its whole row.
  bool has_row_values = false;
  /// `x::int` is named `x`, and `sum(x)` is named `sum`.
  bool postgres_names = false;
  /// A PIVOT's column for `'a'` is named `"'a'"`.
  bool quotes_pivot_values = false;
  /// Columns that every table has and no catalog lists, with spaces between them.
  std::string_view pseudo_columns;

  [[nodiscard]] bool is_duckdb() const { return adapter == "duckdb"; }
};

/// An adapter that is not known is read as standard SQL.
Warehouse warehouse_of(std::string_view adapter);

/// A table's name in SQL, with each part in the case by which the warehouse compares it.
struct TableKey {
  std::vector<std::string> parts;
  std::size_t end = 0;  ///< the index of the token after it
};

/// Reads the dotted name that starts at `tokens[first]`. Names are in double quotes, if any.
std::optional<TableKey> read_table_key(const std::vector<duck::Token>& tokens, std::size_t first,
                                       const Warehouse& warehouse);

}  // namespace hw::dbt
