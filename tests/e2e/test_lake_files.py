"""A lake's files: whose they are, when they go, and whether they are whole."""

import os
import re
import shutil
import subprocess
import time

from databases import connect
from harness import PROGRAM, Project
from stock_reader import read

HOUR = 3600


def parquet_files(folder):
    return set(folder.rglob("*.parquet"))


def grow(project, count):
    return project.write({"models/t.sql": f"-- @materialize append cursor=i\nselect i from range({count}) r(i)"})


def later(project, seconds):
    project.env["HEADWATER_NOW"] = str(int(time.time()) + seconds)
    return project


def test_vacuum_leaves_a_lake_inside_its_folder_and_a_new_lake_keeps_out_of_a_used_one(project):
    targets = {"dev": "store", "prod": "store/prod", "twin": "store"}
    listed = "".join(f"  {name}: {{catalog: {name}.sqlite, data: {data}}}\n" for name, data in targets.items())
    grow(project, 20).write({"headwater.yml": f"name: t\ntargets:\n{listed}"})
    project.run("--target", "prod")
    project.run("--target", "dev")
    files = parquet_files(project.root / "store")
    done = project.json("vacuum", "--older-than", "0s", "--target", "dev")
    assert (done["orphan_files"], done["diagnostics"]) == (0, [])

    # As the first release left it.
    next((project.root / "store/prod/_headwater").glob("lake-*.json")).unlink()
    done = project.json("vacuum", "--older-than", "0s", "--target", "dev")
    assert done["orphan_files"] == 0 and any(path.startswith("prod/main/t/") for path in done["unproven_files"])
    assert parquet_files(project.root / "store") == files
    assert "HW1301" in project.cli("run", "--target", "twin", status=1).stderr
    assert not (project.root / "twin.sqlite").exists()


def test_a_lake_with_odd_names_moves_and_its_copy_is_its_own(project, sqlite_file):
    sqlite_file.execute("create table t (id integer); insert into t values (1), (2)")
    connect(project, sqlite_file, "sources:\n  raw.größe: {connection: db, table: t}\n").run()
    total = 'select sum(id)::int from raw."größe"'
    copy = Project(shutil.copytree(project.root, project.root.with_name("copy")))
    copy.run("--force")
    assert copy.json("vacuum", "--older-than", "0s")["deleted_files"] > 0
    project.root = project.root.rename(project.root.with_name("moved"))
    assert project.rows(total) == [(3,)]
    assert project.json("vacuum", "--older-than", "0s")["orphan_files"] == 0
    assert read(project, total) == read(copy, total) == [(3,)]


def test_a_missing_catalog_or_another_data_folder_stops_every_command(project):
    settings = "name: t\ntargets:\n  t: {{catalog: c.sqlite, data: {}}}\n"
    project.env["HEADWATER_TARGET"] = "t"
    grow(project, 20).write({"headwater.yml": settings.format("old")}).run()
    files = parquet_files(project.root)

    project.write({"headwater.yml": settings.format("new")})
    for command in (["run"], ["query", "from t"]):
        said = project.cli(*command, status=1).stderr
        assert "HW1302" in said and f"{project.root}/old/" in said and "headwater.yml:3" in said
    assert not (project.root / "new").exists()
    (project.root / "old").rename(project.root / "new")
    assert grow(project, 30).run()["main.t"]["rows"] == 10

    for file in project.root.glob("c.sqlite*"):
        file.unlink()
    for command in (["run"], ["vacuum", "--older-than", "0s"], ["query", "from t"]):
        assert "HW1301" in project.cli(*command, status=1).stderr
    assert {file.name for file in files} <= {file.name for file in parquet_files(project.root)}


