"""Continuous models on a real Flink and Kafka. DuckDB's answer, as the Kafka connector delivers it, is the oracle."""

import json
import shutil

import flink_cases
import pytest
from flink_project import Streams
from flink_server import GATEWAY, JOB_MANAGER, TASK_MANAGER, eventually, flink_server
from harness import ROOT
from kafka_server import kafka_server
from servers import HOST, free_port
from wheels import installed_project

pytestmark = pytest.mark.long

TOTALS = "select kind, count(*) as n, sum(amount) as total from raw.events {} group by kind"
WITH_LOGIN = """
listeners=PLAINTEXT://{host}:{port},CONTROLLER://{host}:{controller},SASL_PLAINTEXT://{host}:LOGIN_PORT
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
  required user_etl="it's 9f3x7q";
"""
EVENTS = "columns: {key: VARCHAR, kind: VARCHAR, amount: INTEGER}"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    template = installed_project(tmp_path_factory.mktemp("continuous"), ROOT / "connectors/kafka")
    login_port = free_port()
    with kafka_server(WITH_LOGIN.replace("LOGIN_PORT", str(login_port))) as broker, flink_server() as flink:
        yield template, broker, flink, f"{HOST}:{login_port}"


@pytest.fixture
def streams(servers, tmp_path):
    template, broker, flink, _ = servers
    streams = Streams(template.fork(tmp_path / "project"), broker, flink)
    yield streams
    for job in streams.live_jobs():
        flink.cancel(job["jid"])


@pytest.fixture
def totals(streams):
    """A model of totals by kind, which is not deployed yet."""
    streams.source("events", EVENTS)
    streams.model("totals", TOTALS.format(""), "kind")
    streams.send("events", events(0, 30))
    return streams


def events(start, stop):
    return [(f"e{n}", json.dumps({"kind": "abc"[n % 3], "amount": n})) for n in range(start, stop)]


def named(expressions):
    return ", ".join('{} as "{}"'.format(text, "= " + text.replace('"', '""')) for text in expressions)


def action(streams, *arguments):
    (job,) = streams.deploy(*arguments).values()
    return job["action"]


def refusal(streams, *arguments):
    (problem,) = streams.project.json("deploy", *arguments, status=1)["diagnostics"]
    return problem


@pytest.mark.parametrize("group", flink_cases.EXPRESSIONS)
def test_expressions_agree_with_duckdb(streams, group):
    streams.source("edges", f"columns: {flink_cases.COLUMNS}")
    streams.send("edges", [("aborted", "not JSON")], abort=True)
    messages = flink_cases.edge_messages()
    streams.send("edges", messages)
    sql = f"select _partition, _offset, {named(flink_cases.EXPRESSIONS[group])} from raw.edges"
    streams.model(group, sql, "_partition,_offset", mode="append")
    assert action(streams) == "started"
    streams.assert_agrees(group, seconds=20)
    assert len(streams.messages(f"live-{group}")) == len(messages)


def test_conditions_agree_with_duckdb(streams):
    streams.source("edges", f"columns: {flink_cases.COLUMNS}")
    streams.send("edges", flink_cases.edge_messages())
    parts = [f"select {n} as n, key, s, d from raw.edges where {test}" for n, test in enumerate(flink_cases.CONDITIONS)]
    parts += ["select -1, key, t, w from raw.edges where p", "select -2, key, null, i from raw.edges where q"]
    streams.model("kept", " union all ".join(parts), "n,key", mode="append")
    streams.deploy()
    streams.assert_agrees("kept", seconds=20)
    assert len(streams.messages("live-kept")) == len(streams.messages("batch-kept")) > 200


def test_aggregates_agree_with_duckdb(streams):
    streams.source("edges", f"columns: {flink_cases.COLUMNS}")
    streams.send("edges", flink_cases.edge_messages())
    sql = f"select t, j > 0 as up, {named(flink_cases.AGGREGATES)} from raw.edges group by all"
    streams.model("groups", sql, "t,up")
    streams.deploy()
    streams.assert_agrees("groups", seconds=20)


