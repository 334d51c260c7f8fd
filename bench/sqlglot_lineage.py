"""The peer that bench_peers.py times: sqlglot's lineage of every column of a generated project."""

import csv
import sys
from pathlib import Path

import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema


def main() -> None:
    project = Path(sys.argv[1])
    schema = MappingSchema(dialect="duckdb")
    for seed in project.glob("seeds/raw/*.csv"):
        with seed.open() as file:
            schema.add_table(f"raw.{seed.stem}", dict.fromkeys(next(csv.reader(file)), "text"))
    for model in sorted(project.glob("models/*/*.sql"), key=lambda path: int(path.stem.split("_")[1])):
        query = sqlglot.parse_one(model.read_text(), dialect="duckdb")
        columns = lineage(None, query, schema=schema, dialect="duckdb", trim_selects=False, copy=False)
        schema.add_table(f"{model.parent.name}.{model.stem}", dict.fromkeys(columns, "text"))


if __name__ == "__main__":
    main()
