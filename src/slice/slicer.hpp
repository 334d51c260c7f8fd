#pragma once

#include "slice/keys.hpp"
#include "slice/reach.hpp"

/// Proves from a query's bound plan which part of its result a change to an input can reach, and writes the SQL that
/// finds and computes that part. It reads no rows, and knows nothing of the lake.
namespace hw::slice {

/// What a name in a query stands for: a table with these columns, a view with this query, or neither.
using Named = std::variant<Columns, duck::Sql, Obstacle>;
using Lookup = std::function<Named(const RelationName&)>;

struct Query {
  duck::Sql text;
  /// The CREATE MACRO statements that it needs, which have been run.
  std::vector<duck::Sql> macros;
  /// For a partitioned model: the constants that stand for the start and the end of its window.
  std::vector<std::string> window;
};

/// One place where a query, or a view in it, names a table.
struct Use {
  RelationName table;
  Columns read;  ///< the columns that can affect the result
};

/// The keys that the changes at one Origin reach.
struct Slice {
  std::vector<std::size_t> outputs;  ///< the columns of the result that `Reached::values` has
  Reached reached;
};

class Slicer {
 public:
  /// Binds the query, with its views written out, against temporary tables that it removes again.
  static std::variant<Slicer, Obstacle> of(duck::Connection& connection, const Query& query, const Lookup& lookup);

  /// By Origin.
  [[nodiscard]] const std::vector<Use>& uses() const { return uses_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  /// Whether the result depends on this one at all.
  [[nodiscard]] bool reads(Origin origin) const { return steps_.root->origins.contains(origin); }

  /// `is_stored` tells which columns of the result the table holds as they are, and `inputs` is by Origin.
  [[nodiscard]] std::variant<Slice, Obstacle> slice(Origin origin, const std::vector<bool>& is_stored,
                                                    const std::vector<InputRows>& inputs) const;

  /// A query that gives the right rows inside a slice. It may give any rows outside it.
  [[nodiscard]] duck::Sql narrowed_to(duck::Connection& connection, const Keys& keys,
                                      const std::vector<InputRows>& inputs) const;

  /// The values of one column that the changes at `origin` can reach, however many rows must be read to know.
  [[nodiscard]] std::optional<Reached> values_reached(Origin origin, std::size_t output,
                                                      const std::vector<InputRows>& inputs) const;

  /// A condition on a row `t` at `origin` and a window from `w.start` to `w.end`, without which the query's filters
  /// keep the row out of that window. Nothing where none of them reads the window.
  [[nodiscard]] std::optional<duck::Sql> window_filter(Origin origin) const;

 private:
  Slicer() = default;
  [[nodiscard]] Expression output(std::size_t position) const;

  duck::Sql text_;  ///< with a name of its own for each Use
  std::vector<Use> uses_;
  Columns columns_;
  Steps steps_;
  std::vector<std::string> window_;
  Steps with_window_;  ///< in which the window's bounds are constants, and not unknown
};

}  // namespace hw::slice
