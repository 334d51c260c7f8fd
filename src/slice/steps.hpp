#pragma once

#include <array>
#include <memory>
#include <set>
#include <variant>

#include "slice/expressions.hpp"

/// A bound plan, cut down to what decides which input rows an output row can depend on.
namespace hw::slice {

/// Why a change cannot be followed.
struct Obstacle {
  /// As in "it is computed in full because of …": "a LIMIT".
  std::string construct;
  /// A word of SQL at which to point, if the model's own text has it.
  std::string keyword;
};

/// Where rows change: each place where the query names a table, and after those, each `Partition::breaks_ties`.
using Origin = std::size_t;

struct Step;
using StepPtr = std::shared_ptr<const Step>;

struct Input {
  Origin origin = 0;
  std::vector<std::string> columns;
};

/// Rows that do not come from a table: VALUES, or every value that a correlated subquery might be given.
struct Unchanging {};

/// Each row gives rows of its own, with these columns.
struct Map {
  Expressions columns;
};

struct Filter {
  Expressions conditions;
};

/// Each of a window's rows depends only on those that sort before it, or only on those after.
struct Sweep {
  Expression key;
  bool reaches_higher = true;
};

/// Rows with equal keys can affect each other, and no others: GROUP BY, PARTITION BY, DISTINCT, EXCEPT. It has its
/// child's columns, and what it computes is an unknown column of a Map above it.
struct Partition {
  Expressions keys;
  Obstacle obstacle;
  std::optional<Sweep> sweep;
  /// Set where the order of its rows can matter, as to `row_number()`, so that computing it twice can give two answers.
  std::optional<Origin> breaks_ties;
};

struct Equality {
  std::array<Expression, 2> sides;  ///< each over the columns of that side alone
  bool matches_null = false;
};

/// It has the left side's columns and then the right's. A semi, anti or mark join is a left join under a Map that
/// leaves out the right side.
struct Join {
  /// Whether a side's rows also come out with no match, beside NULLs.
  std::array<bool, 2> keeps{};
  /// Not all of its conditions, but each holds for every match.
  std::vector<Equality> equalities;
  /// Of an IN whose NULL is told from false: one NULL on the right then changes every row's answer.
  bool notices_null = false;
  /// Further equalities of an IN, which hold for every match only if its NULL is not told from false.
  std::vector<Equality> unless_null_is_noticed;
};

struct Union {};

struct Step {
  std::variant<Input, Unchanging, Map, Filter, Partition, Join, Union> kind;
  std::vector<StepPtr> children;
  std::size_t width = 0;
  std::set<Origin> origins;  ///< here and below
  /// How many steps a walk from here visits. A CTE is one step, which is visited for each of its readers.
  std::size_t visits = 1;
};

struct Steps {
  StepPtr root;
  std::vector<Obstacle> tie_breakers;  ///< by Origin, less the number of tables
};

/// `tables` names the table that stands for each Origin. `constant` may give another meaning to a constant.
std::variant<Steps, Obstacle> read_steps(const duck::typed::Operator& plan, const std::vector<std::string>& tables,
                                         const std::function<std::optional<Expression>(const Expression&)>& constant);

/// `expression`, which is over a join's columns, with each part that reads only the other side replaced by what it
/// equals on `side`, where an equality says so.
Expression equated(const Step& join, std::size_t side, const Expression& expression);

/// The position of a side's first column among a join's, and of the one after its last.
std::pair<std::size_t, std::size_t> columns_of(const Step& join, std::size_t side);

/// Whether an expression has one value in each part of a Partition.
bool follows_from(const Expression& expression, const Expressions& keys);

}  // namespace hw::slice
