#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/spark/scalars.hpp"

namespace hw::engines::spark {

using duck::typed::Operator;

/// The distinct values that a subquery reads of its outer rows.
struct Domain {
  std::string from;
  std::size_t first = 0;  ///< of its columns, in `Rows::columns`
  std::size_t count = 0;
};

/// A SELECT that is still being put together. Joins and conditions gather in one, since Spark orders only the inner
/// joins that it finds side by side. Every column has a name of its own in the whole query.
struct Rows {
  std::string from;
  std::vector<std::string> where;
  Values columns;
  /// Not in `from` yet, since a condition may make it needless.
  std::optional<Domain> domain;
  bool is_join = false;

  /// Changes only `from`.
  void join(std::string_view kind, const Rows& right, const std::string& condition = "");
  void join_domain();
  /// "FROM ... WHERE ...".
  [[nodiscard]] std::string clauses() const;
};

/// Names for `count` new columns.
Values new_columns(Scalars& scalars, std::size_t count);
std::string list(const Values& values);

/// The rows of a query, which may be a table's name, under new names.
Rows named(Scalars& scalars, const std::string& query, std::size_t width);
/// "SELECT values FROM rows". A value that is empty becomes NULL.
std::string select(Rows rows, const Values& values, std::string_view modifier = "");
/// The rows of that query with `suffix` after it, as plain columns.
Rows project(Scalars& scalars, Rows rows, const Values& values, std::string_view suffix = "");
/// The same rows as plain columns with no condition pending.
Rows closed(Scalars& scalars, Rows rows);

std::string order_key(const duck::typed::Order& order, const std::string& key);

Rows aggregate(Scalars& scalars, const Operator& step, Rows input);
Rows add_windows(Scalars& scalars, const Operator& step, Rows input);

/// Conditions that are still to be applied, over the columns of the rows that they are handed down to.
using Conditions = std::vector<const Expression*>;

/// Applies those of `conditions` that read only these rows, and removes them.
void filter(Scalars& scalars, Rows& rows, Conditions& conditions);
/// `left` has had its conditions. For any join type but INNER, it has no domain either.
Rows join_rows(Scalars& scalars, const Operator& step, Rows left, Rows right);

}  // namespace hw::engines::spark