def test_keys_and_contracts_agree_with_the_connector_in_another_time_zone(streams):
    streams.settings = "timezone: Asia/Kathmandu\n"
    streams.source("edges", f"columns: {flink_cases.COLUMNS}")
    streams.send("edges", flink_cases.edge_messages())
    hours = (
        "select time_bucket(interval 1 hour, tz) as hour, count(*) as n from raw.edges where tz is not null group by 1"
    )
    streams.model("hours", hours, "hour")
    contract = "-- @schema d DECIMAL(20,3) NOT NULL, n SMALLINT, at_ TIMESTAMP, word VARCHAR(3)\n-- @cast explicit\n"
    sql = "select max(day) as at_, count(*) as n, d, 'abc' as word from raw.edges where d is not null group by d"
    streams.model("prices", sql, "d", header=contract)
    streams.model("mixed", "select distinct day, ts, tz, w, p from raw.edges", "day,ts,tz,w,p")
    streams.deploy()
    streams.assert_agrees("hours", "prices", "mixed", seconds=20)


def test_updating_queries_agree_with_duckdb_also_after_a_task_manager_is_killed(streams):
    streams.config |= {"parallelism.default": 2, "execution.checkpointing.interval": "3s"}
    streams.source("log", "materialize: append, " + flink_cases.ORDERS, topic="orders")
    streams.source("orders", "latest: true, " + flink_cases.ORDERS)
    streams.source("customers", flink_cases.CUSTOMERS)
    for name, (key, sql) in flink_cases.QUERIES.items():
        streams.model(name, sql, key)

    def send(seed):
        for topic, messages in zip(("orders", "customers"), flink_cases.shop_messages(seed, 150), strict=True):
            streams.send(topic, messages)

    # A key that has moved to another partition. The later timestamp counts, not the later offset.
    streams.send("customers", [("99", '{"region": "new", "credit": 1}')], partition=0, timestamp=1_000_000_000_000)
    streams.send("customers", [("99", '{"region": "old", "credit": 1}')], partition=1, timestamp=999_999_999_999)
    send(1)
    before = {name: job["job_id"] for name, job in streams.deploy().items()}
    streams.assert_agrees(*flink_cases.QUERIES)
    assert streams.latest("live-fading")
    send(2)
    streams.flink.kill(TASK_MANAGER)
    send(3)
    streams.flink.start(TASK_MANAGER)
    streams.assert_agrees(*flink_cases.QUERIES, seconds=300)
    assert not streams.latest("live-fading")
    assert all(streams.latest(f"live-{name}") for name in flink_cases.QUERIES if name != "fading")
    for job_id in before.values():
        assert streams.flink.get(f"/jobs/{job_id}/checkpoints")["counts"]["restored"] > 0

    def all_run():
        assert {name: job["job_id"] for name, job in streams.status().items() if job["state"] == "running"} == before

    eventually(all_run)


def test_what_duckdb_would_refuse_fails_the_job_and_writes_nothing(streams):
    streams.config["restart-strategy.type"] = "disable"
    for name, (expression, message, _) in flink_cases.FAILURES.items():
        streams.source(name, f"columns: {flink_cases.COLUMNS}")
        streams.send(name, [("k", message)])
        streams.model(name, f"select key, {expression} as x from raw.{name}", "key", mode="append")
    # A job may make its first checkpoint before it meets its first message.
    assert {job["action"] for job in streams.deploy(status=1).values()} <= {"failed", "started"}

    def all_failed():
        status = streams.status()
        for name, (_, _, reason) in flink_cases.FAILURES.items():
            assert status[f"live.{name}"]["state"] == "failed"
            assert reason.replace("TOPIC", streams.topic(name)) in status[f"live.{name}"]["failure"]

    eventually(all_failed, 30)
    assert not [name for name in flink_cases.FAILURES if streams.messages(f"live-{name}")]
    assert "out of range for INTEGER" in streams.project.cli("status").stdout


