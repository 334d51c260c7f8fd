"""The explorer in Chromium, on a real lake."""

import re
import shlex

import pytest
from explorer import chromium, serve
from explorer_page import button, card, copy_with, expect_lit, new_page, open_offline, tab, type_draft
from explorer_shop import MARKUP, ODD_COLUMN, ORDERS, built_shop, new_shop
from harness import headwater, shared_data
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return built_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def server(shop):
    with serve("--project", shop.root, env=shop.env) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened


def test_the_graph_runs_left_to_right_with_status_and_badges(page, server):
    page.goto(server.url())
    names = ["raw.orders", "staging.orders", "marts.orders", "exports orders.csv"]
    lefts = [card(page, name).bounding_box()["x"] for name in names]
    assert lefts == sorted(set(lefts))
    for name, status in {"marts.orders": "Built", "marts.numbers": "Failed", "marts.top": "Not built"}.items():
        expect(card(page, name).get_by_role("img", name=status, exact=True)).to_be_visible()

    expect(button(card(page, "marts.wide"), "0 of 3 columns mapped")).to_be_visible()
    button(card(page, "marts.orders"), "4 of 4 columns mapped").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("total ← staging.orders.amount, staging.orders.tax")
    button(card(page, "marts.orders"), "2 tests").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("unique")


def test_search_and_filters(page, server):
    page.goto(server.url())
    matches = page.get_by_role("listbox").get_by_role("option")
    page.get_by_label("Search tables and columns").fill("SPEN")
    expect(matches).to_have_text(["spent marts.customers"])
    expect(card(page, "raw.orders")).to_contain_class("dimmed")
    page.get_by_label("Search tables and columns").fill("")
    for name, value, expected in [
        ("kind", "seed", ["customers raw", "orders raw"]),
        ("kind", "sink", ["orders marts"]),
        ("schema", "staging", ["orders staging"]),
        ("tag", "staging", ["orders staging"]),
        ("status", "unbuilt", ["leads inbox", "top marts"]),
    ]:
        page.get_by_label(f"Filter by {name}").select_option(value)
        expect(matches).to_have_text(expected)
        expect(page.locator(".card:not(.sink)")).to_have_count(len(expected))
        page.get_by_label(f"Filter by {name}").select_option("")


def test_a_column_lights_up_both_ways_and_each_hop_shows_its_sql(page, server):
    page.goto(server.url())
    button(card(page, "staging.orders"), "staging.orders").click()
    card(page, "staging.orders").locator("[data-column=tax]").click()
    expect(card(page, "raw.customers")).to_contain_class("dimmed")
    expect(card(page, "exports orders.csv")).not_to_contain_class("dimmed")
    expect_lit(page, "[data-role=upstream]", {"raw.orders.tax"})
    expect_lit(page, "[data-role=value]", {"marts.orders.total", "marts.customers.spent", "marts.score.score"})

    lines = {
        "value": "marts.orders.total → marts.customers.spent: aggregation",
        "rows": "marts.customers.spent → marts.top: filter",
        "declared": "marts.orders.total → marts.score.score",
        "opaque": "staging.orders.tax → marts.wide: a PIVOT",
    }
    dashes = set()
    for style, title in lines.items():
        line = page.locator(f".lines path.{style}", has_text=title)
        dashes.add(line.evaluate("line => getComputedStyle(line).strokeDasharray"))
        expect(page.get_by_label("Legend").locator(f".{style}")).to_have_count(1)
    assert len(dashes) == len(lines)
    expect(card(page, "marts.wide").get_by_role("img", name="opaque")).to_have_count(3)

    expect(page.get_by_label("Downstream")).to_contain_text("incomplete")
    expect(page.locator('[data-step="marts.orders.total"] pre')).to_have_text("amount + tax as total")
    expect(page.locator('[data-step="marts.customers.spent"] pre')).to_have_text("sum(o.total) as spent")
    expect(page.locator('[data-step="marts.top"] pre')).to_contain_text("where spent > 150")
    page.get_by_role("link", name="orders.sql:6").click()
    expect(page.locator(".cm-activeLine")).to_contain_text("amount + tax as total")


