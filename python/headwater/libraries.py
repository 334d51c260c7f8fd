"""Installs, into Headwater's cache, the libraries that this Python lacks."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


class NotInstalled(Exception):
    def __init__(self, requirements: list[str], printed: list[str]) -> None:
        super().__init__(f"{sys.executable} lacks {', '.join(requirements)}, and they cannot be installed")
        self.printed = printed


def _install(requirements: list[str], folder: Path, uv: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        installer = [uv, "pip", "install", "--python", sys.executable] if shutil.which(uv) else []
        command = [*(installer or [sys.executable, "-m", "pip", "install"]), "--quiet", "--target", f"{scratch}/new"]
        done = subprocess.run([*command, *requirements], capture_output=True, text=True, errors="replace", cwd=scratch)
        if done.returncode != 0:
            raise NotInstalled(requirements, done.stderr.strip().splitlines()[-5:])
        try:
            os.rename(f"{scratch}/new", folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process has just done the same
                raise


def provide(libraries: dict[str, str], uv: str) -> None:
    """`libraries` has a requirement for each module. The user's own come first."""
    missing = sorted(module for module in libraries if importlib.util.find_spec(module) is None)
    if not missing:
        return
    requirements = [libraries[module] for module in missing]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "headwater/python")
    folder = cache / f"{sys.implementation.cache_tag}-{'-'.join(requirements)}"
    if not folder.is_dir():
        _install(requirements, folder, uv)
    sys.path.append(str(folder))
