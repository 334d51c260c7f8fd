#include "engines/flink/values.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "engines/engine.hpp"

namespace hw::engines::flink {
namespace {

constexpr std::size_t kLongestExpression = 60'000;
constexpr std::size_t kDigitsOfPlainLiteral = 18;

/// Of dates and times, the years 1 to 9999.
std::pair<std::string, std::string> bounds_of(const Type& type) {
  static const std::map<TypeId, std::pair<const char*, const char*>> kBounds = {
      {TypeId::TinyInt, {"-128", "127"}},
      {TypeId::SmallInt, {"-32768", "32767"}},
      {TypeId::Integer, {"-2147483648", "2147483647"}},
      {TypeId::BigInt, {"-9223372036854775808", "9223372036854775807"}},
      {TypeId::Date, {"-719162", "2932896"}},
      {TypeId::Timestamp, {"-62135596800000000", "253402300799999999"}},
      {TypeId::TimestampTz, {"-62135596800000000", "253402300799999999"}}};
  if (const auto known = kBounds.find(type.id); known != kBounds.end()) return known->second;
  const std::string nines(type.id == TypeId::Decimal ? type.width : 38, '9');
  return {"-" + nines, nines};
}

}  // namespace

char kind_of(const Type& type) {
  static const std::map<TypeId, char> kKinds = {
      {TypeId::Null, 'i'},       {TypeId::Boolean, 'b'}, {TypeId::TinyInt, 'i'}, {TypeId::SmallInt, 'i'},
      {TypeId::Integer, 'i'},    {TypeId::BigInt, 'i'},  {TypeId::HugeInt, 'h'}, {TypeId::Decimal, 'n'},
      {TypeId::Double, 'f'},     {TypeId::Varchar, 's'}, {TypeId::Date, 'd'},    {TypeId::Timestamp, 't'},
      {TypeId::TimestampTz, 'z'}};
  if (kKinds.contains(type.id) && type.detail.empty()) return kKinds.at(type.id);
  throw Unsupported(type.id == TypeId::Varchar ? "a collation" : "a value of type " + to_string(type),
                    "a job holds BOOLEAN, signed integers, DECIMAL, DOUBLE, VARCHAR, DATE, TIMESTAMP and TIMESTAMPTZ");
}

std::string held_as(const Type& type) {
  switch (kind_of(type)) {
    case 'b':
      return "BOOLEAN";
    case 'h':
    case 'n':
      return "DECIMAL(38,0)";
    case 'f':
      return "DOUBLE";
    case 's':
      return "STRING";
    default:
      return "BIGINT";
  }
}

std::string null_of(const Type& type) { return fmt::format("CAST(NULL AS {})", held_as(type)); }

std::string text_literal(std::string_view text) {
  std::string escaped;
  bool has_controls = false;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    has_controls = has_controls || byte < ' ';
    escaped += byte < ' ' || c == '\\' ? fmt::format("\\{:04X}", byte) : std::string(1, c);
  }
  // A bare literal is a CHAR, which may be padded.
  return fmt::format("CAST({} AS STRING)", has_controls ? "U&" + quote(escaped, '\'') : quote(text, '\''));
}

std::string number_literal(std::string_view digits, const Type& type) {
  const bool is_plain = type.id != TypeId::Double && digits.size() <= kDigitsOfPlainLiteral;
  return fmt::format("CAST({} AS {})", is_plain ? std::string(digits) : quote(digits, '\''), held_as(type));
}

std::string whole_literal(const std::string& digits) {
  return digits.size() <= kDigitsOfPlainLiteral ? digits : number_literal(digits, {TypeId::HugeInt});
}

std::string fill(std::string_view pattern, const std::vector<std::string>& arguments) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '$') {
      text += arguments.at(pattern[++i] - '0');
    } else {
      text += pattern[i];
    }
  }
  if (text.size() > kLongestExpression)
    throw Unsupported("an expression that is nested this deeply", "compute a part of it in a CTE");
  return text;
}

// Flink SQL has no function that raises an error, but a cast that fails quotes its text. The random part is empty. It
// keeps the planner from computing the cast ahead, and from copying a checked column into each of its readers.
std::string failure(const Type& type, std::string_view message, const std::string& detail) {
  const std::string raised = fmt::format("CAST({}{} || REPEAT(' ', RAND_INTEGER(1)) AS INT)",
                                         text_literal(std::string(kFailureMark) + std::string(message)),
                                         detail.empty() ? "" : " || " + detail);
  return type.id == TypeId::Boolean ? "(" + raised + " = 0)" : fmt::format("CAST({} AS {})", raised, held_as(type));
}

std::string in_range(const std::string& value, const Type& type, const std::vector<std::string>& operands) {
  const auto [least, most] = bounds_of(type);
  const bool is_time = type.id == TypeId::Date || is_timestamp(type.id);
  return fill("CASE WHEN $0 BETWEEN $1 AND $2 THEN CAST($0 AS $3) WHEN $4 IS NULL THEN NULL ELSE $5 END",
              {value, whole_literal(least), whole_literal(most), held_as(type), join(operands, " IS NULL OR "),
               failure(type, is_time ? "a date or time is outside the years 1 to 9999"
                                     : "a value is out of range for " + to_string(type))});
}

std::string widened(const std::string& whole) { return fill("CAST($0 AS DECIMAL(38,0))", {whole}); }

std::string shifted(const std::string& whole, int places) {
  if (places == 0) return widened(whole);
  // A quotient has six places, and so overflows early.
  if (places < 0 || places > 37) return widened(fill("CAST($0 AS STRING) || 'E$1'", {whole, std::to_string(places)}));
  return fill("($0 * $1)", {widened(whole), whole_literal("1" + std::string(places, '0'))});
}

std::string floor_remainder(const std::string& whole, std::int64_t divisor) {
  return fill("MOD(MOD($0, $1) + $1, $1)", {whole, number_literal(std::to_string(divisor), {TypeId::BigInt})});
}

std::string floor_quotient(const std::string& whole, std::int64_t divisor) {
  return fill("(($0 - $1) / $2)", {whole, floor_remainder(whole, divisor), std::to_string(divisor)});
}

std::string calendar_day(const std::string& days) {
  return fill("CAST(TO_TIMESTAMP_LTZ($0 * 86400000, 3) AS DATE)", {days});
}

std::string as_bytes(const std::string& text) { return fill("DECODE(ENCODE($0, 'UTF-8'), 'ISO-8859-1')", {text}); }

std::string from_bytes(const std::string& bytes) { return fill("DECODE(ENCODE($0, 'ISO-8859-1'), 'UTF-8')", {bytes}); }

// The planner takes `x <> x` for false.
std::string is_nan(const std::string& number) { return fill("(CAST($0 AS STRING) = 'NaN')", {number}); }

}  // namespace hw::engines::flink
