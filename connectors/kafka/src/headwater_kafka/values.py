"""Rows as JSON and back, with no value changed."""

import base64
import datetime
import json
import math
import uuid
from decimal import Decimal
from typing import Any

import pyarrow as pa


def to_text(value: Any) -> str:
    """A scalar as a message's key holds it, or as a JSON string does."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return format(value, "f")
    return json.dumps(value) if isinstance(value, bool | float) else str(value)


def is_writable(type: pa.DataType) -> bool:
    """Python's own values, through which rows pass, have no nanoseconds and no months."""
    if pa.types.is_interval(type) or type == pa.timestamp("ns"):
        return False
    return all(is_writable(type.field(i).type) for i in range(type.num_fields))


def to_json(value: Any, type: pa.DataType) -> str:
    """Not `json.dumps`, which cannot write a decimal as an exact number."""
    if value is None:
        return "null"
    if pa.types.is_struct(type):
        return "{" + ",".join(f"{_string(f.name)}:{to_json(value[f.name], f.type)}" for f in type) + "}"
    if pa.types.is_map(type):
        return "{" + ",".join(f"{_string(to_text(k))}:{to_json(v, type.item_type)}" for k, v in value) + "}"
    if pa.types.is_list(type):
        return "[" + ",".join(to_json(item, type.value_type) for item in value) + "]"
    bare = isinstance(value, int | Decimal) or (isinstance(value, float) and math.isfinite(value))
    return to_text(value) if bare or isinstance(type, pa.JsonType) else _string(to_text(value))


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def parse_json(text: bytes | str) -> Any:
    return json.loads(text, parse_float=Decimal)


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_string(k)}:{_as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def _nearest_float(number: int | Decimal, type: pa.DataType) -> float:
    """Whoever declares a FLOAT asks for the nearest one, but neither infinity nor zero is near to anything else."""
    nearest: float = pa.scalar(float(number)).cast(type).as_py()
    if not math.isfinite(nearest) or (nearest == 0 and number != 0):
        raise ValueError(number)
    return nearest


def _from_text(text: str, type: pa.DataType) -> Any:
    if isinstance(type, pa.UuidType):
        return uuid.UUID(text).bytes
    if pa.types.is_binary(type):
        return base64.b64decode(text, validate=True)
    if pa.types.is_time(type):
        return pa.scalar(f"1970-01-01T{text}").cast(pa.timestamp("us")).cast(type)
    if pa.types.is_floating(type):
        number = Decimal(text)
        return _nearest_float(number, type) if number.is_finite() else float(number)
    return pa.scalar(text).cast(type)


def from_json(value: Any, type: pa.DataType) -> Any:
    """What `pa.array` takes for a parsed JSON value. Raises ValueError where the type does not hold it."""
    if value is None:
        return None
    if isinstance(type, pa.JsonType):
        return _as_json(value)
    if pa.types.is_string(type):
        return value if isinstance(value, str) else _as_json(value)
    if pa.types.is_struct(type) and isinstance(value, dict):
        return {field.name: from_json(field_of(value, field.name), field.type) for field in type}
    if pa.types.is_map(type) and isinstance(value, dict):
        return [(from_json(k, type.key_type), from_json(v, type.item_type)) for k, v in value.items()]
    if pa.types.is_list(type) and isinstance(value, list):
        return [from_json(item, type.value_type) for item in value]
    if isinstance(value, str):
        return _from_text(value, type)
    if isinstance(value, bool):
        if pa.types.is_boolean(type):
            return value
    elif isinstance(value, int | float | Decimal):
        if pa.types.is_floating(type):
            # Only the words NaN and Infinity are parsed as floats.
            return value if isinstance(value, float) else _nearest_float(value, type)
        if pa.types.is_decimal(type):
            return pa.scalar(Decimal(value), type)
        if pa.types.is_integer(type) and -(2**64) < value < 2**64 and value == int(value):
            return pa.scalar(int(value), type)
    raise ValueError(value)


def field_of(document: dict[str, Any], name: str) -> Any:
    """Names compare without regard to case, as a table's columns do."""
    if name in document:
        return document[name]
    return next((value for key, value in document.items() if key.lower() == name.lower()), None)
