"""dbt-duckdb builds a project, Headwater imports it, and the two go on side by side as the sources change."""

import datetime
import json
import os
import subprocess
import sys

import pytest
from harness import Project, headwater, stock_duckdb

pytestmark = pytest.mark.long

DBT = ["--from=dbt-core==1.11.7", "--with=dbt-duckdb==1.11.0", "--with=duckdb==1.5.5", "dbt"]
NEWER = "{% if is_incremental() %} where changed > (select max(changed) from {{ this }}) {% endif %}"
ORDERS = "{{ ref('stg_orders') }}"
MODELS = {
    "stg_orders": ("materialized='view', event_time='placed'", "select * from {{ source('app', 'orders') }}"),
    "big": ("materialized='ephemeral'", f"select id, amount from {ORDERS} where amount > 10"),
    "labelled": (
        "materialized='table', alias='labels', schema='marts', contract={'enforced': true}",
        "select b.id, s.label from {{ ref('big') }} b join {{ ref('sizes') }} s on b.amount >= s.floor",
    ),
    "appended": ("materialized='incremental', incremental_strategy='append'", f"select * from {ORDERS} {NEWER}"),
    "merged": (
        "materialized='incremental', incremental_strategy='merge', unique_key='id'",
        f"with new as (select * from {ORDERS} {NEWER}) select id, amount * 2 as twice, changed from new",
    ),
    "replaced": ("materialized='incremental', unique_key=['id', 'status']", f"select id, status, amount from {ORDERS}"),
    "batched": (
        "materialized='incremental', incremental_strategy='microbatch', event_time='placed', batch_size='day', "
        f"begin='{datetime.date.today() - datetime.timedelta(5)}'",
        f"select placed, sum(amount) over ()::int as that_day from {ORDERS}",
    ),
    "ended": (
        "materialized='table'",
        "select id, dbt_valid_to from {{ ref('by_time') }} where dbt_valid_to is not null",
    ),
}
SETTINGS = {
    "dbt_project.yml": "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
    "seeds/sizes.csv": "floor,label\n10,large\n30,huge\n",
    "tests/positive.sql": "select * from {{ ref('big') }} where amount < 0",
    "snapshots/snapshots.yml": """
        snapshots:
          - {name: by_time, relation: "ref('stg_orders')",
             config: {strategy: timestamp, unique_key: id, updated_at: changed}}
          - {name: by_check, relation: "ref('stg_orders')",
             config: {strategy: check, unique_key: id, check_cols: [status], hard_deletes: invalidate}}
        """,
    "models/schema.yml": """
        sources:
          - {name: app, schema: raw, tables: [{name: orders, columns: [{name: id, data_tests: [unique, not_null]}]}]}
        models:
          - name: labelled
            columns:
              - {name: id, data_type: integer, constraints: [{type: not_null}],
                 data_tests: [relationships: {arguments: {to: "ref('merged')", field: id}}]}
              - {name: label, data_type: text, data_tests: [accepted_values: {arguments: {values: [large, huge]}}]}
        """,
}
CHANGES = [
    "update raw.orders set status = 'paid', changed = '2026-02-01' where id = 1;"
    "insert into raw.orders values (4, 'new', 40, current_date, '2026-02-02')",
    "update raw.orders set amount = 99, changed = '2026-03-01' where id = 2; delete from raw.orders where id = 3",
    "update raw.orders set status = null, changed = '2026-04-01' where id = 4;"
    "update raw.orders set amount = 1 where id = 1;"
    "insert into raw.orders values (5, 'new', 50, current_date, '2026-04-02')",
]
QUERIES = [
    *(f"from main.{name}" for name in ("stg_orders", "appended", "merged", "replaced", "batched", "by_time", "ended")),
    "from main_marts.labels",
    # The check strategy dates its versions by the clock.
    "select id, status, amount, dbt_valid_to is null from main.by_check",
]


def test_the_imported_project_keeps_step_with_dbt(tmp_path):
    models = {f"models/{name}.sql": f"{{{{ config({config}) }}}}\n{sql}" for name, (config, sql) in MODELS.items()}
    root = Project(tmp_path / "dbt").write(SETTINGS | models).root
    database = root / "shop.duckdb"

    def dbt(*arguments):
        command = [sys.executable, "-m", "uv", "tool", "run", "--quiet", *DBT, *arguments]
        result = subprocess.run(
            command, cwd=root, env=os.environ | {"DO_NOT_TRACK": "1"}, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr

    def change(statements):
        with stock_duckdb(database=database) as duck:
            duck.execute(statements)
        dbt("build")

    change("""
        create schema raw;
        create table raw.orders (id int, status text, amount int, placed timestamp, changed timestamp);
        insert into raw.orders select i, 'new', 10 * i, current_date - i::int, date '2026-01-01' + i::int
        from range(1, 4) t(i)""")
    change(CHANGES[0])
    dbt("docs", "generate")
    answer = json.loads(headwater("import", "dbt", root, tmp_path / "new", "--data", database, "--json").stdout)
    assert [remark for remark in answer["remarks"] if not remark["converted"]] == []
    assert len(answer["adopted"]) == 6

    project = Project(tmp_path / "new")
    for statements in CHANGES[1:]:
        change(statements)
        project.run()
        with stock_duckdb(database=database) as duck:
            for query in QUERIES:
                as_text = f"select columns(*)::varchar from ({query}) order by all"
                assert project.rows(as_text) == duck.execute(as_text).fetchall(), query
