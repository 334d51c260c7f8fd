"""Writing to real PostgreSQL, MariaDB, SQLite and DuckDB databases."""

import json
import re
import shutil
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from databases import BrokenLink, connect


def model(project, sink, query, *annotations):
    lines = [f"-- @sink db {sink}", *(f"-- {annotation}" for annotation in annotations), query]
    return project.write({"models/m.sql": "\n".join(lines)})


def values(columns, *rows):
    return f"select * from (values {', '.join(rows)}) t({columns})"


def failure(project):
    result = project.cli("run", status=1)
    return result.stdout + result.stderr


def owed(project):
    return project.json("deliveries")["owed"]


def test_a_sqlite_file_whose_writer_was_killed_is_rolled_back_and_written(project, sqlite_file):
    model(connect(project, sqlite_file), "t mode=append", "select 1 as id").run()
    killed = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('pragma cache_size = 1');"
        "db.executemany('insert into t values (?)', [(-n,) for n in range(100000)]); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed, sqlite_file.path], check=True)
    assert Path(f"{sqlite_file.path}-journal").exists()
    model(project, "t mode=append", values("id", "(1)", "(2)")).run()
    assert sqlite_file.rows("select id from t order by id") == [(1,), (2,)]


def test_replace_keeps_the_table_and_is_whole_or_absent(project, database):
    database.execute("create table t (label varchar(20) default 'none', id integer check (id < 100), n bigint)")
    database.execute("create unique index t_id on t (id)")
    database.execute("create view v as select id, n, label from t")
    database.execute("insert into t values ('old', 1, 1)")
    model(connect(project, database), "t mode=replace", values("n, id", "(10, 1)", "(20, 2)")).run()
    assert database.rows("select * from v order by id") == [(1, 10, "none"), (2, 20, "none")]

    model(project, "t mode=replace", values("n, id", "(30, 3)", "(40, 3)"))
    assert re.search("(?i)unique|duplicate", failure(project))
    assert database.rows("select id from v order by id") == [(1,), (2,)]

    model(project, "t mode=replace", values("n, id", "(50, 5)")).run()
    assert database.rows("select * from v") == [(5, 50, "none")]
    assert owed(project) == []


def test_only_a_replaced_table_gains_a_column(project, database):
    model(connect(project, database), "t mode=replace", values("id", "(1)")).run()
    database.execute("create view v as select id from t")
    project.cli("pull")
    wider = values('id, "New one", price', "(2, 'a', 1.5)")
    assert "New one" in model(project, "t mode=append", wider).errors()[0]["message"]
    model(project, "t mode=replace", wider).cli("check", "--offline")
    project.run()
    assert database.rows("select * from t") == [(2, "a", Decimal("1.5"))]
    assert database.rows("select * from v") == [(2,)]


def test_merge_updates_in_place_and_matches_nulls(project, database):
    serial = {"postgres": "serial", "mysql": "integer auto_increment primary key", "sqlite": "integer primary key"}
    if database.connector == "duckdb":
        database.execute("create sequence numbers")
    own = serial.get(database.connector, "integer default nextval('numbers')")
    database.execute(f"create table t (own {own}, a bigint, b varchar(9), v bigint)")
    connect(project, database)
    sink = "t mode=merge key=a,b"
    first = ["(1, 'x', 1)", "(1, 'X', 2)", "(1, null, 3)", "(null, null, 4)", "(null, 'x', 5)", "(2, 'x', 6)"]
    model(project, sink, values("a, b, v", *first)).run()
    before = dict(database.rows("select v, own from t"))
    database.execute("update t set v = 66 where v = 6")

    second = ["(1, 'x', 11)", "(1, 'X', 2)", "(null, null, 14)", "(2, 'x', 6)", "(3, null, 7)"]
    model(project, sink, values("a, b, v", *second)).run()
    assert database.rows("select a, b, v from t order by v") == [
        (1, "X", 2),
        (3, None, 7),
        (1, "x", 11),
        (None, None, 14),
        (2, "x", 66),  # unchanged in the model, so not sent
    ]
    after = dict(database.rows("select v, own from t"))
    assert (after[11], after[14]) == (before[1], before[4])


