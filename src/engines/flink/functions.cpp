// Functions of numbers and text. Each rule needs a case in tests/flink_cases.py, which runs on both engines.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/flink/expressions.hpp"

namespace hw::engines::flink {
namespace {

// A pattern that starts with `!` gives a whole number that may be out of range, or NULL where it overflowed.
const std::vector<spark::Rule> kFunctions = {
    {"+", "ihnf", "$0"},
    {"+", "f f", "($0 + $1)"},
    {"-", "f f", "($0 - $1)"},
    {"*", "f f", "($0 * $1)"},
    {"/", "f f", "($0 / $1)"},
    {"-", "hnf", "(- $0)"},
    {"abs", "hnf", "ABS($0)"},
    {"+", "ihn ihn", "!(CAST($0 AS DECIMAL(38,0)) + $1)"},
    {"-", "ihn ihn", "!(CAST($0 AS DECIMAL(38,0)) - $1)"},
    {"*", "ihn ihn", "!(CAST($0 AS DECIMAL(38,0)) * $1)"},
    {"-", "i", "!(- CAST($0 AS DECIMAL(38,0)))"},
    {"abs", "i", "!ABS(CAST($0 AS DECIMAL(38,0)))"},
    {"% mod", "ihn ihn", "CASE WHEN $1 <> 0 THEN MOD($0, $1) END"},
    {"floor", "f", "FLOOR($0)"},
    {"ceil ceiling", "f", "CEIL($0)"},
    {"isnan", "f", "(CAST($0 AS STRING) = 'NaN')"},
    {"isinf", "f", "(POSITION('Inf' IN CAST($0 AS STRING)) > 0)"},
    {"||", "s s", "($0 || $1)"},
    {"length len", "s", "CAST(CHAR_LENGTH($0) AS BIGINT)"},
    {"contains", "s s", "(POSITION($1 IN $0) > 0)"},
    {"starts_with prefix", "s s", "STARTSWITH($0, $1)"},
    {"ends_with suffix", "s s", "ENDSWITH($0, $1)"},
    {"replace", "s s s", "CASE WHEN CHAR_LENGTH($1) = 0 AND $2 IS NOT NULL THEN $0 ELSE REPLACE($0, $1, $2) END"},
    {"trim", "s", R"(REGEXP_REPLACE($0, '^\p{Zs}+|\p{Zs}+\z', ''))"},
    {"ltrim", "s", R"(REGEXP_REPLACE($0, '^\p{Zs}+', ''))"},
    {"rtrim", "s", R"(REGEXP_REPLACE($0, '\p{Zs}+\z', ''))"},
    {"md5", "s", "CAST(MD5($0) AS STRING)"},
    {"sha256", "s", "CAST(SHA256($0) AS STRING)"},
};

class Call {
 public:
  Call(Expressions& expressions, const Expression& call, const Row& row)
      : expressions_(expressions), call_(call), kinds_(spark::signature(call)) {
    for (const auto& argument : call.arguments) values_.push_back(expressions.value(argument, row));
  }

  std::string translate() {
    if (is("//", "ih ih")) return whole_quotient();
    if (is("round", "n") || is("round", "n i")) return round_decimal();
    if (is("floor ceil ceiling", "n")) return whole_part();
    if (is("round", "f") || is("round", "f i")) return round_double();
    if (is("greatest least", "* ...")) return extreme();
    if (is("concat", "s ...")) return concatenation();
    if (is("lower lcase upper ucase", "s")) return changed_case();
    if (is("~~ !~~", "s s")) return like();
    if (is("left", "s i")) return fill("SUBSTR($0, 1, $1)", {values_[0], count(1, 0)});
    if (is("substr substring", "s i")) return fill("SUBSTR($0, $1)", {values_[0], count(1, 1)});
    if (is("substr substring", "s i i")) return fill("SUBSTR($0, $1, $2)", {values_[0], count(1, 1), count(2, 0)});
    const std::string_view pattern = spark::find_rule(kFunctions, call_).pattern;
    if (!pattern.starts_with('!')) return fill(pattern, values_);
    return in_range(fill(pattern.substr(1), values_), call_.type, values_);
  }

 private:
  [[nodiscard]] bool is(std::string_view names, std::string_view arguments) const {
    return contains_name(split(names, ' '), call_.name) && spark::matches(arguments, kinds_);
  }

