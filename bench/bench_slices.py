"""A join, a daily aggregate and a window per customer as incremental models, against the same as plain tables.

Orders are stored in order of day, a thousand days of them, for a thirtieth as many customers in fifty regions.
"""

import json
import shutil
import tempfile
from pathlib import Path

from measure import PROGRAM, Sample, options, remove, report, report_ratio, report_speedup, side_by_side, timed

CHAIN = {
    "joined": "select o.id, o.day, o.customer_id, c.region, o.amount "
    "from orders o join customers c on c.id = o.customer_id",
    "daily": "select day, region, sum(amount) as total, count(distinct customer_id) as buyers from joined group by all",
    "latest": "select customer_id, id, day, amount from joined "
    "qualify row_number() over (partition by customer_id order by day desc, id desc) = 1",
}
ORDERS = """-- @materialize manual
-- @schema id BIGINT, day DATE, customer_id BIGINT, amount BIGINT
insert into orders
select i, date '2024-01-01' + (i // {a_day})::int, hash(i) % {customers}, hash(i, 1) % 1000 from range({rows}) r(i)
where not exists (from orders);
update orders set amount = amount + 1 where {changed};
"""


class Shop:
    """One lake that holds the chain twice: as `sliced.*`, and as `plain.*`."""

    def __init__(self, folder: Path, rows: int, a_day: int, customers: int) -> None:
        self.folder, self.copy = folder, folder.with_name("copy")
        self.sizes = {"rows": rows, "a_day": a_day, "customers": customers}
        for schema, strategy in (("sliced", "incremental"), ("plain", "table")):
            (folder / "models" / schema).mkdir(parents=True)
            for name, sql in CHAIN.items():
                text = f"-- @materialize {strategy}\n" + sql.replace("from joined", f"from {schema}.joined")
                (folder / "models" / schema / f"{name}.sql").write_text(text)
        (folder / "headwater.yml").write_text("name: bench\n")
        regions = f"select i as id, 'region ' || (hash(i) % 50) as region from range({customers}) r(i)"
        (folder / "models/customers.sql").write_text(regions)
        self.change_orders(folder, "false")
        timed([PROGRAM, "run", "customers", "sliced.*"], cwd=folder)

    def change_orders(self, folder: Path, changed: str) -> None:
        (folder / "models/orders.sql").write_text(ORDERS.format(changed=changed, **self.sizes))
        timed([PROGRAM, "run", "orders"], cwd=folder)

    def changed(self, condition: str) -> Path:
        """A copy of the project in which those orders have changed, and nothing has followed yet."""
        folder = self.folder.with_name(self.folder.name + " changed")
        remove(folder)
        shutil.copytree(self.folder, folder)
        self.change_orders(folder, condition)
        return folder

    def run(self, folder: Path, schema: str, models: list[str]) -> Sample:
        remove(self.copy)
        shutil.copytree(folder, self.copy)
        sample = timed([PROGRAM, "run", *(f"{schema}.{name}" for name in models)], cwd=self.copy)
        for node in json.loads((self.copy / ".headwater/run_results.json").read_text())["nodes"]:
            print(f"  {node['name']}: {node['seconds']} s", *node.get("maintenance", {}).values())
        return sample

    def both(self, condition: str, repeats: int) -> list[Sample]:
        folder = self.changed(condition)
        plain, sliced = side_by_side(
            lambda: self.run(folder, "plain", list(CHAIN)),
            lambda: self.run(folder, "sliced", list(CHAIN)),
            repeats=repeats,
        )
        timed([PROGRAM, "verify", "sliced.daily", "sliced.latest"], cwd=self.copy)
        return [sliced, plain]


def main() -> None:
    arguments = options(__doc__, rows=30_000_000).parse_args()
    rows, repeats = arguments.rows, arguments.repeats
    a_day, customers = rows // 1000, rows // 30

    def recent(total: int) -> str:
        return f"id >= {total - 5 * a_day} and id % 5 = 0"

    with tempfile.TemporaryDirectory() as name:
        shop = Shop(Path(name, "long"), rows, a_day, customers)
        sliced, plain = shop.both(recent(rows), repeats)
        report_speedup("0.1% of the rows, in recent days", sliced, plain, at_least=8)
        sliced, plain = shop.both("hash(id, 2) % 1000 = 0", repeats)
        report_speedup("0.1% of the rows, scattered", sliced, plain, at_least=2)
        sliced, plain = shop.both("id % 2 = 0", repeats)
        report_ratio("Half of the rows", sliced, plain, at_most=1.3)

        short = Shop(Path(name, "short"), rows // 10, a_day, customers)
        folders = shop.changed(recent(rows)), short.changed(recent(rows // 10))
        long_history, short_history = side_by_side(
            lambda: shop.run(folders[0], "sliced", ["joined", "daily"]),
            lambda: short.run(folders[1], "sliced", ["joined", "daily"]),
            repeats=repeats,
        )
        report_ratio("The recent change with ten times the history", long_history, short_history, at_most=2)
        measured = f"{long_history.megabytes:.0f} MB against {short_history.megabytes:.0f} MB"
        report("Its memory", measured, "at most 2×", long_history.megabytes <= 2 * short_history.megabytes)


if __name__ == "__main__":
    main()
