"""What `check` says of sinks, and what each is owed, with a SQLite file as the destination."""

import random

import pytest
from databases import connect


@pytest.fixture
def db(project, sqlite_file):
    connect(project, sqlite_file)
    return sqlite_file


def model(project, rows, *annotations, name="m", columns="id, v"):
    query = f"select * from (values {', '.join(map(str, rows))}) t({columns})"
    return project.write({f"models/{name}.sql": "".join(f"-- @{line}\n" for line in annotations) + query})


def held(db, table="t", columns="*"):
    return sorted(db.rows(f"select {columns} from {table}"))


def owed(project):
    return project.json("deliveries")["owed"]


def refuse(db, table="t"):
    db.execute(f"create trigger closed before insert on {table} begin select raise(abort, 'closed'); end")


def admit(db):
    db.execute("drop trigger closed")


def test_check_refuses_what_cannot_be_delivered(project, sqlite_file):
    sinks = {
        "nowhere t mode=replace": ("HW0500", "no connection `nowhere`"),
        "db t1 mode=merge key=idd": ("HW0561", "`idd`"),
        "db t2 mode=replace partition_by=id": ("HW0560", "does not partition"),
        "db t3 mode=replace format=csv": ("HW0560", "no format `csv`"),
        "db t4/{yyyy} mode=replace partition_by=day": ("HW0560", "no calendar tokens"),
        "out a/{yyyy} mode=append format=csv": ("HW0562", "exactly one column"),
        "out b/{yyyy} mode=append format=csv partition_by=id": ("HW0562", "`id` is INTEGER"),
        "out c/{year} mode=append format=csv partition_by=day": ("HW0562", "`{year}`"),
        "db a.b.c mode=replace": ("HW0540", "not a table's name"),
    }
    connect(project, sqlite_file, "  out: {connector: files, root: out}\n")
    query = "select 1 as id, date '2026-01-01' as day"
    project.write(
        {
            "models/a.sql": "".join(f"-- @sink {sink}\n" for sink in sinks) + query,
            "models/b.sql": f"-- @sink db shared mode=append\n{query}",
            "models/c.sql": f"-- @sink db SHARED mode=append\n{query}",
            "models/d.sql": f"-- @sink db d mode=replace\n-- @materialize view\n{query}",
            "models/e.sql": f"-- @sink db e mode=merge key=id\n-- @materialize scd2 key=id\n{query}",
        }
    )
    expected = [("a", line, *problem) for line, problem in enumerate(sinks.values(), 1)]
    expected += [("c", 1, "HW0563", "main.b"), ("d", 1, "HW0564", "is a view"), ("e", 1, "HW0561", "versions")]
    errors = project.errors()
    assert [(e["file"], e["line"], e["code"]) for e in errors] == [(f"models/{e[0]}.sql", *e[1:3]) for e in expected]
    assert all(words in error["message"] for error, (*_, words) in zip(errors, expected, strict=True))
    assert not sqlite_file.path.exists()


def test_a_destinations_types_go_through_the_cast_rules(project, db):
    db.execute("create table t (id integer, v varchar(2))")
    model(project, [("7", "ab")], "sink db t mode=replace")
    (error,) = project.errors()
    assert "`id` is VARCHAR, but db t expects BIGINT" in error["message"]
    assert "cast=assign" in error["help"]
    (note,) = project.json("check", "--offline")["diagnostics"]
    assert (note["code"], note["severity"]) == ("HW0565", "note")

    project.cli("pull")
    db.path.rename(db.path.with_suffix(".away"))
    blame = "the columns of db t come from schemas.yml; if they have changed, run `headwater pull`"
    assert project.errors("--offline") == [error | {"notes": [*error["notes"], blame]}]
    db.path.with_suffix(".away").rename(db.path)

    model(project, [("7", "ab")], "sink db t mode=replace cast=assign").run()
    for row, reason in {("1.5", "ab"): "'1.5'", ("1", "abc"): "too long"}.items():
        assert reason in model(project, [row], "sink db t mode=replace cast=assign").cli("run", status=1).stderr
    assert held(db) == [(7, "ab")]


