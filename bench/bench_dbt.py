"""Column lineage of a dbt manifest, against sqlglot's over the same models."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from dbt_manifest import Manifest
from generate_project import REFERENCE, SOURCE_COLUMNS, SOURCE_KEYS, SQL_TYPES, Generator
from measure import PROGRAM, Sample, options, report_memory, report_speedup, side_by_side, timed
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema


def write_manifest(folder: Path, models: int, catalog: bool) -> Path:
    manifest = Manifest(folder)
    sources = [f"src_{i:03d}" for i in range(max(1, models // 20))]
    columns = dict.fromkeys(SOURCE_KEYS, "bigint") | {c.name: SQL_TYPES[c.kind] for c in SOURCE_COLUMNS}
    for source in sources:
        manifest.source(source, columns if catalog else None)
    for model in Generator(1).models(models, sources):
        manifest.model(model.name, re.sub(REFERENCE, r"{\2}", model.sql), schema=model.schema)
    return manifest.write()


def sqlglot_lineage(path: Path) -> None:
    """Every column of every model, with each model's columns known to those that read it."""
    manifest = json.loads(path.read_text())
    catalog = json.loads(path.with_name("catalog.json").read_text())
    schema = MappingSchema(dialect="duckdb")
    for key, source in manifest["sources"].items():
        schema.add_table(source["relation_name"], dict.fromkeys(catalog["sources"][key]["columns"], "unknown"))
    for node in manifest["nodes"].values():
        columns = lineage(None, node["compiled_code"], schema=schema, dialect="duckdb", trim_selects=False, copy=False)
        schema.add_table(node["relation_name"], dict.fromkeys(columns, "unknown"))


def our_lineage(path: Path) -> Sample:
    return timed([PROGRAM, "lineage", "--json", "--dbt", path])


def main() -> None:
    parser = options(__doc__, models=1000)
    parser.add_argument("--sqlglot", type=Path, help="only run sqlglot, on this manifest")
    arguments = parser.parse_args()
    if arguments.sqlglot:
        sqlglot_lineage(arguments.sqlglot)
        return
    with tempfile.TemporaryDirectory() as folder:
        known = write_manifest(Path(folder, "known"), arguments.models, catalog=True)
        unknown = write_manifest(Path(folder, "unknown"), arguments.models, catalog=False)
        for path in (known, unknown):
            answer = subprocess.run([PROGRAM, "lineage", "--json", "--dbt", path], capture_output=True, check=True)
            coverage = json.loads(answer.stdout)["coverage"]
            if coverage["resolved"] != coverage["columns"]:
                sys.exit(f"not every column was resolved: {coverage}")
        peer, *ours = side_by_side(
            lambda: timed([sys.executable, __file__, "--sqlglot", known]),
            lambda: our_lineage(known),
            lambda: our_lineage(unknown),
            repeats=arguments.repeats,
        )
    for label, sample in zip(("with a catalog", "without a catalog"), ours, strict=True):
        what = f"`lineage --dbt`, {arguments.models:,} models, {label}"
        report_speedup(f"{what}, against sqlglot", sample, peer, 3)
        report_memory("Its memory", sample, 500)


if __name__ == "__main__":
    main()