@pytest.mark.parametrize("database", ["sqlite_file", "duckdb_file"], indirect=True)
def test_an_append_whose_arrival_was_never_recorded_is_not_repeated(project, database, tmp_path):
    database.execute("create table t (id bigint check (id > 1))")
    model(connect(project, database), "t mode=append", values("id", "(1)", "(1)", "(2)"))
    project.cli("run", status=1)
    shutil.copytree(project.root, tmp_path / "before")
    database.execute("drop table t")
    project.cli("retry")

    shutil.rmtree(project.root)
    shutil.copytree(tmp_path / "before", project.root)
    (delivery,) = owed(project)
    project.cli("retry")
    assert database.rows("select id from t order by id") == [(1,), (1,), (2,)]
    assert database.rows("select delivery_key, node from _headwater_deliveries") == [
        (delivery["delivery_key"], "main.m")
    ]
    assert owed(project) == []


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_an_append_whose_commit_gets_no_reply_arrives_once(project, request, kind):
    server = request.getfixturevalue(kind)
    with BrokenLink(server.port, re.compile(b"(?s)needle.*COMMIT"), after=True) as link:
        model(connect(project, server, port=link.port), "t mode=append", "select 'needle' as word").run()
    assert link.cuts == 1
    assert server.rows("select word from t") == [("needle",)]
    assert server.rows("select attempt from _headwater_deliveries") == [(1,)]


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_connection_that_breaks_among_the_rows_is_retried(project, request, kind):
    server = request.getfixturevalue(kind)
    with BrokenLink(server.port, re.compile(rb"(?s)\A.{30000}"), after=False) as link:
        connect(project, server, port=link.port)
        model(project, "t mode=append", "select i, repeat('needle', 500) as word from range(3000) t(i)").run()
    assert link.cuts == 1
    assert server.rows("select count(*) from t") == [(3000,)]
    assert server.rows("select attempt from _headwater_deliveries") == [(2,)]


def test_a_table_that_was_created_takes_the_next_delivery_and_reads_back(project, database):
    columns = {
        "id": ("UUID NOT NULL", "'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'"),
        "flag": ("BOOLEAN", "true"),
        "small": ("DECIMAL(9,8)", "0.00000123"),
        "wide": ("DECIMAL(38,10)", "1234567890123456789012345678.0123456789"),
        "day": ("DATE", "'2026-01-02'"),
        "moment": ("TIMESTAMPTZ", "'2026-10-25 02:30:00.000001+02'"),
        "nanos": ("TIMESTAMP_NS", "'2026-01-01 00:00:00.123456789'"),
        "words": ("VARCHAR[]", "['NULL', null, 'a\"b']"),
        "nested": ("STRUCT(n DECIMAL(38,10), d DATE[])", "{n: 12345678901234567890.0123456789, d: ['2026-01-02']}"),
        'it\'s "a" `b`': ("INTEGER", "1"),
    }
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in columns}
    schema = ", ".join(f"{quoted[name]} {kind}" for name, (kind, _) in columns.items())
    row = ", ".join(f"({v})::{k.removesuffix(' NOT NULL')} as {quoted[name]}" for name, (k, v) in columns.items())
    connect(project, database, "timezone: Europe/Paris\n")
    model(project, "t mode=merge key=id", f"select {row}", f"@schema {schema}").run()
    model(project, "t mode=merge key=id", f"select {row.replace('(true)', '(false)')}", f"@schema {schema}").run()
    with pytest.raises(Exception, match="(?i)null|default"):
        database.execute("insert into t (day) values (null)")

    declared = json.dumps({name: kind for name, (kind, _) in columns.items()})
    source = f"timezone: Europe/Paris\nsources:\n  raw.t: {{connection: db, table: t, columns: {declared}}}\n"
    connect(project, database, source).run()
    assert project.rows("select columns(*)::varchar from raw.t") == project.rows("select columns(*)::varchar from m")


