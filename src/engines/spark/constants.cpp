// DuckDB itself evaluates whatever reads no column, so any function may make a constant, and `now()` is one instant.

#include <fmt/core.h>

#include "base/text.hpp"
#include "engines/spark/scalars.hpp"

namespace hw::engines::spark {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

bool differs_by_row(const std::string& function) {
  return contains_name({"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval", "setseed",
                        "sleep_ms", "write_log", "stats", "error"},
                       function);
}

std::optional<Sql> as_duckdb_sql(const Expression& expression) {
  const Type& type = expression.type;
  if (expression.form == Form::Constant) {
    if (!expression.constant) return type.id == TypeId::Null ? sql("NULL") : sql("CAST(NULL AS {})", type);
    return sql("CAST({} AS {})", Literal{*expression.constant}, type);
  }
  const bool is_call = expression.form == Form::Function;
  if (is_call ? expression.hides_arguments || differs_by_row(expression.name) : expression.form != Form::Cast)
    return {};
  std::vector<Sql> arguments;
  for (const auto& argument : expression.arguments) {
    auto text = as_duckdb_sql(argument);
    if (!text) return std::nullopt;
    arguments.push_back(std::move(*text));
  }
  const Sql inner =
      is_call ? sql("system.main.{}({})", duck::Identifier{expression.name}, duck::join(arguments)) : arguments.at(0);
  return expression.is_try ? sql("TRY_CAST({} AS {})", inner, type) : sql("CAST({} AS {})", inner, type);
}

/// What to ask DuckDB for, of the value `v`, and how Spark makes the value of the answer.
std::pair<Sql, std::string_view> exact_form(TypeId id) {
  switch (id) {
    case TypeId::Date:
      return {sql("CASE WHEN isfinite(v) THEN v - DATE '1970-01-01' END"), "date_from_unix_date(CAST($0 AS INT))"};
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return {sql("CASE WHEN isfinite(v) THEN epoch_us(v) END"), "timestamp_micros(CAST($0 AS BIGINT))"};
    case TypeId::Blob:
      return {sql("hex(v)"), "unhex($0)"};
    case TypeId::Float:
    case TypeId::Double:
      return {sql("CASE WHEN isnan(v) THEN 'NaN' ELSE CAST(v AS VARCHAR) END"), "$0"};
    case TypeId::Interval:
      return {sql("concat_ws(' ', year(v) * 12 + month(v), day(v), (hour(v) * 60 + minute(v)) * 60000000 + "
                  "microsecond(v))"),
              ""};
    default:
      return {sql("v"), "$0"};
  }
}

}  // namespace

std::string Scalars::case_mapping(bool to_upper) {
  // Only Unicode's first two planes have letters with case. The gap is its surrogates.
  static const duck::Table kMappings = connection_.query(sql(
      "SELECT string_agg(a, '' ORDER BY a), string_agg(b, '' ORDER BY a) FROM (SELECT chr(CAST(i AS INTEGER)) AS a, "
      "unnest([0, 1]) AS way, unnest([lower(a), upper(a)]) AS b FROM range(1, 131072) t(i) "
      "WHERE i NOT BETWEEN 55296 AND 57343) WHERE a <> b GROUP BY way ORDER BY way"));
  const duck::Row& row = kMappings.rows.at(to_upper ? 1 : 0);
  return literal(row.text(0)) + ", " + literal(row.text(1));
}

std::optional<Value> Scalars::fold(const Expression& expression) {
  const Type& type = expression.type;
  const Expression& inner = expression.form == Form::Cast ? expression.arguments.at(0) : expression;
  if (inner.form == Form::Constant && inner.type == type && (is_integer(type.id) || type.id == TypeId::Varchar)) {
    return Value{cast(inner.constant ? literal(*inner.constant) : "NULL", type), "", inner.constant, false, true};
  }
  const auto text = as_duckdb_sql(expression);
  if (!text) return std::nullopt;
  if (const auto known = folded_.find(text->text()); known != folded_.end()) return known->second;

  const auto [asked, pattern] = exact_form(type.id);
  Value result{.is_constant = true};
  try {
    const duck::Row row =
        connection_.query(sql("SELECT CAST({} AS VARCHAR), v IS NULL FROM (SELECT {} AS v)", asked, *text)).rows.at(0);
    if (!row.boolean(1) && row.is_null(0)) throw Unsupported("an infinite " + to_string(type));
    if (!row.boolean(1)) result.constant = row.text(0);
    // An interval is only ever taken apart: months, days and microseconds.
    if (type.id != TypeId::Interval)
      result.sql = cast(result.constant ? fill(pattern, {literal(*result.constant)}) : "NULL", type);
  } catch (const duck::QueryFailure& failure) {
    connection_.execute(sql("ROLLBACK; BEGIN"));
    if (failure.error.type == "binder" || failure.error.type == "catalog") return std::nullopt;
    // It may be in a branch that no row takes.
    result = {cast(fmt::format("raise_error({})", literal(failure.error.message)), type)};
  }
  return folded_[text->text()] = result;
}

}  // namespace hw::engines::spark
