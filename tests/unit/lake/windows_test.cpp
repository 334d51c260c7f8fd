#include "lake/windows.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;
using project::strategy::Grain;

class Windows : public testing::Test {
 protected:
  Instant at(const std::string& time) {
    return Instant(std::chrono::microseconds(
        duck_.integer(sql("SELECT epoch_us(CAST({} AS TIMESTAMPTZ))", Literal{time + ":00+00"}))));
  }

  std::vector<NamedWindow> list(Grain grain, const std::string& zone, const std::string& start,
                                const std::string& until) {
    return list_windows(duck_, {grain, "t", start, zone}, at(until));
  }

  duck::Connection duck_{duck::Database()};
};

TEST_F(Windows, FollowTheLocalCalendar) {
  struct Case {
    Grain grain;
    const char *zone, *start, *until;
    std::vector<std::string> labels_and_hours;
  };
  const Case cases[] = {
      {Grain::Daily, "UTC", "2026-01-30 08:00", "2026-01-31 00:00", {"2026-01-30 24", "2026-01-31 24"}},
      {Grain::Daily, "UTC", "2026-02-01", "2026-01-31 23:59", {}},
      {Grain::Daily, "Europe/Oslo", "2026-03-28", "2026-03-29 12:00", {"2026-03-28 24", "2026-03-29 23"}},
      {Grain::Daily, "America/Havana", "2025-11-01", "2025-11-02 04:30", {"2025-11-01 24", "2025-11-02 25"}},
      {Grain::Daily, "Pacific/Apia", "2011-12-29", "2011-12-30 12:00", {"2011-12-29 24", "2011-12-31 24"}},
      {Grain::Weekly, "UTC", "2026-01-01", "2026-01-05 00:00", {"2025-12-29 168", "2026-01-05 168"}},
      {Grain::Monthly, "Europe/Oslo", "2026-02-10", "2026-03-01 00:00", {"2026-02-01 672", "2026-03-01 743"}},
      {Grain::Hourly,
       "Europe/Oslo",
       "2026-03-29 01:00",
       "2026-03-29 01:00",
       {"2026-03-29 01:00 1", "2026-03-29 03:00 1"}},
      {Grain::Hourly,
       "Europe/Oslo",
       "2026-10-25 02:00",
       "2026-10-25 01:59",
       {"2026-10-25 02:00 1", "2026-10-25 02:00 1"}},
  };
  for (const auto& [grain, zone, start, until, expected] : cases) {
    std::vector<std::string> found;
    for (const auto& [window, label] : list(grain, zone, start, until))
      found.push_back(label + " " + std::to_string((window.end - window.start) / std::chrono::hours(1)));
    EXPECT_EQ(found, expected) << zone << " " << start;
  }
}

