"""A connector in a child process can fail its own node, and do nothing worse."""

import signal
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from wheels import FIXTURES, installed_project, make_wheel

SECRET = "hunter2/p@ss"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("raw")
    return installed_project(root, make_wheel(root, "raw", programs={"raw": (FIXTURES / "raw.sh").read_text()}))


@pytest.fixture
def faulty(template, tmp_path):
    def make(fault, values=None, timeout="10m"):
        project = template.fork(tmp_path / "project").write({"models/other.sql": "select 1 as n"})
        pq.write_table(pa.table({"n": values or pa.array([7], pa.int32())}), project.root / "given.parquet")
        return project.configure(f"""
            connections:
              c: {{connector: raw, password: "{SECRET}", idle_timeout: {timeout}}}
            sources:
              raw.numbers:
                connection: c
                file: given.parquet
                fault: {fault}
                columns: {{n: INTEGER}}
        """)

    return make


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("fault", ["none", "flaky"])
def test_a_connector_in_any_language_is_read_and_retried(faulty, fault):
    project = faulty(fault)
    project.run()
    assert project.rows("from raw.numbers") == [(7,)]
    assert (project.root / "given.parquet").exists()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("crash", "the connector `raw` was killed by signal 11 (Segmentation fault) before it answered"),
        ("exit", "the connector `raw` exited with status 0 before it answered"),
        ("hang", "the connector `raw` made no progress for 2s"),
        ("garbage", "it wrote `Connecting...`, which is not a JSON object"),
        ("nesting", "which is not a JSON object"),
        ("endless", "it wrote a line of over 16 MB"),
        ("incomplete", "in its answer to `read`, key 'columns' not found"),
    ],
)
def test_a_fault_fails_only_its_node(faulty, fault, expected):
    project = faulty(fault, timeout="2s" if fault == "hang" else "10m")
    nodes = project.run(status=1)
    assert expected in str(nodes["raw.numbers"]["error"])
    assert nodes["main.other"]["status"] == "built"


def test_a_file_must_hold_the_columns_that_are_named(faulty):
    assert "it said that `n` is INTEGER, but its file has DOUBLE" in faulty("none", [1.5]).cli("run", status=1).stderr


def test_what_a_connector_prints_is_shown_without_secrets(faulty):
    project = faulty("crash")
    shown = project.cli("run", status=1).stderr
    assert "about to crash" in shown
    assert "hunter2" not in shown + (project.root / ".headwater/run_results.json").read_text()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_what_a_connector_started_ends_with_the_run(faulty, stop, status):
    project = faulty("hang")
    marker = project.root / "hanging.pid"
    with project.start("run") as run:
        try:
            wait_until(lambda: marker.exists() and marker.read_text().endswith("\n"))
            assert is_running(int(marker.read_text()))
        finally:
            run.send_signal(stop)
        run.communicate(timeout=120)
    assert run.returncode == status
    wait_until(lambda: not is_running(int(marker.read_text())))
