"""A folder with a dbt_project.yml is a project."""

import json
import subprocess
import sys

import pytest
from dbt_project import dbt_project, load, model
from harness import Project, headwater

SHOP = {
    "seeds/people.csv": "id,name,zip,born,seen,ok,score\n"
    "1,Ada,007,1990-01-02,2026-01-01 08:00:00,true,1.5\n2,,12,,,FALSE,2\n",
    "macros/all.sql": """
        {% macro cents(column) %}{{ return(adapter.dispatch('cents', 'shop')(column)) }}{% endmacro %}
        {% macro default__cents(column) %}wrong{% endmacro %}
        {% macro duckdb__cents(column) %}{{ column }} * 100{% endmacro %}
        {% macro default__type_string() %}varchar{% endmacro %}
        {% test above(model, column_name, least) %}
        select * from {{ model }} where {{ column_name }} <= {{ least }}{% endtest %}
        """,
    "models/staging/stg.sql": "-- depends_on: {{ ref('idle') }}\nselect id, name, score from {{ ref('people') }}",
    "models/staging/inner.sql": model(
        "materialized='ephemeral'", "from {{ ref('stg') }} where id <= {{ var('most') }}"
    ),
    "models/marts/wide.sql": """
        {{ config(alias='people_wide', tags=['nightly']) }}
        select {% for c in adapter.get_columns_in_relation(ref('stg')) %}
        {{ c.name }} as {{ c.name }}_{{ c.dtype | lower }},
        {% endfor %}{{ cents('score') }} as cents, '{{ ref('stg') }}' as origin, '{{ dbt.type_string() }}' as kind
        from {{ ref('inner') }}
        """,
    "models/marts/turned.sql": """
        {% set ids = run_query('select id from ' ~ ref('stg') ~ ' order by 1') %}
        select {% for id in (ids.columns[0].values() if execute else []) %}
        sum((id = {{ id }})::int) as id_{{ id }}, {% endfor %}
        from {{ ref('stg') }}
        """,
    "models/marts/last.sql": "select a.id_2 // 2 as half, * from {{ ref('turned') }} a, {{ ref('turned') }} b",
    "models/idle.sql": model("materialized='ephemeral'", "select error('never run') as a from {{ ref('people') }}"),
    "models/off.sql": model("enabled=false", "select nothing"),
    "models/schema.yml": """
        models:
          - name: stg
            description: "{{ doc('stg') }}"
            columns:
              - name: id
                description: The key
                data_tests: [unique, not_null, {relationships: {arguments: {to: "ref('people')", field: id}}}]
              - name: name
                data_tests:
                  - not_null: {config: {error_if: ">1", warn_if: ">0"}}
                  - accepted_values:
                      {values: [Ada, A name that takes the whole past sixty-four], config: {where: "id = 1"}}
              - {name: score, data_tests: [{above: {least: 1}}]}
              - {name: gone, description: No longer there}
        unit_tests:
          - name: only_the_first
            model: inner
            overrides: {vars: {most: 1}}
            given: [{input: "ref('stg')", format: csv, rows: "id,name\\n1,a\\n2,b"}]
            expect: {rows: [{id: 1, name: a}]}
        """,
    "models/docs.md": "{% docs stg %}People, tidied.{% enddocs %}",
    "tests/no_table.sql": "select 1 where {{ cents(1) }} <> 100",
}
SETTINGS = "vars: {most: 9}\nmodels:\n  shop:\n    marts: {+materialized: table, +schema: marts}\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = dbt_project(tmp_path_factory.mktemp("shop"), SHOP, SETTINGS)
    project.unbuilt = project.json("check")
    project.nodes = project.run()
    return project


def names(project, *arguments):
    return sorted(relation["name"] for relation in project.json("lineage", *arguments)["relations"])


def test_models_get_dbts_names_configuration_and_macros(shop):
    assert {name for name, node in shop.nodes.items() if node["status"] == "built"} == {
        *("main.people", "main.stg", "main.inner"),
        *("main_marts.people_wide", "main_marts.turned", "main_marts.last"),
    }
    first = shop.json("query", "from main_marts.people_wide order by 1")["rows"][0]
    assert first == {
        **{"id_integer": 1, "name_varchar": "Ada", "score_double": 1.5, "cents": 150},
        **{"origin": '"shop"."main"."stg"', "kind": "varchar"},
    }
    assert shop.json("query", "from main_marts.last")["rows"] == [
        {"half": 0, "id_1": 1, "id_2": 1, "id_1_1": 1, "id_2_1": 1}
    ]