TEST_F(Windows, HoldEachTimeOnceAndWhereAQueryFindsIt) {
  struct Jump {
    const char *zone, *day;
  };
  const Jump jumps[] = {
      {"Europe/Oslo", "2026-03-29"},      {"Europe/Oslo", "2026-10-25"},         {"America/Sao_Paulo", "2018-11-04"},
      {"America/Havana", "2025-11-02"},   {"Australia/Lord_Howe", "2025-10-05"}, {"Pacific/Chatham", "2025-09-28"},
      {"Antarctica/Troll", "2025-03-30"}, {"Antarctica/Troll", "2025-10-26"},    {"Pacific/Apia", "2011-12-30"}};
  for (const auto& [zone, day] : jumps) {
    duck_.execute(sql("SET TimeZone = {}", Literal{zone}));
    const duck::Sql midnight = sql("CAST({} AS TIMESTAMP)", Literal{day});
    const std::string start =
        duck_.query(sql("SELECT CAST({} - INTERVAL 1 HOUR AS VARCHAR)", midnight)).rows[0].text(0);
    const Instant until(std::chrono::microseconds(
        duck_.integer(sql("SELECT epoch_us(CAST({} + INTERVAL 5 HOUR AS TIMESTAMPTZ))", midnight))));
    for (const auto& [grain, type] : {std::pair{Grain::Hourly, TypeId::Timestamp},
                                      {Grain::Daily, TypeId::TimestampNs},
                                      {Grain::Daily, TypeId::Date},
                                      {Grain::Monthly, TypeId::TimestampTz}}) {
      const Column column{"t", {type}};
      std::vector<duck::Sql> holders;
      std::vector<duck::Sql> agreements;
      for (const auto& [window, label] : list_windows(duck_, {grain, "t", start, zone}, until)) {
        const duck::Sql inside = in_window(duck_, column, window, zone);
        holders.push_back(sql("CAST({} AS INTEGER)", inside));
        agreements.push_back(sql("{0} = (instant >= CAST({1} AS TIMESTAMPTZ) AND instant < CAST({2} AS TIMESTAMPTZ))",
                                 inside, Literal{format_instant(window.start)}, Literal{format_instant(window.end)}));
      }
      const auto counts = duck_.query(
          sql("SELECT count(*), count(*) FILTER ({0} = 1 AND {1}) FROM (SELECT t, CAST({4} AS TIMESTAMPTZ) AS instant "
              "FROM (SELECT "
              "CAST(w AS {2}) AS t FROM range({3} - INTERVAL 1 HOUR, {3} + INTERVAL 4 HOUR, INTERVAL 5 MINUTE) r(w)))",
              duck::join(holders, " + "), duck::join(agreements, " AND "), column.type, midnight,
              type == TypeId::TimestampNs ? sql("CAST(t AS TIMESTAMP)") : sql("t")));
      EXPECT_THAT(counts.rows[0].values, testing::ElementsAre("60", "60"))
          << zone << " " << day << " " << to_string(column.type);
    }
  }
}

TEST_F(Windows, ReadBothPassesOfARepeatedHour) {
  const auto reach = [&](const char* zone, const char* start) {
    return (at(start) - first_showing(duck_, {at(start), at(start) + std::chrono::hours(1)}, zone)) /
           std::chrono::hours(1);
  };
  EXPECT_EQ(reach("Europe/Oslo", "2026-10-25 00:00"), 0);
  EXPECT_EQ(reach("Europe/Oslo", "2026-10-25 01:00"), 1);
  EXPECT_EQ(reach("Europe/Oslo", "2026-10-25 02:00"), 0);
  EXPECT_EQ(reach("Europe/Oslo", "2026-03-29 01:00"), 0);
  EXPECT_EQ(reach("Antarctica/Troll", "2025-10-26 02:00"), 2);
}

TEST_F(Windows, AreIrregularNearAJump) {
  const auto marks = [&](Grain grain, const char* zone, const char* start, const char* until) {
    std::string text;
    for (const bool is_regular : regular_windows(duck_, list(grain, zone, start, until), zone))
      text += is_regular ? '.' : 'x';
    return text;
  };
  EXPECT_EQ(marks(Grain::Hourly, "Europe/Oslo", "2026-03-28 21:00", "2026-03-29 05:00"), ".xxxxxxx..");
  EXPECT_EQ(marks(Grain::Daily, "Europe/Oslo", "2026-03-27", "2026-03-30 12:00"), ".xx.");
  EXPECT_EQ(marks(Grain::Hourly, "Asia/Kolkata", "2026-01-01", "2025-12-31 21:00"), "...");
}

TEST_F(Windows, OfALongHistoryShareFiles) {
  const auto keys = [&](Grain grain, const char* start) {
    return window_partition_keys({grain, "t", start, "UTC"}, sql("t"), at("2026-06-10 00:00")).text();
  };
  EXPECT_EQ(keys(Grain::Hourly, "2026-06-01"), "year(t), month(t), day(t), hour(t)");
  EXPECT_EQ(keys(Grain::Hourly, "2026-01-01"), "year(t), month(t), day(t)");
  EXPECT_EQ(keys(Grain::Hourly, "2021-01-01 08:00"), "year(t), month(t)");
  EXPECT_EQ(keys(Grain::Daily, "2026-01-01"), "year(t), month(t), day(t)");
  EXPECT_EQ(keys(Grain::Daily, "1900-01-01"), "year(t)");
}

}  // namespace
}  // namespace hw::lake