def test_files_outlast_a_plain_vacuum_by_a_grace_period_and_orphans_by_its_age(project):
    for count in (20, 30):
        grow(project, count).run()
    folder = project.root / "lake/data/main/t"
    merged = parquet_files(folder)
    orphan = shutil.copy(next(iter(merged)), folder / "ducklake-left-by-a-crash.parquet")
    done = project.json("vacuum")
    assert done["waiting_files"] >= 2 and merged | {orphan} < parquet_files(folder)

    done = later(project, 2 * HOUR).json("vacuum")
    assert done["expired_snapshots"] == [] and not merged & parquet_files(folder) and orphan.exists()
    done = project.write({"headwater.yml": "name: t\nupkeep: {keep_snapshots: 90m}\n"}).json("vacuum")
    assert done["expired_snapshots"][:3] == [0, 1, 2] and done["orphan_files"] == 1 and not orphan.exists()
    assert read(project, "select count(*), count(distinct i) from t") == [(30, 30)]


def test_the_files_of_a_newer_catalog_are_not_orphans(project, tmp_path):
    grow(project, 20).run()
    catalog = project.root / "lake/catalog.sqlite"
    shutil.copy(catalog, tmp_path / "older")
    grow(project, 30).run()
    shutil.move(catalog, tmp_path / "newer")
    shutil.copy(tmp_path / "older", catalog)
    done = project.json("vacuum", "--older-than", "0s")
    assert done["orphan_files"] == 0 and [path.split("/")[1] for path in done["unproven_files"]] == ["t"]
    shutil.copy(tmp_path / "newer", catalog)
    assert read(project, "select sum(i) from t") == [(435,)]


def test_each_file_and_folder_is_flushed_before_the_commit(project, sqlite_file, tmp_path):
    sqlite_file.execute("create table t (id integer); insert into t values (1), (2)")
    connect(project, sqlite_file, "sources:\n  raw.t: {connection: db, table: t}\n")
    project.write({"models/p.sql": "-- @partitioned dynamic column=k\nselect i % 3 as k, i from range(30) r(i)"})
    trace = ["strace", "-fy", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", tmp_path / "trace"]
    subprocess.run([*trace, PROGRAM, "run", "--project", project.root], check=True, capture_output=True)
    flushed = re.findall(r"sync\(\d+<([^>]*)>", (tmp_path / "trace").read_text())
    data = project.root / "lake/data"
    files = parquet_files(data)
    assert len(files) >= 6
    first = min(flushed.index(str(file)) for file in files)
    commit = flushed.index(f"{project.root}/lake/catalog.sqlite-wal", first)
    needed = {str(path) for file in files for path in (file, *file.parents) if path.is_relative_to(data)}
    assert needed <= set(flushed[first:commit])
    assert all(flushed.count(str(file)) == 1 for file in files)


def test_verify_names_the_table_the_file_and_the_repair(project):
    names = ("gone", "short", "flipped", "old")
    project.write({f"models/{name}.sql": "select hash(i) as h from range(500) r(i)" for name in names})
    grow(project, 20).run()
    files = {name: next((project.root / "lake/data/main" / name).iterdir()) for name in (*names, "t")}
    project.run("old", "--force")
    assert project.json("verify", "--files")["files"] == len(parquet_files(project.root))
    for name in ("gone", "old", "t"):
        files[name].unlink()
    os.truncate(files["short"], 100)
    content = bytearray(files["flipped"].read_bytes())
    content[2000] ^= 1  # a value, which still decodes
    files["flipped"].write_bytes(content)

    found = project.json("verify", "--files", status=1)
    assert {(d["table"], d["file"], d["missing"], d["in_latest_snapshot"]) for d in found["damaged"]} == {
        (f"main.{name}", str(file), name in ("gone", "old", "t"), name != "old") for name, file in files.items()
    }
    helps = {damaged["table"]: d["help"] for damaged, d in zip(found["damaged"], found["diagnostics"], strict=True)}
    assert "headwater run main.gone --force" in helps["main.gone"] and "headwater run" not in helps["main.t"]
    assert "verify --files" in project.cli("query", "from gone", status=1).stderr

    project.run("gone", "short", "flipped", "--force")
    project.run("t", "--full-refresh")
    project.cli("vacuum", "--older-than", "0s")
    assert "all are there" in project.cli("verify", "--files").stdout