def test_deploying_twice_changes_nothing_and_a_stopped_job_goes_on(totals):
    assert totals.status()["live.totals"]["state"] == "absent"
    first = totals.deploy()["live.totals"]
    assert first["action"] == "started"
    totals.model("totals", TOTALS.format("e /* only the spelling */").replace("select", "SELECT"), "kind")
    assert totals.deploy()["live.totals"] == first | {"action": "unchanged"}
    assert [job["jid"] for job in totals.jobs()] == [first["job_id"]]
    running = {"name": "live.totals", "engine": "streams", "job_id": first["job_id"], "state": "running"}
    assert totals.status()["live.totals"] == running | {"failure": None, "change": None}
    totals.assert_agrees("totals")

    stopped = totals.deploy("--stop")["live.totals"]
    assert (stopped["action"], totals.live_jobs()) == ("stopped", [])
    assert totals.status()["live.totals"]["state"] == "stopped"
    assert action(totals, "--stop") == "unchanged"
    totals.send("events", events(30, 40))
    resumed = totals.deploy()["live.totals"]
    assert (resumed["action"], resumed["savepoint"]) == ("resumed", stopped["savepoint"])
    totals.assert_agrees("totals")
    assert None not in [value for _, value in totals.messages("live-totals")]


def test_new_settings_replace_a_job_from_its_savepoint_and_a_new_query_asks(totals):
    totals.deploy()
    totals.config["parallelism.default"] = 2
    totals.configure()
    assert "changed" in totals.status()["live.totals"]["change"]
    replaced = totals.deploy()["live.totals"]
    assert replaced["action"] == "replaced"
    restored = totals.flink.get(f"/jobs/{replaced['job_id']}/checkpoints")["latest"]["restored"]
    assert restored["external_path"] == replaced["savepoint"]
    totals.send("events", events(30, 40))
    totals.assert_agrees("totals")

    totals.model("totals", TOTALS.format("where kind <> 'b' and amount > 5"), "kind")
    assert "after deleting every key" in refusal(totals)["message"]
    assert [job["jid"] for job in totals.live_jobs()] == [replaced["job_id"]]
    assert action(totals, "--yes") == "restarted"
    totals.assert_agrees("totals")
    assert set(totals.latest("live-totals")) == {b"a", b"c"}
    jobs = totals.jobs()
    assert all(0 < earlier["end-time"] < later["start-time"] for earlier, later in zip(jobs, jobs[1:], strict=False))


def test_a_changed_filter_goes_on_where_the_last_left_off(streams):
    streams.source("events", EVENTS)
    streams.send("events", events(0, 10))
    streams.model("picked", "select key, amount from raw.events", "key", mode="append")
    streams.deploy()
    streams.assert_agrees("picked")
    streams.model("picked", "select key, -amount as amount from raw.events where kind = 'a'", "key", mode="append")
    assert action(streams) == "replaced"
    streams.send("events", events(10, 20))

    def each_message_once():
        amounts = sorted(json.loads(value)["amount"] for _, value in streams.messages("live-picked"))
        assert amounts == [-18, -15, -12, *range(10)]

    eventually(each_message_once, 30)
    assert "repeat whatever it has sent" in refusal(streams, "--full-refresh")["message"]


def test_deploys_at_once_leave_one_job(totals, servers, tmp_path):
    # Each has a lake, and so a lock, of its own.
    other = servers[0].fork(tmp_path / "other")
    shutil.copy(totals.project.root / "headwater.yml", other.root)
    shutil.copytree(totals.project.root / "models", other.root / "models")
    processes = [project.start("deploy") for project in (totals.project, other, totals.project)]
    outputs = [process.communicate()[0] for process in processes]
    assert sum(" started " in output for output in outputs) == 1, outputs
    assert len(totals.jobs()) == len(totals.live_jobs()) == 1
    totals.assert_agrees("totals")

    settings = (other.root / "headwater.yml").read_text()
    other.write({"headwater.yml": settings.replace("name: t", "name: another_t", 1)})
    (problem,) = other.json("deploy", "--yes", status=1)["diagnostics"]
    assert problem["code"] == "HW2108"
    other.cli("deploy", "--stop")
    assert len(totals.jobs()) == len(totals.live_jobs()) == 1


