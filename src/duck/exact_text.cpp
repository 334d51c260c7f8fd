#include "duck/exact_text.hpp"

#include <fmt/core.h>

#include <string>

namespace hw::duck {
namespace {

Sql matches(const Sql& text, const std::string& pattern) {
  return sql("regexp_full_match({}, {})", text, Literal{R"((?i)\s*()" + pattern + R"()\s*)"});
}

/// A point and at most `digits` digits that are not trailing zeros, or nothing.
std::string fraction(int digits) { return digits == 0 ? R"((\.0*)?)" : fmt::format(R"((\.\d{{0,{}}}0*)?)", digits); }

/// The digits before any exponent.
Sql mantissa_digits(const Sql& text) { return sql(R"(regexp_replace({}, '[eE].*|\D', '', 'g'))", text); }
Sql significant_digits(const Sql& text) { return sql("trim({}, '0')", mantissa_digits(text)); }

Sql exact_fixed_point(const Sql& text, const Type& type) {
  const std::string plain = fmt::format(R"([+-]?(\d+{}|\.0+{}))", fraction(type.scale),
                                        type.scale > 0 ? fmt::format(R"(|\.\d{{1,{}}}0*)", type.scale) : "");
  // With an exponent, rounding shows as a change in the digits.
  return sql("CASE WHEN {} THEN true WHEN {} THEN {} = {} ELSE false END", matches(text, plain),
             matches(text, R"([+-]?(\d+\.?\d*|\.\d+)e[+-]?\d+)"), significant_digits(text),
             significant_digits(sql("CAST(TRY_CAST({} AS {}) AS VARCHAR)", text, type)));
}

/// Most decimal fractions have no equal in binary, so the test is that the value prints back with the same digits.
Sql exact_floating_point(const Sql& text, const Type& type) {
  const Sql value = sql("TRY_CAST({} AS {})", text, type);
  const Sql digits = significant_digits(text);
  const Sql as_long = sql("printf('%.' || least(greatest(length({}) - 1, 0), 99) || 'e', {})", digits, value);
  return sql(
      "CASE WHEN strlen({0}) <= {1} AND NOT contains(lower({0}), 'e') THEN true "
      "WHEN {2} = {3} THEN true ELSE {2} = {4} END",
      text, type.id == TypeId::Float ? 6 : kDigitsOfDouble, digits,
      significant_digits(sql("CAST({} AS VARCHAR)", value)), significant_digits(as_long));
}

std::string clock(int digits) { return R"(\d\d?:\d\d(:\d\d)" + fraction(digits) + ")?"; }

/// The year must have four digits, or DuckDB would read '01-02-03' as a day in the year 1.
std::string day_with(const std::string& time) {
  return R"(-?infinity|-?\d{4,}[-/]\d\d?[-/]\d\d?( \(BC\))?([ T])" + time + ")?";
}

std::optional<std::string> exact_temporal_pattern(TypeId id) {
  // A type with no zone would lose any other offset.
  const std::string utc = R"((Z|[+-]00(:?00)?| UTC)?)";
  switch (id) {
    case TypeId::Date:
      return day_with(R"(00:00(:00(\.0*)?)?)" + utc);
    case TypeId::TimestampS:
      return day_with(clock(0) + utc);
    case TypeId::TimestampMs:
      return day_with(clock(3) + utc);
    case TypeId::Timestamp:
      return day_with(clock(6) + utc);
    case TypeId::TimestampNs:
      return day_with(clock(9) + utc);
    case TypeId::TimestampTz:
      return day_with(clock(6) + R"((Z| ?[+-][\d:]+| [a-z][\w/+-]*)?)");
    case TypeId::Time:
      return clock(6);
    case TypeId::TimeNs:
      return clock(9);
    case TypeId::TimeTz:
      return clock(6) + R"(([+-][\d:]+)?)";
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Sql> parses_exactly(const Sql& text, const Type& type) {
  if (type.id == TypeId::Float || type.id == TypeId::Double) return exact_floating_point(text, type);
  if (is_numeric(type.id)) return exact_fixed_point(text, type);
  if (const auto pattern = exact_temporal_pattern(type.id)) return matches(text, *pattern);
  return std::nullopt;
}

}  // namespace hw::duck
