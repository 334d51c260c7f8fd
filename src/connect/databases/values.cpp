#include "connect/databases/values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "duck/convert.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

constexpr int kDefaultScale = 9;
/// The decimal digits that survive a trip through a DOUBLE.
constexpr int kDoubleDigits = 15;

bool is_float(TypeId id) { return id == TypeId::Float || id == TypeId::Double; }
bool is_text(TypeId id) { return id == TypeId::Varchar || id == TypeId::Json; }

/// `type` with VARCHAR in place of each leaf that `replace` picks.
Type with_text_leaves(Type type, bool (*replace)(const Type&)) {
  if (!is_nested(type.id)) return replace(type) ? Type{TypeId::Varchar} : type;
  for (auto& field : type.fields) field.type = with_text_leaves(field.type, replace);
  return type;
}

Sql as_json(const Sql& value, const Type& type) {
  // `to_json` writes each of these through a DOUBLE.
  const auto too_wide = [](const Type& leaf) {
    return (leaf.id == TypeId::Decimal && leaf.width > kDoubleDigits) || leaf.id == TypeId::HugeInt ||
           leaf.id == TypeId::UHugeInt || leaf.id == TypeId::BigNum;
  };
  return sql("CAST(to_json(CAST({} AS {})) AS VARCHAR)", value, with_text_leaves(type, too_wide));
}

Sql in_utc(const Sql& value) {
  return sql("CASE WHEN isinf({0}) THEN CAST({0} AS TIMESTAMP) ELSE make_timestamp(epoch_us({0})) END", value);
}

Sql encoded(const Sql& value, const Type& from, const Type& wire) {
  if (from.id == wire.id && (!is_nested(from.id) || from == wire)) return value;
  if (from.id == TypeId::TimestampTz && wire.id == TypeId::Timestamp) return in_utc(value);
  if (from.id == TypeId::TimestampTz && is_text(wire.id)) {
    return sql("CAST({} AS VARCHAR) || CASE WHEN isinf({}) THEN '' ELSE '+00:00' END", in_utc(value), value);
  }
  if (is_nested(from.id) && is_text(wire.id)) return as_json(value, from);
  return sql("CAST({} AS {})", value, wire);
}

bool has_microseconds(TypeId id) { return id == TypeId::Time || id == TypeId::TimeTz || is_timestamp(id); }

int power_of_ten(int exponent) { return exponent <= 0 ? 1 : 10 * power_of_ten(exponent - 1); }

bool fits_number_column(const RemoteColumn& column, const Type& offered) {
  if (is_float(offered.id)) return !column.digits;
  return is_numeric(offered.id) && offered.scale <= column.digits.value_or(offered.scale);
}

}  // namespace

Type default_decimal() { return decimal_type(38, kDefaultScale); }

RemoteColumn exact_column(const Type& type) { return {.column = {.type = type}, .wire = type}; }

RemoteColumn wide_number(std::optional<int> scale) {
  return {.column = {.type = decimal_type(38, std::min(scale.value_or(kDefaultScale), kDefaultScale))},
          .wire = {TypeId::Varchar},
          .plain = false,
          .loose = true,
          .takes = Takes::AnyNumber,
          .digits = scale};
}

bool stands_in_for(const Session& session, const RemoteColumn& column, const Type& type) {
  const TypeId held = column.column.type.id;
  if (type.id == held || type.id == TypeId::Null || type.id == TypeId::Enum) return false;
  if (held == TypeId::Json && is_nested(type.id)) return true;
  return (is_text(held) || type.id == TypeId::Boolean) && session.column_for({.type = type}).column.type.id == held;
}

Type accepted_type(const Session& session, const RemoteColumn& column, const Type& offered) {
  const bool as_offered = column.takes == Takes::Anything || stands_in_for(session, column, offered) ||
                          (column.takes == Takes::AnyNumber && fits_number_column(column, offered));
  return as_offered ? offered : column.column.type;
}

Sql refuse_value(const std::string& column, const Sql& value, const std::string& reason) {
  return sql("error({} || left(CAST({} AS VARCHAR), 100) || {})",
             Literal{fmt::format("column `{}`: the value '", column)}, value, Literal{"' " + reason});
}

Sql to_wire(const Session& session, const Column& from, const RemoteColumn& to, CastMode mode) {
  const Sql value = to_sql(Identifier{from.name});
  const Type& type = from.type;
  std::vector<Sql> branches;
  const auto refuse = [&](const Sql& unfit, const std::string& reason) {
    branches.push_back(sql("WHEN {} THEN {}", unfit, refuse_value(from.name, value, reason)));
  };
  const std::string foreign = fmt::format("cannot be held by the database's {}", to.native);
  if (is_float(type.id) && !session.keeps_nan()) refuse(sql("isnan({})", value), foreign);
  if ((is_float(type.id) || is_timestamp(type.id) || type.id == TypeId::Date) && !session.keeps_infinity()) {
    refuse(sql("isinf({})", value), foreign);
  }
  if (mode != CastMode::Explicit) {
    const auto changed =
        fmt::format("would be changed by the database's {}; add `cast=explicit` to allow it", to.native);
    if (has_microseconds(type.id) && to.digits && *to.digits < 6) {
      refuse(sql("microsecond({}) % {} <> 0", value, power_of_ten(6 - *to.digits)), changed);
    }
    if (type.id == TypeId::Blob && to.bytes) refuse(sql("octet_length({}) <> {}", value, *to.bytes), changed);
    if (to.wire.id == TypeId::Double && !holds_every_value(type, to.wire)) {
      refuse(sql("TRY_CAST(CAST(CAST({0} AS DOUBLE) AS VARCHAR) AS {1}) IS DISTINCT FROM {0}", value, type), changed);
    }
  }
  Sql result = encoded(value, type, to.wire);
  return branches.empty() ? result : sql("CASE {} ELSE {} END", duck::join(branches, " "), result);
}

Sql from_wire(const Column& from, const Type& to) {
  Sql value = to_sql(Identifier{from.name});
  if (from.type == to) return value;
  if (!is_nested(to.id) && holds_every_value(from.type, to)) return sql("CAST({} AS {})", value, to);
  // Text is the one form in which a cast can be checked. Whoever declares a DOUBLE asks for the nearest one.
  const Type text = with_text_leaves(to, [](const Type&) { return true; });
  const Sql printed = is_nested(to.id) ? sql("CAST({} AS JSON)", value) : value;
  Sql parsed = duck::convert({.from = {from.name, text},
                              .to = {from.name, to},
                              .mode = is_float(to.id) ? CastMode::Explicit : CastMode::Assign,
                              .stored = false});
  if (from.type == text) return parsed;
  return sql("list_transform([CAST({} AS {})], lambda {}: {})[1]", printed, text, Identifier{from.name}, parsed);
}

}  // namespace hw::connect::databases
