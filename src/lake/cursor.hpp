#pragma once

#include <optional>
#include <string>

#include "duck/database.hpp"
#include "project/strategy.hpp"

namespace hw::lake {

/// Whether `a` comes after `b`, both being values of `column`. Text that spells a time counts as that time, whatever
/// its offset. NULL where either is.
duck::Sql comes_after(const Column& column, const duck::Sql& a, const duck::Sql& b);

/// What ORDER BY takes to put the latest of such values first.
duck::Sql latest_first(const Column& column);

/// Where a table's cursor stands. It is read from the rows, so it commits and rolls back with them.
/// Infinity, NaN and the year 9999 stand for "never" and do not move it.
class Cursor {
 public:
  Cursor(duck::Connection& connection, const duck::Sql& table, Column column,
         const project::strategy::Overlap& overlap);

  [[nodiscard]] const Column& column() const { return column_; }
  [[nodiscard]] duck::Sql name() const { return duck::to_sql(duck::Identifier{column_.name}); }

  /// No row below this value, in the column's own order, is recent. Nothing where all are.
  [[nodiscard]] const std::optional<std::string>& bound() const { return bound_; }
  /// Whether a write looks at a row: its cursor is at least the highest stored one less the overlap, or NULL.
  [[nodiscard]] duck::Sql is_recent() const;
  [[nodiscard]] duck::Sql is_behind() const;
  /// Whether a value is past every stored one. Never NULL.
  [[nodiscard]] duck::Sql is_past_stored(const duck::Sql& value) const;

 private:
  [[nodiscard]] duck::Sql typed(const std::string& value) const;
  [[nodiscard]] duck::Sql is_ordinary(const duck::Sql& value) const;
  [[nodiscard]] duck::Sql less(const duck::Sql& value, const project::strategy::Overlap& overlap) const;

  Column column_;
  std::optional<std::string> highest_;
  std::optional<std::string> bound_;
  /// Of text that spells times: the latest of them.
  std::optional<std::string> latest_time_;
};

}  // namespace hw::lake
