"""Odd cursor values, rows that arrive behind a cursor, and merges that delete."""

import json
import re

from databases import connect


def tables(project, rows, columns="id, t", **strategies):
    """Each keyword is a model with that strategy, over these rows."""
    query = f"from (values {rows}) given({columns})"
    files = {f"models/{name}.sql": f"-- @materialize {how}\nfrom src" for name, how in strategies.items()}
    return project.write({"models/src.sql": query} | files)


def ids(project, *names):
    lists = ", ".join(f"(select list(id order by id) from {name}) as c{i}" for i, name in enumerate(names))
    return list(project.rows(f"select {lists}")[0])


def left_out(nodes):
    warnings = {name: [d for d in node["diagnostics"] if d["code"] == "HW1504"] for name, node in nodes.items()}
    return {name: int(re.search(r": (\d+) rows? arrived", w[0]["message"])[1]) for name, w in warnings.items() if w}


ALL = {"plain": "append cursor=t", "keyed": "append cursor=t key=id", "merged": "merge key=id cursor=t"}


def test_values_that_mean_never_do_not_move_a_cursor(project):
    floats = {"floats": "append cursor=f overlap=0.5"}
    rows = "(1, timestamp 'infinity', 'nan'::double)"
    tables(project, rows, "id, t, f", **ALL, **floats).run()
    rows += ", (2, '2026-01-01', 1), (3, '9999-12-31', 'inf')"
    tables(project, rows, "id, t, f").run()
    rows += ", (4, '2026-01-02', 0.6), (5, 'infinity', 'nan')"
    assert left_out(tables(project, rows, "id, t, f").run()) == {}
    assert ids(project, *ALL, *floats) == [[1, 2, 3, 4, 5]] * 4


def test_text_that_spells_times_is_compared_as_times(project):
    rows = "(1, '2026-01-02T01:00:00+14:00')"
    latest = {"models/latest.sql": "-- @materialize merge key=k latest_by=t\nselect 0 as k, * from src"}
    tables(project.write(latest), rows, **ALL).run()
    rows += ", (2, '2026-01-01T11:30Z'), (3, '2026-01-01 07:00:00 -0500'), (4, '2026-01-02T02:00:00+16:00')"
    assert left_out(tables(project, rows).run()) == dict.fromkeys(["main.plain", "main.keyed", "main.merged"], 1)
    assert ids(project, *ALL, "latest") == [[1, 2, 3]] * 3 + [[3]]
    project.cli("verify", "main.latest")


def test_a_null_cursor_is_harmless_beside_a_key(project):
    keyed = {name: ALL[name] for name in ("keyed", "merged")}
    tables(project, "(1, null), (2, 2), (3, 3), (4, null)", **keyed).run()
    assert left_out(tables(project, "(1, 9), (2, null), (3, 3), (4, null), (5, null)").run()) == {}
    assert project.rows("from keyed order by id") == [(1, None), (2, 2), (3, 3), (4, None), (5, None)]
    assert project.rows("from merged order by id") == [(1, 9), (2, None), (3, 3), (4, None), (5, None)]


def test_options_must_fit_their_columns(project):
    wrong = {"a": "append cursor=t overlap=5", "b": "append cursor=id overlap=5m", "c": "merge key=id deleted_when=t"}
    errors = tables(project, "(1, date '2026-01-01')", **wrong).errors()
    assert [error["code"] for error in errors] == ["HW0113"] * 3
    assert "write a duration" in errors[0]["help"] and "overlap=1000" in errors[1]["help"]
    assert "needs a BOOLEAN" in errors[2]["message"]


def test_rows_behind_the_cursor_are_counted_until_an_overlap_takes_them_in(project):
    others = {"quiet": "append cursor=t late=ignore", "wide": "append cursor=t overlap=200"}
    tables(project, "(1, 10::utinyint), (2, 50)", **ALL, **others).run()
    nodes = tables(project, "(1, 10::utinyint), (2, 50), (3, 10), (4, 49), (5, 51)").run()
    assert left_out(nodes) == {"main.plain": 2, "main.keyed": 2, "main.merged": 2}
    assert nodes["main.merged"]["diagnostics"][0]["notes"] == ["the earliest is at 10"]
    assert "main.merged: 2 rows arrived behind the cursor `t`" in project.cli("status").stderr
    assert ids(project, *ALL, *others) == [[1, 2, 5]] * 4 + [[1, 2, 3, 4, 5]]

    wider = {name: f"{how} overlap=41" for name, how in ALL.items()}
    assert left_out(tables(project, "(1, 10::utinyint), (2, 50), (3, 10), (4, 49), (5, 51)", **wider).run()) == {}
    assert ids(project, *ALL) == [[1, 2, 3, 4, 5]] * 3
    assert "HW1504" not in project.cli("status").stderr

    # An input that trims its old rows has no late ones, and a key's later version can be late too.
    assert left_out(tables(project, "(2, 50::utinyint), (6, 200)").run()) == {}
    assert left_out(tables(project, "(2, 60::utinyint), (6, 200)").run()) == {"main.plain": 1, "main.merged": 1}


