#include "slice/expressions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace hw::slice {
namespace {

using duck::Sql;
using duck::sql;
using duck::typed::Form;

/// Substituting through a chain of projections can double an expression at each one.
constexpr std::size_t kMostParts = 400;
/// Two time zones are less than this far apart.
constexpr int kDaysOfZones = 2;

std::size_t count_parts(const Expression& expression) {
  std::size_t parts = 1;
  for (const auto& argument : expression.arguments) parts += count_parts(argument);
  return parts;
}

const std::map<std::string_view, duck::Pattern>& infix_operators() {
  static const std::map<std::string_view, duck::Pattern> kOperators = {
      {"COMPARE_EQUAL", duck::Pattern(" = ")},
      {"COMPARE_NOTEQUAL", duck::Pattern(" <> ")},
      {"COMPARE_LESSTHAN", duck::Pattern(" < ")},
      {"COMPARE_GREATERTHAN", duck::Pattern(" > ")},
      {"COMPARE_LESSTHANOREQUALTO", duck::Pattern(" <= ")},
      {"COMPARE_GREATERTHANOREQUALTO", duck::Pattern(" >= ")},
      {"COMPARE_DISTINCT_FROM", duck::Pattern(" IS DISTINCT FROM ")},
      {"COMPARE_NOT_DISTINCT_FROM", duck::Pattern(" IS NOT DISTINCT FROM ")},
      {"CONJUNCTION_AND", duck::Pattern(" AND ")},
      {"CONJUNCTION_OR", duck::Pattern(" OR ")}};
  return kOperators;
}

/// Each takes its first argument, and then the others as a list.
const std::map<std::string_view, duck::Pattern>& other_operators() {
  static const std::map<std::string_view, duck::Pattern> kOperators = {
      {"OPERATOR_NOT", duck::Pattern("(NOT {0})")},
      {"OPERATOR_IS_NULL", duck::Pattern("({0} IS NULL)")},
      {"OPERATOR_IS_NOT_NULL", duck::Pattern("({0} IS NOT NULL)")},
      {"COMPARE_IN", duck::Pattern("({0} IN ({1}))")},
      {"COMPARE_NOT_IN", duck::Pattern("({0} NOT IN ({1}))")},
      {"OPERATOR_COALESCE", duck::Pattern("coalesce({0}, {1})")}};
  return kOperators;
}

/// Functions that keep all of their arguments in the plan, and that bind to themselves again.
bool is_plain_function(const std::string& name) {
  static const std::vector<std::string> kListed = split(
      "+ - * / // % abs ceil ceiling floor round trunc sign greatest least "
      "|| concat concat_ws lower upper lcase ucase trim ltrim rtrim length len left right substring substr replace "
      "lpad rpad reverse split_part md5 sha1 sha256 hash starts_with ends_with contains ~~ !~~ ~~* !~~* "
      "->> json_extract_string monthname dayname "
      "regexp_extract regexp_replace strftime strptime struct_extract array_extract list_extract string_split "
      "date_trunc datetrunc date_part datepart date_diff datediff time_bucket last_day make_date timezone epoch "
      "year quarter month week weekofyear yearweek isoyear day dayofmonth dayofweek dayofyear isodow hour minute "
      "to_years to_months to_weeks to_days to_hours to_minutes to_seconds to_timestamp",
      ' ');
  static const std::set<std::string> kNames(kListed.begin(), kListed.end());
  return kNames.contains(name);
}

bool can_name(const Type& type) {
  return !is_nested(type.id) && type.id != TypeId::Enum && type.id != TypeId::Other && type.id != TypeId::Null &&
         type.detail.empty();
}

Sql write_case(const std::vector<Sql>& parts) {
  std::vector<Sql> branches;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
    branches.push_back(sql("WHEN {} THEN {}", parts[i], parts[i + 1]));
  return sql("CASE {} ELSE {} END", duck::join(branches, " "), parts.back());
}

/// The longest that a unit of `date_trunc` lasts.
std::optional<int> days_in(const Expression& unit) {
  static const std::map<std::string, int> kDays = {{"second", 1}, {"minute", 1}, {"hour", 1},     {"day", 1},
                                                   {"week", 7},   {"month", 31}, {"quarter", 92}, {"year", 366}};
  const auto found = unit.form == Form::Constant && unit.constant ? kDays.find(lower(*unit.constant)) : kDays.end();
  return found == kDays.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Expression column_at(std::size_t position, const Type& type) {
  return {.form = Form::Column, .type = type, .column = position};
}

bool is_column(const Expression& expression) { return expression.form == Form::Column; }

bool is_same(const Expression& a, const Expression& b) {
  if (is_column(a) && is_column(b)) return a.column == b.column;
  return a.form == b.form && a.form != Form::Unknown && a.name == b.name && a.type == b.type &&
         a.constant == b.constant && a.is_try == b.is_try && !a.hides_arguments && !b.hides_arguments &&
         std::ranges::equal(a.arguments, b.arguments, is_same);
}

bool reads_columns(const Expression& expression, std::size_t from, std::size_t to) {
  if (is_column(expression)) return expression.column >= from && expression.column < to;
  return std::ranges::any_of(expression.arguments, [&](const auto& part) { return reads_columns(part, from, to); });
}

Expression rewritten(const Expression& expression,
                     const std::function<std::optional<Expression>(const Expression&)>& replacement) {
  if (auto replaced = replacement(expression)) return std::move(*replaced);
  Expression result = expression;
  for (auto& argument : result.arguments) argument = rewritten(argument, replacement);
  return result;
}

Expression substituted(const Expression& expression, const Expressions& columns) {
  Expression result = rewritten(expression, [&](const Expression& part) {
    if (!is_column(part)) return std::optional<Expression>();
    Expression column = part.column < columns.size() ? columns[part.column] : Expression{};
    column.type = part.type;
    return std::optional(std::move(column));
  });
  return count_parts(result) > kMostParts ? Expression{} : result;
}

Expression shifted(const Expression& expression, std::ptrdiff_t by) {
  return rewritten(expression, [&](const Expression& part) {
    return is_column(part) ? std::optional(column_at(part.column + by, part.type)) : std::nullopt;
  });
}

Expressions conjuncts(const Expression& condition) {
  if (condition.form != Form::Operator || condition.name != "CONJUNCTION_AND") return {condition};
  Expressions all;
  for (const auto& part : condition.arguments) {
    for (auto& conjunct : conjuncts(part)) all.push_back(std::move(conjunct));
  }
  return all;
}

bool is_on_calendar(const Type& type) { return type.id == TypeId::Date || is_timestamp(type.id); }

bool has_exact_equality(const Type& type) {
  constexpr TypeId kOthers[] = {TypeId::Boolean, TypeId::Decimal, TypeId::Varchar,
                                TypeId::Blob,    TypeId::Uuid,    TypeId::Time};
  return type.detail.empty() &&
         (is_integer(type.id) || is_on_calendar(type) || std::ranges::find(kOthers, type.id) != std::end(kOthers));
}

bool can_write(const Expression& expression) {
  if (expression.hides_arguments || !std::ranges::all_of(expression.arguments, can_write)) return false;
  switch (expression.form) {
    case Form::Column:
    case Form::Case:
      return true;
    case Form::Constant:
      return expression.type.id == TypeId::Null || can_name(expression.type);
    case Form::Cast:
      return can_name(expression.type);
    case Form::Operator:
      return infix_operators().contains(expression.name) ||
             (other_operators().contains(expression.name) &&
              (expression.name != "OPERATOR_COALESCE" || expression.arguments.size() > 1));
    case Form::Function:
      return is_plain_function(expression.name);
    case Form::Aggregate:
    case Form::Window:
    case Form::Unknown:
      break;
  }
  return false;
}

Sql write_sql(const Expression& expression, const std::function<Sql(std::size_t)>& column) {
  if (is_column(expression)) return column(expression.column);
  if (expression.form == Form::Constant) {
    if (expression.type.id == TypeId::Null) return sql("NULL");
    const Sql value = expression.constant ? duck::to_sql(duck::Literal{*expression.constant}) : sql("NULL");
    return sql("CAST({} AS {})", value, expression.type);
  }
  std::vector<Sql> parts;
  for (const auto& argument : expression.arguments) parts.push_back(write_sql(argument, column));
  if (expression.form == Form::Cast) {
    return sql("{}({} AS {})", expression.is_try ? sql("TRY_CAST") : sql("CAST"), parts.at(0), expression.type);
  }
  if (expression.form == Form::Case) return write_case(parts);
  if (expression.form == Form::Function) {
    // With its catalog, so that no macro of the project's stands in for it.
    const Sql call = sql("system.main.{}({})", duck::Identifier{expression.name}, duck::join(parts));
    return can_name(expression.type) ? sql("CAST({} AS {})", call, expression.type) : call;
  }
  if (const auto infix = infix_operators().find(expression.name); infix != infix_operators().end()) {
    return sql("({})", duck::join(parts, infix->second));
  }
  return duck::substitute(other_operators().at(expression.name),
                          {parts.at(0), duck::join({parts.begin() + 1, parts.end()})});
}

Sql write_tolerant_sql(const Expression& expression, const std::function<Sql(std::size_t)>& column) {
  const Sql written = write_sql(expression, column);
  return is_column(expression) ? written : sql("TRY({})", written);
}

std::optional<Rounded> as_rounded(const Expression& expression) {
  if (is_column(expression)) return Rounded{&expression};
  if (expression.arguments.empty()) return std::nullopt;
  const Expression& inner = expression.arguments.back();
  std::optional<int> days;
  if (expression.form == Form::Cast && is_integer(expression.type.id) && is_integer(inner.type.id)) {
    days = 0;
  } else if (is_on_calendar(expression.type) && is_on_calendar(inner.type)) {
    const bool truncates = expression.name == "date_trunc" || expression.name == "datetrunc";
    if (expression.form == Form::Cast) days = 1;
    if (expression.form == Form::Function && truncates) days = days_in(expression.arguments.front());
    if (days) *days += kDaysOfZones;
  }
  auto rounded = days ? as_rounded(inner) : std::nullopt;
  if (rounded) rounded->days += *days;
  return rounded;
}

}  // namespace hw::slice
