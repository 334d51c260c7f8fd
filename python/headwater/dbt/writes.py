"""A node's materialization, contract and constraints, in Headwater's terms."""

import os
import re
from typing import Any

from headwater.dbt.configs import is_true
from headwater.dbt.context import Context
from headwater.dbt.files import list_at, listed, named_entries, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, Problem, unsupported
from headwater.dbt.values import literal

_STRATEGIES = {"view": "view", "ephemeral": "view", "table": "table", "external": "table", "incremental": "applied"}
_POLICIES = ("ignore", "fail", "append_new_columns", "sync_all_columns")
_HOUR, _DAY = 3600, 86400
# Each has its position in `Grain`, and its longest length.
_BATCHES = {"hour": (0, _HOUR), "day": (1, _DAY), "month": (3, 31 * _DAY)}
_OPTED_IN = re.compile(r"(?:\s*--[^\n]*\n)*?\s*-- @(materialize|partitioned) ")


def is_opted_in(node: Node) -> bool:
    """Whether Headwater's own strategy writes it, whatever dbt's is."""
    own = node.config.get("meta", {}).get("headwater")
    is_annotated = node.code is not None and _OPTED_IN.match(node.code.text) is not None
    return node.kind == "model" and (is_annotated or (isinstance(own, dict) and "materialize" in own))


def is_microbatch(node: Node) -> bool:
    is_batched = (node.config.get("materialized"), node.config.get("incremental_strategy")) == (
        "incremental",
        "microbatch",
    )
    return is_batched and not is_opted_in(node)


def _windows(config: Json) -> Json:
    for needed in ("event_time", "begin", "batch_size"):
        if not config.get(needed):
            raise Problem(f"a microbatch model needs `{needed}`", kind="project")
    if config["batch_size"] not in _BATCHES:
        raise unsupported(f"the batch size `{config['batch_size']}`", "use hour, day or month")
    grain, seconds = _BATCHES[config["batch_size"]]
    begin = re.match(r"\d{4}-\d\d-\d\d(?:[ T](\d\d))?", str(config["begin"]))
    if not begin:
        raise Problem(f"`begin` is `{config['begin']}`, which is no date", kind="project")
    day = begin[0][:8] + "01" if config["batch_size"] == "month" else begin[0][:10]
    return {
        "strategy": "windowed",
        "grain": grain,
        "column": config["event_time"],
        "start": f"{day} {begin[1]}:00" if begin[1] and grain == 0 else day,
        "timezone": "UTC",
        "lookback": int(config.get("lookback", 1)) * seconds,
    }


def _plain_names(key: Any) -> list[str]:
    names = [name.strip().strip('"') for each in listed(key) for name in str(each).split(",")]
    return names if all(re.fullmatch(r"\w+", name) for name in names) else []


def _strategy(project: Project, node: Node) -> Json:
    config, kind = node.config, node.config["materialized"]
    if is_opted_in(node):
        chosen = (config["meta"].get("headwater") or {}).get("materialize", "table")
        if chosen not in ("incremental", "table", "view"):
            raise Problem(f"`meta.headwater.materialize` is `{chosen}`", help="write incremental, table or view")
        return {"strategy": chosen}
    if kind in project.materializations or (node.kind == "model" and kind not in _STRATEGIES):
        help = "use view, table, ephemeral, incremental or external"
        raise unsupported(f"the custom materialization `{kind}`", help)
    if node.kind == "snapshot":
        key = _plain_names(config.get("unique_key"))
        return {"strategy": "snapshot", "key": key, "on_schema_change": "append_new_columns", "full_refresh": False}
    if kind != "incremental":
        return {"strategy": _STRATEGIES.get(kind, "table")}
    policy = config.get("on_schema_change") or "ignore"
    if policy not in _POLICIES:
        raise Problem(f"`on_schema_change` is `{policy}`", kind="project", help=f"write {', '.join(_POLICIES)}")
    refresh = None if config.get("full_refresh") is None else is_true(config["full_refresh"])
    key = [] if config.get("incremental_strategy") == "append" else _plain_names(config.get("unique_key"))
    how = _windows(config) if is_microbatch(node) else {"strategy": "applied", "key": key}
    return how | {"on_schema_change": policy, "full_refresh": refresh}


def _contract(node: Node) -> Json:
    constraints = [dict(each) for each in list_at(node.properties, "constraints")]
    columns = list(named_entries(node.properties, "columns"))
    for column in columns:
        if not column.get("data_type"):
            raise Problem(
                f"the contract gives `{column['name']}` no `data_type`", place_of(column, "name"), kind="project"
            )
        constraints += [dict(each, columns=[column["name"]]) for each in list_at(column, "constraints")]
    if not columns:
        raise Problem("an enforced contract needs `columns`", kind="project")
    # As in DuckDB, a view has no constraints.
    constraints = [] if node.config["materialized"] in ("view", "ephemeral") else constraints
    required = {
        n for each in constraints if each["type"] in ("not_null", "primary_key") for n in listed(each.get("columns"))
    }
    checks = []
    for number, each in enumerate(constraints):
        name = each.get("name") or f"{each['type']}_{node.name}_{number}"
        if each["type"] in ("unique", "primary_key"):
            checks.append({"name": name, "unique": listed(each.get("columns"))})
        elif each["type"] == "check":
            checks.append({"name": name, "check": each["expression"]})
        elif each["type"] != "not_null":
            problem = unsupported(
                f"the constraint `{each['type']}`", "it is not checked; a `relationships` test is", node.place
            )
            problem.severity = "warning"
            node.problems.append(problem)
    types = [
        re.sub(
            r"(?i)^u?hugeint$",
            "DECIMAL(38,0)",
            re.sub(r"(?i)^(varchar|character varying)\(\d+\)$", "VARCHAR", c["data_type"]),
        )
        for c in columns
    ]
    contract = [[c["name"], kind, c["name"] not in required] for c, kind in zip(columns, types, strict=True)]
    return {"contract": contract, "constraints": checks}


def write_options(project: Project, node: Node) -> Json:
    contract = node.config.get("contract") or {}
    return _strategy(project, node) | (
        _contract(node) if node.kind == "model" and is_true(contract.get("enforced")) else {}
    )


def external_copy(context: Context) -> str:
    """The table stays in the lake, and this writes the file."""
    node, config = context.node, context.node.config
    options = {str(key).lower(): value for key, value in (config.get("options") or {}).items()}
    if "delimiter" in config:
        options.setdefault("delimiter", config["delimiter"])
    kind = config.get("format")
    default = f"{context.adapter.external_root()}/{node.relation.identifier}"
    default += "" if options.get("partition_by") else f".{kind or 'parquet'}"
    location = context.render(config.get("location") or default)
    extension = location.rpartition(".")[2].lower()
    options.setdefault("format", kind or (extension if extension in ("csv", "json") else "parquet"))
    if "://" not in location:
        location = os.path.join(context.project.root.folder, location)
    spelled = [
        f"{key} ({value})"
        if key == "partition_by"
        else f"{key} {literal(str(value).strip(chr(39)) if isinstance(value, str) else value)}"
        for key, value in options.items()
    ]
    return f"copy {node.relation} to {literal(location)} ({', '.join(spelled)})"
