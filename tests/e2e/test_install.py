"""The program as pip installs it, outside the checkout."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import explorer
import pytest
from dbt_project import dbt_project
from harness import ROOT, Project
from runtimes import runtime

pytestmark = pytest.mark.long

SYSTEM_LIBRARIES = (
    "linux-vdso",
    "ld-linux",
    "libc.",
    "libm.",
    "libdl.",
    "librt.",
    "libpthread.",
    "libgcc_s.",
    "libstdc++.",
)

# Words that only each library's own text has.
NOTICES = {
    "DuckDB": "Stichting DuckDB Foundation",
    "zstd": "zstd, inside DuckDB",
    "ICU": "Upstream-Name: ICU",
    "jemalloc": "Jason Evans",
    "RE2": "Upstream-Name: RE2",
    "CRoaring": "Upstream-Name: CRoaring",
    "SQLite": "Richard Hipp",
    "libpq": "IN NO EVENT SHALL THE UNIVERSITY OF CALIFORNIA",
    "MariaDB Connector/C": "Files: libmariadb/*",
    "its licence": "GNU LESSER GENERAL PUBLIC LICENSE",
    "curl": "Daniel Stenberg",
    "OpenSSL": "The OpenSSL Project",
    "zlib": "Mark Adler",
    "Expat": "Thai Open Source Software Center",
    "yaml-cpp": "Jesse Beder",
    "simdjson": "simdjson",
    "React": "react-dom",
    "the fonts": "SIL Open",
    "Sucrase": "sucrase",
}

SCRIPTS = {
    "models/marts/doubled.ts": """
        // @reads marts.orders
        // @schema n INTEGER
        export default function* (inputs: any) {
          yield { n: 2 * [...inputs.rows("marts.orders")].length };
        }
        """,
    "models/marts/next.sh": """
        # @reads marts.doubled
        # @schema n INTEGER
        echo n
        echo $(($(tail -n 1 "$HEADWATER_INPUTS/marts.doubled.csv") + 1))
        """,
}

DBT = {
    "seeds/payments.csv": "id,cents\n1,250\n2,100\n",
    "macros/whole.sql": "{% macro whole(column) %}{{ column }} // 100{% endmacro %}",
    "models/paid.sql": """
        {{ config(materialized='table') }}
        select id, {{ whole('cents') }} as amount from {{ ref('payments') }}
        """,
    "models/schema.yml": "models: [{name: paid, columns: [{name: id, data_tests: [unique, not_null]}]}]",
}


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


class Installed:
    """The program in an environment of its own, started with none of this one's variables."""

    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "env/bin/headwater"
        self.env = {"HOME": str(folder / "home")}

    def __call__(self, project, *command, **env):
        return run(self.program, *command, env=self.env | env, cwd=self.folder / project)

    def value(self, project, query):
        return self(project, "query", query, "--format", "csv").splitlines()[1]

    @contextmanager
    def serve(self, project):
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(explorer, "PROGRAM", self.program),
            explorer.serve("--project", self.folder / project) as server,
        ):
            yield server


@pytest.fixture(scope="module", params=["wheel", "folder", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    requirement = {"folder": ROOT, "git": f"git+file://{ROOT}"}.get(request.param)
    if requirement is None:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (requirement,) = folder.glob("headwater-*.whl")
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env/bin/pip", "install", requirement)
    return Installed(folder)


def test_it_needs_nothing_of_the_checkout(installed):
    for line in run("ldd", installed.program).splitlines():
        assert str(installed.folder) in line or any(name in line for name in SYSTEM_LIBRARIES), line
    files = (installed.folder / "env/lib/headwater").rglob("*")
    assert not [file for file in files if file.is_symlink()]
    run(installed.folder / "env/bin/python", "-c", "import headwater", env=installed.env, cwd=installed.folder)


def test_it_has_the_notices_of_what_it_holds(installed):
    (licenses,) = installed.folder.glob("env/lib/*/site-packages/headwater-*.dist-info/licenses")
    assert {file.name for file in licenses.iterdir()} == {"LICENSE", "NOTICE.md", "THIRD_PARTY.txt"}
    notices = (licenses / "THIRD_PARTY.txt").read_text()
    assert [name for name, words in NOTICES.items() if words not in notices] == []
    assert "did not find this text" not in notices
    for extension in (installed.folder / "env/lib/headwater/extensions").iterdir():
        assert f"`{extension.stem}`" in (licenses / "NOTICE.md").read_text()


def test_it_runs_the_example_and_its_explorer(installed):
    installed(".", "init", "shop")
    installed("shop", "run")
    assert installed.value("shop", "select count(*) from marts.orders") == "5"
    installed("shop", "docs", "--out", "site.html")
    with installed.serve("shop") as server:
        status, page = server.request("GET", "/")
        assert status == 200 and b"<script" in page
        (written,) = server.get("snapshots", table="marts.orders")["snapshots"]
        assert len(server.get("preview", table="marts.orders", snapshot=written["snapshot"])["rows"]) == 5
        draft = server.post("draft", model="marts.orders", sql="select nothing from staging.orders")
        assert "nothing" in draft["diagnostics"][0]["message"]
    assert not (installed.folder / "home/.duckdb/extensions").exists()


def test_it_runs_typescript_and_bash(installed):
    installed(".", "init", "scripts")
    Project(installed.folder / "scripts").write(SCRIPTS)
    installed("scripts", "run", PATH=f"{Path(runtime('newer-node')).parent}:{os.defpath}")
    assert installed.value("scripts", "from marts.next") == "11"


def test_it_builds_a_dbt_project(installed):
    dbt_project(installed.folder / "dbt", DBT)
    installed("dbt", "build")
    assert installed.value("dbt", "select sum(amount) from main.paid") == "3"
    assert "payments" in installed("dbt", "trace", "main.paid.amount")
    results = json.loads((installed.folder / "dbt/target/run_results.json").read_text())["results"]
    assert sorted(result["status"] for result in results) == ["pass", "pass", "success", "success"]
