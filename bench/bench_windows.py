"""Five years of hourly windows, against the same query as one table."""

import datetime
import tempfile
from pathlib import Path

from bench_incremental import TODAY, copy_of, project, run
from measure import options, report_ratio, side_by_side

QUERIES = {
    "copies rows": "select t, v from events where {}",
    "sums by hour": "select date_trunc('hour', t) as t, v % 10 as k, sum(v) as v from events where {} group by all",
}
IN_WINDOW = "events.t >= $partition_start and events.t < $partition_end"


def compare(folder: Path, query: str, title: str, hours: int, rows: int, repeats: int) -> None:
    start = f"{TODAY - datetime.timedelta(hours=hours - 1):%Y-%m-%dT%H:%M}"
    files = {
        "events": f"select timestamp '{start}' + to_seconds(i * {hours * 3600} // {rows}) as t, i as v "
        f"from range({rows}) r(i)",
        "hourly": f"-- @partitioned hourly column=t start={start}\n{query.format(IN_WINDOW)}",
        "whole": query.format("true"),
    }
    run(project(folder, files), "events")
    by_hour, whole = side_by_side(
        lambda: run(copy_of(folder), "hourly"), lambda: run(copy_of(folder), "whole"), repeats=repeats
    )
    report_ratio(f"{hours:,} hourly windows of a model that {title}, against one full build", by_hour, whole, 3)


def main() -> None:
    sizes = options(__doc__, hours=43_800, rows=2_000_000).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for title, query in QUERIES.items():
            compare(Path(folder, title), query, title, sizes.hours, sizes.rows, sizes.repeats)


if __name__ == "__main__":
    main()
