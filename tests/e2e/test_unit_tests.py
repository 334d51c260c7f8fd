"""tests/*.yml."""

import re
import shutil

import pytest
from harness import ROOT

SOURCE = """
    name: x
    timezone: Europe/Berlin
    vars: {rate: 0.5}
    connections:
      app: {connector: duckdb, path: "${HEADWATER_TEST_UNSET}"}
    sources:
      raw.t:
        connection: app
        table: t
        columns:
          id: BIGINT NOT NULL
          zip: VARCHAR
          amount: DECIMAL(9,2)
          Order Day: DATE
          address: STRUCT(city VARCHAR, "floor no" INTEGER[])
          counts: MAP(VARCHAR, INTEGER)
          extra: JSON
"""


@pytest.fixture
def tested(project):
    """Writes the model `m` and a test of it, over a source that cannot be reached."""

    def write(model, test):
        body = "".join(f"  {line}\n" for line in test)
        return project.write({"headwater.yml": SOURCE, "models/m.sql": model, "tests/m.yml": f"t:\n  model: m\n{body}"})

    return write


def passes(project):
    assert "HW0062" not in project.cli("test", "--unit").stderr


def failure(project):
    result = project.cli("test", "--unit", status=1)
    assert "HW0063" in result.stderr
    return result.stderr


def test_the_documented_test_passes_and_fails_as_shown(project):
    page = (ROOT / "docs/testing.md").read_text()
    shutil.copytree(ROOT / "examples/shop", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("lake"))
    project.write({"tests/orders.yml": re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]})
    passes(project)
    assert not (project.root / "lake").exists()
    model = project.root / "models/marts/orders.sql"
    model.write_text(model.read_text().replace(">= $large_order", "> $large_order"))
    assert re.search(r"```\n(error.*?)```", page, re.DOTALL)[1] in failure(project)


def test_values_take_their_columns_types(tested):
    rows = """[{id: 9007199254740993, zip: 01067, amount: 1.5, order day: 2026-01-31, counts: {a: 1, b: null},
        address: {floor no: [1, null]}, extra: {a: [1, "2"]}}, {zip: "it's"}, {zip: "null"}, {}]"""
    model = """
        select id - 1 as id, zip, amount * 2 as twice, "Order Day" + 1 as next, address, counts['a'] as a, counts,
               json_type(extra, '$.a[1]') as kind, extra
        from raw.t
    """
    expected = """[{}, {zip: "null"}, {zip: "it's"}, {id: 9007199254740992, zip: "01067", twice: 3, next: 2026-02-01,
        address: {city: null, floor no: [1, null]}, a: 1, counts: {a: 1, b: null}, kind: VARCHAR,
        extra: '{ "a": [1, "2"] }'}]"""
    passes(tested(model, [f"given: {{raw.t: {rows}}}", f"expect: {expected}"]))
    failure(tested(model, [f"given: {{raw.t: {rows}}}", f"expect: {expected.replace('[1, null]', '[1, 2]')}"]))


@pytest.mark.parametrize(
    ("expected", "shown"),
    [
        ("[{zip: a}, {zip: ''}]", r"it expects 2 rows, but the model returned 3 rows.*extra +'a'"),
        ("[{zip: a}, {zip: a}, {zip: null}]", r"1 row differs.*expected +NULL\s+returned +'' \*"),
        ("[{zip: a}, {zip: a}, {zip: ''}, {zip: a}]", r"missing +'a'"),
        ("[]", r"it expects 0 rows, but the model returned 3 rows"),
    ],
)
def test_rows_count_with_their_repeats(tested, expected, shown):
    project = tested("from raw.t", ["given: {raw.t: [{zip: a}, {zip: a}, {zip: ''}]}", f"expect: {expected}"])
    assert re.search(shown, failure(project), re.DOTALL)


def test_doubles_count_to_fifteen_digits(tested):
    passes(tested("select 0.1::double + 0.2::double as x", ["expect: [{x: 0.3}]"]))
    failure(tested("select 0.300000000000001::double as x", ["expect: [{x: 0.3}]"]))


def test_the_clock_is_fixed_for_one_test_only(project):
    project.write(
        {
            "headwater.yml": "name: x\ntimezone: Europe/Berlin\n",
            "macros/m.sql": "create macro yesterday() as current_date - 1;",
            "models/m.sql": """
                select now() as a, current_timestamp as b, today() as c, yesterday() as d, localtimestamp as e,
                       ago(interval 1 hour) as f, age(timestamp '2020-01-01') as g, year(now()) > 2020 as is_real
            """,
            "tests/m.yml": """
                fixed:
                  model: m
                  now: 2020-01-30T23:30Z
                  expect:
                    - {a: 2020-01-31 00:30, b: 2020-01-31 00:30, c: 2020-01-31, d: 2020-01-30, e: 2020-01-31 00:30,
                       f: 2020-01-30 23:30, g: 30 days, is_real: false}
                running: {model: m, expect: [{is_real: true}]}
            """,
        }
    )
    passes(project)


