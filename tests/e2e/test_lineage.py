"""`lineage`, `trace`, `impact` and `ls`, as a user meets them."""

import json
import textwrap

import pytest
from openlineage.client import event_v2, facet_v2
from openlineage.client.serde import Serde


@pytest.fixture
def shop(project):
    return project.write(
        {
            "headwater.yml": "name: shop\nconnections:\n  out: {connector: files, root: out}\n",
            "seeds/raw/orders.csv": "id,amount,tax,status\n1,10,1,paid\n",
            "models/staging/orders.sql": """
                -- @doc id The order's number.
                -- @doc total With tax.
                -- @tag daily
                -- @test not_null id
                select id,
                       amount + tax as total
                from raw.orders where status = 'paid'
            """,
            "models/marts/orders.sql": """
                -- @test name=positive expression total > 0
                -- @sink out orders.parquet mode=replace
                select id as order_id, total, total * 2 as twice, 'x' as label from staging.orders
            """,
            "models/marts/count.sql": "select count(*) as n from marts.orders",
        }
    )


def names(entries):
    return [".".join(e[key] for key in ("relation", "column", "field") if e.get(key)) for e in entries]


def effects(impact):
    return dict(zip(names(impact["columns"]), (c["effect"] for c in impact["columns"]), strict=True))


def columns(project, name):
    (relation,) = (r for r in project.json("lineage")["relations"] if r["name"] == name)
    return {column["name"]: column for column in relation["columns"]}


def test_trace_shows_each_hop_with_its_kind_and_place(shop):
    assert shop.cli("trace", "Marts.Orders.TWICE").stdout == textwrap.dedent("""\
        marts.orders.twice  models/marts/orders.sql:3
        └─ transformation staging.orders.total  models/staging/orders.sql:6
           ├─ transformation raw.orders.amount  seeds/raw/orders.csv:1  [source]
           └─ transformation raw.orders.tax  seeds/raw/orders.csv:1  [source]

        2 source columns.
    """)
    trace = shop.json("trace", "marts.orders.twice")
    assert trace["complete"]
    assert trace["sources"] == [{"relation": "raw.orders", "column": name} for name in ("amount", "tax")]
    assert [(e["to"]["column"], e["line"]) for e in trace["edges"]] == [("twice", 3), ("total", 6), ("total", 6)]
    constant = shop.json("trace", "marts.orders.label")
    assert (constant["complete"], constant["sources"], names(constant["constants"])) == (
        True,
        [],
        ["marts.orders.label"],
    )


def test_impact_on_values_reaches_only_the_tests_that_read_them(shop):
    impact = shop.json("impact", "raw.orders.tax")
    assert effects(impact) == dict.fromkeys(
        ["marts.orders.total", "marts.orders.twice", "staging.orders.total"], "value"
    )
    assert [(t["name"], t["effect"]) for t in impact["tests"]] == [("positive", "value")]
    assert [(s["name"], s["effect"]) for s in impact["sinks"]] == [("out orders.parquet", "value")]


def test_impact_on_rows_is_carried_downstream(shop):
    impact = shop.json("impact", "raw.orders.status")
    assert set(effects(impact).values()) == {"rows"}
    assert {"marts.count.n", "marts.orders.label", "staging.orders.id"} < set(effects(impact))
    assert [t["effect"] for t in impact["tests"] + impact["sinks"]] == ["rows"] * 3
    assert (
        textwrap.dedent("""\
        Rows may change here, and with them any column or total:
        └─ staging.orders  by filter raw.orders.status  models/staging/orders.sql:1
           └─ read by marts.orders  models/marts/orders.sql:1
              └─ read by marts.count  models/marts/count.sql:1
    """)
        in shop.cli("impact", "raw.orders.status").stdout
    )


