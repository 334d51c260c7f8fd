"""The edge cases of each write strategy. test_strategy_model.py drives them at random."""

from datetime import UTC, datetime

import pytest
from stock_reader import attached, read, set_clock, tables


def load(project, header, rows, columns="id, at_, v"):
    return project.write(
        {"models/src.sql": f"from (values {rows}) t({columns})", "models/t.sql": f"{header}\nfrom src"}
    )


def day(n):
    return datetime(2026, 1, n, tzinfo=UTC)


def test_merge_shows_duplicate_keys_unless_latest_by_settles_them(project):
    load(project, "-- @materialize merge key=id", "(null, 1, 'a'), (null, 2, 'b'), (7, 1, 'c')")
    assert "NULL  2" in project.cli("run", status=1).stderr
    load(
        project,
        "-- @materialize merge key=id latest_by=at_",
        "(null, 1, 'a'), (null, 2, 'b'), (7, 5, 'c'), (7, 5, 'c')",
    ).run()
    load(project, "-- @materialize merge key=id latest_by=at_", "(null, 3, 'new'), (7, 4, 'older')").run()
    assert read(project, "from t order by id") == [(7, 5, "c"), (None, 3, "new")]
    load(project, "-- @materialize merge key=id latest_by=at_", "(7, 9, 'x'), (7, 9, 'y')")
    assert "tie on `at_`" in project.cli("run", status=1).stderr


def test_a_null_cursor_is_an_error_without_a_key(project):
    strategy = "append cursor=at_"
    load(project, f"-- @materialize {strategy}", "(1, 1, 'a')").run()
    load(project, f"-- @materialize {strategy}", "(2, 2, 'b'), (3, null, 'c')")
    assert "NULL in 1 row" in project.run(status=1)["main.t"]["error"]
    assert read(project, "from t") == [(1, 1, "a")]


def test_tests_see_all_rows_after_the_write_and_only_current_ones_for_scd2(project):
    project.write({"models/h.sql": "-- @materialize scd2 key=id\n-- @test unique id\nfrom src"})
    load(project, "-- @materialize append\n-- @test unique id", "(1, 1, 'a')").run()
    nodes = load(project, "-- @materialize append\n-- @test unique id", "(1, 2, 'b')").run(status=1)
    assert (nodes["main.t"]["status"], nodes["main.h"]["status"]) == ("failed", "built")


def test_scd2_by_row_time_with_a_key_that_comes_back(project):
    header = "-- @materialize scd2 key=id time=at_ deletes=close"
    project.write({"models/now.sql": "select id, valid_from from t_current"})
    for clock, rows in [
        (10, "(1, date '2026-01-01', null), (2, '2026-01-01', 'x')"),
        (11, "(1, date '2026-01-03', 'b')"),
        (12, "(1, date '2026-01-04', 'b'), (2, '2026-01-01', 'x')"),
    ]:
        set_clock(project, f"2026-01-{clock}")
        load(project, header, rows).run()
    assert read(project, "select id, v, valid_from, valid_to, is_current from t order by all") == [
        (1, "b", day(3), None, True),
        (1, None, day(1), day(3), False),
        (2, "x", day(1), day(11), False),
        (2, "x", day(12), None, True),
    ]
    assert read(project, "from now order by id") == [(1, day(3)), (2, day(12))]
    load(project, header, "(1, date '2026-01-02', 'late')")
    assert "earlier than the current version" in project.run(status=1)["main.t"]["error"]


def test_schema_changes(project):
    header = "-- @materialize append cursor=at_\n-- @on_schema_change "
    load(project, header + "fail", "(1, 1, 'a')").run()
    (error,) = load(project, header + "fail", "(1, 1, 5), (2, 1, 6)", "id, at_, w").errors()
    assert "`v` is gone; `w` INTEGER is new" in error["message"]
    load(project, header + "add", "(1, 1, 5), (2, 1, 6)", "id, at_, w").run()
    project.run("--force")
    assert read(project, "from t order by id") == [(1, 1, "a", None), (2, 1, None, 6)]
    (error,) = load(project, header + "add", "(7, 3::bigint, 2)", "w, id, at_").errors()
    assert "BIGINT" in error["message"] and "INTEGER" in error["message"]
    load(project, header + "sync", "(7, 3::bigint, 2)", "w, id, at_").run()
    assert read(project, "select typeof(id), * from t order by id") == [
        ("BIGINT", 1, 1, None),
        ("BIGINT", 2, 1, 6),
        ("BIGINT", 3, 2, 7),
    ]


def test_changes_of_logic_and_of_key(project):
    def model(options, value):
        return project.write({"models/t.sql": f"-- @materialize merge {options}\nselect {value} as id, 0 as other"})

    model("key=id", 1).run()
    assert "HW0117" in model("key=id", 2).cli("run").stderr
    assert read(project, "select id from t order by id") == [(1,), (2,)]
    assert [e["code"] for e in model("key=id\n-- @on_logic_change fail", 3).errors()] == ["HW0117"]
    assert [e["code"] for e in model("key=other", 2).errors()] == ["HW0116"]
    model("key=id\n-- @on_logic_change rebuild", 3).run()
    assert read(project, "select id from t") == [(3,)]


