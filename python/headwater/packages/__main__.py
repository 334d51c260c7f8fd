"""Builds a project's environment in a scratch folder, for the program to inspect and put in place."""

import platform
import shutil
from dataclasses import replace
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


def _stale(reason: str) -> Refusal:
    return Refusal("stale", f"headwater.lock is stale: {reason}", help="run `headwater install --update`")


class Installer:
    """Answers `install`, and then `finish`, once the program has asked the connectors which environments they need."""

    def __init__(self, params: Json) -> None:
        program = shutil.which(params["uv"])
        if program is None:
            help = "install it beside Headwater or on PATH: `pip install uv`"
            raise Refusal("failed", "uv is not installed", help=help)
        self.uv = Uv(program, Path(params["root"]), Path(params["scratch"]))
        self.folder = Path(params["environment"])
        requirements, with_pyarrow = sorted(set(params["requirements"])), params["python_models"]
        path = self.uv.root / "headwater.lock"
        old = read_lock(path) if path.exists() and params["locking"] != "upgrade" else None
        self.resolving = old is None or params["locking"] == "update"
        self.old_environments = old.environments if old else []
        if old is None or self.resolving:
            self.lock = resolve(self.uv, requirements, with_pyarrow, keep=old)
        elif reason := _why_stale(old, self.uv.root, requirements, with_pyarrow):
            raise _stale(reason)
        else:
            self.lock = old

    def install(self, built_in: list[str]) -> Json:
        create_environment(self.uv, self.lock, self.folder)
        packages = installed_packages(self.folder)
        connectors = find_connectors(packages, built_in)
        refuse_shared_files(packages)
        return {"packages": [{"name": p.name, "version": p.version} for p in packages], "connectors": connectors}

    def finish(self, wanted: list[list[str]]) -> Json:
        locks = [self._own_lock(requirements) for requirements in wanted]
        environments = []
        for number, lock in enumerate(locks):
            create_environment(self.uv, lock, self.folder / f"own/{number}")
            environments.append({"requirements": lock.requirements, "folder": f"own/{number}"})
        text = replace(self.lock, environments=locks).text() if self.resolving else None
        return {"lock": text, "environments": environments}

    def _own_lock(self, requirements: list[str]) -> Lock:
        old = next((lock for lock in self.old_environments if lock.requirements == requirements), None)
        if self.resolving:
            return resolve(self.uv, requirements, with_pyarrow=False, keep=old, may_build=True)
        if old is None:
            raise _stale(f"a connection needs `{requirements[0]}`, which is not locked")
        if reason := _why_stale(old, self.uv.root, requirements, with_pyarrow=False):
            raise _stale(reason)
        return old


def _explain(error: BaseException) -> Json:
    extra = {"kind": error.kind} if isinstance(error, Refusal) else {}
    return {**describe_error(error), **extra}


def main() -> None:
    installers: list[Installer] = []

    def answer(method: str, params: Json, _channel: Channel) -> Json:
        if method == "finish":
            return installers.pop().finish(params["environments"])
        installers.append(Installer(params))
        return installers[-1].install(params["built_in"])

    serve(answer, _explain)


main()
