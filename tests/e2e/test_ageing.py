"""Runs keep a lake compact, and change nothing that any snapshot shows."""

import sqlite3
import time
from collections import Counter
from contextlib import closing

from databases import connect
from stock_reader import attached, read

RUNS = 18
FILES_A_RUN = 30
MORE = """  in: {connector: files, root: in}
sources:
  raw.events: {connection: in, path: "*.csv", load: new_files}
"""
LATEST = """
    -- @materialize merge key=k cursor=id latest_by=id
    -- @sink db latest mode=merge key=k
    select case when id % 10 = 0 then id % 70 else id end as k, id from raw.events
"""


def test_runs_compact_as_they_go_and_bookkeeping_makes_no_file_each(project, sqlite_file):
    connect(project, sqlite_file, MORE)
    project.write({"models/latest.sql": LATEST, "models/top.sql": "select max(id) as id from raw.events"})
    bookkeeping = project.root / "lake/data/_headwater"
    latest, shown, file_counts = {}, {}, []
    for run in range(RUNS):
        ids = range(run * FILES_A_RUN, (run + 1) * FILES_A_RUN)
        project.write({f"in/{i}.csv": f"id\n{i}\n" for i in ids})
        latest |= {i % 70 if i % 10 == 0 else i: i for i in ids}
        done = project.cli("run")
        assert "warning" not in done.stderr
        ((snapshot,),) = read(project, "select max(base_snapshot) + 1 from _headwater.writes")
        shown[snapshot] = (Counter(latest.items()), ids[-1])
        file_counts.append(len(list(bookkeeping.rglob("*.parquet"))))
    assert file_counts[:12] == file_counts[:1] * 12 and file_counts[-1] == file_counts[0] + 1
    assert dict(sqlite_file.rows("select k, id from latest")) == latest

    with attached(project) as lake:

        def rows(query):
            return Counter(lake.execute(query).fetchall())

        for schema, table in (("raw", "events"), ("main", "latest")):
            listed = lake.execute(f"from ducklake_list_files('outside', '{table}', schema => '{schema}')").fetchall()
            assert len(listed) <= 5
        for snapshot, (expected, top) in list(shown.items())[::4]:
            assert rows(f"from latest at (version => {snapshot}) where id >= 0") == expected
            assert rows(f"select min(id), count(*) from top at (version => {snapshot}) where id > 0") == {(top, 1): 1}
            span = f"'outside', 'main', 'latest', {snapshot + 1}, {max(shown)}"
            inserted, deleted = (rows(f"from ducklake_table_{kind}({span})") for kind in ("insertions", "deletions"))
            assert expected + inserted == Counter(latest.items()) + deleted
        assert rows("select count(*) from _headwater.loaded_files") == {(RUNS * FILES_A_RUN,): 1}

    events = project.root / "lake/data/raw/events"
    assert len(list(events.iterdir())) > RUNS
    project.env["HEADWATER_NOW"] = str(int(time.time()) + 3 * 3600)
    assert {node["status"] for node in project.run().values()} == {"skipped"}
    assert len(list(events.iterdir())) <= 4
    project.cli("verify", "--files")


def test_reading_the_bookkeeping_leaves_time_travel_right(project):
    expected = {}
    for run in range(3):
        project.write({"models/t.sql": f"select {run} as v{run}"})
        expected[project.run()["main.t"]["snapshot"]] = [(run,)]
    with attached(project) as lake:
        assert lake.sql("select count(*) from _headwater.writes").fetchall() == [(3,)]
        lake.sql("from _headwater.results").fetchall()
        assert {s: lake.sql(f"from main.t at (version => {s})").fetchall() for s in expected} == expected


def test_a_table_of_bookkeeping_can_appear_in_any_run(project, sqlite_file):
    project.write({"models/t.sql": "select 1 as id"}).run()
    connect(project, sqlite_file).write({"models/t.sql": "-- @sink db t mode=append\nselect 2 as id"}).run()
    assert sqlite_file.rows("select id from t") == [(2,)]


def test_names_that_the_catalog_would_garble_survive(project):
    names = ["it's}", "back\\", '"q"']
    for name in names:
        quoted = name.replace('"', '""')
        project.write({"models/t.sql": f'select 1 as "{quoted}"'}).run()
    versions = project.json("schema", "t")["versions"]
    assert [version["columns"][0]["name"] for version in reversed(versions)] == names


def test_a_column_that_is_null_in_the_first_file_is_still_found_after_a_later_write(project):
    for rows in ("(0, null), (1, 3), (3, 11)", "(4, 12)"):
        model = f"-- @partitioned dynamic column=i\nfrom (values {rows}) v(i, k)"
        project.write({"models/t.sql": model}).run()
    assert read(project, "select i from t where k = 3") == [(1,)]

    # As a version that did not prevent it left the lake.
    with closing(sqlite3.connect(project.root / "lake/catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute(
            "insert into ducklake_table_column_stats select table_id, column_id, 1, null, '12', '12', null "
            "from ducklake_column where column_name = 'k' and end_snapshot is null"
        )
    next((project.root / "lake/data/_headwater").glob("lake-*.json")).unlink()
    assert read(project, "select i from t where k = 3") == []
    project.run()
    assert read(project, "select i from t where k = 3") == [(1,)]
