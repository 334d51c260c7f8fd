"""Windows that a change reaches after they were built, and `verify` and `restate`."""

from stock_reader import attached, read, set_clock, snapshot_count

DAILY = "-- @partitioned daily column=day start=2026-01-01 {}\n"
QUERIES = {
    "sums": "select day, sum(amount) as total from {} group by day",
    "running": "select day, sum(sum(amount)) over (order by day) as total from {} group by day",
    "rolling": "select $partition_start::date as day, sum(amount) as total from {} "
    "where day >= $partition_start - interval 1 day and day < $partition_end",
    "shares": "select day, sum(amount) / (select sum(amount) from {0}) as total from {0} group by day",
}


def sales(project, amounts):
    rows = "".join(f"2026-01-0{day},{amount}\n" for day, listed in amounts.items() for amount in listed)
    return project.write({"seeds/s.csv": "day,amount\n" + rows})


def stale_days(project, table):
    windows = project.json("partitions", table)["partitions"]
    return [day for day, window in enumerate(windows, 1) if window["status"] == "stale"]


def totals(project, table):
    return [total for (total,) in read(project, f"select total from {table} where total is not null order by day")]


def start(project, models):
    set_clock(project, "2026-01-09")
    sales(project, {day: [10] for day in range(1, 6)}).write(
        {f"models/{name}.sql": sql for name, sql in models.items()}
    )
    project.run()
    return {day: [10] for day in range(1, 6)}


def test_a_late_row_marks_just_the_windows_that_it_reaches(project):
    amounts = start(project, {name: DAILY.format("") + sql.format("s") for name, sql in QUERIES.items()})
    said = sales(project, amounts | {3: [10, 5]}).cli("run").stderr
    assert "main.sums has 1 stale window, as rows of main.s changed: 2026-01-03" in said
    assert "headwater restate main.running --from '2026-01-03' --to '2026-01-05'" in said
    reached = {"sums": [3], "running": [3, 4, 5], "rolling": [3, 4], "shares": [1, 2, 3, 4, 5]}
    assert {name: stale_days(project, name) for name in QUERIES} == reached
    assert {node["name"] for node in project.json("status")["nodes"] if node["stale"]} == {f"main.{n}" for n in QUERIES}
    snapshots = snapshot_count(project)
    assert "stale window" in project.cli("run").stderr
    tables = {table["name"]: table for table in project.json("verify", status=1)["tables"]}
    assert tables["main.rolling"] == {"name": "main.rolling", "agrees": False, "missing": 2, "extra": 2, "reason": ""}
    assert tables["main.s"]["agrees"] is None and snapshot_count(project) == snapshots

    project.cli("restate", "running", "--from", "2026-01-03", "--to", "2026-01-04")
    assert stale_days(project, "running") == [5] and totals(project, "running") == [10, 20, 35, 45, 50]
    sales(project, amounts).run()
    assert (stale_days(project, "sums"), stale_days(project, "running")) == ([], [3, 4])


def test_rebuilding_follows_changes_and_partitioned_inputs_but_never_a_trim(project):
    amounts = start(
        project,
        {"copy": DAILY.format("late=rebuild") + "from s", "after": DAILY.format("") + QUERIES["running"].format("copy")}
        | {name: DAILY.format("late=rebuild") + QUERIES[name].format("s") for name in ("sums", "rolling")},
    )
    amounts |= {2: [10, 5], 4: []}
    assert "stale" not in sales(project, amounts).cli("run").stderr
    assert totals(project, "sums") == [10, 15, 10, 10] and totals(project, "after") == [10, 25, 35, 45]
    project.cli("verify")

    said = sales(project, amounts | {1: [], 5: [10, 1]}).cli("run").stderr
    assert "main.s no longer has the rows" in said
    assert totals(project, "sums") == [10, 15, 10, 11] and totals(project, "after") == [10, 25, 35, 46]
    assert totals(project, "rolling") == [10, 25, 25, 10, 11, 11]
    project.cli("restate", "sums")
    assert totals(project, "sums") == [10, 15, 10, 11]
    project.cli("restate", "sums", "--yes")
    assert totals(project, "sums") == [15, 10, 11] and stale_days(project, "sums") == []


def test_windows_are_compared_whole_once_the_record_of_changes_is_gone(project):
    amounts = start(project, {"sums": DAILY.format("late=rebuild") + QUERIES["sums"].format("s")})
    sales(project, amounts | {1: [], 3: [7]}).run("s")
    assert "main.s changed after" in project.cli("status").stderr
    project.cli("vacuum", "--older-than", "0s")
    project.run()
    assert totals(project, "sums") == [10, 10, 7, 10, 10] and stale_days(project, "sums") == [1]


