"""Download DuckDB and its extensions as pins.json names them, and verify each checksum.

usage: fetch_engine.py CACHE_DIR

Prints the folder that holds include/duckdb.h, libduckdb.so and extensions/. The folder is named
after the pins and appears only when whole, so checkouts can share CACHE_DIR.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

PINS = Path(__file__).resolve().parent.parent / "pins.json"


def download(command: list[str], sha256: str, scratch: Path) -> Path:
    """Run a package client in an empty folder and return the one file that it leaves."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    # pip's build isolation hides pip itself through these two variables.
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    try:
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is needed to download DuckDB: run scripts/setup.sh")
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(command)}` failed:\n{error.stderr}")
    (archive,) = folder.iterdir()
    found = hashlib.sha256(archive.read_bytes()).hexdigest()
    if found != sha256:
        sys.exit(f"{archive.name} has SHA-256 {found}, but pins.json expects {sha256}")
    return archive


def from_npm(pin: dict[str, str], members: dict[str, Path], scratch: Path) -> None:
    archive = download(["npm", "pack", "--ignore-scripts", pin["npm"]], pin["sha256"], scratch)
    with tarfile.open(archive) as tar:
        for member, destination in members.items():
            content = tar.extractfile(f"package/{member}")
            if content is None:
                sys.exit(f"{member} in {archive.name} is not a file")
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.write_bytes(content.read())


def pip() -> list[str]:
    """This interpreter's pip, or the one on PATH where the environment was made without one."""
    own = [sys.executable, "-I", "-m", "pip"]
    works = subprocess.run([*own, "--version"], capture_output=True, check=False).returncode == 0
    return own if works else [shutil.which("pip3") or "pip"]


def fetch(destination: Path, scratch: Path) -> None:
    pins = json.loads(PINS.read_text())
    machine = platform.machine()
    if platform.system() != "Linux" or machine not in pins["library"]:
        sys.exit(f"Headwater builds on Linux for {' and '.join(pins['library'])}, not here")
    header = {"src/duckdb/src/include/duckdb.h": destination / "include/duckdb.h"}
    from_npm(pins["header"], header, scratch)
    library = {"libduckdb.so": destination / "libduckdb.so", "LICENSE": destination / "LICENSE"}
    from_npm(pins["library"][machine], library, scratch)
    (destination / "extensions").mkdir()
    command = [*pip(), "download", "--no-deps", "--only-binary", ":all:"]
    for name, checksums in pins["extensions"].items():
        package = f"duckdb-extension-{name}=={pins['duckdb']}"
        file = f"{name}.duckdb_extension"
        with zipfile.ZipFile(download([*command, package], checksums[machine], scratch)) as wheel:
            content = wheel.read(f"duckdb_extension_{name}/extensions/v{pins['duckdb']}/{file}")
        (destination / "extensions" / file).write_bytes(content)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    cache = Path(sys.argv[1]).resolve()
    engine = cache / f"engine-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]}"
    if not engine.exists():
        print("Downloading DuckDB and its extensions", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetch(Path(scratch, "engine"), Path(scratch))
            if not engine.exists():
                Path(scratch, "engine").rename(engine)
    print(engine)


if __name__ == "__main__":
    main()
