"""The explorer says what the commands say, and the commands that it offers do what it says."""

import re
import shlex

import pytest
from dbt_manifest import Manifest
from explorer import chromium, serve
from explorer_page import button, card, copy_with, new_page, tab, type_draft
from explorer_shop import ORDERS, new_shop
from harness import Project, headwater, shared_data
from playwright.sync_api import expect

# Opens a column, unfolds its lists, and reads them.
READ_HOPS = """async ([relation, column]) => {
  location.hash = new URLSearchParams({ relation, column }).toString();
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const pause = () => new Promise((resume) => setTimeout(resume, 5));
  const start = Date.now();
  while (document.querySelector("[aria-label=Upstream] li")?.dataset.step !== `${relation}.${column}`) {
    if (Date.now() - start > 60000) throw new Error(`${relation}.${column} never opened`);
    await pause();
  }
  for (let more; (more = document.querySelector(".hops .more")); await pause()) more.click();
  const side = (label) => ({
    edges: all(`[aria-label=${label}] [data-from]`).filter((hop) => !hop.textContent.includes("may flow")).map((hop) =>
      [hop.dataset.from, hop.closest("li").dataset.step, Number(hop.dataset.line) || null]),
    unseen: all(`[aria-label=${label}] [data-unseen]`).map((one) => one.dataset.unseen),
  });
  const reached = all("[data-consumer]").map((one) => one.dataset.consumer);
  return { up: side("Upstream"), down: side("Downstream"), reached };
}"""

