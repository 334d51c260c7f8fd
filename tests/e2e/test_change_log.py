"""`load: changes`, on a real PostgreSQL."""

import os
import random
import subprocess
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
import servers
from watching import Watch

LARGE = "(select string_agg(md5({} || i::text), '') from generate_series(1, 200) i)"


def follow(project, database, *tables, more="", **options):
    """Each table as raw.NAME through the log, and as plain.NAME by an ordinary read."""
    sources = ""
    for table in tables:
        own = f"connection: app, table: {table}{', ' + options[table] if table in options else ''}"
        sources += f"  raw.{table}: {{{own}, load: changes}}\n  plain.{table}: {{{own}}}\n"
    project.write({"headwater.yml": f"name: test\nconnections: {{app: {database.yaml()}}}\nsources:\n{sources}{more}"})


def assert_equal(project, *tables):
    queries = [
        f"select '{side}' as side, '{t}' as name, t::varchar as row from {side}.{t} t"
        for t in tables
        for side in ("raw", "plain")
    ]
    rows = project.rows(" union all ".join(queries))
    raw, plain = (Counter(row[1:] for row in rows if row[0] == side) for side in ("raw", "plain"))
    assert raw == plain, f"extra {list(raw - plain)[:5]}\nmissing {list(plain - raw)[:5]}"


def sync(project, *tables, copied=()):
    """Runs, and holds the tables against a plain read. Only those in `copied` may have been copied to get there."""
    nodes = project.run()
    assert {t for t in tables if "copied" in str(nodes[f"raw.{t}"]["reasons"])} == set(copied), nodes
    assert_equal(project, *tables)
    return nodes


def failure(project, *arguments):
    (problem,) = [d for node in project.run(*arguments, status=1).values() for d in node["diagnostics"]]
    return problem


def test_inserts_updates_deletes_and_truncates(project, logical):
    logical.execute(
        "create table t (id int primary key, v text); insert into t select i, 'a' from generate_series(1, 50) i"
    )
    follow(project, logical, "t")
    project.write({"models/counts.sql": "-- @materialize incremental\nselect v, count(*) as n from raw.t group by v"})
    sync(project, "t", copied="t")
    logical.execute("""
        insert into t values (51, null), (52, ''); update t set v = 'b' where id < 4; delete from t where id in (3, 52);
        update t set id = -1 where id = 1; update t set id = 1 where id = 2; update t set id = 2 where id = -1;
        update t set v = v where id = 20""")
    nodes = sync(project, "t")
    assert nodes["raw.t"]["rows"] == 3 and nodes["main.counts"]["maintenance"]["how"] == "slice"
    assert project.rows("from counts order by all") == [("a", 47), ("b", 2), (None, 1)]

    status = project.json("status", "raw.t+")
    assert not any(node["stale"] for node in status["nodes"]) and status["slots"][0]["state"] == "ready"
    assert project.run("raw.t+")["raw.t"]["status"] == "skipped"
    logical.execute("insert into t values (60, 'x'); truncate t; insert into t values (1, 'new')")
    status = project.json("status", "raw.t+")
    assert all(node["stale"] for node in status["nodes"]) and status["slots"][0]["retained_bytes"] > 0
    sync(project, "t")
    logical.execute("vacuum full t")
    logical.execute("update t set v = 'newer'")
    sync(project, "t")
    project.cli("verify")


