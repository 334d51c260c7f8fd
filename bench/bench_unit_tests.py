"""A unit test for each model of a generated project, against a cold check of those models."""

import csv
import json
import re
import shutil
import tempfile
from itertools import islice
from pathlib import Path

import duckdb
from measure import PROGRAM, cold_check, generate, options, report_ratio, side_by_side, timed

ROWS = 3
Rows = list[dict[str, str | None]]


def rows_of(database: duckdb.DuckDBPyConnection, table: str) -> Rows:
    result = database.sql(f"select columns(*)::varchar from {table}")
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def unit_tests(project: Path) -> str:
    """Gives every column of every input, and expects every column, as plain DuckDB computes them."""
    database = duckdb.connect()
    for seed in project.glob("seeds/raw/*.csv"):
        with seed.open() as file:
            lines = list(islice(csv.reader(file), ROWS + 1))
        seed.write_text("".join(",".join(line) + "\n" for line in lines))
        database.execute(f"create schema if not exists raw; create table raw.{seed.stem} as from '{seed}'")
    text = ""
    # The numbers in the models' names are an order in which they can be built.
    for path in sorted(project.glob("models/*/*.sql"), key=lambda path: path.stem.split("_")[-1]):
        name, query = f"{path.parent.name}.{path.stem}", path.read_text()
        database.execute(f"create schema if not exists {path.parent.name}; create table {name} as {query}")
        text += f"test_{path.stem}:\n  model: {name}\n  expect: {json.dumps(rows_of(database, name))}\n  given:\n"
        for table in sorted(set(re.findall(r"(?:from|join) (\w+\.\w+_\d+)\b", query))):
            text += f"    {table}: {json.dumps(rows_of(database, table))}\n"
    return text


def main() -> None:
    arguments = options(__doc__, models=100, repeats=5).parse_args()
    models = arguments.models
    with tempfile.TemporaryDirectory() as folder:
        plain = generate(Path(folder, "plain"), models)
        text = unit_tests(plain)
        tested = Path(shutil.copytree(plain, Path(folder, "tested")))
        (tested / "tests").mkdir()
        (tested / "tests/unit.yml").write_text(text)
        timed([PROGRAM, "check"], cwd=tested)
        ours, baseline = side_by_side(
            lambda: timed([PROGRAM, "test", "--unit"], cwd=tested), lambda: cold_check(plain), repeats=arguments.repeats
        )
        report_ratio(f"{models} unit tests, against a cold check of their models", ours, baseline, at_most=2)


if __name__ == "__main__":
    main()
