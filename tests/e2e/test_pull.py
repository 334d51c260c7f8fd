"""schemas.yml: writing it, checking by it, and noticing that it is old."""

import sqlite3
from contextlib import closing

import pytest
import yaml


@pytest.fixture
def shop(project, postgres):
    postgres.execute("""
        create table accounts (id bigint primary key, "Full: Name" varchar(20), balance numeric(18, 2));
        create table report (id bigint not null, balance numeric(18, 2));
        insert into accounts values (1, 'a', 2.50);
    """)
    project.env["CRM_PASSWORD"] = postgres.password
    return project.write(
        {
            "headwater.yml": f"""
                name: x
                connections:
                  crm: {postgres.yaml(password="${CRM_PASSWORD}")}
                  out: {{connector: files, root: out}}
                sources:
                  raw.accounts: {{connection: crm, table: public.accounts}}
            """,
            "models/m.sql": """
                -- @materialize merge key=id
                -- @sink crm public.report mode=replace
                -- @sink crm public.absent mode=replace
                -- @sink out m.parquet mode=replace
                select id, balance from raw.accounts
            """,
        }
    )


def test_the_recorded_schemas_stand_in_for_every_connection_and_the_lake(shop, postgres):
    shop.run()
    postgres.execute("drop table absent")
    lineage = shop.json("lineage")
    shop.cli("pull")
    text = (shop.root / "schemas.yml").read_text()
    recorded = yaml.safe_load(text)
    assert list(recorded["sources"]["raw.accounts"]) == ["id", "Full: Name", "balance"]
    assert recorded["sinks"] == {
        "crm public.absent": {},
        "crm public.report": {"id": "BIGINT NOT NULL", "balance": "DECIMAL(18,2)"},
        "out m.parquet": {},
    }
    assert list(recorded["tables"]["main.m"]) == ["id", "balance"]
    assert not any(str(secret) in text for secret in (postgres.password, postgres.host, postgres.port))

    del shop.env["CRM_PASSWORD"]
    (shop.root / "lake").rename(shop.root / "elsewhere")
    assert shop.json("check")["diagnostics"] == []
    assert shop.json("lineage") == lineage
    model = shop.root / "models/m.sql"
    model.write_text(model.read_text().replace("id, balance", "id, balance::varchar as balance"))
    assert "main.m" in shop.errors()[0]["message"]
    model.write_text(model.read_text().replace("merge key=id", "table"))
    assert "public.report" in shop.errors()[0]["message"]


def test_a_run_and_pull_check_say_when_the_file_is_old(shop, postgres):
    shop.run()
    shop.cli("pull")
    assert "HW0041" not in shop.cli("run").stderr
    assert shop.json("pull", "--check")["changes"] == []
    before = (shop.root / "schemas.yml").read_text()

    postgres.execute("alter table accounts add region text; alter table report alter balance type numeric(20, 2)")
    warnings = shop.cli("run").stderr
    assert "out of date: in raw.accounts, `region` is new" in warnings
    assert "in crm public.report, `balance` went from DECIMAL(18,2) to DECIMAL(20,2)" in warnings
    changes = shop.json("pull", "--check", status=1)["changes"]
    assert [(c["kind"], c["change"]) for c in changes] == [("source", "changed"), ("sink", "changed")]
    assert (shop.root / "schemas.yml").read_text() == before
    assert shop.json("pull")["written"]
    assert "HW0041" not in shop.cli("run").stderr


@pytest.fixture
def local(project):
    with closing(sqlite3.connect(project.root / "app.db")) as database:
        database.executescript("create table a (x text); create table b (y text)")
    return project.write(
        {
            "headwater.yml": """
                name: x
                connections: {app: {connector: sqlite, path: app.db}}
                sources:
                  raw.b: {connection: app, table: b}
                  raw.a: {connection: app, table: a}
            """
        }
    )


def test_a_pull_that_fails_in_part_writes_nothing(local):
    local.cli("pull")
    before = (local.root / "schemas.yml").read_text()
    assert list(yaml.safe_load(before)["sources"]) == ["raw.a", "raw.b"]
    with closing(sqlite3.connect(local.root / "app.db")) as database:
        database.executescript("alter table a add z text; drop table b")
    assert "left as it is" in local.cli("pull", status=1).stderr
    assert (local.root / "schemas.yml").read_text() == before


def test_a_pull_settles_a_merge_conflict(local):
    local.write({"schemas.yml": "format: 1\n<<<<<<< HEAD\nsources: {}\n=======\n>>>>>>> other\n"})
    assert local.errors()[0]["file"] == "schemas.yml"
    local.cli("pull")
    local.cli("check")
