"""Contracts, cast modes, nullability and stored types, as a user meets them."""

import csv

import pytest
from harness import ROOT

MODES = ["strict", "assign", "explicit"]


@pytest.fixture
def shop(project):
    return project.write({"models/raw/members.sql": "from (values ('17', 1), (null, 2)) as t(member_urn, visits)"})


def model(project, text):
    return project.write({"models/marts/m.sql": text})


def codes_by_file(project):
    return {error["file"]: error["code"] for error in project.errors()}


def test_check_agrees_with_the_table_of_casts(shop):
    refused = set()
    with open(ROOT / "tests/unit/types/casts.tsv") as table:
        for n, pair in enumerate(csv.DictReader(table, delimiter="\t")):
            shop.write({f"models/raw/t{n}.sql": f"select null::{pair['query']} as v"})
            for i, mode in enumerate(MODES):
                file = f"models/{mode}/t{n}.sql"
                shop.write({file: f"-- @schema v {pair['destination']}\n-- @cast {mode}\nselect v from raw.t{n}"})
                if pair["weakest_mode"] not in MODES[: i + 1]:
                    refused.add(file)
    assert set(codes_by_file(shop)) == refused


def test_an_error_says_where_what_whence_and_how(shop):
    model(shop, "-- @schema visits INTEGER, member_id BIGINT\nselect visits, member_urn as member_id from raw.members")
    assert shop.cli("check", status=1).stderr.startswith(
        "error[HW0301]: `member_id` is VARCHAR, but the contract expects BIGINT and the cast mode is strict\n"
    )
    [error] = shop.errors()
    assert (error["file"], error["line"], error["column"]) == ("models/marts/m.sql", 2, 16)
    assert error["notes"] == ["from raw.members.member_urn"]
    assert error["help"] == "cast it to BIGINT in the query, or add `-- @cast assign` to parse it on write"


def test_every_misfit_is_reported_at_once(shop):
    model(
        shop,
        """
        -- @cast explicit
        -- @schema total BIGINT, own INTEGER, maybe BIGINT NOT NULL, s STRUCT(a BIGINT[])
        select visits as totl, try_cast(member_urn as bigint) as own, member_urn as maybe, {'a': [visits]} as s
        from raw.members
        """,
    )
    errors = {error["code"]: error for error in shop.errors()}
    assert sorted(errors) == ["HW0302", "HW0303", "HW0304", "HW0305", "HW0306"]
    assert "`s.a[]` is INTEGER, not BIGINT" in errors["HW0302"]["notes"]
    assert "rename `totl` to `total`" in errors["HW0303"]["help"]


def test_the_project_sets_the_mode_and_a_model_overrides_it(shop):
    query = "-- @schema member_urn BIGINT\nselect member_urn from raw.members"
    shop.write(
        {
            "headwater.yml": "name: shop\ncast: assign",
            "models/m/default.sql": query,
            "models/m/own.sql": "-- @cast strict\n" + query,
            "models/m/unknown.sql": "-- @cast loose\n" + query,
        }
    )
    assert set(codes_by_file(shop)) == {"models/m/own.sql", "models/m/unknown.sql"}


def test_nullability_is_proven_across_models(shop):
    cases = {
        "declared": (True, "-- @schema v VARCHAR NOT NULL\nselect member_urn as v from raw.members"),
        "tested": (True, "-- @test not_null v\nselect member_urn as v from raw.members"),
        "warned": (False, "-- @test severity=warn not_null v\nselect member_urn as v from raw.members"),
        "viewed": (False, "-- @materialize view\n-- @test not_null v\nselect member_urn as v from raw.members"),
        "literal": (True, "select '1' as v"),
        "counted": (True, "select count(member_urn) as v from raw.members"),
        "summed": (False, "select sum(visits) as v from raw.members"),
        "coalesced": (True, "select coalesce(member_urn, '0') as v from raw.members"),
        "filtered": (True, "select member_urn as v from raw.members where member_urn is not null"),
        "joined": (False, "select l.v from raw.members left join up.literal as l on visits = 1"),
        "tried": (False, "select try_cast(v as bigint) as v from up.literal"),
    }
    for name, (_, sql) in cases.items():
        reader = f"-- @cast explicit\n-- @schema v SMALLINT NOT NULL\nselect v from up.{name}"
        shop.write({f"models/up/{name}.sql": sql, f"models/down/{name}.sql": reader})
    assert codes_by_file(shop) == {
        f"models/down/{name}.sql": "HW0305" for name, (proven, _) in cases.items() if not proven
    }


def test_casts_are_shown_and_applied_by_name(shop):
    model(
        shop,
        """
        -- @cast assign
        -- @schema Visits BIGINT, member_id BIGINT
        select member_urn as MEMBER_ID, visits from raw.members -- the end
        """,
    )
    assert 'CAST("visits" AS BIGINT) AS "Visits"' in shop.cli("run", "--dry-run").stdout
    shop.run()
    assert shop.json("query", "from marts.m order by 1")["rows"] == [
        {"Visits": 1, "member_id": 17},
        {"Visits": 2, "member_id": None},
    ]


