"""How dbt combines a node's configuration from its several places."""

from collections.abc import Iterator
from typing import Any

from headwater.dbt.files import listed
from headwater.dbt.problems import Json

_APPENDED = ("tags", "pre-hook", "post-hook", "packages")
_UPDATED = ("meta", "column_types", "quoting", "docs", "contract", "grants", "persist_docs", "freshness")
_SECTIONS = {"test": ("tests", "data_tests"), "semantic_model": ("semantic-models",), "saved_query": ("saved-queries",)}
_DEFAULTS: dict[str, Json] = {
    "model": {"materialized": "view", "on_schema_change": "ignore", "access": "protected"},
    "seed": {"materialized": "seed", "delimiter": ","},
    "snapshot": {"materialized": "snapshot"},
    "test": {
        "materialized": "test",
        "schema": "dbt_test__audit",
        "severity": "ERROR",
        "fail_calc": "count(*)",
        "warn_if": "!= 0",
        "error_if": "!= 0",
    },
}

_UNSET = dict.fromkeys(("alias", "schema", "database", "group"))
_OF_TABLES: Json = {
    **_UNSET,
    **dict.fromkeys(("incremental_strategy", "unique_key", "full_refresh", "event_time", "batch_size", "begin")),
    **{key: {} for key in ("persist_docs", "quoting", "column_types", "grants")},
    **{key: [] for key in ("pre-hook", "post-hook", "packages")},
    "lookback": 1,
    "concurrent_batches": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
}
_BLANKS: dict[str, Json] = {
    "model": _OF_TABLES | {"freshness": None},
    "seed": _OF_TABLES | {"quote_columns": None},
    "snapshot": _OF_TABLES
    | dict.fromkeys(("strategy", "target_schema", "target_database", "updated_at", "check_cols")),
    "test": _UNSET | dict.fromkeys(("store_failures", "store_failures_as", "where", "limit")),
    "source": dict.fromkeys(("event_time", "loaded_at_field", "loaded_at_query")),
}


def in_full(kind: str, config: Json) -> Json:
    """With the keys that nobody set. A template tells `none` from what is undefined."""
    full = _BLANKS.get(kind, {}) | config
    if "grants" in _BLANKS.get(kind, {}):
        full["docs"] = {"show": True, "node_color": None} | (config.get("docs") or {})
        full["contract"] = {"enforced": False, "alias_types": True} | (config.get("contract") or {})
    return full


def combine(*layers: Json) -> Json:
    """A later layer wins, but adds to lists of tags and hooks, and to maps such as `meta`."""
    config: Json = {}
    for layer in layers:
        for written, value in layer.items():
            key = {"pre_hook": "pre-hook", "post_hook": "post-hook"}.get(written, written)
            if key in _APPENDED:
                config[key] = [*config.get(key, []), *listed(value)]
            elif key in _UPDATED and isinstance(value, dict):
                config[key] = {**(config.get(key) or {}), **value}
            else:
                config[key] = value
    return config


def defaults(kind: str) -> Json:
    return {"enabled": True, "tags": [], "meta": {}, **_DEFAULTS.get(kind, {})}


def project_layers(project_file: dict[Any, Any], kind: str, fqn: list[str]) -> Iterator[Json]:
    """What dbt_project.yml says of a node, from its outermost folder inward."""
    for section in _SECTIONS.get(kind, (kind + "s",)):
        level = project_file.get(section)
        for name in [*fqn, None]:
            if not isinstance(level, dict):
                break
            yield {
                key.lstrip("+ "): value
                for key, value in level.items()
                if key.startswith("+") or not isinstance(value, dict)
            }
            level = level.get(name)


def is_true(value: Any) -> bool:
    return value.strip().lower() in ("true", "1") if isinstance(value, str) else bool(value)
