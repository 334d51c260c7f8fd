#include "lake/windows.hpp"

#include <algorithm>

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;
using project::strategy::Grain;

Instant instant_at(const duck::Row& row, std::size_t column) {
  return Instant(std::chrono::microseconds(row.integer(column)));
}

}  // namespace

std::vector<NamedWindow> list_windows(duck::Connection& connection, const project::strategy::Windowed& options,
                                      Instant until) {
  constexpr const char* kUnits[] = {"hour", "day", "week", "month"};
  const Literal unit{kUnits[static_cast<int>(options.grain)]};
  const Literal zone{options.timezone};
  const Sql first = sql("date_trunc({}, CAST({} AS TIMESTAMP))", unit, Literal{options.start});
  const Sql end = sql("CAST({} AS TIMESTAMPTZ)", Literal{format_instant(until)});
  // Hours are counted in real time, so that the hour which the clocks repeat is two windows.
  const Sql query =
      options.grain == Grain::Hourly
          ? sql("SELECT t, t + 3600000000, strftime(timezone({0}, to_timestamp(t // 1000000)), '%Y-%m-%d %H:%M') FROM "
                "generate_series(epoch_us(timezone({0}, {1})), epoch_us({2}), 3600000000) s(t) ORDER BY t",
                zone, first, end)
          : sql("SELECT epoch_us(timezone({0}, t)), epoch_us(timezone({0}, t + CAST('1 ' || {3} AS INTERVAL))), "
                "strftime(t, '%Y-%m-%d') FROM "
                "generate_series({1}, timezone({0}, {2}), CAST('1 ' || {3} AS INTERVAL)) s(t) ORDER BY t",
                zone, first, end, unit);
  std::vector<NamedWindow> windows;
  for (const auto& row : connection.query(query).rows) {
    const Window window{instant_at(row, 0), instant_at(row, 1)};
    if (window.start < window.end) windows.push_back({window, row.text(2)});
  }
  return windows;
}

std::optional<Window> parse_local_time(duck::Connection& connection, const std::string& text,
                                       const std::string& timezone) {
  const auto parsed = connection.query(
      sql("SELECT epoch_us(timezone({0}, coalesce(month, day, moment))), epoch_us(timezone({0}, "
          "coalesce(month + INTERVAL 1 MONTH, day + INTERVAL 1 DAY, moment + to_microseconds(1)))) "
          "FROM (SELECT try_strptime({1}, '%Y-%m') AS month, try_strptime({1}, '%Y-%m-%d') AS day, "
          "try_strptime(replace({1}, 'T', ' '), ['%Y-%m-%d %H', '%Y-%m-%d %H:%M', '%Y-%m-%d %H:%M:%S']) AS moment)",
          Literal{timezone}, Literal{text}));
  const duck::Row& row = parsed.rows[0];
  return row.is_null(0) ? std::nullopt : std::optional(Window{instant_at(row, 0), instant_at(row, 1)});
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
