"""`import dbt`, on manifests written here. test_dbt_import_against_dbt.py has dbt itself write them."""

import csv
import datetime
import io
import json

import pytest
from dbt_manifest import Manifest
from harness import Project, headwater, shared_data, stock_duckdb

EVENTS = {"id": "INTEGER", "kind": "VARCHAR", "ts": "TIMESTAMP"}
NEWER = "where ts > (select max(ts) from {{ this }})"


@pytest.fixture
def manifest(tmp_path):
    """It has the source raw.events, with two rows in db.duckdb."""
    with stock_duckdb(database=tmp_path / "db.duckdb") as duck:
        duck.execute("create schema raw; create table raw.events (id integer, kind varchar, ts timestamp)")
        duck.execute("insert into raw.events values (1, 'a', '2026-01-01'), (2, 'b', '2026-01-02')")
    manifest = Manifest(tmp_path / "dbt/target")
    manifest.source("events", EVENTS)
    return manifest


def run_import(manifest, *arguments):
    """The project, and the reasons for what was not converted, by node."""
    root = manifest.path.parents[2] / "imported"
    answer = json.loads(headwater("import", "dbt", manifest.write(), root, "--json", *arguments).stdout)
    refused = {r["id"].split(".")[-1]: r["message"] for r in answer["remarks"] if not r["converted"]}
    return Project(root), refused


def incremental(manifest, name, sql, block=NEWER, has_table=True, **config):
    """`sql` has BLOCK where the template asks `is_incremental()`. dbt renders that once the table exists."""
    rendered = block.replace("{{ this }}", f"{{{name}}}") if has_table else ""
    raw = sql.replace("{events}", "{{ source('app', 'events') }}")
    raw = raw.replace("BLOCK", "{%- if is_incremental() %}\n" + block + "\n{% endif -%}")
    manifest.model(name, sql.replace("BLOCK", rendered), raw_code=raw, config={"materialized": "incremental"} | config)


def test_the_jaffle_shop_builds_dbts_results(tmp_path):
    answer = headwater("import", "dbt", shared_data("jaffle/manifest.json"), tmp_path / "shop").stdout
    assert "5 models, 3 seeds, 0 snapshots, 0 sources, 20 tests" in answer
    project = Project(tmp_path / "shop")
    assert sum(len(node["tests"]) for node in project.run().values()) == 20
    for table in ("customers", "orders"):
        built = list(csv.reader(io.StringIO(project.cli("query", f"from main.{table}", "--format", "csv").stdout)))
        expected = list(csv.reader(io.StringIO(shared_data(f"jaffle/expected/{table}.csv").read_text())))
        assert (built[0], sorted(built[1:])) == (expected[0], sorted(expected[1:]))


@pytest.mark.parametrize("has_table", [False, True])
def test_a_filter_becomes_a_cursor_only_where_it_chooses_the_same_rows(manifest, has_table):
    late = "and e.ts >= (select coalesce(max(seen), '1900-01-01') from {{ this }}) - interval '3 days'"
    same = {
        "plain": ("select * from {events} BLOCK", NEWER, "append cursor=ts"),
        "in_cte": ("with s as (select * from {events} BLOCK) select id, ts from s", NEWER, "append cursor=ts"),
        "renamed": ("select e.ts as seen from {events} e where id > 0 BLOCK", late, "append cursor=seen overlap=3d"),
    }
    other = {
        "grouped": ("select kind, max(ts) as ts from {events} BLOCK group by kind", NEWER),
        "numbered": ("with s as (select * from {events} BLOCK) select *, row_number() over () n from s", NEWER),
        "shifted": ("select ts + interval 1 day as ts from {events} BLOCK", NEWER),
        "one_side": ("select ts from {events} BLOCK union all select ts from {events}", NEWER),
        "either": ("select ts as seen from {events} e where id = 1 or id = 2 BLOCK", late),
        "unseen": ("select * from {events} BLOCK", "where id not in (select id from {{ this }})"),
        "recent": ("select * from {events} BLOCK", "where ts > current_date - 3"),
    }
    for name, (sql, block, *_) in (same | other).items():
        incremental(manifest, name, sql, block, has_table)
    project, refused = run_import(manifest)
    assert set(refused) == set(other)
    for name, (_, _, strategy) in same.items():
        text = (project.root / f"models/main/{name}.sql").read_text()
        assert f"-- @materialize {strategy}\n" in text and "max(" not in text
    project.cli("check", "--offline")