def test_seeds_are_typed_as_dbt_types_them(shop):
    kinds = [kind for (kind,) in shop.rows("select column_type from (describe main.people)")]
    assert kinds == ["INTEGER", "VARCHAR", "INTEGER", "DATE", "TIMESTAMP", "BOOLEAN", "DOUBLE"]


def test_check_says_what_waits_for_rows_until_they_are_there(shop):
    assert [(d["code"], d["file"]) for d in shop.unbuilt["diagnostics"]] == [("HW1705", "models/marts/turned.sql")]
    assert shop.json("check")["diagnostics"] == []


def test_tests_have_dbts_names_and_thresholds(shop):
    expected = {
        "unique_stg_id": "passed",
        "not_null_stg_id": "passed",
        "relationships_stg_id__id__ref_people_": "passed",
        "not_null_stg_name": "warned",
        "accepted_values_stg_name__Ada__A_name_that_takes_the_whole_past_sixty_four": "passed",
        "above_stg_score__1": "passed",
        "only_the_first": "passed",
        "no_table": "passed",
    }
    assert {test["name"]: test["status"] for node in shop.nodes.values() for test in node["tests"]} == expected
    results = json.loads((shop.root / "target/run_results.json").read_text())["results"]
    described = json.loads((shop.root / "target/manifest.json").read_text())["nodes"].values()
    assert max(len(node["alias"]) for node in described) == len("accepted_values_stg_") + 32
    assert sorted(result["status"] for result in results) == ["pass"] * 7 + ["success"] * 6 + ["warn"]
    assert {test["name"]: test["status"] for test in shop.json("test")["tests"]} == expected
    assert [test["name"] for test in shop.json("test", "-s", "test_name:unique")["tests"]] == ["unique_stg_id"]
    assert [test["name"] for test in shop.json("test", "--unit")["tests"]] == ["only_the_first"]


def test_lineage_goes_through_macros_and_keeps_descriptions(shop):
    traced = shop.cli("trace", "main_marts.people_wide.cents").stdout
    assert "main.inner.score" in traced and "main.people.score" in traced
    [staging] = shop.json("lineage", "stg")["relations"]
    assert (staging["description"], staging["columns"][0]["description"]) == ("People, tidied.", "The key")


def test_dbts_selectors(shop):
    assert names(shop, "-s", "wide", "resource_type:seed") == ["main.people", "main_marts.people_wide"]
    assert names(shop, "-s", "staging,config.materialized:view") == ["main.stg"]
    assert names(shop, "--select", "shop.marts", "--exclude", "tag:nightly", "turned+", "tag:none") == []


def test_targets_and_variables_and_a_second_run(shop):
    assert {node["status"] for node in shop.run().values()} == {"skipped"}
    shop.cli("build", "-s", "+wide", "--target", "prod", "--vars", "{most: 1}")
    assert shop.rows("select count(*) from live_marts.people_wide", "--target", "prod") == [(1,)]
    assert "no target `prd`" in shop.cli("check", "--target", "prd", status=2).stderr


def test_an_error_points_at_the_users_line_and_blocks_only_its_readers(tmp_path):
    files = {
        "macros/m.sql": "{% macro outer_() %}\n{{ inner_() }}{% endmacro %}\n"
        "{% macro inner_() %}\n{{ 1 / 0 }}{% endmacro %}",
        "models/good.sql": "select 1 as a",
        "models/column.sql": b"select\r\n{% for n in [1, 2] %}\r\n  a as a{{ n }}, {{ 'b' if false }}\r\n"
        b"{% endfor %}\r\n  oops\r\nfrom {{ ref('good') }}",
        "models/macro.sql": "select\n  {{ outer_() }}",
        "models/missing.sql": "select *\nfrom {{ ref('god') }}",
        "models/syntax.sql": "select 1\n{% if %}",
        "models/custom.sql": model("materialized='fancy'", "select 1"),
        "models/reader.sql": "from {{ ref('custom') }}",
    }
    project = dbt_project(tmp_path, files)
    errors = {(d["file"], d["line"], d["column"]): d for d in project.errors()}
    assert {place: d["code"] for place, d in errors.items()} == {
        ("macros/m.sql", 4, 1): "HW1701",
        ("models/column.sql", 5, 3): "HW0101",
        ("models/custom.sql", 1, 1): "HW1702",
        ("models/missing.sql", 2, 13): "HW1701",
        ("models/syntax.sql", 2, 1): "HW1701",
    }
    assert errors["macros/m.sql", 4, 1]["notes"] == ["called from macros/m.sql:2", "called from models/macro.sql:2"]
    assert "`fancy`" in errors["models/custom.sql", 1, 1]["message"]
    nodes = project.run(status=1)
    assert (nodes["main.good"]["status"], nodes["main.reader"]["status"]) == ("built", "blocked")