def test_a_value_effect_beats_a_rows_effect(shop):
    shop.write({"models/marts/big.sql": "select total, id from staging.orders where total > 5"})
    found = effects(shop.json("impact", "raw.orders.tax"))
    assert (found["marts.big.total"], found["marts.big.id"]) == ("value", "rows")


def test_impact_reaches_the_test_of_a_model_that_is_not_downstream(shop):
    shop.write(
        {"models/other/refunds.sql": "-- @test name=known relationships id -> staging.orders.id\nselect 1 as id"}
    )
    assert "known" in [test["name"] for test in shop.json("impact", "raw.orders.id")["tests"]]
    assert "known" not in [test["name"] for test in shop.json("impact", "raw.orders.tax")["tests"]]


def test_struct_fields_are_followed_across_models(shop):
    shop.write(
        {
            "models/s/packed.sql": "select {'a': amount, 'inner': {'t': tax}} as pair from raw.orders",
            "models/s/copied.sql": "select pair as p from s.packed",
            "models/s/read.sql": "select p.a, p.inner.t from s.copied",
        }
    )
    assert names(shop.json("trace", "s.read.t")["sources"]) == ["raw.orders.tax"]
    assert names(shop.json("trace", "s.copied.p.A")["sources"]) == ["raw.orders.amount"]
    assert names(shop.json("trace", "s.copied.p")["sources"]) == ["raw.orders.amount", "raw.orders.tax"]
    assert [name for name in effects(shop.json("impact", "raw.orders.tax")) if "s.read" in name] == ["s.read.t"]
    assert "did you mean `inner`?" in shop.cli("trace", "s.copied.p.iner", status=1).stderr


@pytest.mark.parametrize("command", ["trace", "impact"])
@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("marts.orders.totl", 1, "did you mean `total`?"),
        ("mart.orders.total", 1, "did you mean `marts.orders.total`?"),
        ("marts.orders", 2, "its columns are `order_id`, `total`"),
        ('a."b', 2, "write SCHEMA.TABLE.COLUMN"),
    ],
)
def test_a_wrong_name_gets_help(shop, command, name, status, message):
    assert message in shop.cli(command, name, status=status).stderr


def test_a_broken_model_is_opaque_and_the_rest_is_usable(shop):
    shop.write(
        {"models/bad/one.sql": "select total,, from staging.orders", "models/bad/two.sql": "select x from bad.one"}
    )
    assert shop.json("trace", "marts.orders.total")["complete"]
    assert "models/bad/one.sql:1" in shop.cli("lineage").stderr
    trace = shop.json("trace", "bad.two.x")
    assert (trace["complete"], trace["opaque"][0]["reason"]) == (False, "the columns of bad.one are not known")
    impact = shop.json("impact", "raw.orders.tax")
    assert (impact["complete"], names(impact["opaque"])) == (False, ["bad.one"])
    assert shop.json("impact", "marts.orders.total")["complete"]
    assert "incomplete" in shop.cli("impact", "raw.orders.tax").stdout
    assert "incomplete" in shop.cli("trace", "bad.two.x").stdout


def test_declared_lineage_overrides_one_column(shop):
    shop.write({"models/d/m.sql": "-- @column a <- RAW.orders.Status\nselect amount as a, tax as b from raw.orders"})
    found = columns(shop, "d.m")
    assert (names(found["a"]["inputs"]), found["a"]["declared"]) == (["raw.orders.status"], True)
    assert (names(found["b"]["inputs"]), found["b"]["declared"]) == (["raw.orders.tax"], False)
    assert "[declared]" in shop.cli("trace", "d.m.a").stdout


def test_declared_lineage_survives_sql_that_does_not_parse(shop):
    shop.write({"models/d/m.sql": "-- @column a <- staging.orders.total\nselec ("})
    trace = shop.json("trace", "d.m.a")
    assert (trace["complete"], names(trace["sources"])) == (True, ["raw.orders.amount", "raw.orders.tax"])
    impact = shop.json("impact", "raw.orders.tax")
    assert (effects(impact)["d.m.a"], impact["complete"]) == ("value", False)


