"""Install conda-forge packages into a folder, on a machine that may have no conda client.

usage: conda_install.py FOLDER NAME=VERSION...

FOLDER/.installed appears once the folder is whole, so a Makefile can depend on it.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder: Path, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)
    (folder / ".installed").write_text("\n".join(specs) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print(f"Installing {' '.join(sys.argv[2:])}", file=sys.stderr)
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