def test_every_type_arrives_as_a_plain_read_gives_it(project, logical):
    values = {
        "boolean": ["t", "f"],
        "int8": ["-9223372036854775808", "1"],
        "float4": ["0.1", "NaN", "-0", "1e-45"],
        "float8": ["0.30000000000000004", "-Infinity", "5e-324"],
        "numeric(12,3)": ["-1.5", "999999999.999"],
        "numeric": ["0.000000001", "12345678901234567890"],
        "text": ["", "NULL", "a\"b'c\\d\n\té€", " x "],
        "char(4)": ["a", " b"],
        "varchar(4)": ["a "],
        "bytea": ["\\x00ff5c27", ""],
        "date": ["0044-03-15 BC", "infinity", "12345-06-07", "2026-02-03"],
        "timestamp": ["0001-01-01 01:02:03.000004 BC", "-infinity", "2026-02-03 04:05:06.7"],
        "timestamptz": ["2026-03-29 02:30+05:45", "0044-03-15 12:00+00 BC", "1800-01-01 00:00+00"],
        "time": ["24:00", "01:02:03.000004"],
        "timetz": ["01:02:03+00"],
        "interval": ["1 year 2 days 12:00:00.001", "1 mon"],
        "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
        "json": ['{"b": 1,  "a": 1.10}'],
        "jsonb": ['{"b": 1,  "a": [1.10]}'],
        "inet": ["10.0.0.1", "10.0.0.0/8"],
        "mood": ["sad"],
        "positive": ["3"],
        "int4[]": ["{1,NULL}", "{}"],
        "text[]": ['{"a,b","NULL",NULL,"\\"\\\\"}'],
        "numeric(5,2)[]": ["{1.5}"],
        "tstzrange": ["[2026-01-01,2026-02-01)"],
        "pair": ['(1,"x y")'],
    }
    logical.execute(f"""
        alter database {logical.database} set datestyle = 'German';
        alter database {logical.database} set intervalstyle = 'sql_standard';
        alter database {logical.database} set timezone = 'America/St_Johns';
        alter database {logical.database} set extra_float_digits = 0;
        alter database {logical.database} set bytea_output = 'escape';
        create type mood as enum ('sad'); create domain positive as int check (value > 0);
        create type pair as (a int, b text);
        create table t (id int primary key, {", ".join(f'"C {i}" {kind}' for i, kind in enumerate(values))});
        create table u (like t); alter table u replica identity full""")
    follow(project, logical, "t", "u")
    sync(project, "t", "u", copied="tu")
    with logical.connect() as connection:
        for row in range(5):
            given = [row, *(texts[row] if row < len(texts) else None for texts in values.values())]
            connection.execute(f"insert into t values ({', '.join(['%s'] * len(given))})", given)
    logical.execute("insert into u select * from t; insert into u select * from t")
    sync(project, "t", "u")
    logical.execute("update t set id = id + 10; delete from u where ctid in (select min(ctid) from u group by id)")
    sync(project, "t", "u")
    logical.execute("alter type mood rename value 'sad' to 'glad'")
    sync(project, "t", "u", copied="tu")


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_random_changes_under_each_replica_identity(project, logical, seed):
    """Few keys, so that they are swapped, reused and changed twice. The large values are TOASTed."""
    tables = {
        "keyed": "primary key (a, b)",
        "indexed": "constraint other unique (b, a)",
        "whole": "primary key (a, b)",
        "bag": "check (true)",
        "parted": "primary key (a, b)",
    }
    for name, key in tables.items():
        split = "partition by hash (a)" * (name == "parted")
        logical.execute(f"create table {name} (a int not null, b text not null, n int, x text, y text, {key}) {split}")
    logical.execute("""
        alter table indexed replica identity using index other;
        alter table whole replica identity full; alter table bag replica identity full;
        create table p0 partition of parted for values with (modulus 2, remainder 0);
        create table p1 (y text, x text, n int, b text not null, a int not null);
        alter table parted attach partition p1 for values with (modulus 2, remainder 1)""")
    rng = random.Random(seed)

    def change():
        def text():
            return rng.choice([LARGE.format(rng.randrange(3)), LARGE.format(rng.randrange(3)), "null", "'small'"])

        with logical.connect() as connection:
            for _ in range(300):
                table, where = rng.choice(list(tables)), f"where a = {rng.randrange(6)}"
                row = f"{rng.randrange(6)}, '{rng.choice('pq')}', null, {text()}, {text()}"
                statement = rng.choice(
                    [f"insert into {table} values ({row})"] * 3
                    + [f"update {table} set a = {rng.randrange(6)} {where}"] * 3
                    + [f"update {table} set n = {rng.randrange(3)} {where}"] * 3
                    + [f"update {table} set {rng.choice('xy')} = {text()} {where}"]
                    + [f"delete from {table} where ctid = (select min(ctid) from {table} {where}) and a < 9"]
                )
                try:
                    connection.execute(statement)
                except Exception as problem:
                    assert "duplicate key" in str(problem)

    follow(project, logical, *tables)
    change()
    sync(project, *tables, copied=tables)
    for _ in range(3):
        change()
        sync(project, *tables)


