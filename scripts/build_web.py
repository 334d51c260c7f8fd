"""Build web/ into one HTML file; src/serve/layer.cmake is the caller.

usage: build_web.py OUTPUT CACHE

The page is kept in CACHE under a hash of its sources, so that checkouts share it and npm runs only for new ones.
licenses.json, beside OUTPUT, gets the licence of each package that the page may hold.
"""

import fcntl
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WEB = Path(__file__).resolve().parent.parent / "web"


def sources() -> list[Path]:
    return sorted(path.relative_to(WEB) for path in [*WEB.iterdir(), *(WEB / "src").rglob("*")] if path.is_file())


def fingerprint(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(bytes(file) + b"\0" + hashlib.sha256((WEB / file).read_bytes()).digest())
    return digest.hexdigest()[:32]


def licenses(folder: Path) -> dict[str, str]:
    texts = {}
    for path, package in json.loads((folder / "package-lock.json").read_text())["packages"].items():
        if path and not package.get("dev") and not package.get("devOptional"):
            found = [file.read_text() for file in sorted((folder / path).glob("[Ll][Ii][Cc][Ee][Nn]*"))]
            texts[path.rpartition("node_modules/")[2]] = "\n".join(found) or package["license"]
    return texts


def build(files: list[Path], page: Path) -> None:
    if not shutil.which("npm"):
        sys.exit("Building the explorer needs Node.js 18 or later, with npm.")
    with tempfile.TemporaryDirectory(dir=page.parent) as folder:
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(WEB / file, folder / file)
        for command in (["ci", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"], ["run", "build"]):
            subprocess.run(["npm", "--loglevel=error", *command], cwd=folder, check=True)
        page.with_suffix(".json").write_text(json.dumps(licenses(Path(folder))))
        Path(folder, "dist/index.html").replace(page)


def main() -> None:
    output, cache = map(Path, sys.argv[1:])
    files = sources()
    page = cache / "web" / f"{fingerprint(files)}.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    with (page.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not page.exists() or not page.with_suffix(".json").exists():
            build(files, page)
    output.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(page, output)
    shutil.copyfile(page.with_suffix(".json"), output.with_name("licenses.json"))


if __name__ == "__main__":
    main()
