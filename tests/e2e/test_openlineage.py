"""OpenLineage events: their names against the OpenLineage client's own, and their way to a server."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from databases import connect
from openlineage.client.naming import dataset as naming
from servers import HOST, free_port


@pytest.fixture
def server(project):
    """Keeps what is posted to it, and answers with each of `statuses` before it starts to accept."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = listener.statuses.pop(0) if listener.statuses else 201
            if status == 201:
                listener.events.append(event)
                listener.requests.add((self.path, self.headers["Content-Type"], self.headers["Authorization"]))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as listener:
        listener.events, listener.requests, listener.statuses = [], set(), []
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        project.env["OPENLINEAGE_URL"] = f"http://{HOST}:{listener.server_port}/base/"
        yield listener
        listener.shutdown()


def names(datasets):
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


def named(dataset):
    return dataset.get_namespace(), dataset.get_name()


def states(events):
    by_run = {}
    for event in events:
        by_run.setdefault((event["job"]["name"], uuid.UUID(event["run"]["runId"])), []).append(event["eventType"])
    return sorted((job, seen) for (job, _), seen in by_run.items())


def test_datasets_are_named_as_the_client_names_them(project):
    settings = """
        name: test
        connections:
          crm: {connector: postgres, host: 127.0.0.1, database: crm, password: "${NOT_SET}"}
          shop: {connector: mysql, url: "mysql://etl:hunter2secret@127.0.0.1:3307/shop"}
          store: {connector: files, root: "s3://bucket/in"}
        sources:
          raw.a: {connection: crm, table: accounts, columns: {id: BIGINT}}
          raw.b: {connection: shop, table: orders, columns: {id: BIGINT}}
          raw.c: {connection: store, path: day/c.csv, columns: {id: BIGINT}}
    """
    model = "-- @sink crm reports.m mode=replace\nselect a.id, n from raw.a a cross join 'data/n.csv'"
    project.write({"headwater.yml": settings, "models/m.sql": model, "data/n.csv": "n\n1\n", "seeds/s.csv": "n\n1\n"})
    text = project.cli("lineage", "--format", "openlineage", "--offline").stdout
    assert "hunter2secret" not in text
    events = [json.loads(line) for line in text.splitlines()]
    assert [seen for _, seen in states(events)] == [["START", "COMPLETE"]] * 5
    jobs = {event["job"]["name"]: event for event in events}
    lake = f"ducklake://{project.root}/lake/catalog.sqlite"
    file = named(naming.LocalFileSystem(f"{project.root}/data/n.csv"))
    assert names(jobs["raw.a"]["inputs"]) == [named(naming.Postgres(HOST, "5432", "crm", "public", "accounts"))]
    assert names(jobs["raw.b"]["inputs"]) == [named(naming.MySQL(HOST, "3307", "shop", "orders"))]
    assert names(jobs["raw.c"]["inputs"]) == [named(naming.S3("bucket", "in/day/c.csv"))]
    assert names(jobs["main.s"]["inputs"]) == [named(naming.LocalFileSystem(f"{project.root}/seeds/s.csv"))]
    assert sorted(names(jobs["main.m"]["inputs"])) == [(lake, "raw.a"), file]
    table, sink = jobs["main.m"]["outputs"]
    assert names([table, sink]) == [(lake, "main.m"), named(naming.Postgres(HOST, "5432", "crm", "reports", "m"))]
    assert names(table["facets"]["columnLineage"]["fields"]["n"]["inputFields"]) == [file]


def test_lineage_is_posted_on_request(project, server):
    project.env |= {"OPENLINEAGE_API_KEY": "key-4f1c9a", "OPENLINEAGE_NAMESPACE": "nightly"}
    server.statuses = [503]
    project.write({"models/m.sql": "select 1 as n"}).cli("lineage", "--send")
    assert states(server.events) == [("main.m", ["START", "COMPLETE"])]
    assert server.events[0]["job"]["namespace"] == "nightly"
    assert server.requests == {("/base/api/v1/lineage", "application/json", "Bearer key-4f1c9a")}
    server.statuses = [401]
    said = project.cli("lineage", "--send", status=1).stderr
    assert "2 OpenLineage events did not reach" in said and "status 401" in said


def test_a_run_reports_each_table_that_it_builds(project, server, sqlite_file):
    connect(project, sqlite_file).write(
        {
            "models/a.sql": "-- @sink db copy mode=replace\nfrom range(3) t(n)",
            "models/b.sql": "-- @test expression n > 0\nfrom a",
            "models/c.sql": "from b",
        }
    )
    project.run(status=1)
    assert states(server.events) == [("main.a", ["START", "COMPLETE"]), ("main.b", ["START", "FAIL"])]
    ends = {event["job"]["name"]: event for event in server.events}
    table, sink = ends["main.a"]["outputs"]
    assert table["outputFacets"]["outputStatistics"]["rowCount"] == 3
    assert names([sink]) == [(f"sqlite://{sqlite_file.path}", "main.copy")]
    assert "found 1 offending row" in ends["main.b"]["run"]["facets"]["errorMessage"]["message"]

    project.env["OPENLINEAGE_URL"] = f"http://{HOST}:{free_port()}"
    said = project.write({"models/b.sql": "from a"}).cli("run").stderr
    assert "warning[HW1502]: 4 OpenLineage events did not reach" in said
