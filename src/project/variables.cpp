#include "project/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "project/calendar.hpp"
#include "project/config_reader.hpp"

namespace hw::project {
namespace {

const Code kBadVariable{"HW0008", "a variable has a bad name or value",
                        "A variable's name is letters, digits and underscores. Its value is an integer, a decimal, "
                        "true or false, a date, a timestamp, text, null, or a list of one of these. A value in quotes "
                        "is always text. `partition_start` and `partition_end` are set by @partitioned."};

using duck::Literal;
using duck::Sql;
using duck::sql;

enum class Sort { Null, Boolean, Integer, Decimal, Double, Date, Timestamp, TimestampTz, Text };

constexpr std::size_t kMostDigits = 38;

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::string_view without_sign(std::string_view text) { return text.substr(text.starts_with('-') ? 1 : 0); }

/// Leading zeros and digits beyond what a DECIMAL holds would be lost in a number, so such a value is text.
Sort number_sort(std::string_view text) {
  text = without_sign(text);
  const auto exponent = text.find_first_of("eE");
  const auto mantissa = text.substr(0, exponent);
  const auto point = mantissa.find('.');
  const auto whole = mantissa.substr(0, point);
  const bool has_fraction = point != std::string_view::npos;
  if (!all_digits(whole) || (whole.size() > 1 && whole[0] == '0')) return Sort::Text;
  if (has_fraction && !all_digits(mantissa.substr(point + 1))) return Sort::Text;
  if (mantissa.size() > kMostDigits + (has_fraction ? 1 : 0)) return Sort::Text;
  if (exponent == std::string_view::npos) return has_fraction ? Sort::Decimal : Sort::Integer;
  auto power = text.substr(exponent + 1);
  if (power.starts_with('+') || power.starts_with('-')) power.remove_prefix(1);
  return all_digits(power) && std::isfinite(std::strtod(std::string(text).c_str(), nullptr)) ? Sort::Double
                                                                                             : Sort::Text;
}

Sort sort_of(std::string_view text) {
  if (iequals(text, "null")) return Sort::Null;
  if (iequals(text, "true") || iequals(text, "false")) return Sort::Boolean;
  if (const auto moment = moment_kind(text)) {
    if (moment == MomentKind::Date) return Sort::Date;
    return moment == MomentKind::Timestamp ? Sort::Timestamp : Sort::TimestampTz;
  }
  return number_sort(text);
}

/// Whether a value of sort `from` can be read as `to` and lose nothing.
bool widens(Sort from, Sort to) {
  const auto both_within = [&](Sort first, Sort last) { return first <= from && from <= to && to <= last; };
  return from == to || from == Sort::Null || both_within(Sort::Integer, Sort::Double) ||
         both_within(Sort::Date, Sort::TimestampTz);
}

std::string_view describe(Sort sort) {
  constexpr std::string_view kNames[] = {"null",     "true or false",         "an integer",  "a decimal",
                                         "a number", "a date, as 2026-01-31", "a timestamp", "a timestamp with a zone",
                                         "text"};
  return kNames[static_cast<std::size_t>(sort)];
}

Type integer_type(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number) return decimal_type(kMostDigits, 0);
  return {std::in_range<std::int32_t>(*number) ? TypeId::Integer : TypeId::BigInt};
}

Type exact_decimal(std::string_view text) {
  text = without_sign(text);
  const auto point = text.find('.');
  if (point == std::string_view::npos) return decimal_type(static_cast<int>(text.size()), 0);
  return decimal_type(static_cast<int>(text.size() - 1), static_cast<int>(text.size() - 1 - point));
}

/// A number is cast so that `ORDER BY $n` is not positional, and is in parentheses for `INTERVAL $n DAY`.
/// Text stays bare, so that it adapts to what it is compared with, as a string written in SQL does.
Sql literal(const std::string& text, Sort sort) {
  if (sort == Sort::Text) return to_sql(Literal{text});
  const bool is_null = sort == Sort::Null || iequals(text, "null");
  Sql value = is_null ? sql("NULL") : to_sql(Literal{plain_time(text)});
  const auto cast = [&](const Type& type) { return sql("(CAST({} AS {}))", value, type); };
  switch (sort) {
    case Sort::Boolean:
      return is_null ? cast({TypeId::Boolean}) : duck::to_sql(iequals(text, "true"));
    case Sort::Integer:
      return is_null ? cast({TypeId::Integer}) : sql("(CAST({} AS {}))", Sql::trusted(text), integer_type(text));
    case Sort::Decimal:
      return cast(is_null ? decimal_type(18, 3) : exact_decimal(text));
    case Sort::Double:
      return cast({TypeId::Double});
    case Sort::Date:
      return cast({TypeId::Date});
    case Sort::Timestamp:
      return cast({TypeId::Timestamp});
    case Sort::TimestampTz:
      return cast({TypeId::TimestampTz});
    default:
      return value;
  }
}

struct Scalar {
  std::string text;
  Sort sort = Sort::Null;
};

Scalar read_scalar(const ConfigValue& value) {
  if (value.kind == ConfigValue::Kind::Null) return {"null"};
  if (value.kind != ConfigValue::Kind::Scalar) {
    throw Failure(kBadVariable, "a variable holds one value or a list of single values", value.span,
                  "make a variable of each part, or put the value in quotes");
  }
  std::string text = expand_environment(value);
  const Sort sort = value.quoted ? Sort::Text : sort_of(text);
  return {std::move(text), sort};
}

/// The sort of a scalar, or the one that holds every item of a list.
Sort common_sort(const ConfigValue& value) {
  Sort common = Sort::Null;
  for (const auto& item : items_of(value)) {
    const Sort sort = read_scalar(item).sort;
    if (widens(common, sort)) {
      common = sort;
    } else if (!widens(sort, common)) {
      throw Failure(kBadVariable, fmt::format("this list mixes {} and {}", describe(common), describe(sort)), item.span,
                    "give every item the same type; quotes make a value text");
    }
  }
  return common;
}

/// Bare brackets, because `x IN ([1, 2])` would compare x with the whole list.
Sql list_literal(const std::vector<Sql>& items) { return sql("[{}]", duck::join(items)); }

Sql converted(const std::string& name, const Scalar& given, Sort declared) {
  if (declared == Sort::Null) return literal(given.text, given.sort);
  if (declared == Sort::Text || widens(sort_of(given.text), declared)) return literal(given.text, declared);
  throw UsageError(fmt::format("--var {}: `{}` is not {}", name, given.text, describe(declared)),
                   "a variable keeps the type that it has in headwater.yml");
}

std::vector<ConfigValue> given_items(const std::string& name, const std::string& text) {
  try {
    auto items = parse_yaml(make_source("--var", text.starts_with('[') ? text : "[" + text + "]")).items;
    if (std::ranges::all_of(items, [](const ConfigValue& item) { return item.kind <= ConfigValue::Kind::Scalar; })) {
      return items;
    }
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): reported below, in the command line's terms
  }
  throw UsageError(fmt::format("--var {}: `{}` is not a list of values", name, text),
                   fmt::format("write {}=a,b or {}=\"['a, b', c]\"", name, name));
}

}  // namespace

