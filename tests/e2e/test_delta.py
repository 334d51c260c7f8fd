"""The Delta Lake package, against the deltalake library's own reader and writer."""

import json
import os
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from harness import ROOT
from wheels import installed_project

SETTINGS = "connections:\n  lakehouse: {connector: delta, root: tables}\n"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return installed_project(tmp_path_factory.mktemp("delta"), ROOT / "connectors/delta")


@pytest.fixture
def delta(template, tmp_path):
    return template.fork(tmp_path / "project").configure(SETTINGS)


def rows_of(project, table):
    rows = pa.table(DeltaTable(project.root / "tables" / table).scan()).to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=str)


def test_it_passes_the_acceptance_suite(delta):
    checks = delta.json("connector", "test", "lakehouse")["checks"]
    assert [check["name"] for check in checks if check["status"] != "passed"] == ["state", "formats"]
    assert list((delta.root / "tables").iterdir()) == []


def test_it_works_on_s3(delta, s3):
    connection = json.loads(s3.yaml()) | {"connector": "delta"}
    delta.configure(f"connections:\n  lakehouse: {json.dumps(connection)}\n")
    delta.cli("connector", "test", "lakehouse", "--check", "repeat", "--check", "redaction", "--check", "cleanup")
    assert s3.list() == []


def test_a_source_is_read_from_its_cursor_and_only_when_it_changed(delta):
    table = delta.root / "tables/events"
    write_deltalake(table, pa.table({"id": [1, 2], "kind": ["a", None]}), partition_by="kind")
    delta.configure(
        SETTINGS
        + """sources:
  raw.all: {connection: lakehouse, table: events}
  raw.new: {connection: lakehouse, table: events, materialize: {strategy: append, cursor: id}}
  raw.first: {connection: lakehouse, table: events, version: 0}
"""
    )
    delta.run()
    assert delta.run()["raw.all"]["status"] == "skipped"
    write_deltalake(table, pa.table({"id": [3], "kind": ["b"]}), mode="append")
    DeltaTable(table).delete("id = 1")
    delta.run()
    assert delta.rows("from raw.all order by id") == [(2, None), (3, "b")]
    assert delta.rows("select id from raw.new order by id") == [(1,), (2,), (3,)]
    assert delta.rows("select id from raw.first order by id") == [(1,), (2,)]
    write_deltalake(table, pa.table({"id": [-1, 0], "kind": ["late"] * 2}), mode="append")
    # The row that was deleted hides one of the two.
    assert "1 row arrived behind the cursor" in delta.cli("run", "raw.new").stderr


def test_a_sink_partitions_natively_and_merges(delta):
    model = """
        -- @sink lakehouse out/people mode=merge key="Person Id" partition_by=region
        select * from (values {}) t("Person Id", region, token)
    """
    token = "'00000000-0000-0000-0000-00000000000{}'::uuid".format
    delta.write({"models/people.sql": model.format(f"(1, 'a', {token(1)}), (2, 'b', {token(2)})")}).run()
    delta.write({"models/people.sql": model.format(f"(2, 'c', {token(2)}), (3, 'c', null)")}).run()
    assert rows_of(delta, "out/people") == [(2, "c", "00000000-0000-0000-0000-000000000002"), (3, "c", None)]
    assert DeltaTable(delta.root / "tables/out/people").metadata().partition_columns == ["region"]


def test_a_replaced_table_gains_a_column_and_a_merged_one_loses_keys(delta):
    model = """
        -- @materialize merge key=id deletes=remove
        -- @on_schema_change add
        -- @sink lakehouse {}
        from (values {}
    """
    for rows in ("(1), (2)) t(id)", "(2, 'b')) t(id, name)"):
        delta.write({"models/whole.sql": model.format("whole mode=replace", rows)})
        delta.write(
            {
                "models/keyed.sql": model.format(
                    "keyed mode=merge key=id", "(1), (2)) t(id)" if "name" not in rows else "(2)) t(id)"
                )
            }
        )
        delta.run()
    assert (rows_of(delta, "whole"), rows_of(delta, "keyed")) == ([(2, "b")], [(2,)])


def test_an_append_whose_reply_was_lost_is_applied_once(delta):
    # Python runs this file at start-up. It ends the connector between its first commit and its reply.
    sabotage = """
        import os, deltalake
        real = deltalake.write_deltalake
        def lose_the_reply(*arguments, **options):
            real(*arguments, **options)
            os._exit(9)
        deltalake.write_deltalake = lose_the_reply
    """
    environment = delta.root / ".headwater/env"
    shared = environment.resolve()
    environment.unlink()
    shutil.copytree(shared, environment, symlinks=True, copy_function=os.link)
    hook = next(environment.glob("lib/*/site-packages")).relative_to(delta.root) / "sitecustomize.py"
    delta.write({"models/log.sql": "-- @sink lakehouse log mode=append\nselect 1 as n", hook: sabotage})
    assert "exited with status 9" in delta.cli("run", status=1).stderr
    assert rows_of(delta, "log") == [(1,)]
    delta.cli("retry")
    assert rows_of(delta, "log") == [(1,)]


def test_an_existing_tables_types_bind_the_model(delta):
    write_deltalake(delta.root / "tables/members", pa.table({"id": [7]}))
    model = "-- @sink lakehouse members mode=append {}\nselect '42' as id"
    [error] = delta.write({"models/members.sql": model.format("")}).errors()
    assert "VARCHAR" in error["message"] and "BIGINT" in error["message"]
    delta.write({"models/members.sql": model.format("cast=assign")}).run()
    assert rows_of(delta, "members") == [(42,), (7,)]


@pytest.mark.parametrize(
    ("sink", "query", "expected"),
    [
        ("t mode=replace", "select time '12:00' as t", "TIME, which Delta cannot hold"),
        ("t mode=replace", "select timestamp_ns '2026-01-01 00:00:00.123456789' as t", "would change in Delta"),
        ("t mode=replace partition_by=p", "select 1 as n, '' as p", "would store as NULL"),
        ("t mode=replace partition_by=p", "select 1 as n, 'a'::blob as p", "`p` is a BLOB, which Delta would change"),
        ("t mode=replace", "select date 'infinity' as d", "column `d` holds a date or time that is infinite"),
        ("t mode=append", "select [{'at': timestamptz '-infinity'}] as l", "column `l` holds a date or time that is"),
        ("t mode=append", "select map {1: date '10000-01-01'} as m", "outside Delta's years 1 to 9999"),
        ("../t mode=replace", "select 1 as n", "not a folder under"),
        ("%2E%2E/t mode=replace", "select 1 as n", "not a folder under"),
        ("..\\t mode=replace", "select 1 as n", "not a folder under"),
    ],
)
def test_what_delta_would_change_is_refused(delta, sink, query, expected):
    delta.write({"models/t.sql": f"-- @sink lakehouse {sink}\n{query}"})
    assert expected in delta.cli("run", status=1).stderr
    assert not list(delta.root.glob("tables/**/*.json"))
