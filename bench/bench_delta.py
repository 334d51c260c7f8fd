"""Rows to and from Delta Lake, against the deltalake library moving the same rows from and to Parquet."""

import shutil
import tempfile
from pathlib import Path

from measure import PROGRAM, ROOT, Sample, options, report_growth, report_ratio, side_by_side, timed

ROWS = """
select range as id, (hash(range) % 100000)::bigint as customer, 'name ' || hash(range) % 1000000 as name,
       ['a', 'b', 'c'][1 + range % 3] as kind, (range % 100000 / 100)::decimal(18, 2) as amount,
       timestamp '2026-01-01' + to_seconds(range) as seen_at
from range({})
"""
SETTINGS = f"""
name: bench
packages: ["{ROOT / "connectors/delta"}"]
connections:
  lakehouse: {{connector: delta, root: tables}}
"""
LIBRARY_WRITE = """
import sys, deltalake, pyarrow as pa, pyarrow.parquet as pq
files = [pq.ParquetFile(path) for path in sys.argv[2:]]
batches = (batch for file in files for batch in file.iter_batches())
deltalake.write_deltalake(sys.argv[1], pa.RecordBatchReader.from_batches(files[0].schema_arrow, batches))
"""
LIBRARY_READ = """
import sys, deltalake, pyarrow as pa, pyarrow.parquet as pq
rows = pa.RecordBatchReader.from_stream(deltalake.DeltaTable(sys.argv[1]).scan())
with pq.ParquetWriter(sys.argv[2], rows.schema) as writer:
    for batch in rows:
        writer.write_batch(batch)
"""


class Bench:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.tables = root / "tables"
        self.python = root / ".headwater/env/bin/python"
        self.deliveries = 0
        (root / "models").mkdir()
        (root / "headwater.yml").write_text(SETTINGS)
        self.headwater("install")

    def headwater(self, *arguments: str) -> Sample:
        return timed([PROGRAM, *arguments, "--project", self.root])

    def prepare(self, rows: int) -> None:
        shutil.rmtree(self.root / "lake", ignore_errors=True)
        (self.root / "headwater.yml").write_text(SETTINGS)
        self.query = ROWS.format(rows)
        (self.root / "models/orders.sql").write_text(self.query)
        self.headwater("run")
        self.files = sorted((self.root / "lake").glob("**/orders/*.parquet"))

    def deliver(self) -> Sample:
        """A new sink on a table that is up to date, so that the run does nothing but deliver."""
        shutil.rmtree(self.tables, ignore_errors=True)
        self.deliveries += 1
        sink = f"-- @sink lakehouse sent{self.deliveries} mode=replace"
        (self.root / "models/orders.sql").write_text(sink + self.query)
        return self.headwater("run")

    def library_write(self) -> Sample:
        shutil.rmtree(self.tables, ignore_errors=True)
        return timed([self.python, "-c", LIBRARY_WRITE, self.tables / "given", *self.files])

    def load(self) -> Sample:
        shutil.rmtree(self.root / "lake")
        (self.root / "models/orders.sql").unlink(missing_ok=True)
        source = "sources:\n  raw.orders: {connection: lakehouse, table: given}\n"
        (self.root / "headwater.yml").write_text(SETTINGS + source)
        return self.headwater("run")

    def library_read(self) -> Sample:
        return timed([self.python, "-c", LIBRARY_READ, self.tables / "given", self.root / "read.parquet"])

    def measure(self, rows: int, repeats: int) -> list[Sample]:
        self.prepare(rows)
        writes = side_by_side(self.deliver, self.library_write, repeats=repeats)
        return writes + side_by_side(self.load, self.library_read, repeats=repeats)


def main() -> None:
    arguments = options(__doc__, rows=10_000_000).parse_args()
    rows = arguments.rows
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        small_write, _, small_read, _ = bench.measure(rows // 4, repeats=1)
        write, library_write, read, library_read = bench.measure(rows, arguments.repeats)
    report_ratio(f"{rows:,} rows to Delta, against the library", write, library_write, 1.5)
    report_ratio(f"{rows:,} rows from Delta, against the library", read, library_read, 1.5)
    report_growth("To Delta", write, small_write)
    report_growth("From Delta", read, small_read)


if __name__ == "__main__":
    main()
