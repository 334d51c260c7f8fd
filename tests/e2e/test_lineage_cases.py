"""Holds `lineage --json` against the answers in lineage/*cases.sql. Each case is a model of one project."""

import re
from pathlib import Path

import pytest
from harness import Project

FOLDER = Path(__file__).parent / "lineage"


def blocks(file, heading):
    parts = re.split(rf"^-- {heading}\n", (FOLDER / file).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


CASES = blocks("cases.sql", r"case (\w+)") | blocks("more_cases.sql", r"case (\w+)")
ANSWER = re.compile(r"^-- (.+?) <-(.*)\n", flags=re.M)


@pytest.fixture(scope="module")
def relations(tmp_path_factory):
    files = {"headwater.yml": "name: cases\n"}
    for title, sql in blocks("tables.sql", r"(model \S+|macros)").items():
        stem = "macros/cases" if title == "macros" else "models/" + title.split()[1].replace(".", "/")
        files[stem + ".sql"] = sql
    files |= {f"models/cases/{name}.sql": ANSWER.sub("", text) for name, text in CASES.items()}
    project = Project(tmp_path_factory.mktemp("cases")).write(files)
    project.cli("check")
    return {relation["name"]: relation for relation in project.json("lineage")["relations"]}


def assert_edges(edges, is_opaque, answer):
    expected = dict(re.findall(r"\s*([^,\[]+)(?:\[(\w+)\])?", answer.strip().lower()))
    assert is_opaque == (expected.pop("?", None) is not None)
    found = {}
    for edge in edges:
        name = ".".join(edge[key] for key in ("relation", "column", "field") if key in edge)
        found.setdefault(name.lower(), set()).add(edge["kind"])
    assert set(found) == set(expected)
    assert {name: found[name] for name, kind in expected.items() if kind and kind not in found[name]} == {}


@pytest.mark.parametrize("name", CASES)
def test_case(relations, name):
    model = relations[f"cases.{name}"]
    answers = {column.lower(): answer for column, answer in ANSWER.findall(CASES[name])}
    if "rows" in answers:
        assert_edges(model["influences"], "opaque_rows" in model, answers.pop("rows"))
    assert {column["name"].lower() for column in model["columns"]} == set(answers)
    for column in model["columns"]:
        assert_edges(column["inputs"], column["origin"] == "opaque", answers[column["name"].lower()])
        assert column["origin"] in ("opaque", "derived" if column["inputs"] else "constant")


@pytest.mark.parametrize("name", [name for name in CASES if "correlated" in name])
def test_decorrelation_adds_no_join_or_group(relations, name):
    written = {"group_by"} if "union" in name else set()
    assert {edge["kind"] for edge in relations[f"cases.{name}"]["influences"]} & {"join", "group_by"} == written
