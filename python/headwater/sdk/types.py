"""Column types, between DuckDB's spelling and Arrow's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from headwater.wire import Error

_SCALARS: dict[str, pa.DataType] = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "UTINYINT": pa.uint8(),
    "USMALLINT": pa.uint16(),
    "UINTEGER": pa.uint32(),
    "UBIGINT": pa.uint64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "JSON": pa.json_(),
    "BLOB": pa.binary(),
    "UUID": pa.uuid(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMP_NS": pa.timestamp("ns"),
    "TIMESTAMP WITH TIME ZONE": pa.timestamp("us", "UTC"),
    "INTERVAL": pa.month_day_nano_interval(),
    '"NULL"': pa.null(),
}
_ALIASES = {"TIMESTAMPTZ": "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_S": "TIMESTAMP", "TIMESTAMP_MS": "TIMESTAMP"}
_NAMES = {arrow: name for name, arrow in _SCALARS.items()}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As DuckDB spells it: BIGINT, DECIMAL(18,2), VARCHAR[]."""
    nullable: bool = True


def columns_of(schema: pa.Schema) -> list[Column]:
    """The columns that rows of this schema have in Headwater."""
    columns = []
    for field in schema:
        try:
            columns.append(Column(field.name, _sql_type(field.type), field.nullable))
        except Error as error:
            raise Error(f"column `{field.name}`: {error}", help="convert it to another type first") from None
    return columns


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema([pa.field(column.name, _arrow_type(column.type), column.nullable) for column in columns])


def _sql_type(type: pa.DataType) -> str:
    is_a = pa.types
    if type in list(_NAMES):
        return _NAMES[type]
    if isinstance(type, pa.JsonType):
        return "JSON"
    if is_a.is_dictionary(type):
        return _sql_type(type.value_type)
    if is_a.is_large_string(type) or is_a.is_string_view(type):
        return "VARCHAR"
    if is_a.is_large_binary(type) or is_a.is_binary_view(type) or is_a.is_fixed_size_binary(type):
        return "BLOB"
    if is_a.is_decimal(type) and 0 <= type.scale <= type.precision <= 38:
        return f"DECIMAL({type.precision},{type.scale})"
    if is_a.is_timestamp(type):
        return "TIMESTAMP WITH TIME ZONE" if type.tz else "TIMESTAMP"
    if is_a.is_map(type):
        return f"MAP({_sql_type(type.key_type)}, {_sql_type(type.item_type)})"
    if is_a.is_list(type) or is_a.is_large_list(type) or is_a.is_fixed_size_list(type):
        return _sql_type(type.value_type) + "[]"
    if is_a.is_struct(type) and type.num_fields:
        members = ('"' + field.name.replace('"', '""') + '" ' + _sql_type(field.type) for field in type)
        return f"STRUCT({', '.join(members)})"
    for matches, name in (
        (is_a.is_float16, "FLOAT"),
        (is_a.is_date, "DATE"),
        (is_a.is_time, "TIME"),
        (is_a.is_duration, "INTERVAL"),
    ):
        if matches(type):
            return name
    raise Error(f"no column type holds Arrow's {type} exactly")


def _split_members(text: str) -> list[str]:
    """At the commas outside parentheses and quotes."""
    members, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            members.append("")
        else:
            members[-1] += token
    return [member.strip() for member in members]


def _struct_field(member: str) -> "pa.Field[pa.DataType]":
    match = re.fullmatch(r'(?:"((?:[^"]|"")*)"|(\S+))\s+(.+)', member, re.DOTALL)
    if not match:
        raise Error(f"`{member}` is not a member of a STRUCT")
    return pa.field(match[2] or match[1].replace('""', '"'), _arrow_type(match[3]))


def _arrow_type(sql: str) -> pa.DataType:
    if match := re.fullmatch(r"(.+)\[\d*\]", sql, re.DOTALL):
        return pa.list_(_arrow_type(match[1]))
    name, _, rest = sql.partition("(")
    name, members = name.strip().upper(), _split_members(rest.removesuffix(")"))
    if name == "DECIMAL":
        return pa.decimal128(int(members[0]), int(members[1]))
    if name == "MAP":
        return pa.map_(_arrow_type(members[0]), _arrow_type(members[1]))
    if name == "STRUCT":
        return pa.struct([_struct_field(member) for member in members])
    if (name := _ALIASES.get(name, name)) in _SCALARS:
        return _SCALARS[name]
    raise Error(f"the type {sql} has no form in Arrow")