@pytest.mark.parametrize("new", ["main.u", "other.u"])
def test_a_renamed_table_keeps_its_rows_and_history(project, new):
    load(project, "-- @materialize scd2 key=id", "(1, 1, 'a')").run()
    load(project, "", "(1, 1, 'b')").write(
        {
            "models/t.sql": None,
            f"models/{new.replace('.', '/')}.sql": "-- @materialize scd2 key=id\n-- @renamed_from main.t\nfrom src",
        }
    ).run()
    assert tables(project) == {"main.src", new, f"{new}_current"}
    assert read(project, f"select v from {new} order by valid_from") == [("a",), ("b",)]
    assert [s["name"] for s in project.json("snapshots", new)["snapshots"]] == [new, "main.t"]
    project.cli("rollback", new, "--to", 1)
    assert read(project, f"select v from {new}_current") == [("a",)]


def test_full_refresh_spares_history_unless_named_and_confirmed(project):
    project.write({"models/log.sql": "-- @materialize append\nfrom src"})
    for value in "ab":
        load(project, "-- @materialize scd2 key=id", f"(1, 1, '{value}')").run()
    counts = "select (select count(*) from t), (select count(*) from log)"
    assert "HW0425" in project.cli("run", "--full-refresh").stderr
    assert "--yes" in project.cli("run", "t", "--full-refresh", status=1).stderr
    assert read(project, counts) == [(2, 1)]
    project.run("t", "--full-refresh", "--yes")
    assert read(project, counts) == [(1, 1)]


def test_manual_statements_run_together_or_not_at_all(project):
    script = """
        -- @materialize manual
        -- @schema n INTEGER NOT NULL
        {}
        create temp table next as select coalesce(max(n), 0) + 1 as n from marts.t;
        insert into marts.t from next;
        {}
    """
    project.write({"models/marts/t.sql": script.format("create table if not exists marts.t (n integer);", "")}).run()
    project.write({"models/marts/t.sql": script.format("", "")}).run()
    project.write({"models/marts/t.sql": script.format("", "update marts.t set n = null where n = 1")}).run(status=1)
    assert read(project, "from marts.t order by n") == [(1,), (2,)]
    project.write({"models/marts/t.sql": script.format("create or replace table marts.t (n bigint);", "")})
    assert [e["code"] for e in project.errors()] == ["HW0114"]


def test_a_pivot_with_no_list_is_merged_and_counted(project):
    model = "-- @materialize merge key=id\npivot src on v using sum(at_)::int group by id"
    for rows in ("(1, 1, 'a')", "(1, 5, 'a'), (2, 6, 'a')"):
        nodes = load(project, "", rows).write({"models/t.sql": model}).run()
    assert nodes["main.t"]["rows"] == 2
    assert read(project, "from t order by id") == [(1, 5), (2, 6)]


def test_a_rebuild_stays_one_when_a_later_failure_replays_it(project):
    model = "-- @materialize append\n-- @on_logic_change rebuild\nselect {} as x, 'k' as k"
    project.write({"models/a.sql": model.format(1), "models/p.sql": "pivot a on k using sum(x)"}).run()
    project.write({"models/a.sql": model.format(2), "models/z.sql": "-- @test expression false\nfrom p"}).run(status=1)
    assert read(project, "select x from a") == [(2,)]


def test_a_plain_append_adds_nothing_for_a_rename_or_an_unbuilt_edit_of_its_view(project):
    view, log = "-- @materialize view\n{}select x + {} as x from src", "-- @materialize append\n{}from {}"
    project.write(
        {"models/src.sql": "select 1 as x", "models/v.sql": view.format("", 0), "models/a.sql": log.format("", "v")}
    ).run()
    project.write({"models/v.sql": view.format("", 5)}).run("a")
    project.write(
        {
            "models/a.sql": None,
            "models/b.sql": log.format("-- @renamed_from main.a\n", "v"),
            "models/v.sql": view.format("", 0),
        }
    ).run()
    assert read(project, "from b") == [(1,)]
    project.write(
        {"models/b.sql": None, "models/v.sql": None, "models/w.sql": view.format("-- @renamed_from main.v\n", 0)}
    ).run()
    assert tables(project) == {"main.src", "main.b", "main.w"}


def test_a_collation_hides_no_change(project):
    for name in ("bob", "BOB"):
        project.write(
            {"models/t.sql": f"-- @materialize merge key=id\nselect 1 as id, '{name}' collate nocase as n"}
        ).run()
    assert read(project, "select n from t") == [("BOB",)]


def test_sync_says_what_it_drops_and_asks_where_that_is_the_only_copy(project):
    header = "-- @materialize scd2 key=id\n-- @on_schema_change sync"
    load(project, header, "(1, 1, 'a')").run()
    refused = load(project, header, "(1, 1, 'a')", "id, at_, w").cli("run", status=1).stderr
    assert "drops `v` from main.t, with its stored values" in refused and "--yes" in refused
    assert read(project, "select v from t") == [("a",)]
    project.run("--yes")
    assert read(project, "select w from t order by valid_from") == [(None,), ("a",)]


def test_a_column_that_is_renamed_in_duckdb_first_keeps_its_values(project):
    header = "-- @materialize merge key=id"
    load(project, header, "(1, 1, 'a')").run()
    (error,) = load(project, header, "(2, 2, 'b')", "id, at_, w").errors()
    assert "`-- @on_schema_change add` to keep the stored values" in error["help"]
    with attached(project, write=True) as lake:
        lake.execute("alter table t rename column v to w")
    project.run()
    assert read(project, "select id, w from t order by id") == [(1, "a"), (2, "b")]
