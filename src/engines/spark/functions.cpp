// Numbers and text. Each rule needs a case in tests/spark_cases.py, which runs on both engines.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/spark/scalars.hpp"

namespace hw::engines::spark {
namespace {

// In a pattern, `$s` stands for the characters that DuckDB trims. It is empty where `translate_special` has the rule.
// Spark's `floor` and `ceil` make a BIGINT of a DOUBLE, and it fails on division by zero.
const std::vector<Rule> kRules = {
    {"+", "ihnf ihnf", "($0 + $1)"},
    {"-", "ihnf ihnf", "($0 - $1)"},
    {"*", "ihnf ihnf", "($0 * $1)"},
    {"-", "ihnf", "(- $0)"},
    {"/", "f f", "IF($1 = 0, $0 * pow($1, -1), $0 / $1)"},
    {"//", "i i", "($0 div nullif($1, 0))"},
    {"%", "ihn ihn", "($0 % nullif($1, 0))"},
    {"%", "f f", "IF($1 = 0, $0 * double('NaN'), $0 % $1)"},
    {"&", "i i", "($0 & $1)"},
    {"|", "i i", "($0 | $1)"},
    {"xor", "i i", "($0 ^ $1)"},
    {"abs", "ihnf", "abs($0)"},
    {"sign", "ihf", "CASE WHEN isnan($0) THEN 0 ELSE signum($0) END"},
    {"floor", "n", "floor($0)"},
    {"ceil ceiling", "n", "ceil($0)"},
    {"trunc", "n", "($0 - $0 % 1)"},
    {"floor", "f", "IF(rint($0) > $0, rint($0) - 1, rint($0))"},
    {"ceil ceiling", "f", "IF(rint($0) < $0, rint($0) + 1, rint($0))"},
    {"trunc", "f", "IF(abs(rint($0)) > abs($0), rint($0) - signum($0), rint($0))"},
    {"round", "ihnf", ""},
    {"round", "ihnf i", ""},
    {"sqrt", "f", "IF($0 < 0, raise_error('cannot take square root of a negative number'), sqrt($0))"},
    {"ln", "f", "IF($0 <= 0, raise_error('cannot take logarithm of zero or less'), ln($0))"},
    {"log log10", "f", "IF($0 <= 0, raise_error('cannot take logarithm of zero or less'), log10($0))"},
    {"exp", "f", "exp($0)"},
    {"pow power ** ^", "f f",
     "IF($0 = 1 OR $0 = -1 AND abs($1) = double('inf'), IF($1 IS NULL, NULL, 1), pow($0, $1))"},
    {"isnan", "f", "($0 = double('NaN'))"},
    {"isinf", "f", "(abs($0) = double('inf'))"},
    {"isfinite", "f", "(abs($0) < double('inf'))"},
    {"greatest", "* * ...", "greatest($*)"},
    {"least", "* * ...", "least($*)"},
    {"error", "s", "IF($0 IS NULL, NULL, raise_error($0))"},

    {"||", "s s", "concat($0, $1)"},
    {"concat", "s ...", "concat_ws('', $*)"},
    {"concat_ws", "s s ...", "concat_ws($*)"},
    {"length len", "s", "length($0)"},
    {"strlen", "s", "octet_length($0)"},
    {"lower lcase", "s", ""},
    {"upper ucase", "s", ""},
    {"trim", "s", "TRIM(BOTH $s FROM $0)"},
    {"ltrim", "s", "TRIM(LEADING $s FROM $0)"},
    {"rtrim", "s", "TRIM(TRAILING $s FROM $0)"},
    {"trim", "s s", "TRIM(BOTH $1 FROM $0)"},
    {"ltrim", "s s", "TRIM(LEADING $1 FROM $0)"},
    {"rtrim", "s s", "TRIM(TRAILING $1 FROM $0)"},
    {"left", "s i", "left($0, CAST(IF($1 < 0, length($0) + $1, $1) AS INT))"},
    {"right", "s i", "right($0, CAST(IF($1 < 0, length($0) + $1, $1) AS INT))"},
    {"substring substr", "s i", "substring($0, CAST($1 AS INT))"},
    {"substring substr", "s i i", ""},
    {"replace", "s s s", "replace($0, $1, $2)"},
    {"repeat", "s i", "repeat($0, CAST($1 AS INT))"},
    {"lpad", "s i s", "lpad($0, CAST($1 AS INT), IF($2 = '' AND length($0) < $1, raise_error('no padding'), $2))"},
    {"rpad", "s i s", "rpad($0, CAST($1 AS INT), IF($2 = '' AND length($0) < $1, raise_error('no padding'), $2))"},
    {"starts_with prefix ^@", "s s", "startswith($0, $1)"},
    {"ends_with suffix", "s s", "endswith($0, $1)"},
    {"contains", "s s", "contains($0, $1)"},
    {"instr strpos position", "s s", "instr($0, $1)"},
    {"~~", "s s", R"(($0 LIKE replace($1, '\\', '\\\\')))"},
    {"!~~", "s s", R"(($0 NOT LIKE replace($1, '\\', '\\\\')))"},
    {"~~* !~~*", "s s", ""},
    {"md5", "sx", "md5($0)"},
    {"sha256", "sx", "sha2($0, 256)"},
};

/// Unicode's space separators.
constexpr std::string_view kSpaces =
    R"(' \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F\u3000')";

std::optional<std::int64_t> constant_integer(const Value& value) { return parse_integer(value.constant.value_or("")); }

std::string translate_round(Scalars& scalars, const Expression& call, const Values& arguments) {
  constexpr int kExactPowersOfTen = 22;
  const auto places = arguments.size() == 1 ? 0 : constant_integer(arguments[1]);
  if (!places || *places < 0 || *places > kExactPowersOfTen)
    throw unsupported_call(call, "round to a constant number of places, from 0 to 22");
  const std::string& value = arguments[0].sql;
  if (signature(call)[0] != 'f') return fmt::format("round({}, {})", value, *places);
  std::string rounded = round_double(scalars, fmt::format("({} * 1E{})", value, *places));
  if (*places == 0) return rounded;
  return scalars.fill("IF(abs($0 * $2) < double('inf'), $1 / $2, $0)", {value, rounded, fmt::format("1E{}", *places)});
}

std::string translate_substring(Scalars& scalars, const Values& arguments) {
  const bool is_plain = constant_integer(arguments[1]) > 0 && constant_integer(arguments[2]) >= 0;
  // DuckDB's answer for the other positions depends on whether the text is all ASCII.
  return scalars.fill(is_plain ? "substring($0, CAST($1 AS INT), CAST($2 AS INT))"
                               : "CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL THEN NULL "
                                 "WHEN $2 < 0 OR $1 < -length($0) THEN raise_error('on Spark, substring takes no "
                                 "negative length and no start before the text') "
                                 "ELSE substring($0, CAST($1 AS INT), CAST(IF($1 = 0, $2 - 1, $2) AS INT)) END",
                      {arguments[0].sql, arguments[1].sql, arguments[2].sql});
}

/// ILIKE is LIKE in lower case.
Expression as_like(Expression call) {
  call.name.pop_back();
  for (auto& argument : call.arguments)
    argument = {.form = Form::Function, .name = "lower", .type = argument.type, .arguments = {argument}};
  return call;
}

std::string translate_special(Scalars& scalars, const Expression& call, const Values& arguments) {
  if (call.name == "round") return translate_round(scalars, call, arguments);
  if (call.name.starts_with("substr")) return translate_substring(scalars, arguments);
  // Spark maps one letter to several, and knows another version of Unicode.
  const bool is_upper = call.name.starts_with('u');
  const std::string pattern = fmt::format("IF(octet_length($0) = length($0), {}($0), translate($0, {}))",
                                          is_upper ? "upper" : "lower", scalars.case_mapping(is_upper));
  return scalars.fill(pattern, {arguments[0].sql});
}

/// `split_part` is a macro for an element of `string_split`.
std::optional<std::string> translate_split(Scalars& scalars, const Expression& call, const Values& row) {
  if (call.name != "array_extract" || call.arguments.size() != 2) return std::nullopt;
  const Expression& list = call.arguments[0];
  if (list.form != Form::Function || !contains_name({"string_split", "str_split", "split"}, list.name)) return {};
  const Value separator = scalars.value(list.arguments.at(1), row);
  if (separator.constant.value_or("").empty()) throw unsupported_call(list, "split at a constant that is not empty");
  const std::string pattern = literal("\\Q" + replace_all(*separator.constant, "\\E", R"(\E\\E\Q)") + "\\E");
  return scalars.fill("try_element_at(split($0, $1, -1), CAST(nullif($2, 0) AS INT))",
                      {scalars.value(list.arguments[0], row).sql, pattern, scalars.value(call.arguments[1], row).sql});
}

/// `concat` and its kin take any type, and cast it themselves.
Expression with_text_arguments(Expression call) {
  for (auto& argument : call.arguments) {
    if (argument.type.id == TypeId::Varchar) continue;
    argument = {.form = Form::Cast, .type = {TypeId::Varchar}, .arguments = {argument}, .offset = argument.offset};
  }
  return call;
}

}  // namespace

std::string translate_function(Scalars& scalars, const Expression& call, const Values& row) {
  if (auto text = translate_time_function(scalars, call, row)) return std::move(*text);
  if (auto text = translate_split(scalars, call, row)) return std::move(*text);
  const std::string letters = signature(call);
  if (call.name.starts_with("concat") && call.type.id == TypeId::Varchar && !matches("s ...", letters))
    return translate_function(scalars, with_text_arguments(call), row);
  const Rule& rule = find_rule(kRules, call);
  if (call.hides_arguments) throw unsupported_call(call);
  if (call.name.ends_with("~~*")) return translate_function(scalars, as_like(call), row);
  Values arguments;
  std::vector<std::string> texts;
  for (const auto& argument : call.arguments) texts.push_back(arguments.emplace_back(scalars.value(argument, row)).sql);
  if (!rule.pattern.empty()) return scalars.fill(replace_all(rule.pattern, "$s", kSpaces), texts);
  return translate_special(scalars, call, arguments);
}

}  // namespace hw::engines::spark
