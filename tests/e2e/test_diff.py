"""`headwater diff`, against real git repositories and lakes."""

import json
import subprocess

import pytest
from harness import Project, headwater

ORDERS = "select id, customer, amount * $rate as total, status, net(amount) as net from raw.orders"
SHOP = {
    "headwater.yml": "name: shop\nvars: {rate: 2}\nconnections:\n  out: {connector: files, root: out}\n",
    ".gitignore": ".headwater/\nlake/\nignored/\n",
    "macros/net.sql": "create macro net(x) as x - 1;",
    "seeds/raw/orders.csv": "id,customer,amount,status\n1,ann,10,paid\n2,bo,20,open\n",
    "models/staging/orders.sql": ORDERS,
    "models/marts/spend.sql": """
        -- @test not_null spent
        -- @test unique customer
        -- @sink out spend.parquet mode=replace
        select customer, max(total) as spent from staging.orders where status = 'paid' group by customer
    """,
    "models/marts/names.sql": "select customer from marts.spend",
}


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Change")


@pytest.fixture
def shop(tmp_path):
    """In a subfolder of its repository."""
    project = Project(tmp_path / "the data" / "shop").write(SHOP)
    git(tmp_path, "init", "--quiet", "--initial-branch", "main")
    commit(tmp_path)
    return project


def edit(project, old, new):
    assert old in ORDERS
    return project.write({"models/staging/orders.sql": ORDERS.replace(old, new)})


def columns(result):
    return {(r["name"], c["name"], c["change"]) for r in result["relations"] for c in r["columns"]}


def effects(result):
    return {(c["relation"], c["column"], c["effect"]) for c in result["affected"]["columns"]}


def names(items):
    return [item["name"] for item in items]


def test_comments_layout_and_aliases_change_nothing(shop):
    edit(shop, "from raw.orders", "\n  /* all of them */ FROM raw.orders as o")
    result = shop.json("diff", "--fail-on", "change")
    assert (result["relations"], effects(result), result["complete"]) == ([], set(), True)
    assert "no changes" in shop.cli("diff").stdout


def test_a_change_of_logic_reaches_only_what_reads_the_column(shop):
    result = edit(shop, "amount * $rate", "amount + $rate").json("diff", "--fail-on", "breaking")
    assert columns(result) == {("staging.orders", "total", "logic")}
    assert not result["relations"][0]["rows_changed"]
    assert effects(result) == {("marts.spend", "spent", "value")}
    assert ["spent" in name for name in names(result["affected"]["tests"])] == [True]
    assert [sink["relation"] for sink in result["affected"]["sinks"]] == ["marts.spend"]
    shop.cli("diff", "--fail-on", "change", status=1)


def test_a_filtered_column_or_a_filter_reaches_rows(shop):
    reached = {
        ("marts.spend", "customer", "rows"),
        ("marts.spend", "spent", "rows"),
        ("marts.names", "customer", "rows"),
    }
    assert effects(edit(shop, "status,", "lower(status) as status,").json("diff")) == reached
    result = edit(shop, "from raw.orders", "from raw.orders where id > 1").json("diff")
    assert (columns(result), result["relations"][0]["rows_changed"], effects(result)) == (set(), True, reached)


def test_macros_variables_and_seeds_count(shop):
    shop.write({"macros/net.sql": "create macro net(x) as x - 2;"})
    assert columns(shop.json("diff")) == {("staging.orders", "net", "logic")}
    shop.write({"headwater.yml": SHOP["headwater.yml"].replace("rate: 2", "rate: 3")})
    assert ("staging.orders", "total", "logic") in columns(shop.json("diff"))
    shop.write(SHOP | {"seeds/raw/orders.csv": SHOP["seeds/raw/orders.csv"] + "3,cy,5,paid\n"})
    result = shop.json("diff")
    assert (names(result["relations"]), names(result["relations"][0]["settings"])) == (["raw.orders"], ["data"])
    assert ("marts.spend", "spent", "value") in effects(result)


def test_additions_are_not_breaking(shop):
    edit(shop, "id,", "id, 1 as one,").write({"models/marts/new.sql": "select id from staging.orders"})
    result = shop.json("diff", "--fail-on", "breaking")
    assert columns(result) == {("staging.orders", "one", "added"), ("marts.new", "id", "added")}
    assert effects(result) == set()


def test_a_retyped_column_is_breaking_downstream_too(shop):
    result = edit(shop, "amount * $rate", "amount / $rate").json("diff", "--fail-on", "breaking", status=1)
    assert columns(result) == {("staging.orders", "total", "retyped"), ("marts.spend", "spent", "retyped")}
    assert result["relations"][0]["columns"][0]["after"] == "DOUBLE"


