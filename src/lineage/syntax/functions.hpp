#pragma once

#include <string_view>

#include "duck/syntax.hpp"

/// What the syntax resolver knows of functions, in DuckDB and the warehouses. Names are in lower case.
namespace hw::lineage::syntax {

bool is_aggregate(std::string_view name);
/// It calls an aggregate or a window function, outside its subqueries.
bool combines_rows(const duck::syntax::Expression& expression);
/// An aggregate or window function that returns its first argument, as it is in one of the rows.
bool picks_row(std::string_view name);
/// In its arguments, `x -> y` is a lambda.
bool takes_lambda(std::string_view name);
/// Returns a row for each element of its arguments, or for each step between them.
bool returns_rows(std::string_view name);
/// Looks like a column, but is a function: `current_date`.
bool is_bare_function(std::string_view name);

/// Whether warehouses give that name to a column of a function that `returns_rows`.
bool is_function_column(std::string_view name);

}  // namespace hw::lineage::syntax
