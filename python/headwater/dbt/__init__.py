"""Reads a dbt project for DuckDB, and renders its Jinja. src/project/dbt is the other side."""
