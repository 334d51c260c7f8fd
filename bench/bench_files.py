"""Files into the lake and out of it, against DuckDB doing the same with no checks."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
from measure import EXTENSIONS, PROGRAM, Sample, report, report_ratio, side_by_side, timed

COLUMNS = {
    "id": "BIGINT",
    "customer": "VARCHAR",
    "amount": "DECIMAL(18,2)",
    "ordered_at": "TIMESTAMP",
    "paid": "BOOLEAN",
    "note": "VARCHAR",
}
ROWS = """
    select i as id, 'customer ' || hash(i) % 100000 as customer, (hash(i + 1) % 100000 / 100)::decimal(18, 2) as amount,
        timestamp '2026-01-01' + to_seconds(i) as ordered_at, i % 3 = 0 as paid, md5(i::varchar)[:12] as note
    from range({}) r(i)
"""
READERS = {
    "csv": f"read_csv('data/t.csv', header = true, auto_detect = false, columns = {COLUMNS})",
    "jsonl": f"read_json('data/t.jsonl', columns = {COLUMNS})",
    "parquet": "read_parquet('data/t.parquet')",
}
# It stops its own clock, so that starting Python does not count for DuckDB's time.
BASELINE = """
import duckdb, pathlib, sys, time
start = time.perf_counter()
connection = duckdb.connect()
connection.execute(sys.argv[1])
connection.close()
pathlib.Path("seconds").write_text(str(time.perf_counter() - start))
"""


def prepare(folder: Path, extension: str, rows: int, sink: bool) -> Path:
    (folder / "data").mkdir(parents=True)
    duckdb.execute(f"copy ({ROWS.format(rows)}) to '{folder}/data/t.{extension}'")
    sinks = ", sinks: [{connection: here, entity: out/t.parquet, mode: replace}]" if sink else ""
    (folder / "headwater.yml").write_text(
        "name: bench\nconnections: {here: {connector: files, root: data}}\n"
        f"sources: {{raw.t: {{connection: here, path: t.{extension}, columns: {COLUMNS}{sinks}}}}}\n"
    )
    return folder


def clear(folder: Path) -> None:
    for name in ("lake", ".headwater", "data/out"):
        shutil.rmtree(folder / name, ignore_errors=True)


def with_headwater(folder: Path) -> Sample:
    clear(folder)
    return timed([PROGRAM, "run"], cwd=folder)


def with_duckdb(folder: Path, extension: str, sink: bool) -> Sample:
    clear(folder)
    (folder / "lake").mkdir()
    script = "".join(f"load '{EXTENSIONS / name}.duckdb_extension';" for name in ("sqlite_scanner", "ducklake"))
    script += "attach 'ducklake:sqlite:lake/catalog.db' as lake (data_path 'lake/data');"
    script += f"create table lake.t as from {READERS[extension]};"
    script += "copy lake.t to 'lake/out.parquet';" if sink else ""
    memory = timed([sys.executable, "-c", BASELINE, script], cwd=folder).megabytes
    return Sample(float((folder / "seconds").read_text()), memory)


def compare(what: str, extension: str, rows: int, repeats: int, sink: bool = False) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        folder = prepare(Path(scratch), extension, rows, sink)
        ours, theirs = side_by_side(
            lambda: with_headwater(folder), lambda: with_duckdb(folder, extension, sink), repeats=repeats
        )
    report_ratio(f"{what}, {rows:,} rows, against DuckDB", ours, theirs, at_most=1.2)
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows, repeats = arguments.rows, arguments.repeats

    whole = compare("CSV into the lake", "csv", rows, repeats)
    with tempfile.TemporaryDirectory() as scratch:
        part = with_headwater(prepare(Path(scratch), "csv", rows // 4, sink=False))
    measured = f"{whole.megabytes:.0f} MB, against {part.megabytes:.0f} MB for a quarter of the rows"
    report("Memory for that CSV", measured, "at most 1.5×", whole.megabytes <= 1.5 * part.megabytes)
    compare("Parquet into the lake and out to Parquet", "parquet", rows, repeats, sink=True)
    compare("JSON Lines into the lake", "jsonl", rows, 1)


if __name__ == "__main__":
    main()
