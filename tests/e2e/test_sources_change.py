"""Sources change: types widen, columns get new names, and files are corrected."""

import pytest
from file_sources import failure, parquet, source, table, types


def feed(project, pattern, options=""):
    return source(project, f"path: '{pattern}', load: new_files, {options}")


def test_csv_follows_every_lossless_change_and_so_does_a_model_after_it(project):
    feed(project, "*.csv", "on_schema_change: add").write(
        {
            "data/1.csv": "id,places,whole,blank,day,float,zip\n1,5.5,7,,2026-01-31,0.25,01067\n",
            "models/staged.sql": "-- @materialize view\nfrom raw.t",
            "models/kept.sql": "-- @materialize merge key=id\n-- @on_schema_change add\nfrom staged",
        }
    ).run()
    second = "id,places,whole,blank,day,float,zip\n2,3.75,0.5,9,2026-02-01 08:00,0.30000000000000004,10115\n"
    project.write({"data/2.csv": second}).run()
    assert types(project) == (
        "id BIGINT, places DECIMAL(18,2), whole DECIMAL(18,1), blank BIGINT, day TIMESTAMP, float DOUBLE, zip VARCHAR"
    )
    expected = [
        ("1", "5.50", "7.0", None, "2026-01-31 00:00:00", "0.25", "01067"),
        ("2", "3.75", "0.5", "9", "2026-02-01 08:00:00", "0.30000000000000004", "10115"),
    ]
    assert table(project) == table(project, "kept") == expected


def test_a_time_gains_nanoseconds_only_where_every_stored_one_can(project):
    for name, first in (("old", "1500-01-01 00:00"), ("new", "2026-01-31 08:00")):
        project.write({f"data/{name}/1.csv": f"t\n{first}\n"})
    entry = "{{connection: c, path: {}, load: new_files, on_schema_change: add}}"
    settings = "name: test\nconnections: {c: {connector: files, root: data}}\nsources:\n"
    settings += "".join(f"  raw.{name}: {entry.format(name)}\n" for name in ("old", "new"))
    project.write({"headwater.yml": settings}).run()
    project.write({f"data/{name}/2.csv": "t\n2026-02-01 08:00:00.123456789\n" for name in ("old", "new")})
    assert "`t` is TIMESTAMP_NS" in failure(project)
    assert table(project, "raw.new") == [("2026-01-31 08:00:00",), ("2026-02-01 08:00:00.123456789",)]
    assert table(project, "raw.old") == [("1500-01-01 00:00:00",)]


def test_json_follows_structs_lists_and_numbers_but_never_rounds(project):
    first = '{"id": 9007199254740993, "n": 1, "o": {"a": 1, "b": null}, "l": [], "none": null, "e": {}}'
    feed(project, "*.jsonl", "on_schema_change: sync").write({"data/1.jsonl": first}).run()
    second = '{"id": 2, "n": 1.5, "o": {"c": "x", "b": [2], "a": 0.5}, "l": [{"k": 1}], "none": "2026-01-31"}'
    project.write({"data/2.jsonl": second}).run()
    project.write({"data/3.jsonl": '{"id": 3, "o": {"b": [], "c": null}, "l": []}', "data/4.jsonl": ""}).run()
    assert project.rows("select id::varchar, n, o, l, none + 1 from raw.t order by id") == [
        ("2", 1.5, {"a": 0.5, "b": [2], "c": "x"}, [{"k": 1}], "2026-02-01"),
        ("3", None, {"a": None, "b": [], "c": None}, [], None),
        ("9007199254740993", 1, {"a": 1, "b": None, "c": None}, [], None),
    ]
    assert "`id` is DOUBLE" in failure(project.write({"data/5.jsonl": '{"id": 0.5}'}))


