"""Personal data leaves every table, snapshot and file, and stays out."""

import shutil
import time
from datetime import UTC, datetime, timedelta

from databases import connect
from harness import stock_duckdb
from stock_reader import built, read, set_clock

GONE = "zz-gone"
SOURCES = """  in: {connector: files, root: in}
sources:
  raw.people: {connection: in, path: people.csv}
  raw.orders: {connection: in, path: "orders*.csv", load: new_files}
"""
JOINED = "from raw.orders o left join people p on p.person = o.buyer"
MODELS = {
    "people": "-- @materialize view\nselect id as person, email, country from raw.people",
    "emails": "-- @test unique email\nselect person, email from people",
    "countries": "select country, max(email) as last, count(*) as n from people group by all",
    "history": "-- @materialize scd2 key=person\nfrom people",
    "log": "-- @materialize append\n-- @sink db log mode=append\nselect person, email from people",
    "shouted": "-- @materialize append key=loud\nselect upper(email) as loud from people",
    "receipts": f"-- @materialize merge key=id cursor=id\nselect o.id, p.email {JOINED}",
    "lines": f"-- @materialize append cursor=id\nselect o.id, p.email {JOINED}",
    "daily": "-- @partitioned daily column=day start=2026-01-01\n"
    f"select day, count(p.email) as known, max(p.email) as last {JOINED} "
    "where day >= $partition_start and day < $partition_end group by all",
}


def people(*more):
    return {"in/people.csv": "id,email,country\n1,ann@example.com,se\n" + "".join(f"{row}\n" for row in more)}


def holding(text, files):
    """The files that hold `text` in any case, as bytes or in a decoded value of Parquet."""
    duck = stock_duckdb()

    def content(file):
        decoded = None
        if file.suffix == ".parquet":
            decoded = duck.execute("select t::varchar from read_parquet(?) t", [str(file)]).fetchall()
        return (file.read_bytes() + str(decoded).encode()).lower()

    return [file for file in files if file.is_file() and text.encode() in content(file)]


def stored_files(project):
    return [*(project.root / "lake").rglob("*"), *(project.root / ".headwater").rglob("*")]


def test_an_erased_person_is_in_no_stored_byte_and_does_not_come_back(project, sqlite_file):
    connect(project, sqlite_file, SOURCES).write({f"models/{name}.sql": text for name, text in MODELS.items()})
    set_clock(project, "2026-01-02T12:00")
    project.write({"in/orders1.csv": "id,buyer,day\n10,1,2026-01-01\n11,2,2026-01-01\n12,2,2026-01-02\n"})
    project.write(people(f"2,{GONE}@example.com,se")).run()
    # The test's failure quotes the address.
    project.write(people(f"2,{GONE}@example.com,se", f"2,{GONE}@example.com,no")).run("+emails", status=1)
    project.write(people(f"2,{GONE}@example.com,no")).run()
    found = {file.name for file in holding(GONE, stored_files(project))}
    assert "catalog.sqlite" in found and len(found) > 10

    refused = project.cli("erase", "raw.people.id", 2, status=1)
    assert "main.history" in refused.stdout and "--yes" in refused.stderr
    assert {file.name for file in holding(GONE, stored_files(project))} == found
    done = project.json("erase", "raw.people.id", 2, "--yes")
    assert holding(GONE, stored_files(project)) == []
    assert {table["name"] for table in done["tables"]} == {"raw.people", *(f"main.{m}" for m in MODELS)} - {
        "main.people"
    }
    assert {("source", "raw.people"), ("sink", "db log")} < {(p["kind"], p["name"]) for p in done["out_of_reach"]}

    ann = "ann@example.com"
    expected = {
        "from emails": [(1, ann)],
        "from countries": [("se", ann, 1)],
        "select person, is_current from history": [(1, True)],
        "from history_current select email": [(ann,)],
        "from log": [(1, ann)] * 2,
        "from shouted": [(ann.upper(),)],
        "from receipts": [(10, ann), (11, None), (12, None)],
        "select id, email from lines": [(10, ann), (11, None), (12, None)],
        "select day(day), known, last from daily": [(1, 1, ann), (2, 0, None)],
    }
    assert {query: read(project, f"{query} order by all") for query in expected} == expected
    sent = sqlite_file.rows("select * from log")
    assert built(project.run()) == set() and sqlite_file.rows("select * from log") == sent

    project.write(people(f"2,{GONE}@example.com,no", "3,bo@example.com,no")).run("--full-refresh")
    assert read(project, "select person from emails order by 1") == [(1,), (3,)]
    assert sqlite_file.rows("select * from log")[len(sent) :] == [(3, "bo@example.com")]
    assert holding(GONE, stored_files(project)) == []
    project.cli("verify", "--files")

    project.cli("erase", "raw.people.id", 2, "--allow")
    project.run("raw.people", "--force")
    assert read(project, "select count(*) from raw.people") == [(3,)]


