"""An append sink gets no row twice, whatever happens to the lake's history."""

import re
import shutil

import pytest
from databases import connect
from harness import stock_duckdb


def grow(project, count, sink="db log"):
    annotation = f"-- @sink {sink} mode=append\n" if sink else ""
    return project.write({"models/m.sql": f"-- @materialize append key=id\n{annotation}from range({count}) r(id)"})


def logged(db):
    return [row[0] for row in db.rows("select id from log order by id")]


def stopped_delivery(project):
    said = project.cli("run", status=1).stderr
    assert "HW1307" in said and "mode=replace" in said and "--skip" in said
    return re.search(r"deliveries --send (\w+)", said)[1]


def test_vacuum_keeps_what_was_sent_before_a_rollback_and_without_it_the_run_stops(project, sqlite_file):
    connect(project, sqlite_file)
    first = grow(project, 2).run()["main.m"]["snapshot"]
    grow(project, 3).run()
    project.cli("rollback", "m", "--to", first)
    assert len(project.json("vacuum", "--older-than", "0s")["kept_for_sinks"]) == 1
    second = grow(project, 4).run()["main.m"]["snapshot"]
    assert logged(sqlite_file) == [0, 1, 2, 3]

    grow(project, 5).run()
    project.cli("rollback", "m", "--to", second)
    grow(project, 5, sink=None).cli("vacuum", "--older-than", "0s")
    project.cli("deliveries", "--skip", stopped_delivery(grow(project, 5)), "--yes")
    grow(project, 6).run()
    assert logged(sqlite_file) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("sink", ["db log", "out log"])
def test_a_sink_that_has_had_more_than_the_lake_knows_stops_the_run(project, sqlite_file, tmp_path, sink):
    def held():
        if sink == "db log":
            return logged(sqlite_file)
        return [
            row[0] for row in stock_duckdb().execute(f"from '{project.root}/out/log/*.parquet' order by 1").fetchall()
        ]

    connect(project, sqlite_file, "  out: {connector: files, root: out}\n")
    grow(project, 2, sink).run()
    shutil.copytree(project.root / "lake", tmp_path / "older")
    grow(project, 3, sink).run()
    shutil.rmtree(project.root / "lake")
    shutil.copytree(tmp_path / "older", project.root / "lake")

    key = stopped_delivery(grow(project, 4, sink))
    assert stopped_delivery(grow(project, 5, sink)) == key and held() == [0, 1, 2]
    project.cli("deliveries", "--send", key)
    project.run()
    assert held() == [0, 1, 2, 2, 3, 4]


def test_after_a_restore_only_a_sink_that_cannot_vouch_for_its_rows_stops(project, sqlite_file, tmp_path):
    def both(count):
        return grow(project, count, "db log mode=append\n-- @sink out log")

    connect(project, sqlite_file, "  out: {connector: files, root: out}\n")
    both(2).run()
    project.cli("backup", tmp_path / "backup")
    shutil.rmtree(project.root / "out/log")  # a reader has taken the files
    shutil.rmtree(project.root / "lake")
    project.cli("restore", tmp_path / "backup")
    sinks = both(3).run(status=1)["main.m"]["sinks"]
    assert {sink["connection"]: sink["status"] for sink in sinks} == {"db": "delivered", "out": "failed"}
    assert logged(sqlite_file) == [0, 1, 2]
