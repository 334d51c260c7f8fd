"""A project with every strategy and each mode of sink, beside a reference in plain Python.

After any one command, however it ended, a table must be as it was, or what its strategy makes of that and its input.
"""

import json
import random
import sqlite3
from collections import Counter, namedtuple
from contextlib import closing
from datetime import date, datetime, timedelta

from stock_reader import attached, set_clock

START = date(2026, 1, 1)
Event = namedtuple("Event", "id batch person day amount gone")
Person = namedtuple("Person", "person batch amount")
Version = namedtuple("Version", "person batch amount opened closed")
Total = namedtuple("Total", "day events amount")
Copy = namedtuple("Copy", "batch amount")

SETTINGS = """
name: test
connections:
  in: {connector: files, root: in}
  out: {connector: files, root: out}
  db: {connector: sqlite, path: sink.sqlite}
%s
sources:
  raw.events:
    connection: in
    path: "*.csv"
    load: new_files
    columns: {id: BIGINT, batch: BIGINT, person: VARCHAR, day: DATE, amount: BIGINT, gone: BOOLEAN}
"""
LATEST = "select person, max(batch) as batch, arg_max(amount, id) as amount from {} group by all"
MODELS = {
    "seen": "-- @materialize view\nfrom raw.events",
    "people": f"""-- @test unique person
        -- @sink db people mode=replace
        -- @sink out people mode=replace partition_by=amount
        {LATEST.format("seen")} having not arg_max(gone, id)""",
    "log": """-- @materialize append cursor=id
        -- @sink db log mode=append
        -- @sink out log mode=append partition_by=gone
        from seen""",
    "tally": f"-- @materialize append\n{LATEST.format('raw.events')}",
    "punctual": "-- @materialize append cursor=day key=id late=ignore\nfrom raw.events",
    "merged": """-- @materialize merge key=person deletes=remove
        -- @sink db merged mode=merge key=person
        -- @sink out merged mode=merge key=person
        from people""",
    "flagged": "-- @materialize merge key=person cursor=id latest_by=id deleted_when=gone\nfrom seen",
    "history": "-- @materialize scd2 key=person deletes=close\nfrom people",
    "daily": f"-- @partitioned daily column=day start={START} late=rebuild\nfrom log",
    "dynamic": "-- @partitioned dynamic column=batch\nfrom people",
    "totals": "-- @materialize incremental\n"
    "select day, count(*) as events, sum(amount)::bigint as amount from log group by all",
    "own": """-- @materialize manual
        -- @schema batch BIGINT, amount BIGINT
        delete from own; insert into own select batch, amount from merged""",
}


def same(stored, given, now):
    return given


def last_events(events):
    return {event.person: event for event in sorted(events)}.values()


def people(stored, events, now):
    return [Person(e.person, e.batch, e.amount) for e in last_events(events) if not e.gone]


def tally(stored, events, now):
    if max(e.batch for e in events) in {row.batch for row in stored}:
        return stored
    return stored + [Person(e.person, e.batch, e.amount) for e in last_events(events)]


def punctual(stored, events, now):
    newest = max((e.day for e in stored), default="")
    return list({*stored, *(e for e in events if e.day >= newest)})


def flagged(stored, events, now):
    return [e for e in last_events(events) if not e.gone]


def history(stored, given, now):
    kept = {v[:3] for v in stored if v.closed is None} & set(given)
    closed = [v._replace(closed=now) if v.closed is None and v[:3] not in kept else v for v in stored]
    return closed + [Version(*row, now, None) for row in given if row not in kept]


def dynamic(stored, given, now):
    batches = {row.batch for row in given}
    return [row for row in stored if row.batch not in batches] + given


def totals(stored, events, now):
    days = Counter(e.day for e in events)
    return [Total(day, count, sum(e.amount for e in events if e.day == day)) for day, count in days.items()]


def own(stored, given, now):
    return [Copy(row.batch, row.amount) for row in given]


# Each table after its input: its rows' type, that input, and its strategy.
TABLES = {
    "raw.events": (Event, "files", same),
    "people": (Person, "raw.events", people),
    "log": (Event, "raw.events", same),
    "tally": (Person, "raw.events", tally),
    "punctual": (Event, "raw.events", punctual),
    "merged": (Person, "people", same),
    "flagged": (Event, "raw.events", flagged),
    "history": (Version, "people", history),
    "daily": (Event, "log", same),
    "dynamic": (Person, "people", dynamic),
    "totals": (Total, "log", totals),
    "own": (Copy, "merged", own),
}
RELATIONS = {"history": "(select *, epoch(valid_from)::bigint opened, epoch(valid_to)::bigint closed from history)"}