def test_what_cannot_be_erased_is_refused_or_listed(project, sqlite_file):
    sqlite_file.execute(f"create table t (id integer, email text); insert into t values (1, 'a'), (2, '{GONE}')")
    connect(project, sqlite_file, "sources:\n  raw.t: {connection: db, table: t}\n")
    script = "# @reads raw.t\n# @schema id BIGINT, email VARCHAR\ndef model(inputs):\n    return inputs['raw.t']\n"
    models = {"models/v.sql": "-- @materialize view\nfrom raw.t", "models/old.sql": "from v", "models/p.py": script}
    project.write(models | {"models/m.sql": "from raw.t"}).run()
    project.write({"models/old.sql": None, "models/m.sql": "from raw.t where id > 0"})
    refusals = {
        "raw.t.id 1.5": "not a value of `id`",
        "raw.t.idd 2": "did you mean `id`",
        "main.v.id 2": "is a view",
        "raw.t.id 2": "main.m has changed",
    }
    for arguments, said in refusals.items():
        assert said in project.cli("erase", *arguments.split(), "--yes", status=1).stderr

    project.write({"models/m.sql": "from raw.t"})
    listed = {(p["kind"], p["name"]) for p in project.json("erase", "raw.t.id", 2, "--yes")["out_of_reach"]}
    assert {("model", "main.p"), ("table", "main.old")} < listed
    assert {file.parent.name for file in holding(GONE, stored_files(project))} - {"lake"} == {"p", "old"}
    assert "main.p" in built(project.run())
    project.cli("erase", "main.old.email", GONE, "--yes")
    assert holding(GONE, stored_files(project)) == []


def test_it_reaches_a_postgres_catalog_and_s3(project, postgres, s3, tmp_path):
    project.env |= {"HEADWATER_TARGET": "prod", "CATALOG": postgres.url}
    target = '{catalog: "${CATALOG}", data: {connection: store, path: lake}}'
    project.write({"headwater.yml": f"name: t\nconnections:\n  store: {s3.yaml()}\ntargets:\n  prod: {target}\n"})
    project.write({"seeds/s.csv": f"id,email\n1,a\n2,{GONE}\n", "models/m.sql": "-- @materialize merge key=id\nfrom s"})
    project.run()
    project.write({"models/bad.sql": "-- @test expression email < 'b'\nfrom s"}).run(status=1)

    def everything():
        """The objects, and the files in which the server keeps the catalog's tables."""
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for key in s3.list():
            (folder / key.replace("/", "_")).write_bytes(s3.get(key))
        postgres.execute("checkpoint")
        tables = "select oid, pg_read_binary_file(pg_relation_filepath(oid)) from pg_class"
        for oid, content in postgres.rows(f"{tables} where relnamespace = 'public'::regnamespace and relkind = 'r'"):
            (folder / f"{oid}.table").write_bytes(content)
        return list(folder.iterdir())

    assert {file.suffix for file in holding(GONE, everything())} == {".parquet", ".table"}
    project.cli("erase", "main.s.email", GONE, "--yes")
    assert holding(GONE, everything()) == []
    assert project.rows("from m") == [(1, "a")]


