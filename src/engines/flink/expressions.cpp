#include "engines/flink/expressions.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"

namespace hw::engines::flink {
namespace {

void refuse_the_clock(const Expression& expression) {
  if (expression.form == Form::Function &&
      contains_name({"now", "today", "current_date", "get_current_timestamp", "transaction_timestamp",
                     "get_current_time", "current_localtime", "current_localtimestamp"},
                    expression.name)) {
    throw spark::unsupported_call(expression, "a job has no one moment: use the message's `_timestamp`");
  }
  for (const auto& argument : expression.arguments) refuse_the_clock(argument);
}

/// DuckDB's NaN equals itself, and is greater than any number.
std::string compare_doubles(std::string_view symbol, const std::string& left, const std::string& right) {
  return fill("CASE WHEN $3 OR $4 THEN CAST($3 AS INT) $2 CAST($4 AS INT) ELSE $0 $2 $1 END",
              {left, right, std::string(symbol), is_nan(left), is_nan(right)});
}

/// Flink's COALESCE computes all of its arguments.
std::string first_present(const std::vector<std::string>& values) {
  if (values.size() == 1) return values[0];
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < values.size(); ++i) text += fill(" WHEN $0 IS NOT NULL THEN $0", {values[i]});
  return text + " ELSE " + values.back() + " END";
}

}  // namespace

std::string comparison(std::string_view name, const std::string& left, const std::string& right, const Type& type) {
  static const std::map<std::string_view, std::string_view> kSymbols = {
      {"COMPARE_EQUAL", "="},       {"COMPARE_NOTEQUAL", "<>"},          {"COMPARE_LESSTHAN", "<"},
      {"COMPARE_GREATERTHAN", ">"}, {"COMPARE_LESSTHANOREQUALTO", "<="}, {"COMPARE_GREATERTHANOREQUALTO", ">="}};
  if (name == "COMPARE_DISTINCT_FROM")
    return "(NOT " + comparison("COMPARE_NOT_DISTINCT_FROM", left, right, type) + ")";
  if (name == "COMPARE_NOT_DISTINCT_FROM") {
    return fill("CASE WHEN $0 IS NULL OR $1 IS NULL THEN $0 IS NULL AND $1 IS NULL ELSE $2 END",
                {left, right, comparison("COMPARE_EQUAL", left, right, type)});
  }
  if (!kSymbols.contains(name)) throw Unsupported(fmt::format("`{}`", lower(name.substr(name.find('_') + 1))));
  const std::string symbol(kSymbols.at(name));
  if (type.id == TypeId::Double) return compare_doubles(symbol, left, right);
  if (type.id == TypeId::Varchar && symbol != "=" && symbol != "<>")
    return fill("($0 $2 $1)", {as_bytes(left), as_bytes(right), symbol});
  return fill("($0 $2 $1)", {left, right, symbol});
}

void Expressions::need_utc(const Type& type) const {
  if (type.id == TypeId::TimestampTz && !duckdb_.is_utc()) {
    throw Unsupported("the calendar of a TIMESTAMPTZ in a time zone other than UTC",
                      "use `time_bucket`, which counts in UTC, or send the local time as a TIMESTAMP");
  }
}

std::string Expressions::cast(const std::string& value, const Type& from, const Type& to) const {
  if (from != to && from.id != TypeId::Varchar && from.id != TypeId::Null) {
    need_utc(from);
    need_utc(to);
  }
  return converted(value, from, to);
}

std::string Expressions::constant(const Expression& call, std::size_t argument) {
  const auto known = duckdb_.fold(call.arguments.at(argument));
  if (!known || !known->constant)
    throw spark::unsupported_call(call, fmt::format("its argument {} must be a constant, and not NULL", argument + 1));
  return *known->constant;
}