BRANCHES = {
    "models/marts/both.sql": """
        with amounts as (
          select id, amount as money from (select * from raw.orders) where tax > 0
          union all
          select order_id,
            total / 2 from marts.orders
        )
        select * from amounts a
        join raw.customers c using (id)
        where c.name <> '' -- and not money
        order by money
        """,
    "tests/paid_after_signing.sql": "select 1 from marts.top, raw.orders o where o.status = 'never'",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    shop = new_shop(tmp_path_factory.mktemp("shop")).write(BRANCHES)
    with serve("--project", shop.root, env=shop.env) as running:
        yield running


def name(end):
    return ".".join(part for part in (end["relation"], end.get("column")) if part)


def compare_every_column(page, server):
    """The API's `trace` and `impact` are the commands' own, which test_explorer_api.py checks."""
    page.goto(server.url())
    nodes = server.get("project")["nodes"]
    tables = {node["name"] for node in nodes}
    columns = [(node["name"], column) for node in nodes for column in node["columns"]]
    for relation, column in columns:
        shown = page.evaluate(READ_HOPS, [relation, column])
        quoted = '"' + column.replace('"', '""') + '"'
        trace, impact = (server.get(route, column=f"{relation}.{quoted}") for route in ("trace", "impact"))
        for side, answer in (("up", trace), ("down", impact)):
            values = {(name(e["from"]), name(e["to"]), e["line"]) for e in answer["edges"] if "column" in e["to"]}
            assert {tuple(edge) for edge in shown[side]["edges"] if edge[1] not in tables} == values, (relation, column)
            assert set(shown[side]["unseen"]) == {name(end) for end in answer["opaque"]}, (relation, column)
        assert {edge[1] for edge in shown["down"]["edges"]} & tables == set(impact["rows"]), (relation, column)
        reached = [f"{k[:-1]} {c['relation']} {c['name']} {c['effect']}" for k in ("tests", "sinks") for c in impact[k]]
        assert sorted(shown["reached"]) == sorted(reached), (relation, column)
    return len(columns)


def test_every_column_of_the_example_and_of_one_of_everything(page, server, tmp_path):
    assert compare_every_column(page, server) > 30
    headwater("init", tmp_path / "shop")
    page.goto("about:blank")
    with serve("--project", tmp_path / "shop") as example:
        assert compare_every_column(page, example) > 20
        page.goto(example.url(relation="raw.customers", column="signed_up"))
        expect(page.get_by_label("Downstream")).to_contain_text("no_order_before_signing_up of marts.orders by value")


@pytest.mark.long
def test_every_column_of_synthea(page):
    with serve("--dbt", shared_data("synthea/manifest.json")) as synthea:
        assert compare_every_column(page, synthea) > 400


def test_a_hop_shows_its_branch_its_clauses_and_its_reason(page, server):
    page.goto(server.url(relation="marts.both", column="money"))
    step = page.locator('[data-step="marts.both.money"]')
    expect(step.locator('[data-from="raw.orders.amount"] pre')).to_have_text("amount as money")
    expect(step.locator('[data-from="marts.orders.total"] pre')).to_have_text("total / 2")
    edges = server.get("trace", column="marts.both.money")["edges"]
    assert {name(e["from"]): e["line"] for e in edges[:2]} == {"marts.orders.total": 5, "raw.orders.amount": 2}
    for relation, column, clause in [
        ("raw.customers", "name", "where c.name <> ''"),
        ("raw.customers", "id", "using (id)"),
        ("marts.orders", "order_id", "using (id)"),
    ]:
        page.goto(server.url(relation=relation, column=column))
        expect(page.get_by_label("Downstream").locator('[data-step="marts.both"] pre')).to_have_text(clause)

    page.goto(server.url(relation="marts.wide", column="paid"))
    expect(page.get_by_label("Upstream")).to_contain_text("marts.wide.paid is opaque: a PIVOT")


def test_a_manifests_branches_and_its_table_that_reads_itself(page, tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("events", {"n": "INTEGER"})
    manifest.model("log", "select n from {events} where n > (select max(n) from {log})", columns={"n": "INTEGER"})
    manifest.model("twice", "select n from {log}\nunion all\nselect 2 * n from {events}")
    with serve("--dbt", manifest.write()) as server:
        assert compare_every_column(page, server) == 3
        edges = server.get("trace", column="main.twice.n")["edges"]
        assert {name(e["from"]): e["line"] for e in edges[:2]} == {"main.log.n": 1, "raw.events.n": 3}
        page.goto(server.url(relation="main.log", column="n"))
        expect(page.locator(".lines path.rows", has_text="main.log.n → main.log: filter")).to_have_count(1)


def test_a_draft_warns_of_opaque_readers_marks_other_files_and_outlasts_a_reload(page, server):
    page.goto(server.url(relation="staging.orders", tab="sql"))
    button(page, "Edit as a draft").click()
    type_draft(page, "select id as order_id, customer_id, day::text as day, amount, status from raw.orders")
    for _ in range(2):
        expect(page.get_by_label("May break")).to_contain_text(
            "marts.wide may read staging.orders.day, staging.orders.tax"
        )
        expect(page.get_by_label("models/marts/orders.sql").locator(".cm-lintRange-error")).to_have_text("tax")
        expect(page.get_by_label("Draft SQL").locator(".cm-lintRange-error")).to_have_count(0)
        expect(page.get_by_label("Draft results")).not_to_contain_text("Breaks nothing")
        page.reload()
    type_draft(page, "\n" * 5 + "select * from marts.orders -- a circle, which is reported in the other file")
    expect(page.get_by_label("models/marts/orders.sql").locator(".cm-lintRange-error")).to_have_text("staging.orders")
    expect(page.get_by_label("Draft SQL").locator(".cm-lintRange-error")).to_have_count(0)
    page.get_by_label("Draft SQL").press("Escape")
    expect(page.get_by_role("tabpanel")).to_be_focused()


def test_a_link_keeps_the_filters_and_a_failed_request_is_tried_again(page, server):
    page.goto(server.url())
    page.get_by_label("Filter by schema").select_option("raw")
    page.get_by_label("Search tables and columns").fill("name")
    link = copy_with(page, "Copy link")
    page.goto("about:blank")
    page.route("**/api/relations*", lambda route: route.abort(), times=2)
    page.goto(link + "&relation=raw.customers")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["name raw.customers"])
    expect(page.get_by_label("Filter by schema")).to_have_value("raw")
    expect(page.get_by_role("table", name="Columns")).to_contain_text("VARCHAR")


def test_an_exact_name_comes_first_with_its_neighbours_and_sources_in_view(browser, project):
    project.write({"models/z/m0.sql": "select 1 as x", "models/az/m9.sql": "select 1 as m9"})
    project.write({f"models/z/m{n}.sql": f"select x from z.m{n - 1 if n < 12 else n // 12}" for n in range(1, 200)})
    with serve("--project", project.root) as large, new_page(browser, 1280, 800) as page:
        page.goto(large.url())
        page.get_by_label("Search tables and columns").fill("z.m9")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="z.m9", exact=True)).to_be_visible()
        for neighbour in ("z.m8", "z.m10", "z.m108"):
            expect(card(page, neighbour)).to_be_in_viewport(ratio=0.99)
            expect(card(page, neighbour)).not_to_contain_class("dimmed")
        card(page, "z.m9").locator("[data-column=x]").click()
        expect(card(page, "z.m0")).to_be_in_viewport(ratio=0.99)
        page.get_by_role("group", name="Cards").focus()
        for _ in range(12):
            page.keyboard.press("ArrowRight")
        expect(card(page, "z.m0")).not_to_be_in_viewport()


