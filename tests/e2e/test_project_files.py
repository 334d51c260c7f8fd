"""headwater.yml, annotations and selectors, through the program."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import ROOT

SCHEMA = json.loads((ROOT / "docs/headwater.schema.json").read_text())
DOCUMENTED = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/project.md").read_text(), re.DOTALL)


def place(diagnostic):
    return f"{diagnostic['code']} {diagnostic['file']}:{diagnostic['line']}:{diagnostic['column']}"


def test_every_mistake_is_reported_at_once_with_a_place_and_help(project):
    project.write(
        {
            "headwater.yml": "name: x\ntimezon: UTC\nvars: {a: 1, a: 2}\n",
            "models/a/one.sql": "-- Größe.\n-- @materialize merge key=größe cursr=b\nselect 1 as größe",
            "models/a/two.sql": "select 1 as x\n-- @test unique x\n",
            "models/a/deep/two.sql": "select 1 as x",
            "models/system/t.sql": "select 1 as x",
            "sources/broken.yml": "raw.a:\n\tconnection: c\n",
            "tests/t.sql": "-- @severity low\nfrom a.two",
        }
    )
    errors = project.errors()
    assert [place(e) for e in errors] == [
        "HW0003 headwater.yml:2:1",
        "HW0002 headwater.yml:3:14",
        "HW0021 models/a/one.sql:2:33",
        "HW0031 models/a/two.sql:1:1",
        "HW0022 models/a/two.sql:2:4",
        "HW0032 models/system/t.sql:1:1",
        "HW0001 sources/broken.yml:2:1",
        "HW0021 tests/t.sql:1:14",
    ]
    assert all(e["help"] for e in errors)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_files_saved_on_other_systems_mean_the_same(project, encoding, newline):
    files = {
        "headwater.yml": "name: x\nvars:\n  city: Köln\n" + ("encoding: cp1252\n" if encoding == "cp1252" else ""),
        "models/m.sql": "-- @name a.größe\n-- @schema n BIGINT, \\\n--   city VARCHAR\nselect 1 as n, $city as city\n",
    }
    project.write({name: text.replace("\n", newline).encode(encoding) for name, text in files.items()})
    project.run()
    assert project.rows("from a.größe") == [(1, "Köln")]


def test_variables_are_values_and_keep_their_type(project):
    project.write(
        {
            "headwater.yml": """
                name: x
                vars:
                  n: 2
                  ids: [1, 3]
                  zip: 01067
                  day: 2026-01-31
                  token: ${HEADWATER_TEST_UNSET}
            """,
            "models/m.sql": "select range as id, $zip as zip, $day + $n as due from range(5) where range in $ids",
        }
    )
    project.run()
    assert project.rows("from m order by id") == [(1, "01067", "2026-02-02"), (3, "01067", "2026-02-02")]
    project.run("--var", "zip=it's -- here", "--var", "ids=4", "--var", "n=-1")
    assert project.rows("from m") == [(4, "it's -- here", "2026-01-30")]
    assert "`1.5` is not an integer" in project.cli("run", "--var", "n=1.5", status=2).stderr
    assert "did you mean `zip`?" in project.cli("run", "--var", "zap=1", status=2).stderr
    project.write({"models/secret.sql": "select $token as t"})
    assert "HEADWATER_TEST_UNSET is not set" in project.errors()[0]["message"]


def test_credentials_are_hidden_though_nothing_uses_their_connection(project):
    project.env = {"PW": "Tr0ub4dor", "URL": "mysql://etl:In-a-url-7@db/x", "LAKE": "Of-prod-9", "WHO": "Quillfeather"}
    project.write(
        {
            "headwater.yml": """
                name: x
                connections:
                  crm: {connector: postgres, user: "${WHO}", password: "${PW}"}
                  shop: {connector: mysql, url: "${URL}"}
                  unset: {connector: postgres, password: "${HEADWATER_TEST_UNSET}"}
                targets:
                  prod: {catalog: "postgres://etl:${LAKE}@db/lake"}
            """,
            "seeds/said.csv": "words\nQuillfeather Tr0ub4dor In-a-url-7 Of-prod-9\n",
            "models/m.sql": "select error(words) as x from said",
        }
    )
    assert "Quillfeather *** *** ***" in project.cli("run", status=1).stderr
    assert "Quillfeather *** *** ***" in (project.root / ".headwater/run_results.json").read_text()


def test_a_target_overrides_variables(project):
    project.write(
        {
            "headwater.yml": """
                name: x
                vars: {a: 1, b: 2}
                targets:
                  prod: {catalog: prod/catalog.sqlite, data: prod/data, vars: {b: 3}}
            """,
            "models/m.sql": "select $a as a, $b as b",
        }
    )
    project.run()
    project.run("--target", "prod")
    assert project.rows("from m") == [(1, 2)]
    assert project.rows("from m", "--target", "prod") == [(1, 3)]
    assert "did you mean `prod`?" in project.cli("check", "--target", "prd", status=2).stderr


def test_selectors_choose_what_runs(project):
    project.write(
        {
            "headwater.yml": "name: x\ndefaults:\n  models/stg: {tags: early}\n",
            "models/stg/a.sql": "select 1 as x",
            "models/stg/b.sql": "from stg.a",
            "models/marts/c.sql": "from stg.b",
            "models/marts/d.sql": "select 2 as x",
        }
    )

    def built(*selectors):
        return sorted(name for name, node in project.run("--force", *selectors).items() if node["status"] == "built")

    assert built("+c") == ["marts.c", "stg.a", "stg.b"]
    assert built("tag:early,b+", "d") == ["marts.d", "stg.b"]
    assert built("--exclude", "a+1") == ["marts.c", "marts.d"]
    assert "did you mean `marts.c`?" in project.cli("run", "mart.c", status=2).stderr


def test_the_json_schema_accepts_the_examples():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    texts = [path.read_text() for path in ROOT.glob("examples/*/headwater.yml")] + DOCUMENTED
    assert len(texts) > 1
    for text in texts:
        # Through JSON, so that dates are text, as they are for an editor.
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(text), default=str)), SCHEMA)


@pytest.mark.parametrize(
    "text",
    [
        "vars: {}",
        "name: x\ncast: loose",
        "name: x\nvars: {a: {b: 1}}",
        "name: x\nconnections: {c: {root: data}}",
        "name: x\ndefaults: {staging: {}}",
        "name: x\ndefaults: {models: {materialize: {strategy: merge, keys: [id]}}}",
        "name: x\ntargets: {prod: {sinks: maybe}}",
        "name: x\nsources: {raw.a: {table: a}}",
    ],
)
def test_the_json_schema_and_the_program_refuse_the_same(project, text):
    assert not jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))
    assert {e["file"] for e in project.write({"headwater.yml": text}).errors()} == {"headwater.yml"}


def test_the_documented_settings_are_accepted(project):
    project.write({"headwater.yml": DOCUMENTED[0], "seeds/raw/zips.csv": "zip\n01067\n"})
    project.cli("check", "--offline")