def test_a_changed_shape_is_followed_or_copied_again(project, logical):
    logical.execute("""
        create table t (id int primary key, v int); insert into t values (1, 1), (2, 2);
        create table p (id int primary key) partition by range (id);
        create table p1 partition of p for values from (0) to (10); insert into p values (1)""")
    follow(project, logical, "t", "p")
    sync(project, "t", "p", copied="tp")
    for statements, copied in [
        ("insert into t values (3, 3); alter table t add a text; update t set a = 'x' where id = 1", ""),
        ("alter table t add b text; create table p2 partition of p for values from (10) to (20)", ""),
        ("alter table t add c int default 5; insert into p values (11)", "t"),
        ("alter table t alter v type int using v + 100; truncate p1", "tp"),
        ("alter table t add d float default random(); alter table t alter d drop default", "t"),
        ("alter table t drop a; alter table t add a text; alter table p detach partition p2", "tp"),
        ("alter table t add e text; update t set e = 'x'; alter table t drop e; alter table t add e text", "t"),
        ("alter table t add f text; update t set f = 'x'; alter table t rename f to g; alter table t add f text", "t"),
        ("update t set v = 0; alter table p attach partition p2 for values from (10) to (20)", "p"),
    ]:
        logical.execute(statements)
        sync(project, "t", "p", copied=copied)


def test_changes_that_the_log_lacks_are_noticed(project, logical):
    logical.execute("""
        create type mood as enum ('a'); create domain moods as mood[]; create type pair as (m moods);
        create table t (n int primary key, v pair); insert into t values (1, row('{a}'));
        create table p (n int primary key, v text) partition by range (n);
        create table p1 partition of p for values from (0) to (9) partition by range (n);
        create table p11 partition of p1 for values from (0) to (9); insert into p values (1, 'old')""")
    away = "alter table p detach partition p1; update p1 set v = v || '!'"
    back = "alter table p attach partition p1 for values from (0) to (9)"

    def after(*statements, copied):
        for statement in statements:
            logical.execute(statement)
        sync(project, "t", "p", copied=copied)

    follow(project, logical, "t", "p")
    after(copied="tp")
    after("insert into t values (2, null)", away, back, copied="p")
    after("alter type mood rename value 'a' to 'z'", copied="t")
    after("alter type pair add attribute i int", copied="t")

    project.cli("slots", "--drop", "app", "--yes")
    settings = project.root / "headwater.yml"
    settings.write_text(settings.read_text().replace(logical.yaml(), logical.yaml(publication="whole")))
    after("create publication whole for tables in schema public", copied="tp")
    after("alter table t set unlogged", "update t set n = -n", "alter table t set logged", copied="t")
    schema = "alter publication whole {} tables in schema public"
    after(schema.format("drop"), "update t set n = -n", schema.format("add"), copied="tp")
    logical.execute("create schema other; alter table t set schema other")
    after("update other.t set n = -n", "alter table other.t set schema public", copied="t")
    after("update t set n = -n", copied="")
    logical.execute("alter publication whole set (publish_via_partition_root)")
    assert "publish_via_partition_root = false" in failure(project)["help"]


