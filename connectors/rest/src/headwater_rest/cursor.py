"""A source's cursor, as an API's parameter and as a filter."""

import datetime
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from headwater.sdk import Cursor, Error, rows_from_records

from headwater_rest.settings import Since


def bound_of(cursor: Cursor) -> "pa.Scalar[Any] | None":
    """None for text, which Headwater may compare as the time that it spells, and for what no JSON value can be."""
    if cursor.column.type.startswith("VARCHAR"):
        return None
    try:
        rows = rows_from_records([{cursor.column.name: cursor.value}], [cursor.column]).read_all()
    except Error:
        return None
    bound: pa.Scalar[Any] = rows[0][0]
    return bound


def parameter(since: Since, cursor: Cursor) -> str | int:
    """One step early, because many APIs give only what comes after it, and rows that tie must not be lost."""
    bound = bound_of(cursor)
    if bound is None:
        return cursor.value
    if pa.types.is_timestamp(bound.type):
        bound = bound.cast(pa.timestamp("us"), safe=False)
    value = bound.as_py()
    if isinstance(value, int | float | Decimal):
        return math.floor(value) - 1
    if not isinstance(value, datetime.date):
        return cursor.value
    by_day = (
        not isinstance(value, datetime.datetime)
        or since.format == "date"
        or ("%" in since.format and not any(code in since.format for code in ("%S", "%T")))
    )
    moment = datetime.datetime(*value.timetuple()[:6], tzinfo=datetime.timezone.utc)
    moment -= datetime.timedelta(days=1) if by_day else datetime.timedelta(seconds=1)
    if since.format in ("unix", "unix_ms"):
        return int(moment.timestamp()) * (1000 if since.format == "unix_ms" else 1)
    if "%" in since.format:
        return moment.strftime(since.format)
    return moment.strftime("%Y-%m-%d" if by_day else "%Y-%m-%dT%H:%M:%SZ")


class Filtered:
    """The rows from a cursor on, where the API cannot filter them. It counts them all."""

    def __init__(self, rows: pa.RecordBatchReader, column: str, bound: "pa.Scalar[Any]") -> None:
        self.count = 0
        self.rows = pa.RecordBatchReader.from_batches(rows.schema, self._batches(rows, column, bound))

    def _batches(self, rows: pa.RecordBatchReader, column: str, bound: "pa.Scalar[Any]") -> Iterator[pa.RecordBatch]:
        for batch in rows:
            self.count += len(batch)
            yield batch.filter((pc.field(column) >= bound) | pc.field(column).is_null())
