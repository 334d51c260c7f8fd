"""Every built-in connector passes the acceptance suite."""

import pytest

LOCAL = {
    "files": "{connector: files, root: data}",
    "sqlite": "{connector: sqlite, path: data.sqlite}",
    "duckdb": "{connector: duckdb, path: data.duckdb}",
}


FILES = [pytest.param(system, marks=pytest.mark.long) for system in ("files", "s3")]


@pytest.mark.parametrize("system", [*FILES, "sqlite", "duckdb", "postgres", "mysql"])
def test_it_passes(project, request, system):
    connection = LOCAL.get(system) or request.getfixturevalue(system).yaml()
    project.write({"headwater.yml": f"name: test\nconnections:\n  subject: {connection}\n"})
    checks = project.json("connector", "test", "subject", status=None)["checks"]
    assert [check for check in checks if check["status"] == "failed"] == []
    passed = {check["name"] for check in checks if check["status"] == "passed"}
    assert passed >= {"schema", "types", "replace", "append", "abort", "repeat", "cancellation"}
