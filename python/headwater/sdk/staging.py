"""Rows in and out of staged Parquet files, with no value changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from headwater.sdk.types import Column, arrow_schema, columns_of
from headwater.wire import Error, Json

_BATCH_ROWS = 65_536
_MICROSECONDS_A_DAY = 86_400_000_000
# Parquet's own interval has no sign, and only milliseconds.
_STAGED_INTERVAL = pa.struct([("months", pa.int32()), ("days", pa.int32()), ("microseconds", pa.int64())])


def parse_columns(described: Sequence[Json]) -> list[Column]:
    return [Column(column["name"], column["type"], column["nullable"]) for column in described]


def _from_staged(values: "pa.Array[Any]", type: pa.DataType) -> "pa.Array[Any]":
    if not pa.types.is_interval(type):
        return values if values.type == type else values.cast(type)
    parts = [v and (v["months"], v["days"], v["microseconds"] * 1000) for v in values.to_pylist()]
    return pa.array(parts, type)


def _interval_parts(values: "pa.Array[Any]") -> Iterator[tuple[int, int, int] | None]:
    if pa.types.is_duration(values.type):
        for total in values.cast(pa.duration("us")).cast(pa.int64()).to_pylist():
            days = int((total or 0) / _MICROSECONDS_A_DAY)
            yield None if total is None else (0, days, total - days * _MICROSECONDS_A_DAY)
        return
    for value in values.to_pylist():
        if value is not None and value.nanoseconds % 1000:
            raise ValueError("an interval holds only microseconds")
        yield None if value is None else (value.months, value.days, value.nanoseconds // 1000)


def _to_staged(values: "pa.Array[Any]", field: "pa.Field[pa.DataType]") -> "pa.Array[Any]":
    try:
        if pa.types.is_duration(values.type) or pa.types.is_interval(values.type):
            return pa.array(_interval_parts(values), _STAGED_INTERVAL)
        return values if values.type == field.type else values.cast(field.type)
    except (ValueError, NotImplementedError) as error:
        raise Error(f"column `{field.name}` cannot be stored exactly: {error}", help="round or convert it") from None


def read_staged(staged: Json, progress: Callable[[], None]) -> pa.RecordBatchReader:
    """The rows of a protocol message's `columns` and `files`, one batch at a time."""
    schema = arrow_schema(parse_columns(staged["columns"]))

    def batches() -> Iterator[pa.RecordBatch]:
        for path in staged["files"]:
            # Opened here, since a signal does not end a wait inside Arrow.
            with open(path, "rb") as raw, pq.ParquetFile(raw, pre_buffer=False) as file:
                for batch in file.iter_batches(_BATCH_ROWS):
                    progress()
                    arrays = [_from_staged(*pair) for pair in zip(batch.columns, schema.types, strict=True)]
                    yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def write_staged(rows: pa.Table | pa.RecordBatchReader, folder: Path, progress: Callable[[], None]) -> Json:
    """Stages rows, and gives the `columns` and `files` of a protocol message."""
    columns = columns_of(rows.schema)
    schema = pa.schema(
        pa.field(field.name, _STAGED_INTERVAL if pa.types.is_interval(field.type) else field.type)
        for field in arrow_schema(columns)
    )
    path = folder / "rows.parquet"
    pending: list[pa.RecordBatch] = []
    # The file is read once and at once, so time spent on making it small is lost.
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:

        def flush() -> None:
            writer.write_table(pa.Table.from_batches(pending, schema))
            pending.clear()

        for batch in rows.to_batches(_BATCH_ROWS) if isinstance(rows, pa.Table) else rows:
            progress()
            if batch.schema.names != schema.names:
                raise Error(f"a batch has the columns {batch.schema.names}, not {schema.names}")
            arrays = [_to_staged(*pair) for pair in zip(batch.columns, schema, strict=True)]
            pending.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
            if sum(map(len, pending)) >= _BATCH_ROWS or len(pending) >= 1000:
                flush()
        flush()
    return {"columns": [asdict(column) for column in columns], "files": [str(path)]}