def test_tests_warn_shows_what_would_have_been_an_error(tmp_path):
    limits = "warn_if='< 0', error_if='< 1'"
    files = {
        "models/a.sql": "select '{{ run_query('select 3.3::float')[0][0] if execute }}' as widened",
        "tests/strict.sql": model(limits, "from {{ ref('a') }} limit 0"),
        "tests/lenient.sql": model(limits + ", severity='warn'", "from {{ ref('a') }} limit 0"),
    }
    project = dbt_project(tmp_path, files)
    tests = project.run("--tests", "warn")["main.a"]["tests"]
    assert {test["name"]: test["status"] for test in tests} == {"strict": "warned", "lenient": "passed"}
    assert project.rows("from a") == [("3.299999952316284",)]


def test_an_edit_renders_only_what_it_reaches_and_a_plain_one_needs_no_python(tmp_path):
    files = {
        "macros/m.sql": "{% macro one() %}1{% endmacro %}{% macro two() %}{{ env_var('TWO', 2) }}{% endmacro %}",
        "models/a.sql": "select {{ one() }} as a",
        "models/b.sql": "select {{ two() }} as b",
        "models/plain.sql": model("materialized='table'", "{# both #} from {{ ref('a') }}"),
    }
    project = dbt_project(tmp_path, files)

    def rendered():
        project.cli("check")
        [answer] = (project.root / ".headwater/dbt").glob("project-*.json")
        return set(json.loads(answer.read_text())["rendered"])

    assert rendered() == {"model.shop.a", "model.shop.b"}
    project.write({"macros/m.sql": files["macros/m.sql"].replace("}1{", "}10{")})
    assert rendered() == {"model.shop.a"}
    project.env["TWO"] = "20"
    assert rendered() == {"model.shop.b"}

    project.env["HEADWATER_PYTHON"] = "/bin/false"
    project.write({"models/plain.sql": model("materialized='table'", 'select a, c from {{ref("a")}}, {{ ref("b") }}')})
    assert [d["code"] for d in project.errors()] == ["HW0101"]
    project.write({"models/plain.sql": model("materialized='view'", "from {{ ref('a') }}, {{ ref('b') }}")})
    assert "HW1707" in project.cli("check", status=1).stderr
    del project.env["HEADWATER_PYTHON"]
    project.run()
    assert project.rows("from plain") == [(10, 20)]


