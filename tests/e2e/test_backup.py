import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

from harness import PROGRAM
from stock_reader import attached, read

MODEL = """-- @materialize merge key=i
-- @test not_null i
select i, 'it''s ' || {0} as v from range({0} - 15, {0}) r(i)"""
TOTALS = "select count(*), count(distinct v) from t"


def grow(project, count):
    return project.write({"models/t.sql": MODEL.format(count)})


@contextlib.contextmanager
def paused_backup(project, folder):
    """A backup that has copied the catalog and one file, and goes on when the block ends."""
    pause = ["strace", "-o", "/dev/null", "-e", "trace=/^rename", "-e", "inject=/^rename:signal=STOP:when=2"]
    command = [*pause, PROGRAM, "backup", folder, "--project", project.root]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | project.env, start_new_session=True)
    try:
        while not list(folder.rglob("*.parquet")):
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        yield
        assert json.loads((folder / "backup.json").read_text())["complete"] is False
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGCONT)
        said = process.communicate()[1]
    assert process.returncode == 0, said


def test_a_backup_taken_during_a_run_or_a_vacuum_is_one_whole_snapshot(project, tmp_path):
    for count in (20, 30):
        grow(project, count).run()
    with paused_backup(project, tmp_path / "beside a run"):
        grow(project, 40).run()
        assert "cut short" in project.cli("restore", tmp_path / "beside a run", status=1).stderr
    with paused_backup(project, tmp_path / "beside a vacuum"):
        assert project.json("vacuum", "--older-than", "0s")["deleted_files"] > 0

    for name, expected in {"beside a vacuum": (35, 3), "beside a run": (25, 2)}.items():
        shutil.rmtree(project.root / "lake")
        project.cli("restore", tmp_path / name)
        project.cli("verify", "--files")
        assert read(project, TOTALS) == [expected]
    assert read(project, "select count(*) from t at (version => 1)") == [(15,)]
    assert project.run()["main.t"]["rows"] == 15


def test_nothing_is_overwritten_and_a_damaged_file_is_not_passed_on(project, tmp_path):
    backup = tmp_path / "backup"
    assert "nothing has been built" in project.cli("backup", backup, status=1).stderr
    grow(project, 20).run()
    project.cli("backup", backup)
    refused = {
        backup: "holds a backup already",
        project.root: "is not empty",
        project.root / "lake/data/b": "is inside",
    }
    for folder, said in refused.items():
        assert said in project.cli("backup", folder, status=1).stderr
    assert "HW1306" in project.cli("restore", backup, status=1).stderr
    assert "is not a backup" in project.cli("restore", tmp_path, status=1).stderr

    own = next((project.root / "lake/data/main/t").iterdir())
    copy = backup / own.relative_to(project.root)
    whole = own.read_bytes()
    for file in (own, copy):
        file.write_bytes(whole[:20] + bytes(8) + whole[28:])
    assert "main.t has other bytes" in project.cli("backup", tmp_path / "second", status=1).stderr
    for file in (project.root / "lake").glob("catalog.*"):
        file.unlink()
    assert "main.t has other bytes" in project.cli("restore", backup, status=1).stderr
    assert "HW1301" in project.cli("run", status=1).stderr
    copy.write_bytes(whole)
    project.cli("restore", backup)
    assert read(project, TOTALS) == [(15, 1)]


def test_a_lake_goes_from_sqlite_and_a_folder_to_postgres_and_s3_and_back(project, postgres, s3, tmp_path):
    project.env["CATALOG"] = postgres.url
    settings = f"""
        name: t
        connections:
          store: {s3.yaml()}
        targets:
          prod: {{catalog: "${{CATALOG}}", data: {{connection: store, path: lake}}}}
    """
    project.write({"headwater.yml": settings})
    for count in (20, 30):
        grow(project, count).run()
    row = "select 'ü''\\' as s, true as b, 0.1::double as d, date '2026-01-02' as day, 'a'::blob as x, [1, 2] as l"
    with attached(project, write=True) as lake:  # which keeps so few rows in the catalog
        lake.execute(f"create table extra as {row} limit 0; insert into extra {row}")
    counts = f"(select count(*) from _headwater.writes), (select count(*) from ({row} intersect from extra))"
    everything = f"select *, {counts} from ({TOTALS})"
    project.cli("backup", tmp_path / "first")

    project.env["HEADWATER_TARGET"] = "prod"
    project.cli("restore", tmp_path / "first")
    assert grow(project, 40).run()["main.t"]["rows"] == 15
    assert project.rows(everything) == [(35, 3, 3, 1)]
    listed = [key for key in s3.list("lake/main/t/") if not key.endswith("-delete.parquet")]
    s3.put("lake/main/t/ducklake-left-by-a-crash.parquet", s3.get(listed[0]))
    with paused_backup(project, tmp_path / "second"):
        done = project.json("vacuum", "--older-than", "0s")
        assert done["orphan_files"] == 1 and not set(listed) <= set(s3.list())
    project.cli("verify", "--files")
    for key in s3.list("lake/main/t/"):
        s3.put(key, bytes(len(s3.get(key))))
    assert {d["table"] for d in project.json("verify", "--files", status=1)["damaged"]} == {"main.t"}
    postgres.execute("drop schema public cascade; create schema public")
    assert "HW1301" in project.cli("run", status=1).stderr

    del project.env["HEADWATER_TARGET"]
    shutil.rmtree(project.root / "lake")
    project.cli("restore", tmp_path / "second")
    assert grow(project, 50).run()["main.t"]["rows"] == 15
    assert project.rows(everything) == [(45, 4, 4, 1)]
    assert not any(postgres.password.encode() in file.read_bytes() for file in (tmp_path / "second").rglob("*.*"))


def test_a_backup_that_was_killed_at_its_first_write_can_be_repeated(project, tmp_path):
    project.write({"models/t.sql": "select 1 as x", "../backup/backup.json.eb02807d": "{"}).run()
    project.cli("backup", tmp_path / "backup")
    assert (tmp_path / "backup/lake/catalog.sqlite").exists()