def test_a_job_that_keeps_failing_is_shown_and_can_be_stopped(totals):
    totals.deploy()
    totals.assert_agrees("totals")
    before = totals.latest("live-totals")
    totals.send("events", [("bad", '{"kind": null, "amount": 1}')])

    def is_failing():
        job = totals.status()["live.totals"]
        assert job["state"] == "failing"
        assert job["failure"] == "the key `kind` is NULL, and a message without a key replaces no other"

    eventually(is_failing, 60)
    assert refusal(totals)["code"] == "HW2107"
    assert totals.latest("live-totals") == before
    assert action(totals, "--stop") == "stopped"
    assert not totals.live_jobs()
    totals.model("totals", TOTALS.format("where kind is not null"), "kind")
    assert action(totals, "--yes") == "restarted"
    totals.assert_agrees("totals")


def test_a_job_does_not_go_on_past_messages_that_expired(totals):
    totals.deploy()
    totals.assert_agrees("totals")
    totals.deploy("--stop")
    totals.send("events", events(30, 60))
    totals.expire("events")
    assert "OffsetOutOfRange" in refusal(totals)["message"]
    totals.send("events", events(60, 61))
    assert action(totals, "--full-refresh", "--yes") == "restarted"
    totals.assert_agrees("totals")
    assert totals.latest("live-totals") == {b"a": {"kind": "a", "n": 1, "total": 60}}


def test_a_job_logs_in_to_kafka(totals, servers):
    totals.project.env["KAFKA_PASSWORD"] = "it's 9f3x7q"
    login = {"user": "etl", "password": "${KAFKA_PASSWORD}", "config": {"security.protocol": "SASL_PLAINTEXT"}}
    totals.connection |= login | {"brokers": servers[3]}
    totals.configure()
    assert action(totals) == "started"
    totals.assert_agrees("totals")
    assert "9f3x7q" not in json.dumps(totals.jobs())


def test_a_job_whose_model_is_gone_is_stopped(totals):
    totals.deploy()
    totals.project.write({"models/live/totals.sql": None})
    assert totals.status()["live.totals"]["change"] == "no model has its sink"
    assert action(totals) == "stopped"
    assert (totals.live_jobs(), totals.status()) == ([], {})


def test_a_cluster_that_has_forgotten_its_jobs(totals):
    totals.model("lost", TOTALS.format(""), "kind")
    totals.deploy()
    totals.assert_agrees("totals", "lost")
    totals.deploy("live.totals", "--stop")
    totals.flink.kill(JOB_MANAGER, TASK_MANAGER)
    assert {job["state"] for job in totals.status().values()} == {"unknown"}
    totals.flink.kill(GATEWAY)
    totals.flink.start(JOB_MANAGER, TASK_MANAGER, GATEWAY)
    totals.send("events", events(30, 40))
    assert action(totals, "live.totals") == "resumed"
    assert "after deleting every key" in refusal(totals, "live.lost")["message"]
    assert action(totals, "live.lost", "--yes") == "restarted"
    totals.assert_agrees("totals", "lost")


def test_a_topic_that_passes_between_a_job_and_a_table_holds_what_its_writer_computes(totals):
    path = totals.project.root / "models/live/totals.sql"
    job = path.read_text()
    table = job.replace("continuous\n-- @engine streams", "table").replace("sum(amount)", "sum(amount) + 1000")
    for _ in range(2):
        assert action(totals, "--yes") in ("started", "restarted")
        totals.assert_agrees("totals")
        totals.deploy("--stop")
        path.write_text(table)
        totals.project.run()
        sent = {key: row["total"] - 1000 for key, row in totals.latest("live-totals").items()}
        assert sent == {key: row["total"] for key, row in totals.latest("batch-totals").items()}
        path.write_text(job)


def test_a_mistyped_topic_is_named_before_the_job_or_its_sink_is_touched(totals):
    first = totals.deploy()["live.totals"]
    settings = totals.project.root / "headwater.yml"
    settings.write_text(settings.read_text().replace(totals.topic("events"), "evnts"))
    assert "there is no topic `evnts`" in refusal(totals, "--yes")["message"]
    assert [job["jid"] for job in totals.live_jobs()] == [first["job_id"]]
