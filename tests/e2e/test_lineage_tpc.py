"""Resolves every TPC-H and TPC-DS query, and compares each column's inputs with sqlglot's."""

import pytest
import sqlglot
from harness import Project, stock_duckdb
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import build_scope

SUITES = {"tpch": ("dbgen", 22), "tpcds": ("dsdgen", 99)}


def sqlglot_inputs(sql, schema):
    query = qualify(sqlglot.parse_one(sql, "duckdb"), schema=schema, dialect="duckdb")
    # Columns are looked up by name, and some names repeat.
    for number, item in enumerate(query.selects):
        item.replace(exp.alias_(item.unalias(), f"c{number}"))
    scope = build_scope(query)
    for name in query.named_selects:
        nodes = lineage(name, query, schema, dialect="duckdb", scope=scope, trim_selects=False, copy=False).walk()
        yield {f"{n.source.name}.{exp.to_column(n.name).name}" for n in nodes if isinstance(n.source, exp.Table)}


@pytest.mark.parametrize("suite", SUITES)
def test_every_column_resolves_as_in_sqlglot(tmp_path, suite):
    generate, count = SUITES[suite]
    database = stock_duckdb(suite)
    database.execute(f"call {generate}(sf = 0)")
    schema = {}
    for table, column, kind in database.sql(
        "select table_name, column_name, data_type from duckdb_columns() where not internal"
    ).fetchall():
        schema.setdefault(table, {})[column] = kind
    queries = dict(
        database.sql(f"select '{suite}_' || query_nr, rtrim(query, e'; \n') from {suite}_queries()").fetchall()
    )
    assert len(queries) == count

    files = {"headwater.yml": "name: tpc\n"}
    for table, columns in schema.items():
        files[f"models/{table}.sql"] = "select " + ", ".join(f"null::{kind} as {c}" for c, kind in columns.items())
    for name, sql in queries.items():
        # Some repeat a column's name, which a table cannot.
        names = ", ".join(f"c{i}" for i in range(len(database.sql(sql).columns)))
        files[f"models/q/{name}.sql"] = f"select * from ({sql}\n) as q({names})"
    project = Project(tmp_path).write(files)
    project.cli("check")

    differences = {}
    for model in project.json("lineage", "q.*")["relations"]:
        name = model["name"].removeprefix("q.")
        assert "opaque_rows" not in model, name
        for column, theirs in zip(model["columns"], sqlglot_inputs(queries.pop(name), schema), strict=True):
            assert column["origin"] != "opaque", name
            ours = {f"{edge['relation'].removeprefix('main.')}.{edge['column']}" for edge in column["inputs"]}
            if ours != theirs:
                differences[name, column["name"]] = (ours - theirs, theirs - ours)
    assert not queries
    assert differences == {}
