#include "engines/spark/scalars.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hw::engines::spark {
namespace {

/// A lambda costs Spark its generated code, so short arguments are repeated instead.
constexpr std::size_t kLongestRepeated = 600;

struct SparkType {
  char letter;
  std::string_view name;
};

const std::map<TypeId, SparkType> kTypes = {{TypeId::Null, {'i', "INT"}},
                                            {TypeId::Boolean, {'b', "BOOLEAN"}},
                                            {TypeId::TinyInt, {'i', "TINYINT"}},
                                            {TypeId::SmallInt, {'i', "SMALLINT"}},
                                            {TypeId::Integer, {'i', "INT"}},
                                            {TypeId::BigInt, {'i', "BIGINT"}},
                                            {TypeId::HugeInt, {'h', "DECIMAL(38,0)"}},
                                            {TypeId::Decimal, {'n', "DECIMAL"}},
                                            {TypeId::Float, {'f', "FLOAT"}},
                                            {TypeId::Double, {'f', "DOUBLE"}},
                                            {TypeId::Varchar, {'s', "STRING"}},
                                            {TypeId::Blob, {'x', "BINARY"}},
                                            {TypeId::Date, {'d', "DATE"}},
                                            {TypeId::Timestamp, {'t', "TIMESTAMP_NTZ"}},
                                            {TypeId::TimestampTz, {'z', "TIMESTAMP_LTZ"}}};

const std::map<std::string_view, std::string_view> kOperators = {
    {"COMPARE_EQUAL", "($0 = $1)"},
    {"COMPARE_NOTEQUAL", "($0 <> $1)"},
    {"COMPARE_LESSTHAN", "($0 < $1)"},
    {"COMPARE_LESSTHANOREQUALTO", "($0 <= $1)"},
    {"COMPARE_GREATERTHAN", "($0 > $1)"},
    {"COMPARE_GREATERTHANOREQUALTO", "($0 >= $1)"},
    {"COMPARE_NOT_DISTINCT_FROM", "($0 <=> $1)"},
    {"COMPARE_DISTINCT_FROM", "(NOT ($0 <=> $1))"},
    {"COMPARE_BETWEEN", "($0 BETWEEN $1 AND $2)"},
    {"OPERATOR_NOT", "(NOT $0)"},
    {"OPERATOR_IS_NULL", "($0 IS NULL)"},
    {"OPERATOR_IS_NOT_NULL", "($0 IS NOT NULL)"},
    {"OPERATOR_COALESCE", "coalesce($*)"},
};

std::string conjunction(const Expression& expression, const std::vector<std::string>& parts) {
  return "(" + join(parts, expression.name == "CONJUNCTION_AND" ? " AND " : " OR ") + ")";
}

std::string translate_operator(Scalars& scalars, const Expression& expression, const Values& row) {
  std::vector<std::string> parts;
  for (const auto& argument : expression.arguments) parts.push_back(scalars.value(argument, row).sql);
  const std::string& name = expression.name;
  if (name.starts_with("CONJUNCTION_")) return conjunction(expression, parts);
  if (name == "COMPARE_IN" || name == "COMPARE_NOT_IN") {
    return fmt::format("({} {} ({}))", parts[0], name == "COMPARE_IN" ? "IN" : "NOT IN",
                       join({parts.begin() + 1, parts.end()}, ", "));
  }
  if (!kOperators.contains(name)) throw Unsupported(fmt::format("`{}`", lower(name.substr(name.find('_') + 1))));
  return scalars.fill(kOperators.at(name), parts);
}

std::string translate_case(Scalars& scalars, const Expression& expression, const Values& row) {
  const auto& parts = expression.arguments;
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
    text += " WHEN " + scalars.condition(parts[i], row);
    text += " THEN " + scalars.value(parts[i + 1], row).sql;
  }
  return text + " ELSE " + scalars.value(parts.back(), row).sql + " END";
}

}  // namespace

std::string type_name(const Type& type) {
  if (!kTypes.contains(type.id) || !type.detail.empty()) {
    throw Unsupported(type.id == TypeId::Varchar ? "a collation" : "a value of type " + to_string(type),
                      "cast it in a model upstream that runs on DuckDB, such as a view");
  }
  if (type.id == TypeId::Decimal) return fmt::format("DECIMAL({},{})", type.width, type.scale);
  return std::string(kTypes.at(type.id).name);
}

std::string literal(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // Spark fills in `${name}` even inside quotes.
    const bool is_special = byte < ' ' || c == '\'' || c == '$';
    quoted += is_special ? fmt::format("\\u{:04X}", byte) : std::string(c == '\\' ? 2 : 1, c);
  }
  return quoted + "'";
}

std::string cast(std::string_view value, const Type& type) {
  return fmt::format("CAST({} AS {})", value, type_name(type));
}

std::string signature(const Expression& call) {
  std::string letters;
  for (const auto& argument : call.arguments) {
    const TypeId id = argument.type.id;
    const char other = id == TypeId::Interval ? 'v' : '?';
    letters += kTypes.contains(id) ? kTypes.at(id).letter : other;
  }
  return letters;
}

