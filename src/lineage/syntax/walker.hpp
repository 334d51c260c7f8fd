#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lineage/syntax/value.hpp"

namespace hw::lineage::syntax {

namespace ast = duck::syntax;

struct Result {
  Shape shape;
  Rows rows;
  std::string relation;  ///< where it is a table as it is stored
};

/// One table of a FROM clause.
struct Aliased {
  std::string alias;
  Shape shape;
  Hash identity;         ///< equal for the two sides of a self-join
  std::string relation;  ///< where it is a table, and not a query
};

struct From {
  std::vector<Aliased> tables;
  /// What `*` gives, and where an unqualified name is looked up.
  Shape shape;
  Rows rows;
  bool merges_columns = false;  ///< by USING or NATURAL
};

/// What a name may refer to in one SELECT, and through `outer` in those around it.
struct Scope {
  /// How the select list's aliases rank against the columns of the same name.
  enum class Aliases { Hidden, AfterColumns, First };

  const Scope* outer = nullptr;
  const From* from = nullptr;
  const Shape* selected = nullptr;
  Aliases aliases = Aliases::Hidden;
  std::vector<NamedValue> parameters;  ///< of a lambda
  Rows* rows = nullptr;                ///< takes the clauses of the subqueries in an expression
};

/// Thrown where a query would take too long or too much memory to follow.
struct TooComplex {};

/// Walks one query.
class Walker {
 public:
  Walker(const TableFinder& find_table, const Rules& rules) : find_table_(find_table), rules_(rules) {}

  Result query(const ast::Query& query, const Scope* outer);
  void rename(Shape& shape, const ast::Names& aliases) const;

  std::vector<MissingColumn> missing;
  bool same_in_duckdb = true;

 private:
  [[nodiscard]] bool is_duckdb() const { return rules_.duckdb_functions != nullptr; }
  void spend(std::size_t steps);

  // names.cpp
  Value column(const ast::Names& path, std::optional<std::size_t> offset, const Scope& scope);
  std::optional<Value> qualified(const ast::Names& path, std::optional<std::size_t> offset, const Scope& scope);
  Value unqualified(const std::string& name, std::optional<std::size_t> offset, const Scope& scope);
  Value column_of(const Shape& shape, const std::string& name, std::optional<std::size_t> offset);
  std::optional<Value> certain_column(const Shape& shape, const std::string& name);
  Value read_rest(const Rest& rest, const std::string& name);
  Value report_missing(const std::string& name, std::optional<std::size_t> offset, const Shape& shape);

  // expressions.cpp
  Value expression(const ast::Expression& expression, const Scope& scope);
  Value call(const ast::Call& call, const Scope& scope);
  std::optional<Value> struct_call(const ast::Call& call, const Scope& scope);
  std::vector<Value> arguments(const ast::Call& call, const Scope& scope);
  Value subquery(const ast::Subquery& subquery, const Scope& scope);
  Shape star(const ast::Star& star, std::optional<std::size_t> offset, const Scope& scope);
  [[nodiscard]] std::string name_of(const ast::Expression& expression) const;

  // tables.cpp
  From from(const ast::Table& table, const Scope* outer);
  Result named_table(const ast::Table& table, const ast::NamedTable& named);
  Result table_function(const ast::Table& table, const ast::TableFunction& function, const Scope* outer);
  Result values(const ast::Values& values, const Scope* outer);
  [[nodiscard]] bool is_lateral(const ast::Table& table) const;
  From join(const ast::Join& join, const Scope* outer);
  void merge_columns(const ast::Join& join, From& left, From& right, Rows& rows);

  // pivots.cpp
  Result pivot(const ast::Pivot& pivot, const Scope* outer);
  Result unpivot(const ast::Unpivot& unpivot, const Scope* outer);

  // queries.cpp
  Result cte(const ast::Cte& cte, const Scope* outer);
  Result select(const ast::Query& query, const ast::Select& select, const Scope* outer);
  void select_item(const ast::Expression& item, const Scope& scope, Shape& selected);
  void modifiers(const ast::Query& query, const Scope& scope, Result& result);
  Value key(const ast::Expression& key, const Scope& scope);

  const TableFinder& find_table_;
  const Rules& rules_;
  std::deque<std::pair<std::string, Result>> ctes_;  ///< the innermost last
  /// The columns that open relations must have, because the query reads them where nothing else could be meant.
  std::set<std::pair<std::string, std::string>> proven_;
  std::size_t steps_ = 0;
};

/// Every column at once, as DISTINCT compares them.
Value whole_row(const Shape& shape);

/// Counts from 1.
Value column_at(const Shape& shape, std::size_t number);

Result set_operation(const ast::SetOperation& operation, const Result& left, const Result& right);

}  // namespace hw::lineage::syntax
