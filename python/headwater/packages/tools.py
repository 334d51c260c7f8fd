"""What the steps of an installation share."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from headwater.wire import Error

Kind = Literal["failed", "hash", "conflict", "platform", "stale", "lock"]


class Refusal(Error):
    """`kind` chooses the diagnostic's code."""

    def __init__(self, kind: Kind, message: str, *, help: str = "", details: str = "") -> None:
        super().__init__(message, help=help, details=[line.strip() for line in details.splitlines() if line.strip()])
        self.kind = kind


@dataclass(frozen=True)
class Uv:
    program: str
    root: Path
    scratch: Path

    def attempt(self, *arguments: str | Path) -> str | None:
        """What uv said, if it failed."""
        # These may steer a resolution, but after that only the lock decides.
        hidden = ("PYTHONPATH", "UV_CONSTRAINT", "UV_OVERRIDE") if arguments[1] == "install" else ("PYTHONPATH",)
        result = subprocess.run(
            [self.program, "--quiet", "--color=never", "--no-python-downloads", *arguments],
            cwd=self.root,
            env={name: value for name, value in os.environ.items() if name not in hidden},
            capture_output=True,
            text=True,
            errors="replace",
        )
        return None if result.returncode == 0 else result.stderr or f"uv exited with status {result.returncode}"

    def run(self, goal: str, *arguments: str | Path) -> None:
        if complaint := self.attempt(*arguments):
            raise Refusal("failed", f"cannot {goal}", details=complaint)

    def file(self, name: str, lines: list[str]) -> Path:
        path = self.scratch / name
        path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return path

    def wheel_of(self, path: str) -> Path:
        """A local package's wheel file. A folder is built, once."""
        source = self.root / path
        if source.is_file():
            return source
        built = self.scratch / hashlib.sha256(path.encode()).hexdigest()
        if not built.exists():
            self.run(f"build `{path}`", "build", "--wheel", "--python", sys.executable, "--out-dir", built, source)
        return next(built.glob("*.whl"))


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def folder_digest(folder: Path) -> str:
    """Covers a package's source files, and not what building or running it leaves behind."""
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(folder):
        products = ("__pycache__", "build", "dist", "target") if Path(parent) == folder else ("__pycache__",)
        folders[:] = sorted(f for f in folders if not (f[0] == "." or f in products or f.endswith(".egg-info")))
        for path in (Path(parent, name) for name in sorted(files) if name[0] != "."):
            if path.is_file():
                digest.update(os.fsencode(f"{path.relative_to(folder).as_posix()}\0{file_digest(path)}\0"))
    return digest.hexdigest()
