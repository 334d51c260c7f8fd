"""`headwater lsp`, through pytest-lsp and headless Neovim."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlparse

import pytest
from harness import PROGRAM, ROOT, Project
from lsp_editor import Editor
from pygls.exceptions import JsonRpcException

STAGING = "models/staging/orders.sql"
ORDERS = "models/marts/orders.sql"
SPEND = "models/marts/spend.sql"
LOG = "models/marts/log.sql"
DRAFT = "models/marts/draft.sql"

FILES = {
    "headwater.yml": """
        name: shop
        vars: {large: 150}
        seeds:
          raw.notes:
            tests: [relationships order_id -> staging.orders.order_id]
        """,
    "seeds/raw/orders.csv": "id,customer_id,amount,tax\n1,1,100,10\n2,2,200,20\n3,1,300,30\n",
    "seeds/raw/customers.csv": "customer_id,name\n1,Alder\n2,Birch\n",
    "seeds/raw/notes.csv": "order_id,note\n1,late\n",
    "macros/money.sql": "create macro in_cents(x) as x * 100;\n",
    STAGING: """
        -- One row per order.
        -- @doc total What the customer paid.
        -- @test unique order_id
        select id as order_id, customer_id, amount + tax as total
        from raw.orders
        """,
    ORDERS: """
        -- @test expression total > 0
        with base as (select * from staging.orders),
        priced as (select *, in_cents(total) as cents from base)
        select * from priced where cents > 0
        """,
    SPEND: """
        select c.name, sum(o.total) as spent, {'most': max(o.total)} as range
        from marts.orders o
        join raw.customers c on c.customer_id = o.customer_id
        group by c.name
        """,
    LOG: """
        -- @materialize merge key=order_id
        -- @test not_null order_id, \\
        --   total
        select orders.order_id, total from staging.orders
        """,
    "tests/positive.sql": "select order_id from marts.orders where total < 0\n",
    "tests/orders.yml": """
        keeps_totals:
          model: marts.orders
          given:
            staging.orders:
              - {order_id: 1, total: 5}
          expect:
            - {total: 5, cents: 500}
        """,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lsp") / "it's a shöp").write(FILES)
    project.run()
    return project


@pytest.fixture(scope="module")
def session(shop):
    with Editor(shop.root) as editor:
        yield editor


@pytest.fixture
def editor(session):
    yield session
    session.close()
    session.until(session.problems, [])


def saved_copy(shop, folder, texts):
    shutil.copytree(shop.root, folder)
    return Project(folder).write(texts)


def test_an_unsaved_edit_shows_in_its_file_and_in_those_that_it_breaks(editor, shop):
    editor.replace(STAGING, "as total", "as paid")
    assert editor.problems() == [
        (LOG, "HW0101", "total"),
        (ORDERS, "HW0101", "total"),
        (STAGING, "HW0201", "total"),
    ]
    editor.replace(STAGING, "as paid", "as total")
    assert editor.problems() == []
    assert "as total" in (shop.root / STAGING).read_text()


def test_every_error_is_shown_and_its_suggestion_is_a_fix(editor):
    editor.open(DRAFT, "-- @tst unique a\nselect '😀' as e, o.totl, uppr('a'), custmer_id from staging.orders o")
    assert {marked for _, _, marked in editor.problems()} == {"@tst", "o.totl", "uppr", "custmer_id"}
    for piece, title in [("@ts|t", "@test"), ("o.to|tl", "total"), ("up|pr", "upper"), ("cust|mer_id", "customer_id")]:
        fixed = editor.edited(editor.actions(DRAFT, piece)[f"Change to {title}"]["edit"])
        editor.replace(DRAFT, editor.text(DRAFT), fixed[DRAFT])
    assert editor.text(DRAFT).endswith("o.total, upper('a'), customer_id from staging.orders o")

    editor.replace(DRAFT, editor.text(DRAFT), "from staging.order, raw.custmers")
    assert [marked for _, _, marked in editor.problems()] == ["raw.custmers", "staging.order"]
    fixed = editor.edited(editor.actions(DRAFT, "raw.|custmers")["Change to raw.customers"]["edit"])
    assert fixed == {DRAFT: "from staging.order, raw.customers"}


def test_after_any_edits_the_diagnostics_are_those_of_check(editor, shop, tmp_path):
    swaps = [
        (STAGING, "as total", "as paid"),
        (STAGING, "id as order_id", "id as order_no"),
        (STAGING, "from raw.orders", "from raw.orders where"),
        (STAGING, "amount + tax", "(amount + tax)::text"),
        (STAGING, "customer_id, ", "(select max(spent) from marts.spend) as customer_id, "),
        (ORDERS, "select * from priced", "select cents from priced"),
        (ORDERS, "expression total", "expresion total"),
        (SPEND, "raw.customers c", "marts.log l, raw.customers c"),
        (LOG, "key=order_id", "key=ordr"),
    ]
    chance = random.Random(20)
    for round in range(6):
        for path, old, new in chance.choices(swaps, k=4):
            editor.replace(path, *((new, old) if new in editor.text(path) else (old, new)))
            shown = editor.diagnostics()
        checked = saved_copy(shop, tmp_path / str(round), editor.texts).json("check", status=None)["diagnostics"]
        # Unit tests are held against the project once typing pauses.
        expected = [(d["file"], d["line"], d["column"], d["code"]) for d in checked if d["file"] != "tests/orders.yml"]
        assert sorted(expected) == sorted(
            (path, d["range"]["start"]["line"] + 1, d["range"]["start"]["character"] + 1, d["code"])
            for path, found in shown.items()
            for d in found
            if path != "tests/orders.yml"
        ), editor.texts


def test_what_only_check_finds_follows_once_typing_pauses(editor):
    editor.replace(
        ORDERS, "as cents from base)\nselect * from priced where cents > 0", "as pence from base) from priced"
    )
    editor.until(editor.problems, [("tests/orders.yml", "HW0060", "cents")])


@pytest.mark.parametrize(
    ("typed", "offered", "absent"),
    [
        ("select o.| from staging.orders o join", {"total": "BIGINT", "order_id": "BIGINT"}, "name"),
        ("select coalesce(c.na| from raw.customers c", {"name": "VARCHAR"}, "total"),
        (
            "select | from raw.customers c, marts.orders o",
            {"c.customer_id": "BIGINT", "in_cents": "(x)"},
            "customer_id",
        ),
        ("with t as (select tax / 2 as half from raw.orders) select ha| from t where (", {"half": "DOUBLE"}, "tax"),
        ("from raw.notes n where exists (select 1 from raw.orders where id = n.|", {"note": "VARCHAR"}, "tax"),
        ("select s.range.| from marts.spend s", {"most": "BIGINT"}, "spent"),
        ("with t as (select 1) select * from |", {"t": "CTE", "marts.orders": "model", "raw.orders": "seed"}, "total"),
        ("select 1 from raw.notes left join marts.| where", {"orders": "model", "spend": "model"}, "customers"),
        ("select $|", {"large": "variable"}, "total"),
        ("-- @mat|\nselect 1", {"materialize": None, "test": None}, "reads"),
        ("-- @test |\nselect 1 as one", {"unique": "", "one": "INTEGER"}, "materialize"),
        ("-- @test relationships a -> raw.notes.|\nselect 1 a", {"note": "VARCHAR"}, "a"),
        ("select 'tot| from staging.orders", {}, "total"),
    ],
)
def test_completion_in_text_that_does_not_parse(editor, typed, offered, absent):
    editor.open(DRAFT, typed.replace("|", ""))
    items = {item["label"]: item["detail"] for item in editor.at("completion", DRAFT, typed)["items"]}
    assert {label: detail and items[label] for label, detail in offered.items() if label in items} == offered
    assert absent not in items


def test_hover_says_what_lineage_and_trace_say(editor, shop):
    def hover(path, piece):
        return editor.at("hover", path, piece)["contents"]["value"]

    sources = [f"`{s['relation']}.{s['column']}`" for s in shop.json("trace", "marts.orders.total")["sources"]]
    assert hover(SPEND, "sum(o.to|tal") == (
        f"```sql\nmarts.orders.total BIGINT\n```\n\nWhat the customer paid.\n\nFrom {', '.join(sources)}"
    )
    assert "staging.orders.order_id BIGINT" in hover(STAGING, "unique order|_id")
    assert "One row per order." in hover(ORDERS, "staging.ord|ers")
    assert "x * 100" in hover(ORDERS, "in_c|ents")
    assert "cents BIGINT" in hover(ORDERS, "from pri|ced")
    editor.open(DRAFT, "with t as (select total / 2 as half from marts.orders) select half + nothing from t")
    assert hover(DRAFT, "select ha|lf +") == f"```sql\nhalf DOUBLE\n```\n\nFrom {', '.join(sources)}"
    assert editor.at("hover", DRAFT, "noth|ing") is None


def test_definitions_and_references_pass_through_ctes_stars_and_models(editor):
    def place(location):
        path = editor.path(location["uri"])
        return path, location["range"]["start"]["line"] + 1, editor.covered(path, location["range"])

    assert place(editor.at("definition", SPEND, "sum(o.to|tal")) == (STAGING, 4, "total")
    assert place(editor.at("definition", SPEND, "o.custo|mer_id")) == ("seeds/raw/orders.csv", 1, "customer_id")
    assert place(editor.at("definition", ORDERS, "where ce|nts")) == (ORDERS, 3, "cents")
    assert place(editor.at("definition", ORDERS, "from ba|se")) == (ORDERS, 2, "base")
    assert place(editor.at("definition", ORDERS, "in_c|ents")) == ("macros/money.sql", 1, "in_cents")
    assert place(editor.at("definition", SPEND, "marts.or|ders")) == (ORDERS, 1, "")

    found = editor.at("references", SPEND, "sum(o.to|tal", context={"includeDeclaration": False})
    assert {marked for _, _, marked in map(place, found)} == {"total"}
    assert [(path, line) for path, line, _ in map(place, found)] == [
        *[(LOG, 3), (LOG, 4), (ORDERS, 1), (ORDERS, 3), (SPEND, 1), (SPEND, 1), (STAGING, 2)],
        *[("tests/orders.yml", 5), ("tests/orders.yml", 7), ("tests/positive.sql", 1)],
    ]


def test_renamed_columns_and_models_keep_their_tests_and_their_rows(shop, tmp_path):
    copy = saved_copy(shop, tmp_path / "copy", {"seeds/raw/orders.csv": "id,customer_id,amount,tax\n1,1,100,10\n"})
    with Editor(copy.root) as editor:

        def rename(path, piece, name):
            texts = editor.edited(editor.at("rename", path, piece, newName=name))
            copy.write(texts)
            return texts

        assert not any("total" in text.replace("totals", "").replace("total ->", "") for text in
                       rename(SPEND, "sum(o.to|tal", "Amount Paid").values())  # fmt: skip
        assert "staging.orders.order_no]" in rename(LOG, "key=order|_id", "order_no")["headwater.yml"]
        assert "customer_id as buyer," in rename(SPEND, "o.customer|_id", "buyer")[STAGING]
        assert rename(LOG, "staging.or|ders", "sales")[STAGING] is None
        assert "select sales.order_no" in editor.text(LOG)
        assert "-- @name core.sales\n" in rename(LOG, "staging.sa|les", "core.sales")["models/staging/sales.sql"]
        assert rename(ORDERS, "from ba|se", "sold")[ORDERS].count("sold") == 2
        copy.write({"tests/log.sql": "from marts.log where false"})
        journal = rename("tests/log.sql", "marts.l|og", "journal")["models/marts/journal.sql"]
    assert journal.splitlines()[3:6] == [
        '-- @renamed_column total -> "Amount Paid"',
        "-- @renamed_column order_id -> order_no",
        "-- @renamed_from marts.log",
    ]
    copy.run()
    assert copy.rows('select order_no, "Amount Paid" from marts.journal order by 1') == [(1, 110), (2, 220), (3, 330)]


@pytest.mark.parametrize(
    ("path", "text", "piece", "name", "why"),
    [
        ("models/py.py", "# @reads marts.orders\n# @schema a INT\n", "as to|tal", "paid", "main.py reads marts.orders"),
        (DRAFT, "pivot marts.orders on customer_id using sum(total)", "as to|tal", "paid", "PIVOT with no IN list"),
        (DRAFT, "select nothing from marts.orders", "as to|tal", "paid", "it has errors"),
        (DRAFT, "unpivot marts.orders on total, cents", "as to|tal", "paid", "into data"),
        (DRAFT, "select to_json(o) as j from marts.orders o", "as to|tal", "paid", "into data"),
        (DRAFT, "select columns('^tot|id$') from marts.orders", "as to|tal", "paid", "columns of marts.draft"),
        (DRAFT, "from raw.notes join marts.orders using (order_id)", "as order|_id", "no", "draft.sql:1"),
        (DRAFT, "select (select count(name) from staging.orders) n from raw.customers", "as to|tal", "name", "."),
        (LOG, "-- @materialize append\n-- @on_logic_change rebuild\nfrom marts.orders", "as to|tal", "paid", "discard"),
        (DRAFT, "select to_json(struct_pack(total)) as j from marts.orders", "as to|tal", "paid", "into data"),
        (DRAFT, "select total * 2 as paid from marts.orders where paid > 9", "as to|tal", "paid", "stands for"),
        (DRAFT, "select -total as paid, paid + 1 as z from marts.orders", "as to|tal", "paid", "stands for"),
        (DRAFT, "select -total as paid from marts.orders order by total limit 2", "as to|tal", "paid", "stands for"),
        (DRAFT, "select 1 as a", "as to|tal", "order_id", "would cause an error"),
        (DRAFT, "select 1 as a", "as to|tal", "a.b", "is not a name"),
        (DRAFT, "select 1 as a", "amo|unt", "price", "outside SQL, in raw.orders"),
        (DRAFT, "select 1 as a", "raw.ord|ers", "sales", "is a seed"),
    ],
)
def test_a_rename_that_is_not_safe_is_refused(editor, path, text, piece, name, why):
    editor.open(path, text)
    with pytest.raises(JsonRpcException, match=f"nothing was renamed, because .*{why}"):
        editor.at("rename", STAGING, piece, newName=name)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("from raw.orders a where exists (from raw.orders b where |b.id > a.id)", "a"),
        ("with a as (from raw.orders where id > 1) from (with b as (from raw.orders where id < 3) from |a)", "b"),
        ("from (select id * 2 as twice from raw.orders where |twice > 2) select count(*) as n", "id"),
    ],
)
def test_a_local_name_captures_no_other(editor, query, name):
    editor.open(DRAFT, query.replace("|", ""))
    with pytest.raises(JsonRpcException, match="already stands for something else"):
        editor.at("rename", DRAFT, query, newName=name)
    assert editor.at("rename", DRAFT, query, newName="other")


@pytest.mark.parametrize(
    ("query", "items"),
    [
        ("select |* from raw.notes", "order_id, note"),
        ("select n.|* from raw.notes n, raw.customers", "n.order_id, n.note"),
        ("select |* exclude (id, tax) replace (1 as amount) from raw.orders", "customer_id, 1 as amount"),
        ('with t as (select 1 as "order") select |* from t', '"order"'),
        ("select\n  |*\nfrom raw.notes join marts.log using (order_id)", "order_id,\n  notes.note,\n  log.total"),
    ],
)
def test_a_star_is_expanded(editor, query, items):
    editor.open(DRAFT, query.replace("|", ""))
    [action] = [action for title, action in editor.actions(DRAFT, query).items() if title.startswith("Expand *")]
    assert [edit["newText"] for edit in action["edit"]["changes"][editor.uri(DRAFT)]] == [items]


def test_a_preview_runs_unsaved_text_and_writes_nothing(editor, shop):
    def preview(title):
        lenses = editor.request("textDocument/codeLens", textDocument={"uri": editor.uri(ORDERS)})
        [command] = [lens["command"] for lens in lenses if lens["command"]["title"] == title]
        return editor.request("workspace/executeCommand", command=command["command"], arguments=command["arguments"])

    def lake():
        return sorted(shop.root.glob("lake/**/*.parquet")), shop.rows("select count(*) from _lake.snapshots()")

    before = lake()
    editor.replace(ORDERS, "cents > 0", "total > $large order by 1")
    assert preview("Preview marts.orders")["rows"] == [[2, 2, 220, 22000], [3, 1, 330, 33000]]
    assert [column["name"] for column in preview("Preview base")["columns"]] == ["order_id", "customer_id", "total"]
    editor.diagnostics()
    assert "(3 rows)" in Path(urlparse(editor.client.shown_documents[-1].uri).path).read_text()
    editor.replace(ORDERS, "with base", "delete from marts.log; with base")
    with pytest.raises(JsonRpcException):
        preview("Preview marts.orders")
    assert lake() == before


def test_a_slow_preview_holds_up_neither_typing_nor_a_run_and_can_be_cancelled(editor, shop):
    editor.open(DRAFT, "select sum(hash(i)) as h from raw.notes, range(1000000000000000) r(i)")
    slow = editor.start("workspace/executeCommand", "slow", command="headwater.preview", arguments=[editor.uri(DRAFT)])
    assert "note VARCHAR" in editor.at("hover", DRAFT, "raw.no|tes")["contents"]["value"]
    assert shop.run("raw.notes", "--force", "--wait", "0s")["raw.notes"]["status"] == "built"
    editor.notify("$/cancelRequest", id="slow")
    with pytest.raises(JsonRpcException) as refusal:
        editor.wait(slow)
    assert refusal.value.code == -32800


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_positions_count_in_the_clients_units(project, encoding):
    with Editor(project.root, encoding=encoding, client="visual-studio-code") as editor:
        assert editor.encoding == encoding
        editor.open("models/a.sql", "select 'é😀' as \"ü😀\",\r\n  '😀😀' as b, \"ü😀\" as c")
        editor.replace("models/a.sql", "as b", "as b, wrong")
        assert editor.problems() == [("models/a.sql", "HW0101", "wrong")]
        found = editor.at("definition", "models/a.sql", '"ü😀|" as c')["range"]
        assert (found["start"]["line"], editor.covered("models/a.sql", found)) == (0, '"ü😀"')


def test_files_that_change_on_disk_are_followed_through_a_link_from_a_folder_above(project, tmp_path):
    project.write({"models/a.sql": "select 1 as x", "models/b.sql": "select x from a"})
    (tmp_path / "link").symlink_to(project.root)
    with Editor(tmp_path / "link", folder=tmp_path) as editor:
        editor.open("models/b.sql")
        project.write({"models/a.sql": "select 1 as y", "models/b.sql": "the buffer hides this"})
        editor.until(editor.problems, [("models/b.sql", "HW0101", "x")])
        project.write({"models/a.sql": None})
        editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": editor.uri("models/a.sql"), "type": 3}])
        assert editor.problems() == [("models/b.sql", "HW0102", "a")]
        editor.replace("headwater.yml", "test", "[")
        assert list(editor.diagnostics()) == ["headwater.yml"]
        editor.close("headwater.yml", "models/b.sql")
        assert [(path, code) for path, code, _ in editor.problems()] == [("models/b.sql", "HW0103")]


def test_messages_out_of_order_or_malformed_get_the_protocols_errors(project):
    def frame(body):
        text = body if isinstance(body, bytes) else json.dumps({"jsonrpc": "2.0", **body}).encode()
        return b"Content-Length: %d\r\n\r\n%s" % (len(text), text)

    messages = [
        {"id": 1, "method": "textDocument/hover"},
        b"{",
        {"id": 2, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "initialized"},
        {"method": "textDocument/didChange", "params": {"textDocument": 7}},
        {"id": 3, "method": "textDocument/hover", "params": {}},
        {"id": 4, "method": "textDocument/formatting"},
        {"method": "exit"},
    ]
    done = subprocess.run([PROGRAM, "lsp"], cwd=project.root, input=b"".join(map(frame, messages)), capture_output=True)
    answers = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", done.stdout)[1:])
    codes = {answer["id"]: answer.get("error", {}).get("code") for answer in answers if "id" in answer}
    assert (codes, done.returncode) == ({1: -32002, None: -32700, 2: None, 3: -32602, 4: -32601}, 1)


def test_neovim_with_the_manuals_set_up(shop, tmp_path):
    version = re.search(r"^NVIM_VERSION := (.*)", (ROOT / "mk/editors.mk").read_text(), re.MULTILINE)[1]
    nvim = Path(os.environ.get("HEADWATER_CACHE", Path.home() / ".cache/headwater"), f"nvim-{version}/bin/nvim")
    assert nvim.exists(), "`make editors` installs Neovim"
    [set_up] = re.findall(r"^```lua\n(.*?)^```", (ROOT / "docs/editors.md").read_text(), re.DOTALL | re.MULTILINE)
    (tmp_path / "init.lua").write_text(set_up)
    copy = saved_copy(shop, tmp_path / "copy", {})
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    done = subprocess.run(
        [nvim, "--headless", "-u", tmp_path / "init.lua", "-l", ROOT / "tests/fixtures/neovim_session.lua"],
        cwd=copy.root,
        env=os.environ | homes | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "sum(o.paid)" in (copy.root / SPEND).read_text()
    assert "from staging.sales" in (copy.root / ORDERS).read_text() and not (copy.root / STAGING).exists()
    assert [found["code"] for found in copy.json("check")["diagnostics"]] == ["HW0117"]  # marts.log keeps older rows