def test_only_tested_rows_are_delivered(project, db):
    model(project, [(1, "a")], "sink db t mode=append", "test unique id").run()
    model(project, [(2, "a"), (2, "b")], "sink db t mode=append", "test unique id").run(status=1)
    assert held(db) == [(1, "a")]
    assert owed(project) == []


def test_appends_that_failed_arrive_later_in_order(project, db):
    annotations = ("materialize append", "sink db t mode=append")
    model(project, [(1, "a")], *annotations).run()
    refuse(db)
    model(project, [(3, "b")], *annotations).run(status=1)
    model(project, [(2, "c"), (2, "c")], *annotations).run(status=1)
    assert len(owed(project)) == 2
    project.cli("vacuum", "--older-than", "0s")
    admit(db)
    project.run()
    assert db.rows("select * from t order by rowid") == [(1, "a"), (3, "b"), (2, "c"), (2, "c")]
    assert owed(project) == []


def test_a_delivery_can_be_given_up(project, db):
    db.execute("create table t (id integer check (id > 0), v text)")
    annotations = ("materialize append", "sink db t mode=append")
    model(project, [(0, "bad")], *annotations).run(status=1)
    model(project, [(1, "good")], *annotations).run(status=1)
    project.cli("deliveries", "--skip", "nonsense", "--yes", status=2)
    project.cli("deliveries", "--skip", owed(project)[0]["delivery_key"], "--yes")
    project.run()
    assert held(db) == [(1, "good")]


def test_a_corrected_merge_takes_the_place_of_one_that_failed(project, db):
    sink = "sink db t mode=merge key=id"
    model(project, [(1, "a"), (2, "b"), (3, "c")], sink).run()
    result = model(project, [(1, "a"), (1, "again"), (2, "B")], sink).cli("run", status=1)
    assert "HW0570" in result.stderr
    model(project, [(1, "a"), (2, "B"), (4, "d")], sink).run()
    assert held(db) == [(1, "a"), (2, "B"), (4, "d")]
    statuses = project.rows("select status from _headwater.delivery_results order by all")
    assert statuses == [("delivered",), ("delivered",), ("superseded",)]


@pytest.mark.long
def test_keys_that_a_cast_makes_equal_are_refused(project, db):
    db.execute("create table t (id integer, v text)")
    sink = "sink db t mode=merge key=id cast=assign"
    model(project, [("1", "a")], sink).run()
    model(project, [("01", "b")], sink).run()
    assert held(db) == [(1, "b")]
    assert "HW0570" in model(project, [("01", "b"), ("1", "c")], sink).cli("run", status=1).stderr


def test_a_new_sink_and_a_dropped_destination_get_the_whole_table(project, db):
    model(project, [(1, "a")], "materialize merge key=id").run()
    annotations = ("materialize merge key=id", "sink db t mode=merge key=id", "sink db log mode=append")
    model(project, [(1, "a")], *annotations).run()
    assert held(db) == held(db, "log") == [(1, "a")]
    db.execute("drop table t")
    model(project, [(2, "b")], *annotations).run()
    assert held(db) == held(db, "log") == [(1, "a"), (2, "b")]


def test_nothing_is_doubled_by_a_refresh_a_rollback_or_a_rename(project, db):
    annotations = ("materialize append cursor=id", "sink db log mode=append", "sink db t mode=merge key=id")
    rows = [(1, "a"), (2, "b"), (3, "c"), (4, "d")]
    snapshot = model(project, rows[:1], *annotations).run()["main.m"]["snapshot"]
    model(project, rows[:2], *annotations).run()
    project.cli("rollback", "main.m", "--to", snapshot)
    model(project, rows[:3], *annotations).run()
    assert held(db) == held(db, "log") == rows[:3]

    db.execute("update t set v = 'spoilt'")
    project.run("--full-refresh")
    assert held(db) == held(db, "log") == rows[:3]

    project.write({"models/m.sql": None})
    model(project, rows, *annotations, "renamed_from main.m", name="renamed").run()
    assert held(db) == held(db, "log") == rows


