"""Drives the built program as a user does."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("HEADWATER", ROOT / "build/headwater"))
EXTENSIONS = ROOT / "build/lib/headwater/extensions"
os.environ.setdefault("HEADWATER_PYTHON", sys.executable)


def shared_data(relative):
    """A file of the public data beside the checkout. Skips the test where it is absent."""
    path = ROOT.parent / "shared/data" / relative
    if not path.exists():
        pytest.skip(f"the public data set {relative} is not beside the checkout")
    return path


def stock_duckdb(*extensions, database=":memory:"):
    """DuckDB's own Python client, with some of the pinned extensions loaded."""
    connection = duckdb.connect(database, config={"autoinstall_known_extensions": False})
    for name in extensions:
        connection.execute(f"load '{EXTENSIONS / name}.duckdb_extension'")
    connection.execute("set timezone = 'UTC'")
    return connection


def headwater(*arguments, status=0, env=None, cwd=None):
    """Runs the program, and asserts its exit status unless that is None."""
    result = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=900,
    )
    assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.env = {}

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes the file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content).lstrip("\n"))
        return self

    def cli(self, *arguments, status=0):
        return headwater(*arguments, "--project", self.root, status=status, env=self.env)

    def start(self, *arguments):
        return subprocess.Popen(
            [PROGRAM, *map(str, arguments), "--project", self.root],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | self.env,
        )

    def json(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def run(self, *arguments, status=0):
        """The nodes of run_results.json, by name."""
        return {node["name"]: node for node in self.json("run", *arguments, status=status)["nodes"]}

    def errors(self, *arguments):
        """The errors of a `check` that must fail."""
        return [d for d in self.json("check", *arguments, status=1)["diagnostics"] if d["severity"] == "error"]

    def rows(self, sql, *arguments):
        """A query's rows, as tuples of JSON values."""
        return [tuple(row.values()) for row in self.json("query", sql, *arguments)["rows"]]