def test_a_struct_passes_on_only_the_field_that_is_read(page, project, tmp_path):
    project.write(
        {
            "models/a.sql": "select 1 as x, 2 as y",
            "models/b.sql": "select {'p': x, 'q': y} as s from a",
            "models/c.sql": "select s from b",
            "models/d.sql": "select s.p, s.q from c",
        }
    )
    project.cli("docs", "--out", tmp_path / "site.html")
    open_offline(page, tmp_path / "site.html", relation="main.a", column="x")
    expect(page.get_by_label("Legend")).to_be_visible()
    expect_lit(page, "[data-role=value]", {"main.b.s", "main.c.s", "main.d.p"})
    open_offline(page, tmp_path / "site.html", relation="main.d", column="q")
    expect(page.locator("[data-role=selected]")).to_contain_text("q")
    expect_lit(page, "[data-role=upstream]", {"main.c.s", "main.b.s", "main.a.y"})


def test_what_lights_up_is_what_trace_and_impact_say(page, server):
    columns = {node["name"]: node["columns"] for node in server.get("project")["nodes"]}
    for relation in ["raw.orders", "raw.customers", "marts.customers", "marts.score"]:
        for column in columns[relation]:
            page.goto(server.url(relation=relation, column=column))
            expect(page.get_by_label("Upstream").locator("li").first).to_have_attribute(
                "data-step", f"{relation}.{column}"
            )
            impact = server.get("impact", column=f"{relation}.{column}")
            values = {f"{c['relation']}.{c['column']}" for c in impact["columns"] if c["effect"] == "value"}
            expect_lit(page, "[data-role=value]", values)
            expect_lit(page, "[data-affected=true]", set(impact["rows"]))
            edges = server.get("trace", column=f"{relation}.{column}")["edges"]
            expect_lit(page, "[data-role=upstream]", {f"{e['from']['relation']}.{e['from']['column']}" for e in edges})
            expect(page.get_by_label("Downstream").get_by_text("incomplete")).to_have_count(int(not impact["complete"]))


def test_columns_schema_and_sql_tabs(page, server):
    page.goto(server.url(relation="marts.orders"))
    columns = tab(page, "Columns")
    expect(columns).to_contain_text("One row per order.")
    expect(columns.get_by_role("row", name=re.compile("^order_id"))).to_contain_text("BIGINTnot null")
    expect(columns.get_by_role("row", name=re.compile("^total"))).to_contain_text("What the customer paid")
    expect(tab(page, "SQL")).to_contain_text("where status <> 'returned'")

    schema = tab(page, "Schema")
    expect(schema.get_by_role("heading")).to_contain_text(["Version 2", "Version 1"])
    expect(schema.locator(".changes li")).to_have_text(["+ added day DATE", "− removed status VARCHAR"])
    button(card(page, "raw.customers"), "raw.customers").click()
    expect(schema.get_by_role("row")).to_have_text(["ColumnType", "idBIGINT", "nameVARCHAR"])
    expect(schema).not_to_contain_text("Version")


def test_snapshots_tab(page, server, shop):
    old = server.get("snapshots", table="marts.orders")["snapshots"][1]["snapshot"]
    page.goto(server.url(relation="marts.orders", tab="snapshots"))
    expect(page.get_by_label("Preview")).to_contain_text("2026-01-01110")
    button(page, f"Snapshot {old}").click()
    expect(page.get_by_label("Preview")).to_contain_text("paid111")
    assert "paid" in headwater(*shlex.split(copy_with(page, "Copy query"))[1:]).stdout


def test_partitions_tab(page, server, shop):
    page.goto(server.url(relation="marts.daily", tab="partitions"))
    days = ["2026-01-01 built", "2026-01-02 failed", "2026-01-04 missing"]
    assert len({button(page, day).locator("small").inner_text() for day in days}) == 3
    expect(page.get_by_role("alert")).to_contain_text("badday")
    button(page, "2026-01-04 missing").click()
    button(page, "2026-01-03 built").click()
    command = copy_with(page, "Copy backfill command")
    assert command == f"headwater run marts.daily --from 2026-01-03 --to 2026-01-04 --project {shop.root}"
    expect(page.get_by_role("tabpanel")).to_contain_text("replaces the rows of 1 built window")


