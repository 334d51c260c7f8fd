#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duck/typed_plan.hpp"
#include "engines/spark/translate.hpp"

namespace hw::engines::spark {

using duck::typed::Expression;
using duck::typed::Form;

/// A Spark expression of the type that stands for DuckDB's. It is empty for a column that has no value on Spark.
struct Value {
  std::string sql;
  /// A cheaper expression that is true for the same rows, but may be false where `sql` is NULL.
  std::string if_true;
  std::optional<std::string> constant;  ///< as DuckDB prints it; nothing for NULL too
  bool is_column = false;
  bool is_constant = false;
};
using Values = std::vector<Value>;

/// The only way for a user's text into Spark SQL.
std::string literal(std::string_view text);
std::string cast(std::string_view value, const Type& type);

/// A letter for each argument: b BOOLEAN, i an integer of up to 64 bits, h HUGEINT, n DECIMAL, f FLOAT or DOUBLE,
/// s VARCHAR, x BLOB, d DATE, t TIMESTAMP, z TIMESTAMPTZ, v INTERVAL.
std::string signature(const Expression& call);
/// `pattern` lists the letters that each argument may have, between spaces. `*` is any, and `...` repeats the last.
bool matches(std::string_view pattern, std::string_view signature);

/// "`name` of INTEGER and VARCHAR".
Unsupported unsupported_call(const Expression& call, std::string help = "");

/// How to write the functions in `names` where their arguments fit `arguments`, as `matches` has it.
struct Rule {
  std::string_view names;
  std::string_view arguments;
  std::string_view pattern;
  std::string_view if_distinct;  ///< of an aggregate, where DISTINCT needs another pattern
};

/// The first that fits the call. Throws Unsupported where none does.
const Rule& find_rule(const std::vector<Rule>& rules, const Expression& call);

/// Translates expressions over one row.
class Scalars {
 public:
  Scalars(duck::Connection& connection, std::string timezone)
      : connection_(connection), timezone_(std::move(timezone)) {}

  Value value(const Expression& expression, const Values& row);
  /// For WHERE and ON, where NULL and false mean the same.
  std::string condition(const Expression& expression, const Values& row);

  /// `pattern` with each `$0` to `$9` filled in, and `$*` with them all. A long argument is not written out twice.
  std::string fill(std::string_view pattern, const std::vector<std::string>& arguments);
  /// A name that the query does not use yet.
  std::string fresh(std::string_view prefix);

  /// Spark's session is in UTC. These go between an instant and its wall time in the query's zone.
  std::string to_wall_time(const std::string& instant);
  std::string to_instant(const std::string& wall_time);
  [[nodiscard]] bool is_utc() const { return timezone_ == "UTC"; }

  /// What DuckDB makes of an expression that reads no column. Nothing for any other.
  std::optional<Value> fold(const Expression& expression);
  /// Two literals: each letter that DuckDB's `upper` or `lower` changes, and what it makes of each.
  std::string case_mapping(bool to_upper);

 private:
  Value compute(const Expression& expression, const Values& row);

  duck::Connection& connection_;
  std::string timezone_;
  std::map<std::string, Value> folded_;
  std::size_t names_ = 0;
};

/// Each of these throws Unsupported, and its result still needs a cast to the expression's type.
std::string translate_cast(Scalars& scalars, const Expression& cast, const std::string& value);
std::string translate_function(Scalars& scalars, const Expression& call, const Values& row);
/// Nothing where the call is not one of the functions that take dates and times.
std::optional<std::string> translate_time_function(Scalars& scalars, const Expression& call, const Values& row);

/// A DOUBLE rounded half away from zero.
std::string round_double(Scalars& scalars, const std::string& value);

}  // namespace hw::engines::spark
