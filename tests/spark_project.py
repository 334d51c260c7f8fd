"""Projects that build the same SQL on both engines, and the comparison of what they stored."""

import json
import math

from harness import stock_duckdb
from stock_reader import attached

# How far apart, relative to their size, two DOUBLEs may be where the order of operations matters.
TOLERANCE = 1e-9


def settings(remote, staging="staging", **more):
    """The text of a headwater.yml with one engine, `big`."""
    engine = {"type": "spark", "remote": remote, "staging": staging}
    return json.dumps({"name": "test", "engines": {"big": engine}} | more)


def on_both(name, sql, annotations=""):
    """The models duck.NAME and spark.NAME."""
    return {
        f"models/duck/{name}.sql": f"{annotations}\n{sql}",
        f"models/spark/{name}.sql": f"-- @engine big\n{annotations}\n{sql}",
    }


def agree(a, b, tolerance=0):
    if isinstance(a, float) and isinstance(b, float):
        return (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=tolerance)
    return a == b


def both_tables(project, name):
    """The sorted rows of duck.NAME and of spark.NAME, which must have the same columns. Only floats are not text."""
    with attached(project) as lake:
        columns, theirs = (lake.execute(f"describe {schema}.{name}").fetchall() for schema in ("duck", "spark"))
        assert columns == theirs
        is_float = [column[1] in ("DOUBLE", "FLOAT") for column in columns]
        values = ", ".join(f"#{i + 1}" + ("" if f else "::varchar") for i, f in enumerate(is_float))
        order = ", ".join(str(i + 1) for i in sorted(range(len(columns)), key=is_float.__getitem__))
        return [
            lake.execute(f"select {values} from {schema}.{name} order by {order}").fetchall()
            for schema in ("duck", "spark")
        ]


def assert_same(project, name, tolerance=0):
    """Gives the number of rows."""
    ours, theirs = both_tables(project, name)
    assert len(ours) == len(theirs), name
    for a, b in zip(ours, theirs, strict=True):
        assert all(agree(x, y, tolerance) for x, y in zip(a, b, strict=True)), (name, a, b)
    return len(ours)


def add_tpc(project, suite, scale, numbers=None):
    """The tables of `tpch` or `tpcds`, and its queries on both engines. Gives the queries' names."""
    plain = stock_duckdb(suite)
    plain.execute(f"call {'dbgen' if suite == 'tpch' else 'dsdgen'}(sf = {scale})")
    for (table,) in plain.execute("show tables").fetchall():
        plain.execute(f"copy {table} to '{project.root / table}.parquet'")
        project.write({f"models/{table}.sql": f"from '{table}.parquet'"})
    names = []
    for number, sql in plain.execute(f"from {suite}_queries()").fetchall():
        if numbers is None or number in numbers:
            names.append(f"q{number}")
            # A table cannot repeat a column's name, and a subquery makes them differ.
            project.write(on_both(names[-1], f"from ({sql.strip().rstrip(';')}\n)"))
    return names
