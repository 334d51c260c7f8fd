"""The language server in a dbt project."""

import pytest
from harness import Project
from lsp_editor import Editor
from pygls.exceptions import JsonRpcException

STAGING = "models/stg_orders.sql"
SPEND = "models/spend.sql"
LATE = "models/wide.sql"
PROPERTIES = "models/schema.yml"

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb}\n",
    "seeds/raw_orders.csv": "id,amount,tax\n1,100,10\n2,200,20\n",
    STAGING: "select id as order_id, amount + tax as total, tax as levy from {{ ref('raw_orders') }}\n",
    SPEND: "with o as (select * from {{ ref('stg_orders') }})\nselect sum(o.total) as spent from o\n",
    LATE: """
        select {% for column in adapter.get_columns_in_relation(ref('stg_orders')) if column.name == 'levy' %}
          {{ column.name }},{% endfor %} order_id, total * 2 as twice
        from {{ ref('stg_orders') }}
        """,
    "tests/positive.sql": "select order_id from {{ ref('stg_orders') }} where total < 0\n",
    PROPERTIES: """
        models:
          - name: stg_orders
            columns:
              - name: total
                description: What was paid.
                data_tests: [not_null]
        """,
}


def test_a_dbt_project_is_checked_completed_followed_and_renamed(tmp_path):
    shop = Project(tmp_path / "shop").write(FILES)
    shop.run()
    with Editor(shop.root) as editor:
        editor.replace(STAGING, "as total", "as paid")
        assert {(path, code) for path, code, _ in editor.problems()} >= {(SPEND, "HW0101"), (LATE, "HW0101")}
        editor.close()
        editor.replace(LATE, "total * 2", "totl * 2")
        assert editor.problems() == [(LATE, "HW0101", "totl")]
        editor.replace(SPEND, "sum(o.total) as spent", "sum(o.")
        assert "total" in [item["label"] for item in editor.at("completion", SPEND, "sum(o.|")["items"]]
        editor.close()
        editor.until(editor.problems, [])

        hover = editor.at("hover", LATE, "to|tal * 2")["contents"]["value"]
        assert "What was paid." in hover and "raw_orders.amount" in hover
        assert editor.path(editor.at("definition", SPEND, "o.to|tal")["uri"]) == STAGING
        preview = editor.request("workspace/executeCommand", command="headwater.preview", arguments=[editor.uri(SPEND)])
        assert preview["rows"] == [[330]]

        with pytest.raises(JsonRpcException, match="a template writes the name"):
            editor.at("rename", STAGING, "as le|vy", newName="duty")
        shop.write(editor.edited(editor.at("rename", SPEND, "o.to|tal", newName="paid")))
        shop.write(editor.edited(editor.at("rename", SPEND, "stg_or|ders", newName="stg_sales")))
    assert "- name: stg_sales\n    columns:\n      - name: paid\n" in (shop.root / PROPERTIES).read_text()
    shop.run()
    assert shop.rows("select spent, sum(twice) from spend, wide group by all") == [(330, 660)]
