"""Each limit of docs/limits.md is a clear refusal, and what lies just within one works."""

import json
import os
import subprocess

import pytest
from harness import PROGRAM

FAR = 200_000
SOURCE = "name: test\nconnections: {c: {connector: files, root: .}}\nsources: {raw.t: {connection: c, path: %s}}"


def nested(opening, middle, closing, depth):
    return opening * depth + middle + closing * depth


def settings(text):
    return {"headwater.yml": "name: test\n" + text}


def model(text):
    return {"models/m.sql": text}


def data(name, text):
    return {"headwater.yml": SOURCE % name, name: text}


def macro_chain(length):
    calls = "".join(f"create macro m{i}(x) as m{i - 1}(x);\n" for i in range(1, length))
    return {"macros/m.sql": "create macro m0(x) as x;\n" + calls} | model(f"select m{length - 1}(1) as a")


ALIASES = "x-0: &a0 [a, a]\n" + "".join(f"x-{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 50))
DEEP_LIST = f"select {nested('[', '1', ']', 101)} as a"
PAST = {
    "YAML in brackets": (settings("x-a: " + nested("[", "", "]", FAR)), "nests more than 64 deep"),
    "YAML in blocks": (settings("x-a:\n " + "- " * FAR + "a"), "nests more than 64 deep"),
    "YAML aliases": (settings(ALIASES), "expand to more than 64 MB"),
    "parentheses": (model("select " + nested("(", "1", ")", 20_000)), "1,000 levels"),
    "operators": (model("select " + "1 + " * 2000 + "1"), "1,000 levels"),
    "macros": (macro_chain(102), "more than 100 deep"),
    "a declared type": (model(f"-- @schema a INT{'[]' * FAR}\nselect 1"), "nests too deeply"),
    "a table's type": (model(DEEP_LIST), "nests more than 100 deep"),
    "a view's type": (model("-- @materialize view\n" + DEEP_LIST), "nests more than 100 deep"),
    "JSON arrays": (data("t.json", '{"a":\n' + nested("[", "", "]", FAR) + "}"), "nests more than 1,000 deep"),
    "JSON objects": (data("t.json", nested('{"a":', "1", "}", FAR)), "nests more than 1,000 deep"),
    "JSON keys": (data("t.json", json.dumps(dict.fromkeys(range(10_001), 1))), "more than 10,000 different keys"),
    "CSV columns": (data("t.csv", ",".join(f"c{i}" for i in range(10_001))), "more than 10,000 columns"),
}


@pytest.mark.parametrize("case", PAST)
def test_past_a_limit(project, case):
    files, message = PAST[case]
    errors = project.write(files).errors()
    assert errors
    assert all(message in error["message"] and error["file"] for error in errors)


@pytest.mark.parametrize(
    ("files", "path", "start", "message"),
    [
        ({}, "models/m.sql", "select '", "larger than 64 MB"),
        (data("t.csv", ""), "t.csv", 'a,b\n1,"', "longer than 64 MB"),
        (data("t.json", ""), "t.json", '{"a": "', "larger than 16 MB"),
    ],
    ids=["SQL", "CSV", "JSON"],
)
def test_a_huge_text(project, files, path, start, message):
    project.write(files | {path: start.encode() + b"x" * (130 << 20 if path == "t.csv" else 65 << 20)})
    (error,) = project.errors()
    (project.root / path).unlink()
    assert message in error["message"]


def doubling(first, each):
    return (
        first
        + ";\n"
        + "".join(each.replace("THIS", f"m{i}").replace("LAST", f"m{i - 1}") + ";\n" for i in range(1, 41))
    )


TWICE = {"macros/m.sql": "create macro twice(x, once := 0) as x + x + once"}
EXPLOSIONS = {
    "two calls": {"macros/m.sql": doubling("create macro m0(x) as x", "create macro THIS(x) as LAST(x) + LAST(x)")}
    | model("select m40(1) as a"),
    "a call in a call": {"macros/m.sql": doubling("create macro m0(x) as x", "create macro THIS(x) as LAST(LAST(x))")},
    "tables": {
        "macros/m.sql": doubling(
            "create macro m0() as table select 1 as a", "create macro THIS() as table from LAST() union all from LAST()"
        )
    }
    | model("-- @materialize view\nfrom m40()"),
    "temporary macros": model(
        doubling("create temp macro m0() as 1", "create temp macro THIS() as LAST() + LAST()") + "select m40() as a"
    ),
    "an argument": TWICE | model(f"select {nested('twice(', '1', ')', 40)} as a"),
    "a named argument": TWICE | model(f"select {nested('twice(once := 1, x := ', '1', ')', 40)} as a"),
    "a chain": TWICE | model(f"select (1){'.twice()' * 40} as a"),
    "a test": TWICE | model(f"-- @test expression {nested('twice(', 'a', ')', 40)} > 0\nselect 1 as a"),
}


@pytest.mark.parametrize("case", EXPLOSIONS)
def test_macros_that_explode_are_refused_at_once(project, case):
    project.write(EXPLOSIONS[case])
    caps = ["prlimit", "--cpu=5", f"--data={1 << 30}"]
    done = subprocess.run([*caps, PROGRAM, "check", "--json"], cwd=project.root, capture_output=True, timeout=120)
    assert done.returncode == 1, done.stderr
    (error,) = json.loads(done.stdout)["diagnostics"]
    assert error["code"] == "HW1201" and "500,000 tokens" in error["message"] and error["line"]


def test_macros_that_nest_without_doubling_are_accepted(project):
    project.write(
        TWICE | model(f"select {nested('twice(1, once := ', '0', ')', 40)} as a, (1){'.twice()' * 8} as b")
    ).run()
    assert project.rows("from m") == [(80, 256)]


def test_a_manifest(project):
    path = project.write({"manifest.json": nested("[", "", "]", FAR)}).root / "manifest.json"
    assert "nests more than 1,024 deep" in project.cli("ls", "--dbt", path, status=1).stderr
    os.truncate(path, 5 << 30)  # sparse, so it takes no room
    assert "larger than 4 GB" in project.cli("ls", "--dbt", path, status=1).stderr
    path.unlink()


def test_within_the_limits(project):
    brackets = json.dumps({"a": '\\"' + "[" * 2000, "b": json.loads(nested("[", "1", "]", 50))})
    project.write(data("t.json", brackets))
    deep = f"select {nested('[', '1', ']', 100)} as a, {'i + ' * 300} 1 as b from range(1, 2) t(i)"
    project.write({"models/deep.sql": deep}).run()
    assert project.rows("select b, (select length(a) from raw.t) from deep") == [(301, 2002)]
    assert {node["status"] for node in project.run().values()} == {"skipped"}


def test_a_result_that_is_too_deep_to_print(project):
    assert "nests more than 100 deep" in project.cli("query", DEEP_LIST, status=1).stderr


def test_a_flood_of_one_mistake_is_cut_short(project):
    errors = project.write(model("-- @nothing\n" * 5000 + "-- @cast loose\nselect 1")).errors()
    assert [error["code"] for error in errors] == ["HW0020"] * 1000 + ["HW0021"]
    assert errors[999]["notes"] == ["no more of these are shown for this file"]