def test_what_would_mean_something_else_is_set_aside_with_its_readers(manifest):
    query = "select * from {events}"
    incremental(manifest, "partly", query, unique_key="id", merge_update_columns=["kind"])
    incremental(manifest, "keyed", query, unique_key="id || kind")
    incremental(manifest, "custom", query, incremental_strategy="mine")
    incremental(manifest, "own", "select id from {events} except select id from {own}")
    manifest.model("blind", query, config={"materialized": "incremental"})
    manifest.model("mistaken", "select nope from {events}")
    manifest.model("hooked", query, config={"post-hook": [{"sql": "delete from {{ this }} where id = 1"}]})
    manifest.model("frozen", "select '2026-01-01' as d", raw_code="select '{{ run_started_at }}' as d")
    manifest.model("by_hand", "select * from db.raw.other")
    manifest.model("python", "", language="python", raw_code="def model(dbt, session): ...")
    config = {"strategy": "check", "unique_key": "id", "check_cols": "all", "hard_deletes": "new_record"}
    manifest.model("deletions", query, kind="snapshot", config=config)
    manifest.add("seed", "lost")
    manifest.model("reader", "select * from {hooked}")
    manifest.model("check_reader", "select * from {reader}", kind="test")
    manifest.model("granted", query, config={"post-hook": [{"sql": "analyze {{ this }}"}]})
    project, refused = run_import(manifest, "--data", manifest.path.parents[2] / "db.duckdb")
    assert set(refused) == set(manifest.nodes) - {"events", "granted"}
    assert "`main.hooked`" in refused["reader"]
    assert "Not converted: its post-hook" in (project.root / "unconverted/models/main/hooked.sql").read_text()
    assert "model.shop.by_hand" in (project.root / "IMPORT.md").read_text()
    assert set(project.run()) == {"raw.events", "main.granted"}


def test_names_descriptions_and_tests_survive(manifest):
    seeds = manifest.path.parents[1] / "seeds"
    seeds.mkdir(parents=True)
    (seeds / "codes.csv").write_text("code;label\n007; a\n")
    manifest.add("seed", "codes", config={"delimiter": ";", "column_types": {"code": "text"}}, description="#1: x")
    manifest.source("also_codes", identifier="codes", schema="main")
    manifest.model("inline", "select * from {also_codes}", config={"materialized": "ephemeral"})
    sql = "with __dbt__cte__inline as (from db.main.codes)\n-- @tag no\n"
    sql += 'select {inline}.code as "a b", label from {inline}'
    described = {"description": "First.\n@second \\", "tags": ["on hold"], "documented": ["a b", "gone"]}
    manifest.model("odd", sql, alias='../é "x".y', schema="order", **described)
    manifest.model("later", "select * from {odd}, {events}")

    def test(name, sql, kind=None, arguments=None, **config):
        metadata = {"name": kind, "kwargs": arguments}
        manifest.model(name, sql, kind="test", config=config, test_metadata=metadata, attached_node="model.shop.odd")

    test("t1", "from {odd}", "accepted_values", {"column_name": '"a b"', "values": ["007", "x, y"]})
    test("t2", "from {events}", "unique", {"column_name": "id"})
    test("t3", "from {later} where id > 5", "not_null", {"column_name": "id"}, where="id > 5")
    test("t4", "from {later}", error_if="> 2", warn_if="> 1")
    project, refused = run_import(manifest, "--data", manifest.path.parents[2] / "db.duckdb")
    assert refused == {}
    result = project.cli("run")
    assert "t4_warning" in result.stderr
    assert project.rows('select distinct "a b", label from main.later') == [("007", " a")]
    nodes = json.loads((project.root / ".headwater/run_results.json").read_text())["nodes"]
    assert sum(len(node["tests"]) for node in nodes) == 5
    odd = next(r for r in project.json("lineage")["relations"] if r["name"].startswith("order."))
    assert (odd["name"], odd["tags"]) == ('order."../é ""x"".y"', ["on hold"])
    assert odd["description"].startswith("First.") and odd["columns"][0]["description"] == "About a b."


