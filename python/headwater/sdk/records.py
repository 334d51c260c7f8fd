"""Parsed JSON as rows, with no value changed."""

import base64
import datetime
import json
import math
import re
import struct
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Context, Decimal, Inexact, InvalidOperation
from itertools import islice
from typing import Any

import pyarrow as pa

from headwater.sdk.types import Column, arrow_schema
from headwater.wire import Error

_BATCH_ROWS = 4096
_LONGEST_SHOWN = 200
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_DAY = 86_400
_CLOCK = r"([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?\s?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?"
_TIME = re.compile(_CLOCK, re.ASCII | re.IGNORECASE)
_MOMENT = re.compile(rf"(\d{{4}}-\d\d-\d\d)(?:[T ]{_CLOCK})?", re.ASCII | re.IGNORECASE)

Convert = Callable[[Any], Any]
"""Gives what `pa.array` takes. It is never given None, and raises ValueError for what its type does not hold."""


def parse_json(text: bytes | str) -> Any:
    """A number with a fraction becomes a Decimal, and so keeps its digits."""
    return json.loads(text, parse_float=Decimal)


def json_text(value: Any) -> str:
    """The inverse of `parse_json`. `json.dumps` cannot write a Decimal as a number."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json_text(key)}:{json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def field_of(record: Mapping[str, Any], name: str) -> Any:
    """Names compare without regard to case, as a table's columns do."""
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if key.lower() == name.lower()), None)


def _expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise ValueError
    return value


def _number(value: Any) -> Decimal:
    return Decimal(repr(value) if isinstance(value, float) else _expect(value, int | Decimal | str))


def _integer(type: pa.DataType) -> Convert:
    low = -(1 << (type.bit_width - 1)) if pa.types.is_signed_integer(type) else 0
    end = low + (1 << type.bit_width)

    def convert(value: Any) -> int:
        number = value if value.__class__ is int else _number(value)
        if not low <= number < end or number != int(number):
            raise ValueError
        return int(number)

    return convert


def _floating(type: pa.DataType) -> Convert:
    def convert(value: Any) -> float:
        number = _number(value)
        nearest = float(number)
        if pa.types.is_float32(type):
            (nearest,) = struct.unpack("f", struct.pack("f", nearest))
        if not number.is_finite():
            return nearest
        # Few decimal fractions have an equal in binary, so the test is that it prints back with the same digits.
        digits = len("".join(map(str, number.as_tuple().digits)).rstrip("0"))
        printed = (repr(nearest), f"{nearest:.{max(digits - 1, 0)}e}")
        if not math.isfinite(nearest) or all(Decimal(text) != number for text in printed):
            raise ValueError
        return nearest

    return convert


def _decimal(precision: int, scale: int) -> Convert:
    exact = Context(prec=precision, traps=[Inexact, InvalidOperation])
    unit = Decimal(1).scaleb(-scale)

    def convert(value: Any) -> Decimal:
        if not (number := _number(value)).is_finite():
            raise ValueError
        return number.quantize(unit, context=exact)

    return convert


def _clock(parts: Sequence[str | None], digits: int, has_zone: bool) -> int:
    """From midnight, in units of `digits` decimal places. A type with no zone would lose any offset but UTC's."""
    hour, minute, second, fraction, sign, zone_hour, zone_minute = (part or "0" for part in parts)
    offset = (int(zone_hour) * 60 + int(zone_minute)) * (-60 if sign == "-" else 60)
    if fraction[digits:].strip("0") or (offset and not has_zone):
        raise ValueError
    return int((int(hour) * 3600 + int(minute) * 60 + int(second) - offset) * 10**digits) + int(
        fraction[:digits].ljust(digits, "0") or 0
    )


def _moment(value: Any, digits: int, has_zone: bool) -> int:
    """From 1970. A number is seconds from then."""
    if isinstance(value, str) and (match := _MOMENT.fullmatch(value)):
        days = datetime.date.fromisoformat(match[1]).toordinal() - _EPOCH
        units = int(days * _DAY * 10**digits) + _clock(match.groups()[1:], digits, has_zone)
    else:
        seconds = _number(_expect(value, int | float | Decimal))
        # Any more would be after the year 5000, and is surely in milliseconds.
        if abs(seconds) >= 10**11 or seconds.scaleb(digits) % 1:
            raise ValueError
        units = int(seconds.scaleb(digits))
    if abs(units) >= 2**63 - 1:
        raise ValueError
    return units


