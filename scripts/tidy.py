"""Run clang-tidy on each unit of a build that has not already passed exactly as it is now.

usage: tidy.py BUILD_DIR CACHE_DIR JOBS

A pass is remembered in CACHE_DIR under a hash of the tool's version and settings, the compile command, and every file
that the source includes. Paths are hashed relative to the working directory, so checkouts share their passes.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
SCAN = "clang-scan-deps-22"


def portable(text: str) -> bytes:
    return text.replace(os.getcwd(), ".").encode() + b"\0"


@functools.cache
def file_hash(path: str) -> bytes:
    return portable(os.path.normpath(path)) + hashlib.sha256(Path(path).read_bytes()).digest()


def included_files(entries: list[dict[str, str]], jobs: int) -> dict[str, list[str]]:
    """What each source reads, itself included. A source that cannot be preprocessed is absent."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(entries, database)
        database.flush()
        command = [SCAN, "-compilation-database", database.name, "-format=experimental-full", "-j", str(jobs)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    units = json.loads(output)["translation-units"]
    return {command["input-file"]: command["file-deps"] for unit in units for command in unit["commands"]}


def fingerprints(build: Path, sources: list[str], jobs: int) -> dict[str, str]:
    entries = [entry for entry in json.loads((build / "compile_commands.json").read_text()) if entry["file"] in sources]
    commands = {entry["file"]: entry["command"] for entry in entries}
    tool = subprocess.check_output([TIDY, "--version"]) + Path(".clang-tidy").read_bytes()
    return {
        source: hashlib.sha256(b"".join([tool, portable(commands[source]), *map(file_hash, files)])).hexdigest()
        for source, files in included_files(entries, jobs).items()
    }


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    build, passes, jobs = Path(sys.argv[1]), Path(sys.argv[2], "tidy"), int(sys.argv[3])
    compiled = [entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())]
    written = [Path.cwd() / "src", Path.cwd() / "tests", build.resolve() / "units"]
    sources = [file for file in compiled if any(map(Path(file).is_relative_to, written))]
    passes.mkdir(parents=True, exist_ok=True)
    known = fingerprints(build, sources, jobs)

    def check(source: str) -> bool:
        command = [TIDY, "-p", str(build), "--quiet", "--config-file=.clang-tidy", source]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return False
        # An edit during the run must not lend this pass to the text that was hashed.
        file_hash.cache_clear()
        if source in known and fingerprints(build, [source], 1).get(source) == known[source]:
            (passes / known[source]).touch()
        return True

    due = [source for source in sources if source not in known or not (passes / known[source]).exists()]
    with ThreadPoolExecutor(jobs) as pool:
        failed = list(pool.map(check, due)).count(False)
    print(f"clang-tidy: {len(due)} checked, {failed} with findings, {len(sources) - len(due)} unchanged since a pass")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