bool matches(std::string_view pattern, std::string_view signature) {
  std::vector<std::string> places = pattern.empty() ? std::vector<std::string>() : split(pattern, ' ');
  if (pattern.ends_with("...")) {
    places.pop_back();
    places.resize(std::max(places.size(), signature.size()), std::string(places.back()));
  }
  return std::ranges::equal(places, signature, [](const std::string& letters, char letter) {
    return letters == "*" || letters.find(letter) != std::string::npos;
  });
}

const Rule& find_rule(const std::vector<Rule>& rules, const Expression& call) {
  if (call.form == Form::Unknown) throw Unsupported(call.name);
  const auto rule = std::ranges::find_if(rules, [&](const Rule& candidate) {
    return contains_name(split(candidate.names, ' '), call.name) && matches(candidate.arguments, signature(call));
  });
  if (rule == rules.end()) throw unsupported_call(call);
  return *rule;
}

Unsupported unsupported_call(const Expression& call, std::string help) {
  std::vector<std::string> types;
  for (const auto& argument : call.arguments) types.push_back(to_string(argument.type));
  const std::string name = call.name.starts_with("WINDOW_") ? lower(call.name.substr(7)) : call.name;
  Unsupported problem(fmt::format("`{}({})`", name, join(types, ", ")), std::move(help));
  problem.word = name;
  problem.offset = call.offset;
  return problem;
}

std::string Scalars::fresh(std::string_view prefix) { return fmt::format("{}{}", prefix, ++names_); }

std::string Scalars::fill(std::string_view pattern, const std::vector<std::string>& arguments) {
  std::vector<std::string> shown = arguments;
  std::string lambda;
  for (std::size_t i = 0; i < arguments.size() && lambda.empty(); ++i) {
    const std::string mark = fmt::format("${}", i);
    if (arguments[i].size() > kLongestRepeated && pattern.find(mark) != pattern.rfind(mark)) lambda = fresh("v");
  }
  for (std::size_t i = 0; i < arguments.size() && !lambda.empty(); ++i) shown[i] = fmt::format("{}.a{}", lambda, i);
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
      continue;
    }
    ++i;
    text += pattern[i] == '*' ? join(shown, ", ") : shown.at(pattern[i] - '0');
  }
  if (lambda.empty()) return text;
  for (std::size_t i = 0; i < arguments.size(); ++i) shown[i] = fmt::format("{} AS a{}", arguments[i], i);
  return fmt::format("transform(array(struct({})), {} -> {})[0]", join(shown, ", "), lambda, text);
}

Value Scalars::compute(const Expression& expression, const Values& row) {
  if (expression.form == Form::Column) {
    const Value& column = row.at(expression.column);
    if (column.sql.empty()) throw Unsupported("`rowid`");
    return column;
  }
  if (expression.form == Form::Unknown) throw Unsupported(expression.name);
  if (auto folded = fold(expression)) return std::move(*folded);
  if (expression.form == Form::Operator) return {translate_operator(*this, expression, row)};
  if (expression.form == Form::Case) return {cast(translate_case(*this, expression, row), expression.type)};
  if (expression.form == Form::Function) return {cast(translate_function(*this, expression, row), expression.type)};
  Value inner = value(expression.arguments.at(0), row);
  if (expression.arguments[0].type == expression.type) return inner;
  return {cast(translate_cast(*this, expression, inner.sql), expression.type)};
}

Value Scalars::value(const Expression& expression, const Values& row) {
  try {
    Value result = compute(expression, row);
    type_name(expression.type);
    return result;
  } catch (Unsupported& problem) {
    if (!problem.offset) problem.offset = expression.offset;
    throw;
  }
}

std::string Scalars::condition(const Expression& expression, const Values& row) {
  if (expression.form == Form::Operator && expression.name.starts_with("CONJUNCTION_")) {
    std::vector<std::string> parts;
    for (const auto& argument : expression.arguments) parts.push_back(condition(argument, row));
    return conjunction(expression, parts);
  }
  const Value result = value(expression, row);
  return result.if_true.empty() ? result.sql : result.if_true;
}

std::string Scalars::to_wall_time(const std::string& instant) {
  const std::string utc = cast(instant, {TypeId::Timestamp});
  return is_utc() ? utc : fmt::format("convert_timezone('UTC', {}, {})", literal(timezone_), utc);
}

std::string Scalars::to_instant(const std::string& wall_time) {
  if (is_utc()) return cast(wall_time, {TypeId::TimestampTz});
  // Of a wall time that comes twice, Java takes the first and DuckDB the second, which has the next day's offset.
  const std::string later = "convert_timezone($1, 'UTC', $0 + INTERVAL 1 DAY) - INTERVAL 1 DAY";
  const std::string pattern =
      fmt::format("IF(convert_timezone('UTC', $1, {0}) = $0, {0}, convert_timezone($1, 'UTC', $0))", later);
  return cast(fill(pattern, {wall_time, literal(timezone_)}), {TypeId::TimestampTz});
}

}  // namespace hw::engines::spark
