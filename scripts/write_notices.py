"""Gather the licences of what the program bundles or links statically; cmake/Program.cmake is the caller.

usage: write_notices.py OUTPUT BUILD_DIR ENGINE_DIR SHARED_LIBRARY...
"""

import getpass
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fetch_engine import PINS, download

ROOT = Path(__file__).resolve().parent.parent
COMMON_LICENSES = Path("/usr/share/common-licenses")

# What DuckDB's makers link in, and whose text no package of theirs has, with a small Debian package that has it.
LINKED = {
    "ICU, inside DuckDB": "icu-devtools",
    "jemalloc, inside DuckDB and its extensions": "libjemalloc2",
    "RE2, inside DuckDB and its extensions": "libre2-9",
    "CRoaring, inside ducklake": "libroaring-dev",
    "SQLite, inside sqlite_scanner": "libsqlite3-0",
    "libpq, inside postgres_scanner": "libpq5",
    "MariaDB Connector/C, inside mysql_scanner": "libmariadb3",
    "curl, inside httpfs": "curl",
    "OpenSSL, inside httpfs, mysql_scanner and postgres_scanner": "openssl",
    "zlib, inside excel, httpfs and mysql_scanner": "zlib1g",
    "Expat, inside excel": "libexpat1",
}

Notice = tuple[str, str]


def duckdb_vendored() -> Iterator[Notice]:
    """DuckDB's packages carry only its own licence, so these are the notices in the source of its `third_party`."""
    pin = json.loads(PINS.read_text())["header"]
    found: dict[str, dict[str, str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        archive = download(["npm", "pack", "--ignore-scripts", pin["npm"]], pin["sha256"], Path(scratch))
        with tarfile.open(archive) as tar:
            for member in tar:
                library = re.search(r"/third_party/([^/]+)/", member.name)
                if not library or not (file := tar.extractfile(member)):
                    continue
                head = file.read(20_000).decode(errors="replace")
                for comment in re.findall(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", head, re.DOTALL | re.MULTILINE):
                    if re.search(r"copyright|licen[sc]e", comment, re.IGNORECASE):
                        # Of those that differ only in their years and layout, one is enough.
                        found.setdefault(library[1], {}).setdefault(re.sub(r"[\W\d]", "", comment), comment)
                        break
    for name, comments in sorted(found.items()):
        yield f"{name}, inside DuckDB", "\n\n".join(comments.values())


def unpack(package: str, folder: Path) -> None:
    """It needs no privileges. Where the system's lists of packages are absent or stale, it gets its own."""
    lists = folder / "lists"
    own = ["-o", "Debug::NoLocking=1", "-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={folder}"]

    def apt(*arguments: str) -> bool:
        command = ["apt-get", "-qq", "-o", f"APT::Sandbox::User={getpass.getuser()}", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0

    if not apt("download", package):
        if not lists.exists():
            (lists / "partial").mkdir(parents=True)
            apt(*own, "update")
        apt(*own, "download", package)
    for archive in folder.glob(f"{package}_*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)


def linked() -> Iterator[Notice]:
    with tempfile.TemporaryDirectory() as scratch:
        for library, package in LINKED.items():
            file = Path("/usr/share/doc", package, "copyright")
            if not file.is_file() and shutil.which("apt-get"):
                unpack(package, Path(scratch))
                file = scratch / file.relative_to("/")
            if file.is_file():
                yield library, file.read_text(errors="replace")
            else:
                warn_of_missing(library)
                yield library, "The build did not find this text. NOTICE.md names the licence, and where it is."


def warn_of_missing(library: str) -> None:
    print(f"warning: no licence was found for {library}; add it before you publish", file=sys.stderr)


def debian_package(library: Path) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    owner = subprocess.run(["dpkg-query", "-S", f"*/{library.resolve().name}"], capture_output=True, text=True)
    return owner.stdout.partition(":")[0] or None


def libraries(build: Path, shared: list[Path]) -> Iterator[Notice]:
    """From the same three places as in cmake/Dependencies.cmake."""
    packages = set((ROOT / "scripts/libraries.txt").read_text().split())
    for library in shared:
        if package := debian_package(library):
            packages.add(package)
        elif not library.is_relative_to(build):
            warn_of_missing(library.name)
    files = [Path("/usr/share/doc", package, "copyright") for package in sorted(packages)]
    files += sorted(build.glob("debian/usr/share/doc/*/copyright"))
    files += sorted(file for name in ("LICEN[SC]E*", "COPYING") for file in build.glob(f"_deps/*-src/{name}"))
    for file in files:
        if file.is_file():
            yield file.parent.name, file.read_text(errors="replace")


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    output, build, engine, *shared = map(Path, sys.argv[1:])
    notices = [
        ("DuckDB and its extensions", (engine / "LICENSE").read_text()),
        *duckdb_vendored(),
        *linked(),
        *libraries(build, [library for library in shared if library.name != "libduckdb.so"]),
        *json.loads((build / "web/licenses.json").read_text()).items(),
        *json.loads((build / "lib/headwater/languages/licenses.json").read_text()).items(),
    ]
    # NOTICE.md names the first two, and Debian's files refer to such texts without quoting them.
    cited = {"Apache-2.0", "LGPL-2.1"}.union(*(re.findall(r"common-licenses/([\w.-]*\w)", t) for _, t in notices))
    notices += [(n, (COMMON_LICENSES / n).read_text()) for n in sorted(cited) if (COMMON_LICENSES / n).is_file()]
    owners: dict[str, list[str]] = {}
    for name, text in notices:
        owners.setdefault(text.strip(), []).append(name)
    output.parent.mkdir(parents=True, exist_ok=True)
    rule = "=" * 79
    sections = (f"{rule}\n{'; '.join(names)}\n{rule}\n\n{text}\n\n" for text, names in owners.items())
    output.write_text("".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
