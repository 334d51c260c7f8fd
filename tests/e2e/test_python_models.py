"""Python models."""

import pytest
from wheels import installed_project

ORDERS = "from (values (1, 'a', 1.10), (2, 'a', 2.20), (3, 'b', null)) t(id, customer, amount)"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return installed_project(tmp_path_factory.mktemp("models"), "pandas", "polars", "pyarrow")


@pytest.fixture
def shop(template, tmp_path):
    return template.fork(tmp_path / "project").write({"models/raw/orders.sql": ORDERS})


def model(body, schema, annotations=""):
    head = f"# @reads raw.orders\n# @schema {schema}\n{annotations}\n"
    return {"models/out.py": f"{head}import pyarrow as pa\n\n\ndef model(inputs):\n    {body}\n"}


@pytest.mark.parametrize(
    "body",
    [
        "return inputs['raw.orders'].group_by('customer').aggregate([('id', 'sum')]).rename_columns({'id_sum': 'id'})",
        "return inputs['RAW.Orders'].to_pandas().groupby('customer')[['id']].sum()",
        "import polars as pl; return pl.from_arrow(inputs['raw.orders']).group_by('customer').agg(pl.col('id').sum())",
    ],
    ids=["arrow", "pandas", "polars"],
)
def test_a_model_returns_any_kind_of_table(shop, body):
    shop.write(
        model(body, "id INTEGER, customer VARCHAR") | {"models/next.sql": "select customer, id + 1 as n from out"}
    )
    shop.run()
    assert shop.rows("from next order by 1") == [("a", 4), ("b", 4)]
    assert shop.rows("select distinct typeof(id) from out") == [("INTEGER",)]


def test_values_pass_through_unchanged(shop):
    columns = {
        "DECIMAL(38,0)": "12345678901234567890123456789",
        "UBIGINT": "18446744073709551615",
        "DECIMAL(38,10)": "1234567890123456789012345678.0123456789",
        "INTERVAL": "1 year 2 days 03:04:05.678",
        "TIMESTAMP_NS": "2026-01-01 00:00:00.123456789",
        "TIMESTAMP_MS": "2026-01-01 00:00:00.123",
        "TIMESTAMPTZ": "2026-01-01 00:00:00.000001+05",
        "UUID": "f81d4fae-7dec-11d0-a765-00a0c91e6bf6",
        "JSON": '{"a": 1}',
        "BLOB": r"\x00\xFF",
        "MAP(VARCHAR, INTEGER[])": "{a=[1, NULL]}",
        'STRUCT("a b" DATE, c UUID)': "{a b: 2026-01-01, c: NULL}",
    }
    values = ", ".join(f"""'{text}'::{type} as "c {i}" """ for i, (type, text) in enumerate(columns.items()))
    schema = ", ".join(f'"c {i}" {type}' for i, type in enumerate(columns))
    shop.write({"models/raw/orders.sql": f'select {values} from range(20) union all by name select null as "c 0"'})
    shop.write(model("return inputs['raw.orders']", schema)).run()
    assert shop.rows("select count(*) from (from out intersect all from raw.orders)") == [(21,)]


def test_what_pandas_makes_of_types_fits_the_schema(shop):
    body = (
        "import pandas as pd; return pd.DataFrame({'n': [1, None], 'day': pd.to_datetime(['2026-01-31', None]), "
        "'took': pd.to_timedelta(['100 days 1s', None]), 'price': [0.1, 2.25], 'nothing': [None, None]})"
    )
    shop.write(model(body, "n SMALLINT, day DATE, took INTERVAL, price DECIMAL(9,2), nothing VARCHAR")).run()
    assert shop.rows("select columns(*)::varchar from out order by n") == [
        ("1", "2026-01-31", "100 days 00:00:01", "0.10", None),
        (None, None, None, "2.25", None),
    ]


