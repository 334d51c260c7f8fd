"""Bundle the runner of TypeScript models; cmake/Languages.cmake is the caller.

usage: build_runner.py SOURCE OUTPUT

OUTPUT gets the bundles, and licenses.json, with the licence of each package that they may hold.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from build_web import licenses


def main() -> None:
    source, output = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "runner")
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("node_modules", "dist"))
        # The linters are its dev dependencies. The bundler is an optional one, and none of it is bundled.
        install = ["ci", "--omit=dev", "--include=optional", "--prefer-offline", "--no-audit", "--no-fund"]
        for command in (install, ["run", "--silent", "build"]):
            subprocess.run(["npm", "--loglevel=error", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        shutil.copytree(folder / "dist", output, dirs_exist_ok=True)
        bundled = {name: text for name, text in licenses(folder).items() if "esbuild" not in name}
        (output / "licenses.json").write_text(json.dumps(bundled))


if __name__ == "__main__":
    main()
