"""dbt's incremental models and snapshots, over several runs with changing data."""

import json

import pytest
from dbt_project import dbt_project, load, model, with_dbt
from harness import stock_duckdb

ORDERS = "select * from {{ source('raw', 'orders') }}"
NEWER = ORDERS + " {% if is_incremental() %} where changed > (select max(changed) from {{ this }}) {% endif %}"
INCREMENTAL = {
    "appended": ("incremental_strategy='append'", NEWER),
    "repeated": ("", ORDERS),
    "replaced": ("unique_key='id'", NEWER),
    "by_two": ("unique_key=['id', 'status'], on_schema_change='append_new_columns'", NEWER),
    "merged": ("incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns'", NEWER),
    "guarded": (
        "incremental_strategy='merge', unique_key='id', merge_exclude_columns=['amount'], "
        "on_schema_change='append_new_columns', incremental_predicates=['DBT_INTERNAL_DEST.id > 1'], "
        "merge_insert_condition='DBT_INTERNAL_SOURCE.id <> 5'",
        NEWER,
    ),
    "kept": ("unique_key='id', full_refresh=false", NEWER),
    "own": ("incremental_strategy='odd'", NEWER),
}
SNAPSHOTS = {
    "by_time": "strategy='timestamp', updated_at='changed'",
    "open_ended": "strategy='timestamp', updated_at='changed', dbt_valid_to_current=\"date '9999-12-31'\", "
    "snapshot_meta_column_names={'dbt_valid_to': 'until'}",
    "by_check": "strategy='check', check_cols=['status'], hard_deletes='invalidate'",
    "by_all": "strategy='check', check_cols='all', hard_deletes='new_record'",
}
FILES = {
    "models/s.yml": "sources: [{name: raw, tables: [{name: orders, config: {event_time: placed}}]}]",
    "macros/m.sql": """{% macro get_incremental_odd_sql(a) %}
        {% set names = get_quoted_csv(a.dest_columns | map(attribute='name')) %}
        insert into {{ a.target_relation }} ({{ names }}) select {{ names }} from {{ a.temp_relation }} where id % 2 = 1
        {% endmacro %}""",
    "models/batched.sql": model(
        "materialized='incremental', incremental_strategy='microbatch', event_time='placed', batch_size='day', "
        "begin=(modules.datetime.date.today() - modules.datetime.timedelta(4)).isoformat()",
        "select placed, count(*) as n from {{ source('raw', 'orders') }} group by 1",
    ),
    **{f"models/{n}.sql": model(f"materialized='incremental', {c}", sql) for n, (c, sql) in INCREMENTAL.items()},
    **{
        f"snapshots/{name}.sql": f"{{% snapshot {name} %}}"
        + model(f"unique_key='id', {config}", ORDERS)
        + "{% endsnapshot %}"
        for name, config in SNAPSHOTS.items()
    },
}
CHANGES = [
    """create schema raw; create table raw.orders as select i::int as id, 'new' as status, 10 * i as amount,
       (current_date - i::int)::timestamp as placed, timestamp '2026-01-01' as changed from range(1, 4) t(i)""",
    """update raw.orders set status = 'paid', amount = 0, changed = '2026-01-02' where id < 3;
       insert into raw.orders
       values (4, null, 40, current_date, '2026-01-02'), (5, 'new', 50, current_date, '2026-01-02')""",
    "delete from raw.orders where id = 2; update raw.orders set amount = 1, changed = '2026-01-03' where id = 4",
    """alter table raw.orders add column note text;
       update raw.orders set note = 'x', changed = '2026-01-04' where id = 3;
       insert into raw.orders values (2, 'back', 20, current_date, '2026-01-04', null)""",
    "select 'nothing changes'",
]
# The clock dates these versions.
BY_CLOCK = (
    "select * exclude (dbt_scd_id, dbt_updated_at, dbt_valid_from, dbt_valid_to), dbt_valid_to is null as is_open from "
)
QUERIES = [f"from {name}" for name in (*INCREMENTAL, "batched", "by_time", "open_ended")] + [
    BY_CLOCK + "by_check",
    BY_CLOCK + "by_all",
]


