"""The runtimes of TypeScript models, and `tsc`, as mk/scripts.mk installs them."""

import os
import re
import subprocess

from servers import CACHE, ROOT

# None of them may report anything to its makers.
os.environ |= {"DO_NOT_TRACK": "1", "DENO_NO_UPDATE_CHECK": "1"}


def runtime(name):
    """`node` is the system's, and `newer-node` one that has `registerHooks`."""
    if name == "node":
        return name
    versions = re.findall(r"^\w+_VERSION := (\S+)", (ROOT / "mk/scripts.mk").read_text(), re.MULTILINE)
    program = CACHE / f"runtimes-{'-'.join(versions)}/bin" / name.removeprefix("newer-")
    assert program.exists(), f"{name} is not installed: run `make test`"
    return str(program)


def tsc(project):
    """What it finds wrong in the models, by its tsconfig.json or else under `--strict`."""
    program = ROOT / "src/run/languages/typescript/runner/node_modules/.bin/tsc"
    flags = ["--noEmit", "--strict", "--target", "es2022", "--lib", "es2022", "--module", "preserve"]
    files = sorted(str(path.relative_to(project.root)) for path in project.root.glob("models/**/*.ts"))
    arguments = [] if (project.root / "tsconfig.json").exists() else [*flags, "headwater.d.ts", *files]
    result = subprocess.run([program, *arguments], cwd=project.root, capture_output=True, text=True)
    assert (result.returncode == 0) == (result.stdout == ""), result.stderr
    return result.stdout
