#include "run/write/window_proof.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace hw::run {
namespace {

using duck::Sql;
using duck::sql;
using project::strategy::Grain;

struct ProofCase {
  bool is_apart;
  /// Its first column is `t`. `IN(x)` says that x is inside the window.
  const char* query;
};

// Each that is not proven really gives other rows when its hours are built together.
constexpr ProofCase kHourly[] = {
    {true, "select t, v from e where IN(t)"},
    {true, "select t, v from e where $end > t and $start <= t and v > 1"},
    {true, "select t from e where t between $start and $end"},
    {true, "select t::timestamptz as t from e where t >= $start::timestamp"},
    {true,
     "select date_trunc('hour', t) as t, k, sum(v), median(v) from e where IN(e.t) group by all having count(*) > 1"},
    {true, "with w as (from e where IN(t)) select t, name from w left join d using (k)"},
    {true, "select a.t, b.v from e a left join (from e where IN(t)) b on a.t = b.t"},
    {true, "select t from e where IN(t) and k in (select k from d) and exists (from d where d.k = e.k)"},
    {true, "select t, sum(v) over (partition by date_trunc('hour', t)) from e where IN(t)"},
    {true, "select distinct date_trunc('minute', t) as t from e where IN(e.t) union all select t from e where IN(t)"},
    {true, "select timestamp '2026-01-01' + to_minutes(i) as t from range(300) r(i) where IN(t)"},
    {false, "select $start::timestamp as t, count(*) from e where IN(e.t)"},
    {false, "select t, $end as until from e where IN(t)"},
    {false, "select t from e where t > $start"},
    {false, "select t from e where IN(t) order by t limit 2"},
    {false, "select t, sum(v) over (order by t) from e where IN(t)"},
    {false, "select t, sum(v) over (partition by t::date) from e where IN(t)"},
    {false, "select date_trunc('day', t) as t, count(*) from e where IN(e.t) group by 1"},
    {false, "select t::date::timestamp as t from e where IN(e.t)"},
    {false, "select max(t) as t, k from e where IN(e.t) group by k"},
    {false, "select distinct on (k) t from e where IN(t) order by k, t"},
    {false, "select t + interval 1 hour as t from e where IN(e.t)"},
    {false, "select t from e where t < $start + interval 10 minute"},
    {false, "select t, (select count(*) from e where IN(t)) from e"},
    {false, "with w as (from e where IN(t)) select a.t, b.v from w a join w b using (k)"},
    {false, "select t from e a where not exists (from e b where IN(b.t) and b.v = a.v + 6)"},
    {false, "select t::timestamp as t from range($start, $end, interval 45 minute) r(t)"},
    {false, "select t, list_transform([1], x -> $start) from e"},
};

std::string with_window(std::string query, const Sql& start, const Sql& end) {
  for (auto at = query.find("IN("); at != std::string::npos; at = query.find("IN(")) {
    const std::string time = query.substr(at + 3, query.find(')', at) - at - 3);
    query.replace(at, time.size() + 4, time + " >= $start and " + time + " < $end");
  }
  return replace_all(replace_all(query, "$start", start.text()), "$end", end.text());
}

bool is_proven(duck::Connection& duck, const char* text, Grain grain) {
  const auto markers = window_markers();
  const Sql query = Sql::trusted(with_window(text, markers.at("partition_start"), markers.at("partition_end")));
  try {
    const Type type = duck.describe(query).at(0).type;
    return proves_windows_apart(duck::typed::read_plan(duck, query), {.form = duck::typed::Form::Column, .type = type},
                                type, grain);
  } catch (const duck::QueryFailure&) {
    return false;
  }
}

bool gives_the_same_rows(duck::Connection& duck, const char* text) {
  const auto hours = [&](int first, int end) {
    const auto hour = [](int number) {
      return sql("(TIMESTAMPTZ '2026-01-01 00:00:00+00' + INTERVAL {} HOUR)", number);
    };
    return sql("FROM ({}) WHERE t >= {} AND t < {}", Sql::trusted(with_window(text, hour(first), hour(end))),
               hour(first), hour(end));
  };
  const auto rows = [&](const Sql& query) {
    return duck.query(sql("SELECT CAST(list(r ORDER BY r) AS VARCHAR) FROM ({}) r", query)).rows[0].text(0);
  };
  const std::string together = rows(hours(0, 3));
  EXPECT_NE(together, "") << text;
  return together == rows(duck::join({hours(0, 1), hours(1, 2), hours(2, 3)}, " UNION ALL "));
}

duck::Connection events() {
  duck::Connection duck{duck::Database()};
  duck.execute(
      sql("CREATE TABLE e AS SELECT TIMESTAMP '2026-01-01' + to_minutes(10 * i) AS t, i % 2 AS k, i AS v FROM "
          "range(24) r(i); CREATE TABLE d AS SELECT 1 AS k, 'one' AS name"));
  return duck;
}

TEST(WindowProof, AgreesWithTheRows) {
  duck::Connection duck = events();
  for (const auto& [is_apart, query] : kHourly) {
    EXPECT_EQ(is_proven(duck, query, Grain::Hourly), is_apart) << query;
    EXPECT_EQ(gives_the_same_rows(duck, query), is_apart) << query;
  }
}

TEST(WindowProof, DependsOnTheGrain) {
  duck::Connection duck = events();
  const char* by_day = "select t::date as t, count(*) from e where IN(e.t) group by 1";
  const char* by_week = "select date_trunc('week', t) as t, count(*) from e where IN(e.t) group by 1";
  EXPECT_TRUE(is_proven(duck, by_day, Grain::Daily));
  EXPECT_TRUE(is_proven(duck, by_day, Grain::Monthly));
  EXPECT_TRUE(is_proven(duck, by_week, Grain::Weekly));
  EXPECT_FALSE(is_proven(duck, by_week, Grain::Daily));
  EXPECT_FALSE(is_proven(duck, by_week, Grain::Monthly));
}

}  // namespace
}  // namespace hw::run
