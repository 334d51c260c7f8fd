"""What Headwater says of models on Spark before it needs a cluster."""

import json
import re

import pytest
import spark_cases as cases
from harness import ROOT, stock_duckdb
from servers import HOST, free_port
from spark_project import add_tpc, settings

ROWS = "select 1 as id, 'x' as name, [1] as tags, 1.5::double as f, date '2024-01-01' as day"


@pytest.fixture
def project(project):
    """Nothing listens at its engine's address."""
    project.env["HEADWATER_RETRY_DELAY_MS"] = "1"
    return project.write({"headwater.yml": settings(f"sc://{HOST}:{free_port()}"), "models/t.sql": ROWS})


REFUSED = {
    "select id,\n  regexp_replace(name, 'a', 'b') as r from t": ("`regexp_replace(VARCHAR, VARCHAR, VARCHAR)`", 3, 3),
    "select hash(id) as h from t": ("`hash(INTEGER)`", 2, 8),
    "select id, hidden(name) as h from t": ("`reverse(VARCHAR)`", 2, None),
    "select list(id order by name)[1] as l from t": ("`list(INTEGER)`", 2, 8),
    "select id, tags from t": ("the INTEGER[] column `tags` of main.t", 2, 12),
    "select f::varchar as s from t": ("a cast from DOUBLE to VARCHAR", 2, 9),
    "select try_cast(name as int) as n from t": ("a TRY_CAST from VARCHAR to INTEGER", 2, 8),
    "select random() as r from t": ("`random()`", 2, 8),
    "select row_number() over () as n from t": ("`row_number()`", 2, 8),
    "select first(id) as n from t": ("`first(INTEGER)`", 2, 8),
    "select date_trunc('decade', day) as d from t": ("`date_trunc` to 'decade'", 2, 8),
    "select name collate nocase = 'X' as b from t": ("a collation", 2, None),
    "select rowid as r from t": ("`rowid`", 2, None),
    "select day < 'infinity' as b from t": ("an infinite DATE", 2, None),
    "select unnest([1, id]) as n from t": ("`unnest`", 2, 8),
    "from range(3)": ("the table function `range`", 2, 6),
    "from 'a.csv'": ("the file ", 2, None),
    "pivot (select id, name from t) on name using sum(id)": ("a PIVOT with no IN list", 2, None),
    "with recursive r(n) as (select 1 union all select n + 1 from r where n < 3) from r": ("a recursive CTE", 2, None),
}


def test_check_names_the_construct_and_its_place(project):
    project.write({f"models/m{i}.sql": f"-- @engine big\n{sql}" for i, sql in enumerate(REFUSED)})
    project.write({"macros/m.sql": "create macro hidden(s) as reverse(s)", "a.csv": "a\n1\n"})
    project.write({"models/fine.sql": "-- @engine big\nselect id, reverse('abc') as s, now() as t from t"})
    errors = {error["file"]: error for error in project.errors()}
    assert len(errors) == len(REFUSED)
    for i, (construct, line, column) in enumerate(REFUSED.values()):
        error = errors[f"models/m{i}.sql"]
        assert error["code"] == "HW0800" and f"main.m{i} cannot run on `big`: it uses {construct}" in error["message"]
        assert (error["line"], error["column"]) == (line, column or error["column"]), construct


@pytest.mark.parametrize("suite", ["tpch", "tpcds"])
def test_check_accepts_every_tpc_query(project, suite):
    assert len(add_tpc(project, suite, 0)) == {"tpch": 22, "tpcds": 99}[suite]
    assert project.json("check")["diagnostics"] == []


@pytest.mark.parametrize(
    ("engine", "words"),
    [
        ("{type: trino, remote: 'sc://h', staging: s}", "no engine has the type `trino`"),
        ("{type: spark, remote: 'spark://h:7077', staging: s}", "not a Spark Connect address"),
        ("{type: spark, remote: 'sc://h', staging: 'gs://b'}", "neither a folder nor an s3:// URL"),
        ("{type: spark, remote: 'sc://h'}", "staging"),
        ("{type: spark, remote: 'sc://h', staging: s, stagin: s}", "stagin"),
    ],
)
def test_a_wrong_engine_is_an_error_at_its_line(project, engine, words):
    (error,) = project.write({"headwater.yml": f"name: test\nengines:\n  big: {engine}\n"}).errors()
    assert (error["file"], error["line"]) == ("headwater.yml", 3) and words in error["message"]


