"""Delta has fewer types than Headwater. Each is held in one that changes no value, or else refused."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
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

# The years 1 to 9999, in days since 1970.
_DAYS = range(-719_162, 2_932_897)
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INFINITY = 2**63 - 1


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
            raise Error(message, help="cast it to VARCHAR in a model") from None
    return pa.schema(fields)


def refuse_partition_types(schema: pa.Schema, partition_by: Sequence[str]) -> None:
    """A partition's value is kept as text. The library writes bytes there in a form that it reads as other bytes."""
    wanted = {name.lower() for name in partition_by}
    for field in schema:
        if field.name.lower() not in wanted:
            continue
        if pa.types.is_binary(field.type):
            problem = f"`{field.name}` is a BLOB, which Delta would change in a partition column"
            raise Error(problem, help=f"partition by a column that holds `hex({field.name})`")
        if field.type.num_fields:
            raise Error(
                f"`{field.name}` is nested, so it cannot name a partition", help="partition by one of its parts"
            )


def _leaves(values: "pa.Array[Any]") -> Iterator["pa.Array[Any]"]:
    if isinstance(values, pa.StructArray):
        parts = values.flatten()
    elif isinstance(values, pa.ListArray):  # a map too
        parts = [values.values]
    else:
        yield values
        return
    for part in parts:
        yield from _leaves(part)


def _is_in_calendar(values: "pa.Array[Any]") -> bool:
    if pa.types.is_timestamp(values.type):
        ticks, a_day = values.cast(pa.int64()), 86_400 * _TICKS_A_SECOND[values.type.unit]
    elif pa.types.is_date32(values.type):
        ticks, a_day = values.cast(pa.int32()).cast(pa.int64()), 1
    else:
        return True
    ends = pc.min(ticks).as_py(), pc.max(ticks).as_py()
    return all(end is None or (abs(end) != _INFINITY and end // a_day in _DAYS) for end in ends)


def to_delta(values: "pa.Array[Any]", field: "pa.Field[pa.DataType]") -> "pa.Array[Any]":
    if not all(map(_is_in_calendar, _leaves(values))):
        raise Error(
            f"column `{field.name}` holds a date or time that is infinite, or outside Delta's years 1 to 9999",
            help="turn it into NULL or 9999-12-31 in a model",
        )
    if values.type == field.type:
        return values
    if isinstance(values.type, pa.UuidType):
        return pa.array([str(v) if isinstance(v, uuid.UUID) else None for v in values.to_pylist()], pa.string())
    try:
        return values.cast(field.type)
    except pa.ArrowInvalid as error:
        raise Error(f"column `{field.name}` would change in Delta: {error}", help="cast it in a model") from None
