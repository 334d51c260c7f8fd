import json

import pytest
from harness import headwater

ORDERS = {"models/raw/orders.sql": "select 1 as id, 2.5 as amount, 'open' as status"}


def place(error):
    return error["code"], error["file"], error["line"], error["column"]


@pytest.mark.parametrize(
    ("sql", "code", "line", "column", "words"),
    [
        ("select id,\n  amonut\nfrom raw.orders", "HW0101", 2, 3, "did you mean `amount`"),
        ("select 'é', o.amonut from raw.orders o", "HW0101", 1, 13, "did you mean `amount`"),
        ("select $n, amonut from raw.orders", "HW0101", 1, 12, "did you mean `amount`"),
        ("select id from raw.ordres", "HW0102", 1, 16, "did you mean `raw.orders`"),
        ("select id from orders", "HW0102", 1, 16, "did you mean `raw.orders`"),
        ("select id from memory.raw.orders", "HW0102", 1, 16, "no table"),
        ("select id from raw.orders where where", "HW0103", 1, 33, "syntax error"),
        ("select * from {{ ref('orders') }}", "HW0103", 1, 15, "plain SQL"),
        ("select uper(status) from raw.orders", "HW0104", 1, 8, "did you mean `upper`"),
        ("select id + status from raw.orders", "HW0105", 1, 11, "INTEGER, VARCHAR"),
        ("select * from raw.orders o(a, b, c, d)", "HW0105", 1, 19, "3 columns available"),
        ("select id from raw.orders, raw.orders", "HW0105", 1, 8, '(use: "raw.orders.id"'),
        ("select id, amount as ID from raw.orders", "HW0106", 1, 12, "two columns"),
        ("select * from marts.m", "HW0107", 1, 15, "cursor="),
        ("select $m", "HW0108", 1, 8, "did you mean `$n`"),
        ("insert into raw.orders values (1)", "HW0110", 1, 1, "must be a query"),
        ("create table t as select 1; from t", "HW0110", 1, 1, "CREATE TEMP"),
        ("create temp table t as select nope from raw.orders;\nfrom t", "HW0101", 1, 31, "nope"),
        ("-- @test unique di\nfrom raw.orders", "HW0101", 1, 4, "did you mean `id`"),
        ("-- @test expression amonut > 0\nfrom raw.orders", "HW0101", 1, 21, "amount"),
        ("-- @test accepted_values id = 1,1.5\nfrom raw.orders", "HW0120", 1, 4, "1.5"),
        ("-- @materialize scd2 key=id\nselect id, true as is_current from raw.orders", "HW0113", 2, 12, "rename"),
        ("-- @materialize append cursor=id\nselect id, now() as seen from raw.orders", "HW0113", 2, 12, "key="),
    ],
)
def test_an_error_has_its_place_and_help(project, sql, code, line, column, words):
    project.write({**ORDERS, "headwater.yml": "name: t\nvars: {n: 100}", "models/marts/m.sql": sql})
    (error,) = project.errors()
    assert place(error) == (code, "models/marts/m.sql", line, column)
    assert words in error["message"] + error["help"]
    assert error["help"] and error["snippet"] == sql.splitlines()[line - 1]


def test_all_errors_are_reported_but_none_for_descendants(project):
    project.write(
        {
            **ORDERS,
            "models/a.sql": "select nope, neither from raw.orders",
            "models/b.sql": "select whatever from a",
            "models/c.sql": "select whatever from b",
            "models/d.sql": "select absent from raw.orders",
        }
    )
    assert [place(e)[1:] for e in project.errors()] == [
        ("models/a.sql", 1, 8),
        ("models/a.sql", 1, 14),
        ("models/d.sql", 1, 8),
    ]
    assert not (project.root / "lake").exists()


def test_a_cycle_is_reported_once_with_its_path(project):
    project.write({f"models/{name}.sql": f"from {read}" for name, read in ("ab", "bc", "ca", "dc")})
    (error,) = project.errors()
    assert "main.a -> main.b -> main.c -> main.a" in error["message"]


def test_the_rendered_error(project):
    project.write({**ORDERS, "models/m.sql": "select amonut\nfrom raw.orders"})
    assert project.cli("check", status=1).stderr == (
        "error[HW0101]: there is no column `amonut`\n"
        "  --> models/m.sql:1:8\n"
        "   |\n"
        " 1 | select amonut\n"
        "   |        ^^^^^^\n"
        "   = help: did you mean `amount`?\n\n"
    )


