"""A topic, from the stored offsets to where it ended when the read began."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from headwater.sdk import Column, Error, ReadRequest, arrow_schema

from headwater_kafka.content import integer_key, place, text
from headwater_kafka.offsets import Extent, unread
from headwater_kafka.values import field_of, from_json, parse_json

_BATCH = 10_000


def message_columns(request: ReadRequest) -> list[Column]:
    """The message's own columns, and then the declared fields of its JSON value."""
    types = {column.name.lower(): "BLOB" for column in request.declared if column.type == "BLOB"}
    key_format = request.options.get("key_format", "text")
    if key_format not in ("text", "integer"):
        raise Error(f"`key_format` is `{key_format}`", help="write `text` or `integer`")
    own = [
        Column("key", "BIGINT" if key_format == "integer" else types.get("key", "VARCHAR")),
        Column("value", types.get("value", "VARCHAR")),
        Column("_partition", "INTEGER", nullable=False),
        Column("_offset", "BIGINT", nullable=False),
        Column("_timestamp", "TIMESTAMP WITH TIME ZONE"),
    ]
    taken = {column.name for column in own}
    return own + [Column(c.name, c.type) for c in request.declared if c.name.lower() not in taken]


def _content(message: Message, data: bytes | None, field: "pa.Field[pa.DataType]") -> bytes | str | int | None:
    if data is None or field.type == pa.binary():
        return data
    return integer_key(message, data) if field.type == pa.int64() else text(message, field.name, data)


def _fields(message: Message, fields: Sequence["pa.Field[pa.DataType]"]) -> Iterator[Any]:
    data = message.value()
    try:
        document = {} if data is None else parse_json(text(message, "value", data).removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise Error(
            f"{place(message)} is not a JSON object, so it has no field `{fields[0].name}`",
            help="declare only the message's own columns, and take `value` apart in a model",
        )
    for field in fields:
        value = (
            data is None
            if field.name.lower() == "_deleted" and field.name not in document
            else field_of(document, field.name)
        )
        try:
            yield from_json(value, field.type)
        except (ValueError, ArithmeticError, NotImplementedError, TypeError):
            problem = f"`{field.name}` is {str(value)[:100]!r} in {place(message)}, which its declared type cannot hold"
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


def _batch(messages: Sequence[Message], schema: pa.Schema, stored: set[str]) -> pa.RecordBatch:
    """A key or a value that is not among the `stored` columns is left empty, so that it need not be text."""
    key, value, _, _, _, *fields = schema
    rows = [
        (
            _content(message, message.key(), key) if "key" in stored else None,
            _content(message, message.value(), value) if "value" in stored else None,
            message.partition(),
            message.offset(),
            message.timestamp()[1] * 1000 if message.timestamp()[1] >= 0 else None,
            *(_fields(message, fields) if fields else ()),
        )
        for message in messages
    ]
    arrays = [pa.array([row[i] for row in rows], _without_extensions(t)).cast(t) for i, t in enumerate(schema.types)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _time(message: Message) -> int:
    return message.timestamp()[1]


class BoundedRead:
    def __init__(self, consumer: Consumer, request: ReadRequest, held: Extent) -> None:
        self._consumer = consumer
        self._request = request
        self._latest: bool = request.options.get("latest", False)
        self._wanted = held if self._latest else unread(held, request)
        self._topic, self._ranges = held.topic, self._wanted.offsets

    def state(self) -> str | None:
        return None if self._latest else self._wanted.state()

    def rows(self) -> pa.RecordBatchReader:
        schema = arrow_schema(message_columns(self._request))
        stored = {column.name.lower() for column in self._request.declared} or set(schema.names)
        groups = self._last_of_each_key() if self._latest else self._messages()
        return pa.RecordBatchReader.from_batches(schema, (_batch(group, schema, stored) for group in groups))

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
        by_key: dict[object, dict[int | None, Message]] = {}
        for group in self._messages():
            self._request.progress()
            for message in group:
                key = (message.partition(), message.offset()) if message.key() is None else message.key()
                by_key.setdefault(key, {})[message.partition()] = message
        kept, undecided = [], []
        for in_each_partition in by_key.values():
            # A key moves to another partition when partitions are added, and offsets order only those of one.
            *earlier, last = sorted(in_each_partition.values(), key=lambda m: (_time(m), m.partition()))
            if any(_time(other) == _time(last) and other.value() != last.value() for other in earlier):
                undecided.append(last)
            if last.value() is not None:
                kept.append(last)
        if undecided:
            self._request.warn(
                f"the last message of {len(undecided)} of the keys is in doubt: messages in several partitions have "
                f"the same timestamp, and {place(undecided[0])} is one that was chosen",
                "send those keys again",
            )
        yield from (kept[start : start + _BATCH] for start in range(0, len(kept), _BATCH))
