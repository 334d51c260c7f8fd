#include "lake/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/moment.hpp"
#include "base/text.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;
using project::strategy::Grain;

Instant instant_at(const duck::Row& row, std::size_t column) {
  return Instant(std::chrono::microseconds(row.integer(column)));
}

/// Longer than any jump of the clocks.
constexpr std::chrono::hours kMargin{25};

Sql typed(Instant time) { return sql("CAST({} AS TIMESTAMPTZ)", Literal{format_instant(time)}); }

/// The first instant at which the clocks show `wall`. DuckDB's own cast gives the last.
Sql first_instant(const Literal& zone, const Sql& wall) {
  const Sql last = sql("epoch_us(timezone({}, {}))", zone, wall);
  const auto shown_at = [&](const Sql& time) {
    return sql("epoch_us(timezone({}, make_timestamptz({})))", zone, time);
  };
  const Sql before = sql("({} - {})", last, std::chrono::microseconds(kMargin).count());
  const Sql by_old_offset = sql("(epoch_us({}) - {} + {})", wall, shown_at(before), before);
  return sql("if({0} = epoch_us({1}), {2}, {3})", shown_at(by_old_offset), wall, by_old_offset, last);
}

/// How far the clocks are ahead of UTC at each of these times.
std::vector<std::chrono::microseconds> offsets_at(duck::Connection& connection, const std::string& timezone,
                                                  const std::vector<Instant>& times) {
  std::vector<std::chrono::microseconds> offsets(times.size());
  if (timezone == "UTC") return offsets;
  const auto offset = [&](Instant time) {
    return sql("epoch_us(timezone({0}, {1})) - epoch_us({1})", Literal{timezone}, typed(time));
  };
  const duck::Row row = connection.query(sql("SELECT {}", duck::join_each(times, offset))).rows.at(0);
  for (std::size_t i = 0; i < times.size(); ++i) offsets[i] = std::chrono::microseconds(row.integer(i));
  return offsets;
}

/// Whether a column's value is `bound` or later, and whether it is earlier. Constants of the column's own type come
/// first in both, so that files on the other side are never opened.
std::pair<Sql, Sql> sides_of(duck::Connection& connection, const Column& column, Instant bound,
                             const std::string& timezone) {
  const duck::Identifier name{column.name};
  if (column.type.id == TypeId::TimestampTz)
    return {sql("{} >= {}", name, typed(bound)), sql("{} < {}", name, typed(bound))};
  const auto wall = [&](Instant time) {
    return sql("CAST(CAST({} AS TIMESTAMP) AS {})", Literal{format_instant(time)}, column.type);
  };
  const auto offsets = offsets_at(connection, timezone, {bound - kMargin, bound, bound + kMargin});
  const auto [least, most] = std::ranges::minmax(offsets);
  const Sql low = wall(bound + least);
  const Sql high = wall(bound + most);
  if (least == most) return {sql("{} >= {}", name, low), sql("{} < {}", name, low)};
  const Sql is_later =
      sql("({0} > {1} OR timezone({2}, CAST({0} AS TIMESTAMP)) >= {3})", name, high, Literal{timezone}, typed(bound));
  return {sql("{} >= {} AND {}", name, low, is_later),
          sql("{0} <= {1} AND ({0} < {2} OR NOT {3})", name, high, low, is_later)};
}

}  // namespace

std::vector<NamedWindow> list_windows(duck::Connection& connection, const project::strategy::Windowed& options,
                                      Instant until) {
  constexpr const char* kUnits[] = {"hour", "day", "week", "month"};
  const Literal unit{kUnits[static_cast<int>(options.grain)]};
  const Literal zone{options.timezone};
  const Sql first = sql("date_trunc({}, CAST({} AS TIMESTAMP))", unit, Literal{options.start});
  const Sql end = typed(until);
  const bool is_hourly = options.grain == Grain::Hourly;
  // Hours are counted in real time, so that the hour which the clocks repeat is two windows.
  const Sql query =
      is_hourly
          ? sql("SELECT t, strftime(timezone({}, make_timestamptz(t)), '%Y-%m-%d %H:%M') FROM "
                "generate_series({}, epoch_us({}) + 3600000000, 3600000000) s(t) ORDER BY t",
                zone, first_instant(zone, first), end)
          : sql("SELECT {0}, strftime(t, '%Y-%m-%d') FROM generate_series({1}, timezone({2}, {3}) + 2 * {4}, {4}) "
                "s(t) ORDER BY t",
                first_instant(zone, sql("t")), first, zone, end, sql("CAST('1 ' || {} AS INTERVAL)", unit));
  // Each window ends where the next starts. A day that the clocks skip has none.
  std::vector<NamedWindow> windows;
  std::optional<NamedWindow> open;
  connection.stream(query, [&](const duck::Row& row) {
    const Instant start = instant_at(row, 0);
    if (open && open->window.start < start && open->window.start <= until)
      windows.push_back({{open->window.start, start}, std::move(open->label)});
    open = {{start, start}, row.text(1)};
  });
  return windows;
}

