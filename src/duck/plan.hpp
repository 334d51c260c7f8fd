#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/hash.hpp"
#include "duck/query_outline.hpp"

/// A bound plan, before it is optimized. Expressions refer to columns by their position in the operator's input, which
/// for a join is its left side's columns and then its right side's.
namespace hw::duck::plan {

enum class Form {
  Reference,  ///< to column `index`
  Constant,
  Cast,
  Case,       ///< `conditions` are its WHENs, and `arguments` its THENs and then its ELSE
  Call,       ///< of a function, or of an operator named as DuckDB does: COMPARE_EQUAL, OPERATOR_COALESCE
  Lambda,     ///< a call of `list_transform` or `list_filter`, whose lambda has `index` parameters
  Field,      ///< the field `name` of a struct
  Struct,     ///< made of `parts`
  Aggregate,  ///< `conditions` holds its FILTER
  Window,     ///< likewise
  Unknown,    ///< `name` says what it is
};

/// One field of a struct that an expression makes.
struct Part {
  std::string name;
  std::size_t argument = 0;
  std::string field;  ///< of that argument; empty for all of it
  bool is_converted = false;
};

struct Expression {
  Form form = Form::Unknown;
  std::string name;
  std::size_t index = 0;
  /// Of everything but the expressions below: types, values, bind data, directions, the kind of frame.
  Hash settings;
  std::vector<Expression> arguments;
  std::vector<Expression> conditions;
  std::vector<Expression> orders;
  std::vector<Expression> partitions;
  std::vector<Expression> bounds;  ///< of a window's frame
  /// A Lambda's one body. Its input is the parameters, last first, and then the arguments that follow the list.
  std::vector<Expression> body;
  std::vector<Part> parts;  ///< of a Struct, and of a Cast between structs
  /// A Constant is NULL, a Cast can give NULL for a value or a value for NULL, or a Call compares nested values.
  bool makes_null = false;
  bool is_user_cast = false;
  bool is_volatile = false;
  bool is_distinct = false;
  /// A window's frame counts rows, so that it can split those that sort alike.
  bool counts_rows = false;
  /// DuckDB added it, in place of its last argument.
  bool is_generated = false;
};
using Expressions = std::vector<Expression>;

struct TableName {
  std::string catalog;
  std::string schema;
  std::string table;
};

struct Scan {
  TableName table;
  /// By position in the table. Nothing for a virtual column such as `rowid`.
  std::vector<std::optional<std::size_t>> columns;
};

/// Its child, if it has one, gives its arguments. It returns `columns`, and then the child's columns in `passed`.
struct TableFunction {
  std::string name;
  std::vector<std::size_t> columns;
  std::vector<std::size_t> passed;
  /// Binding turned its arguments into constants, and they may have read the clock.
  bool is_volatile = false;
};

struct Values {
  std::vector<Expressions> rows;
};
struct OneRow {};
struct Projection {
  Expressions expressions;
};

/// The clause that a Filter comes from. DuckDB also makes filters of parts of ON, and of a correlated LIMIT.
enum class Clause { Where, On, Limit };

struct Filter {
  Expressions conditions;
  Clause clause = Clause::Where;
  std::vector<std::size_t> kept;  ///< empty for all columns
};

/// Returns its groups, its aggregates, and a column for each call of GROUPING.
struct Aggregate {
  Expressions groups;
  Expressions aggregates;
  std::vector<std::vector<std::size_t>> sets;
  std::vector<std::vector<std::size_t>> groupings;
  std::size_t user_groups = 0;  ///< PIVOT added any after these
};

/// These two add columns to their input.
struct Window {
  Expressions expressions;
};
struct Unnest {
  Expressions lists;
};

struct Sort {
  Expressions keys;
};
struct Limit {
  Expressions bounds;
  bool is_only_counted = false;  ///< as under EXISTS, so that it does not matter which rows it keeps
};
struct Sample {};
struct Distinct {
  Expressions keys;
  Expressions orders;
  bool is_on = false;
};

/// An uncorrelated subquery used as a value: one row, with its child's first column or NULL.
struct ScalarSubquery {};

/// Single adds a scalar subquery's columns, and Mark one column: the result of EXISTS, IN or ANY.
enum class JoinType { Inner, Left, Right, Full, Semi, Anti, Single, Mark, Positional };

struct Join {
  JoinType type = JoinType::Inner;
  Expressions conditions;
  bool is_asof = false;
  /// The left side's columns that the right side reads, through Correlated.
  std::vector<std::size_t> correlated;
};

/// The columns of the outer query that the nearest enclosing Join lists.
struct Correlated {};

enum class SetKind { Union, Except, Intersect };

struct SetOperation {
  SetKind kind = SetKind::Union;
  bool all = false;
};

/// Its first child defines a CTE, for its second to read.
struct With {
  std::size_t id = 0;
};
/// Its children are the anchor and the step.
struct Recursion {
  std::size_t id = 0;
  bool all = false;
  Expressions keys;
};
struct CteScan {
  std::size_t id = 0;
  bool is_recurring = false;  ///< it reads all of a recursion's rows so far, not only the last step's
};

/// Its input is the groups, a list for each aggregate, and a list of the values pivoted on.
struct Pivot {
  std::size_t groups = 0;
  std::size_t width = 0;
};

/// What a statement does to some rows of a table. One that deletes has no values.
struct Change {
  std::string action;
  Expressions conditions;
  std::vector<std::size_t> columns;
  Expressions values;
};

struct Write {
  TableName table;
  std::vector<Change> changes;
};

struct Unknown {
  std::string name;
};

struct Operator {
  std::variant<Unknown, Scan, TableFunction, Values, OneRow, Projection, Filter, Aggregate, Window, Unnest, Sort, Limit,
               Sample, Distinct, ScalarSubquery, Join, Correlated, SetOperation, With, Recursion, CteScan, Pivot, Write>
      step;
  /// Of everything but its expressions, for a TableFunction, Sort, Limit, Sample, Distinct or Pivot.
  Hash settings;
  std::vector<Operator> children;
};

}  // namespace hw::duck::plan

namespace hw::duck {

struct Plan {
  plan::Operator root;
  std::vector<std::optional<ColumnPlace>> places;  ///< by output column
};

}  // namespace hw::duck
