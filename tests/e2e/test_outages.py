"""A disk that fills, and a server that goes away in mid-run: a clear error, and the next run ends right."""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from databases import BrokenLink
from harness import PROGRAM, stock_duckdb
from stock_reader import attached, read

SETTINGS = """
name: test
connections:
  in: {connector: files, root: in}
  out: {connector: files, root: out}
%s
sources:
  raw.events: {connection: in, path: "*.csv", load: new_files, columns: {id: BIGINT, note: VARCHAR}}
"""
MODELS = {
    "models/log.sql": "-- @materialize append cursor=id\n-- @sink out log mode=append\nfrom raw.events",
    "models/counts.sql": "-- @materialize append\nselect count(*) as id from raw.events",
}
ROWS = 2000


class Loads:
    """A source and two tables that only grow, so that a write which is lost or repeated shows for good."""

    def __init__(self, project, settings=""):
        self.project = project.write(MODELS | {"headwater.yml": SETTINGS % settings})
        self.project.env["HEADWATER_RETRY_DELAY_MS"] = "10"
        self.rows = 0
        self.add_file()
        project.cli("run")

    def add_file(self):
        lines = "".join(
            f"{i},{hashlib.sha256(str(i).encode()).hexdigest()[:32]}\n" for i in range(self.rows, self.rows + ROWS)
        )
        self.project.write({f"in/{self.rows}.csv": "id,note\n" + lines})
        self.rows += ROWS

    def attached(self):
        return attached(self.project)

    def held(self, *relations):
        with self.attached() as lake:
            return lake.sql(
                "select " + ", ".join(f"(select list(id order by id) from {r})" for r in relations)
            ).fetchone()

    def assert_whole(self):
        """Returns whether the last file is loaded."""
        events, log = self.held("raw.events", "log")
        assert all(ids in (list(range(self.rows - ROWS)), list(range(self.rows))) for ids in (events, log))
        return len(events) == self.rows

    def finish(self):
        self.project.cli("run")
        *copies, counts = self.held("raw.events", "log", f"'{self.project.root}/out/log/*.parquet'", "counts")
        assert all(ids == list(range(self.rows)) for ids in copies)
        assert counts == list(range(ROWS, self.rows + 1, ROWS))


# The folder's files are moved to a file system that has only so much room, and moved back afterwards.
ON_A_SMALL_DISK = """
set -e
folder=$1 room=$2; shift 2
mv "$folder" "$folder.kept"; mkdir "$folder"
mount -t tmpfs small "$folder"
cp -a "$folder.kept/." "$folder"; rm -r "$folder.kept"
mount -o remount,size=$(($(df --output=used -k "$folder" | tail -1) + room))k "$folder"
status=0; "$@" || status=$?
cp -a "$folder" "$folder.kept"; umount "$folder"; rmdir "$folder"; mv "$folder.kept" "$folder"
exit $status
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def run_with_room(project, folder, kilobytes):
    probe = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "probe", project.root]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("mounting is not allowed here; test_faults.py fails writes with a limit on file size")
    command = [*OWN_MOUNTS, "sh", "-c", ON_A_SMALL_DISK, "sh", project.root / folder, str(kilobytes), PROGRAM, "run"]
    return subprocess.run(
        command, cwd=project.root, env=os.environ | project.env, capture_output=True, text=True, timeout=300
    )


@pytest.mark.parametrize(
    ("folder", "kilobytes", "said"),
    [
        ("data", 140, r"main\.log: .*No space left on device"),
        ("lake", 48, "HW0423.*disk is full"),
        ("out", 8, "No space left on device.*still owed"),
    ],
    ids=["data", "catalog", "sink"],
)
def test_a_full_disk_is_named_and_the_next_run_ends_right(project, folder, kilobytes, said):
    loads = Loads(project)
    (project.root / "lake/data").rename(project.root / "data")
    (project.root / "lake/data").symlink_to("../data")
    loads.add_file()
    result = run_with_room(project, folder, kilobytes)
    assert result.returncode == 1 and re.search(said, result.stderr, re.DOTALL), result.stderr
    loads.assert_whole()
    loads.finish()


def test_rows_that_a_full_staging_folder_cuts_short_are_not_stored(project):
    script = "# @schema id BIGINT\n# @materialize append\necho id; seq 100000 || true\n"
    project.write({"models/t.sh": script, ".headwater/staging/.keep": ""})
    result = run_with_room(project, ".headwater/staging", 64)
    assert result.returncode == 1 and "No space left on device" in result.stderr, result.stderr
    project.cli("run")
    assert read(project, "select count(*), count(distinct id) from t") == [(100_000, 100_000)]


class RemoteLoads(Loads):
    """The same, with the catalog in PostgreSQL and the data on S3."""

    def __init__(self, project, catalog, bucket):
        self.catalog = catalog
        self.bucket = bucket
        self.direct = {"HEADWATER_TARGET": "prod", "CATALOG": catalog.url, "S3": f"http://{bucket.endpoint}"}
        project.env |= self.direct
        target = '{catalog: "${CATALOG}", data: {connection: store, path: lake}, sinks: true}'
        super().__init__(project, f"  store: {bucket.yaml(endpoint='${S3}')}\ntargets:\n  prod: {target}")

    @contextlib.contextmanager
    def attached(self):
        with stock_duckdb("ducklake", "postgres_scanner", "httpfs") as lake:
            lake.execute(self.bucket.duckdb_secret())
            lake.execute(f"attach 'ducklake:postgres:{self.catalog.url}' as outside (read_only); use outside")
            yield lake

    def run_until(self, server, marker, after=False):
        """Loads a file, and loses the server for good once it is sent `marker`. Returns the run's errors."""
        self.add_file()
        with BrokenLink(server.port, re.compile(marker, re.DOTALL), after, lasting=True) as link:
            near = replace(server, port=link.port)
            self.project.env |= {"CATALOG": near.url} if server is self.catalog else {"S3": f"http://{near.endpoint}"}
            said = self.project.cli("run", status=1).stderr
        self.project.env |= self.direct
        assert link.cuts == 1 and self.catalog.password not in said and self.bucket.secret not in said
        return "".join(re.findall(r"^error.*\n(?: .*\n)*", said, re.MULTILINE))


