"""`@materialize incremental`, by example. test_incremental_model.py has the generated cases."""

from stock_reader import attached, read

INCREMENTAL = "-- @materialize incremental\n"


def orders(project, *rows):
    return project.write({"seeds/s.csv": "id,k,v\n" + "".join(f"{row}\n" for row in rows)})


def maintained(nodes, name):
    maintenance = nodes[f"main.{name}"]["maintenance"]
    return maintenance["how"], maintenance["rows_removed"], maintenance["rows_added"]


def test_a_chain_writes_what_differs_and_stops_where_nothing_does(project):
    project.write(
        {
            "headwater.yml": "name: test\nconnections: {out: {connector: sqlite, path: out.db}}\n",
            "models/top.sql": INCREMENTAL
            + "-- @test expression top < 100\n-- @sink out top mode=merge key=k\n"
            + "select main.s.k, max(v) as top from main.s group by all",
            "models/next.sql": INCREMENTAL + "select k, top * 2 as twice from top",
        }
    )
    first = orders(project, "1,a,5", "2,b,7", "3,c,9", "4,,1").run()
    assert first["main.top"]["maintenance"] == {
        "how": "full",
        "reason": "because it has not been built under this name",
        "rows_removed": 0,
        "rows_added": 4,
    }

    orders(project, "1,a,5", "2,a,7", "3,c,9", "4,,2")
    planned = {node["name"]: node for node in project.json("run", "--dry-run")["nodes"]}
    assert planned["main.top"]["maintenance"] == {"how": "slice", "reason": ""}
    nodes = project.run()
    assert maintained(nodes, "top") == maintained(nodes, "next") == ("slice", 3, 2)
    assert nodes["main.top"]["sinks"][0]["rows"] <= 3
    assert read(project, "from next order by k") == [("a", 14), ("c", 18), (None, 4)]

    said = orders(project, "1,a,6", "2,a,7", "3,c,9", "4,,2").cli("run").stderr
    assert "main.top (a slice: 0 rows added, 0 removed" in said and "main.next" not in said

    assert orders(project, "1,a,600").run(status=1)["main.next"]["status"] == "blocked"
    assert read(project, "from top order by k") == [("a", 7), ("c", 9), (None, 2)]
    assert maintained(orders(project, "1,a,7", "5,d,1").run(), "top") == ("slice", 2, 1)

    project.cli("rollback", "main.top", "--to", first["main.top"]["snapshot"], "--yes")
    assert "rollback" in project.run()["main.top"]["maintenance"]["reason"]
    assert read(project, "from next order by k") == [("a", 14), ("d", 2)]


def test_what_is_unproven_is_computed_in_full_and_check_says_where(project):
    never = {
        "limited": ("select id, v from s\norder by v desc limit 2", "LIMIT", 3),
        "total": ("select sum(v) as total from s", "no GROUP BY", 1),
        "running": ("select id,\nsum(v) over (order by id) as total from s", "no PARTITION BY", 3),
        "clock": ("from s where now() > '2000-01-01'", "clock", 1),
        "recursion": (
            "with recursive r(n) as (select id from s union select n - 1 from r where n > 0) from r",
            "recursive",
            2,
        ),
        "staged": ("create temp table t as from s;\nfrom t", "statements before", 2),
        "file": ("from read_csv('seeds/s.csv')", "file", 1),
        "ties": ("select v from s qualify row_number() over (partition by k) = 1", "PARTITION BY", 2),
    }
    project.write({f"models/{name}.sql": INCREMENTAL + sql for name, (sql, _, _) in never.items()})
    project.write(
        {
            "seeds/rate.csv": "r\n2\n",
            "models/scaled.sql": INCREMENTAL + "select id, v * (select max(r) from rate) as v from s",
        }
    )
    notes = {
        note["message"].split()[0]: note for note in orders(project, "1,a,5", "2,b,7").json("check")["diagnostics"]
    }
    for name, (_, construct, line) in never.items():
        note = notes[f"main.{name}"]
        assert "never be sliced" in note["message"] and construct in note["message"] and note["line"] == line, note
    assert "in full when main.rate changes" in notes["main.scaled"]["message"]

    project.run()
    nodes = orders(project, "1,a,5", "2,b,7", "3,c,6").run()
    assert {nodes[f"main.{name}"]["maintenance"]["how"] for name in never} == {"full"}
    assert maintained(nodes, "limited") == ("full", 1, 1) and maintained(nodes, "scaled") == ("slice", 0, 1)
    assert maintained(project.write({"seeds/rate.csv": "r\n3\n"}).run(), "scaled") == ("full", 3, 3)
    assert {table["agrees"] for table in project.json("verify")["tables"]} == {True, None}


def test_changes_that_the_feed_does_not_show(project):
    project.write(
        {
            "models/o.sql": "-- @materialize merge key=id\nselect id, k, v * 0e0 as zero from s",
            "models/v.sql": "-- @materialize view\nselect id, k, zero from o",
            "models/m.sql": INCREMENTAL + "select id, k, zero::varchar as sign from v",
        }
    )
    orders(project, "1,a,5", "2,b,7").run()
    with attached(project, write=True) as lake:
        lake.execute("update o set zero = -zero where id = 1")
    assert maintained(project.run("m"), "m") == ("slice", 1, 1)
    assert read(project, "select sign from m order by id") == [("-0.0",), ("0.0",)]

    with attached(project, write=True) as lake:
        lake.execute("alter table o drop column k; alter table o add column k varchar")
    project.run("m")
    assert read(project, "select k from m") == [(None,), (None,)]

    project.write({"models/v.sql": "-- @materialize view\nselect id + 1 as id, k, zero from o"})
    assert project.run()["main.m"]["maintenance"]["how"] == "full"
    assert read(project, "select id, k from m order by id") == [(2, "a"), (3, "b")]

    orders(project, "1,a,5", "2,c,7").run("+o")
    project.cli("vacuum", "--older-than", "0s")
    assert "expired" in project.run()["main.m"]["maintenance"]["reason"]
    assert "atomic" in orders(project, "1,d,5").run("--atomic")["main.m"]["maintenance"]["reason"]
    assert read(project, "select id, k from m order by id") == [(2, "d"), (3, "c")]


def test_a_large_change_is_computed_in_full(project):
    rows = "select i as id, i % 1000 as k, i + (i < {})::int as v from range(300000) r(i)"
    project.write({"models/s.sql": rows.format(0), "models/m.sql": INCREMENTAL + "from s"}).run()
    assert maintained(project.write({"models/s.sql": rows.format(10)}).run(), "m") == ("slice", 10, 10)
    assert "too much" in project.write({"models/s.sql": rows.format(200000)}).run()["main.m"]["maintenance"]["reason"]
    project.cli("verify", "m")