def test_postgres_keeps_grants_and_takes_its_own_types(project, postgres):
    postgres.execute(f"""
        create role reader_{postgres.database}; create schema "Reports"; create type mood as enum ('ok');
        create table "Reports".t ("Id" int, mood mood, doc jsonb, amount numeric, tags text[], at timestamp(0),
                                  twice int generated always as ("Id" * 2) stored);
        grant select on "Reports".t to reader_{postgres.database}""")
    row = """1 as id, 'ok' as mood, {a: 1} as doc, 0.1234567890123456789012 as amount, ['NULL', null] as tags"""
    sink = "reports.t mode=replace"
    model(connect(project, postgres), sink, f"select {row}, timestamp '2026-01-01 00:00:01' as at").run()
    expected = (
        1,
        "ok",
        {"a": 1},
        Decimal("0.1234567890123456789012"),
        ["NULL", None],
        datetime(2026, 1, 1, 0, 0, 1),
        2,
    )
    assert postgres.rows('select * from "Reports".t') == [expected]
    assert postgres.rows(f"""select has_table_privilege('reader_{postgres.database}', '"Reports".t', 'select')""")[0][0]

    model(project, sink, f"select {row}, timestamp '2026-01-01 00:00:01.5' as at")
    assert "column `at`: the value '2026-01-01 00:00:01.5' would be changed" in failure(project)


def test_mysql_refuses_what_it_would_change(project, mysql):
    mysql.execute("""
        create table seconds (v datetime); create table numbers (v double); create table tiny (v tinytext);
        create table fixed (v binary(4)); create table old (v int) engine = MyISAM;
        create table wide (v decimal(65, 30))""")
    rows = {
        "seconds": "timestamp '2026-01-01 00:00:00.5'",
        "numbers": "'nan'::double",
        "tiny": "repeat('x', 300)",
        "fixed": "'ab'::blob",
        "old": "1",
        "created": "'nan'::double",
        "wide": "9007199254740993.25",
    }
    connect(project, mysql)
    project.write({f"models/{t}.sql": f"-- @sink db {t} mode=replace\nselect {v} as v" for t, v in rows.items()})
    mysql.execute("set global sql_mode = ''")
    try:
        output = failure(project)
    finally:
        mysql.execute("set global sql_mode = default")
    for reason in ("would be changed by the database's datetime", "binary(4)", "'nan'", "Data too long", "MyISAM"):
        assert reason in output
    assert sorted(d["entity"] for d in owed(project)) == sorted(rows.keys() - {"wide"})
    assert mysql.rows("select v from wide") == [(Decimal("9007199254740993.25"),)]
    assert sorted(name for (name,) in mysql.rows("show tables")) == sorted(rows.keys() - {"created"})


def test_sqlite_columns_of_any_affinity_are_written(project, sqlite_file):
    sqlite_file.execute("create table t (id integer primary key, flag boolean, day date, price decimal(18, 2), any_)")
    row = "1 as id, true as flag, date '2026-01-02' as day, 7 as any_"
    model(connect(project, sqlite_file), "t mode=replace", f"select {row}, 1.10 as price").run()
    assert sqlite_file.rows("select * from t") == [(1, 1, "2026-01-02", 1.1, 7)]
    model(project, "t mode=replace", f"select {row}, 9999999999999999.99 as price")
    assert "column `price`" in failure(project)


@pytest.mark.parametrize("kind", ["sqlite_file", "duckdb_file"])
def test_one_file_is_source_and_sink_of_many_jobs(project, request, kind):
    database = request.getfixturevalue(kind)
    database.execute("create table t (id bigint); insert into t values (1)")
    connect(project, database, "sources:\n" + "".join(f"  raw.t{i}: {{connection: db, table: t}}\n" for i in range(3)))
    project.write({f"models/m{i}.sql": f"-- @sink db out{i} mode=append\nfrom raw.t{i}" for i in range(3)}).run()
    assert [database.rows(f"select * from out{i}") for i in range(3)] == [[(1,)]] * 3
