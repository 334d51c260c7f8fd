"""Headwater beside dbt-core, SQLMesh and sqlglot, on one generated project. The peers' telemetry is off."""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import (
    PROGRAM,
    QUIET,
    ROOT,
    Sample,
    cold_check,
    edit_a_mart,
    first_run,
    generate,
    install_peer,
    options,
    remove,
    report_speedup,
    side_by_side,
    timed,
)


def main() -> None:
    parser = options(__doc__, models=1000)
    parser.add_argument("--slow-repeats", type=int, default=1, help="for SQLMesh and `dbt build`, which take minutes")
    arguments = parser.parse_args()
    models, repeats = arguments.models, arguments.repeats
    peers = install_peer("peers", "-r", str(ROOT / "bench/peers.txt"))
    with tempfile.TemporaryDirectory() as folder:
        ours, dbt, mesh = (generate(Path(folder, name), models, name) for name in ("headwater", "dbt", "sqlmesh"))

        def run_dbt(*words: str, cold: bool = False) -> Sample:
            if cold:
                remove(dbt / "target")
                (dbt / "bench.duckdb").unlink(missing_ok=True)
            return timed([peers / "dbt", *words], cwd=dbt, env=QUIET)

        def load_sqlmesh() -> Sample:
            remove(mesh / ".cache")
            return timed([peers / "python", "-c", "import sqlmesh; sqlmesh.Context()"], cwd=mesh, env=QUIET)

        check, compiled, glot = side_by_side(
            lambda: cold_check(ours),
            lambda: run_dbt("compile", cold=True),
            lambda: timed([sys.executable, ROOT / "bench/sqlglot_lineage.py", ours]),
            repeats=repeats,
        )
        report_speedup("Cold `check`, with lineage, against `dbt compile`", check, compiled, 5)
        report_speedup("The same, against sqlglot's lineage", check, glot, 2.5)
        check, loaded = side_by_side(lambda: cold_check(ours), load_sqlmesh, repeats=arguments.slow_repeats)
        report_speedup("The same, against loading in SQLMesh", check, loaded, 20)

        def parse_after_edit() -> Sample:
            edit_a_mart(dbt)
            return run_dbt("parse")

        edited, parsed = side_by_side(
            lambda: timed([PROGRAM, "check"], cwd=edit_a_mart(ours)), parse_after_edit, repeats=repeats
        )
        report_speedup("`check` after editing one mart, against a warm `dbt parse`", edited, parsed, 30)

        first, built = side_by_side(
            lambda: first_run(ours), lambda: run_dbt("build", cold=True), repeats=arguments.slow_repeats
        )
        report_speedup("First `run`, against `dbt build`", first, built, 3)

        shutil.copytree(dbt / "target", dbt / "state")
        again, unmodified = side_by_side(
            lambda: timed([PROGRAM, "run"], cwd=ours),
            lambda: run_dbt("build", "-s", "state:modified+", "--state", "state"),
            repeats=repeats,
        )
        report_speedup("`run` with nothing changed, against `dbt build -s state:modified+`", again, unmodified, 10)


if __name__ == "__main__":
    main()
