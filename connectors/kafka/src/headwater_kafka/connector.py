import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from headwater.sdk import (
    Capabilities,
    Column,
    Connector,
    Error,
    Option,
    ReadRequest,
    ReadResult,
    Sink,
    TransientError,
    WriteRequest,
)

from headwater_kafka.offsets import Extent
from headwater_kafka.sink import refuse_unwritable, send
from headwater_kafka.source import BoundedRead, message_columns

_PASSING_FAULTS = {
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError._MSG_TIMED_OUT,
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
}
_SETTLING_SECONDS = 10


class Kafka(Connector):
    connection_options = (
        Option("brokers", "The bootstrap servers, each as HOST:PORT.", kind="list", required=True),
        Option("user", "The SASL user. With it, the protocol is SASL_SSL and the mechanism PLAIN by default."),
        Option("password", "The SASL password.", secret=True),
        Option("ca_file", "The certificates to trust.", path=True),
        Option("timeout", "Seconds to wait for a broker's answer; 30 by default.", kind="integer"),
        Option("config", "Other settings, as librdkafka names them.", kind="map"),
        Option("credentials", "Those of the other settings that are secret.", kind="map", secret=True),
    )
    source_options = (
        Option("topic", "The topic to read.", required=True),
        Option("skip_lost", "Where the stored offset is gone, go on from the oldest message.", kind="boolean"),
        Option("key_format", "`text`, or `integer` for keys that are big-endian binary integers."),
        Option("latest", "Read the whole topic, and keep the last message of each key.", kind="boolean"),
    )
    entity_option = "topic"
    read_back_options = {"latest": "true"}
    capabilities = Capabilities(source=True, modes=("append", "merge"), formats=("json",))

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._timeout: int = options.get("timeout", 30)
        self._config: dict[str, Any] = {"bootstrap.servers": ",".join(options["brokers"]), "enable.metrics.push": False}
        if "ca_file" in options:
            self._config |= {"security.protocol": "SSL", "ssl.ca.location": options["ca_file"]}
        if "user" in options:
            self._config |= {
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": "PLAIN",
                "sasl.username": options["user"],
                "sasl.password": options.get("password", ""),
            }
        self._config |= options.get("config", {}) | options.get("credentials", {})

    def describe(self, request: ReadRequest) -> Sequence[Column]:
        with self._explained():
            self._source_partitions(request)
        return message_columns(request)

    def read(self, request: ReadRequest) -> ReadResult:
        with self._explained():
            consumer = self._consumer()
            reading = BoundedRead(consumer, request, self._extent(consumer, request))
        rows = reading.rows()

        def batches() -> Iterator[pa.RecordBatch]:
            with self._explained():
                yield from rows

        return ReadResult(pa.RecordBatchReader.from_batches(rows.schema, batches()), reading.state())

    def describe_destination(self, sink: Sink, offered: Sequence[Column]) -> None:
        refuse_unwritable(offered)

    def write(self, request: WriteRequest) -> None:
        refuse_unwritable(request.columns)
        topic = request.sink.entity
        # A retry has the same id, and so ends the transaction that a killed attempt left open.
        own = {"transactional.id": f"headwater-{request.delivery_key}"}
        # Keys go to the partitions that Kafka's Java clients would choose.
        defaults = {"partitioner": "murmur2_random", "transaction.timeout.ms": 900_000}
        with self._explained():
            if not self._partitions(topic):
                self._create(request.sink)
            written = send(Producer(defaults | self._config | own), request, self._timeout)
        self._await_visible(topic, written)

    def drop(self, entity: str) -> None:
        with self._explained():
            if self._partitions(entity):
                self._admin.delete_topics([entity], request_timeout=self._timeout)[entity].result()
                self._await_topic(entity, present=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            error = exception.args[0]
            kind = TransientError if error.retriable() or error.code() in _PASSING_FAULTS else Error
            raise kind(f"{self._config['bootstrap.servers']}: {error.str()}") from None

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient(self._config | {"allow.auto.create.topics": False})

    def _consumer(self) -> Consumer:
        """It joins no group and commits nothing: the offsets are stored in the lake, with the rows."""
        own = {
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
        }
        return Consumer({"group.id": "headwater", "fetch.wait.max.ms": 50} | self._config | own)

    def _partitions(self, topic: str) -> list[int]:
        found = self._admin.list_topics(topic, self._timeout).topics[topic]
        if found.error and found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise KafkaException(found.error)
        return sorted(found.partitions)

    def _source_partitions(self, request: ReadRequest) -> list[int]:
        partitions = self._partitions(request.options["topic"])
        if not partitions:
            raise Error(f"there is no topic `{request.options['topic']}`")
        return partitions

    def _extent(self, consumer: Consumer, request: ReadRequest) -> Extent:
        topic, partitions = request.options["topic"], self._source_partitions(request)
        id = (
            self._admin.describe_topics(TopicCollection([topic]), request_timeout=self._timeout)[topic]
            .result()
            .topic_id
        )
        known = id is not None and (id.get_most_significant_bits() or id.get_least_significant_bits())
        offsets = {
            p: range(*consumer.get_watermark_offsets(TopicPartition(topic, p), self._timeout)) for p in partitions
        }
        return Extent(topic, str(id) if known else None, offsets)

    def _create(self, sink: Sink) -> None:
        topic = NewTopic(sink.entity, config={"cleanup.policy": "compact"} if sink.mode == "merge" else {})
        try:
            self._admin.create_topics([topic], request_timeout=self._timeout)[sink.entity].result()
        except KafkaException as exception:
            if exception.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise
        self._await_topic(sink.entity, present=True)

    def _await_topic(self, topic: str, present: bool) -> None:
        """Brokers learn of a change a moment after the controller has answered."""
        deadline = time.monotonic() + self._timeout
        while bool(self._partitions(topic)) != present and time.monotonic() < deadline:
            time.sleep(0.02)

    def _await_visible(self, topic: str, written: Mapping[int, int]) -> None:
        """A commit's markers reach the partitions after its reply. It is durable already, so this never fails."""
        consumer, deadline = self._consumer(), time.monotonic() + _SETTLING_SECONDS
        for partition, offset in written.items():
            while time.monotonic() < deadline:
                try:
                    if consumer.get_watermark_offsets(TopicPartition(topic, partition), 2)[1] > offset:
                        break
                except KafkaException:
                    return
                time.sleep(0.02)
