"""Small dbt projects, and dbt itself to compare with."""

import os
import subprocess
import sys

from harness import ROOT, Project, stock_duckdb

PROFILE = """
    shop:
      target: dev
      outputs:
        dev: {type: duckdb, path: shop.duckdb}
        prod: {type: duckdb, path: prod.duckdb, schema: live}
"""


def dbt_project(root, files, settings=""):
    project = Project(root).write({"profiles.yml": PROFILE} | files)
    project.env["TZ"] = "UTC"
    return project.write({"dbt_project.yml": "name: shop\nprofile: shop\n" + settings})


def model(config, sql):
    return f"{{{{ config({config}) }}}}\n{sql}"


def load(project, statements):
    """Changes the DuckDB file that the project's sources are in."""
    with stock_duckdb(database=project.root / "shop.duckdb") as duck:
        duck.execute(statements)


def with_dbt(project, *command):
    """Runs a program in an environment that has the dbt which the benchmarks pin."""
    pins = [
        line
        for line in (ROOT / "bench/peers.txt").read_text().split()
        if line.startswith(("dbt-core=", "dbt-d", "duckdb"))
    ]
    uv = [
        sys.executable,
        "-m",
        "uv",
        "run",
        "--quiet",
        "--no-project",
        "--isolated",
        *(f"--with={pin}" for pin in pins),
    ]
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "TZ": "UTC"}
    done = subprocess.run(
        [*uv, *map(str, command)], cwd=project.root, env=os.environ | quiet, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
