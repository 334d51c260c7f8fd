// Between types, and to and from text. Each needs a case in tests/flink_cases.py.

#include <fmt/core.h>

#include "base/text.hpp"
#include "engines/engine.hpp"
#include "engines/flink/values.hpp"
#include "types/casts.hpp"

namespace hw::engines::flink {
namespace {

constexpr std::string_view kDaySpelling = R"((?!0000)\d{4}-\d\d-\d\d)";
constexpr std::string_view kClockSpelling = R"([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)";
constexpr std::string_view kOffsetSpelling = R"((Z|[-+]([01]\d|2[0-3])(:?[0-5]\d)?))";

/// A text is read where it has the spelling and then meets the condition. `$0` stands for it.
struct Reading {
  std::string spelling;
  std::string condition;
  std::string value;
};

std::string group_or_zero(std::string_view expression) {
  return fmt::format("CAST('0' || COALESCE(REGEXP_EXTRACT($0, '{}', 1), '') AS BIGINT)", expression);
}

Reading decimal_reading(const Type& to) {
  const std::string exponent = R"(COALESCE(CAST(REGEXP_EXTRACT($0, '[eE]\+?(-?\d+)', 1) AS INT), 0))";
  const std::string digits =
      fmt::format("TRY_CAST(REGEXP_EXTRACT($0, '^([^eE]+)', 1) || 'E' || CAST({} + {} AS STRING) AS DECIMAL(38,0))",
                  exponent, to.scale);
  const std::string places = R"(CHAR_LENGTH(REGEXP_EXTRACT($0, '^-?\d+\.?(\d*?)0*([eE]|\z)', 1)))";
  return {R"(-?\d+(\.\d+)?([eE][-+]?\d\d?)?)",
          fmt::format("({} - {} <= {} OR REGEXP($0, '^-?[0.]+[eE]')) AND ABS({}) <= {}", places, exponent, to.scale,
                      digits, whole_literal(std::string(to.id == TypeId::Decimal ? to.width : 38, '9'))),
          digits};
}

Reading integer_reading(const Type& to) {
  const std::string number = "CAST($0 AS DECIMAL(38,0))";
  const int bits = to.id == TypeId::TinyInt ? 7 : to.id == TypeId::SmallInt ? 15 : to.id == TypeId::Integer ? 31 : 63;
  const std::uint64_t limit = std::uint64_t{1} << static_cast<unsigned>(bits);
  return {R"(-?\d{1,19}(\.0+)?)",
          fmt::format("{} BETWEEN {} AND {}", number, whole_literal("-" + std::to_string(limit)),
                      whole_literal(std::to_string(limit - 1))),
          fmt::format("CAST({} AS BIGINT)", number)};
}

Reading time_reading(const Type& to) {
  const std::string day = "TRY_CAST(SUBSTR($0, 1, 10) AS DATE)";
  const std::string days = fmt::format("CAST(TIMESTAMPDIFF(DAY, DATE '1970-01-01', {}) AS BIGINT)", day);
  const std::string exists = fmt::format("CAST({} AS STRING) = SUBSTR($0, 1, 10)", day);
  if (to.id == TypeId::Date) return {std::string(kDaySpelling), exists, days};
  std::string seconds = fmt::format("{} * 86400", days);
  for (const auto& [start, unit] : {std::pair{12, 3600}, {15, 60}, {18, 1}})
    seconds += fmt::format(" + CAST('0' || SUBSTR($0, {}, 2) AS BIGINT) * {}", start, unit);
  std::string spelling = fmt::format("{}({})?", kDaySpelling, kClockSpelling);
  if (to.id == TypeId::TimestampTz) {
    spelling = fmt::format("{}{}{}", kDaySpelling, kClockSpelling, kOffsetSpelling);
    seconds += fmt::format(" + CASE WHEN REGEXP($0, '[+]') THEN -60 ELSE 60 END * ({} * 60 + {})",
                           group_or_zero(R"(:.*[-+](\d\d))"), group_or_zero(R"(:.*[-+]\d\d:?(\d\d))"));
  }
  return {
      spelling, exists,
      fmt::format(R"((({}) * 1000000 + CAST(RPAD(COALESCE(REGEXP_EXTRACT($0, '\.(\d+)', 1), ''), 6, '0') AS BIGINT)))",
                  seconds)};
}

Reading reading_of(const Type& to) {
  switch (kind_of(to)) {
    case 'b':
      return {"true|false", "TRUE", "($0 = 'true')"};
    case 'i':
      return integer_reading(to);
    case 'h':
    case 'n':
      return decimal_reading(to);
    case 'f':
      return {
          R"(-?\d+(\.\d+)?([eE][-+]?\d+)?|NaN|-?Infinity)",
          R"(NOT REGEXP(CAST(CAST($0 AS DOUBLE) AS STRING), 'Inf|^-?0\.0\z') OR REGEXP($0, '^-?(Inf|[0.]+([eE]|\z))'))",
          "CAST($0 AS DOUBLE)"};
    default:
      return time_reading(to);
  }
}

std::string printed_decimal(const std::string& digits, int scale) {
  if (scale == 0) return fill("CAST($0 AS STRING)", {digits});
  return fill(
      R"(CASE WHEN $0 < 0 THEN '-' ELSE '' END || )"
      R"(REGEXP_REPLACE(REGEXP_REPLACE('0$1' || CAST(ABS($0) AS STRING), '(?=\d{$2}\z)', '.'), '^0+(?=\d)', ''))",
      {digits, std::string(scale, '0'), std::to_string(scale)});
}

std::string printed_time(const std::string& time, const Type& type) {
  return fill(
      "REPLACE(SUBSTR(CAST(TO_TIMESTAMP_LTZ($0 * 1000, 3) AS STRING), 1, 19), ' ', 'T') || "
      "CASE WHEN $1 = 0 THEN '' ELSE '.' || LPAD(CAST($1 AS STRING), 6, '0') END$2",
      {floor_quotient(time, 1'000'000), floor_remainder(time, 1'000'000),
       type.id == TypeId::TimestampTz ? " || '+00:00'" : ""});
}

std::string between_exact_numbers(const std::string& value, const Type& from, const Type& to) {
  const bool is_same = held_as(from) == held_as(to) && from.scale == to.scale;
  const std::string result = is_same ? value : shifted(value, to.scale - from.scale);
  return holds_every_value(from, to) ? result : in_range(result, to, {value});
}

bool is_among(char kind, std::string_view kinds) { return kinds.find(kind) != std::string_view::npos; }

}  // namespace

std::string parsed(const std::string& text, const Type& to, std::string_view what, const std::string& where) {
  if (kind_of(to) == 's') return text;
  const Reading reading = reading_of(to);
  const std::string refusal = failure(to, fmt::format("{} cannot be read exactly as {}: ", what, to_string(to)),
                                      fmt::format("SUBSTR({}, 1, 100){}", text, where.empty() ? "" : " || " + where));
  return fill(fmt::format(R"(CASE WHEN $0 IS NULL THEN NULL WHEN NOT REGEXP($0, '^(?:{})\z') THEN $1 )"
                          "WHEN {} THEN {} ELSE $1 END",
                          reading.spelling, reading.condition, reading.value),
              {text, refusal});
}

std::string printed(const std::string& value, const Type& type) {
  switch (kind_of(type)) {
    case 's':
      return value;
    case 'b':
      return fill("LOWER(CAST($0 AS STRING))", {value});
    case 'd':
      return fill("CAST($0 AS STRING)", {calendar_day(value)});
    case 't':
    case 'z':
      return "(" + printed_time(value, type) + ")";
    default:
      return "(" + printed_decimal(value, type.scale) + ")";
  }
}

std::string converted(const std::string& value, const Type& from, const Type& to) {
  const char source = kind_of(from);
  const char target = kind_of(to);
  if (from == to || (source == 's' && target == 's')) return value;
  if (from.id == TypeId::Null) return null_of(to);
  if (source == 's') return parsed(value, to, "text");
  // DuckDB leaves out the zero before the point of a DECIMAL that has no room for it.
  if (target == 's' && (is_among(source, "bihd") || (source == 'n' && from.width > from.scale)))
    return printed(value, from);
  if (is_among(source, "ihn") && is_among(target, "ihn")) return between_exact_numbers(value, from, to);
  if (is_among(source, "ihn") && target == 'f') {
    if (source == 'i') return fill("CAST($0 AS DOUBLE)", {value});
    return fill("CAST(CAST($0 AS STRING) || 'E-$1' AS DOUBLE)", {value, std::to_string(from.scale)});
  }
  if (source == 'b' && target == 'i') return fill("CAST($0 AS BIGINT)", {value});
  if (is_among(source, "ihn") && target == 'b') return fill("($0 <> 0)", {value});
  if (is_among(source, "tz") && is_among(target, "tz")) return value;
  if (source == 'd' && is_among(target, "tz")) return fill("($0 * $1)", {value, std::to_string(kMicrosecondsOfDay)});
  if (is_among(source, "tz") && target == 'd') return floor_quotient(value, kMicrosecondsOfDay);
  throw Unsupported(fmt::format("a cast from {} to {}", to_string(from), to_string(to)));
}

}  // namespace hw::engines::flink