def test_a_transaction_is_never_half_visible(project, logical):
    logical.execute("create table a (id int primary key); create table b (id int primary key, n int)")
    follow(project, logical, "a", "b", a="tests: [{relationships: id -> raw.b.id}]", b="tests: [{not_null: n}]")
    project.run("raw.a")
    logical.execute("insert into a values (1); insert into b values (1, null)")
    nodes = project.run("raw.a", status=1)
    assert (nodes["raw.a"]["status"], nodes["raw.b"]["status"]) == ("blocked", "failed")
    project.run("raw.a", "--full-refresh", status=1)
    assert project.rows("select id from raw.a union all select id from raw.b") == []

    logical.execute("update b set n = 1")
    with logical.connect() as still_open:
        still_open.execute("begin; insert into a values (2); insert into b values (2, 2)")
        logical.execute("set synchronous_commit = off; insert into a values (3); insert into b values (3, 3)")
        nodes = project.run("raw.b")
        assert nodes["raw.a"]["snapshot"] == nodes["raw.b"]["snapshot"]
        assert project.rows("from raw.a full join raw.b using (id) order by id") == [(1, 1), (3, 3)]
        still_open.execute("commit")
    sync(project, "a", "b")


def test_a_table_joins_while_it_is_being_written(project, logical):
    logical.execute("create table a (id int primary key); create table b (n int); alter table b replica identity full")
    follow(project, logical, "a")
    project.run()
    follow(project, logical, "a", "b")
    done = threading.Event()

    def keep_writing():
        with logical.connect() as connection:
            while not done.wait(0.002):
                connection.execute("insert into b values (1)")

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        with logical.connect() as older:
            older.execute("begin; insert into b values (2)")
            with project.start("run", "raw.b") as run:
                assert "HW2006" in run.stderr.readline()
                older.execute("commit")
                assert run.wait() == 0
    finally:
        done.set()
        writer.join()
    sync(project, "a", "b")


def test_an_idle_table_lets_the_server_forget_its_log(project, logical):
    logical.execute("create table t (id int primary key); create table busy (v text)")
    follow(project, logical, "t", more="schedules: {log: {every: 1s, select: [raw.t]}}\n")
    with Watch(project) as watch:
        watch.settle("log")
        commits = len(watch.events("committed"))
        ((start,),) = logical.rows("select pg_current_wal_lsn()")
        logical.execute("insert into busy select repeat('x', 1000) from generate_series(1, 20000)")
        passed = f"select 1 from pg_replication_slots where confirmed_flush_lsn - '{start}' > 16e6"
        watch.until(lambda: logical.rows(passed))
        assert len(watch.events("committed")) == commits
        logical.execute("insert into t values (1)")
        watch.settle("log")
        assert project.rows("from raw.t") == [(1,)]
        logical.execute("alter table t add v int default 7")
        watch.settle("log")
        assert project.rows("from raw.t") == [(1, 7)]
        watch.stop()
    assert not watch.events("failed")


def test_a_gap_is_never_skipped(project, logical):
    logical.execute("create table t (id int primary key)")
    follow(project, logical, "t")
    first = project.run()["raw.t"]["snapshot"]
    (slot,) = [each["slot"] for each in project.json("slots")["slots"]]
    ways = [
        lambda: logical.execute(f"select pg_replication_slot_advance('{slot}', pg_current_wal_lsn())"),
        lambda: project.cli("rollback", "raw.t", "--to", first, "--yes"),
        lambda: logical.execute(f"select pg_drop_replication_slot('{slot}')"),
    ]
    for number, lose in enumerate(ways):
        logical.execute(f"insert into t values ({number})")
        lose()
        problem = failure(project, "raw.t")
        assert problem["code"] == "HW2007" and problem["help"].endswith("headwater run raw.t --full-refresh")
        project.run("raw.t", "--full-refresh")
        sync(project, "t")
    for statement in [f"alter publication {slot} drop table t", f"drop publication {slot}"]:
        logical.execute(statement)
        logical.execute("insert into t select max(id) + 1 from t")
        sync(project, "t", copied="t")

    other = logical.new_database()
    other.execute("create table t (id int primary key)")
    follow(project, other, "t")
    sync(project, "t", copied="t")
    logical = other

    project.write({"headwater.yml": f"name: test\nconnections: {{app: {logical.yaml()}}}\n"})
    assert "headwater slots --drop app" in project.cli("run").stderr
    project.cli("slots", "--drop", "app")
    assert logical.rows("select slot_name from pg_replication_slots union select pubname from pg_publication") == []
    assert "HW2011" not in project.cli("run").stderr


