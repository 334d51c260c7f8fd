"""What a project's size costs: a run with nothing to do, and a cold check of ten times the models."""

import tempfile
from pathlib import Path

from measure import PROGRAM, cold_check, first_run, generate, options, report_memory, report_ratio, side_by_side, timed


def main() -> None:
    arguments = options(__doc__, models=1000).parse_args()
    models, repeats = arguments.models, arguments.repeats
    with tempfile.TemporaryDirectory() as folder:
        project, large = generate(Path(folder, "project"), models), generate(Path(folder, "large"), models * 10)
        first_run(project)
        after_a_write = timed([PROGRAM, "run"], cwd=project)
        idle, warm = side_by_side(
            lambda: timed([PROGRAM, "run"], cwd=project), lambda: timed([PROGRAM, "check"], cwd=project), repeats=9
        )
        report_ratio("`run` with nothing changed, against a warm `check`", idle, warm, 2)
        report_ratio("The first such run after a write", after_a_write, warm, 2)
        tenfold, check = side_by_side(lambda: cold_check(large), lambda: cold_check(project), repeats=repeats)
        report_ratio(f"Cold `check` of {models * 10:,} models, against {models:,}", tenfold, check, 12)
        report_memory("Its memory", tenfold, 300)


if __name__ == "__main__":
    main()
