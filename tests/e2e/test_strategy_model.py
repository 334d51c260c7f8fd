"""Drives every strategy through random batches, schema changes and failures, beside a reference in plain Python."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from stock_reader import attached, set_clock

START = datetime(2026, 1, 1, tzinfo=UTC)
STRATEGIES = {
    "log": "@materialize append cursor=seen overlap=1d",
    "keyed_log": "@materialize append cursor=seen key=id",
    "merged": "@materialize merge key=id cursor=seen overlap=1d",
    "history": "@materialize scd2 key=id track=v deletes=close",
    "dynamic": "@partitioned dynamic column=v",
    "daily": "@partitioned daily column=seen start=2026-01-01 lookback=1d",
}


def floor(rows, days):
    return max((r["seen"] for r in rows), default=START - timedelta(9)) - timedelta(days)


def log(stored, batch, now):
    unmatched = Counter((r["id"], r["seen"], r["v"]) for r in stored)
    return stored + [r for r in batch if r["seen"] >= floor(stored, 1) and not unmatched[r["id"], r["seen"], r["v"]]]


def keyed_log(stored, batch, now):
    top = floor(stored, 0)
    tied = {r["id"] for r in stored if r["seen"] == top}
    return stored + [r for r in batch if r["seen"] > top or (r["seen"] == top and r["id"] not in tied)]


def merged(stored, batch, now):
    return list({r["id"]: r for r in stored + [r for r in batch if r["seen"] >= floor(stored, 1)]}.values())


def history(stored, batch, now):
    values = {r["id"]: r["v"] for r in batch}
    kept = {r["id"] for r in stored if r["to"] is None and values.get(r["id"], "gone") == r["v"]}
    closed = [r | {"to": now} if r["to"] is None and r["id"] not in kept else r for r in stored]
    return closed + [r | {"from": now, "to": None} for r in batch if r["id"] not in kept]


def dynamic(stored, batch, now):
    return [r for r in stored if r["v"] not in {b["v"] for b in batch}] + batch


def daily(stored, batch, now):
    first = now.replace(hour=0) - timedelta(1)
    return [r for r in stored if r["seen"] < first] + [r for r in batch if r["seen"] >= first]


def as_sql(batch, is_wide):
    rows = [(r["id"], r["seen"].isoformat(), r["v"], r["w"]) for r in batch]
    values = ", ".join(repr(row).replace("None", "null") for row in rows)
    return (
        f"select id::int as id, seen::timestamptz as seen, v::text as "
        f"v{', w::int as w' * is_wide} from (values {values}) t(id, seen, v, w)"
    )


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 9), *(pytest.param(seed, 30, marks=pytest.mark.long) for seed in range(2, 8))]
)
def test_each_strategy_matches_its_reference(project, seed, steps):
    rng = random.Random(seed)
    expected = {name: [] for name in STRATEGIES}
    for step in range(steps):
        now = START + timedelta(days=step, hours=12)
        is_wide = step >= steps // 3
        batch = []
        for key in rng.sample([None, 1, 2, 3, 4, 5], rng.randint(2, 6)):
            seen = START + timedelta(max(0, step - rng.choice([0, 0, 1, 1, 2, 3])))
            batch.append({"id": key, "seen": seen, "v": rng.choice([None, "a", "b"]), "w": key if is_wide else None})
        set_clock(project, now.isoformat())
        for name, options in STRATEGIES.items():
            project.write(
                {
                    f"models/{name}.sql": (
                        f"-- {options}\n-- @on_schema_change add\n-- @test expression v <> 'bad'\nfrom src"
                    )
                }
            )
        if step > 0 and rng.random() < 0.3:
            poisoned = [{"id": 99, "seen": START + timedelta(step), "v": "bad", "w": None}]
            project.write({"models/src.sql": as_sql(batch + poisoned, is_wide)})
            nodes = project.run(status=1)
            assert {nodes[f"main.{name}"]["status"] for name in STRATEGIES} == {"failed"}
            assert_matches(project, {name: rows for name, rows in expected.items() if name != "daily"})
        project.write({"models/src.sql": as_sql(batch, is_wide)}).run()
        expected = {name: globals()[name](rows, batch, now) for name, rows in expected.items()}
        assert_matches(project, expected)


def assert_matches(project, expected):
    with attached(project) as lake:
        for name, rows in expected.items():
            found = lake.execute(f"from {name}")
            columns = [{"valid_from": "from", "valid_to": "to"}.get(c[0], c[0]) for c in found.description]
            stored = [dict(zip(columns, row, strict=True)) for row in found.fetchall()]
            keys = ("id", "seen", "v", "w", "from", "to")
            assert Counter(tuple(map(r.get, keys)) for r in stored) == Counter(tuple(map(r.get, keys)) for r in rows), (
                name
            )
