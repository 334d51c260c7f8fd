"""What `check` and `deploy` say of continuous models without a cluster, and the other commands beside one."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from explorer import serve
from harness import ROOT
from servers import HOST, free_port
from wheels import installed_project

SOURCES = """
sources:
  raw.orders:
    connection: bus
    topic: orders
    columns: {key: VARCHAR, _partition: INTEGER, _offset: BIGINT, id: BIGINT, customer: VARCHAR,
      amount: 'DECIMAL(12,2)', weight: DOUBLE, placed: TIMESTAMPTZ, tags: 'VARCHAR[]', "größe": INTEGER}
  raw.customers: {connection: bus, topic: customers, latest: true, columns: {key: VARCHAR, region: VARCHAR}}
  raw.merged: {connection: bus, topic: merged, materialize: merge key=key, columns: {key: VARCHAR}}
  raw.numbered: {connection: bus, topic: numbered, columns: {key: BIGINT}}
  raw.two: {connection: bus, topic: 'a;b', columns: {key: VARCHAR}}
"""
TOTALS = "select customer, sum(amount) as total from raw.orders group by customer"
JOINED = "from raw.orders o join raw.customers c on o.customer = c.key"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return installed_project(tmp_path_factory.mktemp("continuous"), ROOT / "connectors/kafka")


@pytest.fixture
def project(template, tmp_path):
    return configure(template.fork(tmp_path / "project"))


def configure(project, engine=None, connection="", more=""):
    engine = engine or f"url: 'http://{HOST}:{free_port()}'"
    return project.configure(
        f"{more}\nconnections:\n  bus: {{connector: kafka, brokers: '{HOST}:{free_port()}', {connection}}}\n"
        f"engines:\n  streams: {{type: flink, {engine}}}\n{SOURCES}"
    )


def model(sql, sink="mode=append", topic="out"):
    return f"-- @materialize continuous\n-- @engine streams\n-- @sink bus {topic} {sink}\n{sql}\n"


def errors_by_model(project, models):
    """The one error of each, as its code, message, help, and its line from where it points."""
    project.write({f"models/live/m{n}.sql": text.replace("bus out ", f"bus out{n} ") for n, text in enumerate(models)})
    found = [None] * len(models)
    for error in project.errors("--offline"):
        n = int(error["file"].removeprefix("models/live/m").removesuffix(".sql"))
        assert found[n] is None, (found[n], error)
        found[n] = (error["code"], error["message"], error["help"], error["snippet"][error["column"] - 1 :])
    return found


REFUSED = [
    ("select id, regexp_replace(customer, 'a', 'b') as c from raw.orders", "`regexp_replace(", "regexp_replace"),
    ("select id from raw.orders where placed > now() - interval 1 day", "`now()`", "now"),
    ("select id, current_date as d from raw.orders", "`current_date()`", "current_date"),
    ("select id, random() as r from raw.orders", "`random()`", "random"),
    ("select id, try_cast(customer as int) as c from raw.orders", "TRY_CAST", "try_cast"),
    ("select id, cast(weight as int) as w from raw.orders", "a cast from DOUBLE to INTEGER", "cast"),
    ("select id, tags from raw.orders", "column `tags`", "tags"),
    ("select größe from raw.orders", "the field `größe`", "größe"),
    ("select id, left(customer, id) as c from raw.orders", "`left(", "left"),
    ("select id, time_bucket(interval 1 month, placed) as m from raw.orders", "`time_bucket(", "time_bucket"),
    ("select id, row_number() over (order by id) as n from raw.orders", "a window function", "over"),
    ("select id from raw.orders order by id", "ORDER BY", "order by"),
    ("select id from raw.orders limit 5", "LIMIT", "limit"),
    ("select distinct on (id) id, customer from raw.orders", "DISTINCT ON", "distinct"),
    ("select count(*) as n from raw.orders", "no GROUP BY", "count"),
    ("select id, count(*) as n from raw.orders group by rollup (id)", "grouping sets", "group"),
    ("select id, median(amount) as m from raw.orders group by id", "`median(", "median"),
    ("select weight, count(*) as n from raw.orders group by weight", "a DOUBLE as the key", "group"),
    (f"select region, sum(weight) as w {JOINED} group by region", "`sum(DOUBLE)`", "sum"),
    ("select id from raw.orders o join raw.customers c on o.customer < c.key", "equates no columns", "join"),
    ("select id from raw.orders where customer in (select key from raw.customers)", "a subquery", "select"),
    ("select key from raw.orders except select key from raw.customers", "EXCEPT", "except"),
    ("select 1 as one", "no topic", "select"),
]


def test_what_flink_would_compute_otherwise_is_refused_at_its_place(project):
    found = errors_by_model(project, [model(sql) for sql, _, _ in REFUSED])
    for (sql, construct, place), error in zip(REFUSED, found, strict=True):
        assert error and error[0] == "HW2100" and construct in error[1] and error[3].startswith(place), (sql, error)


def test_only_utc_has_a_calendar(project):
    configure(project, more="timezone: Europe/Berlin")
    expressions = ["time_bucket(interval 1 hour, placed)", "date_trunc('day', placed)", "placed::date", "hour(placed)"]
    found = errors_by_model(project, [model(f"select {text} as x from raw.orders") for text in expressions])
    assert [error and "other than UTC" in error[1] for error in found] == [None, True, True, True]


KEYS = [
    (TOTALS, "mode=merge key=customer", None),
    (TOTALS, "mode=append", "write `mode=merge key=customer`"),
    (TOTALS, "mode=merge key=total", "write `mode=merge key=customer`"),
    ("select id, customer, count(*) as n from raw.orders group by all", "mode=merge key=id", "key=id,customer"),
    ("select id from raw.orders", "mode=append key=id", None),
    ("select id from raw.orders", "mode=merge key=id", "end the query with a GROUP BY"),
    ("select _partition, _offset from raw.orders", "mode=merge key=_offset,_partition", None),
    ("select key, region from raw.customers", "mode=merge key=key", None),
    ("select lower(key) as key from raw.customers", "mode=merge key=key", "GROUP BY"),
    ("select key from raw.customers", "mode=append", "key=key"),
    (f"select _partition, _offset, region {JOINED}", "mode=merge key=_partition,_offset", None),
    (f"select c.key {JOINED}", "mode=merge key=key", "GROUP BY"),
    ("select a.id from raw.orders a join raw.orders b using (customer)", "mode=append", None),
    ("select a.id from raw.orders a left join raw.orders b using (customer)", "mode=append", "GROUP BY"),
    (f"select c.key, total from ({TOTALS}) join raw.customers c on customer = key", "mode=merge key=key", None),
    (f"select c.key, total from ({TOTALS}) left join raw.customers c on customer = key", "mode=merge key=key", "GROUP"),
    (
        f"select customer, key from ({TOTALS}) full join raw.customers on customer = key",
        "mode=merge key=customer,key",
        "GROUP",
    ),
    ("from raw.customers union all from raw.customers", "mode=merge key=key", "GROUP BY"),
    (
        "-- @schema amount INTEGER\n-- @cast explicit\nselect distinct amount from raw.orders",
        "mode=merge key=amount",
        "GROUP",
    ),
]


def test_a_result_that_updates_needs_a_key_that_is_proven_unique(project):
    found = errors_by_model(project, [model(sql, sink) for sql, sink, _ in KEYS])
    for (sql, sink, help), error in zip(KEYS, found, strict=True):
        assert (error and (error[0], help in error[2])) == (help and ("HW2102", True)), (sql, sink, error)


PLAIN = model("select id from raw.orders")
MISPLACED = [
    (PLAIN.replace("-- @engine streams\n", ""), "HW2101", "needs a Flink engine"),
    (PLAIN.replace("continuous", "table"), "HW2101", "is not continuous"),
    (PLAIN.replace("-- @sink", "-- sink"), "HW2101", "needs one sink, on Kafka"),
    ("-- @sink bus second mode=append\n" + PLAIN, "HW2101", "needs one sink, on Kafka"),
    (model("select id from raw.orders", topic="orders"), "HW2101", "is its own sink"),
    (model("from lake.rates"), "HW2101", "lake.rates is not a Kafka source"),
    (model("from raw.merged"), "HW2101", "neither all of a topic's messages"),
    (model("from raw.numbered"), "HW2101", "declares `key` as BIGINT"),
    ("-- @test not_null id\n" + PLAIN, "HW2103", "no table to test"),
    ("-- @freshness 1h\n" + PLAIN, "HW2103", "no table for `freshness`"),
    ("select * from live.totals", "HW2103", "live.totals is continuous, so it has no table to read"),
    (model("from live.totals"), "HW2103", "no table to read"),
    (model("select idd from raw.orders"), "HW0101", "idd"),
    ("-- @schema id INTEGER\n" + PLAIN, "HW0301", "expects INTEGER"),
    (model("select id from raw.orders", "mode=merge key=other"), "HW0561", "`other`"),
]


def test_a_job_needs_its_engine_topics_and_sink_and_has_no_table(project):
    totals = model(TOTALS, "mode=merge key=customer", "totals")
    project.write({"models/lake/rates.sql": "select 1 as id", "models/live/totals.sql": totals})
    found = errors_by_model(project, [text for text, _, _ in MISPLACED])
    for (text, code, message), error in zip(MISPLACED, found, strict=True):
        assert error and error[0] == code and message in error[1], (text, error)


@pytest.mark.parametrize(
    ("settings", "code", "message"),
    [
        ({"engine": "jobmanager: 'http://flink:8081'"}, "HW0005", "url"),
        ({"engine": "url: 'flink:8083'"}, "HW0801", "`url` is not of the form"),
        (
            {"engine": "url: 'http://flink', config: {table.exec.state.ttl: 1h}"},
            "HW0801",
            "could change a job's results",
        ),
        ({"connection": "config: {ssl.key.location: my.key}"}, "HW2104", "`ssl.key.location`"),
    ],
)
def test_wrong_settings_are_named(project, settings, code, message):
    (error,) = configure(project, **settings).write({"models/live/m.sql": PLAIN}).errors("--offline")
    assert (error["code"], error["file"]) == (code, "headwater.yml") and message in error["message"]


def test_the_manuals_model_is_accepted(project):
    settings, sql = re.findall(
        r"^```\w+\n(.*?)^```", (ROOT / "docs/continuous.md").read_text(), re.DOTALL | re.MULTILINE
    )
    project.configure(settings.partition("\n")[2]).write({"models/m.sql": sql})
    assert "'upsert-kafka'" in project.cli("deploy", "--dry-run").stdout


def test_a_topics_name_is_not_a_list(project):
    (error,) = project.write({"models/live/m.sql": model("from raw.two")}).errors("--offline")
    assert (error["file"], error["message"]) == ("headwater.yml", "`a;b` is not the name of a Kafka topic")


def test_the_printed_sql_keeps_text_as_text_and_has_no_secret(project):
    project.env |= {"KAFKA_PASSWORD": "pa'ss\"9f3x7q", "FLINK_PASSWORD": "4c1e8b7a"}
    engine = "url: 'http://me:${FLINK_PASSWORD}@flink:8083', config: {parallelism.default: 4}"
    configure(project, engine, "user: etl, password: '${KAFKA_PASSWORD}'")
    project.write({"models/live/m.sql": model("""select 'x''); DROP TABLE t; --' as "a'b""c" from raw.orders""")})
    printed = project.cli("deploy", "--dry-run").stdout
    assert "SET 'parallelism.default' = '4';" in printed and "'properties.security.protocol' = 'SASL_SSL'" in printed
    assert "'x''); DROP TABLE t; --'" in printed and """'{"a''b\\"c":'""" in printed
    (job,) = project.json("deploy", "--dry-run")["jobs"]
    assert printed == f"-- live.m\n{job['sql']}"
    assert "9f3x7q" not in printed and "4c1e8b7a" not in printed


def test_a_gateway_that_is_down_fails_a_deploy_and_leaves_states_unknown(project):
    project.env["FLINK_PASSWORD"] = "4c1e8b7a"
    address = f"{HOST}:{free_port()}"
    configure(project, f"url: 'http://me:${{FLINK_PASSWORD}}@{address}'").write({"models/live/m.sql": PLAIN})
    for arguments in ([], ["--stop"]):
        error = project.cli("deploy", *arguments, status=1).stderr
        assert f"the gateway of `streams` at http://{address} did not answer" in error and "4c1e8b7a" not in error
    status = project.json("status", "live.m")
    assert [(job["name"], job["state"]) for job in status["jobs"]] == [("live.m", "unknown")]
    assert ("HW2105", "warning") in [(found["code"], found["severity"]) for found in status["diagnostics"]]


@pytest.mark.parametrize("reply", [b"<html>", b'{"sessionHandle": "../x"}', b'{"sessionHandle": 1}'])
def test_another_server_is_not_taken_for_a_gateway(project, reply):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        configure(project, f"url: 'http://{HOST}:{server.server_port}'").write({"models/live/m.sql": PLAIN})
        assert "HW2105" in project.cli("deploy", status=1).stderr


def test_deploy_refuses_what_it_cannot_mean(project):
    configure(project, more="targets: {dev: {sinks: false}}").write({"models/live/m.sql": PLAIN})
    assert "HW2110" in project.cli("deploy", "--target", "dev", status=1).stderr
    assert "no continuous model" in project.cli("deploy", "raw.orders", status=2).stderr
    assert "--stop starts no job" in project.cli("deploy", "--stop", "--dry-run", status=2).stderr
    project.write({"models/live/m.sql": model("select id from raw.orders limit 1")})
    assert [found["code"] for found in project.json("deploy", status=1)["diagnostics"]] == ["HW2100"]


def test_the_other_commands_work_beside_a_continuous_model(project):
    unit_test = {"model": "live.totals", "given": {"raw.orders": [{"customer": "a", "amount": 1}] * 2}}
    unit_test["expect"] = [{"customer": "a", "total": 2}]
    project.write(
        {"models/lake/rates.sql": "-- @materialize table\nselect 1 as id", ".gitignore": ".headwater\nlake/\n"}
    )
    project.write({"models/live/totals.sql": "-- @materialize table\nselect 1 as id"}).run("--exclude", "raw.*")
    for command in (["init", "-q"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "t"]):
        subprocess.run(["git", *command], cwd=project.root, check=True)
    project.write({"models/live/totals.sql": model(TOTALS, "mode=merge key=customer")})
    project.write({"tests/totals.yml": json.dumps({"adds_up": unit_test})})

    assert list(project.run("--exclude", "raw.*", "--atomic")) == ["lake.rates"]
    assert "HW2111" in project.cli("run", "live.totals").stderr
    assert [table["name"] for table in project.json("verify", "--exclude", "raw.*")["tables"]] == ["lake.rates"]
    assert project.json("status", "--exclude", "raw.*")["orphans"] == ["live.totals"]
    assert "raw.orders.amount" in project.cli("trace", "live.totals.total").stdout
    assert "continuous" in project.cli("ls", "--json").stdout
    assert "continuous" in project.cli("diff", "HEAD", status=None).stdout
    assert "1 passed" in project.cli("test", "--unit").stdout
    project.cli("docs", "--offline", "--out", project.root / "page.html")
    assert "live.totals" in (project.root / "page.html").read_text()
    with serve("--project", project.root) as server:
        assert "live.totals" in json.dumps(server.get("project"))
        assert [node["name"] for node in server.get("status", table="lake.rates")["nodes"]] == ["lake.rates"]
