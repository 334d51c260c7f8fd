"""Today's program keeps what the first release offered, and goes on from what it left.

tests/fixtures/formats/write_release.py recorded both, with that release's own program.
"""

import json
import sqlite3
from contextlib import closing

import pytest
from frozen import FORMATS, contents, unpacked
from harness import ROOT, stock_duckdb
from surface import Tour

JANUARY_2 = 1_767_312_000


@pytest.mark.parametrize("stage", Tour.STAGES)
def test_all_that_was_released_is_kept(tmp_path, stage):
    released = json.loads((FORMATS / "first-release.json").read_text())[stage]
    tour = Tour(tmp_path, ROOT)
    getattr(tour, stage)()
    lost = [f"{topic}: {fact}" for topic, facts in released.items() for fact in facts if fact not in tour.facts[topic]]
    assert not lost, "\n".join(lost)


def delivered(project):
    """The rows of each destination, as others read them."""
    root = project.root
    with closing(sqlite3.connect(root / "crm/crm.db")) as crm, stock_duckdb() as duck:
        duck.execute(f"attach '{root}/mart/mart.duckdb' (read_only); set file_search_path = '{root}/out'")
        queries = {
            "out/events": "select id from 'events/*.parquet'",
            "out/split": "select id from 'split/*/*.parquet'",
            "mart.events": "select id from mart.events",
            "out/latest": "select id from 'latest.parquet'",
            "mart.latest": "select id from mart.latest",
            "out/totals": "select total from 'totals.csv'",
        }
        found = {name: duck.execute(query).fetchall() for name, query in queries.items()}
        found["crm.events"] = crm.execute("select id from events").fetchall()
    return {name: sorted(value for (value,) in rows) for name, rows in found.items()}


def appended(*ids):
    return {name: list(ids) for name in ("out/events", "out/split", "crm.events", "mart.events")}


@pytest.fixture
def old(tmp_path):
    """All seven deliveries are owed. Four have arrived, one has in part, and `mart` has had neither of its two."""
    project = unpacked("first-release.tar.xz", tmp_path / "old")
    project.env["HEADWATER_NOW"] = str(JANUARY_2 + 1800)
    assert delivered(project) == appended(1, 2, 3, 4) | {
        "out/split": [1, 2, 3],
        "mart.events": [1, 2],
        "out/latest": [2, 3, 4],
        "mart.latest": [1, 2],
        "out/totals": [40, 80, 80],
    }
    return project


def test_its_last_run_is_retried_and_no_row_is_added_again(old):
    assert len(old.json("deliveries")["owed"]) == 7
    old.cli("retry")
    merged = {"out/latest": [2, 3, 4], "mart.latest": [2, 3, 4]}
    assert delivered(old) == appended(1, 2, 3, 4) | merged | {"out/totals": [40, 80, 80]}
    old.run("+log")
    assert contents(old, "from log") == [["2", "4"]]


def test_every_strategy_and_delivery_goes_on(old):
    old.env["HEADWATER_NOW"] = str(JANUARY_2 + 5400)
    old.write({"in/3.csv": "id,customer,placed,amount\n5,2,2026-01-02 01:05:00,50\n"})
    old.write({"seeds/raw/customers.csv": "id,tier\n1,tin\n"})
    with closing(sqlite3.connect(old.root / "app.db")) as app:
        app.executescript("insert into accounts values (3, 3)")
    assert "HW0117" not in old.cli("run").stderr
    del old.env["HEADWATER_NOW"]
    assert old.json("vacuum", "--older-than", "0s")["expired_snapshots"]

    whole = ("raw.orders", "orders", "events", "recent", "by_customer", "hourly", "daily", "weekly", "monthly")
    expected = {f"select id from {table}": ["1", "2", "3", "4", "5"] for table in whole} | {
        "from raw.accounts": ["1 1", "2 2", "3 3"],
        "from totals": ["1 80", "2 140", "3 80"],
        "from log": ["2", "4", "5"],
        "from counts": ["2", "4", "5"],
        "from by_key": ["1 1", "2 2", "3 4"],
        "from latest": ["1 3", "2 5", "3 4"],
        "select id, tier, hour(valid_from), hour(valid_to) from tiers": [
            "1 gold 23 0",
            "1 iron 0 1",
            "1 tin 1 -",
            "2 iron 23 0",
        ],
        "select id, is_current from visits": ["1 false", "2 false", "3 true", "4 true", "5 true"],
    }
    assert dict(zip(expected, contents(old, *expected), strict=True)) == expected
    merged = {"out/latest": [3, 4, 5], "mart.latest": [3, 4, 5]}
    assert delivered(old) == appended(1, 2, 3, 4, 5) | merged | {"out/totals": [80, 80, 140]}
    assert old.json("deliveries")["owed"] == []
