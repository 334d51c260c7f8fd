"""What dbt's templates see, where a difference from dbt would give another table and no error."""

import json

import pytest
from dbt_project import dbt_project, model

YAML = """
    sources:
      - name: raw
        schema: main
        config: {freshness: {warn_after: {count: 1, period: day}, error_after: {count: 2, period: day}}}
        tables: [{name: s, config: {freshness: {warn_after: {count: 3, period: hour}}}}]
    models:
      - name: m
        columns: [{name: id, config: {tags: [key]}, data_tests: [unique]}]
    exposures:
      - {name: board, type: dashboard, config: {tags: [bi]}, depends_on: [ref('m'), metric('rows'), ref('m')]}
    groups: [{name: sales, owner: {name: Ada}}]
    semantic_models: [{name: facts, model: ref('m'), measures: [{name: n, agg: count, expr: 1}]}]
    metrics: [{name: rows, type: simple, type_params: {measure: n}}]
"""
TEST = "(graph.nodes.values() | selectattr('resource_type', 'eq', 'test') | first)"
ROWS = "run_query('from (values (1, 2), (3, 2), (2, null)) t(a, b)')"
SEEN = {
    "graph.nodes['model.shop.m'].time_spine is none": "True",
    "graph.nodes['model.shop.m'].config.unique_key is none": "True",
    "graph.nodes['model.shop.m'].columns.id.tags": "['key']",
    "graph.nodes['model.shop.m'].depends_on.macros": "['macro.shop.outer']",
    "graph.nodes['model.shop.m'].unrendered_config": "{'materialized': 'table'}",
    f"{TEST}.depends_on.macros | select('eq', 'macro.dbt.test_unique') | list | length": "1",
    f"{TEST}.unique_id": "test.shop.unique_m_id.4dffd0a90e",
    f"{TEST}.schema": "main_dbt_test__audit",
    "graph.sources['source.shop.raw.s'].freshness.error_after.count": "2",
    "graph.exposures['exposure.shop.board'].depends_on.nodes": "['model.shop.m']",
    "graph.exposures['exposure.shop.board'].tags": "['bi']",
    "graph.groups['group.shop.sales'].owner.name": "Ada",
    "graph.metrics['metric.shop.rows'].depends_on.nodes": "['semantic_model.shop.facts']",
    "model.config.unique_key is defined": "False",
    "config.get('unique_key', 'id'), config.get('own', 'id')": "(None, 'id')",
    "var('codes')[1], fromyaml('2: b')[2]": "('one', 'b')",
    "tojson({'b': 1, 'a': 2}, none, true), fromjson(string='[1]')": """('{"a": 2, "b": 1}', [1])""",
    "adapter.of_another_warehouse is defined": "False",
    "flags.FAIL_FAST": "False",
    "run_query('select [chr(97)], {k: 1}, 1')[0] | list": """['["a"]', '{"k": 1}', 1]""",
    "run_query('select interval 26 hour')[0][0].days": "1",
    "run_query('select 1 as a, 2 as a')[0].a_2": "2",
    f"{ROWS}.order_by('a', reverse=true).distinct('b').exclude('b').columns[0].values()": "(3, 2)",
    "api.Column('s', 'STRUCT(a DECIMAL(9,2), b STRUCT(c INT))').flatten() | join(' ', 'name')": "s.a s.b.c",
    "dates_in_range('20240228', '20240301')": "['20240228', '20240229', '20240301']",
}


def test_templates_see_what_they_see_in_dbt(tmp_path):
    cells = ", ".join(f"$${{{{ {expression} }}}}$$" for expression in SEEN)
    files = {
        "macros/m.sql": "{% macro outer() %}{{ inner() }}{% endmacro %}{% macro inner() %}1{% endmacro %}",
        "models/schema.yml": YAML,
        "models/m.sql": model("materialized='table'", "select {{ outer() }} as id"),
        "models/seen.sql": f"{{% if execute %}}select unnest([{cells}]) as seen{{% endif %}}",
    }
    project = dbt_project(tmp_path, files, "vars: {codes: {1: one}}")
    project.run()
    assert dict(zip(SEEN, (seen for (seen,) in project.rows("from seen")), strict=True)) == SEEN


def test_a_post_hook_sees_the_models_sql(tmp_path):
    hook = "post_hook='create table copied as {{ sql }}'"
    project = dbt_project(tmp_path, {"models/a.sql": model(hook, "select {{ 1 + 1 }} as n")})
    project.run()
    assert project.rows("from copied") == [(2,)]


