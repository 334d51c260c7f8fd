#include <fmt/core.h>

#include "engines/spark/scalars.hpp"

namespace hw::engines::spark {
namespace {

/// The spellings that both engines read alike. Each reads others that the other refuses or rounds.
std::string_view common_spelling(TypeId id) {
  switch (id) {
    case TypeId::Decimal:
      return R"( *[-+]?\d+(\.\d+)? *)";
    case TypeId::Double:
      return R"( *[-+]?\d+(\.\d+)?([eE][-+]?\d\d?)? *)";
    case TypeId::Boolean:
      return "(?i)true|false|t|f|1|0";
    case TypeId::Date:
      return R"((?!0000)\d{4}-\d\d-\d\d)";
    case TypeId::Timestamp:
      return R"((?!0000)\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?)";
    default:
      return is_integer(id) ? R"( *[-+]?\d+ *)" : "";
  }
}

/// Spark makes a DECIMAL of a DOUBLE's shortest spelling, so a large whole number goes in three exact pieces.
std::string whole_decimal(Scalars& scalars, const std::string& whole) {
  return scalars.fill(
      "IF(abs($0) < 9E18, CAST(CAST($0 AS BIGINT) AS DECIMAL(38,0)), "
      "(CAST(CAST($0 / pow(2, 84) AS BIGINT) AS DECIMAL(38,0)) * 4398046511104 + "
      "CAST($0 % pow(2, 84) / pow(2, 42) AS BIGINT)) * 4398046511104 + CAST($0 % pow(2, 42) AS BIGINT))",
      {whole});
}

std::optional<std::string> from_float(Scalars& scalars, const Type& to, const std::string& value) {
  if (to.id == TypeId::Double) return value;
  if (to.id == TypeId::Float) {
    return scalars.fill(
        "IF(abs(CAST($0 AS FLOAT)) = double('inf') AND abs($0) < double('inf'), "
        "raise_error(concat($0, ' is out of range for FLOAT')), $0)",
        {value});
  }
  if (is_integer(to.id)) {
    const std::string whole = fmt::format("rint({})", value);
    return to.id == TypeId::HugeInt ? whole_decimal(scalars, whole) : whole;
  }
  if (to.id != TypeId::Decimal) return std::nullopt;
  const std::string unscaled = round_double(scalars, fmt::format("({} * 1E{})", value, to.scale));
  return fmt::format("{} * 1E-{}BD", whole_decimal(scalars, unscaled), to.scale);
}

std::optional<std::string> to_text(Scalars& scalars, const Type& from, const std::string& value) {
  if (is_integer(from.id) || from.id == TypeId::Boolean) return value;
  if (from.id == TypeId::Decimal) {
    const std::string plain = cast(value, {TypeId::Varchar});
    return from.width > from.scale ? plain : fmt::format("replace({}, '0.', '.')", plain);
  }
  if (from.id != TypeId::Date && from.id != TypeId::Timestamp) return std::nullopt;
  return scalars.fill(
      "IF(year($0) NOT BETWEEN 1 AND 9999, raise_error('only years 1 to 9999 can be cast to VARCHAR on Spark'), $0)",
      {value});
}

std::optional<std::string> from_text(Scalars& scalars, const Type& to, const std::string& value) {
  const std::string_view spelling = common_spelling(to.id);
  if (spelling.empty()) return std::nullopt;
  const std::string message = fmt::format("' is not a spelling of {} that Spark and DuckDB read alike", to_string(to));
  return scalars.fill(R"(IF($0 NOT RLIKE $1, raise_error(concat('\'', left($0, 100), $2)), $0))",
                      {value, literal(fmt::format(R"(\A(?:{})\z)", spelling)), literal(message)});
}

std::optional<std::string> between_times(Scalars& scalars, TypeId from, TypeId to, const std::string& value) {
  if (to == TypeId::TimestampTz) return scalars.to_instant(cast(value, {TypeId::Timestamp}));
  if (to != TypeId::Date && to != TypeId::Timestamp) return std::nullopt;
  return from == TypeId::TimestampTz ? scalars.to_wall_time(value) : value;
}

bool is_exact_number(TypeId id) { return is_integer(id) || id == TypeId::Decimal; }

std::optional<std::string> convert(Scalars& scalars, const Type& from, const Type& to, const std::string& value) {
  if (from.id == TypeId::Null) return "NULL";
  if (to.id == TypeId::Varchar) return to_text(scalars, from, value);
  if (from.id == TypeId::Varchar) return from_text(scalars, to, value);
  if (from.id == TypeId::Date || is_timestamp(from.id)) return between_times(scalars, from.id, to.id, value);
  if (from.id == TypeId::Boolean && is_numeric(to.id)) return cast(value, {TypeId::Integer});
  if (is_numeric(from.id) && to.id == TypeId::Boolean) return value + " <> 0";
  if (from.id == TypeId::Float || from.id == TypeId::Double) return from_float(scalars, to, value);
  if (!is_exact_number(from.id) || !is_numeric(to.id)) return std::nullopt;
  return from.scale > 0 && is_integer(to.id) ? fmt::format("round({}, 0)", value) : value;
}

}  // namespace

std::string round_double(Scalars& scalars, const std::string& value) {
  return scalars.fill("IF(abs($0 - rint($0)) = 0.5D, $0 + signum($0) * 0.5D, rint($0))", {value});
}

std::string translate_cast(Scalars& scalars, const Expression& cast, const std::string& value) {
  const Type& from = cast.arguments.at(0).type;
  const std::string to = type_name(cast.type);
  const auto converted = convert(scalars, from, cast.type, value);
  if (converted && !cast.is_try) return *converted;
  if (converted && is_exact_number(from.id)) return fmt::format("try_cast({} AS {})", *converted, to);
  throw Unsupported(
      fmt::format("a {} from {} to {}", cast.is_try ? "TRY_CAST" : "cast", to_string(from), to_string(cast.type)));
}

}  // namespace hw::engines::spark