def test_a_row_that_commits_late_is_counted_or_caught(project, postgres):
    postgres.execute("create table t (id serial, v text); insert into t (v) values ('a')")
    strategies = {"narrow": "append cursor=id", "wide": "append cursor=id overlap=10"}
    lines = [f"  raw.{name}: {{connection: db, table: t, materialize: {how}}}\n" for name, how in strategies.items()]
    connect(project, postgres, "sources:\n" + "".join(lines))
    with postgres.connect() as slow, slow.transaction():
        slow.execute("insert into t (v) values ('slow')")
        postgres.execute("insert into t (v) values ('quick')")
        project.run()
    assert left_out(project.run()) == {"raw.narrow": 1}
    assert ids(project, "raw.narrow", "raw.wide") == [[1, 3], [1, 2, 3]]


def test_a_late_row_in_a_new_file_is_counted(project):
    source = "{connection: disk, path: '*.csv', load: new_files, materialize: append cursor=t}"
    settings = f"name: test\nconnections:\n  disk: {{connector: files, root: data}}\nsources:\n  raw.s: {source}\n"
    project.write({"headwater.yml": settings, "data/1.csv": "id,t\n1,1\n2,5\n"}).run()
    assert left_out(project.write({"data/2.csv": "id,t\n3,1\n4,6\n"}).run()) == {"raw.s": 1}


def test_a_merge_deletes_marked_keys_in_order(project):
    merges = {"log": "merge key=id cursor=t latest_by=t deleted_when=gone", "unmarked": "merge key=id latest_by=t"}
    rows = "(1, 1, false), (2, 2, null), (3, 3, false), (4, 4, true)"
    tables(project, rows, "id, t, gone", **merges).run()
    assert ids(project, *merges) == [[1, 2, 3], [1, 2, 3, 4]]
    rows += ", (1, 5, true), (2, 6, true), (2, 7, false)"
    marked = {"unmarked": "merge key=id latest_by=t deleted_when=gone"}
    assert left_out(tables(project, rows, "id, t, gone", **marked).run()) == {}
    assert ids(project, *merges) == [[2, 3]] * 2
    project.cli("verify")
    # A mark that does not move the cursor stays behind it, and one that is older than the stored row does not count.
    nodes = tables(project, "(3, 3, true), (2, 6, true)", "id, t, gone").run()
    assert left_out(nodes) == {"main.log": 1}
    assert ids(project, *merges) == [[2, 3], [2]]


def test_deletions_pass_from_a_source_through_a_model_to_merge_sinks(project, database):
    database.execute("create table t (id bigint, v bigint); insert into t values (1, 1), (null, 2), (3, 3), (4, 4)")
    source = {"connection": "db", "table": "t", "materialize": "merge key=id cursor=v deletes=remove"}
    connect(project, database, f"  disk: {{connector: files, root: out}}\nsources:\n  raw.t: {json.dumps(source)}\n")
    model = """
        -- @materialize merge key=id cursor=v deletes=remove deleted_when=gone
        -- @sink db twin mode=merge key=id
        -- @sink disk copy.parquet mode=merge key=id
        select *, v > 99 as gone from raw.t
    """
    project.write({"models/m.sql": model}).run()
    database.execute("delete from t where id is null or id = 4; update t set v = 100 where id = 1")
    database.execute("insert into t values (5, 5)")
    assert left_out(project.run()) == {}
    assert ids(project, "raw.t", "m") == [[1, 3, 5], [3, 5]]
    assert database.rows("select id from twin order by id") == [(3,), (5,)]
    assert ids(project, f"'{project.root}/out/copy.parquet'") == [[3, 5]]
