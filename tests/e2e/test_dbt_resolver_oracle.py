"""The plan resolver is the syntax resolver's oracle. Run with -s to see how many edges the second finds."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from dbt_manifest import Manifest
from harness import Project, headwater, stock_duckdb
from query_generator import COLUMNS, TABLES, Generator


def blocks(file, heading):
    parts = re.split(rf"^-- {heading}\n", (Path(__file__).parent / "lineage" / file).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def empty_table(columns):
    return "select " + ", ".join(f"null::{kind} as {name}" for name, kind in columns.items())


def cases():
    tables = blocks("tables.sql", r"(?:model )?(\S+\.\S+|macros)")
    return tables, blocks("cases.sql", r"case (\w+)") | blocks("more_cases.sql", r"case (\w+)")


def tpcds():
    duck = stock_duckdb("tpcds")
    duck.execute("call dsdgen(sf = 0)")
    tables = {}
    for table, column, kind in duck.sql("select table_name, column_name, data_type from duckdb_columns").fetchall():
        tables.setdefault(table, {})[column] = kind
    # The outer query renames the columns that some repeat, as a table needs.
    queries = duck.sql("select 'q' || query_nr, 'from (' || rtrim(query, e'; \n') || e'\n)' from tpcds_queries()")
    return {table: empty_table(columns) for table, columns in tables.items()}, dict(queries.fetchall())


def generated():
    return dict.fromkeys(TABLES, empty_table(COLUMNS)), {
        f"q{seed}": Generator(seed).query().sql() for seed in range(200)
    }


def edges(inputs):
    return {f"{edge['relation']}.{edge['column']}".lower() for edge in inputs}


def lists_of_edges(ours, planned):
    """For each column and for the rows: a label, our edges, the plan's, and whether we claim to have them all."""
    columns = planned["columns"]
    if "open" in ours or len(ours["columns"]) != len(columns):
        by_name = {column["name"].lower(): column for column in columns}
        columns = [by_name.get(column["name"].lower(), {"inputs": [], "origin": ""}) for column in ours["columns"]]
    for mine, theirs in zip(ours["columns"], columns, strict=True):
        if theirs["origin"] != "opaque":
            yield mine["name"], edges(mine["inputs"]), edges(theirs["inputs"]), mine["origin"] != "opaque"
    if "opaque_rows" not in planned:
        yield "(rows)", edges(ours["influences"]), edges(planned["influences"]), "opaque_rows" not in ours


@pytest.mark.parametrize(
    ("suite", "least_found"), [(cases, (0.7, 0.8)), (tpcds, (0.15, 0.99)), (generated, (0.8, 0.8))]
)
def test_the_text_claims_no_edge_that_the_plan_lacks(tmp_path, suite, least_found):
    tables, queries = suite()
    files = {"headwater.yml": "name: oracle\n", "macros/all.sql": tables.pop("macros", "")}
    files |= {f"models/{table.replace('.', '/')}.sql": sql for table, sql in tables.items()}
    files |= {f"models/q/{name}.sql": sql for name, sql in queries.items()}
    planned = {r["name"]: r for r in Project(tmp_path / "plan").write(files).json("lineage")["relations"]}

    for hidden, least in zip(("schemas", "types"), least_found, strict=True):
        manifest = Manifest(tmp_path / hidden)
        for table in tables:
            schema, _, name = table.rpartition(".")
            columns = {column["name"]: "?" for column in planned[f"{schema or 'main'}.{name}"]["columns"]}
            known = columns if hidden == "types" else None
            manifest.source(table, known, identifier=name, schema=schema or "main", relation_name=table)
        for name, sql in queries.items():
            manifest.model(name, sql, list(tables), schema="q")
        answer = json.loads(headwater("lineage", "--json", "--dbt", manifest.write()).stdout)

        faults, counts = [], Counter()
        for ours in (relation for relation in answer["relations"] if relation["kind"] == "model"):
            plan = planned[ours["name"]]
            counts["planned"] += len(edges(plan["influences"])) + sum(len(edges(c["inputs"])) for c in plan["columns"])
            for label, mine, theirs, complete in lists_of_edges(ours, plan):
                counts["found"] += len(mine & theirs)
                if mine - theirs or (complete and theirs - mine):
                    faults.append(f"{ours['name']} {label}: false {mine - theirs}, missed {theirs - mine}")
        print(f"{suite.__name__}, {hidden} hidden: {counts['found']} of the plan's {counts['planned']} edges")
        assert not faults, "\n".join(faults)
        assert counts["found"] >= least * counts["planned"]
