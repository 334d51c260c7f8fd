"""The `files` connector as a sink, on this machine and on S3."""

import datetime
import gzip
import json

import openpyxl
import pytest
from harness import stock_duckdb


class Folder:
    """A local root with the methods of a bucket."""

    def __init__(self, root):
        self.root = root
        self.url = str(root)

    def yaml(self):
        return json.dumps({"connector": "files", "root": self.url})

    def put(self, key, content):
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        (self.root / key).write_text(content)

    def get(self, key):
        return (self.root / key).read_bytes()

    def delete(self, key):
        (self.root / key).unlink()

    def list(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file())


@pytest.fixture
def folder(project):
    return Folder(project.root / "out")


@pytest.fixture(params=["folder", "s3"])
def store(request):
    return request.getfixturevalue(request.param)


def model(project, store, sink, query, strategy="table"):
    return project.write(
        {
            "headwater.yml": f"name: test\nconnections:\n  out: {store.yaml()}\n",
            "models/m.sql": f"-- @materialize {strategy}\n-- @sink out {sink}\n{query}\n",
        }
    )


def delivered(store, pattern):
    connection = stock_duckdb("httpfs")
    if not isinstance(store, Folder):
        connection.execute(store.duckdb_secret())
    return connection.sql(
        f"from read_parquet('{store.url}/{pattern}', hive_partitioning = false) order by all"
    ).fetchall()


def test_a_file_is_written_in_the_format_of_its_extension(project, store):
    names = ["t.csv", "t.tsv.gz", "t.json", "t.jsonl", "t.parquet"]
    sinks = "\n-- @sink out ".join(f"reports/{name} mode=replace" for name in names)
    model(project, store, sinks, "select 9007199254740993::hugeint as n, '' as empty, null::varchar as absent").run()
    assert store.list() == sorted(f"reports/{name}" for name in names)
    assert store.get("reports/t.csv") == b'n,empty,absent\n9007199254740993,"",\n'
    assert gzip.decompress(store.get("reports/t.tsv.gz")).startswith(b"n\tempty\tabsent\n")
    row = {"n": 9007199254740993, "empty": "", "absent": None}
    assert json.loads(store.get("reports/t.json")) == [row]
    assert json.loads(store.get("reports/t.jsonl")) == row
    assert delivered(store, "reports/t.parquet") == [(9007199254740993, "", None)]


def test_a_file_too_large_to_keep_its_order_has_each_row_once(project, folder):
    names = ["t.csv.gz", "t.json", "t.parquet"]
    sinks = "\n-- @sink out ".join(f"{name} mode=replace" for name in names)
    model(project, folder, sinks, "select i from range(1000001) r(i)").run()
    for name in names:
        summary = stock_duckdb().sql(f"select count(*), count(distinct i), max(i) from '{folder.url}/{name}'")
        assert summary.fetchall() == [(1000001, 1000001, 1000000)]


def test_a_file_of_several_parts_reaches_s3_whole(project, s3):
    query = "select i, hash(i) as a, hash(-i) as b from range(1000000) r(i)"
    model(project, s3, "t.parquet mode=replace", query).run()
    (project.root / "t.parquet").write_bytes(s3.get("t.parquet"))
    assert (project.root / "t.parquet").stat().st_size > 16 << 20
    assert stock_duckdb().sql(f"{query} except all from '{project.root}/t.parquet'").fetchall() == []


def test_a_small_file_keeps_the_order_of_its_query(project, folder):
    model(project, folder, "t.csv mode=replace", "select i from range(122880) r(i) order by i desc").run()
    assert folder.get("t.csv").split()[1:] == [b"%d" % i for i in reversed(range(122880))]


def test_a_replace_removes_its_old_partitions_and_nothing_else(project, store):
    sink = "t mode=replace partition_by=k"
    model(project, store, sink, "select unnest(['a', 'b']) as k, 1 as v").run()
    model(project, store, sink, "select unnest(['b', 'c']) as k, 2 as v").run()
    assert store.list() == ["t/k=b/part-0.parquet", "t/k=c/part-0.parquet"]
    store.put("t/README.txt", "mine")
    model(project, store, sink, "select 'c' as k, 3 as v").run()
    assert store.list() == ["t/README.txt", "t/k=c/part-0.parquet"]
    assert delivered(store, "t/**/*.parquet") == [("c", 3)]
    model(project, store, sink, "select 'c' as k, 3 as v where false").run()
    assert delivered(store, "t/**/*.parquet") == []


