"""`headwater mcp`, through the official Python client, which holds each answer against its tool's schema."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from explorer_shop import ORDERS, SECRET, new_shop
from harness import PROGRAM

from mcp import Client, MCPError, StdioServerParameters


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def result(self, tool, **arguments):
        result = self.portal.call(partial(self.client.call_tool, tool, arguments))
        assert SECRET not in result.model_dump_json()
        return result

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text

    def whole(self, tool, **arguments):
        """All pages, joined."""
        answer = self.call(tool, limit=2, **arguments)
        while answer["next_offset"] is not None:
            page = self.call(tool, limit=2, offset=answer["next_offset"], **arguments)
            answer = {key: answer[key] + value if isinstance(value, list) else value for key, value in page.items()}
        return {key: value for key, value in answer.items() if key not in ("totals", "next_offset")}


@contextmanager
def connect(project, *arguments):
    arguments = ["mcp", "--project", str(project.root), *arguments]
    server = StdioServerParameters(command=str(PROGRAM), args=arguments, env=os.environ | project.env)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = new_shop(tmp_path_factory.mktemp("mcp")).write(
        {
            ".gitignore": "lake\n.headwater\nout/orders.csv\n",
            "macros/all.sql": "create macro twice(x) as 2 * x; create macro listing() as table from glob('*');",
        }
    )
    project.run("--exclude", "marts.daily", "marts.top", status=1)
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "first"]):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *command], cwd=project.root, check=True, capture_output=True)
    return project


@pytest.fixture(scope="module")
def agent(shop):
    def lake():
        return sorted(shop.root.glob("lake/**/*.parquet")), shop.rows("select count(*) from _lake.snapshots()")

    before = lake()
    with connect(shop, "--query-timeout", "3s") as connected:
        yield connected
    assert lake() == before


def test_every_tool_is_typed_and_only_reads(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert len(tools) == 10
    assert all(tool.annotations.read_only_hint and tool.output_schema["properties"] for tool in tools)


def test_the_pages_of_an_answer_are_the_commands_json(agent, shop):
    assert agent.whole("trace", column="marts.customers.spent") == shop.json("trace", "marts.customers.spent")
    assert agent.whole("impact", column="raw.orders.status") == shop.json("impact", "raw.orders.status")
    assert [agent.whole("describe_table", table="MARTS.orders")] == shop.json("lineage", "marts.orders")["relations"]
    assert agent.whole("check")["diagnostics"] == shop.json("check")["diagnostics"]
    [run] = agent.call("list_runs")["runs"]
    assert [run] == shop.json("runs")["runs"]
    assert agent.call("list_runs", run_id=run["run_id"])["nodes"] == shop.json("runs", run["run_id"])["nodes"]
    planned = agent.call("plan", select=["+marts.top"])["nodes"]
    assert planned[0]["name"] == "marts.top" and planned[0]["stale"]
    assert sorted(planned, key=str) == sorted(shop.json("status", "+marts.top")["nodes"], key=str)


def test_search_ranks_an_exact_name_first(agent):
    found = agent.call("search_tables", query="customer")
    assert [table["name"] for table in found["tables"]][:2] == ["marts.customers", "raw.customers"]
    assert agent.call("search_tables", query="spent")["tables"][0]["matching_columns"] == ["spent"]
    assert agent.call("search_tables", query="raw.orders", limit=1)["tables"][0]["name"] == "raw.orders"


def test_a_draft_and_a_diff_say_what_breaks(agent, shop):
    draft = agent.call("check_draft", model="marts.orders", sql=ORDERS.replace("as total", "as paid"))
    assert "marts.customers" in [broken["name"] for broken in draft["breaks"]]
    new = agent.call("check_draft", model="marts.fresh", sql="select spent / 2 as half from marts.customers")
    assert [(column["name"], column["type"]) for column in new["columns"]] == [("half", "DOUBLE")]
    assert agent.call("diff")["relations"] == []
    shop.write({"models/marts/orders.sql": ORDERS.replace("amount + tax", "amount")})
    changes = agent.call("diff", git_ref="main")
    expected = shop.json("diff", "main")
    shop.write({"models/marts/orders.sql": ORDERS})
    assert expected["relations"] and {key: changes[key] for key in expected} == expected


def test_a_query_is_typed_paged_and_limited(agent):
    page = agent.call(
        "query", sql="select order_id, twice(total) > 300 as big, day from marts.orders order by 1", limit=1
    )
    assert (page["rows"], page["next_offset"]) == ([[1, False, "2026-01-01"]], 1)
    assert [column["type"] for column in page["columns"]] == ["BIGINT", "BOOLEAN", "DATE"]
    wide = agent.call(
        "query", sql="select i, repeat('x', 9999) from range(1000) r(i) order by i", offset=900, limit=100
    )
    assert wide["rows"][0] == [900, "x" * 500 + "…"] and wide["next_offset"] == 900 + len(wide["rows"]) < 1000
    assert "longer than 3s" in agent.refusal("query", sql="select sum(hash(i)) from range(1000000000000000) r(i)")


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("from 'seeds/raw/orders.csv'", "has no table"),
        ("select (select content from read_text('headwater.yml'))", "cannot read from `read_text`"),
        ("from listing()", "cannot read from `glob`"),
        ("with duckdb_databases as (from duckdb_databases) from duckdb_databases", "cannot read `duckdb_databases`"),
        ("from __ducklake_metadata__lake.ducklake_metadata", "has no table"),
        ("select current_setting('home_directory')", "cannot call"),
        ("delete from marts.orders", "not one SELECT"),
        ("select 1; copy marts.orders to 'copied.csv'", "not one SELECT"),
        ("select totl from marts.orders", "did you mean `total`"),
    ],
)
def test_a_query_reads_only_the_lake(agent, sql, why):
    assert why in agent.refusal("query", sql=sql)


def test_mistakes_are_explained(agent):
    assert "did you mean `total`" in agent.refusal("trace", column="marts.orders.totl")
    assert "did you mean `marts.orders`" in agent.refusal("describe_table", table="marts.ordres")
    assert "`column` is missing" in agent.refusal("impact")
    assert "no argument `colum`" in agent.refusal("impact", colum="x")
    assert "`limit` does not fit" in agent.refusal("check", limit=1000)
    assert "not a SQL model" in agent.refusal("check_draft", model="raw.orders", sql="select 1")
    with pytest.raises(MCPError, match="no tool `run`"):
        agent.result("run")


def test_a_lake_on_postgres_and_s3_can_be_queried_and_its_secrets_cannot(project, postgres, s3):
    project.write(
        {
            "headwater.yml": f"""
                name: test
                connections: {{store: {s3.yaml()}}}
                targets: {{prod: {{catalog: "{postgres.url}", data: {{connection: store, path: lake}}}}}}
                """,
            "models/a.sql": "from range(100) r(i)",
        }
    ).run("--target", "prod")
    with connect(project, "--target", "prod") as agent:
        assert agent.call("query", sql="select sum(i) from a")["rows"] == [[4950]]
        assert "cannot read" in agent.refusal("query", sql="select reverse(path) from duckdb_databases()")
        assert postgres.password not in agent.call("query", sql=f"select $p${postgres.password}$p$")["rows"][0][0]
