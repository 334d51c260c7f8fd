import csv
import io
import json
import re
import shutil

from harness import EXTENSIONS, ROOT, Project, headwater, shared_data
from stock_reader import attached, built, read, snapshot_count, statuses, tables


def test_the_example_runs_and_survives_a_move(tmp_path):
    headwater("init", tmp_path / "first")
    assert "HW0903" in headwater("init", tmp_path / "first", status=1).stderr
    headwater("run", "--project", "first", cwd=tmp_path)
    moved = Project(shutil.move(tmp_path / "first", tmp_path / "it's moved"))
    assert moved.rows("select zip, lifetime_value from marts.customers where customer_id = 1") == [("01067", 77.35)]
    results = json.loads((moved.root / ".headwater/run_results.json").read_text())
    assert {"name": "marts.orders", "status": "built", "rows": 5, "snapshot": 1, "error": None}.items() <= results[
        "nodes"
    ][1].items()


def test_the_jaffle_shop_gives_dbts_rows(project):
    jaffle = shared_data("jaffle")
    nodes = json.loads((jaffle / "manifest.json").read_text())["nodes"]
    project.write({f"seeds/{seed.name}": seed.read_bytes() for seed in (jaffle / "seeds").iterdir()})
    for key, node in nodes.items():
        if node["resource_type"] != "model":
            continue
        lines = [f"-- @materialize {node['config']['materialized']}"]
        for test in (t["test_metadata"] for t in nodes.values() if t.get("attached_node") == key):
            given = test["kwargs"]
            lines.append(f"-- @test {test['name']} {given['column_name']}")
            if "values" in given:
                lines[-1] += " = " + ",".join(given["values"])
            if "to" in given:
                lines[-1] += f" -> main.{re.findall('[a-z_]+', given['to'])[1]}.{given['field']}"
        project.write(
            {
                f"models/{node['name']}.sql": "\n".join(
                    [*lines, node["compiled_code"].replace(f'"{node["database"]}".', "")]
                )
            }
        )
    assert [test["status"] for node in project.run().values() for test in node["tests"]] == ["passed"] * 20
    for name in ("customers", "orders"):
        found = project.cli("query", f"from {name} order by 1", "--format", "csv").stdout
        assert list(csv.reader(io.StringIO(found))) == list(csv.reader((jaffle / f"expected/{name}.csv").open()))


def test_a_failure_blocks_only_its_descendants_and_retry_finishes(project):
    project.write(
        {
            "models/a.sql": "select random() as x",
            "models/b.sql": "select 'x'::int + x as x from a",
            "models/c.sql": "from b",
            "models/d.sql": "from a",
        }
    )
    nodes = project.run(status=1)
    assert statuses(nodes) == {"main.a": "built", "main.b": "failed", "main.c": "blocked", "main.d": "built"}
    assert "Could not convert" in nodes["main.b"]["error"]
    assert tables(project) == {"main.a", "main.d"}
    assert read(project, "from a") == read(project, "from d")
    project.write({"models/b.sql": "from a"})
    assert [(n["name"], n["status"]) for n in project.json("retry")["nodes"]] == [
        ("main.b", "built"),
        ("main.c", "built"),
    ]


def test_atomic_publishes_everything_in_one_snapshot_or_nothing(project):
    project.write({"models/a.sql": "select 1 as x", "models/b.sql": "-- @test expression x < 2\nfrom a"})
    assert {node["snapshot"] for node in project.run("--atomic").values()} == {1}
    project.write({"models/a.sql": "select 2 as x"})
    assert statuses(project.run("--atomic", status=1)) == {"main.a": "blocked", "main.b": "failed"}
    assert read(project, "from a") == [(1,)] and snapshot_count(project) == 2


def test_a_failed_test_keeps_the_old_table_and_records_no_schema(project):
    model = (
        "-- @test unique id\n-- @test severity=warn not_null "
        "note\nselect {} as id, null::text as note{} from range(12) r(i)"
    )
    project.write({"models/a.sql": model.format("i", "")})
    assert [t["status"] for t in project.run()["main.a"]["tests"]] == ["passed", "warned"]
    project.write({"models/a.sql": model.format("i % 2 + 700", ", 1 as extra")})
    shown = project.cli("run", status=1).stderr
    assert "2 offending rows" in shown and "701" in shown
    assert read(project, "select count(distinct id) from a") == [(12,)]
    assert len(project.json("schema", "main.a")["versions"]) == 1


def test_tests_that_read_a_second_relation(project):
    project.write(
        {
            "models/a.sql": "-- @test relationships id -> main.z.id\nselect 1 as id",
            "models/y.sql": "-- @test relationships id -> main.z.id\nselect unnest([1, 2]) as id",
            "models/z.sql": "from y where id < 3",
            "tests/few.sql": "from y, z where z.id > 5",
        }
    )
    assert "runs after both" in project.cli("check").stderr
    nodes = project.run()
    assert {name: [t["status"] for t in node["tests"]] for name, node in nodes.items()} == {
        f"main.{n}": ["passed"] for n in "ayz"
    }
    project.write({"models/z.sql": "from y where id = 2"})
    assert statuses(project.run(status=1)) == {"main.a": "failed", "main.y": "failed", "main.z": "built"}
    assert "1 passed, 2 failed" in project.cli("test", status=1).stdout


def test_a_schema_version_appears_only_with_a_new_shape(project):
    for sql in ("1 as a, 2 as b", "3 as a, 4 as b", "4 as b, 3 as a", "4 as b, 'x' as a"):
        project.write({"models/t.sql": f"select {sql}"}).run()
    versions = project.json("schema", "t")["versions"]
    assert [(v["version"], v["snapshot"]) for v in versions] == [(3, 4), (2, 3), (1, 2)]
    assert versions[0]["changes"] == [{"change": "retyped", "column": "a", "from": "INTEGER", "to": "VARCHAR"}]