def test_a_value_cannot_steer_a_path(project, store):
    values = ["../../up", "/abs", "..", "", "a b%2F\\", "NULL", "é*"]
    query = f"select unnest([{', '.join(f'$${v}$$' for v in values)}, null]) as k"
    model(project, store, "t mode=replace partition_by=k", query).run()
    assert all(path.startswith("t/k=") and path.count("/") == 2 for path in store.list())
    assert delivered(store, "t/*/*.parquet") == [(value,) for value in [*sorted(values), None]]


def test_calendar_tokens_lay_out_folders_in_the_projects_zone(project, folder):
    sinks = (
        "e/{yyyy}/{MM}/{dd} mode=replace partition_by=ts\n-- @sink out m/{yyyy}-{MM}.csv mode=replace partition_by=ts"
    )
    model(project, folder, sinks, "select unnest(['2026-01-31 23:30:00Z', '2026-01-05 08:00:00Z'])::timestamptz as ts")
    with (project.root / "headwater.yml").open("a") as config:
        config.write("timezone: Europe/Berlin\n")
    project.run()
    before = ["e/2026/01/05/part-0.parquet", "e/2026/02/01/part-0.parquet", "m/2026-01.csv", "m/2026-02.csv"]
    assert folder.list() == before
    said = model(project, folder, sinks, "select null::timestamptz as ts").cli("run", status=1).stderr
    assert "NULL has no place in a calendar path" in said
    assert folder.list() == before


def test_an_append_adds_a_file_for_each_delivery(project, store):
    for last in (2, 4):
        model(project, store, "t mode=append", f"from range({last}) r(n)", "append cursor=n").run()
    assert len(store.list()) == 2
    assert delivered(store, "t/*.parquet") == [(0,), (1,), (2,), (3,)]


def test_a_merge_changes_moves_and_deletes_rows(project, store):
    sink = "t mode=merge key=id partition_by=k"
    model(project, store, sink, "from (values (1, 'a'), (2, 'a'), (3, 'b')) v(id, k)").run()
    model(project, store, sink, "from (values (1, 'a'), (2, 'c'), (4, 'a')) v(id, k)").run()
    assert delivered(store, "t/**/*.parquet") == [(1, "a"), (2, "c"), (4, "a")]
    for path in store.list():
        store.delete(path)
    model(project, store, sink, "from (values (1, 'a'), (2, 'd')) v(id, k)").run()
    assert delivered(store, "t/**/*.parquet") == [(1, "a"), (2, "d")]


def test_excel_gets_what_it_can_hold_and_a_refusal_leaves_the_old_file(project, folder):
    query = (
        "select {} as n, 19.99 as price, date '2026-01-31' as day, timestamp '2026-01-31 08:30:15' as ts, '007' as code"
    )
    model(project, folder, "t.xlsx mode=replace", query.format(1)).run()
    said = model(project, folder, "t.xlsx mode=replace", query.format(9007199254740993)).cli("run", status=1).stderr
    assert "'9007199254740993' would change in Excel" in said
    assert folder.list() == ["t.xlsx"]
    assert list(openpyxl.load_workbook(folder.root / "t.xlsx").active.values) == [
        ("n", "price", "day", "ts", "code"),
        (1, 19.99, datetime.datetime(2026, 1, 31), datetime.datetime(2026, 1, 31, 8, 30, 15), "007"),
    ]


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        ("../t.csv mode=replace", "not a path inside"),
        ("t.csv mode=append", "an append adds one for each delivery"),
        ("t.csv mode=replace partition_by=k", "has no partitions"),
        ("t.csv mode=merge key=k", "only Parquet"),
        ("t.csv mode=replace format=json", "not the name of a json file"),
        ("t.avro mode=replace", "does not tell a format"),
    ],
)
def test_check_refuses_a_path_that_cannot_be_written(project, folder, sink, message):
    (error,) = model(project, folder, sink, "select 1 as k").errors()
    assert message in error["message"] and (error["file"], error["line"]) == ("models/m.sql", 2)