def read_rows(duck, relations):
    """The rows of several relations in one query. Each is given as its rows' type and its SQL."""
    parts = [
        f"select '{name}', json_array({', '.join(row._fields)}) from {sql}" for name, (row, sql) in relations.items()
    ]
    found = {name: [] for name in relations}
    duck.execute("set threads = 1")  # which takes a third of the CPU for so few rows
    for name, values in duck.execute(" union all ".join(parts)).fetchall():
        found[name].append(relations[name][0](*json.loads(values)))
    return found


def read_tables(lake):
    return read_rows(lake, {name: (row, RELATIONS.get(name, name)) for name, (row, *_) in TABLES.items()})


def assert_one_of(name, found, *allowed):
    found, allowed = Counter(found), [Counter(rows) for rows in allowed]
    differences = [
        f"has {list((found - rows).elements())}, lacks {list((rows - found).elements())}" for rows in allowed
    ]
    assert found in allowed, f"{name} " + "\nor else ".join(differences)


class Pipeline:
    """`settings` are added to headwater.yml."""

    def __init__(self, project, seed=0, settings=""):
        self.project = project
        self.rng = random.Random(seed)
        self.events = []
        self.batch = 0
        self.seconds = 0
        self.erased = set()
        self.tables = {name: [] for name in TABLES}
        self.logged = set()
        project.env["HEADWATER_RETRY_DELAY_MS"] = "10"
        project.write({"headwater.yml": SETTINGS % settings})
        project.write({f"models/{name}.sql": text.replace("\n        ", "\n") for name, text in MODELS.items()})
        self.add_file()

    def add_file(self):
        """A third of a day's events. Some are late, some remove a person, and some people are new."""
        rng, rows = self.rng, []
        for number in range(rng.choice([15, 40])):
            day = START + timedelta(max(0, self.batch // 3 - rng.choice([0, 0, 0, 1, 2])))
            person = f"person-{rng.randrange(30 + self.batch):03}"
            rows.append(Event(self.batch * 100 + number, self.batch, person, str(day), number % 3, rng.random() < 0.2))
        lines = [",".join(map(str, row)) + "\n" for row in (Event._fields, *rows)]
        self.project.write({f"in/{self.batch}.csv": "".join(lines)})
        self.events += rows
        self.batch += 1
        self.tick()

    def tick(self):
        """Each command has a time of its own."""
        self.seconds += 1
        day = datetime.fromisoformat(str(START + timedelta((self.batch - 1) // 3)))
        set_clock(self.project, str(day + timedelta(seconds=self.seconds)))

    def without_erased(self, rows):
        return [row for row in rows if getattr(row, "person", None) not in self.erased]

    def check(self, finished=False, builds=True, restated=(), erasing=None):
        """Holds each table against the reference. Returns the lake's snapshots."""
        with attached(self.project) as lake:
            found = read_tables(lake)
            snapshots = lake.execute("select snapshot_id from outside.snapshots() order by 1").fetchall()
        is_erased = erasing is not None and erasing not in {e.person for e in found["raw.events"]}
        if is_erased:
            self.erased.add(erasing)
        inputs = found | {"files": self.without_erased(self.events)}
        now = int(self.project.env["HEADWATER_NOW"])
        for name, (_, source, strategy) in TABLES.items():
            old = self.without_erased(self.tables[name])
            new = strategy(old, inputs[source], now)
            if is_erased and name in ("people", "totals"):
                allowed = [new]
            elif name == "punctual" and name in restated:
                allowed = [inputs[source]] if finished else [old, inputs[source]]
            elif finished and (not restated or name in restated):
                allowed = [new]
            else:
                allowed = [old, new] if builds else [old]
            assert_one_of(name, found[name], *allowed)
        self.tables = found
        self.logged |= set(found["log"])
        self.tick()
        return snapshots

    def check_sinks(self):
        """An erasure does not reach a sink, unless that is replaced."""
        kinds = {name: TABLES[name][0] for name in ("people", "log", "merged")}
        files = "read_parquet('{}/out/{}/**/*.parquet', hive_partitioning = false)"
        with attached(self.project) as duck:
            out = read_rows(duck, {name: (row, files.format(self.project.root, name)) for name, row in kinds.items()})
        with closing(sqlite3.connect(self.project.root / "sink.sqlite")) as sink:
            db = {
                name: [row(*values) for values in sink.execute(f"select * from {name}")] for name, row in kinds.items()
            }
        for connection, held in {"out": out, "db": db}.items():
            assert_one_of(f"{connection} people", held["people"], self.tables["people"])
            assert_one_of(f"{connection} log", held["log"], self.logged)
            assert_one_of(f"{connection} merged", self.without_erased(held["merged"]), self.tables["merged"])

    def finish(self):
        """A run with nothing in its way must put everything right."""
        self.project.cli("run")
        snapshots = self.check(finished=True)
        self.check_sinks()
        return snapshots
