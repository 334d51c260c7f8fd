#pragma once

#include <functional>
#include <optional>

#include "duck/typed_plan.hpp"

namespace hw::slice {

using duck::typed::Expression;
using duck::typed::Expressions;

Expression column_at(std::size_t position, const Type& type);
[[nodiscard]] bool is_column(const Expression& expression);
[[nodiscard]] bool is_same(const Expression& a, const Expression& b);
/// Whether it reads a column whose position is at least `from` and below `to`.
[[nodiscard]] bool reads_columns(const Expression& expression, std::size_t from = 0, std::size_t to = SIZE_MAX);

/// `expression` with each outermost part for which `replacement` returns something replaced by that.
Expression rewritten(const Expression& expression,
                     const std::function<std::optional<Expression>(const Expression&)>& replacement);
/// With `columns[i]` in place of each column `i`.
Expression substituted(const Expression& expression, const Expressions& columns);
Expression shifted(const Expression& expression, std::ptrdiff_t by);
/// The parts of an AND.
Expressions conjuncts(const Expression& condition);

/// Whether equal values of a type are the same value. 0.0 equals -0.0 and a month 30 days, and a function can tell
/// them apart.
bool has_exact_equality(const Type& type);

/// Whether `write_sql` gives SQL that is known to mean the same.
bool can_write(const Expression& expression);
duck::Sql write_sql(const Expression& expression, const std::function<duck::Sql(std::size_t column)>& column);
/// The same, but NULL for a row on which it fails, since the query itself may never have applied it to that row.
duck::Sql write_tolerant_sql(const Expression& expression, const std::function<duck::Sql(std::size_t column)>& column);

/// A column that an expression only widens or rounds down, so that bounds on the one give bounds on the other.
struct Rounded {
  const Expression* column = nullptr;
  /// The most by which the two differ, for dates and times.
  int days = 0;
};
std::optional<Rounded> as_rounded(const Expression& expression);

/// A DATE or any TIMESTAMP.
bool is_on_calendar(const Type& type);

}  // namespace hw::slice
