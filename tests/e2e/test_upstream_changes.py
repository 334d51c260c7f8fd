"""What a run does when a view, a macro or a source changes under the tables that read it."""

import pytest
from stock_reader import set_clock, snapshot_count, statuses

FILES = "name: t\nconnections:\n  disk: {connector: files, root: data}\n"


def test_a_view_or_a_macro_is_part_of_the_logic_of_its_readers(project):
    kept = "-- @materialize append cursor=id key=id\n-- @on_logic_change {}\nselect id, amount from v"
    project.write(
        {
            "seeds/s.csv": "id,cents\n1,1000\n",
            "macros/m.sql": "create macro whole(x) as x // 100",
            "models/v.sql": "-- @materialize view\nselect id, whole(cents) as amount from s",
            "models/again.sql": kept.format("rebuild"),
            "models/onward.sql": kept.format("forward"),
            "models/stop.sql": kept.format("fail"),
        }
    ).run()
    project.write({"seeds/s.csv": "id,cents\n1,1000\n2,2000\n", "macros/m.sql": "create macro whole(x) as x // 10"})
    (error,) = project.errors()
    assert error["code"] == "HW0117" and "main.stop changed in the view main.v" in error["message"]

    # While the view is stored as it was, so is its logic. The change is still seen once the view has been built alone.
    project.write({"models/stop.sql": None}).run("s", "again", "onward")
    project.run("v")
    assert (
        "main.onward changed in the view"
        in project.write({"seeds/s.csv": "id,cents\n1,1000\n2,2000\n3,3000\n"}).cli("run").stderr
    )
    amounts = "select (select list(amount order by id) from again), (select list(amount order by id) from onward)"
    assert project.rows(amounts) == [([100, 200, 300], [10, 20, 300])]
    assert set(statuses(project.run()).values()) == {"skipped"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [("z\n2\n", "`x` is gone"), ("x,y\n2,2\n", "`y` is new"), (None, "a.csv")],
    ids=["gone", "new", "absent"],
)
def test_a_source_that_no_longer_binds_blocks_only_its_readers(project, data, cause):
    sources = "".join(f"  raw.{name}: {{connection: disk, path: {name}.csv}}\n" for name in "ab")
    project.write(
        {
            "headwater.yml": f"{FILES}sources:\n{sources}",
            "data/a.csv": "x\n1\n",
            "data/b.csv": "y\n1\n",
            "models/both.sql": "select x, y from raw.a, raw.b",
            "models/after.sql": 'from "both"',
            "models/other.sql": "select y from raw.b",
        }
    ).run()
    nodes = project.write({"data/a.csv": data, "data/b.csv": "y\n22\n"}).run(status=1)
    assert statuses(nodes) == {
        "raw.a": "failed",
        "main.both": "blocked",
        "main.after": "blocked",
        "raw.b": "built",
        "main.other": "built",
    }
    assert cause in nodes["raw.a"]["error"]
    assert project.rows("select (from other), (from raw.a)") == [(22, 1)]
    assert project.errors()
    if data is None:
        nodes = project.write({"data/b.csv": "y\n3\n", "models/other.sql": "select nothing from raw.b"}).run(status=1)
        assert nodes["raw.b"]["status"] == "blocked", "a mistake in the project still stops the run"


def test_an_old_schemas_file_is_named_as_a_cause(project):
    source = "sources:\n  raw.a: {connection: disk, path: '*.csv', load: new_files, on_schema_change: add}\n"
    project.write({"headwater.yml": FILES + source, "data/1.csv": "x\n1\n", "models/m.sql": "from raw.a"}).run()
    project.cli("pull")
    (error,) = project.write({"data/2.csv": "x,y\n1,2\n", "models/m.sql": "select y from raw.a"}).errors()
    assert error["notes"][-1].endswith("schemas.yml; if they have changed, run `headwater pull`")
    project.write({"models/m.sql": "select x from raw.a"}).cli("pull")
    assert "HW0041" not in project.cli("run", "m").stderr
    assert "HW0041" not in project.write({"models/m.sql": "select y from raw.a"}).cli("run").stderr


def test_freshness_counts_from_when_a_table_was_found_current_or_from_its_newest_value(project):
    def overdue(time):
        set_clock(project, time)
        return {node["name"].removeprefix("main.") for node in project.json("status")["nodes"] if node["overdue"]}

    project.write(
        {
            "headwater.yml": "name: t\ntimezone: Asia/Tokyo\nseeds:\n  main.days: {freshness: 2d column=day}",
            "seeds/days.csv": "day\n2026-01-03\n2026-01-04\n",
            "models/same.sql": "-- @freshness 6h\nselect 1 as x",
            "models/unselected.sql": "-- @freshness 6h\nselect 1 as x",
            "models/rows.sql": "-- @freshness 6h column=t\n"
            "select unnest([timestamp '2026-01-05 09:00', 'infinity']) as t",
            "models/empty.sql": "-- @freshness 6h column=t\nselect date '2026-01-05' as t where false",
        }
    )
    set_clock(project, "2026-01-01T00:00")
    project.run()
    snapshots = snapshot_count(project)
    set_clock(project, "2026-01-05T04:00")
    project.run("--exclude", "unselected")
    assert snapshot_count(project) == snapshots
    assert overdue("2026-01-05T05:59") == {"unselected", "empty"}
    assert overdue("2026-01-05T06:01") == {"unselected", "empty", "rows"}
    assert overdue("2026-01-05T15:01") == {"unselected", "empty", "rows", "same", "days"}
    project.write(
        {
            "models/same.sql": "-- @freshness 6h column=x\nselect 1 as x",
            "models/rows.sql": "-- @freshness 6h column=y\nselect 1 as x",
        }
    )
    assert [(error["code"], error["column"]) for error in project.errors()] == [("HW0101", 25), ("HW1202", 25)]
