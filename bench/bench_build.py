"""A first run against the same SQL run directly into a DuckDB file, and how it grows with the project."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import duckdb
from measure import PROGRAM, Sample, generate, report, report_ratio, side_by_side, timed


def first_run(project: Path) -> Sample:
    for folder in ("lake", ".headwater"):
        shutil.rmtree(project / folder, ignore_errors=True)
    return timed([PROGRAM, "run"], cwd=project)


def bare_sql(project: Path) -> Sample:
    seeds = sorted(project.glob("seeds/*/*.csv"))
    # The generator numbers its models in an order in which they can be built.
    models = sorted(project.glob("models/*/*.sql"), key=lambda path: int(path.stem.split("_")[1]))
    queries = {path: f"from read_csv('{path}')" for path in seeds} | {path: path.read_text() for path in models}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with duckdb.connect(f"{folder}/bare.duckdb") as database:
            for schema in {path.parent.name for path in queries}:
                database.execute(f"create schema {schema}")
            for path, query in queries.items():
                database.execute(f"create table {path.parent.name}.{path.stem} as {query}")
        return Sample(time.perf_counter() - start)


def deferred_build(project: Path, repeats: int) -> None:
    """`project` has been built. Its lake becomes production's."""
    (project / "lake").rename(project / "production")
    target = "{catalog: production/catalog.sqlite, data: production/data}"
    (project / "headwater.yml").write_text(f"name: bench\ntargets:\n  prod: {target}\n")
    model = sorted(project.glob("models/marts/*.sql"))[0]
    deferred, query = side_by_side(
        lambda: timed([PROGRAM, "run", model.stem, "--defer", "prod", "--force"], cwd=project),
        lambda: timed([PROGRAM, "query", model.read_text(), "--target", "prod"], cwd=project),
        repeats=repeats,
    )
    extra = deferred.seconds - query.seconds
    measured = f"{extra:.2f} s more ({deferred.seconds:.2f} s against {query.seconds:.2f} s)"
    report("A deferred build of one model, against `query` of its SQL", measured, "at most 1 s more", extra <= 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    models = arguments.models
    with tempfile.TemporaryDirectory() as folder:
        large, small = generate(Path(folder, "large"), models), generate(Path(folder, "small"), models // 10)
        ours, bare, tenth = side_by_side(
            lambda: first_run(large), lambda: bare_sql(large), lambda: first_run(small), repeats=arguments.repeats
        )
        report_ratio(f"First run of {models:,} models, against the bare SQL", ours, bare, 1.5)
        report("Its peak memory", f"{ours.megabytes:.0f} MB", "under 1 GB", ours.megabytes < 1024)
        report_ratio(f"{models:,} models against {models // 10:,}", ours, tenth, 12)
        deferred_build(large, arguments.repeats)


if __name__ == "__main__":
    main()