@pytest.mark.parametrize("together", [False, True])
def test_parquet_follows_lossless_changes_between_loads_and_within_one(project, together):
    feed(project, "*.parquet", "on_schema_change: add")
    parquet(project, "data/1.parquet", "select 1 id, 123.5::decimal(4,1) d, {a: 1, b: 'x'} o, null v, [] l")
    if not together:
        project.run()
    parquet(project, "data/2.parquet", "select 2 id, 1.25::decimal(4,2) d, {b: 'y', c: 1, a: 2.5} o, 'z' v, ['w'] l")
    project.run()
    parquet(project, "data/3.parquet", "select 3 id, 7 d, {b: 'z'} o, null v, [] l")
    project.run()
    assert project.rows("select d::varchar, o.a::varchar, o.b, o.c, v, l from raw.t order by id") == [
        ("123.50", "1.0", "x", None, None, []),
        ("1.25", "2.5", "y", 1, "z", ["w"]),
        ("7.00", None, "z", None, None, []),
    ]


def test_a_database_widens_and_renames(project, postgres):
    def configure(more=""):
        options = "table: public.t, materialize: append cursor=id, on_schema_change: add" + more
        return source(project, options, postgres.yaml())

    postgres.execute(
        "create table t (id int, d numeric(4,1), n int, amount int); insert into t values (1, 123.5, 7, 5)"
    )
    configure().write({"models/m.sql": "select sum(amount) as total from raw.t"}).run()
    postgres.execute(
        "delete from t; alter table t alter d type numeric(4,2), alter n type numeric(6,2), alter id type bigint;"
        "alter table t rename amount to due; insert into t values (2, 1.25, 0.5, 6)"
    )
    assert "`amount` is gone from the source of raw.t, and seems to be called `due` now" in failure(project)
    configure(", allow_missing_columns: true").cli("run", "--dry-run")
    configure(", renamed_column: amount -> due").write({"models/m.sql": "select sum(due) as total from raw.t"}).run()
    assert table(project) == [("1", "123.50", "7.00", "5"), ("2", "1.25", "0.50", "6")]


def test_later_files_are_read_as_earlier_ones_were_written(project):
    feed(project, "*.csv", "on_schema_change: add").write({"data/0.csv": "day;price\n"}).run()
    project.write({"data/1.csv": "day;price\n31/01/2026;1.234,50\n"}).run()
    project.write({"data/2.csv": "day;price\n01/02/2026;1.234\n", "data/3.csv": "day;price\n"}).run()
    assert table(project) == [("2026-01-31", "1234.50"), ("2026-02-01", "1234.00")]


@pytest.mark.parametrize(("path", "full", "empty"), [("t.csv", "n\n1\n", "n\n"), ("t.json", '[{"n": 1}]', "[]")])
def test_an_export_with_no_rows_keeps_its_types(project, path, full, empty):
    source(project, f"path: {path}").write({f"data/{path}": full, "models/m.sql": "select sum(n) from raw.t"}).run()
    project.write({f"data/{path}": empty}).run()
    assert (types(project), table(project)) == ("n BIGINT", [])


@pytest.mark.parametrize("together", [False, True])
def test_a_renamed_column_fails_its_readers_until_the_rename_is_stated(project, together):
    files = {"data/1.csv": "id,amount\n1,5\n", "models/m.sql": "select id, amount from raw.t"}
    feed(project, "*.csv", "on_schema_change: add").write(files)
    if not together:
        project.run()
    said = failure(project.write({"data/2.csv": "id,note,amount_due\n2,x,6.5\n"}))
    assert "error[HW1402]" in said and "`renamed_column: amount -> amount_due`" in said and "main.m" in said

    feed(project, "*.csv", "on_schema_change: add, renamed_column: {amount: amount_due}")
    project.write({"models/m.sql": "select id, amount_due from raw.t"}).run()
    project.write({"data/3.csv": "id,note,amount\n3,y,7\n"}).run()
    assert table(project, "m") == [("1", "5.0"), ("2", "6.5"), ("3", "7.0")]


