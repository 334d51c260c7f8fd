"""Writes the parts of dbt's manifest.json and catalog.json that Headwater reads."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]
QUOTES = {"snowflake": "", "bigquery": "`", "databricks": "`"}


class Manifest:
    """In SQL, `{name}` stands for `ref()` or `source()` of the node that was added under that name."""

    def __init__(self, folder: Path, adapter: str = "duckdb") -> None:
        self.path = folder / "manifest.json"
        self.adapter = adapter
        self.nodes: dict[str, Json] = {}
        self.catalog: Json = {}

    def add(self, kind: str, name: str, columns: Mapping[str, str] | None = None, **fields: Any) -> Json:
        """`columns` go into the catalog, and `documented` ones into YAML."""
        node: Json = {
            "resource_type": kind,
            "unique_id": f"{kind}.shop.{name}",
            "package_name": "shop",
            "name": name,
            "database": "db",
            "schema": "raw" if kind == "source" else "main",
            "original_file_path": f"{kind}s/{name}.{'csv' if kind == 'seed' else 'sql'}",
            "columns": {c: {"name": c, "description": f"About {c}."} for c in fields.pop("documented", [])},
            "config": {},
        } | fields
        identifier = node.setdefault("identifier" if kind == "source" else "alias", node["name"])
        quote = QUOTES.get(self.adapter, '"')
        parts = (node["database"], node["schema"], identifier)
        quoted = ".".join(quote + str(part).replace('"', '""') + quote for part in parts)
        node.setdefault("relation_name", None if node["config"].get("materialized") == "ephemeral" else quoted)
        self.nodes[name] = node
        if columns:
            listed = {c: {"name": c, "type": kind, "index": i} for i, (c, kind) in enumerate(columns.items())}
            self.catalog[node["unique_id"]] = {"columns": listed}
        return node

    def source(self, name: str, columns: Mapping[str, str] | None = None, **fields: Any) -> Json:
        return self.add("source", name, columns, source_name="app", **fields)

    def model(self, name: str, sql: str, parents: Sequence[str] = (), kind: str = "model", **fields: Any) -> Json:
        node = self.add(kind, name, **fields)
        node["config"] = {"materialized": "table" if kind == "model" else kind} | node["config"]
        used = list(parents)

        def render(match: re.Match[str]) -> str:
            if match[1] not in self.nodes:
                return match[0]
            used.append(match[1])
            parent = self.nodes[match[1]]
            return parent["relation_name"] or f"__dbt__cte__{parent['alias']}"

        node["compiled_code"] = re.sub(r"\{([^{}]+)\}", render, sql)
        node["depends_on"] = {"nodes": [self.nodes[parent]["unique_id"] for parent in used if parent != name]}
        return node

    def write(self) -> Path:
        metadata = {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "dbt_version": "1.11.0",
            "project_name": "shop",
            "adapter_type": self.adapter,
        }
        document: Json = {"metadata": metadata, "nodes": {}, "sources": {}}
        for node in self.nodes.values():
            document["sources" if node["resource_type"] == "source" else "nodes"][node["unique_id"]] = node
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(document))
        if self.catalog:
            sources = {key: value for key, value in self.catalog.items() if key.startswith("source.")}
            nodes = {key: value for key, value in self.catalog.items() if key not in sources}
            self.path.with_name("catalog.json").write_text(json.dumps({"nodes": nodes, "sources": sources}))
        return self.path
