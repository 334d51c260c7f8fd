#pragma once

#include "slice/steps.hpp"

namespace hw::slice {

/// The rows behind one place where a query names a table.
struct InputRows {
  duck::Sql table;
  /// A table of the old and the new form of each row that changed, with at least `columns`. Nothing where none did.
  std::optional<duck::Sql> changes;
  std::vector<std::string> columns;
};

/// How far to go for the values that a change reaches.
enum class Effort {
  OneValue,     ///< as ChangedRows, and each changed row must reach just one value
  ChangedRows,  ///< they must follow from the changed rows alone
  Joins,        ///< the other sides of joins may be read
  Windows,      ///< and so may the other rows of a window
};

struct Reached {
  /// With columns c0, c1 and so on. Every row of the result that comes or goes has the values of one of these rows,
  /// where NULL equals NULL.
  duck::Sql values;
  /// If any of these returns a row, the change reaches everything instead.
  std::vector<duck::Sql> unless;
  /// The values are not all constants.
  bool follows_rows = false;
  /// One of them is what a join on the way matches on, so that it tells the changed rows from others.
  bool has_join_key = false;
};

/// The values of `wanted`, which are over the columns of `root`, that changes at `origin` can reach. Nothing where that
/// cannot be proven. `inputs` is by Origin.
std::optional<Reached> reach(const Step& root, Origin origin, const Expressions& wanted,
                             const std::vector<InputRows>& inputs, Effort effort);

/// What most likely keeps changes at `origin` from being followed.
Obstacle obstacle_to(const Step& root, Origin origin);

/// The name of a column of `Reached::values`.
duck::Sql value_column(std::size_t position);

}  // namespace hw::slice
