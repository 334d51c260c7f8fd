"""manifest.json and run_results.json, for the tools that read dbt's."""

import datetime
import json
import os
import tempfile
from pathlib import Path

from headwater.dbt import manifest
from headwater.dbt.base_names import DBT_VERSION
from headwater.dbt.export import LakeNames
from headwater.dbt.nodes import Node, Project
from headwater.dbt.parsing import BUILT
from headwater.dbt.plain import render_plain
from headwater.dbt.problems import Json, Problem
from headwater.dbt.properties import SEMANTICS

_NODE_STATUS = {"built": "success", "skipped": "success", "failed": "error", "blocked": "skipped"}
_TEST_STATUS = {"passed": "pass", "failed": "fail", "warned": "warn", "skipped": "skipped"}


def _metadata(project: Project, schema: str) -> Json:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "invocation_id": project.invocation_id,
        "env": {"generated_by": "headwater"},
    }


def _compiled(project: Project, node: Node) -> Json:
    text = node.compiled
    if text is None and node.plain is not None and node.code and not node.is_broken:
        text = render_plain(node.code.text, lambda call: str(project.resolve(node.package, call).relation))
    return {} if text is None or node.kind == "seed" else {"compiled": True, "compiled_code": text}


def _macros(project: Project) -> Json:
    found = {}
    for package, macros in project.macros.items():
        for name, block in macros.items():
            id, path = (
                f"macro.{package}.{name}",
                os.path.relpath(block.whole.place.path, project.packages[package].folder),
            )
            found[id] = {"name": name, "resource_type": "macro", "package_name": package, "unique_id": id}
            found[id] |= {"path": path, "original_file_path": path, "macro_sql": block.whole.text}
    return found


def manifest_document(project: Project) -> Json:
    graph = manifest.graph(project)
    nodes = {}
    for node in project.enabled(*BUILT, "test"):
        nodes[node.id] = graph["nodes"][node.id] | _compiled(project, node)
        nodes[node.id]["depends_on"] = nodes[node.id]["depends_on"] | {
            "macros": list(dict.fromkeys(node.macros_called + node.macros_used))
        }
    linked = [*project.enabled(*BUILT, "test", "unit_test", "source"), *project.exposures]
    children: dict[str, list[str]] = {node.id: [] for node in linked}
    for node in linked:
        for parent in node.parents:
            children[parent.id].append(node.id)
    return graph | {
        "metadata": _metadata(project, "manifest/v12") | {"project_name": project.root.name, "adapter_type": "duckdb"},
        "nodes": nodes,
        "macros": _macros(project),
        "unit_tests": {node.id: manifest.entry(project, node) for node in project.enabled("unit_test")},
        "parent_map": {node.id: [parent.id for parent in node.parents] for node in linked},
        "child_map": children,
        **{section: {} for section in ("docs", "selectors", "disabled", "group_map", *SEMANTICS)},
    }


def results_of(project: Project, outcomes: list[Json]) -> list[tuple[Node, Json]]:
    names = LakeNames(project)
    built = {tuple(names.of(node)): node for node in project.enabled(*BUILT)}
    tests = {node.name: node for node in project.enabled("test", "unit_test")}
    results = []
    for outcome in outcomes:
        node = tests.get(outcome["test"]) if outcome["test"] else built.get(tuple(outcome["node"]))
        if node is None:
            continue
        is_kept = not outcome["test"] and outcome["status"] == "skipped"
        result = {
            "unique_id": node.id,
            "status": (_TEST_STATUS if outcome["test"] else _NODE_STATUS)[outcome["status"]],
            "message": outcome["message"] or ("up to date" if is_kept else None),
            "failures": outcome["rows"] if outcome["test"] else None,
            "adapter_response": {}
            if outcome["test"] or outcome["rows"] is None
            else {"rows_affected": outcome["rows"]},
            "execution_time": outcome["seconds"],
            "thread_id": "main",
            "timing": [],
            "relation_name": None if outcome["test"] else str(node.relation),
        }
        results.append((node, {"compiled": None, "compiled_code": None} | result | _compiled(project, node)))
    return results


def _write(path: Path, document: Json) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, path.name).write_text(json.dumps(document, default=str), encoding="utf-8")
            os.replace(Path(scratch, path.name), path)
    except OSError as error:
        raise Problem(f"{path} cannot be written: {error.strerror}", kind="project") from None


def write_artifacts(project: Project, command: str, outcomes: list[Json], folder: str) -> None:
    usual = os.environ.get("DBT_TARGET_PATH") or str(project.root.file.get("target-path", "target"))
    place = project.files.root / (folder or project.root.path(usual))
    _write(place / "manifest.json", manifest_document(project))
    if command == "compile":
        return
    elapsed = datetime.datetime.now(datetime.timezone.utc) - project.started_at
    document = {
        "metadata": _metadata(project, "run-results/v6"),
        "results": [result for _, result in results_of(project, outcomes)],
        "elapsed_time": max(elapsed.total_seconds(), sum(outcome["seconds"] for outcome in outcomes)),
        "args": {"which": command},
    }
    _write(place / "run_results.json", document)
