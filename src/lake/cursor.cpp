#include "lake/cursor.hpp"

#include <utility>

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

/// The instant that ISO 8601 text spells, or NULL. With no offset it is taken as UTC, which skips no hour.
Sql spelled_time(const Sql& text) {
  const Literal form{R"(^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?$)"};
  return sql(
      "list_transform([regexp_extract({}, {}, ['minute', 'second', 'zone'])], lambda part: TRY_CAST(part['minute'] || "
      "coalesce(nullif(part['second'], ''), ':00') || coalesce(nullif(part['zone'], ''), 'Z') AS TIMESTAMPTZ))[1]",
      text, form);
}

Sql as_instant(const std::string& text) { return sql("CAST({} AS TIMESTAMPTZ)", Literal{text}); }

std::optional<std::string> value_of(duck::Connection& connection, const Sql& value, const Sql& from = {}) {
  return connection.query(sql("SELECT CAST({} AS VARCHAR) {}", value, from)).rows.at(0).values.at(0);
}

}  // namespace

Sql comes_after(const Column& column, const Sql& a, const Sql& b) {
  if (column.type.id != TypeId::Varchar) return sql("({} > {})", a, b);
  return sql("coalesce(nullif(epoch_us({2}) - epoch_us({3}), 0) > 0, {0} > {1})", a, b, spelled_time(a),
             spelled_time(b));
}

Sql latest_first(const Column& column) {
  const Sql name = duck::to_sql(duck::Identifier{column.name});
  if (column.type.id != TypeId::Varchar) return sql("{} DESC NULLS LAST", name);
  return sql("{} DESC NULLS LAST, {} DESC NULLS LAST", spelled_time(name), name);
}

Cursor::Cursor(duck::Connection& connection, const Sql& table, Column column, const project::strategy::Overlap& overlap)
    : column_(std::move(column)) {
  // Without a filter, the files' statistics may give the answer.
  const Sql top = sql("FROM (SELECT max({0}) AS {0} FROM {1})", name(), table);
  const duck::Row plain =
      connection.query(sql("SELECT CAST({} AS VARCHAR), {} {}", name(), is_ordinary(name()), top)).rows.at(0);
  if (plain.is_null(0)) return;
  highest_ = plain.boolean(1)
                 ? plain.values[0]
                 : value_of(connection, sql("max({})", name()), sql("FROM {} WHERE {}", table, is_ordinary(name())));
  if (!highest_) return;
  if (column_.type.id != TypeId::Varchar) {
    bound_ = value_of(connection, less(typed(*highest_), overlap));
    return;
  }
  // Whatever their offsets, no later time is spelt with a day that is earlier than this.
  const auto day = value_of(connection, sql("CAST({} AS DATE) - 3", spelled_time(typed(*highest_))));
  bound_ = day ? day : highest_;
  if (!day) return;
  latest_time_ = value_of(connection, sql("max({})", spelled_time(name())),
                          sql("FROM {} WHERE {} >= {} AND {}", table, name(), Literal{*day}, is_ordinary(name())));
}

Sql Cursor::typed(const std::string& value) const { return sql("CAST({} AS {})", Literal{value}, column_.type); }

Sql Cursor::is_ordinary(const Sql& value) const {
  const TypeId id = column_.type.id;
  if (id == TypeId::Float || id == TypeId::Double) return sql("isfinite({})", value);
  if (id == TypeId::Date || is_timestamp(id)) return sql("(isfinite({0}) AND year({0}) < 9999)", value);
  return id == TypeId::Varchar ? sql("({0} <> 'infinity' AND {0} NOT LIKE '9999-%')", value) : sql("true");
}

/// NULL where that is below all that the type holds.
Sql Cursor::less(const Sql& value, const project::strategy::Overlap& overlap) const {
  if (overlap.time.count() > 0) {
    // In seconds, so that a day is 24 hours whatever the clocks did. TIMESTAMP_NS is cut down to microseconds.
    return sql("TRY(CAST({} - to_seconds({}) AS {}))", value, overlap.time.count(), column_.type);
  }
  if (overlap.number.empty()) return value;
  const Sql number = Sql::trusted(overlap.number);
  if (!is_integer(column_.type.id)) return sql("TRY(CAST({} - {} AS {}))", value, number, column_.type);
  return sql("TRY_CAST(CAST({} AS HUGEINT) - CAST(floor({}) AS HUGEINT) AS {})", value,
             sql("CAST({} AS DECIMAL(38,18))", number), column_.type);
}

Sql Cursor::is_recent() const {
  if (!bound_) return sql("true");
  Sql in_bound = sql("({0} >= {1} OR {0} IS NULL)", name(), typed(*bound_));
  if (!latest_time_) return in_bound;
  return sql("({} AND coalesce({} >= {}, true))", in_bound, spelled_time(name()), as_instant(*latest_time_));
}

Sql Cursor::is_behind() const {
  if (!bound_) return sql("false");
  const Sql below = sql("{} < {}", name(), typed(*bound_));
  return latest_time_ ? sql("({} OR {} < {})", below, spelled_time(name()), as_instant(*latest_time_)) : below;
}

Sql Cursor::is_past_stored(const Sql& value) const {
  if (!highest_) return sql("false");
  const Sql is_later = latest_time_ ? sql("{} > {}", spelled_time(value), as_instant(*latest_time_))
                                    : sql("{} > {}", value, typed(*highest_));
  return sql("coalesce({} AND {}, false)", is_later, is_ordinary(value));
}

}  // namespace hw::lake