def test_runs_tab(page, server):
    page.goto(server.url(relation="marts.orders", tab="runs"))
    runs = page.get_by_role("tabpanel").locator("tbody tr")
    expect(runs).to_contain_text([re.compile(r"Built[\d.]+ m?s2.*2 passed")] * 2)
    button(card(page, "marts.numbers"), "marts.numbers").click()
    expect(runs).to_have_text([re.compile("Failed.*failed on 1 row.*found 1 offending row.*Quillfeather", re.DOTALL)])
    button(card(page, "marts.daily"), "marts.daily").click()
    expect(runs).to_have_text([re.compile("badday")])


def test_a_draft_updates_while_typing_and_stays_apart(page, server, shop):
    page.goto(server.url(relation="marts.orders", tab="sql"))
    button(page, "Edit as a draft").click()
    results = page.get_by_label("Draft results")
    expect(results).to_contain_text("Breaks nothing downstream")
    expect(page.get_by_text("Draft, not saved")).to_be_visible()

    type_draft(page, "select '😀' as e, amuont from staging.orders")
    expect(results).to_contain_text("did you mean amount")
    expect(page.locator(".cm-lintRange-error")).to_have_text("amuont")

    type_draft(page, "select customer_id, tax / 2 as levy from staging.orders")
    expect(results.get_by_role("row", name="levy")).to_have_text("levyDOUBLEstaging.orders.tax")
    expect(page.get_by_label("Breaks")).to_contain_text("marts.customers")
    expect(card(page, "marts.top")).to_contain_text("would break")
    levy = page.locator("[data-column=levy]")
    levy.click()
    expect(card(page, "raw.orders").locator("[data-column=tax]")).to_have_attribute("data-role", "upstream")
    levy.click()

    button(page, "Saved").click()
    expect(page.get_by_label("Saved SQL")).to_contain_text("amount + tax as total")
    expect(page.locator("main")).not_to_contain_text("levy")
    button(page, "Draft").click()
    expect(levy).to_be_visible()

    button(card(page, "marts.customers"), "marts.customers").click()
    expect(page.get_by_label("Saved SQL")).to_contain_text("sum(o.total)")
    card(page, "marts.customers").locator("[data-column=spent]").click()
    expect(card(page, "marts.orders").locator("[data-column=total]")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(re.compile("levy|Draft"))

    button(card(page, "marts.orders"), "marts.orders").click()
    expect(page.get_by_label("Draft SQL")).to_contain_text("levy")
    button(page, "Discard draft").click()
    expect(page.get_by_label("Saved SQL")).to_contain_text("amount + tax as total")
    expect(page.locator("#root")).not_to_contain_text("levy")
    assert (shop.root / "models/marts/orders.sql").read_text() == ORDERS


def test_files_and_runs_appear_without_a_reload(page, tmp_path):
    shop = new_shop(tmp_path)
    with serve("--project", shop.root, env=shop.env) as server:
        page.goto(server.url(relation="marts.top"))
        expect(card(page, "marts.top").locator("[data-column]")).to_have_count(1)
        shop.write({"models/marts/top.sql": "select name, spent from marts.customers", "models/marts/wide.sql": None})
        expect(page.get_by_role("table", name="Columns")).to_contain_text("spent")
        expect(card(page, "marts.wide")).to_have_count(0)

        shop.write({"models/marts/fresh.sql": "select missing from marts.top"})
        expect(card(page, "marts.fresh").get_by_role("img", name="Has errors")).to_be_visible()
        button(page, "1 error").click()
        expect(page.locator("#problems")).to_contain_text("models/marts/fresh.sql:1:8")

        shop.write({"models/marts/fresh.sql": None})
        shop.run("raw.customers")
        expect(card(page, "raw.customers").get_by_role("img", name="Built", exact=True)).to_be_visible()
    expect(page.get_by_role("alert").first).to_contain_text("the server does not answer")


def test_a_link_opens_the_same_column_and_names_stay_text(page, server, browser):
    page.goto(server.url(relation="odd.it's ünï"))
    expect(page.get_by_role("tabpanel").locator("p.description")).to_have_text(MARKUP)
    page.locator("[data-column]").click()
    link = copy_with(page, "Copy link")
    assert server.token not in link

    other = page.context.new_page()
    other.goto(link)
    expect(other.locator("[data-role=selected]")).to_contain_text(ODD_COLUMN)
    expect(tab(other, "SQL")).to_contain_text(MARKUP)
    expect(tab(other, "Snapshots").locator(".preview td")).to_have_text(MARKUP)
    assert other.evaluate("[window.injected, document.images.length]") == [None, 0]

    with browser.new_page() as stranger:
        stranger.goto(link)
        expect(stranger.get_by_role("alert")).to_contain_text("the token is missing")
    page.goto(server.url(relation="marts.gone"))
    expect(page.get_by_role("alert")).to_contain_text("this project has no marts.gone")


def test_by_keyboard_alone_in_light_and_dark(page, server):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(target):
        for _ in range(100):
            if target.evaluate("element => element === document.activeElement"):
                return
            press("Tab")
        pytest.fail("the Tab key never reached it")

    page.goto(server.url())
    expect(card(page, "marts.orders")).to_be_visible()
    press("/", *"orders", "ArrowDown", "ArrowDown", "Enter")
    expect(page.get_by_role("heading", name="staging.orders")).to_be_visible()
    tab_to(card(page, "staging.orders").locator("[data-column=tax]"))
    press("Enter")
    expect(page.get_by_label("Legend")).to_be_visible()
    tab_to(page.get_by_role("tab", name="Columns"))
    press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Schema")).to_be_visible()
    press("Escape")
    expect(page.get_by_label("Legend")).to_be_hidden()
    press("Escape")
    expect(page.get_by_label("Details", exact=True)).to_be_hidden()

    light, dark = "rgb(245, 247, 249)", "rgb(14, 19, 25)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Switch between light and dark").press("Enter")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_the_offline_file_works_with_no_network(page, shop, tmp_path):
    shop.cli("docs", "--out", tmp_path / "site.html")
    requests = open_offline(page, tmp_path / "site.html", relation="marts.orders", column="total")
    expect(page.get_by_label("Legend")).to_be_visible()
    expect_lit(page, "[data-role=upstream]", {f"{s}.orders.{c}" for s in ("raw", "staging") for c in ("amount", "tax")})
    expect(tab(page, "Schema")).to_contain_text("added day DATE")
    expect(tab(page, "Snapshots")).to_contain_text("This file holds no table data")
    expect(tab(page, "Runs")).to_contain_text("2 passed")
    expect(tab(page, "SQL")).to_contain_text("amount + tax as total")
    expect(button(page, "Edit as a draft")).to_have_count(0)
    button(card(page, "marts.daily"), "marts.daily").click()
    expect(button(tab(page, "Partitions"), "2026-01-02 failed")).to_be_visible()
    page.get_by_role("option", name="it's ünï").click()
    expect(page.locator("[data-column]")).to_contain_text(ODD_COLUMN)
    assert page.evaluate("[window.injected, document.images.length]") == [None, 0]
    assert requests == []


