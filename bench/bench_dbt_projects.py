"""Headwater and dbt 2 on the same dbt project. dbt's telemetry is off."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_peers import QUIET, edit_a_mart
from measure import (
    PROGRAM,
    ROOT,
    Sample,
    cold_check,
    first_run,
    generate,
    options,
    remove,
    report_speedup,
    side_by_side,
    timed,
)

DBT_2 = "dbt-core-experimental-parser==2.0.0a4"


def install_dbt() -> Path:
    folder = Path(os.environ.get("HEADWATER_CACHE", ROOT / "build"), "dbt-2")
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", folder / "bin/python", DBT_2], check=True)
    return next((folder / "bin").glob("dbt*"))


def main() -> None:
    arguments = options(__doc__, models=1000).parse_args()
    program, repeats = install_dbt(), arguments.repeats
    environment = QUIET | {"LD_LIBRARY_PATH": str(PROGRAM.parent / "lib/headwater")}
    os.environ.setdefault("HEADWATER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = (generate(Path(folder, name), arguments.models, "dbt") for name in ("ours", "theirs"))

        def dbt(command: str) -> Sample:
            if command == "parse":
                edit_a_mart(theirs)
            else:
                remove(theirs / "target")
                (theirs / "bench.duckdb").unlink(missing_ok=True)
            return timed([program, command], cwd=theirs, env=environment)

        check, compiled = side_by_side(lambda: cold_check(ours), lambda: dbt("compile"), repeats=repeats)
        report_speedup("Cold `check`, against `compile`", check, compiled, 1)
        edited, parsed = side_by_side(
            lambda: timed([PROGRAM, "check"], cwd=edit_a_mart(ours)), lambda: dbt("parse"), repeats=repeats
        )
        report_speedup("`check` after editing one mart, against `parse`", edited, parsed, 5)
        first, built = side_by_side(lambda: first_run(ours), lambda: dbt("build"), repeats=1)
        report_speedup("First `run`, against `build`", first, built, 1.5)


if __name__ == "__main__":
    main()