def test_rows_that_cannot_be_computed_again_are_adopted(manifest):
    incremental(manifest, "log", "select * from {events} BLOCK")
    incremental(manifest, "never_built", "select * from {events} BLOCK")
    config = {"strategy": "timestamp", "unique_key": "id", "updated_at": "ts"}
    manifest.model("versions", "select * from {events}", kind="snapshot", config=config)
    database = manifest.path.parents[2] / "db.duckdb"
    with stock_duckdb(database=database) as duck:
        duck.execute("""
            create table log as select timestamp '2025-01-01' as ts, 0 as id, 'gone' as kind
                union all by name from raw.events where id = 1;
            create table versions as
            select *, 'x' as dbt_scd_id, ts as dbt_updated_at, ts as dbt_valid_from, until::timestamp as dbt_valid_to
            from (values (1, 'old', timestamp '2025-01-01', '2026-01-01'), (1, 'a', '2026-01-01', null),
                         (2, 'old', '2025-06-01', null)) t(id, kind, ts, until);
            alter table versions drop until""")
    before = database.read_bytes()
    project, _ = run_import(manifest, "--data", database)
    assert database.read_bytes() == before
    project.run()
    assert project.rows("select id from main.log order by id") == [(0,), (1,), (2,)]
    assert project.rows("select id from main.never_built order by id") == [(1,), (2,)]
    assert project.rows("select id, kind, dbt_valid_to::date::varchar from main.versions order by id, ts") == [
        (1, "old", "2026-01-01"),
        (1, "a", None),
        (2, "old", "2026-01-02"),
        (2, "b", None),
    ]


def test_adopted_batches_are_not_built_again(manifest):
    today = datetime.datetime.now(datetime.UTC).date()
    begin = today - datetime.timedelta(days=9)
    manifest.nodes["events"]["config"] = {"event_time": "ts"}
    config = {"incremental_strategy": "microbatch", "event_time": "ts", "batch_size": "day", "begin": str(begin)}
    incremental(manifest, "daily", "select events.ts, count(*) over () as n from {events}", **config)
    database = manifest.path.parents[2] / "db.duckdb"
    with stock_duckdb(database=database) as duck:
        duck.execute(f"update raw.events set ts = date '{today}' - id * 2")
        duck.execute(
            f"create table daily as select (date '{begin}' + d)::timestamp ts, 7::bigint n from (values (0), (2)) t(d)"
        )
    project, _ = run_import(manifest, "--data", database)
    project.run()
    assert project.rows("select n from main.daily order by ts")[0] == (7,)
    assert project.rows("select n from main.daily order by ts")[-2:] == [(1,), (1,)]


def test_a_failed_import_leaves_nothing(manifest, tmp_path):
    incremental(manifest, "log", "select * from {events} BLOCK")
    path = manifest.write()
    (tmp_path / "text.duckdb").write_text("not a database")
    for data in ("text.duckdb", "absent.duckdb"):
        assert data in headwater("import", "dbt", path, tmp_path / "new", "--data", tmp_path / data, status=1).stderr
        assert not (tmp_path / "new").exists()
    assert not (tmp_path / "absent.duckdb").exists()
    assert "HW0721" in headwater("import", "dbt", path, tmp_path, status=1).stderr
    manifest.adapter = "snowflake"
    assert "HW0720" in headwater("import", "dbt", manifest.write(), tmp_path / "new", status=1).stderr