def test_dependencies_come_from_sql_macros_and_computed_names(project):
    project.write(
        {
            "macros/m.sql": """
                create macro pick(t) as table from query_table(t);
                create macro top() as (select max(x) from z.deep);
            """,
            "models/z/first.sql": "select 1 as x",
            "models/z/deep.sql": "from z.first",
            "models/a_cte.sql": "with a_cte as (select 1 as x) from a_cte",
            "models/a_constant.sql": "from query_table('z.deep')",
            "models/a_computed.sql": "from query_table('z.' || 'deep')",
            "models/a_macro.sql": "from pick('z.deep')",
            "models/a_scalar.sql": "select top() as x",
            "models/a_temp.sql": "create temp table a_temp as from z.deep; from a_temp",
        }
    )
    for _ in ("cold", "cached"):
        readers = set(project.cli("ls", "z.deep+").stdout.split())
        assert readers == {"z.deep", *(f"main.a_{n}" for n in ("constant", "computed", "macro", "scalar", "temp"))}
    assert {node["rows"] for node in project.run().values()} == {1}


@pytest.mark.parametrize("query", ["from since(1)", "select id from raw.orders where id = newest()"])
def test_an_incremental_model_may_call_a_macro_that_reads_a_table(project, query):
    macros = """
        create macro since(n) as table from raw.orders where id >= n;
        create macro newest() as (select max(id) from raw.orders);
        """
    project.write({**ORDERS, "macros/m.sql": macros, "models/m.sql": f"-- @materialize incremental\n{query}"})
    assert "cannot be taken apart" not in project.cli("check", "--json").stdout
    project.cli("run", "--dry-run")
    assert project.run()["main.m"]["rows"] == 1


@pytest.mark.parametrize("strategy", ["table", "view"])
def test_a_model_may_be_a_summary(project, strategy):
    project.write({**ORDERS, "models/m.sql": f"-- @materialize {strategy}\nsummarize raw.orders -- all of it"}).run()
    assert project.rows("select column_name from m order by all") == [("amount",), ("id",), ("status",)]


def test_a_column_that_is_named_after_its_tables_has_one_name_throughout(project):
    model = "select coalesce(*columns(['id', 'amount'])) from raw.orders"
    project.write({**ORDERS, "models/a.sql": model, "models/b.sql": "from a"}).run()
    project.cli("verify")
    assert "_scratch" not in project.cli("lineage", "--json").stdout


def test_a_target_that_cannot_have_its_name_says_why(project):
    project.write({**ORDERS, "headwater.yml": "name: t\ntargets: {eu/prod: {}}"})
    assert "cannot be a target's name" in project.cli("run", "--target", "eu/prod", status=1).stderr


def test_an_unused_macro_is_checked_where_it_is_written(project):
    project.write({"macros/m.sql": "create macro good(a) as a;\ncreate macro bad(a) as nofunction(a);"})
    assert [place(e) for e in project.errors()] == [("HW0104", "macros/m.sql", 2, 24)]


@pytest.mark.parametrize(
    "statement",
    [
        "commit",
        "insert into raw.orders select * from raw.orders",
        "drop table raw.orders",
        "alter table m rename to n",
        "set threads = 1",
    ],
)
def test_a_manual_model_writes_only_its_own_table(project, statement):
    project.write(
        {
            **ORDERS,
            "models/m.sql": f"-- @materialize manual\n-- @schema a INTEGER\ninsert into m values (1);\n{statement}",
        }
    )
    (error,) = project.errors()
    assert (error["code"], error["line"]) == ("HW0112", 4)


def test_the_cache_binds_only_what_changed_and_survives_damage(project):
    project.write({"models/a.sql": "select 1 as x", "models/b.sql": "select x from a", "models/c.sql": "from b"})
    assert [project.json("check")["analysed"] for _ in range(2)] == [3, 0]
    assert project.write({"models/a.sql": "select 2 as x"}).json("check")["analysed"] == 1
    assert project.write({"models/a.sql": "select 2 as x, 3 as y"}).json("check")["analysed"] == 2
    assert project.write({"models/a.sql": "select 'x' as x"}).json("check")["analysed"] == 3
    cache = project.root / ".headwater/analysis.cache"
    for damaged in (b"", cache.read_bytes()[:200], cache.read_bytes().replace(b"main.a", b"main.z")):
        cache.write_bytes(damaged)
        assert project.json("check") == {"format": 1, "analysed": 3, "diagnostics": []}


def test_exit_statuses(project, tmp_path):
    assert headwater("--version").stdout.startswith("headwater ")
    assert "did you mean `check`" in headwater("chekc", status=2).stderr
    headwater("check", "--nope", status=2)
    assert "HW0904" in headwater("check", cwd=tmp_path, status=1).stderr
    (project.root / "models/deep").mkdir(parents=True)
    headwater("check", cwd=project.root / "models/deep")


def test_every_code_is_unique_and_explained():
    codes = json.loads(headwater("explain", "--json").stdout)["codes"]
    assert len({code["code"] for code in codes}) == len(codes) > 50
    assert all(len(code["explanation"]) > len(code["title"]) > 5 for code in codes)
    assert "unknown column" in headwater("explain", "hw0101").stdout
