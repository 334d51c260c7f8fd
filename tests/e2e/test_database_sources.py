"""Sources on real PostgreSQL, MariaDB, SQLite and DuckDB databases."""

import json
import re

import pytest
from databases import BrokenLink, connect
from servers import PASSWORD


def sources(project, database, changes=None, **tables):
    """Declares each keyword as the source raw.NAME on `database`."""
    lines = [f"  raw.{name}: {json.dumps({'connection': 'db'} | options)}\n" for name, options in tables.items()]
    return connect(project, database, "sources:\n" + "".join(lines), **(changes or {}))


def loaded(project, table):
    """Each column's type, and its values as text in the order of the first column."""
    columns = project.rows(f"select column_name, column_type from (describe raw.{table})")
    rows = project.rows(f"select columns(*)::varchar from (from raw.{table} order by #1)")
    return {name: (kind, *(row[i] for row in rows)) for i, (name, kind) in enumerate(columns)}


def failures(project):
    return {name: str(node["error"]) for name, node in project.run(status=1).items() if node["status"] == "failed"}


def test_a_table_and_a_query_load(project, database):
    quote = "`" if database.connector == "mysql" else '"'
    name, column = (f"{quote}{text}{quote}" for text in ("Order's.é", "select it"))
    database.execute(f"create table {name} (id bigint not null, {column} text, extra integer)")
    database.execute(f"insert into {name} values (1, 'a''b', 0), (2, null, 0)")
    sources(
        project,
        database,
        whole={"table": '"Order\'s.é"', "columns": {"select it": "VARCHAR", "id": "BIGINT NOT NULL"}},
        part={"query": f"select {column} as label from {name} where id = 1 -- one row\n;"},
    ).run()
    assert project.rows("from raw.whole order by id") == [("a'b", 1), (None, 2)]
    assert project.rows("from raw.part") == [("a'b",)]


def test_the_cursor_is_applied_in_the_database(project, database):
    kind = "datetime" if database.connector == "mysql" else "timestamp"
    database.execute(f"create table t (id bigint, note text, changed {kind})")
    database.execute("insert into t values (1, 'old', '2026-01-01 00:00:00'), (2, 'tie', '2026-02-01 00:00:00')")
    strategy = {"strategy": "merge", "key": ["id"], "cursor": "changed"}
    columns = {"id": "BIGINT", "note": "VARCHAR(5)", "changed": "TIMESTAMP"}
    sources(project, database, t={"table": "t", "materialize": strategy, "columns": columns}).run()

    # Fetching this row again would fail the run.
    database.execute("update t set note = 'much too long' where id = 1")
    database.execute("insert into t values (3, 'tie', '2026-02-01 00:00:00'), (4, 'new', '2026-03-01 00:00:00')")
    project.run()
    assert project.rows("select id, note from raw.t order by id") == [(1, "old"), (2, "tie"), (3, "tie"), (4, "new")]


@pytest.mark.parametrize("conforming", ["on", "off"])
def test_a_backslash_in_a_cursor_is_text(project, postgres, conforming):
    postgres.execute("create table t (name text); insert into t values ('a' || chr(92))")
    postgres.execute(f'alter database "{postgres.database}" set standard_conforming_strings = {conforming}')
    sources(project, postgres, t={"table": "t", "materialize": "append cursor=name"}).run()
    postgres.execute("insert into t values ('a' || chr(92) || '!')")
    project.run()
    assert project.rows("from raw.t order by all") == [("a\\",), ("a\\!",)]


def test_mistakes_are_reported_at_the_source(project, database):
    database.execute("create table t (id integer)")
    sources(project, database, a={"table": "nope"}, b={}, c={"query": "select nope from t"}, d={"table": "a.b.c"})
    errors = project.errors()
    assert [(e["code"], e["file"]) for e in errors] == [
        (code, "headwater.yml") for code in ("HW0542", "HW0541", "HW0545", "HW0540")
    ]
    assert "nope" in errors[2]["message"]