def test_a_state_stays_until_it_is_fixed(page, tmp_path):
    shop = new_shop(tmp_path).write({f"models/marts/{name}.sql": None for name in ("daily", "numbers", "wide")})
    shop.run()
    with serve("--project", shop.root, env=shop.env) as server:

        def expect_states(**states):
            for table, state in states.items():
                expect(card(page, f"marts.{table}").get_by_role("img", name=state, exact=True)).to_be_visible()

        page.goto(server.url())
        shop.write({"models/marts/orders.sql": ORDERS.replace("select order_id", "select 1 as order_id")})
        shop.run(status=1)
        shop.run("raw.customers", "--force")
        expect_states(orders="Failed", customers="Blocked", top="Blocked")
        shop.write({"models/marts/orders.sql": ORDERS})
        assert shop.run("marts.orders")["marts.orders"]["status"] == "skipped"
        expect_states(orders="Built", customers="Blocked")

        shop.write({"models/marts/top.sql": "select error('no' || name) as name from marts.customers"})
        shop.run("marts.customers+", "--force", "--atomic", status=1)
        expect_states(customers="Rolled back", top="Failed")

        shop.write({"models/marts/top.sql": None, "out/orders.csv": None, "out/orders.csv/in_the_way": ""})
        shop.write({"models/marts/orders.sql": ORDERS.replace("+ tax", "")})
        shop.run(status=1)
        expect_states(orders="Not delivered", customers="Built")
        [owed] = shop.json("deliveries")["owed"]
        shop.cli("deliveries", "--skip", owed["delivery_key"], "--yes")
        shop.cli(
            "rollback",
            "marts.customers",
            "--to",
            shop.json("snapshots", "marts.customers")["snapshots"][1]["snapshot"],
            "--yes",
        )
        expect_states(orders="Built", customers="Rolled back")


@pytest.mark.long
def test_the_tabs_and_their_commands_on_postgres_and_s3(page, tmp_path, postgres, s3):
    daily = """
        -- @partitioned daily column=day start=2026-01-01
        select day, n * $factor as n from events where day >= $partition_start and day < $partition_end
        """
    events = "select date '2026-01-01' + i::int as day, {} as n from range(5) r(i)"
    project = Project(tmp_path / "a project").write(
        {
            "headwater.yml": f"""
                name: test
                vars: {{factor: 1}}
                connections: {{store: {s3.yaml()}}}
                targets: {{prod: {{catalog: "{postgres.url}", data: {{connection: store, path: lake}}}}}}
                """,
            "models/events.sql": events.format(1),
            "models/daily.sql": daily,
            "models/order.sql": "-- @materialize incremental\nfrom events",
        }
    )
    project.env = {"HEADWATER_NOW": "1767614400"}  # noon on 2026-01-05
    how = ["--target", "prod", "--var", "factor=10"]
    project.run("events", "order", *how)
    project.run("daily", "--from", "2026-01-02", "--to", "2026-01-03", *how)
    project.write({"models/events.sql": events.format(2), "models/order.sql": None})
    project.write({"models/now.sql": "-- @materialize incremental\n-- @renamed_from main.order\nfrom events"})
    project.run("events", "now", *how)

    def run_copied(label):
        lines = copy_with(page, label).splitlines()
        return [headwater(*shlex.split(line)[1:], env=project.env, cwd=tmp_path).stdout for line in lines]

    with serve("--project", project.root, *how, env=project.env) as server:
        page.goto(server.url(relation="main.now"))
        expect(tab(page, "Schema")).to_contain_text("DATE")
        expect(tab(page, "Runs").locator("tbody tr").first).to_contain_text(re.compile("by a slice|in full"))
        tab(page, "Snapshots").get_by_role("button", name=re.compile(r"Snapshot \d")).last.click()
        expect(page.get_by_label("Preview")).to_contain_text("2026-01-051")
        assert "2026-01-05  1" in run_copied("Copy query")[0]

        page.goto(server.url(relation="main.daily", tab="partitions"))
        assert len(run_copied("Copy backfill command")) == 2
        assert project.rows("select n from daily order by day", *how) == [(20,), (10,), (10,), (20,), (20,)]
        project.run("daily", *how)
        expect(page.get_by_label("Stale windows")).to_contain_text("2 stale windows, as rows of main.events changed")
        run_copied("Copy restate command")
        expect(button(page, "2026-01-02 built")).to_be_visible()
        assert project.rows("select distinct n from daily", *how) == [(20,)]

        project.write({"models/daily.sql": daily.replace("start=2026-01-01", "start=2025-12-30")})
        expect(button(page, "2025-12-30 missing")).to_be_visible()
        assert postgres.password not in page.content()
