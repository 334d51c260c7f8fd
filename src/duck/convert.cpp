#include "duck/convert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "duck/exact_text.hpp"
#include "types/common_type.hpp"

namespace hw::duck {
namespace {

/// One way in which a value can be unfit.
struct Guard {
  Sql unfit;  ///< a condition, which is never true of NULL
  std::string reason;
};
using Guards = std::vector<Guard>;

/// The type to go by where DuckDB has no direct cast.
std::optional<Type> step_between(TypeId from, TypeId to) {
  if (from == to || from == TypeId::Null || from == TypeId::Varchar || to == TypeId::Varchar) return std::nullopt;
  if (from == TypeId::Boolean && to == TypeId::BigNum) return Type{TypeId::Integer};
  if (from == TypeId::Enum || from == TypeId::BigNum || to == TypeId::BigNum) return Type{TypeId::Varchar};
  if (is_timestamp(from) && from != TypeId::Timestamp && to != TypeId::Timestamp) return Type{TypeId::Timestamp};
  if (to == TypeId::TimeNs) return Type{from == TypeId::Time ? TypeId::Varchar : TypeId::Time};
  if (from == TypeId::TimeNs && to != TypeId::Time) return Type{TypeId::Time};
  return std::nullopt;
}

Sql cast(const Sql& value, const Type& from, const Type& to, Pattern form = "CAST({} AS {})") {
  if (const auto step = step_between(from.id, to.id)) return cast(cast(value, from, *step, form), *step, to, form);
  if (from.id == TypeId::Varchar && to.id == TypeId::TimestampTz) {
    // DuckDB takes an offset only straight after seconds. `parse_time` also takes `08:00 +0200`, so a write does too.
    const Sql with_seconds = sql(R"(regexp_replace({}, '([ T]\d\d?:\d\d)( ?[Z+-])', '\1:00\2'))", value);
    const Sql plain = sql(R"(regexp_replace({}, '(:[\d.]+) ([Z+-])', '\1\2'))", with_seconds);
    return sql("coalesce(TRY_CAST({} AS {}), {})", value, to, sql(form, plain, to));
  }
  return sql(form, value, to);
}

void guard_cast(const Sql& value, const Type& from, const Type& to, CastMode mode, Guards& guards) {
  if (to.id == TypeId::Varchar) {
    if (to.width == 0) return;
    const Sql text = from.id == TypeId::Varchar ? value : cast(value, from, {TypeId::Varchar});
    guards.push_back({sql("length({}) > {}", text, to.width), "is too long for " + to_string(to)});
    return;
  }
  if (holds_every_value(from, to)) return;
  if (is_timestamp(from.id) && !is_timestamp(to.id) && to.id != TypeId::Date) {
    // Even TRY_CAST throws on this.
    guards.push_back({sql("isinf({})", value), "has no time of day"});
  }
  const bool from_text = from.id == TypeId::Varchar || from.id == TypeId::Enum;
  guards.push_back({sql("{} IS NOT NULL AND {} IS NULL", value, cast(value, from, to, "TRY_CAST({} AS {})")),
                    (from_text ? "cannot be read as " : "does not fit ") + to_string(to)});
  if (mode == CastMode::Explicit) return;
  const std::string inexact =
      fmt::format("would not be the same as {}; only the cast mode `explicit` allows that", to_string(to));
  if (from_text) {
    const Sql text = from.id == TypeId::Varchar ? value : cast(value, from, {TypeId::Varchar});
    if (const auto exact = parses_exactly(text, to)) {
      guards.push_back({sql("{} IS NOT NULL AND ({}) IS NOT TRUE", value, *exact), inexact});
    }
  } else if (from.id == TypeId::TimeNs) {
    guards.push_back({sql("{} <> {}", cast(cast(value, from, to), to, from), value), inexact});
  }
}

/// The values that Parquet or the lake would change or refuse, in types that they otherwise hold.
void guard_storage(const Sql& value, const Type& type, Guards& guards) {
  if (type.id == TypeId::Interval) {
    // Parquet has unsigned 32-bit counts of months, days and milliseconds.
    guards.push_back({sql("year({0}) < 0 OR month({0}) < 0 OR day({0}) < 0 OR microsecond({0}) % 1000 <> 0 OR "
                          "hour({0}) * 3600000 + minute({0}) * 60000 + millisecond({0}) NOT BETWEEN 0 AND 4294967295",
                          value),
                      "cannot be stored: an INTERVAL must be whole milliseconds, not negative, and under 1,193 hours "
                      "beside its days; store `epoch(...)`, its seconds, instead"});
  } else if (type.id == TypeId::TimeTz) {
    guards.push_back({sql("date_part('timezone', {0}) <> 0 OR hour({0}) = 24", value),
                      "would be stored as another time, in UTC; cast it to VARCHAR, or use a TIMESTAMPTZ"});
  } else if (type.id == TypeId::TimestampS) {
    guards.push_back({sql("isinf({})", value), "cannot be stored as TIMESTAMP_S; cast it to TIMESTAMP"});
  } else if (type.id == TypeId::Geometry) {
    // The C API does not tell a type's reference system, so this is the first chance to see it.
    guards.push_back({sql("typeof({0}) <> 'GEOMETRY' AND {0} IS NOT NULL", value),
                      "would lose its reference system; cast it to plain GEOMETRY, and keep that in another column"});
  }
}

Guards guards_of(const Sql& value, const Type& from, const Type& to, const Assignment& assignment);

Guards element_guards(const Sql& list, const Type& from, const Type& to, const Assignment& assignment) {
  Guards guards = guards_of(sql("element"), from, to, assignment);
  for (auto& guard : guards) guard.unfit = sql("len(list_filter({}, lambda element: {})) > 0", list, guard.unfit);
  return guards;
}

Guards member_guards(const Sql& value, const Type& from, const Type& to, std::size_t i, const Assignment& assignment) {
  const Type& source = from.fields.at(i).type;
  const auto match = matching_field(to, from, i);
  if (!match) return {};
  const Type& target = to.fields[*match].type;
  switch (from.id) {
    case TypeId::Struct:
      return guards_of(sql("struct_extract_at({}, {})", value, i + 1), source, target, assignment);
    case TypeId::Union:
      return guards_of(sql("union_extract({}, {})", value, Literal{from.fields[i].name}), source, target, assignment);
    case TypeId::Map:
      return element_guards(i == 0 ? sql("map_keys({})", value) : sql("map_values({})", value), source, target,
                            assignment);
    default:
      return element_guards(value, source, target, assignment);
  }
}

Guards guards_of(const Sql& value, const Type& from, const Type& to, const Assignment& assignment) {
  Guards guards;
  if (from.id == TypeId::Null) return guards;
  if (!is_nested(from.id)) {
    guard_cast(value, from, to, assignment.mode, guards);
    if (assignment.stored) guard_storage(from == to ? value : cast(value, from, to), to, guards);
    return guards;
  }
  for (std::size_t i = 0; i < from.fields.size(); ++i) {
    for (auto& guard : member_guards(value, from, to, i, assignment)) guards.push_back(std::move(guard));
  }
  return guards;
}

/// DuckDB's CASE cannot return an ARRAY.
Type with_lists_for_arrays(Type type) {
  if (type.id == TypeId::Array) type = list_type(type.fields.at(0).type);
  for (auto& field : type.fields) field.type = with_lists_for_arrays(field.type);
  return type;
}

Sql cast_if_needed(const Sql& value, const Type& from, const Type& to) {
  if (from.id == TypeId::Varchar && to.id == TypeId::Varchar) return value;
  // Compared as text, since the case of field names matters here.
  return to_string(from) == to_string(to) ? value : cast(value, from, to);
}

}  // namespace

Sql convert(const Assignment& assignment) {
  const Column& from = assignment.from;
  const Column& to = assignment.to;
  const Sql value = to_sql(Identifier{from.name});
  std::vector<Sql> branches;
  if (from.nullable && !to.nullable) {
    const auto message = fmt::format("column `{}` is NOT NULL, but a row has NULL in it", to.name);
    branches.push_back(sql("WHEN {} IS NULL THEN error({})", value, Literal{message}));
  }
  for (const auto& guard : guards_of(value, from.type, to.type, assignment)) {
    const auto subject = fmt::format("column `{}`: {} '", to.name, is_nested(to.type.id) ? "part of" : "the value");
    branches.push_back(sql("WHEN {} THEN error({} || left(CAST({} AS VARCHAR), 100) || {})", guard.unfit,
                           Literal{subject}, value, Literal{"' " + guard.reason}));
  }
  if (branches.empty()) return cast_if_needed(value, from.type, to.type);
  const Type passed = with_lists_for_arrays(to.type);
  return cast_if_needed(sql("CASE {} ELSE {} END", join(branches, " "), cast_if_needed(value, from.type, passed)),
                        passed, to.type);
}

Sql convert_query(const Sql& query, const Assignments& assignments) {
  bool unchanged = true;
  std::vector<Sql> columns;
  for (const auto& assignment : assignments) {
    const Sql value = convert(assignment);
    const Sql name = to_sql(Identifier{assignment.to.name});
    const bool as_it_is = value.text() == name.text();
    unchanged = unchanged && as_it_is && assignment.in_place;
    columns.push_back(sql("{} AS {}", value, name));
  }
  if (unchanged) return query;
  return sql("SELECT\n  {}\nFROM (\n{}\n)", join(columns, ",\n  "), query);
}

}  // namespace hw::duck
