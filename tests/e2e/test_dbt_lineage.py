"""`--dbt`: manifests, names, warehouses and what is reported."""

import json
import sys

import pytest
from dbt_manifest import Manifest
from harness import headwater, shared_data


@pytest.fixture(autouse=True)
def translator(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HEADWATER_PYTHON", sys.executable)


class Lineage:
    def __init__(self, path):
        result = headwater("lineage", "--json", "--dbt", path)
        self.warnings = result.stderr
        self.json = json.loads(result.stdout)
        self.relations = {relation["name"]: relation for relation in self.json["relations"]}
        self.coverage = self.json["coverage"]
        for relation in self.relations.values():
            for edge in relation["influences"] + [e for column in relation["columns"] for e in column["inputs"]]:
                assert edge["column"] in self.columns(edge["relation"]), f"{relation['name']} reads {edge}"

    def columns(self, relation):
        """Each column's inputs as text, after "?" if it is opaque."""
        return {
            column["name"]: " ".join(["?"] * (column["origin"] == "opaque") + names(column["inputs"]))
            for column in self.relations[relation]["columns"]
        }

    def rows(self, relation):
        return names(self.relations[relation]["influences"])


def names(edges):
    return sorted({".".join(filter(None, (e["relation"].split(".")[-1], e["column"], e.get("field")))) for e in edges})


def sources(path, column):
    answer = json.loads(headwater("trace", column, "--json", "--dbt", path).stdout)
    return names(answer["sources"]) + ["?"] * (not answer["complete"])


# Each case is a warehouse, a query on the sources a and b, whose columns are unknown, and its columns' inputs.
CASES = [
    ("duckdb", "select x as y, 1 as k, * from {a}", {"y": "a.x", "k": "", "x": "a.x"}),
    ("duckdb", "with s as (select * from {a}), t as (select x as y from s) select * from t", {"y": "a.x"}),
    ("duckdb", "with s as (select *, 1 as k from {a}) select k, x from s", {"k": "", "x": "a.x"}),
    ("duckdb", "select x, a.y from {a} a join {b} b on a.i = b.i", {"x": "?", "y": "a.y"}),
    ("duckdb", "select x from {a} a join {b} b on a.x = b.i", {"x": "a.x"}),
    ("duckdb", "with s as (select x from {a}) select x, y from s, {b}", {"x": "a.x", "y": "b.y"}),
    ("duckdb", "select x + 1 as y, y * 2 as z from {a}", {"y": "a.x", "z": "?"}),
    ("duckdb", "select trim(x) as x, upper(x) as z from {a}", {"x": "a.x", "z": "a.x"}),
    ("postgres", "select x + 1 as y, y * 2 as z from {a}", {"y": "a.x", "z": "a.y"}),
    ("duckdb", "select (select max(x) from {b}) as m from {a}", {"m": "?"}),
    ("duckdb", "select current_date as d, current_timestamp as t from {a}", {"d": "", "t": ""}),
    ("duckdb", "select x from (select * exclude (x) from {a})", {"x": "?"}),
    ("duckdb", "select x, y from (select * rename (x as y, y as x) from {a})", {"x": "a.y", "y": "a.x"}),
    ("duckdb", "select x from (select * replace (y + 1 as x) from {a})", {"x": "a.y"}),
    ("duckdb", "select p from {a} t(p)", {"p": "?"}),
    ("duckdb", "select x from (select * from {a} union all select * from {b})", {"x": "? a.x"}),
    ("duckdb", "select x from (from {a} where y union all from {a} where z)", {"x": "a.x"}),
    ("duckdb", "select k from (select *, x as k from {a} union all select *, y from {b})", {"k": "a.x b.y"}),
    ("duckdb", "select x from (from {a} union all by name from {b})", {"x": "?"}),
    ("duckdb", "select i from {a} full join {b} using (i)", {"i": "a.i b.i"}),
    ("duckdb", "select x from {a} natural join {b}", {"x": "?"}),
    ("duckdb", "select mine(x) as m, y from {a}", {"m": "?", "y": "a.y"}),
    ("duckdb", "select j -> 'k' as v, list_filter(l, e -> e > n) as w from {a}", {"v": "a.j", "w": "a.l a.n"}),
    ("duckdb", "select array(select b.x from {b} b) as l", {"l": "b.x"}),
    ("duckdb", "select s.p as p from (select coalesce({'p': x, 'q': y}) as s from {a})", {"p": "?"}),
    ("postgres", "select x::int, sum(y) from {a} group by 1", {"x": "a.x", "sum": "a.y"}),
    ("postgres", "select e ->> 'k' as k from {a} a, jsonb_array_elements(a.j) e", {"k": "a.j"}),
    ("postgres", "select s.y from {a} join (select x as y from {b}) s on true", {"y": "b.x"}),
    ("postgres", "select s.y from {a}, lateral (select x as y from {b}) s", {"y": "?"}),
    ("redshift", "select datediff(day, x, sysdate) as d from {a}", {"d": "a.x"}),
    ("snowflake", "select dateadd(day, n, x) as d, mine(x, y) as m from {a}", {"d": "a.n a.x", "m": "a.x a.y"}),
    ("snowflake", "select v:name.first::string as n from {a}", {"n": "a.v.name.first"}),
    ("snowflake", "select v:l::array as l, cast(x as array) as m from {a}", {"l": "a.v.l", "m": "a.x"}),
    ("snowflake", "select x // y\n as n, 'it\\'s, z' as s from {a}", {"n": "a.x", "s": ""}),
    ("snowflake", "with source as (from {a}) select source from source", {"source": "a.source"}),
    ("snowflake", "select f.value:id as i from {a} a, lateral flatten(input => a.l) f", {"i": "a.l"}),
    ("snowflake", "select f.value:id as i from {a} a, table(flatten(a.l)) f", {"i": "a.l"}),
    ("snowflake", "select top 5 iff(c, x, y) as z from {a}", {"z": "a.c a.x a.y"}),
    ("snowflake", "select x from {a} minus select y from {b}", {"x": "a.x"}),
    ("bigquery", 'select "x" as s, `y` as t # z\nfrom {a}', {"s": "", "t": "a.y"}),
    (
        "bigquery",
        "select date_diff(x, y, day) d, date_trunc(day, week(monday)) w from {a}",
        {"d": "a.x a.y", "w": "a.day"},
    ),
    ("bigquery", "select y from (select * except (x), safe_cast(x as int64) as y from {a})", {"y": "a.x"}),
    ("bigquery", "select item.sku from {a} a, unnest(a.items) as item", {"sku": "a.items"}),
    ("bigquery", "select struct(x as p, y as q).p as p from {a}", {"p": "a.x"}),
    ("bigquery", "select array_agg(x ignore nulls order by y limit 1)[offset(0)] as f from {a}", {"f": "a.x a.y"}),
    (
        "databricks",
        'select "x" as s, v:k as k, timestampdiff(hour, x, y) h from {a}',
        {"s": "", "k": "a.v.k", "h": "a.x a.y"},
    ),
    ("databricks", "select t.e from {a} a lateral view explode(a.l) t as e", {"e": "a.l"}),
]


@pytest.mark.parametrize("adapter", sorted({case[0] for case in CASES}))
def test_only_what_the_text_proves_is_claimed(tmp_path, adapter):
    cases = {f"m{i}": case[1:] for i, case in enumerate(CASES) if case[0] == adapter}
    manifest = Manifest(tmp_path, adapter)
    for name, (sql, _) in cases.items():
        for source in "ab":
            manifest.source(source + name, identifier=source, schema=name)
        manifest.model(name, sql.replace("{a}", f"{{a{name}}}").replace("{b}", f"{{b{name}}}"))
    lineage = Lineage(manifest.write())
    assert {sql: lineage.columns(f"main.{name}") for name, (sql, _) in cases.items()} == dict(cases.values())


def test_a_bigquery_project_may_have_hyphens_and_no_quotes(tmp_path):
    manifest = Manifest(tmp_path, "bigquery")
    manifest.source("orders", database="my-shop-42")
    manifest.model("one", "select x as y from my-shop-42.raw.orders", ["orders"])
    assert Lineage(manifest.write()).columns("main.one") == {"y": "orders.x"}


def test_a_later_model_reads_through_stars(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("orders", documented=["Id"])
    manifest.model("one", "select *, 1 as k from {orders}")
    manifest.model("two", "select * exclude (secret) from {one}")
    manifest.model("three", "select id, amount as total, k, secret from {two}")
    manifest.model("beside", "select secret from {orders}")
    path = manifest.write()
    lineage = Lineage(path)
    assert lineage.columns("main.three") == {"id": "two.id", "total": "two.amount", "k": "two.k", "secret": "?"}
    assert sources(path, "three.total") == ["orders.amount"]
    assert sources(path, "three.k") == []
    impact = json.loads(headwater("impact", "app.orders.secret", "--json", "--dbt", path).stdout)
    assert names(impact["columns"]) == ["beside.secret", "one.secret"]
    assert lineage.coverage["open_models"] == 2


def test_docs_ends_with_the_coverage(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("orders")
    manifest.model("one", "select id, amount from {orders}")
    path = manifest.write()
    coverage = headwater("lineage", "--dbt", path).stdout.splitlines()[-1]
    assert coverage.startswith("Resolved 2 of 2 columns")
    assert headwater("docs", "--dbt", path, "--out", tmp_path / "site.html").stdout.splitlines()[-1] == coverage


def test_the_catalog_settles_what_the_text_leaves_open(tmp_path):
    manifest = Manifest(tmp_path, "bigquery")
    manifest.source("a", {"i": "INT64", "x": "STRUCT<p INT64>", "x.p": "INT64"})
    manifest.source("b", {"j": "INT64", "y": "STRING"})
    manifest.source("c")
    manifest.model("joined", "select x, y, nope from {a} join {b} on i = j")
    manifest.model("copy", "select * from {c}", columns={"z": "STRING"})
    lineage = Lineage(manifest.write())
    assert list(lineage.columns("raw.a")) == ["i", "x"]
    assert lineage.columns("main.joined") == {"x": "a.x", "y": "b.y", "nope": "?"}
    assert "HW0707" in lineage.warnings and "models/joined.sql:1:14" in lineage.warnings
    assert lineage.columns("main.copy") == {"z": "c.z"}
    assert lineage.coverage["open_models"] == 0


def test_a_table_that_keeps_rows_keeps_the_columns_that_its_sql_dropped(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("a")
    for kind in ("table", "incremental"):
        manifest.model(kind, "select x from {a}", columns={"old": "INT", "x": "INT"}, config={"materialized": kind})
    lineage = Lineage(manifest.write())
    assert lineage.columns("main.table") == {"x": "a.x"}
    assert lineage.columns("main.incremental") == {"old": "?", "x": "a.x"}


def test_a_model_that_binds_has_the_plans_lineage_and_types(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("a", {"x1": "INTEGER", "x2": "DOUBLE", "y": "DATE"})
    manifest.model("one", "select max(columns('x.')) from {a}")
    manifest.model("two", "select x2 * 2 as z from {one};")
    (tmp_path / "private.csv").write_text("hidden\n1\n")
    manifest.model("file", f"select * from read_csv('{tmp_path}/private.csv')")
    lineage = Lineage(manifest.write())
    assert lineage.columns("main.one") == {"x1": "a.x1", "x2": "a.x2"}
    assert lineage.relations["main.two"]["columns"][0]["type"] == "DOUBLE"
    assert lineage.columns("main.file") == {}


def test_shared_columns_come_first_outside_duckdb(tmp_path):
    manifest = Manifest(tmp_path, "postgres")
    manifest.source("a", {"x": "integer", "i": "integer"})
    manifest.source("b", {"i": "integer"})
    manifest.model("m", "select 1 as p, 2 as q union all select * from {a} join {b} using (i)")
    assert Lineage(manifest.write()).columns("main.m") == {"p": "a.i", "q": "a.x"}


@pytest.mark.parametrize(
    ("adapter", "relation_name", "joins", "does_not"),
    [
        ("duckdb", '"db"."raw"."Orders"', "DB.raw.ORDERS", ["raw.Orders", "other.raw.Orders", "Orders"]),
        ("snowflake", "db.raw.Orders", '"DB".raw."ORDERS"', ['db.raw."Orders"']),
        ("postgres", '"db"."raw"."Orders"', 'DB.RAW."Orders"', ["db.raw.Orders"]),
        ("bigquery", "`d-b`.`raw`.`Orders`", "`d-b.raw.Orders`", ["`d-b`.raw.orders"]),
        ("databricks", "`db`.`raw`.`Orders`", "db.RAW.orders", ["`db.raw.Orders`"]),
    ],
)
def test_tables_join_by_their_whole_name(tmp_path, adapter, relation_name, joins, does_not):
    manifest = Manifest(tmp_path, adapter)
    manifest.source("Orders", relation_name=relation_name)
    for i, name in enumerate([joins, *does_not]):
        manifest.model(f"m{i}", f"select x from {name}", parents=["Orders"])
    manifest.model("no_ref", f"select x from {relation_name}")
    lineage = Lineage(manifest.write())
    assert [lineage.columns(f"main.m{i}")["x"] for i in range(len(does_not) + 1)] == ["Orders.x"] + ["?"] * len(
        does_not
    )
    assert lineage.columns("main.no_ref") == {"x": "Orders.x"}
    assert "HW0708" in lineage.warnings


PLAIN = {"id": "INTEGER", "kind": "VARCHAR", "amt": "INTEGER"}
NESTED = {"id": "INT64", "tags": "ARRAY<STRING>", "items": "ARRAY<STRUCT<sku STRING, n NUMERIC(9, 2)>>", "any": "ARRAY"}
ALL = "t.amt t.id t.kind"
# For each warehouse, the catalog's columns of the source t, and queries with their columns' inputs.
CATALOGED = {
    "snowflake": (
        PLAIN,
        {
            "select object_construct(*) as o, o:id as i, hash(t.*) as h from {t} t": {"o": ALL, "i": "t.id", "h": ALL},
            "select count(*) as n, count(t.*) as m from {t} t": {"n": "", "m": ALL},
            "select * from {t} pivot (sum(amt) for kind in ('a', 'b' as b))": {
                "id": "t.id",
                "'a'": "t.amt t.kind",
                "b": "t.amt t.kind",
            },
            "select t.metadata$action as a from {t} t": {"a": "t.metadata$action"},
        },
    ),
    "bigquery": (
        NESTED,
        {
            "select price from {t} t, unnest(t.tags) as tag": {"price": "?"},
            "select price from {t} t, unnest(t.any) as one": {"price": "?"},
            "select id, tag, sku from {t} t, unnest(tags) tag, unnest(items) item": {
                "id": "t.id",
                "tag": "t.tags",
                "sku": "t.items",
            },
            "select item.* from {t} t, unnest(t.items) as item": {"sku": "t.items", "n": "t.items"},
            "select x from (select one.* from {t} t, unnest(t.any) as one)": {"x": "t.any"},
            "select _partitiontime as p from {t}": {"p": "t._partitiontime"},
        },
    ),
    "databricks": (
        {"items": "array<struct<sku:string,n:int>>"},
        {"select item.* from {t} lateral view explode(items) e as item": {"sku": "t.items", "n": "t.items"}},
    ),
    "duckdb": (
        PLAIN,
        {"select a.amt, b.id as amt from {t} a, {t} b": {"amt": "t.amt", "amt_1": "t.id"}},
    ),
}


@pytest.mark.parametrize("adapter", CATALOGED)
def test_what_a_catalog_proves_is_claimed_and_no_more(tmp_path, adapter):
    columns, cases = CATALOGED[adapter]
    manifest = Manifest(tmp_path, adapter)
    manifest.source("t", columns)
    for i, sql in enumerate(cases):
        manifest.model(f"m{i}", sql)
    lineage = Lineage(manifest.write())
    assert {sql: lineage.columns(f"main.m{i}") for i, sql in enumerate(cases)} == cases


def test_within_group_aggregates_its_order(tmp_path):
    manifest = Manifest(tmp_path, "snowflake")
    manifest.source("t")
    manifest.model("m", "select percentile_cont(0.5) within group (order by x) as p from {t}")
    (column,) = Lineage(manifest.write()).relations["main.m"]["columns"]
    assert [(edge["column"], edge["kind"]) for edge in column["inputs"]] == [("x", "aggregation")]


def test_a_source_leads_to_the_seed_that_it_names_in_a_project_with_its_own_target_path(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: shop\ntarget-path: out")
    manifest = Manifest(tmp_path / "out")
    manifest.add("seed", "codes", schema="raw")
    manifest.source("loaded", identifier="codes")
    manifest.model("m", "select code from {loaded}")
    manifest.write()
    answer = json.loads(headwater("trace", "m.code", "--json", "--dbt", tmp_path).stdout)
    assert [(edge["relation"], edge["column"]) for edge in answer["sources"]] == [("seed.shop.codes", "code")]


def test_a_catalog_on_one_side_is_no_change(tmp_path):
    paths = []
    for folder, columns in (("old", PLAIN), ("new", None)):
        manifest = Manifest(tmp_path / folder)
        manifest.source("t", columns)
        manifest.model(
            "m", "select * from {t} a join (select 1 as k) b on true union all select * from {t}, (select 2)"
        )
        paths += ["--dbt", manifest.write()]
    assert "HW1204" in headwater("diff", *paths, "--fail-on", "change").stderr


def test_two_nodes_with_one_name(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("one", identifier="t")
    manifest.source("two", identifier="t")
    manifest.source("far", identifier="t", database="other")
    manifest.model("both", "select x from {one}", parents=["two"])
    manifest.model("over", "select x from {far}", database="other", schema="raw", alias="t")
    manifest.model("apart", "select p.x, q.y from {one} p, {far} q")
    lineage = Lineage(manifest.write())
    assert lineage.columns("main.both") == {"x": "?"}
    inputs = [column["inputs"][0]["relation"] for column in lineage.relations["main.apart"]["columns"]]
    assert inputs == ["source.shop.one", "source.shop.far"]
    assert lineage.columns("model.shop.over") == {"x": "far.x"}


def test_every_kind_of_node(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.add("seed", "codes")
    manifest.source("file", relation_name="read_csv('x.csv', header = true)")
    manifest.model("inline", "select code as c from {codes}", config={"materialized": "ephemeral"})
    injected = "with __dbt__cte__inline as (select code as c from db.main.codes)"
    manifest.model("v1", injected + " select c from {inline}", alias="dim_v1", version=1, latest_version=2)["name"] = (
        "dim"
    )
    manifest.model(
        "v2",
        injected + ", f as (from {file}) select f.c from f, {inline}",
        alias='la "dim".é',
        version=2,
        latest_version=2,
    )["name"] = "dim"
    manifest.model("off", "select 1 as x", config={"enabled": False})
    manifest.model("python", "def model(dbt, session): ...", ["codes"], language="python", documented=["score"])
    manifest.model("after", "select score, other from {python}")
    manifest.model(
        "grows",
        "select id, t from {codes} where t > (select max(t) from {grows} g where g.id > 0)",
        config={"materialized": "incremental"},
    )
    config = {
        "strategy": "timestamp",
        "unique_key": "id",
        "updated_at": "t",
        "snapshot_meta_column_names": {"dbt_valid_to": "until"},
    }
    manifest.model("history", "select * from {codes}", kind="snapshot", config=config)
    manifest.model("latest", "select code, dbt_valid_from, until from {history}")
    path = manifest.write()
    lineage = Lineage(path)
    assert lineage.columns("main.dim_v1") == {"c": "inline.c"}
    assert sources(path, "dim.v1.c") == sources(path, "model.shop.v1.c") == ["codes.code"]
    assert sources(path, "dim.c") == ["file.c"]
    assert "main.off" not in lineage.relations
    assert lineage.columns("main.python") == {"score": "?", "other": "?"}
    assert sources(path, "after.score") == ["?"]
    assert lineage.rows("main.grows") == ["codes.t", "grows.id", "grows.t"]
    assert [sources(path, f"latest.{c}") for c in ("code", "dbt_valid_from", "until")] == [
        ["codes.code"],
        ["codes.t"],
        ["codes.id", "codes.t"],
    ]


def test_each_hop_has_its_place_in_the_compiled_sql(tmp_path):
    manifest = Manifest(tmp_path, "snowflake")
    manifest.source("a")
    manifest.model(
        "m", "with s as (\n  select 'é\\'' as e, v:k as k,\n    (x + y) * 2 as z\n  from {a}\n)\nselect * from s"
    )
    answer = headwater("trace", "m.z", "--dbt", manifest.write()).stdout
    assert "target/compiled/shop/models/m.sql:3" in answer
    assert answer.endswith("Resolved 3 of 3 columns (100.0%).\n")


def test_translations_are_cached_and_failures_stay_in_their_model(tmp_path, monkeypatch):
    manifest = Manifest(tmp_path, "snowflake")
    manifest.source("a")
    manifest.model("foreign", "select top 1 x from {a}")
    manifest.model("broken", "select x from {a} where (", documented=["x"])
    manifest.model("plain", "select x from {a}")
    path = manifest.write()

    def origins():
        lineage = Lineage(path)
        return [lineage.columns(f"main.{name}").get("x") for name in ("foreign", "broken", "plain")], lineage.warnings

    monkeypatch.setenv("HEADWATER_PYTHON", str(tmp_path / "absent"))
    without, warnings = origins()
    assert without == [None, "?", "a.x"]
    assert "pip install 'sqlglot>=30.17,<31'" in warnings
    for python in (sys.executable, tmp_path / "absent"):
        monkeypatch.setenv("HEADWATER_PYTHON", str(python))
        found, warnings = origins()
        assert found == ["a.x", "?", "a.x"]
        assert "HW0705" in warnings and "HW0706" not in warnings
    assert "1 opaque: its SQL cannot be parsed" in headwater("lineage", "--dbt", path).stdout


@pytest.mark.parametrize(
    ("damage", "code", "advice"),
    [
        (lambda text: text[: len(text) // 2], "HW0701", "dbt compile"),
        (lambda text: "", "HW0701", "dbt compile"),
        (lambda text: "[1]", "HW0701", "dbt compile"),
        (lambda text: text.replace("v12", "v7"), "HW0702", "dbt-core 1.5"),
        (lambda text: text.replace("v12", "v99"), "HW0702", "upgrade"),
        (lambda text: text.replace("compiled_code", "raw_code"), "HW0703", "dbt compile"),
    ],
)
def test_a_useless_manifest_says_what_to_run(tmp_path, damage, code, advice):
    manifest = Manifest(tmp_path)
    manifest.model("m", "select 1 as x")
    path = manifest.write()
    path.write_text(damage(path.read_text()))
    message = headwater("lineage", "--dbt", path, status=1).stderr
    assert code in message and advice in message


def test_odd_manifests_are_still_answered(tmp_path):
    manifest = Manifest(tmp_path)
    manifest.source("a")
    manifest.model("deep", "select " + "(select " * 400 + "1" + ")" * 400 + " as x", documented=["x"])
    doubling = ", ".join(f"c{i + 1} as (select * from c{i} l, c{i} r)" for i in range(40))
    manifest.model("wide", f"with c0 as (select x from {{a}}), {doubling} select x from c40", documented=["x"])
    manifest.model(
        "endless", "with recursive r(s) as (select s from {a} union select s.p from r) from r", documented=["s"]
    )
    manifest.model("hen", "select x from db.main.egg")["depends_on"]["nodes"] = ["model.shop.egg", "model.shop.gone"]
    manifest.model("egg", "select x from {hen}")
    manifest.model("uncompiled", "")
    path = manifest.write()
    path.with_name("catalog.json").write_text('{"nodes": {')
    path.write_text(path.read_text(), encoding="utf-16")
    lineage = Lineage(tmp_path)
    assert [lineage.columns(f"main.{name}") for name in ("deep", "wide", "endless")] == [
        {"x": "?"},
        {"x": "?"},
        {"s": "?"},
    ]
    assert lineage.columns("main.egg") == {"x": "hen.x"}
    assert "HW0703" in lineage.warnings and "HW0704" in lineage.warnings


def test_synthea():
    path = shared_data("synthea/manifest.json")
    lineage = Lineage(path)
    assert sources(path, "stg_synthea__conditions.condition_code") == ["conditions.CODE"]
    loaded = [name for name in lineage.relations if "_loaded_at" in lineage.columns(name)]
    assert len(loaded) > 10
    assert {lineage.columns(name)["_loaded_at"] for name in loaded if ".stg_" in name} == {""}
    assert not any(lineage.relations[name]["kind"] == "source" for name in loaded)
    broken = lineage.columns("main_marts.fct_encounters_incremental")
    assert (broken["encounter_id"], broken["start_time"]) == ("stg_synthea__encounters.encounter_id", "?")
    assert "`fct_encounters_incremental` reads `start_time`" in lineage.warnings
    assert lineage.coverage["resolved"] >= 0.95 * lineage.coverage["columns"]


def test_jaffle_shop_with_its_catalog():
    path = shared_data("jaffle/manifest.json")
    coverage = Lineage(path).coverage
    assert coverage["resolved"] == coverage["columns"] > 20
    assert sources(path, "customers.customer_lifetime_value") == ["raw_payments.amount"]
    assert "unique_orders_order_id" in headwater("impact", "raw_orders.id", "--dbt", path).stdout