def test_check_needs_no_environment_and_staging_needs_a_connection(project):
    project.write(
        {"headwater.yml": settings("${SPARK}", "s3://shop/staging"), "models/m.sql": "-- @engine big\nselect 1 as a"}
    )
    project.cli("check")
    project.env["SPARK"] = f"sc://{HOST}:{free_port()}"
    assert "no connection has the credentials for s3://shop/staging" in project.run(status=1)["main.m"]["error"]


def test_atomic_refuses_a_run_that_needs_spark(project):
    project.write({"models/m.sql": "-- @engine big\nselect id from t"})
    assert "cannot see uncommitted rows" in project.cli("run", "--atomic", status=1).stderr


@pytest.mark.parametrize("value", ["'infinity'::date", "'-infinity'::timestamp", "'infinity'::timestamptz"])
def test_an_infinite_time_never_reaches_spark(project, value):
    project.write(
        {"models/t.sql": f"select unnest([{value}, '2024-01-01']) as a", "models/m.sql": "-- @engine big\nfrom t"}
    )
    assert "`a` of main.t holds infinity" in project.run(status=1)["main.m"]["error"]


def test_an_absent_server_is_a_short_error_without_the_token(project):
    remote = f"sc://{HOST}:{free_port()}/;token=t0ken-9f3c7a"
    project.write({"headwater.yml": settings(remote), "models/m.sql": "-- @engine big\nselect id from t"})
    result = project.cli("run", "--json", status=1)
    (error,) = [node["error"] for node in json.loads(result.stdout)["nodes"] if node["error"]]
    assert "main.m failed on `big`: UNAVAILABLE" in error and len(error) < 500
    assert "t0ken" not in result.stdout + result.stderr


def calls_in(plan):
    """The name of each function in a serialized plan, and a letter for the kind of each argument."""
    kinds = {"BOOLEAN": "b", "HUGEINT": "h", "DECIMAL": "n", "FLOAT": "f", "DOUBLE": "f", "VARCHAR": "s", "BLOB": "x"}
    if isinstance(plan, dict) and plan.get("expression_class") in ("BOUND_FUNCTION", "BOUND_AGGREGATE", "BOUND_WINDOW"):
        # A comparison does not state its type.
        stated = [c.get("return_type") or c.get("value", {}).get("type") for c in plan.get("children", [])]
        types = [kind["id"] if kind else "BOOLEAN" for kind in stated]
        yield plan.get("name", plan["type"]), "".join(kinds.get(t, "i" if "INT" in t else "?") for t in types)
    for child in plan.values() if isinstance(plan, dict) else plan if isinstance(plan, list) else ():
        yield from calls_in(child)


def test_every_rule_has_a_case_that_runs_on_both_engines_and_a_line_in_the_manual():
    duck = stock_duckdb()
    duck.execute("create schema edge")
    for name, sql in cases.TABLES.items():
        duck.execute(f"create table edge.{name} as {sql} limit 0")
    serialize = "select json_serialize_plan(?::varchar, optimize := false)"
    calls = {
        c
        for case in cases.EXPRESSIONS.values()
        for c in calls_in(json.loads(duck.execute(serialize, [case.sql]).fetchone()[0]))
    }
    sources = "".join((ROOT / f"src/engines/spark/{name}.cpp").read_text() for name in ("functions", "aggregates"))
    rules = [
        (name, kinds)
        for names, kinds in re.findall(r'^    \{"(.+?)", "(.*?)",', sources, re.M)
        for name in names.split()
    ]
    assert len(rules) > 100
    manual = (ROOT / "docs/spark.md").read_text()
    untested = []
    for name, kinds in rules:
        pattern = "".join({"*": ".", "...": "+"}.get(word, f"[{word}]") for word in kinds.split())
        if not any(name == called and re.fullmatch(pattern, letters) for called, letters in calls):
            untested.append((name, kinds))
        spelled = {"count_star": "count", "WINDOW_RANK_DENSE": "dense_rank"}.get(
            name, name.removeprefix("WINDOW_").lower()
        )
        assert not name[0].isalpha() or f"`{spelled}`" in manual, name
    assert not untested, str(untested)