std::optional<std::string> Expressions::folded(const Expression& expression) {
  const Type& type = expression.type;
  const char kind = kind_of(type);
  const auto known = duckdb_.fold(expression);
  if (!known) return std::nullopt;
  if (!known->is_constant) throw Unsupported("a constant that DuckDB fails to compute", "correct it");
  if (!known->constant) return null_of(type);
  const std::string& text = *known->constant;
  if (kind == 's') return text_literal(text);
  if (kind == 'b') return upper(text);
  if (kind == 'f') {
    if (!is_digit(text.back())) throw Unsupported("a constant that is NaN or infinite", "use `isnan` or `isinf`");
    return number_literal(text, type);
  }
  const std::string digits = replace_all(text, ".", "");
  if (kind == 'h' && digits.size() - (digits.starts_with('-') ? 1 : 0) > 38) throw Unsupported("a number of 39 digits");
  if (kind == 'd' || kind == 't' || kind == 'z') {
    const std::int64_t days = parse_integer(digits).value_or(0) / (kind == 'd' ? 1 : kMicrosecondsOfDay);
    if (days < -719'162 || days > 2'932'896) throw Unsupported("a date or time outside the years 1 to 9999");
  }
  return number_literal(digits, type);
}

std::string Expressions::operation(const Expression& expression, const Row& row) {
  std::vector<std::string> parts;
  for (const auto& argument : expression.arguments) parts.push_back(value(argument, row));
  const std::string& name = expression.name;
  const Type& type = expression.arguments.at(0).type;
  if (expression.form == Form::Case) {
    std::string text = "CASE";
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) text += fill(" WHEN $0 THEN $1", {parts[i], parts[i + 1]});
    return text + " ELSE " + parts.back() + " END";
  }
  if (name.starts_with("CONJUNCTION_")) return "(" + join(parts, name == "CONJUNCTION_AND" ? " AND " : " OR ") + ")";
  if (name == "OPERATOR_NOT") return fill("(NOT $0)", parts);
  if (name == "OPERATOR_IS_NULL") return fill("($0 IS NULL)", parts);
  if (name == "OPERATOR_IS_NOT_NULL") return fill("($0 IS NOT NULL)", parts);
  if (name == "OPERATOR_COALESCE") return first_present(parts);
  if (name == "COMPARE_BETWEEN") {
    return fill("($0 AND $1)", {comparison("COMPARE_GREATERTHANOREQUALTO", parts[0], parts[1], type),
                                comparison("COMPARE_LESSTHANOREQUALTO", parts[0], parts[2], type)});
  }
  if (name != "COMPARE_IN" && name != "COMPARE_NOT_IN") return comparison(name, parts[0], parts.back(), type);
  std::vector<std::string> tests;
  for (std::size_t i = 1; i < parts.size(); ++i) tests.push_back(comparison("COMPARE_EQUAL", parts[0], parts[i], type));
  return fill(name == "COMPARE_IN" ? "($0)" : "(NOT ($0))", {join(tests, " OR ")});
}

std::string Expressions::compute(const Expression& expression, const Row& row) {
  if (expression.form == Form::Column) {
    if (row.at(expression.column).empty()) throw Unsupported("`rowid`");
    return row[expression.column];
  }
  if (expression.form == Form::Unknown) throw Unsupported(expression.name);
  refuse_the_clock(expression);
  if (auto known = folded(expression)) return std::move(*known);
  if (expression.form == Form::Operator || expression.form == Form::Case) return operation(expression, row);
  if (expression.form == Form::Function) return function_call(*this, expression, row);
  if (expression.is_try) throw Unsupported("TRY_CAST", "test the value in a CASE, and cast it there");
  const Expression& inner = expression.arguments.at(0);
  return cast(value(inner, row), inner.type, expression.type);
}

std::string Expressions::value(const Expression& expression, const Row& row) {
  try {
    return compute(expression, row);
  } catch (Unsupported& problem) {
    if (!problem.offset) problem.offset = expression.offset;
    throw;
  }
}

}  // namespace hw::engines::flink
