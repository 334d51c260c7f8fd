"""How dbt combines a node's configuration from its several places."""

from collections.abc import Iterator
from typing import Any

from headwater.dbt.files import listed
from headwater.dbt.problems import Json

_APPENDED = ("tags", "pre-hook", "post-hook", "packages")
_UPDATED = ("meta", "column_types", "quoting", "docs", "contract", "grants", "persist_docs")
_SECTIONS = {"test": ("tests", "data_tests")}
_DEFAULTS: dict[str, Json] = {
    "model": {"materialized": "view", "on_schema_change": "ignore", "access": "protected"},
    "seed": {"materialized": "seed", "delimiter": ","},
    "snapshot": {"materialized": "snapshot"},
    "test": {
        "materialized": "test",
        "severity": "ERROR",
        "fail_calc": "count(*)",
        "warn_if": "!= 0",
        "error_if": "!= 0",
    },
}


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
    return value.strip().lower() == "true" if isinstance(value, str) else bool(value)
