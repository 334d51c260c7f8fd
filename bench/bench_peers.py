"""Headwater beside dbt-core, SQLMesh and sqlglot, on one generated project. The peers' telemetry is off."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_build import first_run
from measure import PROGRAM, ROOT, Sample, generate, report, report_ratio, side_by_side, timed

QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}
EDITS = itertools.count()


def install_peers() -> Path:
    """Returns the folder of their programs."""
    folder = Path(os.environ.get("HEADWATER_CACHE", ROOT / "build"), "peers")
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    install = [str(uv), "pip", "install", "-q", "--compile-bytecode", "--python", str(folder / "bin/python")]
    subprocess.run([*install, "-r", str(ROOT / "bench/peers.txt")], check=True)
    return folder / "bin"


def cold_check(project: Path) -> Sample:
    shutil.rmtree(project / ".headwater", ignore_errors=True)
    return timed([PROGRAM, "check"], cwd=project)


def edit_a_mart(project: Path) -> Path:
    model = sorted(project.glob("models/marts/*.sql"))[-1]
    model.write_text(f"{model.read_text().split('having')[0]}having count(*) > -{next(EDITS)}\n")
    return project


def report_speedup(what: str, ours: Sample, peer: Sample, at_least: float) -> None:
    ratio = peer.seconds / ours.seconds
    measured = f"{ratio:.1f}× faster ({ours.seconds:.2f} s against {peer.seconds:.1f} s)"
    report(what, measured, f"at least {at_least:g}×", ratio >= at_least)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    models, repeats = arguments.models, arguments.repeats
    peers = install_peers()
    with tempfile.TemporaryDirectory() as folder:
        ours, dbt, mesh = (generate(Path(folder, name), models, name) for name in ("headwater", "dbt", "sqlmesh"))

        def run_dbt(*words: str, cold: bool = False) -> Sample:
            if cold:
                shutil.rmtree(dbt / "target", ignore_errors=True)
                (dbt / "bench.duckdb").unlink(missing_ok=True)
            return timed([peers / "dbt", *words], cwd=dbt, env=QUIET)

        def load_sqlmesh() -> Sample:
            shutil.rmtree(mesh / ".cache", ignore_errors=True)
            return timed([peers / "python", "-c", "import sqlmesh; sqlmesh.Context()"], cwd=mesh, env=QUIET)

        check, compiled, glot, loaded = side_by_side(
            lambda: cold_check(ours),
            lambda: run_dbt("compile", cold=True),
            lambda: timed([sys.executable, ROOT / "bench/sqlglot_lineage.py", ours]),
            load_sqlmesh,
            repeats=repeats,
        )
        report_speedup("Cold `check`, with lineage, against `dbt compile`", check, compiled, 5)
        report_speedup("The same, against sqlglot's lineage", check, glot, 2.5)
        report_speedup("The same, against loading in SQLMesh", check, loaded, 20)

        def parse_after_edit() -> Sample:
            edit_a_mart(dbt)
            return run_dbt("parse")

        edited, parsed = side_by_side(lambda: timed([PROGRAM, "check"], cwd=edit_a_mart(ours)), parse_after_edit)
        report_speedup("`check` after editing one mart, against a warm `dbt parse`", edited, parsed, 30)

        first, built = side_by_side(lambda: first_run(ours), lambda: run_dbt("build", cold=True), repeats=repeats)
        report_speedup("First `run`, against `dbt build`", first, built, 3)

        shutil.copytree(dbt / "target", dbt / "state")
        again, unmodified = side_by_side(
            lambda: timed([PROGRAM, "run"], cwd=ours),
            lambda: run_dbt("build", "-s", "state:modified+", "--state", "state"),
        )
        report_speedup("`run` with nothing changed, against `dbt build -s state:modified+`", again, unmodified, 10)

        large = generate(Path(folder, "large"), models * 10)
        tenfold, check = side_by_side(lambda: cold_check(large), lambda: cold_check(ours), repeats=repeats)
        report_ratio(f"Cold `check` of {models * 10:,} models, against {models:,}", tenfold, check, 12)
        report("Its peak memory", f"{tenfold.megabytes:.0f} MB", "under 1 GB", tenfold.megabytes < 1024)


if __name__ == "__main__":
    main()