def test_a_new_column_reaches_a_destination_that_gained_it(project, db):
    annotations = ("materialize append", "on_schema_change add", "sink db log mode=append")
    model(project, [(1, "a")], *annotations).run()
    refuse(db, "log")
    model(project, [(2, "b")], *annotations).run(status=1)
    admit(db)
    model(project, [(1, "a", 9)], *annotations, columns="id, v, w")
    assert "`w`" in project.errors()[0]["message"]
    db.execute("alter table log add column w integer")
    project.run()
    assert db.rows("select * from log order by rowid") == [(1, "a", None), (2, "b", None), (1, "a", 9)]


@pytest.mark.long
def test_a_target_without_sinks_catches_up_once_it_has_them(project, sqlite_file):
    def target(sinks):
        connect(project, sqlite_file, f"targets:\n  t: {{catalog: t.sqlite, data: t, sinks: {sinks}}}\n")

    annotations = ("materialize append", "sink db t mode=append")
    for number, sinks in enumerate(["true", "false", "false"]):
        target(sinks)
        model(project, [(number, "x")], *annotations).run("--target", "t")
    assert held(sqlite_file, columns="id") == [(0,)]
    target("true")
    project.run("--target", "t")
    assert held(sqlite_file, columns="id") == [(0,), (1,), (2,)]


@pytest.mark.long
def test_a_backfill_is_one_delivery(project, db):
    project.env = {"HEADWATER_NOW": "1767484800"}  # 2026-01-04
    query = "select date '2026-01-01' + i::integer as day, {} as v from range(3) t(i)"
    head = "-- @partitioned daily column=day start=2026-01-01\n-- @sink db t mode=merge key=day\n"
    project.write({"models/m.sql": head + query.format("i")}).run()
    project.write({"models/m.sql": head + query.format("i + 10")}).run("--from", "2026-01-02", "--to", "2026-01-02")
    assert held(db) == sorted(project.rows("select day::varchar, v from m"))
    assert ("2026-01-02", 11) in held(db)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 10))])
def test_sinks_follow_random_changes(project, db, seed):
    """Batches are of both sides of ten rows, below which DuckLake keeps them in its catalog."""
    draw = random.Random(seed)
    head = """-- @materialize manual
        -- @schema id INTEGER, v INTEGER
        -- @sink db t mode=merge key=id
        -- @sink db log mode=append
        """
    table, log, refusing = {}, [], False
    for step in range(8):
        before = dict(table)
        gone = draw.sample(range(60), draw.choice([1, 3, 30]))
        new = {key: draw.randrange(3) for key in draw.sample(range(60), draw.choice([1, 3, 30]))}
        brief = draw.choice(list(new))
        statements = f"""delete from m where id in {(*gone, *new)};
            insert into m values {", ".join(map(str, new.items()))};
            update m set v = v + {step} where id % 7 = {step};
            delete from m where id = {brief}"""
        table = {key: v for key, v in table.items() if key not in gone} | new
        table = {key: v + step * (key % 7 == step) for key, v in table.items() if key != brief}
        log += table.items() - before.items()
        if step > 0 and refusing != (step < 7 and draw.random() < 0.4):
            refusing = not refusing
            refuse(db) if refusing else admit(db)
        project.write({"models/m.sql": head + statements}).run(status=None if refusing else 0)
        assert held(db, "log") == sorted(log)
        assert refusing or held(db) == sorted(table.items())
        if draw.random() < 0.25:
            project.cli("vacuum", "--older-than", "0s")
