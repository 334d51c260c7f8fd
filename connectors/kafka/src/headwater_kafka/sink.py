"""One delivery as one Kafka transaction."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from confluent_kafka import KafkaError, KafkaException, Message, Producer
from headwater.sdk import Column, Error, WriteRequest, arrow_schema

from headwater_kafka.values import is_writable, to_json, to_text


def refuse_unwritable(columns: Sequence[Column]) -> None:
    for column, field in zip(columns, arrow_schema(columns), strict=True):
        if not is_writable(field.type):
            problem = f"column `{column.name}` is {column.type}, which cannot be sent as JSON"
            raise Error(problem, help="cast it to VARCHAR in a model")


def _key(row: dict[str, Any], fields: Sequence["pa.Field[pa.DataType]"]) -> bytes | None:
    if len(fields) == 1 and not fields[0].type.num_fields:
        value = row[fields[0].name]
        return value if value is None or isinstance(value, bytes) else to_text(value).encode()
    return ("[" + ",".join(to_json(row[f.name], f.type) for f in fields) + "]").encode() if fields else None


def _python_rows(batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    columns = []
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        try:
            columns.append(values.to_pylist())
        except (OverflowError, ValueError):
            problem = f"column `{name}` holds a date or time that is infinite, or outside the years 1 to 9999"
            raise Error(problem, help="cast it to VARCHAR in a model") from None
    return (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True))


def _keyed(rows: pa.RecordBatchReader, request: WriteRequest) -> Iterator[tuple[bytes | None, dict[str, Any]]]:
    by_name = {field.name.lower(): field for field in rows.schema}
    fields = [by_name[name.lower()] for name in request.sink.key]
    for batch in rows:
        for row in _python_rows(batch):
            key = _key(row, fields)
            if key is None and request.sink.mode == "merge":
                raise Error(f"the key `{fields[0].name}` is NULL, and a message without a key replaces no other")
            yield key, row


def _messages(request: WriteRequest) -> Iterator[tuple[bytes | None, bytes | None]]:
    row_type = pa.struct(list(request.rows.schema))
    for key, row in _keyed(request.rows, request):
        yield key, to_json(row, row_type).encode()
    if request.deleted_keys:
        yield from ((key, None) for key, _ in _keyed(request.deleted_keys, request))


def send(producer: Producer, request: WriteRequest, timeout: int) -> dict[int, int]:
    """Gives the last offset that was written in each partition."""
    last: dict[int, int] = {}
    errors: list[KafkaError] = []

    def delivered(error: KafkaError | None, message: Message) -> None:
        if error:
            errors[:] = errors[:1] or [error]
        else:
            last[message.partition() or 0] = message.offset() or 0
            request.progress()

    headers: dict[str, str | bytes | None] = {"headwater-delivery": request.delivery_key}
    producer.init_transactions(timeout)
    producer.begin_transaction()
    try:
        for key, value in _messages(request):
            while len(producer) > 10_000:
                producer.poll(0.1)
            if errors:
                break
            producer.produce(request.sink.entity, value, key, on_delivery=delivered, headers=headers)
        while not errors and producer.flush(0.1):
            pass
        if errors:
            raise KafkaException(errors[0])
        producer.commit_transaction(timeout)
    except BaseException:
        # An open transaction holds back every reader of the topic until it times out.
        with contextlib.suppress(KafkaException):
            producer.abort_transaction(timeout)
        raise
    return last
