"""The Kafka package, on a real broker."""

import json
import secrets
import time

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AclBinding, AdminClient, NewPartitions, NewTopic
from harness import ROOT
from kafka_server import kafka_server
from wheels import installed_project


@pytest.fixture(scope="module")
def broker():
    with kafka_server() as address:
        yield address


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return installed_project(tmp_path_factory.mktemp("kafka"), ROOT / "connectors/kafka")


class Topic:
    """A new topic of two partitions, and a project that is connected to its broker."""

    def __init__(self, broker, project):
        self.name = secrets.token_hex(6)
        self.project = project
        self.config = {"bootstrap.servers": broker, "enable.metrics.push": False}
        self.connections = f"connections:\n  bus: {{connector: kafka, brokers: '{broker}', timeout: 120}}\n"
        self.admin = AdminClient(self.config)
        self.admin.create_topics([NewTopic(self.name)])[self.name].result()
        project.configure(self.connections)

    def source(self, options):
        source = f"sources:\n  raw.events: {{connection: bus, topic: '{self.name}', {options}}}\n"
        return self.project.configure(self.connections + source)

    def send(self, *messages, abort=False, partition=0):
        producer = Producer(self.config | {"transactional.id": self.name})
        producer.init_transactions()
        producer.begin_transaction()
        for key, value in messages:
            producer.produce(self.name, value, key, partition=partition)
        producer.flush()
        producer.abort_transaction() if abort else producer.commit_transaction()
        # Returns once the markers of the transaction before it are written.
        Producer(self.config | {"transactional.id": self.name}).init_transactions()

    def await_partitions(self, count):
        deadline = time.monotonic() + 120
        while len(self.admin.list_topics(self.name, 120).topics[self.name].partitions) != count:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def messages(self):
        consumer = Consumer(self.config | {"group.id": "test", "enable.partition.eof": True})
        consumer.assign([TopicPartition(self.name, partition, OFFSET_BEGINNING) for partition in (0, 1)])
        found, ended = [], set()
        while len(ended) < 2:
            message = consumer.poll(120)
            if message.error():
                ended.add(message.partition())
            else:
                found.append((message.key(), message.value() and json.loads(message.value(), parse_float=str)))
        return sorted(found, key=lambda message: message[0])


@pytest.fixture
def topic(broker, template, tmp_path):
    return Topic(broker, template.fork(tmp_path / "project"))


def test_reading_needs_no_right_to_a_consumer_group(topic):
    denied = AclBinding("group", topic.name, "literal", "User:*", "*", "all", "deny")
    topic.admin.create_acls([denied])[denied].result()
    topic.send(("1", "one"))
    topic.connections = topic.connections.replace("}", f", config: {{group.id: '{topic.name}'}}}}")
    topic.source("materialize: append").run()
    assert topic.project.rows("select key, value from raw.events") == [("1", "one")]


@pytest.mark.long
def test_it_passes_the_acceptance_suite(topic):
    checks = topic.project.json("connector", "test", "bus")["checks"]
    skipped = [check["name"] for check in checks if check["status"] != "passed"]
    assert skipped == ["cursor", "version", "replace", "partitioning"]
    assert not [name for name in topic.admin.list_topics(timeout=120).topics if name.startswith("headwater_test")]


def test_offsets_commit_with_the_rows(topic):
    options = "materialize: append, columns: {key: VARCHAR, amount: 'DECIMAL(18,2)'}"
    topic.send(("a", '{"amount": 1234567890123456.78}'))
    topic.source(options).run()
    topic.send(("aborted", "{}"), abort=True)
    topic.send(("b", '{"other": 1}'))
    project = topic.project.write({"tests/amounts.sql": "from raw.events where amount is null"})
    assert project.run(status=1)["raw.events"]["status"] == "failed"
    project.write({"tests/amounts.sql": None}).run()
    assert project.run()["raw.events"]["status"] == "skipped"
    assert project.rows("select key, amount::varchar from raw.events order by key") == [
        ("a", "1234567890123456.78"),
        ("b", None),
    ]


def test_messages_deleted_before_they_were_read_are_reported(topic):
    topic.send(("a", "1"))
    project = topic.source("materialize: append")
    project.run()
    topic.send(("b", "2"), ("c", "3"))
    for deletion in topic.admin.delete_records([TopicPartition(topic.name, 0, 3)]).values():
        deletion.result()
    assert "were deleted before they were read" in project.cli("run", status=1).stderr
    said = topic.source("materialize: append, skip_lost: true").cli("run").stderr
    assert "warning[HW1501]" in said and "were deleted before they were read: offsets 2 to 2" in said
    assert project.rows("select key, value from raw.events order by key") == [("a", "1"), ("c", "3")]