COMMIT = rb"INSERT INTO \S*ducklake_data_file.*COMMIT"


def test_a_catalog_that_is_lost_around_a_commit_loses_and_doubles_nothing(project, postgres, s3):
    loads = RemoteLoads(project, postgres, s3)
    assert "closed the connection" in loads.run_until(postgres, COMMIT)
    assert not loads.assert_whole()
    loads.finish()
    # The sink has its rows, and the lake cannot record that.
    assert "closed the connection" in loads.run_until(postgres, rb"Build 0 tables.*COMMIT")
    assert loads.assert_whole() and len(list(project.root.glob("out/log/*"))) == 3
    loads.finish()


def test_storage_that_is_lost_before_or_after_a_commit_loses_and_doubles_nothing(project, postgres, s3):
    loads = RemoteLoads(project, postgres, s3)
    assert "HTTP PUT" in loads.run_until(s3, rb"\A.{30000}")
    assert not loads.assert_whole()
    loads.finish()
    assert "still owed" in loads.run_until(s3, rb"PUT \S*/_headwater/lake-", after=True)
    assert loads.assert_whole()
    loads.finish()


def test_a_commit_whose_reply_is_lost_keeps_its_files_on_s3(project, postgres, s3):
    loads = RemoteLoads(project, postgres, s3)
    said = loads.run_until(postgres, COMMIT, after=True)
    assert loads.assert_whole() and "all or none of it was kept" in said
    loads.finish()


def test_a_commit_whose_reply_is_lost_keeps_its_files_in_a_folder(project, postgres):
    settings = 'name: t\ntargets:\n  prod: {catalog: "${CATALOG}", data: files}'
    project.write({"headwater.yml": settings, "models/t.sql": "-- @materialize append\nfrom range(100)"})
    with BrokenLink(postgres.port, re.compile(COMMIT, re.DOTALL), after=True) as link:
        project.env |= {"HEADWATER_TARGET": "prod", "CATALOG": replace(postgres, port=link.port).url}
        project.cli("run", status=1)
        project.cli("run")
        assert project.rows("select count(*), max(range) from t") == [(100, 99)]
        project.cli("verify", "--files")


def test_a_catalog_that_is_lost_in_a_query_is_called_lost(project, postgres, s3):
    loads = RemoteLoads(project, postgres, s3)
    for marker in (rb"\A.{20000}", rb"INSERT INTO \S*ducklake_data_file"):
        assert "connection" in loads.run_until(postgres, marker)
        loads.finish()


def test_a_catalog_that_has_no_room_to_open_says_so(project):
    project.write({"models/t.sql": "select 1 as x"}).run()
    result = run_with_room(project, "lake", 4)
    assert result.returncode == 1 and "full" in result.stderr, result.stderr