def test_packages_versions_contracts_hooks_sources_and_python(tmp_path):
    remote = tmp_path / "remote"
    dbt_project(remote, {"macros/m.sql": "{% macro three() %}3{% endmacro %}"}).write({"dbt_project.yml": "name: far"})
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm one", "tag v1"):
        subprocess.run(["git", *command.split()], cwd=remote, check=True)
    files = {
        "packages.yml": f"packages: [{{local: near}}, {{git: '{remote}', revision: v1}}]",
        "near/dbt_project.yml": "name: near\nvars: {n: 1}\nmodels: {near: {+schema: theirs}}",
        "near/models/lent.sql": model("schema='own'", "select {{ var('n') }} + {{ far.three() }} as n"),
        "in/rates.csv": "rate\n2\n",
        "models/m_v1.sql": "select 1 as old",
        "models/m_v2.sql": "select twice(o.id) as id, o.seen from {{ source('raw', 'orders') }} o",
        "models/hooked.sql": model(
            "materialized='table', "
            "post_hook=['delete from {{ this }} where n = 1', 'create index i on {{ this }} (n)']",
            "select old as n from {{ ref('m', v=1) }} "
            "union all select n * rate from {{ ref('lent') }}, {{ source('files', 'rates') }}",
        ),
        "models/out.sql": model(
            "materialized='external', location='out.csv'", "select id from {{ ref('m') }} order by 1"
        ),
        "models/py.py": "def model(dbt, session):\n    frame = dbt.ref('m').df()\n"
        "    return frame.assign(more=frame.id + 1)[['more']]\n",
        "models/schema.yml": """
            sources:
              - name: raw
                config: {loaded_at_field: seen, freshness: {error_after: {count: 1, period: day}}}
                tables: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}]
              - {name: files, meta: {external_location: "in/{name}.csv"}, tables: [{name: rates}, {name: unused}]}
            models:
              - name: m
                versions:
                  - {v: 1}
                  - v: 2
                    config: {materialized: table, contract: {enforced: true}}
                    columns:
                      - {name: seen, data_type: timestamp}
                      - {name: id, data_type: int, constraints: [{type: primary_key}]}
            """,
    }
    settings = (
        "vars: {near: {n: 5}}\nmodels: {near: {+schema: ours}}\n"
        "on-run-start: ['create or replace macro twice(x) as 2 * x', 'create table if not exists log (status text)']\n"
        "on-run-end: \"{% for r in results if r.node.name == 'py' %}"
        "insert into log values ('{{ r.status }}');{% endfor %}\"\n"
    )
    project = dbt_project(tmp_path / "shop", files, settings)
    load(project, "create schema raw; create table raw.orders as select 4 as id, timestamp '2020-01-01' as seen")
    project.run()
    assert project.rows("from main_ours.lent") == [(8,)]
    assert project.rows("from m_v2") == [("2020-01-01 00:00:00", 8)]
    assert project.rows("from hooked") == [(16,)]
    assert "a hook changes its rows" in project.cli("trace", "main.hooked.n").stdout
    assert project.rows("from py, log") == [(9, "success")]
    assert (project.root / "out.csv").read_text() == "id\n8\n"
    assert "overdue" in project.cli("status", "-s", "source:raw", "--fail-on-overdue", status=1).stdout

    load(project, "insert into raw.orders from raw.orders")
    nodes = project.run("-s", "m", status=1)
    assert (nodes["raw.orders"]["status"], nodes["main.m_v2"]["status"]) == ("built", "failed")
    assert project.rows("select count(*) from m_v2") == [(1,)]
    load(project, "update raw.orders set id = rowid")
    project.cli("retry")
    assert project.rows("select count(*) from m_v2") == [(2,)]


def test_headwater_yml_adds_models_and_sinks_and_a_model_opts_in(tmp_path):
    dbt_project(
        tmp_path / "transform",
        {
            "models/s.yml": "sources: [{name: raw, tables: [{name: n}]}]",
            "models/total.sql": "-- @materialize incremental\n-- @sink out total.csv mode=replace\n"
            + model("materialized='incremental'", "select k, sum(v) as v from {{ source('raw', 'n') }} group by k")
            + "{% if is_incremental() %} having false {% endif %}",
        },
    )
    project = dbt_project(tmp_path, {}).write({"dbt_project.yml": None, "profiles.yml": None})
    rows = "k,v\n" + "".join(f"{k},{k}\n" for k in range(50))
    project.write(
        {
            "headwater.yml": "name: both\ndbt: transform\nconnections: {out: {connector: files, root: out}}",
            "seeds/raw/n.csv": rows,
            "models/native.sql": "select max(v) as most from total",
        }
    ).run()
    assert project.write({"seeds/raw/n.csv": rows + "1,100\n"}).run()["main.total"]["maintenance"]["how"] == "slice"
    assert project.rows("from native") == [(101,)]
    assert "1,101" in (project.root / "out/total.csv").read_text()
    assert "2 models" in headwater("check", cwd=tmp_path / "transform/models", env=project.env).stdout