def test_a_project_describes_a_packages_models_and_overrides_its_sources(tmp_path):
    files = {
        "packages.yml": "packages: [{local: near}]",
        "near/dbt_project.yml": "name: near",
        "near/models/lent.sql": "from {{ source('raw', 'a') }}, {{ source('raw', 'b') }}",
        "near/models/s.yml": "sources: [{name: raw, schema: theirs, tables: [{name: a}, {name: b}]}]",
        "seeds/ours.csv": "x\n1\n",
        "seeds/b.csv": "y\n2\n",
        "models/s.yml": """
            sources: [{name: raw, overrides: near, schema: main, tables: [{name: a, identifier: ours}]}]
            models: [{name: lent, config: {alias: borrowed}, columns: [{name: x, data_tests: [unique]}]}]
            """,
    }
    project = dbt_project(tmp_path, files)
    assert [test["name"] for test in project.run()["main.borrowed"]["tests"]] == ["unique_lent_x"]
    assert project.rows("from borrowed") == [(1, 2)]


@pytest.mark.parametrize(("flag", "expected"), [("false", 1), ("true", 2)])
def test_a_flag_has_a_package_prefer_its_own_model(tmp_path, flag, expected):
    files = {
        "packages.yml": "packages: [{local: near}]",
        "near/dbt_project.yml": "name: near",
        "near/models/twin.sql": model("alias='theirs'", "select 2 as n"),
        "near/models/reader.sql": "from {{ ref('twin') }}",
        "models/twin.sql": "select 1 as n",
    }
    project = dbt_project(tmp_path, files, f"flags: {{require_ref_searches_node_package_before_root: {flag}}}")
    project.run()
    assert project.rows("from reader") == [(expected,)]


def test_a_name_is_shared_only_where_its_macro_ignores_the_node(tmp_path):
    files = {
        "macros/names.sql": "{% macro generate_schema_name(custom, node) %}{{ custom or node.path[0] }}{% endmacro %}",
        "models/a.sql": "select 1",
        "models/b.sql": "select 1",
        "models/c.sql": model("schema='x'", "select 1"),
        "models/d.sql": model("schema='y'", "select 1"),
    }
    project = dbt_project(tmp_path, files)
    project.cli("check", "--write-manifest")
    nodes = json.loads((tmp_path / "target/manifest.json").read_text())["nodes"]
    assert [node["schema"] for node in nodes.values()] == ["a", "b", "x", "y"]


def test_a_seeds_last_row_counts_for_its_types(tmp_path):
    rows = "n,day,text\n" + "1,2024-01-02,2024-01-02\n" * 5000 + "1.5,2024-1-2,2024-02-30\n"
    project = dbt_project(tmp_path, {"seeds/s.csv": rows})
    project.run()
    assert project.rows("select column_type from (describe s)") == [("DOUBLE",), ("DATE",), ("VARCHAR",)]


def test_a_seeds_odd_columns_get_dbts_names_and_a_warning(tmp_path):
    files = {
        "seeds/indexed.csv": ",x,x\n0,1,2\n",
        "seeds/semicolons.csv": "a;b\n1;2\n",
        "seeds/short.csv": b"a,b\n1,2\n \n",
        "seeds/mixed.csv": b"a,b\r\n1,2\n3,4\r\n",
        "seeds/excel.csv": b'a,b\r\n1,"two\nlines"\r\n',
    }
    project = dbt_project(tmp_path, files)
    assert sorted(each["message"] for each in project.json("check")["diagnostics"]) == [
        "in seeds/indexed.csv, a column with no name of its own is called `a`",
        "in seeds/mixed.csv, some lines end as on Windows and some do not",
        "in seeds/semicolons.csv, there is only one column",
        "in seeds/short.csv, line 3 has 1 value, and the header 2",
    ]
    project.run("-s", "indexed")
    assert project.rows("select a, x, x_2 from indexed") == [(0, 1, 2)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"models/s.yml": "models:\n\t- name: a"}, "indent with spaces, not tabs"),
        ({"models/s.yml": "version:\xa02\nmodels: []"}, "no-break space"),
        ({"models/s.yml": "models: [{name: a, config: {enabled: ture}}]"}, "`enabled` is `ture` for a"),
        ({"models/a.sql": "select {{ shop.nothing() }}"}, "the package has no macro `nothing`"),
        (
            {
                "packages.yml": "packages: [{local: near}]",
                "near/dbt_project.yml": "name: near\non-run-start: '{{ ref.config.dependencies }}'",
            },
            "try `near: {+enabled: false}`",
        ),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, files, expected):
    project = dbt_project(tmp_path, {"models/a.sql": "select 1"}).write(files)
    assert expected in project.cli("check", status=1).stderr
