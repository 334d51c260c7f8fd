"""Holds lineage and nullability against what DuckDB returns for generated queries."""

import os
import random
from collections import Counter

import pytest
from harness import Project, stock_duckdb
from query_generator import COLUMNS, TABLES, Generator, random_value

SEED = int(os.environ.get("LINEAGE_SEED", "1"))
MODELS = 200


@pytest.fixture(scope="module")
def queries():
    generator = Generator(SEED)
    queries = {}
    for number in range(MODELS):
        name = f"m.q{number}"
        queries[name] = generator.query(depth=number % 3)
        if number % 15 == 0:
            generator.models[name] = queries[name]
    return queries


def make_project(folder, models):
    row = ", ".join(f"{'1' if name == 'id' else 'null'}::{kind} as {name}" for name, kind in COLUMNS.items())
    models = {table: f"select {row}" for table in TABLES} | models
    files = {f"models/{name.replace('.', '/')}.sql": sql for name, sql in models.items()}
    project = Project(folder).write({"headwater.yml": "name: generated\n"} | files)
    project.cli("check")
    return project


@pytest.fixture(scope="module")
def generated(tmp_path_factory, queries):
    return make_project(tmp_path_factory.mktemp("generated"), {name: query.sql() for name, query in queries.items()})


class Database:
    """The generated models as views over random rows."""

    def __init__(self, queries):
        self.rng = random.Random(SEED)
        self.connection = stock_duckdb()
        self.connection.execute("set threads = 1; create schema raw; create schema m")
        self.data = {table: {column: self.values(column, 7) for column in COLUMNS} for table in TABLES}
        self.load(self.data)
        for name, query in queries.items():
            self.connection.execute(f"create view {name} as {query.sql()}")

    def values(self, column, count):
        return [random_value(self.rng, column) for _ in range(count)]

    def load(self, data):
        for table, columns in data.items():
            self.connection.execute(f"create or replace table {table} ({', '.join(map(' '.join, COLUMNS.items()))})")
            for row in zip(*columns.values(), strict=True):
                self.connection.execute(f"insert into {table} values ({', '.join(row)})")

    def rows(self, name):
        return self.connection.execute(f"from {name}").fetchall()


def test_whatever_changes_with_a_source_column_is_in_its_impact(generated, queries):
    database = Database(queries)
    before = {name: database.rows(name) for name in queries}
    outcomes = Counter()
    for table in TABLES:
        for column in COLUMNS:
            impact = generated.json("impact", f"{table}.{column}")
            assert impact["complete"]
            reached = {(c["relation"], c["column"]) for c in impact["columns"]}
            database.load(database.data | {table: database.data[table] | {column: database.values(column, 7)}})
            for name, query in queries.items():
                safe = [i for i, output in enumerate(query.columns) if (name, output) not in reached]
                if not safe:
                    continue
                after = database.rows(name)
                old, new = (Counter(tuple(row[i] for i in safe) for row in rows) for rows in (before[name], after))
                assert old == new, f"{table}.{column} changes {name}: {query.sql()}"
                outcomes[Counter(after) == Counter(before[name])] += 1
    # Many queries kept their other columns while one changed, so the impacts are not just everything.
    assert outcomes[False] > MODELS / 4


def test_a_column_inferred_not_null_holds_no_null(generated, queries):
    proven = {
        relation["name"]: [i for i, column in enumerate(relation["columns"]) if not column["nullable"]]
        for relation in generated.json("lineage", "m.*")["relations"]
    }
    assert sum(map(len, proven.values())) > MODELS / 4
    database = Database(queries)
    for sizes in [(0, 0), (0, 4), (4, 0), (1, 2), (6, 6), (8, 3)]:
        database.load(
            {
                table: {column: database.values(column, size) for column in COLUMNS}
                for table, size in zip(TABLES, sizes, strict=True)
            }
        )
        for name, columns in proven.items():
            rows = database.rows(name) if columns else []
            assert [i for i in columns if any(row[i] is None for row in rows)] == [], queries[name].sql()


def lineage_of(project):
    keys = ("name", "type", "nullable", "origin", "inputs")
    return {
        relation["name"]: ([[column[key] for key in keys] for column in relation["columns"]], relation["influences"])
        for relation in project.json("lineage")["relations"]
    }


def renamed(query):
    return query.sql(lambda number: f'"ü ""{number * 7919 % 100003}"". select"')


def wrapped(query):
    return f"with one as ({query.sql()}), two as (select * from one) -- again\nselect * from (select two.* from two)"


@pytest.mark.parametrize("rewrite", [renamed, wrapped])
def test_aliases_and_star_ctes_leave_lineage_alone(tmp_path, generated, queries, rewrite):
    expected = lineage_of(generated)
    found = lineage_of(make_project(tmp_path, {name: rewrite(query) for name, query in queries.items()}))
    for name, query in queries.items():
        assert found[name] == expected[name], query.sql()
