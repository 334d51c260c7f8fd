"""Files into the lake and out of it, against DuckDB doing the same with no checks."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import servers
from measure import (
    PROGRAM,
    Sample,
    attach_lake,
    first_run,
    literal,
    load,
    options,
    plain_duckdb,
    remove,
    report_growth,
    report_ratio,
    side_by_side,
    timed,
)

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
# An Excel sheet holds about a million rows.
SHARE_FOR_EXCEL = 10


@dataclass(frozen=True)
class Kind:
    title: str
    file: str
    reader: str
    writer: str = ""
    extension: str = ""


KINDS = {
    "parquet": Kind("Parquet", "t.parquet", "from read_parquet({file})"),
    "csv": Kind("CSV", "t.csv", "from read_csv({file}, header = true, auto_detect = false, columns = {columns})"),
    "json": Kind("JSON Lines", "t.jsonl", "from read_json({file}, columns = {columns})"),
    "excel": Kind("Excel", "t.xlsx", "select {casts} from read_xlsx({file})", "(format xlsx, header true)", "excel"),
    "s3": Kind("Parquet on S3", "t.parquet", "from read_parquet({file})", extension="httpfs"),
}


class Bench:
    """One kind of file, written by each side and then read back. Both sides read the same file."""

    def __init__(self, kind: Kind, folder: Path, bucket: servers.Bucket | None) -> None:
        self.kind, self.ours, self.theirs = kind, folder / "ours", folder / "theirs"
        self.root = bucket.url if bucket else str(folder)
        connection = bucket.yaml() if bucket else f"{{connector: files, root: {folder}}}"
        self.settings = f"name: bench\nconnections:\n  files: {connection}\n"
        self.setup = (load(kind.extension) if kind.extension else "") + (bucket.duckdb_secret() if bucket else "")
        self.deliveries = 0
        (self.ours / "models").mkdir(parents=True)

    def duckdb(self, statement: str) -> Sample:
        return plain_duckdb(f"{attach_lake(self.theirs)}; {self.setup}", statement)

    def write(self, rows: int, repeats: int) -> list[Sample]:
        """The table is built beforehand on both sides, so only its delivery is timed."""
        model, query = self.ours / "models/m.sql", ROWS.format(rows)
        (self.ours / "headwater.yml").write_text(self.settings)
        model.write_text(query)
        first_run(self.ours)
        remove(self.theirs)
        self.duckdb(f"create table m as {query}")

        def deliver() -> Sample:
            remove(self.ours.with_name("sent"))
            self.deliveries += 1
            model.write_text(f"-- @sink files sent/{self.deliveries}/{self.kind.file} mode=replace{query}")
            return timed([PROGRAM, "run"], cwd=self.ours)

        def copy() -> Sample:
            self.ours.with_name(self.kind.file).unlink(missing_ok=True)
            return self.duckdb(f"copy m to {literal(f'{self.root}/{self.kind.file}')} {self.kind.writer}")

        return side_by_side(deliver, copy, repeats=repeats)

    def read(self, repeats: int) -> list[Sample]:
        (self.ours / "models/m.sql").unlink()
        source = f"sources:\n  raw.t: {{connection: files, path: {self.kind.file}, columns: {COLUMNS}}}\n"
        (self.ours / "headwater.yml").write_text(self.settings + source)
        casts = ", ".join(f"{name}::{sql_type} as {name}" for name, sql_type in COLUMNS.items())
        query = self.kind.reader.format(file=literal(f"{self.root}/{self.kind.file}"), columns=COLUMNS, casts=casts)

        def create() -> Sample:
            remove(self.theirs)
            return self.duckdb(f"create table t as {query}")

        return side_by_side(lambda: first_run(self.ours), create, repeats=repeats)


def measure(kind: Kind, rows: int, repeats: int, bucket: servers.Bucket | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(kind, Path(folder), bucket)
        smaller = bench.write(rows // 4, 1)[0], bench.read(1)[0]
        results = bench.write(rows, repeats), bench.read(repeats)
    for direction, small, (ours, raw) in zip(("to", "from"), smaller, results, strict=True):
        report_ratio(f"{rows:,} rows {direction} {kind.title}, against DuckDB", ours, raw, 1.2)
        report_growth(f"{direction.title()} {kind.title}", ours, small)


def main() -> None:
    parser = options(__doc__, rows=10_000_000)
    parser.add_argument("--only", choices=KINDS, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or KINDS:
        rows = arguments.rows // (SHARE_FOR_EXCEL if name == "excel" else 1)
        if name != "s3":
            measure(KINDS[name], rows, arguments.repeats)
            continue
        with servers.s3_server() as server:
            measure(KINDS[name], rows, arguments.repeats, server.new_bucket())


if __name__ == "__main__":
    main()
