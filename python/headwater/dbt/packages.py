"""Finds a project's packages: installed by dbt, in a local folder, or in a Git repository."""

import os
import subprocess
import tempfile
from typing import Any

from headwater.dbt.base_names import render_yaml, yaml_names
from headwater.dbt.files import digest, list_at, place_of
from headwater.dbt.problems import Place, Problem, malformed
from headwater.dbt.settings import Package, Settings


def _declared(settings: Settings, package: Package, names: tuple[str, ...]) -> list[dict[Any, Any]]:
    context = yaml_names(settings.files, settings.given_variables, may_be_secret=True, target=settings.target)
    for name in names:
        if settings.files.exists(path := package.path(name)):
            file = render_yaml(settings.files.yaml(path), context, lambda _key: False)
            if entries := [entry for entry in list_at(file, "packages") if isinstance(entry, dict)]:
                return entries
    return []


def _clone(settings: Settings, url: str, revision: str, place: Place | None) -> str:
    """Once for each revision, as `dbt deps` would."""
    folder = f".headwater/dbt/packages/{digest(url, revision)}"
    real = settings.files.root / folder
    if real.is_dir():
        return folder
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=real.parent) as scratch:
        for command in (["clone", "--", url, "copy"], ["-C", "copy", "checkout", revision, "--"]):
            if revision.startswith("-"):
                raise malformed(f"`{revision}` is no revision", place)
            done = subprocess.run(
                ["git", "-c", "protocol.ext.allow=never", *command],
                cwd=scratch,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode != 0:
                notes = done.stderr.strip().splitlines()[-3:]
                raise Problem("git cannot fetch this package", place, kind="project", notes=notes)
        if not real.is_dir():
            os.rename(f"{scratch}/copy", real)
    return folder


def find_packages(settings: Settings) -> dict[str, Package]:
    """By name, the project itself first. What dbt has installed is used as it is."""
    root, files = settings.project, settings.files
    packages = {root.name: root}
    installed = root.path(str(root.file.get("packages-install-path", "dbt_packages")))
    for entry in files.entries(installed):
        if files.exists(f"{installed}/{entry.name}/dbt_project.yml"):
            package = settings.read_package(f"{installed}/{entry.name}")
            packages.setdefault(package.name, package)
    declared = ("packages.yml", "dependencies.yml")
    wanted = [(root, entry) for entry in _declared(settings, root, declared)]
    if len(packages) > len(wanted):
        return packages
    locked = {entry.get("git"): entry.get("revision") for entry in _declared(settings, root, ("package-lock.yml",))}
    has_installed = len(packages) > 1
    for parent, entry in wanted:
        if "local" in entry:
            folder = parent.path(str(entry["local"]))
        elif "git" in entry:
            url = str(entry["git"])
            revision = str(locked.get(url) or entry.get("revision") or "HEAD")
            folder = _clone(settings, url, revision, place_of(entry))
            folder = os.path.normpath(os.path.join(folder, str(entry.get("subdirectory", "."))))
        elif has_installed or str(entry.get("package")).rpartition("/")[2] in packages:
            continue
        else:
            name = entry.get("package") or entry.get("private") or entry.get("tarball")
            help = "run `dbt deps` once, or name it with `git:` and `revision:`, which Headwater fetches"
            raise malformed(f"the package {name} is not installed", place_of(entry), help)
        if not files.exists(os.path.normpath(f"{folder}/dbt_project.yml")):
            raise malformed("this package has no dbt_project.yml", place_of(entry))
        package = settings.read_package(folder)
        if packages.setdefault(package.name, package) is package:
            wanted += [(package, its) for its in _declared(settings, package, declared)]
    return packages
