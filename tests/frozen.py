"""Projects and lakes as earlier versions left them."""

import json
import tarfile

from harness import ROOT, Project

FORMATS = ROOT / "tests/fixtures/formats"


def unpacked(name, folder):
    with tarfile.open(FORMATS / name) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder)
    return Project(folder)


def contents(project, *queries):
    """Each query's rows as lists of text, in order."""
    parts = (
        f"(select to_json(list([*columns(*)] order by [*columns(*)])) from (select columns(*)::varchar from ({q})))"
        for q in queries
    )
    (row,) = project.rows("select " + ", ".join(f"{part}::varchar as q{i}" for i, part in enumerate(parts)))
    return [[" ".join(value or "-" for value in values) for values in json.loads(rows)] for rows in row]
