from stock_reader import read, set_clock

DAILY = "-- @partitioned daily column=day start=2026-01-0{} {}\n"


def states(project, table):
    return "".join(p["status"][0] for p in project.json("partitions", table)["partitions"])


def source(project, version):
    return project.write(
        {"models/src.sql": f"select date '2025-12-30' + i::int as day, {version} as v from range(20) r(i)"}
    )


def test_daylight_saving_days_and_a_query_that_ignores_its_window(project):
    set_clock(project, "2026-03-09T20:00")
    header = "-- @partitioned {} column={} start=2026-03-07 tz=America/New_York\n"
    project.write(
        {
            "models/ticks.sql": (
                "select t from range(timestamptz '2026-03-01', timestamptz '2026-03-20', interval 1 hour) r(t)"
            ),
            "models/daily.sql": header.format("daily", "t") + "from ticks",
            "models/hourly.sql": header.format("hourly", "t") + "from ticks",
            "models/counts.sql": header.format("daily", "day")
            + (
                "select $partition_start::date as day, count(*) as n from "
                "ticks where t >= $partition_start and t < $partition_end"
            ),
        }
    ).run()
    project.run("--from", "2026-03-08", "--to", "2026-03-08")
    assert read(project, "select n from counts order by day") == [(24,), (23,), (24,)]
    assert read(project, "select count(*), count(distinct t) from daily") == [(71, 71)]
    assert read(project, "select count(*), count(distinct t) from hourly") == [(64, 64)]
    assert read(project, "select column_name from (describe daily)") == [("t",)]
    assert list((project.root / "lake/data/main/daily").glob("year=2026/month=3/day=8/*.parquet"))


def test_a_plain_run_a_backfill_and_an_earlier_start(project):
    set_clock(project, "2026-01-08T12:00")
    source(project, 1).write(
        {
            "models/up.sql": DAILY.format(3, "lookback=1d") + "from src",
            "models/down.sql": DAILY.format(1, "") + "from up",
        }
    ).run()

    def versions():
        return "".join(str(v) for (v,) in read(project, "select v from down order by day"))

    assert source(project, 2).run()["main.up"]["windows"] == 2
    assert versions() == "111122"
    assert "main.up has 4 stale windows, as rows of main.src changed" in project.cli("status").stderr
    project.run("up", "--from", "2026-01-04", "--to", "2026-01-05")
    assert states(project, "down") == "bbbssbbb"
    project.write({"models/up.sql": DAILY.format(1, "lookback=1d") + "from src"}).run()
    assert versions() == "22122122"
    assert {node["status"] for node in project.run().values()} == {"skipped"}


def test_a_backfill_goes_on_past_a_failed_window(project):
    set_clock(project, "2026-01-12T12:00")
    source(project, 1).write(
        {"models/t.sql": DAILY.format(1, "") + "-- @test expression day(day) <> 4 or v > 1\nfrom src"}
    )
    assert "in window 2026-01-04" in project.run(status=1)["main.t"]["error"]
    assert states(project, "t") == "bbbfbbbbbbbb"
    set_clock(project, "2026-01-14T12:00")
    assert states(project, "t") == "bbbfbbbbbbbbmm"
    assert source(project, 2).run()["main.t"]["windows"] == 4
    assert read(project, "select list(day(day) order by day) filter (v = 2), count(*) from t") == [
        ([4, 12, 13, 14], 14)
    ]


def test_rolling_back_restores_windows_and_marks_what_read_them(project):
    set_clock(project, "2026-01-03T12:00")
    source(project, 1).write(
        {"models/up.sql": DAILY.format(1, "") + "from src", "models/down.sql": DAILY.format(1, "") + "from up"}
    ).run()
    set_clock(project, "2026-01-04T12:00")
    source(project, 2).run()
    project.cli("rollback", "up", "--to", 1)
    assert (states(project, "up"), states(project, "down")) == ("bbbm", "bbsb")
    assert read(project, "select sum(v) from up") == [(3,)]


def test_weeks_months_and_bad_ranges(project):
    set_clock(project, "2026-01-13T12:00")
    source(project, 1).write(
        {f"models/{g}.sql": f"-- @partitioned {g} column=day start=2026-01-01\nfrom src" for g in ("weekly", "monthly")}
    )
    nodes = project.run()
    assert [(nodes[f"main.{g}"]["windows"], nodes[f"main.{g}"]["rows"]) for g in ("weekly", "monthly")] == [
        (3, 20),
        (1, 18),
    ]
    project.cli("run", "--from", "01/02/2026", status=2)
    project.cli("run", "--from", "2026-01-02", "--to", "2026-01-01", status=2)