@pytest.mark.parametrize(
    ("annotation", "code", "advice"),
    [
        ("@column totl <- raw.orders.tax", "HW0201", "`total`"),
        ("@doc totl text", "HW0201", "`total`"),
        ("@column total <- raw.orders.amont", "HW0202", "`amount`"),
        ("@column total <- raw.order.tax", "HW0202", "`raw.orders`"),
    ],
)
def test_annotations_are_checked_against_real_columns(shop, annotation, code, advice):
    (error,) = shop.write({"models/d/m.sql": f"-- One.\n-- {annotation}\nselect tax as total from raw.orders"}).errors()
    assert (error["code"], error["line"], error["help"]) == (code, 2, f"did you mean {advice}?")


def test_declaring_a_table_that_is_not_read_warns(shop):
    shop.write({"models/d/m.sql": "-- @column a <- raw.orders.tax\nselect 1 as a"})
    assert [(d["code"], d["severity"]) for d in shop.json("check")["diagnostics"]] == [("HW0203", "warning")]


def test_descriptions_flow_down_identity_edges_only(shop):
    shop.write({"models/a/last.sql": "-- @doc total Mine.\nselect order_id, total, twice from marts.orders"})
    found = {name: column.get("description") for name, column in columns(shop, "a.last").items()}
    assert found == {"order_id": "The order's number.", "total": "Mine.", "twice": None}


def test_a_file_that_is_read_directly_is_a_source(project):
    project.write(
        {"data/x.csv": "a,b\n1,2\n", "models/m.sql": "select a + 1 as n from read_csv('data/x.csv') where b > 0"}
    )
    assert project.json("trace", "m.n")["sources"] == [{"relation": "data/x.csv", "column": "a"}]
    assert effects(project.json("impact", "data/x.csv.b")) == {"main.m.n": "rows"}
    assert project.cli("ls").stdout == "main.m\n"


def test_scd2_has_its_added_columns_and_its_current_view(shop):
    shop.write(
        {
            "models/h/orders.sql": "-- @materialize scd2 key=id ignore=tax\nselect id, status, tax from raw.orders",
            "models/h/now.sql": "select tax, valid_from from h.orders_current",
        }
    )
    assert names(shop.json("trace", "h.now.valid_from")["sources"]) == ["raw.orders.id", "raw.orders.status"]
    assert effects(shop.json("impact", "raw.orders.status"))["h.now.tax"] == "rows"
    assert "h.now.valid_from" not in effects(shop.json("impact", "raw.orders.tax"))


def test_a_merge_key_decides_rows(shop):
    shop.write({"models/k/m.sql": "-- @materialize merge key=id\nselect id, tax from raw.orders"})
    assert effects(shop.json("impact", "raw.orders.id"))["k.m.tax"] == "rows"


def test_a_python_model_is_opaque_but_for_what_it_declares(shop):
    header = "# @reads raw.orders\n# @schema a BIGINT, b BIGINT\n# @column a <- raw.orders.tax\n"
    shop.write({"models/p/m.py": header + "def model(context):\n    pass\n"})
    assert {name: column["origin"] for name, column in columns(shop, "p.m").items()} == {"a": "derived", "b": "opaque"}
    assert not shop.json("impact", "raw.orders.id")["complete"]


def test_diagrams_keep_names_as_text(project):
    project.write({"models/a.sql": 'select 1 as "x""]<b>\\"', "models/b.sql": "select * from a where #1 > 0"})
    mermaid = project.cli("lineage", "--format", "mermaid").stdout
    assert 'c1["x#34;]#60;b#62;#92;"]' in mermaid
    assert 'c0 -->|"identity"| c1\n  c0 -.->|"filter"| c2' in mermaid
    dot = project.cli("impact", 'main.a."x""]<b>\\"', "--format", "dot").stdout
    assert 'c1 [label="x\\"]<b>\\\\"];' in dot
    assert 'c0 -> c1 [label="identity"];\n  c0 -> c2 [label="filter", style=dashed];' in dot
    assert 'c1 -->|"identity"| c0' in project.cli("trace", 'main.b."x""]<b>\\"', "--format", "mermaid").stdout