def test_variables_may_change_the_types_of_the_result(tested):
    given = "given: {raw.t: [{amount: 0.01}]}"
    passes(tested("select amount * $rate as x from raw.t", [given, "vars: {rate: 0.125}", "expect: [{x: 0.00125}]"]))
    rounded = tested("select amount * $rate as x from raw.t", [given, "vars: {rate: 1}", "expect: [{x: 0.011}]"])
    assert "would round or change `0.011`" in rounded.cli("test", "--unit", status=1).stderr


def test_a_window_is_given_in_the_models_zone(tested):
    model = """
        -- @partitioned daily column=t start=2026-01-01 tz=Asia/Tokyo
        select $partition_start as t, $partition_end as u
    """
    passes(tested(model, ["vars: {partition_start: 2026-01-02}", "expect: [{t: 2026-01-01 15:00:00Z, u: infinity}]"]))


def test_the_contracts_casts_apply(tested):
    model = "-- @schema n INTEGER\n-- @cast assign\ncreate temp table z as from raw.t;\nselect zip as n from z"
    passes(tested(model, ["given: {raw.t: [{zip: '007'}]}", "expect: [{n: 7}]"]))
    assert "the value '1.5'" in failure(tested(model, ["given: {raw.t: [{zip: '1.5'}]}", "expect: [{n: 2}]"]))


def test_a_pivot_is_typed_by_the_given_rows(tested):
    model = "pivot (select zip, id from raw.t) on zip using max(id)"
    passes(tested(model, ["given: {raw.t: [{zip: a, id: 1}, {zip: b, id: 2}]}", "expect: [{a: 1, b: 2}]"]))


def test_the_current_view_of_an_input_follows_its_rows(tested):
    given = "given: {h: [{id: 1, is_current: false}, {id: 2, is_current: true}]}"
    project = tested("select id from h_current", [given, "expect: [{id: 2}]"])
    passes(project.write({"models/h.sql": "-- @materialize scd2 key=id\nselect id, zip from raw.t"}))
    passes(tested("select id from h_current", ["given: {h_current: [{id: 3}]}", "expect: [{id: 3}]"]))


def test_check_reports_every_mistake_in_a_test(tested):
    project = tested("select id, amount from raw.t", []).write(
        {
            "tests/m.yml": """
                a: {model: main.n, expect: []}
                b: {model: raw.t, expect: []}
                c: {model: m, expected: [], vars: {rat: 1}}
                d:
                  model: m
                  description: Mistakes in rows.
                  given:
                    raw.u: []
                    raw.t:
                      - {id: 1.5, amont: 1}
                      - {address: {town: x}, Order Day: soon, counts: [1]}
                  expect:
                    - {amount: 1.234, zip: a}
            """
        }
    )
    assert [(e["line"], e["message"]) for e in project.errors()] == [
        (1, "there is no model `main.n`"),
        (2, "raw.t is not built by a query, so it cannot have a unit test"),
        (3, "`expected` is not a key of the unit test `c`"),
        (3, "the project has no variable `rat`"),
        (8, "main.m does not read raw.u"),
        (10, "`id` is BIGINT, which would round or change `1.5`"),
        (10, "raw.t has no column `amont`"),
        (11, "`address` has no field `town`"),
        (11, "`Order Day` is DATE, which cannot hold `soon`"),
        (11, "`counts` is MAP(VARCHAR, INTEGER)"),
        (13, "`amount` is DECIMAL(9,2), which would round or change `1.234`"),
        (13, "main.m has no column `zip`"),
    ]


def test_a_failure_keeps_a_run_from_building_the_model(project):
    project.write(
        {
            "models/a.sql": "select 1 as x",
            "models/b.sql": "select x + 1 as y from a",
            "models/c.sql": "from b",
            "tests/b.yml": "adds_one: {model: b, given: {a: [{x: 5}]}, expect: [{y: 6}]}",
        }
    )
    project.run()
    project.write({"models/b.sql": "select x + 2 as y from a"})
    nodes = project.run(status=1)
    assert (nodes["main.b"]["status"], nodes["main.c"]["status"]) == ("failed", "blocked")
    assert project.rows("from b") == [(2,)]
    project.cli("test", status=1)
    project.cli("test", "a")