def test_a_slot_whose_log_was_removed(project):
    with servers.postgres_server("wal_level=logical", "max_slot_wal_keep_size=1MB") as database:
        database.execute("create table t (id int primary key)")
        follow(project, database, "t")
        project.run()
        for number in range(3):
            database.execute(f"insert into t values ({number}); select pg_switch_wal()")
        database.execute("checkpoint")
        assert project.json("slots")["slots"][0]["state"] == "lost"
        assert "has lost its log" in failure(project, "raw.t")["message"]
        project.run("--full-refresh")
        assert_equal(project, "t")


def test_erased_and_expired_rows_stay_out(project, logical):
    logical.execute(f"""
        create table t (id int primary key, day date, x text);
        insert into t select n, current_date - 100 * (n = 3)::int, {LARGE.format(1)} from generate_series(1, 3) n""")
    follow(project, logical, "t", t="keep: 30d column=day")
    project.run("raw.t")
    project.cli("erase", "raw.t.id", "1", "--yes")
    logical.execute("update t set day = day - 1")
    assert "copied" not in str(project.run("raw.t")["raw.t"]["reasons"])
    assert project.rows("select id, length(x) from raw.t") == [(2, 6400)]
    logical.execute("update t set day = current_date")
    project.run("raw.t")
    assert project.rows("select id, length(x) from raw.t order by id") == [(2, 6400), (3, 6400)]