def test_rows_older_than_keep_leave_and_are_not_loaded_again(project):
    files = "{connector: files, root: in}"
    source = "{connection: in, path: '*.csv', materialize: merge key=id, keep: 10d column=day}"
    project.write(
        {
            "headwater.yml": f"name: t\nconnections:\n  in: {files}\nsources:\n  raw.s: {source}\n",
            "in/1.csv": "id,day\n1,2025-12-01\n2,2026-01-01\n3,2026-01-08\n4,\n",
            "models/ids.sql": "select list(id order by id) as ids from raw.s",
            "models/bad.sql": "-- @keep 1d column=id\nfrom raw.s",
            "models/view.sql": "-- @materialize view\n-- @keep 1d column=day\nfrom raw.s",
        }
    )
    said = " ".join(error["message"] for error in project.errors())
    assert "`id` is BIGINT" in said and "`view`" in said
    project.write({"models/bad.sql": None, "models/view.sql": None})
    for day, arguments, expected in (("09", [], [2, 3, 4]), ("12", [], [3, 4]), ("12", ["--force"], [3, 4])):
        set_clock(project, f"2026-01-{day}")
        project.run(*arguments)
        assert read(project, "from ids") == [(expected,)]
    writes = project.json("snapshots", "raw.s")["snapshots"]
    assert [(w["operation"], w["rows_total"]) for w in writes] == [("update", 2), ("expire", 2), ("replace", 3)]


def test_an_erasure_leaves_other_rows_alone_where_a_table_is_behind(project):
    models = {
        "models/mid.sql": "from s",
        "models/history.sql": "-- @materialize scd2 key=id deletes=close\nfrom mid",
        "models/log.sql": "-- @materialize append\nfrom mid",
    }
    project.write(models | {"seeds/s.csv": "id,v\n1,a\n2,b\n3,c\n"}).run()
    project.write({"seeds/s.csv": "id,v\n1,new\n2,b\n"}).run("s")
    assert "main.mid is behind main.s" in project.cli("erase", "main.s.id", 2, "--yes", status=1).stderr
    project.run("mid")
    project.cli("erase", "main.s.id", 2, "--yes")
    project.run()
    for table in ("history", "log"):
        assert read(project, f"select id, v from {table} order by all") == [(1, "a"), (1, "new"), (3, "c")]


def test_an_erasure_leaves_alone_the_rows_that_only_the_clock_has_taken_from_an_input(project):
    due = (datetime.now(UTC) + timedelta(seconds=8)).replace(microsecond=0)
    models = {
        "models/open.sql": "select id from s where id > 1 or now() < due",
        "models/log.sql": "-- @materialize append\nfrom open",
    }
    project.write(models | {"seeds/s.csv": "id,due\n" + "".join(f"{i},{due.isoformat()}\n" for i in (1, 2, 3))}).run()
    before = read(project, "from log order by id")
    time.sleep(max(0, due.timestamp() - time.time()))
    project.cli("erase", "main.s.id", 2, "--yes")
    assert read(project, "from log order by id") == [row for row in before if row != (2,)]


def test_the_rows_of_an_erasure_that_was_cut_short_are_not_taken_for_trimmed_history(project):
    set_clock(project, "2026-01-05 12:00:00")
    rows = "id,day\n1,2026-01-01\n2,2026-01-01\n3,2026-01-01\n4,2026-01-04\n"
    model = "-- @partitioned daily column=day start=2026-01-01 late=rebuild\nfrom s"
    project.write({"seeds/s.csv": rows, "models/daily.sql": model}).run()
    rows += "5,2026-01-04\n"
    project.write({"seeds/s.csv": rows}).run()
    # A loop of links stops it after its commit, while the older snapshots are still there.
    shutil.rmtree(project.root / ".headwater/retry")
    (project.root / ".headwater/retry").symlink_to("retry")
    project.cli("erase", "main.s.id", 1, 2, "--yes", status=1)
    (project.root / ".headwater/retry").unlink()
    project.write({"seeds/s.csv": rows + "6,2026-01-01\n"}).run()
    assert read(project, "select id from daily order by id") == [(3,), (4,), (5,), (6,)]
