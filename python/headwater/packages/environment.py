"""From a lock to an environment, and what must be refused on the way."""

import importlib.metadata
import os
import platform
import re
import sys
from pathlib import Path

from headwater.packages.lock import Lock, Package
from headwater.packages.resolve import pylock
from headwater.packages.tools import Refusal, Uv, file_digest
from headwater.wire import Json

ENTRY_POINTS = "headwater.connectors"
PROGRAM_PREFIX = "headwater-connector-"
TRUST = "if the change is expected, run `headwater install --update`"


def _refuse_missing_builds(uv: Uv, python: Path, packages: list[Package]) -> None:
    def complaint(some: list[Package]) -> str | None:
        return uv.attempt(
            *("pip", "install", "--dry-run", "--offline", "--python", python),
            *("--requirements", uv.file("pylock.trial.toml", pylock(some))),
        )

    if not packages or not complaint(packages):
        return
    for package in packages:
        if f"`{package.name}`" in (complaint([package]) or ""):
            builds = sorted({"-".join(name.removesuffix(".whl").split("-")[-3:]) for name in package.wheels})
            machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
            raise Refusal(
                "platform",
                f"{package} has no build for this machine ({machine}); it has {', '.join(builds)}",
                help="choose a version that has one, or another Python with HEADWATER_PYTHON",
            )


def _requirement(uv: Uv, package: Package) -> str:
    digests = [*package.wheels.values(), *package.sdist.values()]
    source = f" @ {package.url}" if package.url else f"=={package.version}"
    if package.path:
        if not (uv.root / package.path).exists():
            raise Refusal("failed", f"the package `{package.path}` does not exist")
        wheel = uv.wheel_of(package.path)
        actual = file_digest(wheel)
        if digests and actual not in digests:
            message = f"{package} does not match its hash in headwater.lock"
            raise Refusal("hash", message, help=TRUST, details=f"{package.path} has {actual}, not {digests[0]}")
        source, digests = f" @ {wheel.resolve().as_uri()}", [actual]
    marker = f" ; {package.marker}" if package.marker else ""
    return package.name + source + marker + "".join(f" --hash=sha256:{digest}" for digest in digests)


def create_environment(uv: Uv, lock: Lock, folder: Path) -> None:
    uv.run("create the environment", "venv", "--relocatable", "--no-project", "--python", sys.executable, folder)
    python = folder / "bin/python"
    _refuse_missing_builds(uv, python, [package for package in lock.packages if package.wheels and not package.sdist])
    checks = ["--require-hashes", *([] if any(package.sdist for package in lock.packages) else ["--only-binary=:all:"])]
    _install(uv, python, [package for package in lock.packages if not package.is_from_git], checks)
    _install(uv, python, [package for package in lock.packages if package.is_from_git], [])


def _install(uv: Uv, python: Path, packages: list[Package], checks: list[str]) -> None:
    if not packages:
        return
    requirements = uv.file("requirements.txt", [_requirement(uv, package) for package in packages])
    complaint = uv.attempt("pip", "install", "--python", python, "--requirements", requirements, "--no-deps", *checks)
    if complaint and (match := re.search(r"Hash mismatch for `([\w.-]+)", complaint)):
        computed = "".join(f"the file has {h}" for h in re.findall(r"Computed:\s+sha256:(\w+)", complaint)[:1])
        message = f"`{match[1]}` does not match its hash in headwater.lock"
        raise Refusal("hash", message, help="check the index; " + TRUST, details=computed)
    if complaint:
        raise Refusal("failed", "cannot install the packages", details=complaint)


def installed_packages(folder: Path) -> list[importlib.metadata.Distribution]:
    sites = [str(site) for site in folder.glob("lib/*/site-packages")]
    return sorted(importlib.metadata.distributions(path=sites), key=lambda package: package.name.lower())


def refuse_shared_files(packages: list[importlib.metadata.Distribution]) -> None:
    owners: dict[str, tuple[str, str | None]] = {}
    for package in packages:
        name = package.name
        for file in package.files or []:
            digest = file.hash.value if file.hash else None
            owner, other_digest = owners.setdefault(os.path.normpath(file), (name, digest))
            # The members of an old-style namespace package each ship the same `__init__.py`.
            if owner != name and not (file.name == "__init__.py" and digest == other_digest):
                shown = re.sub(r"^(\.\./)+", "", str(file))
                message = f"`{owner}` and `{name}` both ship the file `{shown}`"
                raise Refusal("conflict", message, help="remove one of them from `packages:`")


def find_connectors(packages: list[importlib.metadata.Distribution], built_in: list[str]) -> list[Json]:
    """Each has either an `entry_point` for the SDK to load, or a `program` in the environment's bin folder."""
    found: dict[str, Json] = {}
    for package in packages:
        offered = [(e.name, {"entry_point": e.value}) for e in package.entry_points if e.group == ENTRY_POINTS]
        offered += [
            (file.name.removeprefix(PROGRAM_PREFIX), {"program": file.name})
            for file in package.files or []
            if file.parent.name == "bin" and file.name.startswith(PROGRAM_PREFIX)
        ]
        for name, start in offered:
            if name in built_in or name in found:
                other = "Headwater" if name in built_in else f"`{found[name]['package']}`"
                message = f"{other} and `{package.name}` both have a connector named `{name}`"
                raise Refusal("conflict", message, help=f"remove `{package.name}` from `packages:`")
            found[name] = {"name": name, "package": package.name, **start}
    return [found[name] for name in sorted(found)]
