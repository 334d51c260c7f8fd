"""Delta has fewer types than Headwater. Each is held in one that changes no value, or else refused."""

import uuid
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from headwater.sdk import Column, Error, arrow_schema

_HOLDERS: list[tuple[pa.DataType, pa.DataType]] = [
    (pa.uint8(), pa.int16()),
    (pa.uint16(), pa.int32()),
    (pa.uint32(), pa.int64()),
    (pa.uint64(), pa.decimal128(20, 0)),
    (pa.json_(), pa.string()),
    (pa.uuid(), pa.string()),
    (pa.timestamp("ns"), pa.timestamp("us")),
]


def _holder(type: pa.DataType, nested: bool) -> pa.DataType:
    if pa.types.is_time(type) or pa.types.is_interval(type) or (nested and isinstance(type, pa.UuidType)):
        raise ValueError(type)
    if pa.types.is_map(type):
        return pa.map_(_holder(type.key_type, True), _holder(type.item_type, True))
    if pa.types.is_list(type):
        return pa.list_(_holder(type.value_type, True))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_holder(field.type, True)) for field in type])
    return next((holder for held, holder in _HOLDERS if held == type), type)


def delta_schema(columns: Sequence[Column]) -> pa.Schema:
    fields = []
    for column, field in zip(columns, arrow_schema(columns), strict=True):
        try:
            fields.append(field.with_type(_holder(field.type, False)))
        except ValueError:
            message = f"column `{column.name}` is {column.type}, which Delta cannot hold"
            raise Error(message, help="cast it to VARCHAR in the query") from None
    return pa.schema(fields)


def to_delta(values: "pa.Array[Any]", field: "pa.Field[pa.DataType]") -> "pa.Array[Any]":
    if values.type == field.type:
        return values
    if isinstance(values.type, pa.UuidType):
        return pa.array([str(v) if isinstance(v, uuid.UUID) else None for v in values.to_pylist()], pa.string())
    try:
        return values.cast(field.type)
    except pa.ArrowInvalid as error:
        raise Error(f"column `{field.name}` would change in Delta: {error}", help="cast it in the query") from None