def test_a_pivot_with_no_list_is_checked_when_it_runs(project):
    project.write(
        {
            "seeds/sales.csv": "shop,kind,n\na,tea,1\na,pie,2\n",
            "models/wide.sql": "pivot sales on kind using sum(n)",
            "models/good.sql": "select tea + pie as total from wide",
            "models/bad.sql": "select cake from wide",
        }
    )
    assert [d["severity"] for d in project.json("check")["diagnostics"]] == ["note"]
    nodes = project.run(status=1)
    assert "no column `cake`" in nodes["main.bad"]["error"]
    assert read(project, "from good") == [(3,)]
    assert built(project.run("good", "--force")) == {"main.good"}
    assert project.rows("pivot sales on kind using sum(n)") == [("a", 2, 1)]


def test_stock_duckdb_reads_views_with_the_documented_snippet(project, monkeypatch):
    project.write(
        {
            "headwater.yml": 'name: t\nvars: {floor: 10, label: "it\'s"}',
            "macros/m.sql": """
                create macro net(gross, tax := 1) as gross - tax;
                create macro above(n) as table select amount from amounts where net(amount) > n;
            """,
            "models/amounts.sql": "select unnest([5, 20]) as amount",
            "models/marts/amounts.sql": "select 999 as amount",
            "models/marts/orders.sql": (
                "-- @materialize view\nselect net(amount, tax := 2), $label as label from above($floor)"
            ),
        }
    ).run()
    snippet = re.search(r"```python\n(.*?)```", (ROOT / "docs/lake.md").read_text(), re.S)[1]
    loads = "".join(f"load '{EXTENSIONS / name}.duckdb_extension';" for name in ("ducklake", "sqlite_scanner"))
    monkeypatch.chdir(project.root)
    scope = {}
    exec(snippet.replace("INSTALL ducklake; INSTALL sqlite", loads), scope)
    assert scope["rows"] == [(18, "it's")]
    assert read(project, "select column_name from (describe marts.orders)")[0][0].startswith("net(")


def test_sql_sees_the_projects_zone_and_never_the_machines(project):
    project.env["TZ"] = "Asia/Tokyo"
    project.write(
        {
            "headwater.yml": "name: t\ntimezone: America/Lima",
            "models/t.sql": "select hour(timestamptz '2026-01-01 12:00:00Z') as h",
        }
    )
    project.run()
    assert read(project, "from t") == [(7,)]


def test_awkward_names_and_values_stay_text(project):
    project.write(
        {
            "headwater.yml": "name: t\nvars: {v: x}",
            "models/se lect/é'.x.sql": (
                '-- @materialize merge key="a ""b"\n-- @test unique "a ""b"\nselect $v as "a ""b", 1 as "from" -- end'
            ),
            "models/v.sql": '-- @materialize view\nfrom "se lect"."é\'.x";',
        }
    )
    for value in ("'); drop table v; --", "{}"):
        project.run("--var", f"v={value}")
    assert project.rows('select "a ""b" from v order by 1') == [("'); drop table v; --",), ("{}",)]
    assert len(project.json("snapshots", 'se lect."é\'.x"')["snapshots"]) == 2


def test_temporary_objects_last_for_one_model(project):
    project.write(
        {
            "models/t.sql": "select 1 as x",
            "models/u.sql": (
                "create temp table t as select 2 as x; create temp macro abs(x) as 0; select x + abs(-5) as x from t"
            ),
            "models/v.sql": "select t.x + u.x + abs(-10) as x from t, u",
            "models/w.sql": "select 'a' collate nocase as x",
        }
    ).run()
    assert read(project, "from v") == [(13,)]


def test_a_selection_refuses_missing_or_outdated_inputs_and_ignores_unrelated_errors(project):
    project.write({"models/a.sql": "select 1 as x", "models/b.sql": "from a", "models/broken.sql": "select nope"})
    project.cli("run", status=1)
    assert not (project.root / "lake").exists()
    assert "has not been built" in project.run("b", status=1)["main.b"]["error"]
    project.run("+b")
    project.write({"models/a.sql": "select 'one' as x"})
    assert "stored columns" in project.run("b", status=1)["main.b"]["error"]


def test_query_formats_and_refusals(project):
    sql = "select null as a, '' as b, 'x,\"y' as c, 'nan'::double as d, 12345678901234567890.12 as e"
    assert project.cli("query", sql, "--format", "csv").stdout == 'a,b,c,d,e\n,"","x,""y",nan,12345678901234567890.12\n'
    assert json.loads(project.cli("query", sql, "--json").stdout, parse_float=str)["rows"] == [
        {"a": None, "b": "", "c": 'x,"y', "d": "NaN", "e": "12345678901234567890.12"}
    ]
    assert "only reads" in project.cli("query", "drop table t", status=1).stderr
    assert not (project.root / "lake").exists()


def test_events_stream_as_documented(project):
    project.write({"models/a.sql": "select 1 as x"})
    events = [json.loads(line)["event"] for line in project.cli("run", "--log-format", "json").stdout.splitlines()]
    assert events == ["run_started", "node_started", "node_finished", "committed", "run_finished"]
    assert all(f"`{event}`" in (ROOT / "docs/running.md").read_text() for event in events)


def test_a_lake_of_a_newer_format_is_left_untouched(project):
    project.write({"models/a.sql": "select 1 as x"}).run()
    with attached(project, write=True) as lake:
        lake.execute("insert into _headwater.format values (99)")
    before = snapshot_count(project)
    assert "HW0404" in project.cli("run", "--force", status=1).stderr
    assert snapshot_count(project) == before
