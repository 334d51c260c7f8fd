"""What a tap's discovery says of a stream, and the catalog that selects it."""

import copy
import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from headwater.sdk import Column, Error

Json = dict[str, Any]

DELETED_AT = "_sdc_deleted_at"
_METHODS = ("FULL_TABLE", "INCREMENTAL", "LOG_BASED")
_FORMATS = {"date-time": "TIMESTAMP WITH TIME ZONE", "date": "DATE", "uuid": "UUID"}
_MOST_PLACES = 18


def _alternatives(schema: Any) -> list[Json]:
    """One schema for each type but null that a value may have."""
    if not isinstance(schema, dict):
        return [{}]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [each for option in options for each in _alternatives(option)]
    types = schema.get("type")
    return [schema | {"type": type} for type in (types if isinstance(types, list) else [types]) if type != "null"]


def _scalar_type(schema: Json) -> str:
    match schema.get("type"):
        case "boolean":
            return "BOOLEAN"
        case "integer":
            return "DECIMAL(38,0)" if (schema.get("maximum") or 0) >= 2**63 else "BIGINT"
        case "number" if "multipleOf" in schema:
            places = max(-int(Decimal(schema["multipleOf"]).normalize().as_tuple().exponent), 0)
            return f"DECIMAL(38,{places})" if places <= _MOST_PLACES else "VARCHAR"
        case "number":
            return "DOUBLE"
        case "string":
            return _FORMATS.get(schema.get("format", ""), "VARCHAR")
    return "JSON"


def column_type(schema: Any) -> str:
    """Objects and arrays are JSON: a schema seldom lists all that they may hold."""
    types = {_scalar_type(each) for each in _alternatives(schema)}
    if len(types) == 1:
        return types.pop()
    if types == {"BIGINT", "DOUBLE"}:
        return "DOUBLE"
    return "JSON" if "JSON" in types or not types else "VARCHAR"


def _metadata(entry: Json, *breadcrumb: str) -> Json:
    """That of a stream or of a property, which is added where there is none."""
    items = entry["metadata"] = entry.get("metadata") or []
    found = next((item for item in items if item.get("breadcrumb") == list(breadcrumb)), None)
    if found is None:
        items.append(found := {"breadcrumb": list(breadcrumb)})
    values: Json = found.setdefault("metadata", {})
    return values


@dataclass(frozen=True)
class Stream:
    id: str
    name: str
    """Its messages may have this in place of its id."""
    key: Sequence[str]
    method: str | None
    """None where neither the tap nor the user says."""
    replication_key: str | None
    properties: Json
    """Those that are selected."""
    left_out: frozenset[str]
    entry: Json
    """For the catalog of a pass."""

    def columns(self) -> list[Column]:
        columns = [Column(name, column_type(schema), name not in self.key) for name, schema in self.properties.items()]
        if self.method == "LOG_BASED" and DELETED_AT not in self.properties:
            columns.append(Column(DELETED_AT, _FORMATS["date-time"]))
        return columns


def stream_id(entry: Json) -> str:
    return str(entry.get("tap_stream_id") or entry.get("stream"))


def unselected(entry: Json) -> Json:
    entry = copy.deepcopy(entry)
    _metadata(entry)["selected"] = False
    entry["schema"] = (entry.get("schema") or {}) | {"selected": False}
    return entry


def _find(catalog: Sequence[Json], name: str) -> Json:
    found = [entry for entry in catalog if stream_id(entry) == name]
    found = found or [entry for entry in catalog if entry.get("stream") == name]
    if len(found) == 1:
        return copy.deepcopy(found[0])
    ids = [stream_id(entry) for entry in found or catalog]
    if found:
        raise Error(f"several streams are named `{name}`", help=f"write one of {', '.join(ids)}")
    near = difflib.get_close_matches(name, ids, 1)
    help = f"did you mean `{near[0]}`?" if near else f"its streams are: {', '.join(ids[:40]) or 'none'}"
    raise Error(f"the tap has no stream `{name}`", help=help)


def _replication(entry: Json, options: Mapping[str, Any]) -> tuple[str | None, str | None]:
    metadata = _metadata(entry)
    forced = metadata.get("forced-replication-method")
    forced = forced.get("replication-method") if isinstance(forced, dict) else forced
    chosen = options.get("replication", "incremental" if "replication_key" in options else "").upper()
    if chosen and chosen not in _METHODS:
        raise Error(f"`replication` is `{chosen.lower()}`", help="write full_table, incremental or log_based")
    key = options.get("replication_key") or metadata.get("replication-key") or entry.get("replication_key")
    method = chosen or forced or metadata.get("replication-method") or entry.get("replication_method")
    # A database's tap does nothing until it is told how.
    is_of_database = "schema-name" in metadata or "database-name" in metadata
    method = method or ("INCREMENTAL" if key else "FULL_TABLE" if is_of_database else None)
    valid = metadata.get("valid-replication-keys") or []
    if method == "INCREMENTAL" and not key and len(valid) == 1:
        key = valid[0]
    if method == "INCREMENTAL" and not key and is_of_database:
        raise Error("an incremental stream needs a `replication_key`", help="name a column that grows with each change")
    return method, key if method == "INCREMENTAL" else None


def select(catalog: Sequence[Json], options: Mapping[str, Any]) -> Stream:
    """The stream of a source, as its options want it."""
    entry = _find(catalog, options["stream"])
    metadata, schema = _metadata(entry), entry.setdefault("schema", {})
    known = schema.get("properties") or {}
    key = options.get("key_properties", metadata.get("table-key-properties") or entry.get("key_properties") or [])
    key = [key] if isinstance(key, str) else key
    method, replication_key = _replication(entry, options)
    excluded = options.get("exclude", [])
    for name in [*options.get("key_properties", []), *excluded, options.get("replication_key")]:
        if name is not None and known and name not in known:
            raise Error(f"the stream `{stream_id(entry)}` has no `{name}`", help=f"it has {', '.join(known)}")
    if needed := [name for name in excluded if name in key or name == replication_key]:
        raise Error(f"`{needed[0]}` is a key of the stream, so it cannot be excluded")

    metadata["selected"] = schema["selected"] = True
    if method:
        metadata["replication-method"] = entry["replication_method"] = method
    if replication_key:
        metadata["replication-key"] = entry["replication_key"] = replication_key
    metadata |= options.get("metadata") or {}
    properties = {}
    for name, described in known.items():
        about = _metadata(entry, "properties", name)
        about["selected"] = name not in excluded and about.get("inclusion") != "unsupported"
        if about["selected"]:
            properties[name] = described
    left_out = frozenset(known.keys() - properties.keys()) | frozenset(excluded)
    name = entry.get("stream") or stream_id(entry)
    return Stream(stream_id(entry), name, key, method, replication_key, properties, left_out, entry)