def as_text(query):
    return f"select columns(*)::varchar from ({query}) order by all"


def test_each_strategy_and_snapshot_over_several_runs(tmp_path):
    project = dbt_project(tmp_path, FILES)
    for statements in CHANGES[:4]:
        load(project, statements)
        done = project.cli("run")
    assert "`note` is new, and is left out of main.replaced" in done.stderr

    def rows(table, columns="id, status, amount"):
        return project.rows(f"select {columns} from {table} order by all")

    latest = [(1, "paid", 0), (2, "back", 20), (3, "new", 30), (4, None, 1), (5, "new", 50)]
    assert rows("replaced") == rows("merged") == latest
    assert rows("merged where id = 3", "note") == [("x",)]
    assert rows("guarded") == [(1, "new", 10), (1, "paid", 0), (2, "back", 20), (3, "new", 30), (4, None, 40)]
    assert [rows(table, "count(*)")[0][0] for table in ("appended", "repeated", "by_two", "own")] == [10, 17, 9, 6]
    assert rows("by_time where id = 2", "dbt_valid_from::date, dbt_valid_to::date") == [
        ("2026-01-01", "2026-01-02"),
        ("2026-01-02", "2026-01-04"),
        ("2026-01-04", None),
    ]
    assert rows("by_all where id = 2", "status, dbt_is_deleted, dbt_valid_to is null") == [
        ("back", "False", True),
        ("new", "False", False),
        ("paid", "False", False),
        ("paid", "True", False),
    ]
    assert "main.replaced.changed" in project.cli("impact", "main.replaced.changed").stdout

    before = rows("by_time")
    project.cli("run", "--full-refresh")
    assert [rows(table, "count(*)")[0][0] for table in ("appended", "repeated")] == [5, 5]
    assert rows("by_time") == before
    assert "note" not in [name for (name,) in rows("(describe kept)", "column_name")]


@pytest.mark.long
def test_they_keep_step_with_dbt(tmp_path):
    ours, theirs = (dbt_project(tmp_path / name, FILES) for name in ("ours", "theirs"))
    for number, statements in enumerate([*CHANGES, CHANGES[-1]]):
        flags = ["--full-refresh"] * (number == len(CHANGES))
        for project in (ours, theirs):
            load(project, statements)
        with_dbt(theirs, "dbt", "build", *flags)
        ours.cli("build", *flags)
        with stock_duckdb(database=theirs.root / "shop.duckdb") as duck:
            for query in QUERIES:
                assert ours.rows(as_text(query)) == duck.execute(as_text(query)).fetchall(), (number, query)


@pytest.mark.long
def test_the_artifacts_are_valid_against_dbts_schemas(tmp_path):
    tests = "models: [{name: merged, columns: [{name: id, data_tests: [unique]}]}]\n"
    tests += "unit_tests: [{name: u, model: repeated, expect: {rows: []}, "
    tests += "given: [{input: \"source('raw', 'orders')\", rows: []}]}]\n"
    tests += "exposures: [{name: e, type: dashboard, owner: {name: team}, depends_on: [\"ref('merged')\"]}]"
    project = dbt_project(
        tmp_path, FILES | {"models/t.yml": tests, "seeds/s.csv": "a\n1\n", "tests/t.sql": "from {{ ref('s') }} limit 0"}
    )
    load(project, CHANGES[0])
    project.run()
    program = """
import json, jsonschema
from dbt.artifacts.schemas.manifest import WritableManifest
from dbt.artifacts.schemas.run import RunResultsArtifact
for kind, path in ((WritableManifest, 'target/manifest.json'), (RunResultsArtifact, 'target/run_results.json')):
    jsonschema.validate(json.load(open(path)), kind.json_schema())
    kind.read_and_check_versions(path)
"""
    with_dbt(project, "python", "-c", program)
    assert len(json.loads((tmp_path / "target/run_results.json").read_text())["results"]) == 17