def test_a_removed_column_names_what_would_no_longer_bind(shop):
    result = edit(shop, "status, ", "").json("diff", "--fail-on", "breaking", status=1)
    assert columns(result) == {("staging.orders", "status", "removed")}
    assert [broken["relation"] for broken in result["broken"]] == ["marts.names", "marts.spend"]
    assert [error["file"] for error in result["diagnostics"]] == ["models/marts/spend.sql"]
    assert "marts.spend: it reads staging.orders.status, which is removed" in shop.cli("diff").stdout


def test_a_test_that_would_no_longer_bind_is_reported(shop):
    shop.write({"tests/positive.sql": "select id from staging.orders where net < 0"})
    commit(shop.root)
    result = edit(shop, ", net(amount) as net", "").json("diff")
    assert [error["file"] for error in result["diagnostics"]] == ["tests/positive.sql"]
    assert names(result["affected"]["tests"]) == ["positive"]


def test_removals_renames_and_options(shop):
    query = SHOP["models/marts/names.sql"]
    [removed] = shop.write({"models/marts/names.sql": None}).json("diff")["relations"]
    assert (removed["name"], removed["change"], removed["breaking"]) == ("marts.names", "removed", True)
    shop.write({"models/marts/people.sql": "-- @renamed_from marts.names\n" + query})
    [renamed] = shop.json("diff")["relations"]
    assert (renamed["name"], renamed["renamed_from"], renamed["columns"]) == ("marts.people", "marts.names", [])
    shop.write({"models/marts/people.sql": None, "models/marts/names.sql": "-- @materialize view\n" + query})
    [changed] = shop.json("diff", "--fail-on", "breaking")["relations"]
    assert changed["settings"] == [{"name": "materialize", "change": "changed", "before": "table", "after": "view"}]


def test_opaque_lineage_is_never_shown_as_unaffected(shop):
    shop.write({"models/marts/wide.sql": "pivot staging.orders on status using max(net)"})
    shop.write({"models/marts/after.sql": "select id from marts.wide"})
    commit(shop.root)
    shop.write({"macros/net.sql": "create macro net(x) as x - 2;"})
    assert not shop.json("diff")["complete"]
    affected = shop.cli("diff").stdout.split("Affected")[1]
    assert "marts.wide" in affected and "marts.after" in affected and "possibly" in affected


def test_a_change_passes_through_the_current_view_of_an_scd2_table(shop):
    shop.write({"models/marts/history.sql": "-- @materialize scd2 key=id track=status\nfrom staging.orders"})
    shop.write({"models/marts/now.sql": "select net from marts.history_current"})
    commit(shop.root)
    shop.write({"macros/net.sql": "create macro net(x) as x - 2;"})
    assert ("marts.now", "net", "value") in effects(shop.json("diff"))
    edit(shop.write(SHOP), "status,", "lower(status) as status,")
    assert ("marts.now", "net", "rows") in effects(shop.json("diff"))


def test_the_default_is_the_merge_base_and_the_checkout_is_left_alone(shop, tmp_path):
    git(tmp_path, "branch", "feature")
    shop.write({"models/marts/later.sql": "select 1 as one"})
    commit(tmp_path)
    git(tmp_path, "checkout", "--quiet", "feature")
    edit(shop, "id,", "id, 1 as one,")
    commit(tmp_path)
    shop.write({"models/marts/draft.sql": "select 2 as two"})

    def files():
        return {p: p.read_bytes() for p in tmp_path.rglob("*") if p.is_file() and ".headwater" not in p.parts}

    before = files()
    assert names(shop.json("diff")["relations"]) == ["marts.draft", "staging.orders"]
    assert names(shop.json("diff", "main...")["relations"]) == ["marts.draft", "staging.orders"]
    assert names(shop.json("diff", "main")["relations"]) == ["marts.draft", "marts.later", "staging.orders"]
    assert files() == before


def test_the_changed_selector_picks_the_same_models(shop):
    edit(shop, "amount * $rate", "amount + $rate")
    assert names(shop.json("run", "changed:main", "raw.orders")["nodes"]) == ["raw.orders", "staging.orders"]


def test_data_outside_the_commit_is_found_and_data_inside_it_is_the_commits(shop, tmp_path):
    shop.write(
        {
            "ignored/a.csv": "a\n1\n",
            "../b.csv": "b\n1\n",
            "data/c.csv": "c,d\n1,2\n",
            "models/main/files.sql": "from read_csv('ignored/a.csv'), read_csv('../b.csv'), read_csv('data/c.csv')",
        }
    )
    commit(tmp_path)
    assert shop.json("diff")["relations"] == []
    assert ("main.files", "d", "removed") in columns(shop.write({"data/c.csv": "c\n1\n"}).json("diff"))


def test_a_project_that_is_new_in_its_repository(shop, tmp_path):
    other = Project(tmp_path / "other").write({"headwater.yml": "name: other", "models/a.sql": "select 1 as x"})
    assert columns(other.json("diff")) == {("main.a", "x", "added")}


