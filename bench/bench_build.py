"""A first run against the same SQL run directly into a DuckDB file, and how it grows with the project."""

import tempfile
from pathlib import Path

from measure import (
    PROGRAM,
    Sample,
    attach_lake,
    first_run,
    generate,
    options,
    plain_duckdb,
    report,
    report_memory,
    report_ratio,
    side_by_side,
    timed,
)


def bare_sql(project: Path) -> Sample:
    seeds = sorted(project.glob("seeds/*/*.csv"))
    # The generator numbers its models in an order in which they can be built.
    models = sorted(project.glob("models/*/*.sql"), key=lambda path: int(path.stem.split("_")[1]))
    queries = {path: f"from read_csv('{path}')" for path in seeds} | {path: path.read_text() for path in models}
    statements = [f"create schema {schema}" for schema in {path.parent.name for path in queries}]
    statements += [f"create table {path.parent.name}.{path.stem} as {query}" for path, query in queries.items()]
    with tempfile.TemporaryDirectory() as folder:
        return plain_duckdb(*statements, database=f"{folder}/bare.duckdb")


def deferred_build(project: Path, repeats: int) -> None:
    """`project` has been built. Its lake becomes production's."""
    (project / "lake").rename(project / "production")
    target = "{catalog: production/catalog.sqlite, data: production/data}"
    (project / "headwater.yml").write_text(f"name: bench\ntargets:\n  prod: {target}\n")
    model = sorted(project.glob("models/marts/*.sql"))[0]
    deferred, query = side_by_side(
        lambda: timed([PROGRAM, "run", model.stem, "--defer", "prod", "--force"], cwd=project),
        lambda: plain_duckdb(attach_lake(project / "production"), model.read_text()),
        repeats=repeats,
    )
    extra = deferred.seconds - query.seconds
    measured = f"{extra:.2f} s more ({deferred.seconds:.2f} s against {query.seconds:.2f} s)"
    report("A deferred build of one model, against its query in DuckDB", measured, "at most 1 s more", extra <= 1)


def main() -> None:
    arguments = options(__doc__, models=1000).parse_args()
    models = arguments.models
    with tempfile.TemporaryDirectory() as folder:
        large, small = generate(Path(folder, "large"), models), generate(Path(folder, "small"), models // 10)
        ours, bare, tenth = side_by_side(
            lambda: first_run(large), lambda: bare_sql(large), lambda: first_run(small), repeats=arguments.repeats
        )
        report_ratio(f"First run of {models:,} models, against the bare SQL", ours, bare, 1.5)
        report_memory("Its memory", ours, 1000)
        report_ratio(f"{models:,} models against {models // 10:,}", ours, tenth, 12)
        deferred_build(large, arguments.repeats)


if __name__ == "__main__":
    main()