def test_postgres_types_arrive_exactly(project, postgres):
    postgres.execute("""
        create type mood as enum ('ok'); create domain price as numeric(6, 2);
        create table t (id int, loose numeric, fixed numeric(38, 10), wide numeric(50, 2), price price, mood mood,
                        address inet, doc jsonb, tags text[], grid int[][], at timestamptz, code char(3));
        insert into t values (1, 12345678901234567890.123456789, -0.0000000001, 9007199254740993.25, 1.5, 'ok',
                              '10.0.0.0/8', '{"a": 1}', array['NULL', null], '{{1},{2}}', '2026-01-01 01:00+01', 'a');
        create table plain as select id, fixed, at from t""")
    sources(
        project,
        postgres,
        t={"table": "public.T"},
        q={"query": "select * from t", "columns": {"id": "INTEGER", "loose": "DECIMAL(30,10)", "mood": "VARCHAR"}},
        plain={"table": "plain"},
    ).run()
    expected = {
        "id": ("INTEGER", "1"),
        "loose": ("DECIMAL(38,9)", "12345678901234567890.123456789"),
        "fixed": ("DECIMAL(38,10)", "-0.0000000001"),
        "wide": ("DECIMAL(38,2)", "9007199254740993.25"),
        "price": ("DECIMAL(6,2)", "1.50"),
        "mood": ("VARCHAR", "ok"),
        "address": ("VARCHAR", "10.0.0.0/8"),
        "doc": ("JSON", '{"a": 1}'),
        "tags": ("VARCHAR[]", "['NULL', NULL]"),
        "grid": ("VARCHAR", "{{1},{2}}"),
        "at": ("TIMESTAMP WITH TIME ZONE", "2026-01-01 00:00:00+00"),
        "code": ("VARCHAR", "a"),
    }
    assert loaded(project, "t") == expected
    assert loaded(project, "plain") == {name: expected[name] for name in ("id", "fixed", "at")}
    assert loaded(project, "q")["loose"] == ("DECIMAL(30,10)", "12345678901234567890.1234567890")


def test_postgres_intervals_and_decimals_keep_their_types_inside_arrays_and_domains(project, postgres):
    postgres.execute("""
        create domain span as interval; create domain wait as span; create domain price as numeric(6, 2);
        create table t (plain interval, cut interval day to second(3), one span, two wait, many span[], prices price[]);
        insert into t values ('1 year 2 days 03:00', '1.5 s', '1 day', '2 days', '{3 days}', '{1.5,NULL}')""")
    sources(project, postgres, t={"table": "t"}, q={"query": "select * from t"}).run()
    expected = {
        "plain": ("INTERVAL", "1 year 2 days 03:00:00"),
        "cut": ("INTERVAL", "00:00:01.5"),
        "one": ("INTERVAL", "1 day"),
        "two": ("INTERVAL", "2 days"),
        "many": ("INTERVAL[]", "[3 days]"),
        "prices": ("DECIMAL(6,2)[]", "[1.50, NULL]"),
    }
    assert loaded(project, "t") == loaded(project, "q") == expected


def test_postgres_values_that_would_change_fail(project, postgres):
    postgres.execute("""
        create table nan as select 'NaN'::numeric(10, 2) as n;
        create table nans as select '{1,NaN}'::numeric(10, 2)[] as n;
        create table third as select 1 / 3.0 as n;
        create table back as select interval '-1 day' as n;
        create sequence counter""")
    sources(
        project,
        postgres,
        nan={"table": "nan"},
        nans={"table": "nans"},
        third={"table": "third"},
        back={"table": "back"},
        writes={"query": "select nextval('counter')"},
        asked={"table": "third", "columns": {"n": "DOUBLE"}},
    )
    errors = failures(project)
    assert "column `n`: the value 'NaN'" in errors.pop("raw.nan")
    assert "column `n`: the value 'NaN'" in errors.pop("raw.nans")
    assert "column `n`: the value '0.3333" in errors.pop("raw.third")
    assert "column `n`: the value '-1 day'" in errors.pop("raw.back")
    assert "read-only transaction" in errors.pop("raw.writes")
    assert not errors
    assert project.rows("from raw.asked") == [(1 / 3,)]