@pytest.mark.parametrize(
    ("statements", "options", "code", "fix"),
    [
        ("create table t (id int)", "", "HW2002", "ALTER TABLE public.t REPLICA IDENTITY FULL"),
        ("create table t (id int primary key deferrable)", "", "HW2002", "REPLICA IDENTITY FULL"),
        ("create table t (id int primary key, v int)", ", columns: {v: int}", "HW2002", "add `id`"),
        ("create table t (id numeric primary key)", ", columns: {id: double}", "HW2009", "declare a type"),
        ("create view t as select 1 as id", "", "HW2001", "remove `load: changes`"),
        ("create unlogged table t (id int primary key)", "", "HW2001", "SET LOGGED"),
        ("create table t (id int primary key); create table c () inherits (t)", "", "HW2001", "remove `load"),
        ("create table t (id int primary key, g int generated always as (id) stored)", "", "HW2001", "`columns:`"),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused_with_the_fix(project, logical, statements, options, code, fix):
    logical.execute(statements)
    source = f"raw.t: {{connection: app, table: t, load: changes{options}}}"
    project.write({"headwater.yml": f"name: test\nconnections: {{app: {logical.yaml()}}}\nsources:\n  {source}"})
    problem = failure(project)
    assert (problem["code"], problem["line"]) == (code, 4) and fix in problem["help"]
    assert logical.rows("select 1 from pg_publication union select 1 from pg_replication_slots") == []


def test_the_wrong_wal_level(project, postgres):
    postgres.execute("create table t (id int primary key)")
    follow(project, postgres, "t")
    assert "ALTER SYSTEM SET wal_level = logical" in failure(project)["help"]


def test_each_missing_privilege_names_its_fix(project, logical):
    user = logical.database
    logical.execute(f"create table t (id int primary key); create role {user} login password 'x1y2z3'")
    logical.execute(f"grant select on t to {user}")
    reader = replace(logical, user=user, password="x1y2z3")
    follow(project, reader, "t")
    assert "CREATE PUBLICATION headwater FOR TABLE public.t" in failure(project)["help"]
    settings = project.root / "headwater.yml"
    settings.write_text(settings.read_text().replace(reader.yaml(), reader.yaml(publication="Our, own")))
    for statement, fix in [
        ("""create publication "Our, own" with (publish = 'insert')""", "SET (publish = 'insert, update"),
        ("""alter publication "Our, own" set (publish = 'insert, update, delete, truncate')""", "ADD TABLE public.t"),
        ('alter publication "Our, own" add table t where (id > 0)', "no WHERE"),
        ('alter publication "Our, own" set table t', f"ALTER ROLE {user} REPLICATION"),
    ]:
        logical.execute(statement)
        assert fix in failure(project)["help"]
    logical.execute(f"alter role {user} replication")
    sync(project, "t", copied="t")
    logical.execute("insert into t values (-1)")
    sync(project, "t")


def test_a_strategy_beside_it_is_refused(project, logical):
    follow(project, logical, "t", t="columns: {id: int}, materialize: merge key=id")
    (problem,) = project.errors("--offline")
    assert "always equals its source" in problem["message"]


@pytest.mark.long
def test_a_transaction_larger_than_memory(project, logical):
    logical.execute("create table t (id int primary key, v text)")
    follow(project, logical, "t", more="resources: {memory: 400MB}\n")
    project.run("raw.t")
    logical.execute("insert into t select i, repeat(md5(i::text), 12) from generate_series(1, 2000000) i")
    assert "copied" not in str(project.run("raw.t")["raw.t"]["reasons"])
    sums = "select count(*), sum(id * ascii(v))::bigint, sum(length(v))::bigint from "
    assert project.rows(sums + "raw.t") == logical.rows(sums + "t")


@pytest.mark.long
def test_kills_and_server_restarts_under_pgbench(project):
    tables = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
    sums = zip(tables, ("abalance", "bbalance", "tbalance", "delta"), strict=True)
    balances = " union ".join(f"select coalesce(sum({column}), 0) from raw.{table}" for table, column in sums)
    rng = random.Random(1)
    with servers.restartable_postgres("wal_level=logical") as (database, restart):
        pgbench = servers.postgres_program("pgbench")
        subprocess.run([pgbench, "--initialize", "--quiet", database.url], check=True, capture_output=True)
        database.execute("alter table pgbench_history replica identity full")
        follow(project, database, *tables, more="schedules: {log: {every: 1s, select: [raw.*]}}\n")
        load = None
        kills, restarts, reasons = 0, 0, Counter()
        while kills < int(os.environ.get("LOG_KILLS", 200)):
            if load is None or load.poll() is not None:
                command = [pgbench, "--no-vacuum", "--client=3", "--rate=100", "--time=9999", database.url]
                load = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            with project.start(*rng.choice([["watch"], ["run", "raw.*"]])) as process:
                time.sleep(rng.uniform(0.2, 2.5))
                if rng.random() < 0.1:
                    restart()
                    restarts += 1
                    time.sleep(rng.uniform(0, 1))
                kills += process.poll() is None
                process.kill()
                said = process.stderr.read()
            assert "HW2007" not in said, said
            if project.cli("query", "from raw.pgbench_history limit 0", status=None).returncode == 0:
                assert len(project.rows(balances)) == 1, "a transaction is half visible"
        load.kill()
        load.wait()
        time.sleep(1)
        sync(project, *tables)
        for run in project.json("runs", "--limit", "10000")["runs"]:
            reasons.update(r for node in project.json("runs", run["run_id"])["nodes"] for r in node["reasons"])
        print(f"{kills} kills, {restarts} restarts, {database.rows('select count(*) from pgbench_history')}: {reasons}")
        assert reasons["the log has changes for it"] > 0 and not any("copied again" in reason for reason in reasons)
