import pytest
from harness import stock_duckdb
from stock_reader import attached


@pytest.mark.parametrize("scale", [0.01, pytest.param(1, marks=pytest.mark.long)])
def test_the_22_queries_give_duckdbs_answers(project, scale):
    plain = stock_duckdb("tpch")
    plain.execute(f"call dbgen(sf = {scale})")
    for (table,) in plain.execute("show tables").fetchall():
        plain.execute(f"copy {table} to '{project.root / table}.parquet'")
        project.write({f"models/{table}.sql": f"from '{table}.parquet'"})
    queries = dict(plain.execute("from tpch_queries()").fetchall())
    project.write({f"models/answers/q{number}.sql": sql for number, sql in queries.items()}).run()
    assert len(queries) == 22
    with attached(project) as lake:
        for number, sql in queries.items():
            assert sorted(lake.execute(f"from answers.q{number}").fetchall()) == sorted(
                plain.execute(sql).fetchall()
            ), number