def test_a_value_that_does_not_fit_is_named_and_nothing_is_published(shop):
    cases = {
        "rounded": ("BIGINT", "'1'", "'1.5'", "'1.5' would not be the same as BIGINT"),
        "unread": ("DATE", "'2026-01-01'", "'soon'", "'soon' cannot be read as DATE"),
        "long": ("VARCHAR(3)", "'ééé'", "'four'", "'four' is too long for VARCHAR(3)"),
        "large": ("DECIMAL(3,2)", "1.25", "12.25", "'12.25' does not fit DECIMAL(3,2)"),
        "absent": ("INTEGER NOT NULL", "1", "null", "is NOT NULL"),
    }

    def write(rows):
        for name, (declared, good, bad, _) in cases.items():
            query = f'select if(i = 5000, {bad}, {good}) as "the v" from range({rows}) as t(i)'
            shop.write({f"models/m/{name}.sql": f'-- @cast assign\n-- @schema "the v" {declared}\n{query}'})
        return shop

    write(2).run()
    nodes = write(9000).run(status=1)
    for name, (*_, message) in cases.items():
        error = str(nodes[f"m.{name}"]["error"])
        assert "column `the v`" in error and message in error
        assert shop.rows(f"select count(*) from m.{name}") == [(2,)]


def test_an_existing_table_is_a_destination(shop):
    model(shop, "-- @materialize append\nselect sum(visits) as total, 1::bigint as n from raw.members").run()
    model(shop, "-- @materialize append\nselect visits as n, sum(visits) as total from raw.members group by 1").run()
    assert shop.rows("select total::int, n from marts.m order by 1") == [(1, 1), (2, 2), (3, 1)]
    model(shop, "-- @materialize append\nselect visits as total, member_urn as n from raw.members")
    [error] = shop.errors()
    assert "`n`" in error["message"] and "VARCHAR" in error["message"] and "BIGINT" in error["message"]


def test_the_types_that_check_reports_are_stored_and_values_survive(shop):
    columns = {
        "huge": ("sum(9007199254740993 + i * 0) over (partition by i)", "DECIMAL(38,0)", "9007199254740993"),
        "nested": ("{'a': [9007199254740993::uhugeint]}", "STRUCT(a DECIMAL(38,0)[])", "{'a': [9007199254740993]}"),
        "mood": ("'ok'::enum('ok', 'sad')", "VARCHAR", "ok"),
        "vector": ("array_value(1, 2)", "INTEGER[]", "[1, 2]"),
        "bits": ("'0101'::bit", "VARCHAR", "0101"),
        "big": (f"'{'9' * 50}'::bignum", "VARCHAR", "9" * 50),
        "clock": ("'01:02:03.456'::time_ns", "TIME", "01:02:03.456"),
        "span": ("interval 1000 hours", "INTERVAL", "1000:00:00"),
        "folded": ("'Ab' collate nocase", "VARCHAR", "Ab"),
        "nothing": ("null", "INTEGER", None),
        "empty": ("[]", "INTEGER[]", "[]"),
    }
    select = ", ".join(f'{sql} as "{name}"' for name, (sql, _, _) in columns.items())
    model(shop, f"select {select} from range(20) as t(i)")
    types = [stored for _, stored, _ in columns.values()]
    [relation] = [r for r in shop.json("lineage")["relations"] if r["name"] == "marts.m"]
    assert [column["type"] for column in relation["columns"]] == types
    shop.run()
    assert [row[1] for row in shop.rows("describe marts.m")] == types
    assert shop.rows("select distinct columns(*)::varchar from marts.m") == [
        tuple(text for *_, text in columns.values())
    ]


def test_a_value_that_storage_would_change_fails_by_column(shop):
    values = [
        "interval 1200 hours",
        "[interval 1 microsecond]",
        "interval '-1 day'",
        "'01:02:03+02'::timetz",
        "'01:02:03.123456789'::time_ns",
        "170141183460469231731687303715884105727::hugeint",
    ]
    shop.write({f"models/m/t{n}.sql": f"select {value} as risky from range(20)" for n, value in enumerate(values)})
    shop.write({"models/m/viewed.sql": "-- @materialize view\nselect interval '-1 day' as fine"})
    nodes = shop.run(status=1)
    for n in range(len(values)):
        assert "column `risky`" in str(nodes[f"m.t{n}"]["error"])
    assert shop.rows("select fine::varchar from m.viewed") == [("-1 day",)]


def test_a_type_that_cannot_be_stored_is_refused_by_check(shop):
    shop.write(
        {
            "models/m/union.sql": "select union_value(a := 1) as v",
            "models/m/unnamed.sql": "select [row(1, 2)] as v",
            "models/m/declared.sql": "-- @schema v HUGEINT\nselect 1 as v",
        }
    )
    errors = shop.errors()
    assert [(error["code"], error["message"][:3]) for error in errors] == [("HW0307", "`v`")] * 3
    assert errors[0]["help"] == "declare it as DECIMAL(38,0)"


def test_a_sum_of_integers_fits_a_decimal(shop):
    query = "select sum(visits) as total from raw.members"
    model(shop, "-- @schema total DECIMAL(18,0)\n" + query).run()
    [error] = model(shop, "-- @schema total BIGINT\n" + query).errors()
    assert "cast it to BIGINT" in error["help"] and "DECIMAL" in error["notes"][-1]


def test_a_bare_null_is_told_its_type(shop):
    [error] = model(shop, "-- @schema day DATE\nselect null as day").errors()
    assert error["help"].endswith("write `NULL::DATE`")
