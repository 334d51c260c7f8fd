"""Groups, semantic models and metrics. They build nothing, but templates read them in `graph`."""

import re
from typing import Any

from headwater.dbt import properties
from headwater.dbt.files import list_at, listed, map_at
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json


def _filter(written: Any) -> Json | None:
    return {"where_filters": [{"where_sql_template": each} for each in listed(written)]} if written else None


def _window(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    count, _, grain = written.partition(" ")
    return {"count": int(count) if count.isdigit() else count, "granularity": grain.lower().removesuffix("s")}


def _input(written: Any, **defaults: Any) -> Json | None:
    """A measure or a metric, given by its name or as a map."""
    if written is None:
        return None
    given = written if isinstance(written, dict) else {"name": written}
    return {"name": None, "filter": None, "alias": None} | defaults | given | {"filter": _filter(given.get("filter"))}


def _metric(project: Project, node: Node) -> Json:
    written = map_at(node.properties, "type_params")
    offsets = {"offset_window": None, "offset_to_grain": None}
    measure = _input(written.get("measure"), join_to_timespine=False, fill_nulls_with=None)
    ratio = {key: _input(written.get(key), **offsets) for key in ("numerator", "denominator")}
    metrics = [_input(each, **offsets) for each in list_at(written, "metrics")]
    cumulative = map_at(written, "cumulative_type_params")
    if node.properties.get("type") == "cumulative":
        cumulative = {"grain_to_date": None, "period_agg": "first", **cumulative}
        cumulative["window"] = _window(cumulative.get("window"))
    read = {each["name"] for each in (*ratio.values(), *metrics) if each}
    parents = [
        other.id
        for other in project.semantics
        if (other.kind == "metric" and other.name in read)
        or (measure and measure["name"] in [each.get("name") for each in list_at(other.properties, "measures")])
    ]
    parameters = {key: written.get(key) for key in ("expr", "grain_to_date", "conversion_type_params")} | ratio
    parameters |= {"measure": measure, "metrics": metrics, "window": _window(written.get("window"))}
    return {
        "filter": _filter(node.properties.get("filter")),
        "type_params": parameters | {"cumulative_type_params": cumulative or None},
        "depends_on": {"nodes": parents, "macros": []},
    }


def _own_fields(project: Project, node: Node) -> Json:
    if node.kind == "group":
        return {"owner": {"name": None, "email": None} | map_at(node.properties, "owner")}
    if node.kind == "metric":
        return _metric(project, node)
    names = re.findall(r"['\"](\w+)['\"]", str(node.properties.get("model")))
    models = project.candidates([None, None, names[-1], None]) if names else []
    return {"depends_on": {"nodes": [model.id for model in models if model.is_enabled][:1], "macros": []}}


def entry(project: Project, node: Node) -> Json:
    path = node.package.own_path(node.place.path)
    return {
        "label": None,
        **node.properties,
        "resource_type": node.kind,
        "unique_id": node.id,
        "package_name": node.package.name,
        "path": path.partition("/")[2],
        "original_file_path": path,
        "fqn": node.fqn,
        "description": properties.description(project, node, node.properties),
        "config": node.config,
        "meta": node.config["meta"],
        "tags": node.tags,
        "group": node.config.get("group"),
        **_own_fields(project, node),
    }
