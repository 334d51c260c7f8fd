"""A project of continuous models on a real Kafka and Flink, with DuckDB's answer beside each."""

import json
import math
import secrets
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from flink_cases import Message
from flink_server import Flink, eventually

Rows = dict[bytes | None, dict[str, Any]]


class Streams:
    def __init__(self, project: Any, broker: str, flink: Flink) -> None:
        self.project = project
        self.flink = flink
        self.settings = ""
        self.config: dict[str, str | int] = {"execution.checkpointing.interval": "1s"}
        self.connection: dict[str, Any] = {"connector": "kafka", "brokers": broker, "timeout": 120}
        self._client: dict[str, Any] = {"bootstrap.servers": broker, "enable.metrics.push": False}
        self._prefix = f"t{secrets.token_hex(4)}"
        self._sources: dict[str, str] = {}
        self._topics: set[str] = set()

    def topic(self, name: str) -> str:
        return f"{self._prefix}-{name}"

    def configure(self) -> None:
        engine = {"type": "flink", "url": self.flink.url, "config": self.config}
        self.project.configure(
            f"{self.settings}connections:\n  bus: {json.dumps(self.connection)}\n"
            f"engines:\n  streams: {json.dumps(engine)}\nsources:\n" + "".join(self._sources.values())
        )
        # Each test's jobs are its own, and no other's orphans.
        path = self.project.root / "headwater.yml"
        path.write_text(path.read_text().replace("name: test", f"name: {self._prefix}"))

    def source(self, name: str, options: str, topic: str | None = None) -> None:
        topic = self.topic(topic or name)
        if topic not in self._topics:
            admin = AdminClient(self._client)
            admin.create_topics([NewTopic(topic)])[topic].result()
            self._topics.add(topic)
        self._sources[name] = f"  raw.{name}: {{connection: bus, topic: {topic}, {options}}}\n"
        self.configure()

    def model(self, name: str, sql: str, key: str, mode: str = "merge", header: str = "") -> None:
        """`live.NAME`, and `batch.NAME`, which DuckDB computes and the Kafka connector delivers."""
        job = f"-- @materialize continuous\n-- @engine streams\n-- @sink bus {self.topic('live-' + name)} mode={mode}"
        twin = f"-- @materialize table\n-- @sink bus {self.topic('batch-' + name)} mode=merge"
        self.project.write(
            {
                f"models/live/{name}.sql": f"{header}{job} key={key}\n{sql}".encode(),
                f"models/batch/{name}.sql": f"{header}{twin} key={key}\n{sql}".encode(),
            }
        )

    def send(self, topic: str, messages: Iterable[Message], abort: bool = False, **options: Any) -> None:
        producer = Producer(self._client | {"transactional.id": self._prefix})
        producer.init_transactions()
        producer.begin_transaction()
        for key, value in messages:
            producer.produce(self.topic(topic), value, key, **options)
        producer.flush()
        producer.abort_transaction() if abort else producer.commit_transaction()
        # Returns once the markers of the transaction before it are written.
        Producer(self._client | {"transactional.id": self._prefix}).init_transactions()

    def expire(self, topic: str) -> None:
        admin = AdminClient(self._client)
        for deletion in admin.delete_records(
            [TopicPartition(self.topic(topic), p, OFFSET_END) for p in (0, 1)]
        ).values():
            deletion.result()

    def deploy(self, *arguments: str, status: int = 0) -> dict[str, dict[str, Any]]:
        return {job["name"]: job for job in self.project.json("deploy", *arguments, status=status)["jobs"]}

    def status(self) -> dict[str, dict[str, Any]]:
        return {job["name"]: job for job in self.project.json("status").get("jobs", [])}

    def jobs(self) -> list[dict[str, Any]]:
        return [job for job in self.flink.jobs() if f"/{self._prefix}/" in job["name"]]

    def live_jobs(self) -> list[dict[str, Any]]:
        return [job for job in self.jobs() if job["state"] not in ("FINISHED", "CANCELED", "FAILED")]

    def messages(self, topic: str) -> list[tuple[bytes | None, bytes | None]]:
        """The committed ones."""
        consumer = Consumer(self._client | {"group.id": "test", "enable.partition.eof": True, "fetch.wait.max.ms": 20})
        consumer.assign([TopicPartition(self.topic(topic), partition, OFFSET_BEGINNING) for partition in (0, 1)])
        found, ended = [], set()
        while len(ended) < 2:
            message = consumer.poll(120)
            assert message is not None
            if message.error():
                ended.add(message.partition())
            else:
                found.append((message.key(), message.value()))
        consumer.close()
        return found

    def latest(self, topic: str) -> Rows:
        values = dict(self.messages(topic))
        return {key: json.loads(value, parse_float=Decimal) for key, value in values.items() if value is not None}

    def assert_agrees(self, *names: str, seconds: float = 90) -> None:
        """Each sink comes to hold what DuckDB makes of the messages so far."""
        self.project.run()
        for name in names:
            expected = self.latest(f"batch-{name}")
            columns = self.project.rows(f"select column_name from (describe batch.{name}) where column_type = 'DOUBLE'")

            def compare(name: str = name, expected: Rows = expected, columns: Sequence[tuple[str]] = columns) -> None:
                found = _differences(self.latest(f"live-{name}"), expected, {column for (column,) in columns})
                assert not found, f"live.{name}:\n" + "\n".join(found)

            eventually(compare, seconds)


def _is_same(actual: Any, expected: Any, is_double: bool) -> bool:
    if is_double and isinstance(actual, Decimal) and isinstance(expected, Decimal):
        return math.isclose(actual, expected, rel_tol=1e-12)
    return repr(actual) == repr(expected)


def _differences(actual: Rows, expected: Rows, doubles: set[str]) -> list[str]:
    """The first for each column."""
    if actual.keys() != expected.keys():
        return [
            f"missing {list(expected.keys() - actual.keys())[:5]}, extra {list(actual.keys() - expected.keys())[:5]}"
        ]
    found: dict[str, str] = {}
    for key, row in expected.items():
        assert list(actual[key]) == list(row)
        for column, value in row.items():
            if not _is_same(actual[key][column], value, column in doubles):
                found.setdefault(column, f"`{column}` of {key!r} is {actual[key][column]!r}, not {value!r}")
    return list(found.values())
