"""headwater.lock."""

import json
import re
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from headwater.packages.tools import Refusal

FORMAT = 1
REMAKE = "restore it from version control, or write it anew with `headwater install --upgrade`"
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
"""JSON can spell these, and no path or UTF-8 file holds them."""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    marker: str = ""
    path: str = ""
    """Of a local wheel or folder, as `packages:` has it."""
    url: str = ""
    """Only where a requirement names one. That of a Git repository ends in a commit, and stands for the hashes."""
    source_sha256: str = ""
    """Of a folder's files. It has no `wheels`, since each machine builds its own."""
    wheels: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file, by name."""
    sdist: dict[str, str] = field(default_factory=dict)
    """Likewise for its source distribution. Only a connection's own environment may build one."""

    @property
    def is_from_git(self) -> bool:
        return re.fullmatch(r"git\+[^#]+@[0-9a-f]{40}(#.*)?", self.url) is not None

    def __str__(self) -> str:
        return f"`{self.name}` {self.version}"


@dataclass(frozen=True)
class Lock:
    requires_python: str
    """Markers and versions were chosen for these Pythons alone, as `>=3.11`."""
    requirements: list[str]
    packages: list[Package]
    environments: list["Lock"] = field(default_factory=list)
    """Those that connections have to themselves."""

    def covers_this_python(self) -> bool:
        return sys.version_info[:2] >= tuple(map(int, self.requires_python.removeprefix(">=").split(".")))

    def document(self) -> dict[str, Any]:
        packages = [{key: value for key, value in asdict(package).items() if value} for package in self.packages]
        document = {"requires_python": self.requires_python, "requirements": self.requirements, "packages": packages}
        return document | ({"environments": [own.document() for own in self.environments]} if self.environments else {})

    def text(self) -> str:
        return json.dumps({"format": FORMAT, **self.document()}, indent=2, ensure_ascii=False) + "\n"


def _text(value: Any, pattern: str, what: str) -> str:
    """Each value ends up in a requirements file, where a line break or a dash could start an option."""
    if not isinstance(value, str) or not re.fullmatch(pattern, value) or _UNWRITABLE.search(value):
        raise ValueError(f"{value!r} is not {what}")
    return value


def _package(entry: dict[str, Any], may_build: bool) -> Package:
    package = Package(
        name=_text(entry["name"], r"\w[\w.-]*", "a package's name"),
        version=_text(entry["version"], r"\w[\w.!+-]*", "a version"),
        marker=_text(entry.get("marker", ""), r"(?!.* -)[^\r\n#]*", "a marker"),
        path=_text(entry.get("path", ""), r".*", "a path"),
        url=_text(entry.get("url", ""), r"\S*", "a URL"),
        source_sha256=_text(entry.get("source_sha256", ""), r"([0-9a-f]{64})?", "a SHA-256"),
        wheels={
            _text(name, r"[\w.!+]+(-[\w.!+]+){4,5}\.whl", "a wheel's name"): _text(
                digest, r"[0-9a-f]{64}", f"a SHA-256, for {name}"
            )
            for name, digest in entry.get("wheels", {}).items()
        },
        sdist={
            _text(name, r"\w[\w.!+-]*", "a file's name"): _text(digest, r"[0-9a-f]{64}", f"a SHA-256, for {name}")
            for name, digest in (entry.get("sdist", {}) if may_build else {}).items()
        },
    )
    is_built = package.sdist or (package.path and package.source_sha256) or (may_build and package.is_from_git)
    if not package.wheels and not is_built:
        raise ValueError(f"{package} has no wheels")
    return package


def _lock(document: dict[str, Any], may_build: bool) -> Lock:
    return Lock(
        _text(document["requires_python"], r">=[0-9]{1,4}\.[0-9]{1,4}", "a range of Pythons"),
        [_text(text, r".+", "a requirement") for text in document["requirements"]],
        [_package(entry, may_build) for entry in document["packages"]],
        [_lock(own, may_build=True) for own in document.get("environments", [])],
    )


def read_lock(path: Path) -> Lock:
    """The program has refused a newer format already."""
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"{document['format']!r} is not a format")
        return _lock(document, may_build=False)
    except KeyError as error:
        raise Refusal("lock", f"{path.name} is damaged: the key {error} is missing", help=REMAKE) from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal("lock", f"{path.name} is damaged: {error}", help=REMAKE) from None
