#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"

/// A bound plan with the types, values and frames that running it elsewhere takes. `plan.hpp` keeps only what lineage
/// needs. Here too an expression refers to columns by position, and a join's input is its left side and then its right.
namespace hw::duck::typed {

enum class Form {
  Column,
  Constant,
  Cast,
  Case,      ///< its arguments are WHEN, THEN, WHEN, THEN and so on, and last the ELSE
  Operator,  ///< named as DuckDB does: COMPARE_EQUAL, OPERATOR_COALESCE
  Function,
  Aggregate,
  Window,   ///< named for its aggregate, or as WINDOW_RANK is
  Unknown,  ///< `name` says what it is
};

struct Order;

struct Expression {
  Form form = Form::Unknown;
  std::string name;
  Type type;
  std::vector<Expression> arguments;
  std::size_t column = 0;
  /// A Constant as DuckDB reads it from text, or the separator of a `string_agg`, or the fraction of a quantile.
  std::optional<std::string> constant;
  /// In the query, or in the macro or view that it came from.
  std::optional<std::size_t> offset;
  bool is_try = false;
  bool is_distinct = false;
  bool ignores_nulls = false;
  /// Binding kept some arguments elsewhere, as it does a lambda.
  bool hides_arguments = false;
  /// DuckDB added it, to apply a correlated LIMIT.
  bool is_generated = false;
  std::vector<Expression> filter;  ///< none or one
  std::vector<Order> orders;
  std::vector<Expression> partitions;
  /// A frame's two ends, such as EXPR_PRECEDING_ROWS, and an expression for each that starts with EXPR.
  std::vector<std::string> frame;
  std::vector<Expression> bounds;
};
using Expressions = std::vector<Expression>;

struct Order {
  Expression key;
  bool descending = false;
  bool nulls_first = false;
};

struct Operator {
  std::string name;       ///< as DuckDB does, less LOGICAL_
  std::string join_type;  ///< INNER, LEFT, FULL, SEMI, ANTI, SINGLE or MARK
  std::vector<Operator> children;
  /// What it projects, aggregates or adds as windows; a filter's or a join's conditions; VALUES, row after row.
  Expressions expressions;
  /// What it groups by or is distinct on, or what the right side of a DELIM_JOIN reads of its left.
  Expressions keys;
  std::vector<Order> orders;
  std::vector<std::vector<std::size_t>> sets;
  std::vector<std::vector<std::size_t>> groupings;
  std::vector<std::size_t> kept;  ///< the columns that a filter returns; empty for all
  std::optional<std::uint64_t> limit;
  std::uint64_t offset = 0;
  bool all = false;       ///< of a set operation
  std::size_t id = 0;     ///< of the CTE that it defines or reads
  std::size_t width = 0;  ///< how many columns it returns
  RelationName table;     ///< that a GET reads
  Columns columns;        ///< that a GET returns. One with no name only stands for the row, as under `count(*)`
  /// Where it cannot be represented here, what a user would call it.
  std::string unknown;
};

/// Binds a query, and does not run it. Throws a QueryFailure where it does not bind.
Operator read_plan(Connection& connection, const Sql& query);

}  // namespace hw::duck::typed
