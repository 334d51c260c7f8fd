#include "connect/csv/cells.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/moment.hpp"
#include "base/take.hpp"
#include "base/text.hpp"
#include "connect/csv/values.hpp"

namespace hw::connect::csv {
namespace {

struct Limits {
  std::string_view lowest;
  std::string_view highest;
};

constexpr Limits limits_of(TypeId id) {
  switch (id) {
    case TypeId::TinyInt:
      return {"-128", "127"};
    case TypeId::SmallInt:
      return {"-32768", "32767"};
    case TypeId::Integer:
      return {"-2147483648", "2147483647"};
    case TypeId::BigInt:
      return {"-9223372036854775808", "9223372036854775807"};
    case TypeId::UTinyInt:
      return {"0", "255"};
    case TypeId::USmallInt:
      return {"0", "65535"};
    case TypeId::UInteger:
      return {"0", "4294967295"};
    case TypeId::UBigInt:
      return {"0", "18446744073709551615"};
    default:
      return {};
  }
}

/// The decimal places of a second that a type keeps.
std::size_t precision_of(TypeId id) {
  if (id == TypeId::TimestampS) return 0;
  if (id == TypeId::TimestampMs) return 3;
  return id == TypeId::TimestampNs ? 9 : 6;
}

bool fits(const Moment& moment, TypeId id) {
  if (id == TypeId::TimestampNs && (moment.year < 1678 || moment.year > 2261)) return false;
  if (!moment.time) return true;
  if (moment.time->offset && id != TypeId::TimestampTz) return false;
  return id == TypeId::Date ? moment.time->is_midnight() : moment.time->fraction.size() <= precision_of(id);
}

bool fits(const Number& number, const Type& type) {
  if (type.id == TypeId::Double) return number.fits_double() || number.whole_digits() <= 308;
  if (type.id == TypeId::Float) return number.whole_digits() <= 38;
  if (type.id == TypeId::Decimal) {
    return number.needed_scale() <= type.scale && number.whole_digits() <= type.width - type.scale;
  }
  return number.is_between(limits_of(type.id).lowest, limits_of(type.id).highest);
}

std::optional<Number> read_number(std::string_view value, const Reading& reading, const Settings& settings) {
  return parse_number(value, reading.decimal_mark.value_or('.'), settings.thousands_separator);
}

std::optional<Moment> read_moment(std::string_view value, const Reading& reading) {
  for (const auto& format : reading.date_formats) {
    if (auto moment = parse_moment(value, format)) return moment;
  }
  return parse_iso_moment(value);
}

std::optional<std::string> standard_boolean(std::string_view value) {
  const std::string word = lower(value);
  if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return "true";
  if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return "false";
  return std::nullopt;
}

bool is_standard_integer(std::string_view value, const Limits& limits) {
  std::string_view rest = value;
  const std::string_view limit = take_prefix(rest, "-") ? limits.lowest : limits.highest;
  if (take_digits(rest).empty() || !rest.empty()) return false;
  return value.size() < limit.size() || (value.size() == limit.size() && value <= limit);
}

bool is_standard_fraction(std::string_view value, const Reading& reading, char delimiter) {
  const Type& type = reading.column.type;
  const bool exact = type.id == TypeId::Decimal;
  take_prefix(value, "-");
  std::string_view rest = value;
  const std::string_view whole = take_digits(rest);
  if (whole.empty() || (std::ssize(whole) > (exact ? type.width - type.scale : 38) && whole != "0")) return false;
  if (rest.empty()) return true;
  const auto places = take_prefix(rest, ".") ? std::ssize(take_digits(rest)) : 0;
  if (reading.decimal_mark == ',' || (places == 3 && !reading.decimal_mark && delimiter != ',')) return false;
  if (places > 0 && rest.empty()) return !exact || places <= type.scale;
  if (exact || value.find_first_not_of("0123456789.eE+-") != std::string_view::npos) return false;
  const auto number = parse_number(value, '.', std::nullopt);
  return number && number->has_exponent && fits(*number, type);
}

bool is_standard_moment(std::string_view value, const Reading& reading) {
  const auto moment = parse_iso_moment(value);
  const TypeId id = reading.column.type.id;
  if (!moment || !fits(*moment, id)) return false;
  // A format such as %Y-%d-%m claims values that look like ISO 8601.
  if (std::ranges::any_of(reading.date_formats, [](const std::string& f) { return f.starts_with("%Y-%d"); }))
    return false;
  return !moment->time || (id != TypeId::Date && moment->time->is_plain);
}

}  // namespace

bool is_parsed_here(const Type& type) {
  const TypeId id = type.id;
  return !limits_of(id).highest.empty() || id == TypeId::Decimal || id == TypeId::Double || id == TypeId::Float ||
         id == TypeId::Boolean || id == TypeId::Date || id == TypeId::Time || is_timestamp(id);
}

std::optional<std::string> standard_form(std::string_view value, const Reading& reading, const Settings& settings) {
  const Type& type = reading.column.type;
  if (type.id == TypeId::Boolean) return standard_boolean(value);
  if (type.id == TypeId::Time) {
    const auto time = parse_time(value);
    return time && !time->offset && time->fraction.size() <= 6 ? std::optional(time->str()) : std::nullopt;
  }
  if (is_numeric(type.id)) {
    const bool floats = type.id == TypeId::Double || type.id == TypeId::Float;
    if (floats && is_non_finite(value)) return std::string(value);
    const auto number = read_number(value, reading, settings);
    if (!number || !fits(*number, type)) return std::nullopt;
    return floats && number->negative && number->digits.empty() ? "-0.0" : number->str();
  }
  if (value == "infinity" || value == "-infinity") return std::string(value);
  auto moment = read_moment(value, reading);
  if (!moment || !fits(*moment, type.id)) return std::nullopt;
  if (type.id == TypeId::Date) moment->time.reset();
  return moment->str();
}

bool is_standard(std::string_view value, const Reading& reading, char delimiter) {
  switch (const TypeId id = reading.column.type.id) {
    case TypeId::Decimal:
    case TypeId::Double:
    case TypeId::Float:
      return is_standard_fraction(value, reading, delimiter);
    case TypeId::Boolean:
      return value == "true" || value == "false" || value == "1" || value == "0" || value == "t" || value == "f" ||
             iequals(value, "true") || iequals(value, "false");
    case TypeId::Time: {
      const auto time = parse_time(value);
      return time && !time->offset && time->fraction.size() <= 6 && time->is_plain;
    }
    default: {
      const Limits limits = limits_of(id);
      return limits.highest.empty() ? is_standard_moment(value, reading) : is_standard_integer(value, limits);
    }
  }
}

std::string advice(std::string_view value, const Reading& reading, const Settings& settings) {
  const TypeId id = reading.column.type.id;
  if (is_numeric(id) && read_number(value, reading, settings)) {
    return "correct the value, or declare a type that holds it exactly";
  }
  const bool dated = id == TypeId::Date || is_timestamp(id);
  if (const auto moment = dated ? read_moment(value, reading) : std::nullopt) {
    return moment->time && moment->time->offset ? "a time with an offset needs a TIMESTAMPTZ, which keeps microseconds"
                                                : "declare a type that holds it exactly";
  }
  if (std::ranges::none_of(value, is_digit)) {
    return fmt::format("correct it, or add `null_values: [\"{}\"]` if it means NULL", excerpt(value));
  }
  if (dated) return "correct it, or say how dates are written, as in `date_format: \"%d/%m/%Y\"`";
  if (!is_numeric(id)) return "correct it, or declare the column as VARCHAR";
  return "correct it, set `decimal_separator:` or `thousands_separator:`, or declare the column as VARCHAR";
}

}  // namespace hw::connect::csv
