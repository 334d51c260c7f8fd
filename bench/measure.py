"""What every benchmark shares: timing two things side by side, and printing the ratio against its target."""

import os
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


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float = 0.0


def timed(command: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Sample:
    """The wall time and peak memory of a command that must succeed."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as usage:
        # A child forked from this process would count this process's memory as its own; GNU time is small.
        measured = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *command]
        start = time.perf_counter()
        status = subprocess.call(measured, cwd=cwd, env={**os.environ, **(env or {})}, stdout=log, stderr=log)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read().decode()[-3000:]}")
        return Sample(seconds, int(usage.read()) / 1024)


def side_by_side(*subjects: Callable[[], Sample], repeats: int = 3) -> list[Sample]:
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


def generate(folder: Path, models: int, flavour: str = "headwater") -> Path:
    command = [sys.executable, str(ROOT / "bench/generate_project.py"), f"--models={models}", f"--format={flavour}"]
    subprocess.run([*command, str(folder)], check=True)
    return folder