def test_a_wall_time_column_keeps_both_of_the_repeated_hours(project):
    set_clock(project, "2025-10-26T06:00")
    model = """
        -- @partitioned hourly column=h start=2025-10-26 tz=Europe/Oslo
        select t::timestamp as h
        from range(timestamptz '2025-10-25 23:30:00Z', timestamptz '2025-10-26 02:00:00Z', interval 1 hour) r(t)
        where t >= $partition_start and t < $partition_end
    """
    project.write({"models/t.sql": model}).run()
    assert read(project, "select hour(h) from t order by 1") == [(1,), (2,), (2,)]


def test_a_test_of_completeness_lets_a_long_first_build_through(project):
    set_clock(project, "2026-01-12T12:00")
    complete = "select day from src where day between '2026-01-01' and '2026-01-12' except select day from t"
    nodes = (
        source(project, 1)
        .write({"models/t.sql": DAILY.format(1, "") + "from src", "tests/complete.sql": complete})
        .run()
    )
    assert nodes["main.t"]["windows"] == 12


def test_a_backfill_takes_a_month_and_must_cover_a_window(project):
    set_clock(project, "2026-01-05T12:00")
    source(project, 1).write({"models/t.sql": "-- @partitioned daily column=day start=2025-12-30\nfrom src"}).run()
    source(project, 2)
    assert "older window" not in project.cli("status").stderr
    assert project.run("--from", "2025-12", "--to", "2025-12")["main.t"]["windows"] == 2
    assert "has 4 stale windows" in project.cli("status").stderr
    assert "has windows from 2025-12-30 to 2026-01-05" in project.cli("run", "--to", "2025-11", status=2).stderr
    assert "none is selected" in project.cli("run", "src", "--from", "2026-01", status=2).stderr


IN_WINDOW = "{0} >= $partition_start and {0} < $partition_end"


def test_wall_times_that_the_clocks_skip_or_repeat(project):
    times = ["2026-03-29 01:30:00", "2026-03-29 02:30:00", "2026-03-29 03:30:00", "2026-10-25 02:30:00"]
    header = "-- @partitioned hourly column=t start=2026-03-29 tz=Europe/Oslo\n"
    set_clock(project, "2026-10-26T00:00")
    project.write(
        {
            "headwater.yml": "name: test\nseeds: {main.s: {partitioned: daily column=t start=2026-03-29}}",
            "seeds/s.csv": "t\n" + "\n".join(times),
            "models/copied.sql": header + "from s where " + IN_WINDOW.format("t"),
            "models/counted.sql": header
            + f"select date_trunc('hour', t) as t, count(*) as n from s where {IN_WINDOW.format('s.t')} group by 1",
        }
    ).run()
    project.run("copied", "counted", "--from", "2026-03-29 01:00", "--to", "2026-03-29 03:00")
    assert read(project, "select t::varchar from copied order by t") == [(time,) for time in times]
    assert read(project, "select hour(t), n from counted order by t") == [(1, 1), (2, 1), (3, 1), (2, 1)]


def test_years_of_hours_are_built_together_only_where_that_changes_nothing(project):
    set_clock(project, "2025-12-31T23:30")
    header = "-- @partitioned hourly column=t start={}\n"
    events = "select t from range(timestamp '2021-01-01', timestamp '2026-01-01', interval 30 minute) r(t)"
    inside = "from events where " + IN_WINDOW.format("events.t")
    nodes = project.write(
        {
            "models/events.sql": events,
            "models/counts.sql": header.format("2021-01-01")
            + f"select date_trunc('hour', t) as t, count(*) as n {inside} group by 1",
            "models/ranks.sql": header.format("2025-12-31") + f"select t, rank() over (order by t) as n {inside}",
        }
    ).run()
    assert (nodes["main.counts"]["windows"], nodes["main.ranks"]["windows"]) == (43_824, 24)
    assert read(project, "select count(*), min(n), max(n) from counts") == [(43_824, 2, 2)]
    assert read(project, "select count(*), max(n) from ranks") == [(48, 2)]
    assert read(project, "select count(*) from _headwater.writes where table_name = 'counts'") == [(1,)]
    assert len(list((project.root / "lake/data/main/counts").rglob("*.parquet"))) == 60
    project.run("counts", "--from", "2023-05-05 05:00", "--to", "2023-05-05 05:00")
    assert read(project, "select count(*), sum(n) from counts") == [(43_824, 87_648)]
