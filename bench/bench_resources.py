"""Independent models side by side, what that costs tiny ones, and a model larger than its memory."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from bench_incremental import project
from measure import Sample, first_run, options, report_memory, report_ratio, report_speedup, side_by_side, timed

# DuckDB reads `range` on one thread.
ONE_CORE = "select max(md5((i + one + {})::varchar)) as x from range({}) r(i), base"
BARE = "select max(md5(i::varchar)) from range(3 * {}) r(i)"
LARGE = "select hash(i) as h, i || repeat('x', 200) as pad from range({}) r(i) order by h"
MEMORY_MB = 400


def run_with(folder: Path, resources: str) -> Sample:
    (folder / "headwater.yml").write_text(f"name: bench\nresources: {{{resources}}}\n")
    return first_run(folder)


def two_cores_and_one(folder: Path, models: dict[str, str], repeats: int) -> list[Sample]:
    project(folder, {"base": "select 1 as one", **models})
    return side_by_side(*(partial(run_with, folder, f"threads: {n}") for n in (2, 1)), repeats=repeats)


def main() -> None:
    sizes = options(__doc__, rows=6_000_000, models=1000, repeats=3).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        slow = {f"m{i}": ONE_CORE.format(i, sizes.rows) for i in range(8)}
        two, one = two_cores_and_one(Path(folder, "slow"), slow, sizes.repeats)
        report_speedup("Eight models that each use one core, on two cores against one", two, one, 1.6)

        # Two cores may be two threads of one.
        bare = [sys.executable, "-c", f"import duckdb; duckdb.sql({BARE.format(sizes.rows)!r}).fetchall()"]
        both = ["sh", "-c", '"$@" & "$@"; wait', "sh", *bare]
        together, alone = side_by_side(partial(timed, both), partial(timed, bare), repeats=3)
        report_speedup("Two such queries in two DuckDB processes", together, Sample(2 * alone.seconds), 1.6)

        tiny = {f"m{i}": f"select one + {i} as x from base" for i in range(sizes.models)}
        two, one = two_cores_and_one(Path(folder, "tiny"), tiny, sizes.repeats)
        report_ratio(f"{sizes.models:,} tiny models, on two cores against one", two, one, 1.05)

        large = project(Path(folder, "large"), {"sorted": LARGE.format(sizes.rows)})
        what = f"Sorting {sizes.rows * 230 // 10**6:,} MB with `memory: {MEMORY_MB}MB`"
        report_memory(what, run_with(large, f"memory: {MEMORY_MB}MB, threads: 2"), MEMORY_MB * 3 // 2)


if __name__ == "__main__":
    main()
