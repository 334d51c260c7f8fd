"""Fail where a folder includes from a later one, where the parts of one include each other in a circle, or where
duckdb.h is seen outside src/duck.

usage: check_layers.py SRC FOLDER...
"""

import graphlib
import re
import sys
from pathlib import Path

ORDERED_INSIDE = ["analysis"]


def circles(src: Path, layer: str) -> list[str]:
    """Among the layer's subfolders, and among its modules. A module is a header with its source file."""
    found = []
    for pattern in (r"[^/.]+", r"[^.]+"):
        needs: dict[str, set[str]] = {}
        for path in (src / layer).rglob("*.[ch]pp"):
            own = re.findall(pattern, str(path.relative_to(src / layer)))[0]
            included = re.findall(rf'^#include "{layer}/({pattern})', path.read_text(), flags=re.M)
            needs.setdefault(own, set()).update(set(included) - {own})
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            found.append(f"{src / layer}: these include each other: {' <- '.join(error.args[1])}")
    return found


def violations(src: Path, layers: list[str]) -> list[str]:
    found = [circle for layer in ORDERED_INSIDE for circle in circles(src, layer)]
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