def test_a_topic_that_was_created_again_is_not_taken_for_the_old_one(topic):
    topic.send(("old", "1"))
    project = topic.source("materialize: append")
    project.run()
    topic.admin.delete_topics([topic.name])[topic.name].result()
    topic.await_partitions(0)
    topic.admin.create_topics([NewTopic(topic.name)])[topic.name].result()
    topic.await_partitions(2)
    topic.send(("a", "1"), ("b", "2"), ("c", "3"))
    assert "was deleted and created again" in project.cli("run", status=1).stderr
    assert "was deleted and created again" in topic.source("materialize: append, skip_lost: true").cli("run").stderr
    assert project.rows("select key from raw.events order by key") == [("a",), ("b",), ("c",), ("old",)]


def test_the_latest_value_follows_a_key_into_another_partition(topic):
    topic.send(("up", "old"), ("gone", "old"))
    topic.admin.create_partitions([NewPartitions(topic.name, 3)])[topic.name].result()
    topic.await_partitions(3)
    topic.send(("up", "new"), ("gone", None), ("down", "old"), partition=2)
    topic.send(("down", "new"))
    topic.source("latest: true").run()
    assert topic.project.rows("select key, value from raw.events order by key") == [("down", "new"), ("up", "new")]


def test_a_merge_that_deletes_follows_tombstones_and_keeps_what_it_read_before(topic):
    source = f"{{connection: bus, topic: '{topic.name}', columns: {{key: VARCHAR, _offset: BIGINT, _deleted: BOOLEAN}}"
    project = topic.project.configure(f"""{topic.connections}sources:
  raw.marked: {source}, materialize: merge key=key latest_by=_offset deleted_when=_deleted}}
  raw.whole: {source}, materialize: merge key=key latest_by=_offset deletes=remove}}
""")
    topic.send(("a", "{}"), ("b", "{}"))
    project.run()
    topic.send(("a", None), ("c", "{}"))
    project.run()
    assert project.rows("select key from raw.marked order by key") == [("b",), ("c",)]
    assert project.rows("select key, _deleted from raw.whole order by key") == [("a", True), ("b", False), ("c", False)]


def test_framed_json_and_binary_keys_are_read(topic):
    topic.send(
        ((-2).to_bytes(8, "big", signed=True), b'\0\0\0\0\7{"n": 0.5}'), ((42).to_bytes(4, "big"), '{"n": 3e38}')
    )
    source = f"{{connection: bus, topic: '{topic.name}', columns: "
    project = topic.project.configure(f"""{topic.connections}sources:
  raw.keyed: {source}{{key: BIGINT, value: VARCHAR}}, key_format: integer}}
  raw.fields: {source}{{n: FLOAT}}}}
  raw.as_text: {source}{{key: VARCHAR}}}}
""")
    assert "it may be a binary integer" in project.run(status=1)["raw.as_text"]["error"]
    assert project.rows("from raw.keyed order by key") == [(-2, '{"n": 0.5}'), (42, '{"n": 3e38}')]
    assert project.rows("select n::varchar from raw.fields order by n") == [("0.5",), ("3e+38",)]


def test_a_text_key_becomes_a_bigint_only_under_assign(topic):
    topic.send(("42", "x"))
    shown = topic.source("columns: {key: BIGINT}").cli("run", status=1).stderr
    assert "VARCHAR" in shown and "BIGINT" in shown
    topic.source("columns: {key: BIGINT}, cast: assign").run()
    assert topic.project.rows("select key, typeof(key) from raw.events") == [(42, "BIGINT")]


@pytest.mark.parametrize(
    ("value", "columns", "expected"),
    [
        (b"\xff", "value: VARCHAR", "the value of the message at offset 0 of partition 0 is not UTF-8"),
        ("[1]", "n: INTEGER", "is not a JSON object"),
        ('{"n": 1.5}', "n: INTEGER", "`n` is '1.5' in the message at offset 0"),
        ('{"n": 1e39}', "n: FLOAT", "`n` is '1E+39' in the message at offset 0"),
        ('{"n": ["1e-400"]}', "n: 'DOUBLE[]'", "which its declared type cannot hold"),
        (b"\0\0\0\0\7\2a", "value: VARCHAR", "has Schema Registry's framing (schema id 7)"),
    ],
)
def test_a_message_that_does_not_fit_is_named(topic, value, columns, expected):
    topic.send(("k", value))
    assert expected in topic.source(f"columns: {{{columns}}}").cli("run", status=1).stderr


def test_a_merge_sends_keyed_changes_and_tombstones(topic):
    model = f"-- @sink bus '{topic.name}' mode=merge key=id\nfrom (values {{}}) t(id, price)"
    topic.project.write({"models/prices.sql": model.format("(1, 1.10), (2, 2.20)")}).run()
    topic.project.write({"models/prices.sql": model.format("(1, 1.10), (3, 3.30)")}).run()
    assert topic.messages() == [
        (b"1", {"id": 1, "price": "1.10"}),
        (b"2", {"id": 2, "price": "2.20"}),
        (b"2", None),
        (b"3", {"id": 3, "price": "3.30"}),
    ]