def test_a_renamed_key_keeps_its_rows_its_history_and_its_sink(project):
    def model(header, query):
        return project.write({"models/t.sql": f"-- @on_logic_change fail\n-- @materialize {header}\n{query}"})

    project.write({"headwater.yml": "name: test\nconnections: {out: {connector: files, root: out}}"})
    sink = "\n-- @sink out t.csv mode=replace"
    model("scd2 key=id" + sink, "select id, v from s").write({"seeds/s.csv": "id,v\n1,a\n2,b\n"})
    before = project.run()["main.t"]["snapshot"]
    header = "scd2 key=k\n-- @renamed_column id -> k\n-- @renamed_column v -> {}" + sink
    assert "HW1404" in [e["code"] for e in model(header.format("ww"), "select id as k, v as w from s").errors()]
    model(header.format("w"), "select id as k, v as w from s").write({"seeds/s.csv": "id,v\n1,c\n2,b\n"}).run()
    history = "select k, w, is_current from t order by all"
    assert project.rows(history) == [(1, "a", False), (1, "c", True), (2, "b", True)]
    assert project.rows("select w from t_current order by k") == [("c",), ("b",)]
    assert (project.root / "out/t.csv").read_text().startswith("k,w,")
    assert project.run()["main.t"]["status"] == "skipped"
    project.cli("rollback", "t", "--to", before)
    assert project.rows("select v from t order by id") == [("a",), ("b",)]


def test_a_rename_that_is_stated_late_joins_the_two_columns(project):
    options = "on_schema_change: add"
    feed(project, "*.csv", options).write({"data/1.csv": "id,v\n1,5\n"}).run()
    assert "warning[HW1402]" in project.write({"data/2.csv": "id,w\n2,6\n"}).cli("run").stderr
    feed(project, "*.csv", options + ", renamed_column: v -> w").run()
    assert (types(project), table(project)) == ("id BIGINT, w BIGINT", [("1", "5"), ("2", "6")])


@pytest.mark.parametrize("columns", ["", ", columns: {id: BIGINT, v: 'DECIMAL(18,1)'}"])
def test_a_corrected_file_replaces_its_rows_and_no_others(project, columns):
    rows = "select id, v::double from raw.t order by id"
    feed(project, "*.csv", "on_schema_change: add" + columns)
    project.write({"data/1.csv": "id,v\n1,5\n2,6\n", "data/2.csv": "id,v\n3,7\n"}).run()
    # These rows were loaded without `_file`.
    feed(project, "*.csv", "on_schema_change: add, changed_files: replace" + columns)
    assert "cannot be told" in failure(project.write({"data/1.csv": "id,v\n1,50\n", "data/2.csv": None}))
    project.write({"data/2.csv": "id,v\n3,7\n"}).run()
    assert project.rows(rows) == [(1, 50), (3, 7)]

    project.write(
        {"data/1.csv": "id,v\n1,0.5\n4,8\n", "data/2.csv": None, "models/n.sql": "select count(*) from raw.t"}
    )
    project.run()
    assert project.rows(rows) == [(1, 0.5), (3, 7), (4, 8)]
    project.write({"data/1.csv": "id,v\n"}).run()
    assert project.rows(rows) == [(3, 7)] and project.rows("from n") == [(1,)]
    assert project.run()["raw.t"]["status"] == "skipped"


def test_every_strategy_that_keeps_rows_takes_a_rename(project):
    strategies = {
        "merged": "materialize merge key={id} cursor={day}",
        "windowed": "partitioned monthly column={day} start=2026-01-01",
        "dynamic": "partitioned dynamic column={day}",
        "old": "materialize append cursor={id}",
    }
    project.env["HEADWATER_NOW"] = "1770000000"  # 2 February 2026
    project.write({f"models/{n}.sql": f"-- @{how}\nfrom s".format(id="id", day="day") for n, how in strategies.items()})
    project.write({"seeds/s.csv": "id,day\n1,2026-01-31\n"}).run()

    strategies["new"] = strategies.pop("old") + "\n-- @renamed_from main.old"
    model = "-- @{}\n-- @renamed_column id -> k, day -> d\nselect id as k, day as d from s"
    project.write({f"models/{n}.sql": model.format(how.format(id="k", day="d")) for n, how in strategies.items()})
    project.write({"seeds/s.csv": "id,day\n2,2026-02-01\n", "models/old.sql": None}).run()
    everything = " union all ".join(f"select '{name}' as t, k, d from {name}" for name in strategies)
    assert project.rows(f"select k, d, count(*) from ({everything}) group by all order by k") == [
        (1, "2026-01-31", 4),
        (2, "2026-02-01", 4),
    ]