def test_the_openlineage_client_accepts_the_events(shop):
    lineage, schema = facet_v2.column_lineage_dataset, facet_v2.schema_dataset

    def input_fields(entries):
        return [
            lineage.InputField(**e | {"transformations": [lineage.Transformation(**t) for t in e["transformations"]]})
            for e in entries
        ]

    def dataset(kind, given):
        fields = [schema.SchemaDatasetFacetFields(**field) for field in given["facets"]["schema"]["fields"]]
        facets = {"schema": schema.SchemaDatasetFacet(fields)}
        if facet := given["facets"].get("columnLineage"):
            outputs = {name: lineage.Fields(input_fields(f["inputFields"])) for name, f in facet["fields"].items()}
            facets["columnLineage"] = lineage.ColumnLineageDatasetFacet(outputs, input_fields(facet["dataset"]))
        return kind(**given | {"facets": facets})

    events = {}
    for given in map(json.loads, shop.cli("lineage", "--format", "openlineage").stdout.splitlines()):
        events[given["job"]["name"]] = event_v2.RunEvent(
            eventType=event_v2.RunState(given["eventType"]),
            eventTime=given["eventTime"],
            producer=given["producer"],
            run=event_v2.Run(**given["run"]),
            job=event_v2.Job(**given["job"]),
            inputs=[dataset(event_v2.InputDataset, d) for d in given["inputs"]],
            outputs=[dataset(event_v2.OutputDataset, d) for d in given["outputs"]],
        )
    assert list(events) == ["marts.count", "marts.orders", "raw.orders", "staging.orders"]
    facet = Serde.to_dict(events["staging.orders"])["outputs"][0]["facets"]["columnLineage"]
    assert [field["field"] for field in facet["fields"]["total"]["inputFields"]] == ["amount", "tax"]
    assert facet["dataset"][0]["transformations"] == [{"type": "INDIRECT", "subtype": "FILTER"}]


def test_ls_and_lineage_take_selectors(shop):
    assert shop.cli("ls", "tag:daily+", "--exclude", "marts.count").stdout == "marts.orders\nstaging.orders\n"
    assert [(n["name"], n["kind"]) for n in shop.json("ls", "+staging.orders")["nodes"]] == [
        ("raw.orders", "seed"),
        ("staging.orders", "model"),
    ]
    assert "models/marts/count.sql" in shop.cli("ls", "--long").stdout
    assert shop.cli("lineage", "staging.orders").stdout == textwrap.dedent("""\
        staging.orders  model  models/staging/orders.sql:1
        ├─ id BIGINT  -- The order's number.
        │  └─ identity raw.orders.id
        ├─ total BIGINT  -- With tax.
        │  ├─ transformation raw.orders.amount
        │  └─ transformation raw.orders.tax
        └─ (rows)
           └─ filter raw.orders.status
    """)


def test_a_ladder_of_diamonds_prints_each_column_once(project):
    files = {"models/j0.sql": "select 1 as x"}
    for i in range(1, 51):
        files |= {f"models/{side}{i}.sql": f"select x from j{i - 1}" for side in "lr"}
        files[f"models/j{i}.sql"] = f"select l.x + r.x as x from l{i} l join r{i} r using (x)"
    project.write(files)
    for command, column in [("trace", "main.j50.x"), ("impact", "main.j0.x")]:
        lines = project.cli(command, column).stdout.splitlines()
        assert 200 < len(lines) < 500
        assert max(map(len, lines)) < 160
    assert len(project.json("trace", "main.j50.x")["edges"]) == 200