def test_mysql_types_arrive_exactly(project, mysql):
    mysql.execute("""
        create table t (id tinyint(1), big bigint unsigned, whole decimal(10, 0), wide decimal(65, 30),
                        exact varchar(5) collate utf8mb4_bin, latin varchar(5) character set latin1, bytes blob,
                        at timestamp(6) null, clock time, flag bit(1), `back``tick` int);
        set time_zone = '+02:00';
        insert into t values (5, 18446744073709551615, 9999999999, 9007199254740993.5, 'é', 'é', x'ff',
                              '2026-01-01 02:00:00.5', '10:00', 1, 7)""")
    mysql.execute("set global time_zone = '+05:00'")
    try:
        sources(project, mysql, t={"table": "t"}, q={"query": "select id, whole, wide, exact, bytes from t"}).run()
    finally:
        mysql.execute("set global time_zone = default")
    expected = {
        "id": ("TINYINT", "5"),
        "big": ("UBIGINT", "18446744073709551615"),
        "whole": ("DECIMAL(10,0)", "9999999999"),
        "wide": ("DECIMAL(38,9)", "9007199254740993.500000000"),
        "exact": ("VARCHAR", "é"),
        "latin": ("VARCHAR", "é"),
        "bytes": ("BLOB", "\\xFF"),
        "at": ("TIMESTAMP WITH TIME ZONE", "2026-01-01 00:00:00.5+00"),
        "clock": ("TIME", "10:00:00"),
        "flag": ("BOOLEAN", "true"),
        "back`tick": ("INTEGER", "7"),
    }
    assert loaded(project, "t") == expected
    assert {name: value for name, (_, value) in loaded(project, "q").items()} == {
        name: expected[name][1] for name in ("id", "whole", "wide", "exact", "bytes")
    }


def test_mysql_values_that_would_change_fail(project, mysql):
    mysql.execute("""
        set sql_mode = '';
        create table t (day date not null, moment datetime, flag tinyint(1), lap time);
        insert into t values ('0000-00-00', '0000-00-00', 2, '100:00:00')""")
    declared = {"day": "DATE", "moment": "TIMESTAMP", "flag": "BOOLEAN", "lap": "TIME"}
    tables = {name: {"table": "t", "columns": {name: kind}} for name, kind in declared.items()}
    sources(project, mysql, **tables, asked={"query": "select nullif(day, '0000-00-00') as day, lap from t"})
    errors = failures(project)
    for name, value in {"day": "0000-00-00", "moment": "0000-00-00", "flag": "2", "lap": "100:00:00"}.items():
        assert f"column `{name}`: the value '{value}'" in errors.pop(f"raw.{name}")
    assert not errors
    assert project.rows("from raw.asked") == [(None, "100:00:00")]


def test_sqlite_values_arrive_exactly_or_fail(project, sqlite_file):
    sqlite_file.execute("""
        create table t (id integer primary key, real real, big numeric, price decimal(10, 2), flag boolean,
                        day date, at datetime, bytes blob, anything, twice integer as (id * 2));
        insert into t values (1, 0.1 + 0.2, 9007199254740993, 1.1, 1, '2026-01-02', '2026-01-02T03:04:05', x'00ff', 7);
        create table bad (whole integer, day date, stamp date, price decimal(10, 2), words text);
        insert into bad values (1.5, 20260102, '2026-01-02 10:00', 1.005, x'ff')""")
    declared = {"whole": "BIGINT", "day": "DATE", "stamp": "DATE", "price": "DECIMAL(10,2)"}
    sources(
        project,
        sqlite_file,
        t={"table": "t"},
        q={"query": "select real, day from t", "columns": {"real": "DOUBLE", "day": "DATE"}},
        words={"query": "select words from bad"},
        asked={"table": "bad", "columns": {"whole": "DOUBLE", "day": "VARCHAR"}},
        **{name: {"table": "bad", "columns": {name: kind}} for name, kind in declared.items()},
    )
    errors = failures(project)
    for name in [*declared, "words"]:
        assert re.search(f'column [`"]{name}', errors.pop(f"raw.{name}"))
    assert not errors
    expected = {
        "id": ("BIGINT", "1"),
        "real": ("DOUBLE", "0.30000000000000004"),
        "big": ("DECIMAL(38,9)", "9007199254740993.000000000"),
        "price": ("DECIMAL(10,2)", "1.10"),
        "flag": ("BOOLEAN", "true"),
        "day": ("DATE", "2026-01-02"),
        "at": ("TIMESTAMP", "2026-01-02 03:04:05"),
        "bytes": ("BLOB", "\\x00\\xFF"),
        "anything": ("VARCHAR", "7"),
        "twice": ("BIGINT", "2"),
    }
    assert loaded(project, "t") == expected
    assert loaded(project, "q") == {name: expected[name] for name in ("real", "day")}
    assert project.rows("from raw.asked") == [(1.5, "20260102")]