std::optional<Window> parse_local_time(duck::Connection& connection, const std::string& text,
                                       const std::string& timezone) {
  const Literal zone{timezone};
  if (const auto moment = parse_iso_moment(text); moment && moment->time && moment->time->offset) {
    const Instant at(std::chrono::microseconds(
        connection.integer(sql("SELECT epoch_us(CAST({} AS TIMESTAMPTZ))", Literal{moment->str()}))));
    return Window{at, at + std::chrono::microseconds(1)};
  }
  // A time that the clocks show twice names the later, as a value of a column does.
  const auto parsed = connection.query(
      sql("SELECT coalesce({0}, epoch_us(timezone({2}, moment))), coalesce({1}, epoch_us(timezone({2}, moment)) + 1) "
          "FROM (SELECT try_strptime({3}, '%Y-%m') AS month, try_strptime({3}, '%Y-%m-%d') AS day, "
          "try_strptime(replace({3}, 'T', ' '), ['%Y-%m-%d %H', '%Y-%m-%d %H:%M', '%Y-%m-%d %H:%M:%S']) AS moment)",
          first_instant(zone, sql("coalesce(month, day)")),
          first_instant(zone, sql("coalesce(month + INTERVAL 1 MONTH, day + INTERVAL 1 DAY)")), zone,
          Literal{plain_time(text)}));
  const duck::Row& row = parsed.rows[0];
  return row.is_null(0) ? std::nullopt : std::optional(Window{instant_at(row, 0), instant_at(row, 1)});
}

Sql in_window(duck::Connection& connection, const Column& column, const Window& window, const std::string& timezone) {
  return sql("({} AND {})", sides_of(connection, column, window.start, timezone).first,
             sides_of(connection, column, window.end, timezone).second);
}

Instant first_showing(duck::Connection& connection, const Window& window, const std::string& timezone) {
  const auto around =
      offsets_at(connection, timezone, {window.start - kMargin, window.end - std::chrono::microseconds(1)});
  const auto set_back = around[0] - around[1];
  if (set_back.count() <= 0) return window.start;
  const Instant earlier = window.start - set_back;
  return offsets_at(connection, timezone, {earlier})[0] == around[0] ? earlier : window.start;
}

std::vector<bool> regular_windows(duck::Connection& connection, const std::vector<NamedWindow>& windows,
                                  const std::string& timezone) {
  std::vector<bool> regular(windows.size(), true);
  if (timezone == "UTC") return regular;
  std::set<std::int64_t> bounds;
  for (const auto& [window, label] : windows)
    bounds.insert({window.start.time_since_epoch().count(), window.end.time_since_epoch().count()});
  const auto shown = [&](int hours) {
    return sql("epoch_us(timezone({}, make_timestamptz(t + {} * 3600000000)))", Literal{timezone}, hours);
  };
  const Sql query =
      sql("SELECT t FROM (SELECT CAST(unnest(string_split({0}, ' ')) AS BIGINT) AS t) "
          "WHERE {1} - {2} <> 6 * 3600000000 OR {1} % 3600000000 <> 0",
          Literal{fmt::format("{}", fmt::join(bounds, " "))}, shown(3), shown(-3));
  std::set<Instant> odd;
  connection.stream(query, [&](const duck::Row& row) { odd.insert(instant_at(row, 0)); });
  for (std::size_t i = 0; i < windows.size(); ++i)
    regular[i] = !odd.contains(windows[i].window.start) && !odd.contains(windows[i].window.end);
  return regular;
}

Sql window_partition_keys(const project::strategy::Windowed& options, const Sql& column, Instant time) {
  using namespace std::chrono;
  constexpr int kMostPartitions = 400;
  const auto number = [&](std::size_t at, std::size_t size) {
    return static_cast<int>(parse_integer(options.start.substr(at, size)).value_or(1));
  };
  const auto history = time - sys_days(year(number(0, 4)) / number(5, 2) / number(8, 2));
  if (options.grain == Grain::Hourly && history < hours(kMostPartitions))
    return sql("year({0}), month({0}), day({0}), hour({0})", column);
  if (options.grain != Grain::Monthly && history < days(kMostPartitions))
    return sql("year({0}), month({0}), day({0})", column);
  return history < months(kMostPartitions) ? sql("year({0}), month({0})", column) : sql("year({})", column);
}

std::vector<WindowHistory> window_histories(const std::vector<NamedWindow>& windows,
                                            const std::vector<WindowRecord>& records) {
  std::vector<WindowHistory> histories(windows.size());
  for (const auto& record : records) {
    auto at =
        std::ranges::lower_bound(windows, record.window.start, {}, [](const NamedWindow& w) { return w.window.start; });
    for (; at != windows.end() && at->window.end <= record.window.end; ++at) {
      WindowHistory& history = histories[at - windows.begin()];
      history.last = &record;
      if (!record.error) history.built = &record;
    }
  }
  return histories;
}

}  // namespace hw::lake
