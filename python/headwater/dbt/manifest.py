"""Nodes as dbt describes them in `model`, `graph` and manifest.json."""

import contextlib
import datetime
import hashlib
from typing import Any

from headwater.dbt import properties, semantics
from headwater.dbt.configs import in_full, is_true
from headwater.dbt.files import list_at, listed, named_entries
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json


def _checksum(project: Project, node: Node) -> Json:
    if node.test or (node.code is None and node.kind != "seed"):
        return {"name": "none", "checksum": ""}
    path = project.files.root / node.place.path
    text = path.read_bytes().strip() if node.kind == "seed" else project.files.text(node.place.path).strip().encode()
    return {"name": "sha256", "checksum": hashlib.sha256(text).hexdigest()}


def _freshness(source: Node) -> Json | None:
    if (rules := source.config.get("freshness", {})) is None:
        return None
    limits = {key: {"count": None, "period": None} | (rules.get(key) or {}) for key in ("warn_after", "error_after")}
    return {**limits, "filter": rules.get("filter")}


def _config(node: Node) -> Json:
    config: Json = in_full(node.kind, node.config) | {"enabled": node.is_enabled, "tags": node.tags}
    if node.kind == "source":
        config["freshness"] = _freshness(node)
    for key in {"pre-hook", "post-hook"} & set(config):
        config[key] = [
            {"sql": str(hook), "transaction": True, "index": None} | (hook if isinstance(hook, dict) else {})
            for hook in config[key]
        ]
    return config


def _constraints(holder: Json, **more: Any) -> list[Json]:
    blank = {"type": None, "name": None, "expression": None, "warn_unenforced": True, "warn_unsupported": True}
    return [blank | {"to": None, "to_columns": []} | more | each for each in list_at(holder, "constraints")]


def _column(project: Project, node: Node, column: Json) -> Json:
    config = column.get("config") or {}
    meta = (column.get("meta") or {}) | (config.get("meta") or {})
    tags = list(dict.fromkeys([*listed(column.get("tags")), *listed(config.get("tags"))]))
    return {
        "name": column["name"],
        "description": properties.description(project, node, column),
        "meta": meta,
        "data_type": column.get("data_type"),
        "constraints": _constraints(column),
        "quote": column.get("quote"),
        "config": {"meta": meta, "tags": tags},
        "tags": tags,
        "granularity": column.get("granularity"),
        "doc_blocks": [],
    }


def _moment(written: Any) -> str | None:
    with contextlib.suppress(ValueError):
        moment = datetime.datetime.fromisoformat(str(written))
        return (moment if moment.tzinfo else moment.astimezone()).isoformat()
    return None if written is None else str(written)


def _calls(node: Node) -> Json:
    return {
        "refs": [{"name": name, "package": package, "version": v} for of, package, name, v in node.calls if not of],
        "sources": [[source, name] for source, _, name, _ in node.calls if source],
        "metrics": [],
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
        return fields | _calls(node) | {"type": written.get("type"), "meta": node.config["meta"], "tags": node.tags}
    relation = node.relation
    fields = {
        "database": relation.database,
        "schema": relation.schema,
        "relation_name": None if node.kind == "test" or relation.is_cte else str(relation),
        "columns": {each["name"]: _column(project, node, each) for each in named_entries(written, "columns")},
        "tags": node.tags,
        "meta": node.config.get("meta", {}),
        "patch_path": node.patch_path,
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
            "loaded_at_query": node.config.get("loaded_at_query"),
            "external": written.get("external"),
            "quoting": dict.fromkeys(("database", "schema", "identifier", "column")) | written["quoting"],
            "path": node.package.own_path(node.place.path),
        }
    fields |= {"alias": relation.identifier, "checksum": _checksum(project, node)}
    fields |= {"group": node.config.get("group"), "build_path": None}
    fields["docs"] = {"show": True, "node_color": None} | (node.config.get("docs") or {})
    fields["raw_code"] = node.code.text.strip() if node.code else ""
    if node.kind == "seed":
        return fields | {"root_path": str(project.files.root / node.package.folder), "depends_on": {"macros": []}}
    fields["language"] = "python" if node.is_python else "sql"
    fields |= _calls(node)
    contract = node.config.get("contract") or {}
    fields["contract"] = {"enforced": is_true(contract.get("enforced")), "alias_types": True, "checksum": None}
    if node.kind == "model":
        fields |= {"constraints": _constraints(written, columns=[]), "access": node.config.get("access")}
        fields |= {"version": node.version, "latest_version": written.get("latest_version")}
        fields["deprecation_date"] = _moment(written.get("deprecation_date"))
        fields["time_spine"] = (spine := written.get("time_spine")) and {"custom_granularities": []} | spine
    if node.test and node.subject:
        subject, arguments = node.subject, node.test["kwargs"]
        fields["test_metadata"] = node.test | {"kwargs": arguments | {"model": properties.tested_call(subject)}}
        fields["column_name"] = arguments.get("column_name")
        fields["attached_node"] = None if subject.kind == "source" else subject.id
        fields["file_key_name"] = f"{subject.kind}s.{subject.source_name or subject.name}"
    return fields


def entry(project: Project, node: Node) -> Json:
    own_path = node.package.own_path(node.place.path)
    sources_first = sorted(node.parents, key=lambda parent: parent.kind != "source")
    parents: Any = {"depends_on": {"nodes": [parent.id for parent in sources_first], "macros": node.macros_called}}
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
        **({} if node.kind == "unit_test" else {"unrendered_config": node.written_config}),
        **({} if node.kind == "source" else parents),
        **_own_fields(project, node),
    }


def graph(project: Project) -> Json:
    if project.graph is None:
        project.graph = {
            "nodes": {node.id: entry(project, node) for node in project.enabled("model", "seed", "snapshot", "test")},
            "sources": {node.id: entry(project, node) for node in project.enabled("source")},
            "exposures": {node.id: entry(project, node) for node in project.exposures},
            "functions": {},
        }
        for section, kind in properties.SEMANTICS.items():
            found = [node for node in project.semantics if node.kind == kind]
            project.graph[section] = {node.id: semantics.entry(project, node) for node in found}
    return project.graph