@pytest.mark.parametrize("kind", ["sqlite_file", "duckdb_file"])
def test_a_file_that_is_missing_or_no_database_is_left_alone(project, request, kind):
    database = request.getfixturevalue(kind)
    sources(project, database, t={"table": "t"})
    assert project.errors()[0]["code"] == "HW0552"
    assert not database.path.exists()
    database.path.write_text("id,name\n" * 1000)
    assert "database" in project.errors()[0]["message"]
    assert database.path.read_text() == "id,name\n" * 1000


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_lost_connection_is_retried(project, request, kind):
    server = request.getfixturevalue(kind)
    server.execute("create table t (needle integer); insert into t values (1)")
    with BrokenLink(server.port, re.compile(b'["`]needle'), after=True) as link:
        sources(project, server, {"port": link.port}, t={"table": "t", "columns": {"needle": "INTEGER"}}).run()
    assert link.cuts == 1
    assert project.rows("from raw.t") == [(1,)]


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_no_password_is_shown_or_stored(project, request, kind):
    server = request.getfixturevalue(kind)
    server.execute("create table t (id integer); insert into t values (1)")
    wrong = 'wrong "one\\ 51c0de'
    project.env = {"URL": server.url, "WRONG": wrong}
    by_url = json.dumps({"connector": kind, "url": "${URL}"})
    project.write(
        {
            "headwater.yml": f"""
                name: test
                connections:
                  good: {by_url}
                  bad: {server.yaml(password="${WRONG}")}
                sources:
                  raw.good: {{connection: good, table: t, columns: {{id: INTEGER}}}}
                  raw.bad: {{connection: bad, table: t, columns: {{id: INTEGER}}}}
                """,
            "models/copy.sql": "-- @sink good copy mode=append\nselect id from raw.good",
        }
    )
    good = project.cli("run", "+main.copy", "--log-format", "json")
    results = [project.cli("run", "--log-format", "json", status=1), project.cli("pull", status=1), good]
    assert server.rows("select id from copy") == [(1,)]
    assert re.search("password authentication failed|Access denied", results[0].stdout + results[0].stderr)
    texts = [(r.stdout + r.stderr).encode() for r in results]
    texts += [path.read_bytes() for path in project.root.rglob("*") if path.is_file()]
    for telltale in (PASSWORD[-7:], server.url.partition("@")[0][-9:], wrong[-6:]):
        assert not any(telltale.encode() in text for text in texts)


def test_a_staged_file_that_the_lake_takes_over_hides_no_row_from_a_filter(project, duckdb_file):
    duckdb_file.execute("""
        create table t as select i, i / 2 as x, timestamp '2026-01-01' as seen, 'a' as s from range(130000) r(i);
        insert into t values (-1, 'nan', 'infinity', repeat('z', 2000)), (-2, null, '-infinity', null)""")
    sources(project, duckdb_file, t={"table": "t"}).run()
    assert len(list(project.root.glob("lake/data/raw/t/*/rows.parquet"))) == 1
    tests = ["x > 1e9", "x = 'nan'", "x is null", "seen > '3000-01-01'", "seen < '2000-01-01'", "s > 'y'"]
    query = ", ".join(f"(select sum(i)::int from raw.t where {test}) as c{n}" for n, test in enumerate(tests))
    assert project.rows(f"select {query}") == [(-1, -1, -2, -1, -2, -1)]