def test_a_bad_ref_is_an_error_and_never_an_option(shop, tmp_path):
    assert "did you mean `main`?" in shop.cli("diff", "mian", status=1).stderr
    for ref in (f"--output={tmp_path}/written", "--all", "--all...", "main:the data", "main..HEAD", "^main"):
        assert "HW0151" in headwater("diff", "--project", shop.root, "--", ref, status=1).stderr
    assert not (tmp_path / "written").exists()


def test_outside_a_repository(project, tmp_path):
    project.env = {"GIT_CEILING_DIRECTORIES": str(tmp_path)}
    assert "HW0150" in project.cli("diff", status=1).stderr


def test_markdown_keeps_names_as_text(shop):
    text = edit(shop, "id,", 'id, 1 as "<b>`x`\n# y",').cli("diff", "--format", "markdown").stdout
    assert "### Changes\n\n- `staging.orders`: model changed\n  - added column `` <b>`x`\\n# y ``: `INTEGER`\n" in text


def manifest(path, **models):
    def node(name, sql):
        return {
            "unique_id": f"model.shop.{name}",
            "resource_type": "model",
            "name": name,
            "alias": name,
            "database": "db",
            "schema": "main",
            "relation_name": f'"db"."main"."{name}"',
            "compiled_code": sql,
            "config": {"materialized": "table"},
            "depends_on": {"nodes": [f"model.shop.{other}" for other in models if f"main.{other}" in sql]},
        }

    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "duckdb"}
    nodes = {f"model.shop.{name}": node(name, sql) for name, sql in models.items()}
    path.write_text(json.dumps({"metadata": metadata, "nodes": nodes, "sources": {}}))
    return path


def test_two_dbt_manifests(tmp_path):
    reader = "select x + 1 as p, y as q from db.main.a"
    old = manifest(tmp_path / "old.json", a="select 1 as x, 2 as y", b=reader)
    new = manifest(tmp_path / "new.json", a="select 5 as x, 2 as y", b="-- the same\n" + reader)
    result = json.loads(headwater("diff", "--dbt", old, "--dbt", new, "--json", "--fail-on", "breaking").stdout)
    assert (columns(result), effects(result)) == ({("main.a", "x", "logic")}, {("main.b", "p", "value")})
    manifest(new, a="select 1 as x", b=reader)
    result = json.loads(headwater("diff", old, "--dbt", new, "--json", "--fail-on", "breaking", status=1).stdout)
    assert columns(result) == {("main.a", "y", "removed")}
    assert result["broken"] == [{"relation": "main.b", "reason": "it reads main.a.y, which is removed"}]


def test_data_is_compared_with_another_target(project):
    def models(keyed, bag):
        return {
            "models/m/keyed.sql": f'-- @test unique id\nfrom (values {keyed}) as t(id, "the name", price)',
            "models/m/bag.sql": f"from (values {bag}) as t(x)",
            "models/m/same.sql": "select [1, null] as l, 'nan'::double as d",
        }

    project.write({"headwater.yml": "name: shop\ntargets:\n  prod: {catalog: prod/lake.sqlite, data: prod/data}"})
    project.write(models("(1, 'a', 1.5), (2, 'b', 2.0), (3, null, 3.0)", "(1), (1), (2)")).run()
    assert "HW0153" in project.cli("diff", "--data", "prod", status=1).stderr
    project.run("--target", "prod")
    project.cli("diff", "--data", "prod", "--fail-on", "change")

    project.write(models("(2, 'b', 2.0::double), (3, 'c', 3.0), (4, 'd', 4.0)", "(1), (3)"))
    project.write({"models/m/new.sql": "select 1 as one"}).run()
    tables = {table["name"]: table for table in project.json("diff", "--data", "prod")["tables"]}
    counts = {
        name: (t["rows_before"], t["rows_after"], t["added"], t["removed"], t["changed"]) for name, t in tables.items()
    }
    assert counts == {
        "m.bag": (3, 2, 1, 2, 0),
        "m.keyed": (3, 3, 1, 1, 1),
        "m.new": (None, 1, 1, 0, 0),
        "m.same": (1, 1, 0, 0, 0),
    }
    keyed = tables["m.keyed"]
    assert keyed["columns"] == [
        {"name": "the name", "rows": 1, "samples": [{"key": {"id": "3"}, "before": None, "after": "c"}]}
    ]
    assert [(c["name"], c["change"]) for c in keyed["schema"]] == [("price", "retyped")]
    assert [row["id"] for row in keyed["added_samples"] + keyed["removed_samples"]] == ["4", "1"]
    text = project.cli("diff", "--data", "prod", "--select", "m.keyed", "--fail-on", "change", status=1).stdout
    assert "id=3: NULL -> c" in text and "m.bag" not in text