def test_import_renders_the_project_itself(tmp_path):
    files = {
        "seeds/s.csv": "zip\n007\n",
        "models/a.sql": model(
            "materialized='incremental', full_refresh=false",
            "from {{ ref('s') }}, range({{ 3 if flags.WHICH in ('run', 'build') else 1 }})",
        ),
        "models/s.yml": "seeds: [{name: s, columns: "
        "[{name: zip, data_tests: [{accepted_values: {values: [7, 1.5]}}]}]}]",
        "tests/t.sql": "-- depends_on: {{ ref('s') }}\nselect 1 where false",
    }
    source = dbt_project(tmp_path / "dbt", files)
    headwater("import", "dbt", source.root, tmp_path / "new")
    imported = Project(tmp_path / "new")
    imported.run()
    assert imported.rows("select zip, count(*) from a group by 1") == [(7, 3)]
    imported.write({"seeds/main/s.csv": "zip\n7\n7\n"}).run("--full-refresh")
    assert imported.rows("select count(*) from a") == [(9,)]

    source.cli("check", "--write-manifest")
    path = source.root / "target/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["metadata"]["env"] = {}
    path.write_text(json.dumps(manifest))
    assert "which command is running" in headwater("import", "dbt", path, tmp_path / "frozen").stdout
    manifest["nodes"]["model.shop.a"]["compiled_code"] = 'from (select * from "shop"."main"."s" where false limit 0)'
    path.write_text(json.dumps(manifest))
    assert "--empty" in headwater("import", "dbt", path, tmp_path / "empty", status=1).stderr


def test_diff_compares_with_a_commit(tmp_path):
    project = dbt_project(
        tmp_path, {"models/a.sql": "select 1 as x, 2 as y", "macros/m.sql": "{% macro c() %}x, y{% endmacro %}"}
    )
    project.write({"models/b.sql": "select {{ c() }} from {{ ref('a') }}"})
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm one"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    project.write({"macros/m.sql": "{% macro c() %}x{% endmacro %}", "models/new.sql": "select 1 as z"})
    assert names(project, "changed:HEAD") == ["main.b", "main.new"]
    assert "y" in project.cli("diff", "HEAD", status=None).stdout


def test_secrets_stay_out_and_templates_stay_in_their_sandbox(tmp_path):
    files = {
        "profiles.yml": "shop: {target: dev, outputs: "
        "{dev: {type: duckdb, password: \"{{ env_var('DBT_ENV_SECRET_P') }}\"}}}",
        "models/a.sql": "select '{{ env_var('DBT_ENV_SECRET_P') }}'",
        "models/b.sql": "select '{{ ''.__class__.__mro__[1].__subclasses__() }}'",
        "models/c.sql": "select '{{ target.password }}' as p",
    }
    project = dbt_project(tmp_path, files)
    project.env["DBT_ENV_SECRET_P"] = "hunter2-of-the-profile"
    assert [name for name, node in project.run(status=1).items() if node["status"] == "failed"] == ["main.a", "main.b"]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"profiles.yml": None}, "there is no profiles.yml"),
        ({"profiles.yml": "shop: {target: a, outputs: {a: {type: snowflake}}}"}, "whose type is snowflake"),
        ({"models/s.yml": "models:\n  - name: a\n   columns: []"}, "models/s.yml:3"),
        ({"models/s.yml": "models: {name: a}"}, "`models` must be a list"),
        ({"models/x/a.sql": "select 2"}, "also is called `a`"),
        ({"packages.yml": "packages: [{package: dbt-labs/dbt_utils, version: 1.3.0}]"}, "dbt deps"),
        ({"seeds/s.csv": "a\n1,2\n"}, "line 2 has 2 values"),
    ],
)
def test_a_project_that_cannot_be_read_says_why(tmp_path, files, expected):
    project = dbt_project(tmp_path, {"models/a.sql": "select 1"}).write(files)
    project.env["HOME"] = str(tmp_path)
    assert expected in project.cli("check", status=1).stderr


def test_a_python_without_jinja_gets_it(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    project = dbt_project(tmp_path / "shop", {"models/a.sql": "select {{ 1 + 1 }} as a"})
    project.env |= {"HEADWATER_PYTHON": str(tmp_path / "bare/bin/python"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    project.cli("check")
    assert list((tmp_path / "cache/headwater/python").glob("*/jinja2"))


def test_files_that_dbt_would_misread_are_named(tmp_path):
    project = dbt_project(tmp_path, {"models/m.sql": "select 1 as a", "seeds/s.csv": b"id,n\n1,Zo\xeb\n"})
    nodes = project.run(status=1)
    assert nodes["main.m"]["status"] == "built" and "not UTF-8" in nodes["main.s"]["error"]
    assert "needs no `init`" in project.cli("init", status=1).stderr
    dbt_project(tmp_path, {}, "models:\n\xa0\xa0shop:\n\xa0\xa0\xa0\xa0+materialized: table\n")
    assert "no-break spaces" in project.cli("check", status=1).stderr
