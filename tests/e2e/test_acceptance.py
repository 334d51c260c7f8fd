"""`connector test` passes a correct connector, and each of its checks catches a broken one."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Project
from wheels import FIXTURES, make_wheel

BROKEN = [
    ("options", "raw", "not refused by name"),
    ("redaction", "BrokenRedaction", "cut short"),
    ("redaction", "UndeclaredSecret", "`api_token` is not declared secret"),
    ("schema", "BrokenSchema", "`id` BIGINT, but `describe` reports INTEGER"),
    ("cursor", "BrokenCursor", "missing (id = '49'"),
    ("state", "BrokenState", "gives rows again"),
    ("version", "BrokenVersion", "under the same version"),
    ("types", "BrokenTypes", "double = '0.1'"),
    ("zero_rows", "BrokenZeroRows", "after a later replace of no rows"),
    ("replace", "BrokenReplace", "it has 5,020 rows, not 20"),
    ("append", "BrokenAppend", "after an append, the second time"),
    ("merge", "BrokenMerge", "after a merge, it has 40 rows, not 30"),
    ("partitioning", "BrokenPartitioning", "region = NULL"),
    ("formats", "BrokenFormats", "as parquet"),
    ("abort", "BrokenAbort", "after a first write that failed"),
    ("repeat", "BrokenRepeat", "after a repeated append, it has 40 rows"),
    ("cancellation", "BrokenCancellation", "after a cancelled append"),
    ("staged_files", "BrokenStagedFiles", "acknowledged write"),
    ("staged_files", "ReusesItsFiles", "answered read"),
    ("cleanup", "BrokenCleanup", "can still be read"),
]


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("toys"))
    source = (FIXTURES / "toy.py").read_text()
    names = ["Toy", "SourceOnly", "SinkOnly", "LosingSinkOnly", *(name for _, name, _ in BROKEN if name != "raw")]
    assert set(names) == set(re.findall(r"^class (\w+)", source, re.MULTILINE))
    wheel = make_wheel(
        project.root,
        "toy",
        files={"toy.py": source},
        requires=["pyarrow==27.0.0"],
        connectors={name: f"toy:{name}" for name in names},
        programs={"raw": (FIXTURES / "raw.sh").read_text()},
    )
    roots = {"SinkOnly": "Toy", "LosingSinkOnly": "Toy"}
    connections = "".join(f"  {name}: {{connector: {name}, root: {roots.get(name, name)}}}\n" for name in names)
    settings = f"""
name: toys
packages: [{wheel.name}]
sources:
  raw.given: {{connection: SourceOnly, table: given}}
  raw.numbers: {{connection: raw}}
connections:
  raw: {{connector: raw}}
"""
    project.write({"headwater.yml": settings + connections, "SourceOnly/.keep": "", "tmp/.keep": ""})
    pq.write_table(pa.table({"id": [1, 2, 3, None], "name": list("abcd")}), project.root / "SourceOnly/given.parquet")
    project.env["TMPDIR"] = str(project.root / "tmp")
    project.cli("install")
    return project


def checks(project, *arguments, status=0):
    return {check["name"]: check for check in project.json("connector", "test", *arguments, status=status)["checks"]}


def with_status(results, status):
    return {name for name, check in results.items() if check["status"] == status}


def test_a_correct_connector_passes_and_nothing_is_left(toys):
    results = checks(toys, "Toy")
    assert with_status(results, "skipped") == {"state"}
    assert results["types"]["detail"] == "refused, with an error: TIMETZ, INTERVAL, VARIANT"
    assert set(results) == {check for check, _, _ in BROKEN}
    assert list((toys.root / "Toy").iterdir()) == []


@pytest.mark.parametrize(("check", "connector", "reason"), BROKEN)
def test_each_check_catches_a_broken_connector(toys, check, connector, reason):
    result = checks(toys, connector, "--check", check, status=1)[check]
    assert result["status"] == "failed"
    assert reason in result["detail"]


def test_a_source_is_tested_on_an_entity_of_the_project(toys):
    results = checks(toys, "SourceOnly")
    assert with_status(results, "passed") == {
        "options",
        "redaction",
        "schema",
        "cursor",
        "cancellation",
        "staged_files",
    }
    assert results["merge"]["detail"] == "the connector is not a sink"
    assert (
        "no source `raw.other`" in toys.cli("connector", "test", "SourceOnly", "--source", "raw.other", status=1).stderr
    )


def test_a_sink_is_read_back_through_another_connection(toys):
    arguments = ["LosingSinkOnly", "--check", "append"]
    assert "no rows were compared" in checks(toys, *arguments)["append"]["detail"]
    assert "4,999 rows" in checks(toys, *arguments, "--read-with", "Toy", status=1)["append"]["detail"]
    shown = toys.cli("connector", "test", "SinkOnly", "--read-with", "Toy", "--check", "repeat", "--check", "schema")
    assert (
        shown.stdout
        == "skipped  schema: the connector is not a source\npassed   repeat\n\n1 passed, 0 failed, 1 skipped\n"
    )
