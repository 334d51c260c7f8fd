"""Builds a project's environment in a scratch folder, for the program to inspect and put in place."""

import platform
import shutil
from pathlib import Path

from headwater.packages.environment import create_environment, find_connectors, installed_packages, refuse_shared_files
from headwater.packages.lock import Lock, read_lock
from headwater.packages.resolve import resolve
from headwater.packages.tools import Refusal, Uv, folder_digest
from headwater.wire import Channel, Json, describe_error, serve


def _why_stale(lock: Lock, root: Path, requirements: list[str], with_pyarrow: bool) -> str | None:
    if not lock.covers_this_python():
        return f"it is for Python {lock.requires_python}, and this is {platform.python_version()}"
    if added := [text for text in requirements if text not in lock.requirements]:
        return f"`{added[0]}` is under `packages:` but is not locked"
    if removed := [text for text in lock.requirements if text not in requirements]:
        return f"`{removed[0]}` is locked but is no longer under `packages:`"
    if with_pyarrow and not any(package.name == "pyarrow" for package in lock.packages):
        return "the project has Python models, and `pyarrow` is not locked"
    for package in lock.packages:
        folder = root / package.path
        if package.source_sha256 and folder.is_dir() and package.source_sha256 != folder_digest(folder):
            return f"the files of `{package.name}` in {package.path} have changed"
    return None


def _answer(_method: str, params: Json, _channel: Channel) -> Json:
    program = shutil.which(params["uv"])
    if program is None:
        raise Refusal("failed", "uv is not installed", help="install it beside Headwater or on PATH: `pip install uv`")
    uv = Uv(program, Path(params["root"]), Path(params["scratch"]))
    requirements, with_pyarrow = sorted(set(params["requirements"])), params["python_models"]
    path = uv.root / "headwater.lock"
    lock = read_lock(path) if path.exists() and params["locking"] != "upgrade" else None
    resolving = lock is None or params["locking"] == "update"
    if lock is None or resolving:
        lock = resolve(uv, requirements, with_pyarrow, keep=lock)
    elif reason := _why_stale(lock, uv.root, requirements, with_pyarrow):
        raise Refusal("stale", f"headwater.lock is stale: {reason}", help="run `headwater install --update`")

    folder = Path(params["environment"])
    create_environment(uv, lock, folder)
    packages = installed_packages(folder)
    connectors = find_connectors(packages, params["built_in"])
    refuse_shared_files(packages)
    return {
        "lock": lock.text() if resolving else None,
        "packages": [{"name": package.name, "version": package.version} for package in packages],
        "connectors": connectors,
    }


def _explain(error: BaseException) -> Json:
    extra = {"kind": error.kind, "details": error.details} if isinstance(error, Refusal) else {}
    return {**describe_error(error), **extra}


serve(_answer, _explain)