def test_restate_repairs_what_is_downstream_in_order_and_can_be_resumed(project):
    amounts = start(
        project,
        {
            "sums": DAILY.format("") + QUERIES["sums"].format("s"),
            "merged": "-- @materialize merge key=day cursor=day\n-- @test expression total < 100\nfrom sums",
            "appended": "-- @materialize append cursor=day\nfrom merged",
            "history": "-- @materialize scd2 key=day\nfrom merged",
            "whole": "select sum(total) / 3 as third from appended",
        },
    )
    sales(project, amounts | {2: [200], 3: []}).run()
    nodes = {node["name"]: node["status"] for node in project.json("restate", "sums", status=1)["nodes"]}
    assert (nodes["main.sums"], nodes["main.merged"], nodes["main.whole"]) == ("built", "failed", "blocked")

    project.write({"models/merged.sql": "-- @materialize merge key=day cursor=day\nfrom sums"})
    assert "main.merged keeps 1 row that its query no longer gives" in project.cli("retry").stderr
    assert totals(project, "appended") == [10, 200, 10, 10, 10]
    assert read(project, "select count(*) from history") == [(6,)]
    differing = [
        (t["name"], t["missing"], t["extra"]) for t in project.json("verify", status=1)["tables"] if t["extra"]
    ]
    assert differing == [("main.merged", 0, 1)]

    project.cli("restate", "merged", "--yes")
    assert totals(project, "appended") == [10, 200, 10, 10]
    assert "--yes" in project.cli("restate", "history", status=None).stderr
    assert read(project, "select count(*) from history") == [(6,)]
    with attached(project, write=True) as lake:
        lake.execute("update whole set third = third * (1 + 1e-12)")
    project.cli("verify")
    with attached(project, write=True) as lake:
        lake.execute("update whole set third = third + 0.001")
    assert "main.whole" in project.cli("verify", status=1).stdout


def test_history_is_kept_however_its_trim_shows(project):
    rebuild = DAILY.format("late=rebuild")
    amounts = start(
        project,
        {
            "days": DAILY.format("") + "select date '2026-01-01' + i::int as day from range(5) r(i)",
            "joined": rebuild + "select day, amount as total from days join s using (day)",
            "texts": "select day::varchar as text, amount from s",
            "parsed": rebuild + "select text::date as day, sum(sum(amount)) over (order by text::date) as total "
            "from texts group by text",
            "stamped": rebuild + "select day, amount as total, now() as loaded from s",
            "log": "-- @materialize append cursor=day\nselect day, amount as total from s",
        },
    )
    sales(project, amounts | {2: [10, 7]}).cli("restate", "s")
    before = {name: sorted(totals(project, name)) for name in ("joined", "parsed", "log")}
    assert before["log"] == [7, 10, 10, 10, 10, 10]

    sales(project, amounts | {1: []}).run()
    project.run("days", "--from", "2026-01-01", "--to", "2026-01-02")
    assert "main.log keeps 2 rows" in project.cli("restate", "joined", "parsed", "log").stderr
    assert {name: sorted(totals(project, name)) for name in before} == before
    assert "--yes" in project.cli("restate", "stamped", status=None).stderr
    assert len(totals(project, "stamped")) == 5


def test_an_added_column_is_compared_where_it_is_filled_and_a_failing_query_differs(project):
    header = "-- @on_schema_change add\n"
    counted = "select day, count(*) as n{} from s group by day"
    models = {"windows": DAILY.format("late=rebuild"), "merged": "-- @materialize merge key=day cursor=day\n"}
    amounts = start(project, {name: first + header + counted.format("") for name, first in models.items()})
    summed = counted.format(", sum(amount)::tinyint as total")
    project.write({f"models/{name}.sql": first + header + summed for name, first in models.items()}).run()
    project.cli("verify")
    project.cli("restate", "windows", "merged")
    sales(project, amounts | {3: [77]}).run()
    assert totals(project, "windows") == [10, 10, 77, 10, 10]
    assert [table["agrees"] for table in project.json("verify", "merged", status=1)["tables"]] == [False]
    sales(project, amounts | {3: [999]}).run("s")
    assert "its query fails" in project.cli("verify", "windows", status=1).stdout


def test_a_late_row_that_comes_with_a_wider_type_is_not_taken_for_a_change_of_logic(project):
    model = DAILY.format("late=rebuild") + "-- @on_schema_change sync\n" + QUERIES["sums"].format("s")
    set_clock(project, "2026-01-09")
    sales(project, {1: ["10.50"], 2: ["1.00"]}).write({"models/sums.sql": model}).run()
    set_clock(project, "2026-01-10")
    sales(project, {1: ["10.50", "100.00"], 2: ["1.00"], 9: ["3.125"]})
    assert "HW1601" in project.cli("run").stderr
    assert stale_days(project, "sums") == [1]
    assert "restate main.sums" in project.cli("erase", "main.s.day", "2026-01-02", "--yes", status=1).stderr
    project.cli("restate", "sums")
    assert [float(total) for total in totals(project, "sums")] == [110.5, 1, 3.125]
    project.cli("erase", "main.s.day", "2026-01-02", "--yes")
    assert [float(total) for total in totals(project, "sums")] == [110.5, 3.125]
