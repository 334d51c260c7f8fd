"""Reads and writes a project's default lake with stock DuckDB, as another program would."""

import contextlib
import functools
from datetime import UTC, datetime

from harness import stock_duckdb


@functools.cache
def _engine():
    return stock_duckdb("ducklake", "sqlite_scanner")


@contextlib.contextmanager
def attached(project, write=False):
    connection = _engine().cursor()
    lake = str(project.root / "lake").replace("'", "''")
    options = f"data_path '{lake}/data/', override_data_path" + ("" if write else ", read_only")
    connection.execute(f"attach 'ducklake:sqlite:{lake}/catalog.sqlite' as outside ({options})")
    try:
        connection.execute("use outside; set timezone = 'UTC'")
        yield connection
    finally:
        connection.execute("use memory; detach outside")


def read(project, sql):
    with attached(project) as connection:
        return connection.execute(sql).fetchall()


def tables(project):
    listed = read(
        project, "select table_schema, table_name from information_schema.tables where table_catalog = 'outside'"
    )
    return {f"{schema}.{table}" for schema, table in listed if schema != "_headwater"}


def snapshot_count(project):
    return read(project, "select count(*) from outside.snapshots()")[0][0]


def set_clock(project, time):
    project.env["HEADWATER_NOW"] = str(int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()))


def statuses(nodes):
    return {name: node["status"] for name, node in nodes.items()}


def built(nodes):
    return {name for name, node in nodes.items() if node["status"] == "built"}