  std::string count(std::size_t argument, std::int64_t least, std::int64_t most = 1'000'000'000) {
    const auto number = parse_integer(expressions_.constant(call_, argument));
    if (!number || *number < least || *number > most)
      throw spark::unsupported_call(call_, fmt::format("its argument {} must be {} to {}", argument + 1, least, most));
    return std::to_string(*number);
  }

  std::string whole_quotient() {
    const std::string negated = in_range("(- " + widened(values_[0]) + ")", call_.type, {values_[0]});
    const std::string quotient = kinds_ == "ii"
                                     ? fill("$0 / $1", values_)
                                     : in_range(fill("(($0 - MOD($0, $1)) / $1)", values_), call_.type, values_);
    return fill("CASE WHEN $0 = -1 THEN $1 WHEN $0 <> 0 THEN $2 END", {values_[1], negated, quotient});
  }

  std::string round_decimal() {
    if (values_.size() > 1) count(1, 0, 38);
    return shifted(values_[0], call_.type.scale - call_.arguments[0].type.scale);
  }

  std::string whole_part() {
    const int scale = call_.arguments[0].type.scale;
    if (scale > 37) throw spark::unsupported_call(call_);
    const std::string rest = fill("MOD($0, $1)", {values_[0], whole_literal("1" + std::string(scale, '0'))});
    return fill(call_.name == "floor" ? "($0 - CAST($1 < 0 AS INT))" : "($0 + CAST($1 > 0 AS INT))",
                {shifted(fill("($0 - $1)", {values_[0], rest}), -scale), rest});
  }

  /// As DuckDB does it: scaled, rounded half away from zero, and scaled back. What is too large for that stays.
  std::string round_double() {
    const std::string unit = number_literal("1E" + (values_.size() > 1 ? count(1, 0, 22) : "0"), call_.type);
    return fill(
        "CASE WHEN $1 <= $3 THEN SIGN($0) * (FLOOR($1) + CAST($1 - FLOOR($1) >= 0.5E0 AS INT)) / $2 ELSE $0 END",
        {values_[0], fill("ABS($0 * $1)", {values_[0], unit}), unit,
         number_literal("1.7976931348623157E308", call_.type)});
  }

  /// Flink's own give NULL where any argument is.
  std::string extreme() {
    std::string result = values_[0];
    for (std::size_t i = 1; i < values_.size(); ++i) {
      const char* wins = call_.name == "least" ? "COMPARE_LESSTHAN" : "COMPARE_GREATERTHAN";
      result = fill("CASE WHEN $0 IS NULL OR $2 THEN $1 ELSE $0 END",
                    {result, values_[i], comparison(wins, values_[i], result, call_.type)});
    }
    return result;
  }

  std::string concatenation() { return fill("CONCAT_WS('', $0)", {join(values_, ", ")}); }

  /// Java makes two letters of some, and looks at their neighbours.
  std::string changed_case() {
    const bool to_upper = call_.name.starts_with('u');
    return fill(R"(CASE WHEN REGEXP($0, '[^\p{ASCII}]') THEN TRANSLATE($0, $1) ELSE $2($0) END)",
                {values_[0], expressions_.case_mapping(to_upper), to_upper ? "UPPER" : "LOWER"});
  }

  /// Flink's LIKE takes a backslash for an escape.
  std::string like() {
    std::string expression = "(?s)^";
    for (const char c : expressions_.constant(call_, 1)) {
      if (c == '%' || c == '_') {
        expression += c == '%' ? ".*" : ".";
      } else {
        const auto byte = static_cast<unsigned char>(c);
        expression += byte < 128 && std::isalnum(byte) == 0 ? fmt::format("\\x{:02X}", byte) : std::string(1, c);
      }
    }
    return fill(call_.name == "~~" ? "REGEXP($0, $1)" : "(NOT REGEXP($0, $1))",
                {values_[0], text_literal(expression + "\\z")});
  }

  Expressions& expressions_;
  const Expression& call_;
  std::string kinds_;
  std::vector<std::string> values_;
};

}  // namespace

std::string function_call(Expressions& expressions, const Expression& call, const Row& row) {
  if (call.hides_arguments) throw spark::unsupported_call(call);
  if (auto result = time_call(expressions, call, row)) return std::move(*result);
  return Call(expressions, call, row).translate();
}

}  // namespace hw::engines::flink
