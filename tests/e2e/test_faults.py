"""Killed runs, competing runs, and a disk that is full."""

import random
import resource
import signal
import subprocess
import time

import pytest
from harness import PROGRAM
from stock_reader import attached, built, read

ROWS = 20_000
FOREVER = "select count(*) as n from range(1000000000000) r(i) where i % 7 = 9"
MODELS = {
    "models/src.sql": f"select i as id, $round as round from range({ROWS}) r(i)",
    "models/log.sql": "-- @materialize append cursor=round\nfrom src",
    "models/merged.sql": "-- @materialize merge key=id\n-- @test unique id\nfrom src",
    "models/own.sql": (
        "-- @materialize manual\n-- @schema id BIGINT, round INTEGER\ndelete from own; insert into own from merged"
    ),
    "models/history.sql": "-- @materialize scd2 key=id\nfrom own",
}


def at_round(project, number):
    return project.write({"headwater.yml": f"name: t\nvars: {{round: {number}}}"})


def assert_whole(project, rounds):
    with attached(project) as lake:
        for table in ("src", "log", "merged", "own", "history"):
            counts = dict(lake.execute(f"select round, count(*) from {table} group by all").fetchall())
            assert set(counts.values()) == {ROWS} and max(counts) in rounds, (table, counts)
            recorded = lake.execute(
                f"select arg_max(rows_total, sequence) from _headwater.writes where table_name = '{table}'"
            )
            assert recorded.fetchall() == [(sum(counts.values()),)], table


@pytest.mark.parametrize("kills", [6, pytest.param(200, marks=pytest.mark.long)])
def test_a_killed_run_leaves_whole_tables_and_the_next_converges(project, kills):
    rng = random.Random(kills)
    at_round(project.write(MODELS), 0).run()
    writing = at_round(project, 1).json("run")["seconds"]
    for number in range(2, kills + 2):
        with at_round(project, number).start("run", "--log-format", "json") as process:
            while "run_started" not in process.stdout.readline():
                assert process.poll() is None
            time.sleep(rng.random() * writing)
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
            process.communicate()
        assert process.returncode in (0, 130, -signal.SIGKILL)
        assert_whole(project, {number - 1, number})
        writing = max(project.json("run")["seconds"], writing * 0.9)
        assert_whole(project, {number})
    assert read(project, "select count(distinct round) from log") == [(kills + 2,)]


def test_during_a_run_query_works_a_second_run_is_told_and_ctrl_c_stops_it(project):
    project.write({"models/a.sql": "select 1 as x"}).run()
    project.write({"models/a.sql": "select 2 as x", "models/slow.sql": FOREVER + " and i > (from a)"})
    with project.start("run", "--log-format", "json") as process:
        try:
            while "main.slow" not in process.stdout.readline():
                assert process.poll() is None
            assert project.rows("from a") in ([(1,)], [(2,)])
            assert f"held by headwater {process.pid}" in project.cli("run", "--wait", "0s", status=1).stderr
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    assert process.returncode == 130
    project.write({"models/slow.sql": "from a"}).cli("retry")
    assert read(project, "from slow") == [(2,)]


@pytest.mark.parametrize(
    ("rows", "tables", "code"), [(100_000, 0, "HW0400"), (30, 40, "HW0423")], ids=["data", "catalog"]
)
def test_a_disk_that_takes_no_more_gives_an_error_and_loses_nothing(project, rows, tables, code):
    """A limit on file size fails writes as a full disk does, and needs no privileges."""
    model = "-- @materialize append\nselect md5(i::text) as h from range({}) r(i)"
    project.write({"models/t.sql": model.format(20)}).run()
    project.write({"models/t.sql": model.format(rows)})
    wide = "select " + ", ".join(f"{i} as column_{i}" for i in range(30))
    project.write({f"models/wide{i}.sql": wide for i in range(tables)})

    def restrict():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))

    result = subprocess.run(
        [PROGRAM, "run", "--project", project.root], preexec_fn=restrict, capture_output=True, text=True
    )
    assert result.returncode == 1 and code in result.stderr, result.stderr
    assert read(project, "select count(*) from t") == [(20,)]
    assert "main.t" in built(project.run())
