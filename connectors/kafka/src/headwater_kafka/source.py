"""A topic, from the stored offsets to where it ended when the read began."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from headwater.sdk import Column, Error, ReadRequest, arrow_schema

from headwater_kafka.values import field_of, from_json, parse_json

_BATCH = 10_000


def message_columns(declared: Sequence[Column]) -> list[Column]:
    """The message's own columns, and then the declared fields of its JSON value."""
    binary = {column.name.lower() for column in declared if column.type == "BLOB"}
    own = [
        *(Column(name, "BLOB" if name in binary else "VARCHAR") for name in ("key", "value")),
        Column("_partition", "INTEGER", nullable=False),
        Column("_offset", "BIGINT", nullable=False),
        Column("_timestamp", "TIMESTAMP WITH TIME ZONE"),
    ]
    taken = {column.name for column in own}
    return own + [Column(column.name, column.type) for column in declared if column.name.lower() not in taken]


def _place(message: Message) -> str:
    return f"the message at offset {message.offset()} of partition {message.partition()}"


def _content(message: Message, data: bytes | None, field: "pa.Field[pa.DataType]") -> bytes | str | None:
    try:
        return data if data is None or field.type == pa.binary() else data.decode()
    except UnicodeDecodeError:
        problem = f"the {field.name} of {_place(message)} is not UTF-8"
        raise Error(problem, help=f"declare the column as `{field.name}: BLOB`") from None


def _fields(message: Message, fields: Sequence["pa.Field[pa.DataType]"]) -> Iterator[Any]:
    data = message.value()
    try:
        document = {} if data is None else parse_json(data)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise Error(
            f"{_place(message)} is not a JSON object, so it has no field `{fields[0].name}`",
            help="declare only the message's own columns, and take `value` apart in a model",
        )
    for field in fields:
        value = field_of(document, field.name)
        try:
            yield from_json(value, field.type)
        except (ValueError, OverflowError, NotImplementedError, TypeError):
            problem = (
                f"`{field.name}` is {str(value)[:100]!r} in {_place(message)}, which its declared type cannot hold"
            )
            raise Error(problem, help="declare it as VARCHAR, and convert it in a model") from None


def _without_extensions(type: pa.DataType) -> pa.DataType:
    """`pa.array` builds no extension type inside another type."""
    if isinstance(type, pa.BaseExtensionType):
        return type.storage_type
    if pa.types.is_map(type):
        return pa.map_(_without_extensions(type.key_type), _without_extensions(type.item_type))
    if pa.types.is_list(type):
        return pa.list_(_without_extensions(type.value_type))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_without_extensions(field.type)) for field in type])
    return type


def _batch(messages: Sequence[Message], schema: pa.Schema) -> pa.RecordBatch:
    key, value, _, _, _, *fields = schema
    rows = [
        (
            _content(message, message.key(), key),
            _content(message, message.value(), value),
            message.partition(),
            message.offset(),
            message.timestamp()[1] * 1000 if message.timestamp()[1] >= 0 else None,
            *(_fields(message, fields) if fields else ()),
        )
        for message in messages
    ]
    arrays = [pa.array([row[i] for row in rows], _without_extensions(t)).cast(t) for i, t in enumerate(schema.types)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


class BoundedRead:
    def __init__(self, consumer: Consumer, request: ReadRequest, partitions: Sequence[int], timeout: int) -> None:
        self._consumer = consumer
        self._request = request
        self._topic: str = request.options["topic"]
        self._latest: bool = request.options.get("latest", False)
        stored = json.loads(request.state) if request.state and not self._latest else {}
        offsets = stored["offsets"] if stored.get("topic") == self._topic else {}
        self._ranges: dict[int, range] = {}
        for partition in partitions:
            low, high = consumer.get_watermark_offsets(TopicPartition(self._topic, partition), timeout)
            start = offsets.get(str(partition), low)
            if not low <= start <= high and request.options.get("skip_lost"):
                start = low
            if not low <= start <= high:
                cause = "were deleted before they were read" if start < low else "were read from an earlier topic"
                problem = f"messages of partition {partition} of `{self._topic}` {cause}"
                raise Error(
                    f"{problem}: the next offset is {start}, and it holds {low} to {high}",
                    help="to keep the table and go on from the oldest message there is, set `skip_lost: true`",
                )
            self._ranges[partition] = range(start, high)

    def state(self) -> str | None:
        offsets = {partition: wanted.stop for partition, wanted in sorted(self._ranges.items())}
        return None if self._latest else json.dumps({"topic": self._topic, "offsets": offsets})

    def rows(self) -> pa.RecordBatchReader:
        schema = arrow_schema(message_columns(self._request.declared))
        groups = self._last_of_each_key() if self._latest else self._messages()
        return pa.RecordBatchReader.from_batches(schema, (_batch(group, schema) for group in groups))

    def _messages(self) -> Iterator[list[Message]]:
        unfinished = {partition for partition, wanted in self._ranges.items() if wanted}
        self._consumer.assign([TopicPartition(self._topic, p, self._ranges[p].start) for p in unfinished])
        while unfinished:
            group = []
            for message in self._consumer.consume(_BATCH, 0.1):
                error, partition, offset = message.error(), message.partition(), message.offset()
                # librdkafka looks up the group's coordinator although nothing joins the group, and fetches anyway.
                if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                    continue
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                if partition is None or offset is None or partition not in unfinished:
                    continue
                # The last offsets may be a transaction's markers, which only the end of the partition shows.
                if offset + (0 if error else 1) >= self._ranges[partition].stop:
                    unfinished.remove(partition)
                    self._consumer.pause([TopicPartition(self._topic, partition)])
                if not error and offset in self._ranges[partition]:
                    group.append(message)
            if group:
                yield group

    def _last_of_each_key(self) -> Iterator[list[Message]]:
        last: dict[object, Message] = {}
        for group in self._messages():
            self._request.progress()
            for message in group:
                last[(message.partition(), message.offset()) if message.key() is None else message.key()] = message
        kept = [message for message in last.values() if message.value() is not None]
        yield from (kept[start : start + _BATCH] for start in range(0, len(kept), _BATCH))
