"""`runs`, `run --tests warn`, and tests of the number of rows."""

import shutil
import signal
import time

import pytest
from stock_reader import read


def statuses(project):
    return [run["status"] for run in project.json("runs")["runs"]]


def test_every_run_is_recorded(project):
    project.write({"models/m.sql": "select nothing"}).run(status=1)
    assert not (project.root / "lake").exists()
    project.write({"models/m.sql": "select 1 as n"}).run()
    snapshots = read(project, "select count(*) from outside.snapshots()")
    project.run()
    assert read(project, "select count(*) from outside.snapshots()") == snapshots
    project.cli("run", "no_such_model", status=2)
    project.write({"models/m.sql": "-- @test expression n < 5\nselect 4711 as n"}).run(status=1)
    project.write({"models/m.sql": "select nothing"}).run(status=1)

    assert list(project.root.glob(".headwater/runs/*/*")) == []
    shutil.rmtree(project.root / ".headwater")
    runs = project.json("runs")["runs"]
    assert [run["status"] for run in runs] == ["failed", "failed", "succeeded", "succeeded", "failed"]
    assert runs[2]["counts"] == {"built": 0, "skipped": 1, "failed": 0, "blocked": 0}
    assert project.cli("runs", runs[0]["run_id"]).stdout.count("--> models/m.sql:1:8") == 1
    shown = project.cli("runs", runs[1]["run_id"]).stdout
    assert "found 1 offending row" in shown and "4711" in shown
    (node,) = project.json("runs", runs[3]["run_id"])["nodes"]
    assert (node["name"], node["rows"]) == ("main.m", 1) and 0 < node["seconds"] <= runs[3]["seconds"]

    project.write({"headwater.yml": "name: [\n"}).cli("run", status=1)
    assert statuses(project) == ["failed"]
    project.write({"headwater.yml": "name: test\n"})
    assert len(project.json("runs", "--limit", "9")["runs"]) == 6


@pytest.mark.parametrize(
    ("stop", "catalog"), [(signal.SIGKILL, "sqlite"), (signal.SIGKILL, "postgres"), (signal.SIGINT, "sqlite")]
)
def test_a_run_that_is_stopped_is_interrupted(project, request, tmp_path, stop, catalog):
    where = request.getfixturevalue("postgres").url if catalog == "postgres" else tmp_path / "catalog.sqlite"
    settings = f"name: test\ntargets:\n  shared: {{catalog: '{where}', data: '{tmp_path}/data'}}\n"
    project.env["HEADWATER_TARGET"] = "shared"
    project.write({"headwater.yml": settings, "models/m.sql": "select count(sleep_ms(50)) as n from range(9999) t(i)"})
    elsewhere = type(project)(tmp_path / "clone").write({"headwater.yml": settings})
    elsewhere.env = project.env
    with project.start("run", "--log-format", "json") as process:
        try:
            assert any('"node_started"' in line for line in process.stdout)
            assert statuses(project) == statuses(elsewhere) == ["running"]
        finally:
            process.send_signal(stop)
    time.sleep(0.2)  # for PostgreSQL to see that the lock's connection is gone
    assert statuses(project) == statuses(elsewhere) == ["interrupted"]
    project.write({"models/m.sql": "select 1 as n"}).run()
    assert statuses(elsewhere) == ["succeeded", "interrupted"]


def outcomes(nodes):
    return {name.removeprefix("main."): [test["status"] for test in node["tests"]] for name, node in nodes.items()}


def test_row_count_holds_a_write_back_unless_tests_only_warn(project):
    models = {
        "least": "-- @test row_count min=5",
        "most": "-- @test row_count max=10",
        "half": "-- @test row_count drop=50%",
        "history": "-- @materialize scd2 key=id deletes=close\n-- @test row_count drop=50%",
    }
    project.write({f"models/{name}.sql": f"{header}\nfrom src" for name, header in models.items()})

    def run(rows, *arguments, status=0):
        return project.write({"models/src.sql": f"from range({rows}) t(id)"}).run(*arguments, status=status)

    run(10)
    run(5)
    nodes = run(2, status=1)
    assert outcomes(nodes) == {
        "src": [],
        "least": ["failed"],
        "most": ["passed"],
        "half": ["failed"],
        "history": ["failed"],
    }
    assert "fell from 5 rows to 2" in nodes["main.history"]["error"]
    counts = "select (select count(*) from half) as a, (select count(*) from history_current) as b"
    assert project.rows(counts) == [(5, 5)]
    assert outcomes(run(2, "--tests", "warn"))["half"] == ["warned"]
    assert project.rows(counts) == [(2, 2)]
    assert [name for name, node in run(11, status=1).items() if node["status"] == "failed"] == ["main.most"]


def test_row_count_is_read_from_yaml_and_refuses_nonsense(project):
    settings = "name: test\nseeds:\n  main.s: {tests: [{row_count: {min: 2}, severity: warn}, row_count max=0]}\n"
    project.write({"headwater.yml": settings, "seeds/s.csv": "id\n1\n"})
    assert outcomes(project.run(status=1)) == {"s": ["warned", "failed"]}
    wrong = ["drop=0.5", "min=-1", "min=3 max=2", "drop=5%\n-- @materialize view"]
    project.write({f"models/m{i}.sql": f"-- @test row_count {words}\nselect 1 as n" for i, words in enumerate(wrong)})
    said = ["not a percentage", "not a number of rows", "`min` is above `max`", "a view stores no rows"]
    assert all(words in error["message"] for words, error in zip(said, project.errors(), strict=True))


def test_a_table_that_becomes_empty_warns(project):
    models = {
        "history": "-- @materialize scd2 key=id deletes=close",
        "merged": "-- @materialize merge key=id deletes=remove",
        "sent": "-- @sink out sent.csv mode=replace",
        "may_be_empty": "-- @test row_count min=0",
        "kept": "-- @materialize append key=id",
    }
    project.write({"headwater.yml": "name: test\nconnections:\n  out: {connector: files, root: out}\n"})
    project.write({f"models/{name}.sql": f"{header}\nfrom src" for name, header in models.items()})

    def warned(query):
        nodes = project.write({"models/src.sql": query}).run()
        return {name: d for name, node in nodes.items() for d in node["diagnostics"] if d["code"] == "HW1506"}

    assert warned("from range(3) t(id)") == {}
    warnings = warned("from range(0) t(id)")
    assert sorted(warnings) == ["main.history", "main.merged", "main.sent", "main.src"]
    assert warnings["main.history"]["message"] == "main.history had 3 current rows, and now has none"
    assert warnings["main.sent"]["notes"] == ["that empties the sink out sent.csv too"]
    assert warned("from range(0) t(id) where id > 1") == {}
