"""Headwater beside dbt 2, the fastest peer, with the same models in its own format and in dbt's. Telemetry is off."""

import tempfile
from pathlib import Path

from measure import (
    PROGRAM,
    QUIET,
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

DBT_2 = "dbt-core-experimental-parser==2.0.0a4"


def main() -> None:
    parser = options(__doc__, models=1000, repeats=5)
    parser.add_argument("--slow-repeats", type=int, default=1, help="for the first run")
    arguments = parser.parse_args()
    program, repeats = next(install_peer("dbt-2", DBT_2).glob("dbt*")), arguments.repeats
    environment = QUIET | {"LD_LIBRARY_PATH": str(PROGRAM.parent / "lib/headwater")}
    with tempfile.TemporaryDirectory() as folder:
        ours = generate(Path(folder, "ours"), arguments.models)
        shared, theirs = (generate(Path(folder, name), arguments.models, "dbt") for name in ("shared", "theirs"))

        def dbt(command: str) -> Sample:
            if command == "parse":
                edit_a_mart(theirs)
            else:
                remove(theirs / "target")
                (theirs / "bench.duckdb").unlink(missing_ok=True)
            return timed([program, command], cwd=theirs, env=environment)

        def check_edit(project: Path) -> Sample:
            return timed([PROGRAM, "check"], cwd=edit_a_mart(project))

        def compare(what: str, samples: list[Sample], target: float, in_dbts_format: float) -> None:
            own, same, peer = samples
            report_speedup(what, own, peer, target)
            report_speedup("The same in dbt's format", same, peer, in_dbts_format)

        cold = side_by_side(
            lambda: cold_check(ours), lambda: cold_check(shared), lambda: dbt("compile"), repeats=repeats
        )
        compare("Cold `check`, against `compile`", cold, 3, 1)
        compare("Cold `check` in processor time", [Sample(each.processor_seconds) for each in cold], 2, 1)
        edited = side_by_side(
            lambda: check_edit(ours), lambda: check_edit(shared), lambda: dbt("parse"), repeats=repeats
        )
        compare("`check` after editing one mart, against `parse`", edited, 20, 5)
        first = side_by_side(
            lambda: first_run(ours), lambda: first_run(shared), lambda: dbt("build"), repeats=arguments.slow_repeats
        )
        compare("First `run`, against `build`", first, 3, 1.5)


if __name__ == "__main__":
    main()
