"""Fail where a folder includes from a later one, or where duckdb.h is seen outside src/duck.

usage: check_layers.py SRC FOLDER...
"""

import re
import sys
from pathlib import Path


def violations(src: Path, layers: list[str]) -> list[str]:
    found = []
    for depth, layer in enumerate(layers):
        for path in sorted((src / layer).rglob("*.[ch]pp")):
            text = path.read_text()
            for folder in re.findall(r'^#include "([^"/]+)/', text, flags=re.M):
                if folder not in layers[: depth + 1]:
                    found.append(f"{path}: {layer}/ may not include from {folder}/")
            if layer != "duck" and re.search(r"^#include .duckdb\.h", text, flags=re.M):
                found.append(f"{path}: only duck/ may include duckdb.h")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]), sys.argv[2:])) or None)
