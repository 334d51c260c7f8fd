#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;
using duck::Sql;
using project::SinkMode;

void expect_within(const Columns& columns, const Columns& within, const char* subject, const char* other) {
  for (const auto& column : columns) {
    const Column* match = find_column(within, column.name);
    if (match != nullptr && to_string(match->type) == to_string(column.type)) continue;
    fail(fmt::format("{} `{}` {}, but {} {}", subject, column.name, to_string(column.type), other,
                     match != nullptr ? to_string(match->type) : "no such column"));
  }
}

/// Fails unless every row from the median of `column` on arrives. Returns whether the others were left out.
bool filters_by(Rig& rig, const Origin& origin, const Sql& all, const Column& column) {
  const Identifier name{column.name};
  const auto median = rig.duck().query(sql("SELECT CAST(quantile_disc({}, 0.5) AS VARCHAR) FROM ({})", name, all));
  if (median.rows.at(0).is_null(0)) return false;
  const std::string bound = median.rows.at(0).text(0);
  const Scan scan = rig.read(origin, CursorBound{column, bound});
  const auto wanted = [&](const Sql& rows) {
    return sql("FROM ({0}) WHERE {1} >= CAST({2} AS {3}) OR {1} IS NULL", rows, name, Literal{bound}, column.type);
  };
  rig.expect_same(wanted(scan.rows), wanted(all), fmt::format("with `{}` from {} on", column.name, bound));
  return rig.count(scan.rows) < rig.count(all);
}

/// With NULLs, ties, and values a microsecond apart.
Sql cursor_rows() {
  return sql(
      "SELECT range AS id, nullif(range % 10, 1) AS step, "
      "TIMESTAMP '2026-01-30 12:00:00' + to_microseconds(nullif(range, 2)) AS seen_at FROM range(100)");
}

Origin written(Rig& rig, const project::SinkSpec& sink, const Sql& rows) {
  rig.deliver({sink, rows});
  return rig.origin_of(sink, rig.duck().describe(rows));
}

}  // namespace

Outcome check_schema(Rig& rig) {
  const Origin origin = rig.specimen();
  const Columns described = rig.describe(origin);
  const Scan scan = rig.read(origin);
  // On another connection, as in a run, where the writer's runs it.
  duck::Connection other(rig.duck().database());
  const Columns actual = other.describe(scan.rows);
  other.execute(sql("SELECT sum(hash(found)) FROM ({}) found", scan.rows));
  expect_within(actual, scan.columns, "the rows have", "`read` reports");
  expect_within(scan.columns, described, "`read` gives", "`describe` reports");
  for (const auto& column : described) {
    const bool wanted = origin.declared.empty() || find_column(origin.declared, column.name) != nullptr;
    if (find_column(actual, column.name) == nullptr) {
      if (wanted) fail(fmt::format("`describe` reports `{}`, but the rows lack it", column.name));
    } else if (!column.nullable &&
               rig.count(sql("FROM ({}) WHERE {} IS NULL", scan.rows, Identifier{column.name})) > 0) {
      fail(fmt::format("`describe` reports `{}` as NOT NULL, but it holds NULL", column.name));
    }
  }
  if (rig.specimen_is_scratch()) rig.expect_same(scan.rows, sample_rows(0, 100), "after one write");
  return passed();
}

Outcome check_cursor(Rig& rig) {
  if (!rig.can().cursor) return skipped("the connector does not declare `cursor`");
  const Origin origin = rig.specimen_is_scratch() ? written(rig, rig.new_sink(), cursor_rows()) : rig.specimen();
  const Scan scan = rig.read(origin);
  const Sql all = rig.keep(scan.rows);
  bool filtered = false;
  for (const auto& column : scan.columns) {
    const TypeId id = column.type.id;
    if (is_integer(id) || is_timestamp(id) || id == TypeId::Date) filtered |= filters_by(rig, origin, all, column);
  }
  if (!filtered) fail("a cursor on each of its integer, date and timestamp columns left out no row");
  return passed();
}

Outcome check_state(Rig& rig) {
  const bool appends = rig.specimen_is_scratch() && rig.has_mode(SinkMode::Append);
  const auto sink = appends ? rig.new_sink(SinkMode::Append) : project::SinkSpec{};
  const Origin origin = appends ? written(rig, sink, sample_rows(0, 20)) : rig.specimen();
  const Scan first = rig.read(origin);
  if (!first.state) return skipped("its reads return no state");

  const Scan second = rig.read(origin, {}, first.state);
  if (rig.count(second.rows) > 0) fail("a read from the last state gives rows again, though none were added");
  rig.disconnect();
  rig.expect_same(rig.read(origin).rows, first.rows, "in a read without the state, which was never committed");
  if (!appends) return passed();
  rig.deliver({sink, sample_rows(20, 30)});
  rig.expect_same(rig.read(origin, {}, second.state).rows, sample_rows(20, 30), "in a read from the last state");
  return passed();
}

Outcome check_version(Rig& rig) {
  const auto sink = rig.specimen_is_scratch() ? rig.new_sink() : project::SinkSpec{};
  const Origin origin = rig.specimen_is_scratch() ? written(rig, sink, sample_rows(0, 20)) : rig.specimen();
  const Scan first = rig.read(origin);
  if (!first.version) return skipped("its reads return no version");
  const Sql before = rig.keep(first.rows);
  if (rig.specimen_is_scratch()) rig.deliver({sink, sample_rows(0, 20, 1)});
  const Scan second = rig.read(origin);
  if (second.version == first.version) rig.expect_same(second.rows, before, "under the same version");
  return passed();
}

}  // namespace hw::connect::acceptance