void check_variable_name(const Located<std::string>& name) {
  if (!is_plain_name(name.value)) {
    throw Failure(kBadVariable, fmt::format("`{}` cannot be a variable's name", name.value), name.span,
                  "use letters, digits and underscores, with no `$`, and start with a letter");
  }
  if (contains_name({"partition_start", "partition_end"}, name.value)) {
    throw Failure(kBadVariable, fmt::format("`${}` is set by @partitioned", name.value), name.span,
                  "choose another name");
  }
}

bool is_unset(const ConfigValue& value) {
  Diagnostics ignored;
  return std::ranges::any_of(
      items_of(value), [&](const ConfigValue& item) { return !attempt(ignored, [&] { expand_environment(item); }); });
}

Sql variable_literal(const ConfigValue& value) {
  const Sort common = common_sort(value);
  const auto one = [&](const ConfigValue& item) {
    const Scalar scalar = read_scalar(item);
    return literal(scalar.text, scalar.sort == Sort::Null ? Sort::Null : common);
  };
  return value.kind == ConfigValue::Kind::List ? list_literal({duck::join_each(value.items, one)}) : one(value);
}

Sql overriding_literal(const std::string& name, const ConfigValue& declared, const std::string& text) {
  Sort sort = declared.quoted ? Sort::Text : Sort::Null;
  Diagnostics reported_elsewhere;
  attempt(reported_elsewhere, [&] { sort = common_sort(declared); });
  if (declared.kind != ConfigValue::Kind::List) return converted(name, {text, sort_of(text)}, sort);
  std::vector<Sql> items;
  for (const auto& item : given_items(name, text)) {
    if (item.kind == ConfigValue::Kind::Null) {
      items.push_back(sql("NULL"));
    } else {
      items.push_back(converted(name, {item.text, item.quoted ? Sort::Text : sort_of(item.text)}, sort));
    }
  }
  return list_literal(items);
}

}  // namespace hw::project
