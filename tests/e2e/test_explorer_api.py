"""The HTTP API behind the explorer, and the file that `docs` writes."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from explorer import serve
from explorer_shop import ORDERS, SECRET, built_shop, new_shop
from harness import ROOT, headwater, shared_data

OPENAPI = json.loads((ROOT / "docs/openapi.json").read_text())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return built_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def server(shop):
    with serve("--project", shop.root, env=shop.env) as running:
        yield running


def draft(server, sql, status=200):
    return server.post("draft", status, model="marts.orders", sql=sql)


def message(document):
    return document["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("route", "query"),
    [
        ("lineage", {}),
        ("trace", {"column": "marts.customers.spent"}),
        ("impact", {"column": "raw.orders.status"}),
        ("schema", {"table": "marts.orders"}),
        ("snapshots", {"table": "marts.orders"}),
        ("partitions", {"table": "marts.daily"}),
    ],
)
def test_a_route_returns_its_commands_json(shop, server, route, query):
    assert server.get(route, **query) == shop.json(route, *query.values())


def test_status_is_the_commands(shop, server):
    assert server.get("status", table="marts.daily") == shop.json("status", "+marts.daily")


def test_every_documented_route_answers_as_documented(server):
    openapi_spec_validator.validate(OPENAPI)
    snapshot = server.get("snapshots", table="marts.daily")["snapshots"][0]["snapshot"]
    examples = {"table": "marts.daily", "column": "marts.orders.total", "snapshot": snapshot}
    names = [node["name"] for node in server.get("project")["nodes"]]
    for path, methods in OPENAPI["paths"].items():
        [(method, operation)] = methods.items()
        route = path.removeprefix("/api/")
        if method == "post":
            answer = server.post(route, names=names, model="marts.orders", sql="select 1 as total")
        else:
            wanted = [p.get("name") or p["$ref"].split("/")[-1] for p in operation.get("parameters", [])]
            answer = server.get(route, **{name: examples[name] for name in wanted})
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": OPENAPI["components"]})
        assert SECRET not in json.dumps(answer)
    assert server.get("openapi.json") == OPENAPI


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Authorization": ""}, 401),
        ("GET", {"Authorization": "Bearer " + "0" * 32}, 401),
        ("GET", {"Host": "example.test"}, 403),
        ("GET", {"Host": "127.0.0.1.example.test"}, 403),
        ("GET", {"Origin": "http://example.test"}, 403),
        ("GET", {"Origin": "http://127.0.0.1:1"}, 403),
        ("GET", {"Origin": "null"}, 403),
        ("GET", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("DELETE", {}, 405),
        ("PUT", {}, 405),
        ("POST", {"Transfer-Encoding": "chunked"}, 411),
        ("POST", {"Content-Encoding": "gzip"}, 411),
    ],
)
def test_guards(server, method, headers, status):
    answer, body = server.request(method, "/api/project", headers=headers)
    assert answer == status
    assert (b"marts.orders" in body) == (status == 200)


def test_the_page_needs_no_token_and_holds_no_project(server):
    status, page = server.request("GET", "/", headers={"Authorization": ""})
    assert status == 200
    assert b"marts.orders" not in page
    assert server.token.encode() not in page
    assert server.request("GET", "/", headers={"Host": "example.test"})[0] == 403


def test_it_listens_on_loopback_alone_and_shares_no_port(shop, server):
    with open("/proc/net/tcp") as table:
        listening = [
            row[1] for row in map(str.split, table) if row[3] == "0A" and row[1].endswith(f"{server.port:04X}")
        ]
    assert listening == [f"0100007F:{server.port:04X}"]
    assert "HW0920" in shop.cli("serve", "--port", server.port, status=1).stderr
    assert "--port" in shop.cli("serve", "--port", "70000", status=2).stderr


def test_bad_requests_are_explained(server):
    assert "over 1 MB" in message(draft(server, "-" * (1 << 20), 413))
    assert "`column`" in message(server.get("trace", 400))
    assert "total" in server.get("trace", 404, column="marts.orders.totl")["diagnostics"][0]["help"]
    assert "marts.orders" in server.get("schema", 404, table="marts.ordres")["diagnostics"][0]["help"]
    assert "not partitioned" in message(server.get("partitions", 404, table="marts.orders"))
    server.get("preview", 400, table="marts.orders", snapshot="1); drop table marts.orders; --")
    server.get("preview", 404, table="marts.orders", snapshot=99999)
    server.get("nothing", 404)
    server.post("draft", 404, model="raw.orders", sql="select 1")
    server.post("draft", 400, model="marts.orders", sql=1)
    server.post("relations", 400, names=[1])
    for body in (b"{", b"[]", b"[" * 500_000, b'{"names":' + b"[" * 400_000 + b"]" * 400_000 + b"}", b'"\xff"'):
        assert server.request("POST", "/api/relations", body)[0] == 400


def test_a_preview_reads_any_snapshot(server):
    new, old = (entry["snapshot"] for entry in server.get("snapshots", table="marts.orders")["snapshots"])
    assert sorted(server.get("preview", table="marts.orders", snapshot=old)["rows"])[0] == ["1", "1", "paid", "111"]
    preview = server.get("preview", table="marts.orders", snapshot=new)
    assert sorted(preview["rows"])[0] == ["1", "1", "2026-01-01", "110"]
    assert preview["columns"][2] == {"name": "day", "type": "DATE"}


def test_a_draft_names_what_it_would_break_and_changes_nothing(shop, server):
    saved = server.get("lineage")
    answer = draft(server, "select order_id, customer_id, amount::text as price from staging.orders")
    [price] = [c for r in answer["relations"] if r["name"] == "marts.orders" for c in r["columns"][2:]]
    assert (price["type"], price["inputs"][0]["column"], price["sql"]) == ("VARCHAR", "amount", "amount::text as price")
    breaks = {broken["name"]: broken["diagnostics"] for broken in answer["breaks"]}
    assert set(breaks) == {"marts.customers", "marts.score", "marts.top"}
    assert "total" in breaks["marts.customers"][0]["message"]

    assert server.post("draft", model="marts.top", sql="select total from marts.orders")["diagnostics"] == []
    assert draft(server, ORDERS)["breaks"] == []
    assert server.get("lineage") == saved
    assert (shop.root / "models/marts/orders.sql").read_text() == ORDERS


def test_a_drafts_errors_are_placed(server):
    answer = draft(server, "select\n  amuont from staging.orders")
    assert not answer["bound"]
    assert [(d["line"], d["column"]) for d in answer["diagnostics"]] == [(2, 3)]
    assert "materialise" in message(draft(server, "-- @materialise view\nselect 1 as a"))
    assert "circle" in message(draft(server, "select * from marts.top"))
    assert "rename" in message(draft(server, "-- @name marts.top\nselect 1 as a"))


def test_a_draft_is_never_run(server):
    assert draft(server, "select error('ran') as total, count(*) as n from range(1000000000000000)")["bound"]


def test_a_draft_reaches_no_file_and_no_network(shop, server, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("unlisted_heading\n1\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for sql in (
            f"select * from '{private}'",
            f"select * from read_csv('{private}')",
            f"select * from query('from read_' || 'csv(''{private}'')')",
            f"select * from query_table('{private}')",
            f"select * from glob('{tmp_path}/*')",
            f"create temp table t as from read_csv('{private}'); from t",
            f"select * from read_parquet('{url}/a.parquet')",
            f"set enable_external_access = true; from '{private}'",
            f"copy (select 1) to '{tmp_path}/written.csv'",
            f"-- @materialize manual\n-- @schema a INT\ncopy (select 1) to '{tmp_path}/written.csv'",
            f"-- @materialize manual\n-- @schema a INT\nattach '{tmp_path}/written.db'",
            f"-- @materialize manual\n-- @schema a INT\ninstall x from '{url}'",
        ):
            answer = draft(server, sql)
            assert answer["diagnostics"], sql
            assert "unlisted_heading" not in json.dumps(answer), sql
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert list(tmp_path.iterdir()) == [private]


def test_a_draft_cannot_hang_the_server(shop):
    slow = "select * from range(levenshtein(repeat('a', 1000000), repeat('b', 1000000)))"
    with serve("--project", shop.root, "--draft-timeout", "3s", env=shop.env) as server, ThreadPoolExecutor() as pool:
        pending = pool.submit(draft, server, slow, 422)
        assert server.get("project")["project"] == "shop"
        assert "longer than 3s" in message(pending.result())
        assert draft(server, ORDERS)["bound"]


def test_a_draft_cannot_take_all_memory(shop):
    with serve("--project", shop.root, "--draft-timeout", "5m", env=shop.env) as server:
        assert "1024 MB" in message(draft(server, "select * from range(len(repeat('ab', 2000000000)))", 422))
        assert draft(server, ORDERS)["bound"]


def test_serving_never_blocks_a_run_and_sees_it(tmp_path):
    shop = new_shop(tmp_path)
    with serve("--project", shop.root, env=shop.env) as server:
        assert server.get("runs")["runs"] == []
        assert server.get("schema", table="raw.customers")["versions"] == []
        assert {p["status"] for p in server.get("partitions", table="marts.daily")["partitions"]} == {"missing"}
        assert not (shop.root / "lake").exists()
        for count in (1, 2):
            before = server.get("revision")
            shop.write({"seeds/raw/customers.csv": f"id,name\n1,Take {count}\n"})
            run = shop.start("run", "raw.customers", "--wait", "0s")
            while run.poll() is None:
                server.get("runs")
                time.sleep(0.2)
            assert run.returncode == 0, run.communicate()
            assert server.get("revision")["lake"] != before["lake"]
            snapshots = server.get("snapshots", table="raw.customers")["snapshots"]
            assert len(snapshots) == count
            preview = server.get("preview", table="raw.customers", snapshot=snapshots[0]["snapshot"])
            assert preview["rows"] == [["1", f"Take {count}"]]
        (shop.root / "lake").rename(tmp_path / "moved")
        assert server.get("runs")["runs"] == []


def test_broken_settings_keep_the_last_graph(project):
    project.write({"models/a.sql": "select 1 as x"})
    with serve("--project", project.root) as server:
        project.write({"headwater.yml": "name: [\n"})
        overview = server.get("project")
        assert [node["name"] for node in overview["nodes"]] == ["main.a"]
        assert overview["diagnostics"][0]["file"] == "headwater.yml"
        server.post("draft", 422, model="main.a", sql="select 2 as x")
        project.write({"headwater.yml": "name: test\n", "models/b.sql": "select y from a"})
        assert server.get("check")["diagnostics"] == project.json("check", status=1)["diagnostics"] != []


def test_the_offline_file_holds_no_table_data_and_no_secret(shop, server, tmp_path):
    live = json.dumps([server.get("runs"), server.get("partitions", table="marts.daily")])
    assert "badday" in live
    shop.cli("docs", "--out", tmp_path / "site.html")
    page = (tmp_path / "site.html").read_text()
    assert "What the customer paid" in page
    assert not re.search(f"Quillfeather|Marrowby|badday|{SECRET}|{re.escape(str(shop.root))}", page)


def test_the_offline_file_quotes_no_seed_in_an_error(project, tmp_path):
    project.write({"seeds/dates.csv": "day\n01/02/2024\n03/04/2024\n"})
    assert "01/02/2024" in json.dumps(project.errors())
    headwater("docs", "--project", project.root, "--out", "site.html", cwd=tmp_path)
    assert "01/02/2024" not in (tmp_path / "site.html").read_text()


def test_a_dbt_manifest_has_lineage_and_no_lake():
    manifest = shared_data("jaffle/manifest.json")
    with serve("--dbt", manifest) as server:
        assert server.get("lineage") == json.loads(headwater("lineage", "--dbt", manifest, "--json").stdout)
        assert server.get("runs")["runs"] == []
        server.post("draft", 404, model="main.orders", sql="select 1")