def _date(value: Any) -> int:
    days, seconds = divmod(_moment(_expect(value, str), 0, False), _DAY)
    if seconds:
        raise ValueError
    return days


def _time(value: Any) -> int:
    return _clock(_expect(_TIME.fullmatch(_expect(value, str)), re.Match).groups(), 6, False)


def _boolean(value: Any) -> bool:
    if value not in (True, False, "true", "false"):
        raise ValueError
    return value in (True, "true")


def _text(value: Any) -> bytes:
    """Encoded here, so that half of a character is found at its record."""
    return (value if isinstance(value, str) else json_text(value)).encode()


def _or_null(type: pa.DataType) -> Convert:
    convert = _converter(type)
    return lambda value: None if value is None else convert(value)


def _converter(type: pa.DataType) -> Convert:
    if isinstance(type, pa.JsonType):
        return lambda value: json_text(value).encode()
    if isinstance(type, pa.UuidType):
        return lambda value: uuid.UUID(_expect(value, str)).bytes
    if pa.types.is_struct(type):
        members = [(field.name, _or_null(field.type)) for field in type]
        return lambda value: {name: member(field_of(_expect(value, dict), name)) for name, member in members}
    if pa.types.is_map(type):
        key, item = _converter(type.key_type), _or_null(type.item_type)
        return lambda value: [(key(k), item(v)) for k, v in _expect(value, dict).items()]
    if pa.types.is_list(type):
        element = _or_null(type.value_type)
        return lambda value: [element(each) for each in _expect(value, list)]
    if pa.types.is_decimal(type):
        return _decimal(type.precision, type.scale)
    if pa.types.is_timestamp(type):
        digits, has_zone = 9 if type.unit == "ns" else 6, type.tz is not None
        return lambda value: _moment(value, digits, has_zone)
    if pa.types.is_integer(type):
        return _integer(type)
    if pa.types.is_floating(type):
        return _floating(type)
    plain: dict[pa.DataType, Convert] = {
        pa.string(): _text,
        pa.bool_(): _boolean,
        pa.date32(): _date,
        pa.time64("us"): _time,
        pa.binary(): lambda value: base64.b64decode(_expect(value, str), validate=True),
    }
    if type not in plain:
        raise Error(f"JSON has no form for {type}", help="declare the column as VARCHAR, and cast it in a model")
    return plain[type]


def _storage(type: pa.DataType) -> pa.DataType:
    """`pa.array` cannot make an extension type inside another type."""
    if isinstance(type, pa.BaseExtensionType):
        return type.storage_type
    if pa.types.is_struct(type):
        return pa.struct([(field.name, _storage(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_storage(type.key_type), _storage(type.item_type))
    return pa.list_(_storage(type.value_type)) if pa.types.is_list(type) else type


def _unfit(column: Column, number: int, value: Any) -> Error:
    # Whole or not at all: Headwater could not tell that a part of it is a secret.
    shown = text if len(text := json_text(value)) <= _LONGEST_SHOWN else "a long value"
    return Error(
        f"record {number} has {shown} in `{column.name}`, which {column.type} does not hold exactly",
        help="declare a type that does under `columns:`; VARCHAR and JSON hold anything",
    )


def rows_from_records(records: Iterable[Mapping[str, Any]], columns: Sequence[Column]) -> pa.RecordBatchReader:
    """Takes the records a few at a time. A missing field is NULL, and one that is no column is left out.

    Raises Error for a value that its column does not hold exactly. A time with no offset is in UTC.
    """
    schema = arrow_schema(columns)
    converters = [_converter(type) for type in schema.types]

    def values(some: list[Mapping[str, Any]], first: int, column: Column, convert: Convert) -> Iterator[Any]:
        for number, record in enumerate(some, first):
            value = field_of(record, column.name)
            if value is None and not column.nullable:
                raise Error(f"record {number} has no `{column.name}`, which cannot be NULL")
            try:
                yield None if value is None else convert(value)
            except (ValueError, ArithmeticError):
                raise _unfit(column, number, value) from None

    def batches() -> Iterator[pa.RecordBatch]:
        remaining, first = iter(records), 1
        while some := list(islice(remaining, _BATCH_ROWS)):
            arrays = [
                pa.array(list(values(some, first, column, convert)), _storage(type)).cast(type)
                for column, convert, type in zip(columns, converters, schema.types, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)
            first += len(some)

    return pa.RecordBatchReader.from_batches(schema, batches())
