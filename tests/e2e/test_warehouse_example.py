"""examples/warehouse, as its README tells it."""

import shutil
from decimal import Decimal

import pyarrow as pa
from deltalake import DeltaTable
from harness import ROOT, Project


def test_it_goes_from_postgres_and_csv_to_postgres_and_delta(tmp_path, postgres):
    leftovers = shutil.ignore_patterns("lake", "delta", ".headwater", "headwater.lock")
    project = Project(shutil.copytree(ROOT / "examples/warehouse", tmp_path / "examples/warehouse", ignore=leftovers))
    (tmp_path / "connectors").symlink_to(ROOT / "connectors")
    project.env |= {"CRM_URL": postgres.url, "UV_CONSTRAINT": str(ROOT / "requirements/connectors.txt")}
    postgres.execute((project.root / "crm.sql").read_text())
    project.cli("install")
    project.run()
    project.write({"data/orders-2026-02.csv": "id,customer_id,ordered_on,amount\n4,2,2026-02-02,4.50\n"}).run()

    totals = postgres.rows("select * from customer_totals order by 1")
    assert totals == [(1, 2, Decimal("134.25")), (2, 2, Decimal("40.00"))]
    orders = pa.table(DeltaTable(project.root / "delta/orders").scan(["order_id", "region"]))
    assert sorted(zip(*orders.to_pydict().values(), strict=True)) == [
        (1, "north"),
        (2, "south"),
        (3, "north"),
        (4, "south"),
    ]
