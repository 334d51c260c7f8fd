"""After any changes, each generated incremental model holds what stock DuckDB computes from scratch."""

import csv
import io
import os
import random
import time
from collections import Counter

import pytest
from harness import stock_duckdb
from slice_generator import COLUMNS, MACROS, TYPES, Generator, random_row

# The same kinds of change reach the models as a replaced table, as deletes and inserts, and as updates.
INPUTS = {
    "replaced": f"select {COLUMNS} from a",
    "edited": f"-- @materialize incremental\nselect {COLUMNS} from b",
    "merged": "-- @materialize merge key=id\nfrom c",
}
TABLES = ["replaced", "edited", f"(select {COLUMNS} from merged)"]


class World:
    def __init__(self, project, seed, models):
        self.project = project
        self.rng = random.Random(seed)
        self.rows = {name: [random_row(self.rng) for _ in range(18)] for name in "abc"}
        self.has_extra_column = False
        generator = Generator(self.rng, TABLES)
        self.models = {}
        for number in range(models):
            self.models[f"m{number}"] = generator.query(self.rng.choice([1, 2, 2, 3]))
            if number % 4 == 0 and " join " not in self.models[f"m{number}"]:
                generator.tables.append(f"m{number}")
        seeds = {f"main.{name}": {"columns": TYPES} for name in "ab"} | {
            "main.c": {"columns": {"id": "BIGINT"} | TYPES}
        }
        macros = MACROS + "".join(generator.macros.values())
        project.write(
            {"headwater.yml": f"name: test\nseeds: {seeds}\n", "macros/all.sql": macros}
            | {f"models/{name}.sql": sql for name, sql in INPUTS.items()}
            | {f"models/{name}.sql": f"-- @materialize view\n{sql}" for name, sql in generator.views.items()}
            | {f"models/{name}.sql": f"-- @materialize incremental\n{sql}" for name, sql in self.models.items()}
        )

        self.oracle = stock_duckdb("ducklake", "sqlite_scanner")
        self.oracle.execute("set threads = 1")
        definitions = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
        for table in INPUTS:
            self.oracle.execute(f"create table {table} ({definitions})")
        pending = [MACROS, *generator.macros.values()]
        pending += [f"create view {name} as {sql}" for name, sql in (generator.views | self.models).items()]
        for statement in pending:  # each is tried again after what it needs
            try:
                self.oracle.execute(statement)
            except Exception as problem:
                assert "does not exist" in str(problem) and len(pending) < 10_000, statement
                pending.append(statement)

    def change(self):
        rng = self.rng
        for name in rng.sample("abc", rng.choice([1, 2, 3, 3])):
            rows = self.rows[name]
            for _ in range(rng.choice([1, 1, 2, 4])):
                at = rng.randrange(len(rows))
                kind = rng.choice(["insert", "repeat", "update", "update"] + ["delete"] * 2 * (name != "c"))
                if kind == "update" or (kind != "delete" and len(rows) > 30) or len(rows) < 8:
                    column = rng.randrange(5)
                    rows[at] = (*rows[at][:column], random_row(rng)[column], *rows[at][column + 1 :])
                elif kind == "delete":
                    doomed = rows.pop(at)
                    rows[:] = [row for row in rows if row != doomed or rng.random() < 0.3]
                else:
                    rows += [random_row(rng)] if kind == "insert" else [rows[at]] * rng.choice([1, 2])

    def save(self):
        for name, table in zip("abc", INPUTS, strict=True):
            text = io.StringIO()
            header, rows = list(TYPES), self.rows[name]
            if name == "c":
                header, rows = ["id", *header], [(i, *row) for i, row in enumerate(rows)]
            # An empty line would be no row, so each row starts with a value.
            rows = [row if any(value is not None for value in row) else None for row in rows]
            assert None not in rows
            csv.writer(text, lineterminator="\n").writerows([header, *rows])
            self.project.write({f"seeds/{name}.csv": text.getvalue()})
            self.oracle.execute(f"delete from {table}")
            self.oracle.executemany(f"insert into {table} values (?, ?, ?, ?, ?)", self.rows[name])

    def disturb(self, earlier):
        """One of the things that happen to a lake between two runs."""
        project, rng = self.project, self.rng
        kind = rng.choice(["compact", "expire", "roll back", "add column", "kill"])
        if kind in ("compact", "expire"):
            project.cli("vacuum", "--older-than", "0s" if kind == "expire" else "1d")
        elif kind == "roll back":
            name = "main." + rng.choice(["edited", *self.models])
            project.cli("rollback", name, "--to", rng.choice(earlier), "--yes", status=None)
        elif kind == "add column":
            self.has_extra_column = not self.has_extra_column
            extra = ", v + 1 as extra" * self.has_extra_column
            sql = f"-- @materialize merge key=id\n-- @on_schema_change add\nselect *{extra} from c"
            project.write({"models/merged.sql": sql})
        else:
            with project.start("run") as process:
                time.sleep(rng.uniform(0.2, 1.5))
                process.kill()

    def compare(self, context):
        lake = self.project.root / "lake"
        options = f"read_only, data_path '{lake}/data/', override_data_path"
        self.oracle.execute(f"attach 'ducklake:sqlite:{lake}/catalog.sqlite' as lake ({options})")
        for name, sql in self.models.items():
            stored = Counter(self.oracle.sql(f"select {COLUMNS} from lake.main.{name}").fetchall())
            expected = Counter(self.oracle.sql(f"select {COLUMNS} from memory.main.{name}").fetchall())
            assert stored == expected, (
                f"{context}, {name}: {sql}\nextra {stored - expected}\nmissing {expected - stored}"
            )
        self.oracle.execute("detach lake")


def follow_changes(project, seed, models, rounds):
    """Each round is one step for each model."""
    world = World(project, seed, models)
    ways = Counter()
    snapshots = []
    for number in range(rounds + 1):
        world.change()
        world.save()
        if number % 4 == 3:
            world.disturb(snapshots)
        nodes = project.run()
        snapshots += [node["snapshot"] for node in nodes.values() if node["snapshot"]][:1]
        world.compare(f"seed {seed}, round {number}")
        for name in world.models if number else []:
            maintenance = nodes[f"main.{name}"].get("maintenance", {"how": "skipped", "reason": ""})
            assert "failed" not in maintenance["reason"] and "taken apart" not in maintenance["reason"], world.models[
                name
            ]
            ways[maintenance["how"]] += 1
    print(f"seed {seed}: {dict(ways)}")
    assert ways["slice"] > ways["full"] + ways["skipped"], ways


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_generated_models_equal_a_full_rebuild(project, seed):
    follow_changes(project, seed, models=20, rounds=8)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("SLICE_SEEDS", 50))))
def test_twenty_thousand_steps(project, seed):
    follow_changes(project, seed, models=40, rounds=10)
