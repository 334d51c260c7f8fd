"""The baseline that measure.py starts: DuckDB alone, running a file of statements."""

import sys
import time
from pathlib import Path

import duckdb


def main() -> None:
    """Writes wall and CPU seconds over the file, so that starting Python does not count for DuckDB's time."""
    script = Path(sys.argv[1])
    statements = script.read_text().split("\0")
    wall, cpu = time.perf_counter(), time.process_time()
    with duckdb.connect(sys.argv[2], config={"autoinstall_known_extensions": False}) as database:
        for statement in statements:
            database.execute(statement).fetchall()
    script.write_text(f"{time.perf_counter() - wall} {time.process_time() - cpu}")


if __name__ == "__main__":
    main()
