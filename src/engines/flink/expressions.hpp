#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/flink/values.hpp"
#include "engines/spark/scalars.hpp"

namespace hw::engines::flink {

using duck::typed::Expression;
using duck::typed::Form;

/// The name of each column, by its position in the plan. Empty for one that has no value.
using Row = std::vector<std::string>;

/// Translates expressions over one row. Each method throws Unsupported.
class Expressions {
 public:
  Expressions(duck::Connection& connection, const std::string& timezone) : duckdb_(connection, timezone) {}

  /// A column's bare name where the value is that column's.
  std::string value(const Expression& expression, const Row& row);
  /// As `converted`, in the model's time zone.
  [[nodiscard]] std::string cast(const std::string& value, const Type& from, const Type& to) const;

  /// What DuckDB makes of an argument, which must be a constant other than NULL. A date is a number of days, and an
  /// interval is its months, days and microseconds.
  std::string constant(const Expression& call, std::size_t argument);
  /// A job knows no calendar but UTC's.
  void need_utc(const Type& type) const;
  std::string case_mapping(bool to_upper) { return duckdb_.case_mapping(to_upper); }

 private:
  std::string compute(const Expression& expression, const Row& row);
  std::optional<std::string> folded(const Expression& expression);
  std::string operation(const Expression& expression, const Row& row);

  spark::Scalars duckdb_;  ///< only to have DuckDB compute what reads no column
};

/// `name` is the plan's, such as COMPARE_EQUAL.
std::string comparison(std::string_view name, const std::string& left, const std::string& right, const Type& type);

std::string function_call(Expressions& expressions, const Expression& call, const Row& row);
/// Nothing where the call is not one of the functions that take dates and times.
std::optional<std::string> time_call(Expressions& expressions, const Expression& call, const Row& row);

}  // namespace hw::engines::flink
