"""Moving rows out of and into each database, against the same statement in DuckDB alone, and out against dlt."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import servers
from measure import (
    PROGRAM,
    QUIET,
    Sample,
    attach_lake,
    install_peer,
    literal,
    load,
    options,
    plain_duckdb,
    remove,
    report_growth,
    report_ratio,
    report_speedup,
    side_by_side,
    timed,
)

ROWS = """select i as id, 'customer ' || i % 50000 as name, i / 7 as score, (i % 100000 / 100)::decimal(10, 2) as price,
          timestamp '2026-01-01' + to_seconds(i) as seen from range({}) t(i)"""
DLT = ("dlt[sql_database,parquet,filesystem]==1.31.0", "connectorx==0.4.6", "psycopg[binary]", "pymysql")
# Into Parquet files, through the fastest of its backends.
DLT_READ = """
import sys, dlt
from dlt.sources.sql_database import sql_table
url = sys.argv[1]
table = sql_table(url.replace("mysql:", "mysql+pymysql:"), "t", backend="connectorx", backend_kwargs={"conn": url})
pipeline = dlt.pipeline("bench", pipelines_dir="work", destination=dlt.destinations.filesystem(sys.argv[2]))
pipeline.run(table, loader_file_format="parquet")
"""


@dataclass(frozen=True)
class System:
    name: str
    connection: str
    attach: str
    drop: Callable[[str], object]
    url: str | None  # for dlt

    def raw(self, folder: Path, statement: str) -> Sample:
        return plain_duckdb(attach_lake(folder / "lake"), self.attach, statement)


def on_server(server: servers.Database) -> System:
    login = ", ".join(
        f"{key} {literal(getattr(server, key))}" for key in ("host", "port", "database", "user", "password")
    )
    attach = load(f"{server.connector}_scanner")
    attach += f"create secret (type {server.connector}, {login}); attach '' as db (type {server.connector})"
    url = server.url.replace("postgres:", "postgresql:", 1)
    return System(
        server.connector, server.yaml(), attach, lambda name: server.execute(f"drop table if exists {name}"), url
    )


def in_file(name: str, path: Path) -> System:
    connection = json.dumps({"connector": name, "path": str(path)})
    url = f"sqlite:///{path}" if name == "sqlite" else None
    return System(name, connection, f"attach {literal(path)} as db (type {name})", lambda _: path.unlink(True), url)


def fresh(folder: Path) -> Path:
    remove(folder)
    (folder / "models").mkdir(parents=True)
    return folder


def deliver(system: System, rows: int, folder: Path, repeats: int) -> list[Sample]:
    """The table is built beforehand on both sides, so only its delivery is timed."""
    ours, built, theirs = folder / "ours", fresh(folder / "built"), fresh(folder / "theirs")
    (built / "headwater.yml").write_text(f"name: bench\nconnections:\n  db: {system.connection}\n")
    (built / "models/m.sql").write_text(ROWS.format(rows))
    timed([PROGRAM, "run", "--project", built])
    plain_duckdb(attach_lake(theirs / "lake"), f"create table m as {ROWS.format(rows)}")

    def headwater() -> Sample:
        system.drop("t")
        remove(ours)
        shutil.copytree(built, ours)
        (ours / "models/m.sql").write_text("-- @sink db t mode=replace\n" + ROWS.format(rows))
        return timed([PROGRAM, "run", "--project", ours])

    def raw() -> Sample:
        system.drop("t")
        return system.raw(theirs, "create table db.t as from m")

    return side_by_side(headwater, raw, repeats=repeats)


def read(system: System, folder: Path, repeats: int) -> list[Sample]:
    """Reads the table that `deliver` left."""

    def headwater() -> Sample:
        project = fresh(folder / "ours")
        source = "sources:\n  raw.t: {connection: db, table: t}\n"
        (project / "headwater.yml").write_text(f"name: bench\nconnections:\n  db: {system.connection}\n{source}")
        return timed([PROGRAM, "run", "--project", project])

    def raw() -> Sample:
        return system.raw(fresh(folder / "theirs"), "create table t as from db.t")

    return side_by_side(headwater, raw, repeats=repeats)


def measure(system: System, rows: int, folder: Path, repeats: int) -> None:
    smaller = deliver(system, rows // 4, folder, 1)[0], read(system, folder, 1)[0]
    results = deliver(system, rows, folder, repeats), read(system, folder, repeats)
    for direction, small, (ours, raw) in zip(("to", "from"), smaller, results, strict=True):
        report_ratio(f"{rows:,} rows {direction} {system.name}, against DuckDB", ours, raw, 1.2)
        report_growth(f"{direction.title()} {system.name}", ours, small)
    if system.url:
        python = install_peer("dlt", *DLT) / "python"
        dlt = timed([python, "-c", DLT_READ, system.url, folder / "dlt/out"], cwd=fresh(folder / "dlt"), env=QUIET)
        report_speedup(f"From {system.name}, against dlt with {dlt.megabytes:.0f} MB", results[1][0], dlt, 1)


def main() -> None:
    kinds = ["postgres", "mysql", "sqlite", "duckdb"]
    parser = options(__doc__, rows=10_000_000, repeats=1)
    parser.add_argument("--only", choices=kinds, action="append")
    arguments = parser.parse_args()
    for kind in arguments.only or kinds:
        with tempfile.TemporaryDirectory() as folder:
            size = arguments.rows, Path(folder), arguments.repeats
            if kind in ("sqlite", "duckdb"):
                measure(in_file(kind, Path(folder, f"file.{kind}")), *size)
                continue
            with servers.postgres_server() if kind == "postgres" else servers.mysql_server() as server:
                measure(on_server(server.new_database()), *size)


if __name__ == "__main__":
    main()