def test_a_dbt_manifest_live_and_offline(page, tmp_path):
    manifest = shared_data("jaffle/manifest.json")

    def check():
        page.get_by_label("Search tables and columns").fill("customer_lifetime_value")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Upstream")).to_contain_text("raw_payments.amount")
        expect(page.get_by_role("tab")).to_have_text(["Columns", "SQL"])

    with serve("--dbt", manifest) as server:
        page.goto(server.url())
        check()
        page.goto("about:blank")
    headwater("docs", "--dbt", manifest, "--out", tmp_path / "site.html")
    requests = open_offline(page, tmp_path / "site.html")
    check()
    assert requests == []


def test_a_large_project_opens_on_a_neighbourhood(page, project, tmp_path):
    project.write({"models/m0.sql": "select 1 as x"})
    project.write({f"models/m{n}.sql": f"select x from m{(n - 1) // 2}" for n in range(1, 200)})
    project.cli("docs", "--out", tmp_path / "site.html")
    open_offline(page, tmp_path / "site.html")
    expect(page.locator(".scope-bar")).to_contain_text("8 of 200 tables")
    page.get_by_label("Search tables and columns").fill("m199.x")
    page.keyboard.press("Enter")
    expect(page.locator(".lines path.value")).to_have_count(7)
    page.get_by_role("link", name="Headwater").click()
    button(page, "Everything").click()
    expect(page.locator(".card")).to_have_count(200)