def test_strategies_apply(shop):
    shop.write(model("return inputs['raw.orders'].select(['id'])", "id INTEGER", "# @materialize merge key=id")).run()
    shop.write({"models/raw/orders.sql": "from (values (3), (4)) t(id)"}).run()
    assert shop.rows("from out order by id") == [(1,), (2,), (3,), (4,)]


def test_a_partitioned_model_is_given_its_window(shop):
    body = (
        "start, end = inputs.partition_start, inputs.partition_end; "
        "return pa.table({'day': [start.date()], 'until': [end.isoformat()]})"
    )
    shop.write(model(body, "day DATE, until VARCHAR", "# @partitioned daily column=day start=2026-01-01 tz=Asia/Tokyo"))
    shop.run("--from", "2026-01-01", "--to", "2026-01-02")
    assert shop.rows("from out order by day") == [
        ("2026-01-01", "2026-01-02T00:00:00+09:00"),
        ("2026-01-02", "2026-01-03T00:00:00+09:00"),
    ]


def test_columns_without_declared_lineage_are_opaque(shop):
    shop.write(model("pass", "id INTEGER, score DOUBLE", "# @column id <- raw.orders.id"))
    [out] = [relation for relation in shop.json("lineage")["relations"] if relation["name"] == "main.out"]
    assert [column["origin"] for column in out["columns"]] == ["derived", "opaque"]


def test_printing_and_helpers_do_no_harm(shop):
    body = (
        "import os, _rates; print('rate', _rates.RATE); os.system('echo {; cat'); return pa.table({'n': [_rates.RATE]})"
    )
    shop.write(model(body, "n INTEGER") | {"models/_rates.py": "RATE = 3", "json.py": "raise SystemExit"})
    assert "rate 3" in shop.cli("run").stderr
    shop.write({"models/_rates.py": "RATE = 40"}).run()
    assert shop.rows("from out") == [(40,)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return 1 / 0", ["ZeroDivisionError: division by zero", "models/out.py:8:5"]),
        ("return (", ["SyntaxError", "models/out.py:8:5"]),
        ("import absent", ["No module named 'absent'", "`packages:`"]),
        ("return inputs['raw.other']", ["`raw.other` is not an input", "# @reads raw.other"]),
        ("pass", ["`model` returned nothing"]),
        ("import os; print('last words'); os._exit(3)", ["exited with status 3", "last words"]),
        ("return pa.table({'m': [1]})", ["returned no column `n`", "models/out.py:2:"]),
        ("return pa.table({'n': [1], 'm': [1]})", ["a column `m` that its `@schema` lacks"]),
        ("return pa.table({'n': ['1']})", ["returned `n` as VARCHAR", "@cast assign"]),
        ("return pa.table({'n': [1.5]})", ["the value '1.5' would not be the same as INTEGER"]),
        ("return pa.table({'n': [2**40]})", ["the value '1099511627776' would not be the same"]),
        ("return pa.table({'n': [None]})", ["NOT NULL"]),
        ("return pa.table({'n': pa.array([1], pa.timestamp('ns', 'UTC'))})", ["cannot be stored exactly"]),
    ],
)
def test_a_failure_is_explained(shop, body, expected):
    shown = shop.write(model(body, "n INTEGER NOT NULL")).cli("run", status=1).stderr
    assert all(part in shown for part in expected), shown
    assert shop.rows("select count(*) from raw.orders") == [(3,)]


def test_a_model_that_hangs_is_stopped(shop):
    shop.write(model("import time; time.sleep(1000)", "n INTEGER")).env["HEADWATER_MODEL_TIMEOUT"] = "1s"
    assert "made no progress for 1s" in shop.cli("run", status=1).stderr


def test_install_adds_pyarrow_for_python_models(project):
    project.write({"models/raw/orders.sql": ORDERS} | model("return pa.Table.from_pylist([])", "n INTEGER"))
    assert [package["name"] for package in project.json("install")["packages"]] == ["pyarrow"]
    assert project.run()["main.out"]["rows"] == 0
