"""What every benchmark shares: timing two things side by side, and printing the ratio against its target."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("HEADWATER", ROOT / "build/headwater"))
EXTENSIONS = ROOT / "build/lib/headwater/extensions"
os.environ.setdefault("HEADWATER_PYTHON", sys.executable)
# Compiling their modules on every start would slow the peers unfairly.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# For tuning on a busy machine. The targets are for wall time.
BY_CPU = os.environ.get("BENCH_CLOCK") == "cpu"
# Turns the peers' telemetry off.
QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}
EDITS = itertools.count()


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float = 0.0
    processor_seconds: float = 0.0


def options(description: str | None, **sizes: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name, default in {"repeats": 3, **sizes}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default:,}")
    return parser


def timed(command: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Sample:
    """The time and peak memory of a command that must succeed."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as usage:
        # A child forked from this process would count this process's memory as its own; GNU time is small.
        measured = ["/usr/bin/time", "-f", "%M %U %S", "-o", usage.name, *command]
        start = time.perf_counter()
        status = subprocess.call(measured, cwd=cwd, env={**os.environ, **(env or {})}, stdout=log, stderr=log)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read().decode()[-3000:]}")
        kilobytes, user, system = map(float, usage.read().split())
        return Sample(user + system if BY_CPU else seconds, kilobytes / 1024, user + system)


def plain_duckdb(*statements: str, cwd: Path | None = None, database: str = ":memory:") -> Sample:
    """From opening the database to closing it, in the DuckDB version that Headwater carries."""
    with tempfile.NamedTemporaryFile("w") as script:
        Path(script.name).write_text("\0".join(statements))
        whole = timed([sys.executable, ROOT / "bench/plain_duckdb.py", script.name, database], cwd=cwd)
        wall, cpu = map(float, Path(script.name).read_text().split())
    return Sample(cpu if BY_CPU else wall, whole.megabytes)


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def load(*extensions: str) -> str:
    return "".join(f"load {literal(EXTENSIONS / f'{name}.duckdb_extension')};" for name in extensions)


def attach_lake(folder: Path) -> str:
    """Makes the lake in `folder`, which is laid out as Headwater's own, the default database."""
    folder.mkdir(exist_ok=True)
    catalog, data = literal(f"ducklake:sqlite:{folder}/catalog.sqlite"), literal(f"{folder}/data/")
    attach = f"attach {catalog} as lake (data_path {data}, override_data_path, meta_journal_mode 'WAL')"
    return f"{load('sqlite_scanner', 'ducklake')} {attach}; use lake"


def remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def cold_check(project: Path) -> Sample:
    remove(project / ".headwater")
    return timed([PROGRAM, "check"], cwd=project)


def first_run(project: Path) -> Sample:
    remove(project / "lake", project / ".headwater")
    return timed([PROGRAM, "run"], cwd=project)


def side_by_side(*subjects: Callable[[], Sample], repeats: int) -> list[Sample]:
    """Each subject's median sample. They take turns, so that a slow spell of the machine hits all alike."""
    rounds = [[subject() for subject in subjects] for _ in range(repeats)]
    return [sorted(samples, key=lambda s: s.seconds)[repeats // 2] for samples in zip(*rounds, strict=True)]


def report(what: str, measured: str, target: str, met: bool) -> None:
    """One row of a Markdown table."""
    print(f"| {what} | {measured} | {target} | {'met' if met else 'MISSED'} |", flush=True)


def report_ratio(what: str, ours: Sample, baseline: Sample, at_most: float) -> None:
    ratio = ours.seconds / baseline.seconds
    measured = f"{ratio:.2f}× ({ours.seconds:.2f} s against {baseline.seconds:.2f} s)"
    report(what, measured, f"at most {at_most:g}×", ratio <= at_most)


def report_speedup(what: str, ours: Sample, peer: Sample, at_least: float) -> None:
    ratio = peer.seconds / ours.seconds
    measured = f"{ratio:.1f}× faster ({ours.seconds:.2f} s against {peer.seconds:.2f} s)"
    report(what, measured, f"at least {at_least:g}×", ratio >= at_least)


def report_memory(what: str, ours: Sample, under_megabytes: int) -> None:
    report(what, f"{ours.megabytes:.0f} MB", f"under {under_megabytes:,} MB", ours.megabytes < under_megabytes)


def report_growth(what: str, whole: Sample, quarter: Sample) -> None:
    measured = f"{whole.megabytes:.0f} MB, and {quarter.megabytes:.0f} MB for a quarter of the rows"
    report(f"{what}: memory", measured, "at most 1.5×", whole.megabytes <= 1.5 * quarter.megabytes)


def generate(folder: Path, models: int, flavour: str = "headwater") -> Path:
    command = [sys.executable, str(ROOT / "bench/generate_project.py"), f"--models={models}", f"--format={flavour}"]
    subprocess.run([*command, str(folder)], check=True)
    return folder


def edit_a_mart(project: Path) -> Path:
    model = sorted(project.glob("models/marts/*.sql"))[-1]
    model.write_text(f"{model.read_text().split('having')[0]}having count(*) > -{next(EDITS)}\n")
    return project


def install_peer(name: str, *requirements: str) -> Path:
    """Gives it an environment of its own, and returns the folder of its programs."""
    folder = Path(os.environ.get("HEADWATER_CACHE", ROOT / "build"), name)
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    install = [str(uv), "pip", "install", "-q", "--compile-bytecode", "--python", str(folder / "bin/python")]
    subprocess.run([*install, *requirements], check=True)
    return folder / "bin"
