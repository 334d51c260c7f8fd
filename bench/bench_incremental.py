"""A merge against the same SQL by hand, one window of a long history, and a year's backfill."""

import datetime
import shutil
import tempfile
from pathlib import Path

from measure import PROGRAM, Sample, attach_lake, options, plain_duckdb, remove, report_ratio, side_by_side, timed

TODAY = datetime.datetime(2026, 12, 31, 12, tzinfo=datetime.timezone.utc)
CLOCK = {"HEADWATER_NOW": str(int(TODAY.timestamp()))}
ROWS = "select i * $step as id, i % 1000 + $step as quantity, 'note ' || (i % 5000) as note from range($rows) r(i)"
BY_HAND = "merge into t using ({}) n on t.id = n.id when matched then update when not matched then insert"


def project(folder: Path, files: dict[str, str], variables: str = "{}") -> Path:
    (folder / "models").mkdir(parents=True)
    (folder / "headwater.yml").write_text(f"name: bench\nvars: {variables}\n")
    for name, text in files.items():
        (folder / "models" / f"{name}.sql").write_text(text)
    return folder


def run(folder: Path, *arguments: str) -> Sample:
    return timed([PROGRAM, "run", *arguments], cwd=folder, env=CLOCK)


def copy_of(folder: Path) -> Path:
    copy = folder.with_name("copy")
    remove(copy)
    return Path(shutil.copytree(folder, copy))


def merge(folder: Path, stored: int, repeats: int) -> None:
    base = project(folder / "merge", {"t": f"-- @materialize merge key=id\n{ROWS}"}, f"{{step: 1, rows: {stored}}}")
    run(base)
    new = stored // 100
    # With this step, half of the new rows have stored keys, spread over the whole table.
    script = BY_HAND.format(ROWS.replace("$step", "200").replace("$rows", str(new)))
    ours, by_hand = side_by_side(
        lambda: run(copy_of(base), "--var", "step=200", "--var", f"rows={new}"),
        lambda: plain_duckdb(attach_lake(copy_of(base) / "lake"), script),
        repeats=repeats,
    )
    report_ratio(f"Merging {new:,} rows into {stored:,}, against MERGE by hand", ours, by_hand, 1.3)


def daily(folder: Path, days: int, rows_a_day: int, where: str = "true") -> Path:
    start = TODAY.date() - datetime.timedelta(days - 1)
    events = f"select date '{start}' + (i // {rows_a_day})::int as day, i from range({days * rows_a_day}) r(i)"
    header = f"-- @partitioned daily column=day start={start}\n"
    project(folder, {"events": events, "t": f"{header}from events where {where}", "whole": "from events"})
    run(folder, "events")
    return folder


def windows(folder: Path, rows_a_day: int, repeats: int) -> None:
    short, long = (daily(folder / f"days{days}", days, rows_a_day) for days in (30, 300))
    for history in (short, long):
        run(history, "t")
    day = ["t", "--from", "2026-12-20", "--to", "2026-12-20"]
    of_300, of_30 = side_by_side(lambda: run(long, *day), lambda: run(short, *day), repeats=repeats)
    report_ratio("Rebuilding one day with 300 stored, against 30", of_300, of_30, 1.2)

    for title, where in (("ignores", "true"), ("uses", "day >= $partition_start and day < $partition_end")):
        backfill(daily(folder / title, 365, 100, where), title, repeats)


def backfill(year: Path, title: str, repeats: int) -> None:
    by_day, whole = side_by_side(lambda: run(copy_of(year), "t"), lambda: run(copy_of(year), "whole"), repeats=repeats)
    report_ratio(f"Backfilling 365 days of a model that {title} its window, against one full build", by_day, whole, 10)


def main() -> None:
    arguments = options(__doc__, rows=10_000_000).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        merge(Path(folder), arguments.rows, arguments.repeats)
        windows(Path(folder), arguments.rows // 1000, arguments.repeats)


if __name__ == "__main__":
    main()
