"""From `packages:` to a lock, for every platform at once."""

import json
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from headwater.packages.lock import Lock, Package
from headwater.packages.tools import Refusal, Uv, file_digest, folder_digest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYARROW = "pyarrow>=21"


def is_path(requirement: str) -> bool:
    if re.match(r"[\w.-]+\s*(\[[^]]*\])?\s*@", requirement) or "://" in requirement:
        return False
    return "/" in requirement or requirement.startswith(".") or requirement.endswith(".whl")


def _local_wheel(uv: Uv, path: str) -> Path:
    source = uv.root / path
    if not source.exists():
        raise Refusal("failed", f"the package `{path}` does not exist", help="a path starts at the project's folder")
    if source.is_file() and source.suffix != ".whl":
        raise Refusal("failed", f"the package `{path}` is neither a wheel nor a folder")
    return uv.wheel_of(path)


def _file_name(file: dict[str, Any]) -> str:
    return str(file.get("name") or Path(file.get("path") or unquote(urlsplit(file["url"]).path)).name)


def _package(entry: dict[str, Any], root: Path, local: dict[str, str], may_build: bool) -> Package:
    """`local` has the path as written, by the name of its wheel."""
    name, archive = entry["name"], entry.get("archive")
    identity = {"name": name, "version": entry.get("version", ""), "marker": entry.get("marker", "")}
    if archive and (path := local.get(_file_name(archive))):
        if (root / path).is_dir():
            return Package(**identity, path=path, source_sha256=folder_digest(root / path))
        return Package(**identity, path=path, wheels={_file_name(archive): file_digest(root / path)})
    if may_build and (git := entry.get("vcs")):
        folder = f"#subdirectory={git['subdirectory']}" if git.get("subdirectory") else ""
        identity["version"] = identity["version"] or "0"
        return Package(**identity, url=f"git+{git['url']}@{git['commit-id']}{folder}")
    files = [archive] if archive else [*entry.get("wheels", []), *([entry["sdist"]] if "sdist" in entry else [])]
    files = [file for file in files if may_build or _file_name(file).endswith(".whl")]
    if not files or (archive and "url" not in archive):
        raise Refusal("platform", f"`{name}` has no wheel to lock", help="list its wheel or folder as a plain path")
    if not all("sha256" in file.get("hashes", {}) for file in files):
        raise Refusal("hash", f"the index gives no SHA-256 for `{name}`", help="use an index that does")
    digests = sorted((_file_name(file), file["hashes"]["sha256"]) for file in files)
    wheels = {file: digest for file, digest in digests if file.endswith(".whl")}
    sdist = {file: digest for file, digest in digests if file not in wheels}
    return Package(**identity, url=archive["url"] if archive else "", wheels=wheels, sdist=sdist)


def pylock(packages: list[Package]) -> list[str]:
    """Packages in the standard lock format, for uv to judge by name and file name alone."""
    lines = ['lock-version = "1.0"', 'created-by = "headwater"']
    for package in packages:
        wheels = ", ".join(f'{{ path = "{n}", hashes = {{ sha256 = "{h}" }} }}' for n, h in package.wheels.items())
        lines += ["[[packages]]", f'name = "{package.name}"', f'version = "{package.version}"', f"wheels = [{wheels}]"]
        lines += [f'sdist = {{ path = "{n}", hashes = {{ sha256 = "{h}" }} }}' for n, h in package.sdist.items()]
        lines += [f"marker = {json.dumps(package.marker)}"] if package.marker else []
    return lines


def resolve(uv: Uv, requirements: list[str], with_pyarrow: bool, keep: Lock | None, may_build: bool = False) -> Lock:
    """Versions in `keep` stay where they still fit. `may_build` admits source distributions and Git repositories."""
    lines, local = [PYARROW] if with_pyarrow else [], {}
    for requirement in requirements:
        if is_path(requirement):
            wheel = _local_wheel(uv, requirement)
            local[wheel.name] = requirement
            lines.append(wheel.resolve().as_uri())
        elif re.fullmatch(r"\w[^\r\n]*", requirement):
            lines.append(requirement)
        else:
            raise Refusal("failed", f"`{requirement}` is not a requirement", help="write a name such as `pandas>=2`")

    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    output = uv.scratch / "pylock.toml"
    output.unlink(missing_ok=True)
    if kept := [package for package in (keep.packages if keep else []) if not package.path and not package.url]:
        uv.file(output.name, pylock(kept))
    uv.run(
        "resolve the packages",
        *("pip", "compile", uv.file("requirements.in", lines), "--universal"),
        *([] if may_build else ["--only-binary=:all:"]),
        *("--python", sys.executable, "--python-version", python, "--format=pylock.toml", "--output-file", output),
        # Headwater supplies the SDK itself. What an index has under that name is someone else's.
        *("--excludes", uv.file("excludes.txt", ["headwater"])),
    )
    entries = tomllib.loads(output.read_text(encoding="utf-8")).get("packages", [])
    return Lock(f">={python}", requirements, [_package(entry, uv.root, local, may_build) for entry in entries])
