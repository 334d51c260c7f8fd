"""What a run costs once a lake has had many, with no `vacuum`: the last runs against those around the tenth."""

import datetime
import tempfile
from pathlib import Path

from measure import PROGRAM, Sample, options, report, report_ratio, side_by_side, timed

START = datetime.datetime(2026, 1, 1, 12, tzinfo=datetime.timezone.utc)
EARLY = 10
FILES = {
    "headwater.yml": """name: bench
connections:
  here: {connector: files, root: .}
  app: {connector: sqlite, path: app.db}
sources:
  raw.orders: {connection: here, path: "in/*.csv", load: new_files}
  raw.customers: {connection: here, path: customers.csv}
""",
    "models/orders.sql": "-- @materialize view\nselect id, customer, day, amount * 2 as amount from raw.orders",
    "models/events.sql": "-- @materialize append cursor=id\n-- @sink app events mode=append\nfrom orders",
    "models/latest.sql": "-- @materialize merge key=customer cursor=id latest_by=id\n"
    "-- @sink app latest mode=merge key=customer\nfrom orders",
    "models/tiers.sql": "-- @materialize scd2 key=id\nfrom raw.customers",
    "models/daily.sql": f"-- @partitioned daily column=day start={START.date()}\n"
    "select day, count(*) as orders from orders group by all",
    "models/totals.sql": "-- @test unique customer\n-- @test not_null total\n"
    "select customer, sum(amount)::bigint as total from events group by all",
    "models/by_tier.sql": "select tier, sum(total)::bigint as total "
    "from totals join raw.customers on id = customer group by all",
}


def run_day(folder: Path, number: int) -> Sample:
    """Each day brings a file of orders, and changes a few customers."""
    moment = START + datetime.timedelta(number)
    ids = range(number * 50, number * 50 + 50)
    orders = "".join(f"{i},{i * 7 % 500},{moment.date()},{i % 90}\n" for i in ids)
    (folder / f"in/{moment.date()}.csv").write_text(f"id,customer,day,amount\n{orders}")
    (folder / "customers.csv").write_text("id,tier\n" + "".join(f"{i},{(i + number) // 100 % 3}\n" for i in range(500)))
    return timed([PROGRAM, "run"], cwd=folder, env={"HEADWATER_NOW": str(int(moment.timestamp()))})


def main() -> None:
    arguments = options(__doc__, runs=1000, repeats=5).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        young, old = Path(scratch, "young"), Path(scratch, "old")
        for folder, runs in ((young, EARLY), (old, arguments.runs)):
            for name in ("models", "in"):
                (folder / name).mkdir(parents=True)
            for name, text in FILES.items():
                (folder / name).write_text(text)
            for number in range(runs - 1):
                run_day(folder, number)
        # The two take turns from here on, so that the machine's mood is the same for both.
        next_young, next_old = iter(range(EARLY - 1, 10**6)), iter(range(arguments.runs - 1, 10**6))
        early, late = side_by_side(
            lambda: run_day(young, next(next_young)), lambda: run_day(old, next(next_old)), repeats=arguments.repeats
        )
        what = f"Run {arguments.runs:,} against run {EARLY}"
        report_ratio(f"{what}: time", late, early, 1.3)
        ratio = late.megabytes / early.megabytes
        measured = f"{ratio:.2f}× ({late.megabytes:.0f} MB against {early.megabytes:.0f} MB)"
        report(f"{what}: memory", measured, "at most 1.3×", ratio <= 1.3)


if __name__ == "__main__":
    main()
