#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "duck/database.hpp"

/// A query as DuckDB's parser sees it, before any name is looked up.
namespace hw::duck::syntax {

struct Expression;
struct Table;
struct Query;
using Names = std::vector<std::string>;
using Expressions = std::vector<Expression>;
using TablePtr = std::shared_ptr<const Table>;
using QueryPtr = std::shared_ptr<const Query>;

/// Whatever this tree has no form for.
struct Unsupported {
  std::string what;
};

/// `a`, `t.a` or `t.a.field`.
struct ColumnRef {
  Names path;
};

/// `#1`.
struct Position {
  std::size_t number = 1;
};

struct Constant {
  std::string text;
  bool is_string = false;
};

/// Anything that computes a value from other expressions.
struct Call {
  enum class Form { Function, Window, Cast, Field, Operator };

  Form form = Form::Operator;
  std::string name;     ///< in lower case
  std::string options;  ///< whatever else decides the result: a type, DISTINCT, a frame, a direction
  Expressions arguments;
  Expressions conditions;   ///< WHEN, and an aggregate's FILTER and ORDER BY
  Expressions window_keys;  ///< PARTITION BY, ORDER BY and the frame's bounds
};

/// `x -> y` is also JSON's operator. Only the function around it tells which.
struct Arrow {
  Expressions sides;
};

struct Star {
  std::string table;
  std::vector<std::pair<std::string, std::string>> excluded;  ///< the table, which may be empty, and the column
  std::vector<std::pair<std::string, std::string>> renamed;
  Expressions replaced;     ///< each under its alias
  bool is_columns = false;  ///< COLUMNS(*), which repeats the expression around it
};

/// `COLUMNS('pattern')`, and every other way to pick columns by a rule.
struct ColumnPattern {};

struct Subquery {
  enum class Form { Scalar, Exists, Any };

  Form form = Form::Scalar;
  std::string comparison;
  QueryPtr query;
  Expressions compared;  ///< the left side of IN or ANY
};

struct Expression {
  std::variant<Unsupported, ColumnRef, Position, Constant, Call, Arrow, Star, ColumnPattern, Subquery> node;
  std::string alias;
  std::optional<std::size_t> offset;  ///< of some token inside it
};

struct NoTable {};

struct NamedTable {
  Names path;
};

struct DerivedTable {
  QueryPtr query;
};

struct TableFunction {
  Call call;
  bool with_ordinality = false;
};

struct Values {
  std::vector<Expressions> rows;
};

struct Join {
  enum class Side { Inner, Left, Right, Full, Semi, Anti };

  Side side = Side::Inner;
  std::string method;  ///< "regular", "natural", "cross", "positional" or "asof"
  TablePtr left;
  TablePtr right;
  Expressions condition;
  Names using_columns;
};

struct Pivot {
  TablePtr source;
  Expressions on;
  /// One for each combination of the listed values.
  struct Entry {
    std::string name;
    std::string values;
    bool is_string = false;  ///< its name is a string's text, and no alias
  };
  std::vector<Entry> values;
  Expressions aggregates;
  Names groups;
};

struct Unpivot {
  TablePtr source;
  std::string name_column;
  Names value_columns;
  /// Each gives one row. A star stands for one entry for each of its columns.
  std::vector<Expressions> entries;
  std::string labels;
  bool include_nulls = false;
};

struct Table {
  std::variant<Unsupported, NoTable, NamedTable, DerivedTable, TableFunction, Values, Join, Pivot, Unpivot> node;
  std::string alias;
  Names column_aliases;
  std::string sample;
  std::optional<std::size_t> offset;
};

struct Select {
  Expressions items;
  Table from;
  Expressions where;
  Expressions groups;
  bool group_by_all = false;
  Expressions having;
  Expressions qualify;
};

struct SetOperation {
  enum class Form { Union, UnionByName, Except, Intersect };

  Form form = Form::Union;
  bool all = false;
  bool recursive = false;  ///< the body of a CTE whose right side may read the CTE
  QueryPtr left;
  QueryPtr right;
};

struct Cte {
  std::string name;
  Names column_aliases;
  QueryPtr query;
};

struct Query {
  std::variant<Unsupported, Select, SetOperation> node;
  std::vector<Cte> ctes;
  bool distinct = false;
  Expressions distinct_on;
  Expressions order;
  Expressions limits;
  std::string options;  ///< whatever else decides the rows: directions, grouping sets, a sample
};

/// Whether `test` holds for the expression or any part of it, outside its subqueries.
bool any_part(const Expression& expression, const std::function<bool(const Expression&)>& test);

using ParseResult = std::variant<QueryPtr, SqlError>;

/// Parses each text as one query, many to a round trip. Offsets count bytes.
std::vector<ParseResult> parse_queries(Connection& connection, const std::vector<std::string>& texts);

}  // namespace hw::duck::syntax
