"""Nodes as dbt describes them in `model`, `graph` and manifest.json."""

import hashlib
import os
from typing import Any

from headwater.dbt import properties
from headwater.dbt.configs import is_true
from headwater.dbt.files import list_at, listed, named_entries, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json


def _checksum(project: Project, node: Node) -> Json:
    if node.test or (node.code is None and node.kind != "seed"):
        return {"name": "none", "checksum": ""}
    path = project.files.root / node.place.path
    text = path.read_bytes().strip() if node.kind == "seed" else project.files.text(node.place.path).strip().encode()
    return {"name": "sha256", "checksum": hashlib.sha256(text).hexdigest()}


def _freshness(source: Node) -> Json:
    rules = source.config.get("freshness") or {}
    limits = {key: {"count": None, "period": None} | (rules.get(key) or {}) for key in ("warn_after", "error_after")}
    return {**limits, "filter": rules.get("filter")}


def _config(node: Node) -> Json:
    config: Json = dict(node.config) | {"enabled": node.is_enabled, "tags": node.tags}
    if node.kind == "source":
        config["freshness"] = _freshness(node)
    for key in {"pre-hook", "post-hook"} & set(config):
        config[key] = [
            hook if isinstance(hook, dict) else {"sql": str(hook), "transaction": True} for hook in config[key]
        ]
    return config


def _columns(project: Project, node: Node) -> Json:
    return {
        column["name"]: {
            "name": column["name"],
            "description": properties.description(project, node, column),
            "meta": column.get("meta") or (column.get("config") or {}).get("meta") or {},
            "data_type": column.get("data_type"),
            "constraints": list_at(column, "constraints"),
            "quote": column.get("quote"),
            "tags": listed(column.get("tags")),
        }
        for column in named_entries(node.properties, "columns")
    }


def _own_fields(project: Project, node: Node) -> Json:
    written = node.properties
    fields: Json
    if node.kind == "unit_test":
        return {
            "model": written.get("model"),
            "given": written.get("given") or [],
            "expect": written.get("expect") or {},
        }
    if node.kind == "exposure":
        owner = {"name": None, "email": None} | dict(written.get("owner") or {})
        fields = {key: written.get(key) for key in ("label", "maturity", "url")} | {"owner": owner}
        return fields | {
            "type": written.get("type"),
            "meta": written.get("meta") or {},
            "tags": listed(written.get("tags")),
        }
    relation = node.relation
    fields = {
        "database": relation.database,
        "schema": relation.schema,
        "relation_name": None if node.kind == "test" or relation.is_cte else str(relation),
        "columns": _columns(project, node),
        "tags": node.tags,
        "meta": node.config.get("meta", {}),
    }
    if node.kind == "source":
        source = written["source"]
        return fields | {
            "freshness": _freshness(node),
            "source_meta": source.get("meta") or {},
            "source_name": node.source_name,
            "source_description": properties.description(project, node, source),
            "loader": source.get("loader", ""),
            "identifier": relation.identifier,
            "loaded_at_field": node.config.get("loaded_at_field"),
        }
    fields |= {"alias": relation.identifier, "checksum": _checksum(project, node)}
    described_in = place_of(written)
    fields["patch_path"] = (
        described_in and f"{node.package.name}://{os.path.relpath(described_in.path, node.package.folder)}"
    )
    fields["raw_code"] = node.code.text.strip() if node.code else ""
    if node.kind == "seed":
        return fields | {"root_path": str(project.files.root / node.package.folder), "depends_on": {"macros": []}}
    fields["language"] = "python" if node.is_python else "sql"
    fields["refs"] = [
        {"name": name, "package": package, "version": v} for source, package, name, v in node.calls if not source
    ]
    fields["sources"] = [[source, name] for source, _, name, _ in node.calls if source]
    if node.kind == "model":
        fields |= {"constraints": list_at(written, "constraints"), "deprecation_date": written.get("deprecation_date")}
        fields |= {"version": node.version, "latest_version": written.get("latest_version")}
        fields |= {"access": node.config.get("access"), "group": node.config.get("group")}
        fields["contract"] = {"enforced": is_true((node.config.get("contract") or {}).get("enforced"))}
    if node.test and node.subject:
        fields |= {"test_metadata": node.test, "column_name": node.test["kwargs"].get("column_name")}
        fields["attached_node"] = None if node.subject.kind == "source" else node.subject.id
    return fields


def entry(project: Project, node: Node) -> Json:
    own_path = os.path.relpath(node.place.path, node.package.folder)
    parents: Any = {"depends_on": {"nodes": [parent.id for parent in node.parents], "macros": []}}
    return {
        "resource_type": node.kind,
        "unique_id": node.id,
        "name": node.name,
        "package_name": node.package.name,
        "path": own_path.partition("/")[2],
        "original_file_path": own_path,
        "fqn": node.fqn,
        "description": properties.description(project, node, node.properties),
        "config": _config(node),
        **({} if node.kind == "source" else parents),
        **_own_fields(project, node),
    }


def graph(project: Project) -> Json:
    if project.graph is None:
        project.graph = {
            "nodes": {node.id: entry(project, node) for node in project.enabled("model", "seed", "snapshot", "test")},
            "sources": {node.id: entry(project, node) for node in project.enabled("source")},
            "exposures": {node.id: entry(project, node) for node in project.exposures},
            **{section: {} for section in ("metrics", "groups", "semantic_models", "saved_queries")},
        }
    return project.graph
