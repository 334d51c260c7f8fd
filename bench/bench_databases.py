"""Moving rows out of and into each database, against the same statement in DuckDB alone."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import servers
from measure import EXTENSIONS, PROGRAM, Sample, report, report_ratio, side_by_side, timed

ROWS = """select i as id, 'customer ' || i % 50000 as name, i / 7 as score, (i % 100000 / 100)::decimal(10, 2) as price,
          timestamp '2026-01-01' + to_seconds(i) as seen from range({}) t(i)"""
RUN_SQL = "import duckdb, sys; duckdb.connect().execute(sys.argv[1])"


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class System:
    name: str
    connection: str
    attach: str
    drop: Callable[[str], object]

    def raw(self, statements: str) -> Sample:
        names = [
            "ducklake",
            "sqlite_scanner",
            *([f"{self.name}_scanner"] if self.name in ("postgres", "mysql") else []),
        ]
        loads = "".join(f"load {literal(EXTENSIONS / f'{name}.duckdb_extension')};" for name in names)
        return timed([sys.executable, "-c", RUN_SQL, f"{loads} {self.attach}; {statements}"])


def on_server(server: servers.Database) -> System:
    login = ", ".join(
        f"{key} {literal(getattr(server, key))}" for key in ("host", "port", "database", "user", "password")
    )
    attach = f"create secret (type {server.connector}, {login}); attach '' as db (type {server.connector})"
    return System(server.connector, server.yaml(), attach, lambda name: server.execute(f"drop table if exists {name}"))


def in_file(name: str, path: Path) -> System:
    connection = json.dumps({"connector": name, "path": str(path)})
    return System(name, connection, f"attach {literal(path)} as db (type {name})", lambda _: path.unlink(True))


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "models").mkdir(parents=True)
    return folder


def lake(folder: Path) -> str:
    return f"attach {literal(f'ducklake:sqlite:{folder}/catalog')} as lake (data_path {literal(folder / 'data')})"


def deliver(system: System, rows: int, folder: Path, repeats: int) -> list[Sample]:
    """The table is built beforehand on both sides, so only its delivery is timed."""
    ours, built, theirs = folder / "ours", fresh(folder / "built"), fresh(folder / "theirs")
    (built / "headwater.yml").write_text(f"name: bench\nconnections:\n  db: {system.connection}\n")
    (built / "models/m.sql").write_text(ROWS.format(rows))
    timed([PROGRAM, "run", "--project", built])
    system.raw(f"{lake(theirs)}; create table lake.m as {ROWS.format(rows)}")

    def headwater() -> Sample:
        system.drop("t")
        shutil.rmtree(ours, ignore_errors=True)
        shutil.copytree(built, ours)
        (ours / "models/m.sql").write_text("-- @sink db t mode=replace\n" + ROWS.format(rows))
        return timed([PROGRAM, "run", "--project", ours])

    def raw() -> Sample:
        system.drop("t")
        return system.raw(f"{lake(theirs)}; create table db.t as from lake.m")

    return side_by_side(headwater, raw, repeats=repeats)


def load(system: System, folder: Path, repeats: int) -> list[Sample]:
    """Reads the table that `deliver` left."""

    def headwater() -> Sample:
        project = fresh(folder / "ours")
        source = "sources:\n  raw.t: {connection: db, table: t}\n"
        (project / "headwater.yml").write_text(f"name: bench\nconnections:\n  db: {system.connection}\n{source}")
        return timed([PROGRAM, "run", "--project", project])

    def raw() -> Sample:
        return system.raw(f"{lake(fresh(folder / 'theirs'))}; create table lake.t as from db.t")

    return side_by_side(headwater, raw, repeats=repeats)


def measure(system: System, rows: int, folder: Path, repeats: int) -> None:
    smaller = deliver(system, rows // 4, folder, 1)[0], load(system, folder, 1)[0]
    results = deliver(system, rows, folder, repeats), load(system, folder, repeats)
    for direction, small, (ours, raw) in zip(("to", "from"), smaller, results, strict=True):
        what = f"{rows:,} rows {direction} {system.name}"
        report_ratio(what, ours, raw, 1.2)
        memory = f"{ours.megabytes:.0f} MB; {small.megabytes:.0f} MB for a quarter; DuckDB alone {raw.megabytes:.0f} MB"
        report(f"Memory, {what}", memory, "at most 1.5× that for a quarter", ours.megabytes <= 1.5 * small.megabytes)


def main() -> None:
    kinds = ["postgres", "mysql", "sqlite", "duckdb"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=1)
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
