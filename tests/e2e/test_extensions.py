"""The extensions that the program carries are DuckDB's own, and a user's SQL can load no other kind."""

from harness import stock_duckdb


def test_stock_duckdb_accepts_the_signatures_of_those_that_a_lake_loads_unchecked():
    duck = stock_duckdb("ducklake", "sqlite_scanner", "postgres_scanner")
    assert duck.sql("select current_setting('allow_unsigned_extensions')").fetchall() == [(False,)]


def test_a_model_runs_where_extensions_must_be_signed(project):
    project.write({"models/m.sql": "select current_setting('allow_unsigned_extensions') as allowed"}).run()
    assert project.rows("select allowed, current_setting('allow_unsigned_extensions') from m") == [(False, False)]
