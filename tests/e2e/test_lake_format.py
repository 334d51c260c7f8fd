"""A lake of format 1, as the first release wrote it. tests/fixtures/formats/write_lake.py tells its story."""

import json
import sqlite3
from contextlib import closing, contextmanager

import pytest
from frozen import contents, unpacked
from harness import stock_duckdb

DAY = 86_400
JANUARY_1 = 1_767_225_600


@pytest.fixture
def old(tmp_path):
    project = unpacked("lake-1.tar.xz", tmp_path / "old")
    project.env["HEADWATER_NOW"] = str(JANUARY_1 + DAY + DAY // 2)
    project.cli("install")
    return project


@contextmanager
def attached(project):
    with closing(stock_duckdb("ducklake", "sqlite_scanner")) as db:
        lake = project.root / "lake"
        options = f"data_path '{lake}/data/', override_data_path, data_inlining_row_limit 0"
        db.execute(f"attach 'ducklake:sqlite:{lake}/catalog.sqlite' as l ({options}); use l")
        yield db


def test_its_tables_and_history_are_read(old):
    assert contents(old, "from totals", "from events", "from daily", "select id, tier, is_current from tiers") == [
        ["1 1", "2 1"],
        ["1 -", "2 -", "3 60"],
        ["2026-01-01 60", "2026-01-02 60"],
        ["1 gold false", "1 iron true", "2 iron false"],
    ]
    newer, older = old.json("schema", "main.events")["versions"]
    assert [[column["name"] for column in version["columns"]] for version in (newer, older)] == [
        ["id", "amount"],
        ["id"],
    ]
    assert old.rows(f"from events at (version => {older['snapshot']}) order by id") == [(1,), (2,)]
    assert [entry["operation"] for entry in old.json("snapshots", "main.totals")["snapshots"]][0] == "rollback"
    assert [window["status"] for window in old.json("partitions", "main.daily")["partitions"]] == ["failed", "built"]


def test_only_what_was_unfinished_is_built(old, project):
    project.write({"models/a.sql": "select 1 as x"}).run()
    scheme = "select distinct fingerprint ->> 'scheme' from _headwater.writes"
    is_same_scheme = old.rows(scheme) == project.rows(scheme)
    built = {name for name, node in old.run().items() if node["status"] == "built"}
    if is_same_scheme:
        hint = "fingerprints changed: raise the scheme in src/lake/bookkeeping.cpp"
        assert built == {"raw.tally", "main.log", "main.totals", "main.daily"}, hint
    else:
        assert built >= {"main.events", "main.latest", "main.tiers"}


@pytest.mark.parametrize("fingerprints", ["as written", "of another scheme"])
def test_a_run_goes_on_from_it(old, fingerprints):
    if fingerprints == "of another scheme":
        with attached(old) as db:
            other = json.dumps({"scheme": "0", "logic": "0"})
            db.execute(f"update _headwater.writes set fingerprint = json_merge_patch(fingerprint, '{other}')")
    (owed,) = old.json("deliveries")["owed"]
    old.env["HEADWATER_NOW"] = str(JANUARY_1 + 2 * DAY + DAY // 2)
    old.write(
        {"in/3.csv": "id,customer,day,amount\n4,2,2026-01-03,40\n", "seeds/raw/customers.csv": "id,tier\n1,tin\n"}
    )
    assert "HW0117" not in old.cli("run").stderr

    expected = {
        "select id from raw.orders": ["1", "2", "3", "4"],
        "from totals": ["1 2", "2 2"],
        "from events": ["1 -", "2 -", "3 60", "4 80"],
        "from latest": ["1 3", "2 4"],
        "select id, tier, is_current from tiers": ["1 gold false", "1 iron false", "1 tin true", "2 iron false"],
        "from daily": ["2026-01-01 60", "2026-01-02 60", "2026-01-03 80"],
        "from by_customer": ["1 1", "1 3", "2 2", "2 4"],
        "from log": ["2", "3", "4"],
        "select state from _headwater.source_states": ["|", "||", "|||"],
        f"from 'sent/{owed['delivery_key']}.parquet'": ["3 60"],
        "from 'sent/*.parquet'": ["3 60", "4 80"],
        "from 'out/latest.parquet'": ["1 3", "2 4"],
    }
    assert dict(zip(expected, contents(old, *expected), strict=True)) == expected
    old.cli("rollback", "main.latest", "--to", old.json("snapshots", "main.latest")["snapshots"][-1]["snapshot"])
    old.cli("vacuum", "--older-than", "0s")
    assert contents(old, "from latest") == [["1 1", "2 2"]]


def test_one_with_no_mark_is_taken_over_where_it_was_moved_to(tmp_path):
    old = unpacked("lake-1-unmarked.tar.xz", tmp_path / "moved")
    done = old.json("vacuum", "--older-than", "0s")
    assert done["orphan_files"] == 0 and [path.split("/")[1] for path in done["unproven_files"]] == ["delivery_results"]
    old.root = old.root.rename(tmp_path / "moved again")
    assert contents(old, "from raw.größe") == [["1", "2"]]
    with closing(sqlite3.connect(old.root / "app.db", isolation_level=None)) as source:
        source.execute("insert into t values (3)")
    old.run()
    assert contents(old, "from log", "from 'out/log/*.parquet'") == [["1", "2", "3"]] * 2
    old.cli("verify", "--files")


@pytest.mark.parametrize(("part", "said"), [("bookkeeping", "has format 2"), ("catalog", "version is 9.0")])
def test_a_newer_one_is_refused_and_left_untouched(old, part, said):
    if part == "bookkeeping":
        with attached(old) as db:
            db.execute("insert into _headwater.format values (2)")
    else:
        with closing(sqlite3.connect(old.root / "lake/catalog.sqlite", isolation_level=None)) as catalog:
            catalog.execute("update ducklake_metadata set value = '9.0' where key = 'version'")

    def stored():
        # The others are the writer's lock, and SQLite's index of its log.
        files = (file for file in (old.root / "lake").rglob("*") if file.suffix not in (".lock", ".sqlite-shm"))
        return {file: file.read_bytes() for file in files if file.is_file() and file.stat().st_size}

    before = stored()
    for command in ("run --force", "vacuum --older-than 0s", "rollback main.latest --to 1", "status", "deliveries"):
        error = old.cli(*command.split(), status=1).stderr
        assert "HW0404" in error and said in error and "upgrade Headwater" in error, command
    assert stored() == before
