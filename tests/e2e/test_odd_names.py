"""Every command, on a project in which each folder, file, schema, table and column has an awkward name."""

import csv
import io
import json
import subprocess

import pyarrow.parquet as pq
import pytest
from databases import connect
from explorer import serve
from harness import Project, headwater

SYMBOLS = """it's "É". a,b [c]* k=50%_{} $1 --;"""


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def dotted(*parts):
    """As messages and JSON spell a name."""
    return ".".join(quoted(part) if "." in part or '"' in part else part for part in parts)


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True)


def table_text(*rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


class Odd(Project):
    """The tables are NAME.`NAME kind`, and each has the columns `NAME`, `NAME day` and `NAME n`."""

    def __init__(self, parent, name):
        super().__init__(parent / name)
        self.name = name
        self.columns = [name, f"{name} day", f"{name} n"]

    def sql(self, kind):
        return f"{quoted(self.name)}.{quoted(f'{self.name} {kind}')}"

    def table(self, kind):
        return dotted(self.name, f"{self.name} {kind}")

    def column(self, kind, index):
        return dotted(self.name, f"{self.name} {kind}", self.columns[index])

    def model(self, kind, text, extension="sql"):
        return self.write({f"models/{self.name}/{self.name} {kind}.{extension}": text})

    def arrive(self, batch, *rows):
        return self.write({f"{self.name}/in/{self.name} {batch}.csv": table_text(self.columns, *rows)})

    def stored(self, kind):
        columns = ", ".join(map(quoted, self.columns))
        return self.rows(f"select {columns} from {self.sql(kind)} order by all")


def make(parent, name):
    odd = Odd(parent, name)
    key, day, n = map(quoted, odd.columns)
    own = quoted(name)
    folder = quoted(name + "/").replace("*", "").replace("[", "").replace("{}", "")  # a sink's path has no wildcards
    settings = {
        "name": name,
        "connections": {name: {"connector": "files", "root": name}},
        "targets": {name: {"sinks": True}},
        "defaults": {f"models/{name}": {"tags": [own]}},
        "seeds": {odd.sql("seed"): {"columns": {name: "VARCHAR"}}},
        "sources": {odd.sql("source"): {"connection": name, "path": "in", "load": "new_files"}},
    }
    row = dict(zip(odd.columns, [name, "2026-01-01", 1], strict=True))
    unit = {name: {"model": odd.sql("view"), "given": {odd.sql("source"): [row]}, "expect": [row]}}
    odd.env = {"HEADWATER_TARGET": name, "HEADWATER_NOW": "1767441600"}
    odd.write(
        {
            "headwater.yml": json.dumps(settings),
            ".gitignore": ".headwater/\nlake/\n",
            f"seeds/{name}/{name} seed.csv": table_text(odd.columns, [name, "2026-01-01", 0]),
            f"macros/{name}.sql": f"create macro {quoted(name + ' macro')}({own}) as {own};",
            f"tests/{name}.sql": f"from {odd.sql('merge')} where {n} < 0",
            f"tests/{name}.yml": json.dumps(unit),
        }
    )
    read = f"select {key}, {day}, {n} from {odd.sql('view')}"
    schema = f"@schema {key} VARCHAR, {day} DATE, {n} BIGINT"
    odd.model(
        "view",
        f"-- @materialize view\nselect {key}, {day}, {quoted(name + ' macro')}({n}) as {n} from {odd.sql('source')}",
    )
    odd.model(
        "merge",
        f"""
        -- @materialize merge key={key} cursor={day} latest_by={day}
        -- @on_schema_change sync
        -- @doc {n} A number.
        -- @test name={own} unique {key}
        -- @test not_null {n}
        -- @test accepted_values {n} = 1,2
        -- @test relationships {key} -> {odd.sql("seed")}.{key}
        -- @sink {own} {folder} mode=merge key={key} partition_by={key}
        {read}
        """,
    )
    odd.model("append", f"-- @materialize append cursor={day}\n{read}")
    odd.model("scd2", f"-- @materialize scd2 key={key} time={day} track={n}\nfrom {odd.sql('merge')}")
    odd.model("current", f"select {key}, {day}, {n}, {{{key}: {n}}} as s from {odd.sql('scd2_current')}")
    odd.model("daily", f"-- @partitioned daily column={day} start=2026-01-01 lookback=3d\n{read}")
    odd.model("dynamic", f"-- @partitioned dynamic column={key}\n{read}")
    own_table = odd.sql("manual")
    odd.model("manual", f"-- @materialize manual\n-- {schema}\ndelete from {own_table}; insert into {own_table} {read}")
    odd.model(
        "python",
        f"""
        # @reads {odd.sql("view")}
        # {schema}
        # @column {n} <- {odd.sql("view")}.{n}
        def model(inputs):
            return inputs[{odd.table("view")!r}]
        """,
        "py",
    )
    odd.arrive(1, [name, "2026-01-01", 1]).run()
    odd.arrive(2, [name, "2026-01-02", 2]).run()
    return odd


@pytest.fixture(
    scope="module", params=[SYMBOLS, pytest.param("order", marks=pytest.mark.long)], ids=["symbols", "keyword"]
)
def odd(request, tmp_path_factory):
    """Shared, so a test that changes it leaves it whole."""
    return make(tmp_path_factory.mktemp("odd"), request.param)


def test_every_strategy_and_the_sink_hold_the_right_rows(odd):
    first, second = (odd.name, "2026-01-01", 1), (odd.name, "2026-01-02", 2)
    expected = dict.fromkeys(
        ["source", "view", "append", "scd2", "daily", "dynamic", "manual", "python"], [first, second]
    )
    expected |= {"merge": [second], "current": [second]}
    columns = ", ".join(map(quoted, odd.columns))
    query = " union all ".join(f"select '{kind}' as kind, {columns} from {odd.sql(kind)}" for kind in expected)
    assert sorted(odd.rows(query)) == sorted((kind, *row) for kind, rows in expected.items() for row in rows)
    (file,) = (odd.root / odd.name).rglob("*.parquet")
    assert [row[odd.columns[2]] for row in pq.ParquetFile(file).read().to_pylist()] == [2]
    assert [path.name for path in odd.root.parent.iterdir()] == [odd.name]


def test_a_listed_name_selects_its_table(odd):
    listed = odd.cli("ls").stdout.splitlines()
    assert len(listed) == 11
    assert odd.cli("ls", *listed).stdout.splitlines() == listed
    assert odd.cli("ls", odd.sql("merge") + "+1").stdout.splitlines() == [odd.table("merge"), odd.table("scd2")]
    assert len(odd.cli("ls", f"tag:{odd.name}").stdout.splitlines()) == 9
    assert odd.cli("ls", f"models/{odd.name}/{odd.name} view.sql").stdout == odd.table("view") + "\n"


def test_lineage(odd):
    source = {"relation": odd.table("source"), "column": odd.columns[2]}
    assert odd.json("trace", f"{odd.column('current', 2)}")["sources"] == [source]
    assert odd.json("trace", f"{odd.sql('current')}.s.{quoted(odd.name)}")["sources"] == [source]
    reached = {column["relation"] for column in odd.json("impact", odd.column("source", 2))["columns"]}
    assert {odd.table("python"), odd.table("current")} <= reached
    assert odd.table("merge") in {relation["name"] for relation in odd.json("lineage")["relations"]}


def test_history_and_tests(odd):
    assert [
        column["name"] for column in odd.json("schema", odd.table("merge"))["versions"][0]["columns"]
    ] == odd.columns
    assert "3 windows" in odd.cli("partitions", odd.table("daily")).stdout
    assert odd.table("manual") in odd.cli("status").stdout
    assert odd.json("deliveries")["owed"] == []
    odd.cli("test")
    shown = odd.cli("query", f"from {odd.sql('merge')}", "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(shown))) == [odd.columns, [odd.name, "2026-01-02", "2"]]


def test_the_explorer(odd, tmp_path):
    with serve("--project", odd.root, env=odd.env) as server:
        latest, _ = server.get("snapshots", table=odd.table("merge"))["snapshots"]
        preview = server.get("preview", table=odd.table("merge"), snapshot=latest["snapshot"])
        assert json.dumps(odd.name) in json.dumps(preview)
        assert server.get("trace", column=odd.column("merge", 2))["sources"][0]["relation"] == odd.table("source")
    odd.cli("docs", "--out", tmp_path / odd.name)
    assert "A number." in (tmp_path / odd.name).read_text()


def test_pull_is_read_back(odd):
    odd.cli("pull")
    assert odd.json("pull", "--check")["changes"] == []
    assert odd.json("check", "--offline")["diagnostics"] == []


def test_diff_and_deferral(odd):
    git(odd, "init", "--quiet", "--initial-branch", "main")
    git(odd, "add", "--all")
    git(odd, "commit", "--quiet", "--message", "Start")
    key, day, n = map(quoted, odd.columns)
    odd.model("current", f"select {key}, {day}, {n} + 1 as {n} from {odd.sql('scd2_current')}")
    assert [relation["name"] for relation in odd.json("diff", "main")["relations"]] == [odd.table("current")]
    local = Odd(odd.root.parent, odd.name)
    assert list(local.run("changed:main", "--defer", odd.name)) == [odd.table("current")]
    assert local.stored("current") == [(odd.name, "2026-01-02", 3)]
    assert [(t["name"], t["differs"]) for t in local.json("diff", "--data", odd.name)["tables"]] == [
        (odd.table("current"), True)
    ]
    git(odd, "checkout", "--quiet", "models")


def test_rollback_retry_and_vacuum(odd):
    oldest = min(entry["snapshot"] for entry in odd.json("snapshots", odd.table("append"))["snapshots"])
    odd.cli("rollback", odd.table("append"), "--to", oldest)
    assert len(odd.stored("append")) == 1
    odd.model("extra", f"select error('no')::int as {quoted(odd.name)} from {odd.sql('append')}")
    odd.run("+" + odd.table("extra"), status=1)
    odd.model("extra", f"from {odd.sql('append')}").cli("retry")
    assert len(odd.stored("extra")) == 2
    odd.model("extra", None).cli("vacuum", "--older-than", "0s", "--drop-orphans")
    assert "extra" not in odd.cli("query", "select table_name from information_schema.tables").stdout
    assert len(odd.stored("append")) == 2


def test_init(tmp_path):
    headwater("init", tmp_path / SYMBOLS)
    assert Project(tmp_path / SYMBOLS).json("check")["diagnostics"] == []


def test_columns_may_have_the_names_of_keywords_and_of_hidden_columns(project):
    names = ["rowid", "filename", "file_row_number", "file_index", "snapshot_id", "n", "s", "order", "*"]
    strategies = {
        "merged": "@materialize merge key=k latest_by=n",
        "history": "@materialize scd2 key=k deletes=close",
        "parts": "@partitioned dynamic column=k",
    }
    project.write({f"models/{name}.sql": f"-- {how}\nfrom given" for name, how in strategies.items()})
    for rows in ("(1, 7), (2, 7), (3, 7)", "(2, 8)"):
        columns = ", ".join(f"v as {quoted(name)}" for name in names)
        project.write({"models/given.sql": f"select k, {columns} from (values {rows}) t(k, v)"}).run()
    columns = ", ".join(map(quoted, ["k", *names]))
    query = " union all ".join(f"select '{name}' as t, {columns} from {name}" for name in strategies)
    latest = [(1, 7), (2, 8), (3, 7)]
    expected = {"merged": latest, "parts": latest, "history": [*latest, (2, 7)]}
    assert sorted(project.rows(query)) == sorted(
        (name, k, *[v] * len(names)) for name, rows in expected.items() for k, v in rows
    )


def test_no_name_or_value_leads_out_of_the_lake_or_a_sinks_root(tmp_path):
    up = "../../../up"
    values = [up, str(tmp_path / "absolute"), "..", "%2E%2E%2Fup", "a\\..\\b"]
    project = Project(tmp_path / "a/b/c/d/e/project").write(
        {
            "headwater.yml": "name: test\nconnections: {out: {connector: files, root: out}}",
            "models/m.sql": f"""
                -- @name "{up}"."{up}"
                -- @partitioned dynamic column="{up}"
                -- @sink out t mode=replace partition_by="{up}" format=csv
                select unnest([{", ".join(f"'{value}'" for value in values)}]) as "{up}", 1 as n
            """,
        }
    )
    project.run()
    assert sorted(project.rows(f'select "{up}" from "{up}"."{up}"')) == sorted((value,) for value in values)
    for ending, root in [("parquet", "lake/data"), ("csv", "out/t")]:
        assert all(file.is_relative_to(project.root / root) for file in tmp_path.rglob(f"*.{ending}"))
    assert len(list(tmp_path.rglob("*.csv"))) == len(values)
    assert not [path for path in tmp_path.rglob("*") if path.name.startswith(("up", "absolute"))]


def test_a_database_takes_odd_names_and_gives_them_back(project, database):
    name = SYMBOLS + "`"
    table = quoted(name + " t")
    sink = f"-- @sink db {quoted(table)} mode=merge key={quoted(name)}"
    connect(project, database)
    for value in (1, 2):
        project.write({"models/m.sql": f'{sink}\nselect 1 as {quoted(name)}, {value} as "order"'}).run()
    connect(project, database, f"sources: {{raw.t: {json.dumps({'connection': 'db', 'table': table})}}}").run("raw.t")
    assert project.json("query", "from raw.t")["rows"] == [{name: 1, "order": 2}]
