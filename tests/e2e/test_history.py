import shutil

from stock_reader import read, set_clock, snapshot_count, tables


def grow(project, count):
    return project.write(
        {
            "models/src.sql": f"select i from range({count}) r(i)",
            "models/t.sql": "-- @materialize append cursor=i\nfrom src",
        }
    )


def test_snapshots_time_travel_and_rollback_with_the_cursor(project):
    for count in (20, 30):
        grow(project, count).run()
    snapshots = project.json("snapshots", "main.t")["snapshots"]
    assert [(s["snapshot"], s["rows_written"], s["rows_total"]) for s in snapshots] == [(2, 10, 30), (1, 20, 20)]
    assert project.rows("select count(*) from t at (version => 1)") == [(20,)]
    assert "no snapshot 9" in project.cli("rollback", "t", "--to", 9, status=1).stderr
    assert project.json("rollback", "t", "--to", 1)["snapshot"] == 3
    assert read(project, "select count(*) from t") == [(20,)]
    assert project.run()["main.t"]["rows"] == 10


def test_vacuum_frees_files_and_keeps_rows_and_schema_history(project):
    for count in (20, 30, 40):
        grow(project, count).write(
            {"models/wide.sql": f"select 1 as c{count}", "models/gone.sql": "select 1 as x"}
        ).run()
    project.write({"models/gone.sql": None})
    data = project.root / "lake/data/main"
    orphan = shutil.copy(next((data / "t").iterdir()), data / "t/ducklake-left-by-a-crash.parquet")
    before = set(data.rglob("*.parquet"))
    dry = project.json("vacuum", "--older-than", "0s", "--dry-run", "--drop-orphans")
    assert (dry["expired_snapshots"], dry["orphan_files"], dry["orphan_tables"]) == ([0, 1, 2], 1, ["main.gone"])
    assert set(data.rglob("*.parquet")) == before and snapshot_count(project) == 4

    project.cli("vacuum", "--older-than", "0s")
    assert not orphan.exists() and len(list((data / "src").iterdir())) == len(list((data / "t").iterdir())) == 1
    assert read(project, "select count(*), count(distinct i) from t") == [(40, 40)]
    assert [v["snapshot"] for v in project.json("schema", "wide")["versions"]] == [3, None, None]
    assert "main.gone" in tables(project)
    project.cli("vacuum", "--drop-orphans", "--older-than", "0s")
    assert "main.gone" not in tables(project)
    assert {node["status"] for node in project.run().values()} == {"skipped"}


def test_vacuum_leaves_other_peoples_files(project):
    grow(project, 20).run()
    precious = project.root / "lake/data/precious.parquet"
    precious.write_text("not the lake's")
    assert "HW0441" in project.cli("vacuum").stderr
    assert precious.exists()


def test_vacuum_does_not_take_the_lakes_path_for_a_pattern(project):
    grow(project, 20).run()
    plain = shutil.copytree(project.root, project.root.with_name("shop1"))
    files = set(plain.rglob("*.parquet"))
    project.root = project.root.rename(project.root.with_name("shop[1]"))
    assert "HW0441" in project.cli("vacuum").stderr
    assert files and set(plain.rglob("*.parquet")) == files


def test_status_shows_what_is_past_its_freshness(project):
    set_clock(project, "2026-01-01T00:00")
    project.write({"models/t.sql": "-- @freshness 6h\nselect 1 as x"}).run()
    project.cli("status", "--fail-on-overdue")
    set_clock(project, "2026-01-01T06:01")
    assert "past its freshness of 6h" in project.cli("status", "--fail-on-overdue", status=1).stdout
