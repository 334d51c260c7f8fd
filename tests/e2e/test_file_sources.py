"""Seeds and the `files` connector as a source: formats, globs, the ledger and drift."""

import datetime
import gzip
import os
import socket
import zipfile

import pytest
from file_sources import failure, parquet, source, table, types, workbook
from openpyxl.utils.datetime import MAC_EPOCH


def test_a_seed_from_a_spreadsheet_loads_and_an_ambiguous_one_names_its_setting(project):
    saved = "Umsatz;;\r\n;;\r\nplz;betrag;tag\r\n01067;1.234,50;01.02.2026\r\n;;\r\n"
    project.write({"headwater.yml": "name: test", "seeds/raw/t.csv": saved.encode("utf-16")})
    project.run()
    assert table(project) == [("01067", "1234.50", "2026-02-01")]
    assert project.run()["raw.t"]["status"] == "skipped"

    said = project.write({"seeds/raw/t.csv": "price\n$1.50\n"}).cli("check").stderr
    assert "`$1.50` has a unit" in said

    project.write({"seeds/raw/t.csv": "id,day\n1,01/02/2026\n"})
    (error,) = project.errors()
    assert (error["code"], error["file"], error["line"], error["column"]) == ("HW0510", "seeds/raw/t.csv", 2, 3)
    project.write({"headwater.yml": "name: test\nseeds: {raw.t: {date_format: '%m/%d/%Y'}}"}).run()
    assert table(project) == [("1", "2026-01-02")]


@pytest.mark.parametrize("columns", ["", ", columns: {id: BIGINT, price: 'DECIMAL(18,2)', note: VARCHAR}"])
def test_the_files_of_a_glob_match_by_name_whatever_their_dialect(project, columns):
    source(project, "path: 'in/*.csv*'" + columns).write(
        {
            "data/in/a [1].csv": "id,price\n1,0.50\n",
            "data/in/b.csv": "note;PRICE;id\r\ncafé;2.25;2\r\n".encode("utf-16"),
            "data/in/c.csv.gz": gzip.compress(b"price,id,note\n3,3,x\n"),
            "data/in/.hidden.csv": "id\n9\n",
        }
    )
    assert "has no column `note`" in project.cli("run").stderr
    assert types(project) == "id BIGINT, price DECIMAL(18,2), note VARCHAR"
    assert table(project) == [("1", "0.50", None), ("2", "2.25", "café"), ("3", "3.00", "x")]


def test_declared_columns_need_no_files_in_check_and_others_are_left_out(project):
    source(project, "path: t.csv, columns: {b: DATE, a: INTEGER NOT NULL}", "{connector: files, root: '${UNSET}'}")
    project.write({"models/m.sql": "select a + 1 as n from raw.t"}).cli("check")
    project.env["UNSET"] = "data"
    project.write({"data/t.csv": "a,x,x,,b\n1,?,?,?,31.01.2026\n"}).run()
    assert table(project) == [("2026-01-31", "1")]


def test_an_unfit_value_deep_in_a_large_file_is_found_at_its_line(project):
    rows = [f'{i},"line\nbreak",1.25\n' for i in range(500_000)]
    source(project, "path: t.csv, columns: {id: BIGINT, note: VARCHAR, price: 'DECIMAL(9,2)'}")
    project.write({"data/t.csv": ("id,note,price\n" + "".join(rows)).encode()}).run()
    assert project.rows("select count(*), sum(price)::varchar from raw.t") == [(500_000, "625000.00")]
    assert project.run()["raw.t"]["status"] == "skipped"

    project.write({"data/t.csv": ("id,note,price\n" + "".join(rows) + "0,x,1.239\n").encode()})
    assert "`1.239` in column `price`, on line 1000002, does not fit DECIMAL(9,2)" in failure(project)
    assert project.rows("select count(*) from raw.t") == [(500_000,)]


def test_a_file_is_loaded_again_only_when_its_content_changes(project):
    source(project, "path: t.csv").write({"data/t.csv": "a\n1\n"}).run()
    assert project.write({"data/t.csv": "a\n1\n"}).run()["raw.t"]["status"] == "skipped"
    assert project.write({"data/t.csv": "a\n2\n"}).run()["raw.t"]["status"] == "built"
    assert table(project) == [("2",)]


def test_what_was_inferred_from_a_large_file_is_not_kept_after_it_changes(project):
    path = source(project, "path: t.csv").write({"data/t.csv": "a\n" + "1000\n" * 60_000}).root / "data/t.csv"
    project.cli("check")
    before = path.stat()
    path.write_text("a\n" + "1000\n" * 59_999 + "0100\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.run()
    assert types(project) == "a VARCHAR"


def test_new_files_are_loaded_once_and_stay_when_archived(project):
    source(project, "path: 'in/*.csv', load: new_files, file_column: true")
    project.write({"data/in/1.csv": "id,price\n1,0.25\n"}).run()
    project.write({"data/in/1.csv": None})
    assert project.run()["raw.t"]["status"] == "skipped"
    assert project.write({"data/in/2.csv": "price,id\n7,2\n"}).run()["raw.t"]["rows"] == 1
    expected = [("1", "0.25", "in/1.csv"), ("2", "7.00", "in/2.csv")]
    assert table(project) == expected
    assert project.rows("select path from _headwater.loaded_files order by 1") == [("in/1.csv",), ("in/2.csv",)]

    assert "changed" not in project.write({"data/in/2.csv": "price,id\n7,2\n"}).cli("run").stderr
    assert "data/in/2.csv changed after" in project.write({"data/in/2.csv": "price,id\n8,2\n"}).cli("run").stderr
    assert table(project) == expected


def test_a_changed_file_can_fail_the_run_or_be_merged_again(project):
    options = "path: '*.csv', load: new_files, materialize: {strategy: merge, key: [id]}, changed_files: "
    source(project, options + "fail").write({"data/1.csv": "id,v\n1,old\n"}).run()
    assert "HW0524" in failure(project.write({"data/1.csv": "id,v\n1,new\n"}))
    source(project, options + "load").run()
    assert table(project) == [("1", "new")]
    assert project.run()["raw.t"]["status"] == "skipped"


def test_the_ledger_follows_failed_tests_rollbacks_renames_and_refreshes(project):
    options = "path: '*.csv', load: new_files, columns: {id: BIGINT}"
    source(project, options)
    first = project.write({"data/1.csv": "id\n1\n"}).run()["raw.t"]["snapshot"]
    project.write({"data/2.csv": "id\n2\n", "tests/small.sql": "from raw.t where id > 1"}).run(status=1)
    project.write({"tests/small.sql": None}).run()
    assert table(project) == [("1",), ("2",)]

    project.cli("rollback", "raw.t", "--to", first)
    project.write({"data/3.csv": "id\n3\n"}).run()
    assert table(project) == [("1",), ("2",), ("3",)]

    source(project, options + ", renamed_from: raw.t", name="raw.u").write({"data/4.csv": "id\n4\n"}).run()
    assert table(project, "raw.u") == [("1",), ("2",), ("3",), ("4",)]

    project.write({"data/1.csv": None}).run("raw.u", "--full-refresh", "--yes")
    assert table(project, "raw.u") == [("2",), ("3",), ("4",)]
    project.write({"data/1.csv": "id\n1\n"}).run()
    assert table(project, "raw.u") == [("1",), ("2",), ("3",), ("4",)]


def test_a_cursor_takes_only_later_rows(project):
    source(project, "path: t.csv, materialize: {strategy: append, cursor: n}")
    project.write({"data/t.csv": "n\n1\n9\n"}).run()
    project.write({"data/t.csv": "n\n2\n9\n10\n"}).run()
    assert project.rows("from raw.t order by n") == [(1,), (9,), (10,)]


def test_a_cursor_on_text_that_is_parsed_is_not_compared_as_text(project):
    source(project, "path: t.parquet, cast: assign, columns: {n: BIGINT}, materialize: {strategy: append, cursor: n}")
    for values in ("['9']", "['9', '10']"):
        parquet(project, "data/t.parquet", f"select unnest({values}) as n")
        project.run()
    assert project.rows("from raw.t order by n") == [(9,), (10,)]


@pytest.mark.parametrize(
    "options",
    ["", ", columns: {id: BIGINT, amount: BIGINT}", ", load: new_files, columns: {id: BIGINT, amount: BIGINT}"],
)
def test_drift_names_the_models_that_it_breaks_and_nothing_is_written(project, options):
    source(project, "path: '*.csv'" + options).write(
        {
            "data/1.csv": "id,amount\n1,5\n",
            "models/totals.sql": "select sum(amount) as total from raw.t",
            "models/report.sql": "from totals",
            "models/ids.sql": "select id from raw.t",
        }
    ).run()
    project.write({"data/2.csv": "id,amounts\n2,6\n"} | ({} if "new_files" in options else {"data/1.csv": None}))
    assert "`amount` is gone. That breaks main.totals, main.report\n" in failure(project)
    assert table(project) == [("1", "5")]


def test_drift_that_breaks_nothing_is_a_warning(project):
    source(project, "path: t.csv").write({"data/t.csv": "id,v\n1,2\n"}).run()
    assert "`v` was BIGINT and is now VARCHAR" in project.write({"data/t.csv": "id,v\n1,x\n"}).cli("run").stderr


def test_offline_check_skips_a_source_that_it_knows_nothing_of(project):
    source(project, "path: absent.csv").write({"models/m.sql": "select x from raw.t"})
    assert [d["code"] for d in project.json("check", "--offline")["diagnostics"]] == ["HW0534"]
    assert [d["code"] for d in project.errors()] == ["HW0522"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("path: ../t.csv", "not a path inside"),
        ("path: t.csv, materialise: table", "did you mean `materialize`?"),
        ("path: t.csv, load: new_file", "did you mean `new_files`?"),
        ("path: t.csv, sheet: A", "does not apply to csv"),
        ("path: 't.*'", "different formats"),
        ("path: t.csv, format: xlsx", "not an .xlsx workbook"),
        ("path: t.json", "not an object"),
        ("path: cut.csv.gz", "cut short"),
        ("format: csv", "`path` is missing"),
    ],
)
def test_a_source_that_cannot_be_read_says_why(project, options, message):
    cut = gzip.compress(b"a\n1\n2\n")[:-6]
    source(project, options).write({"data/t.csv": "a\n1\n", "data/t.json": "[1, 2]", "data/cut.csv.gz": cut})
    assert message in project.cli("check", status=1).stderr


def test_parquet_files_widen_but_never_lose_a_value(project):
    parquet(project, "data/t/region=EU%2Fwest/a.parquet", "select 1::integer as id, 'x' as note")
    parquet(project, "data/t/region=US/b.parquet", "select 'y' as note, 9007199254740993 as id")
    source(project, "path: t").write({"data/t/_SUCCESS": ""}).run()
    assert table(project) == [("1", "x", "EU/west"), ("9007199254740993", "y", "US")]

    parquet(project, "data/t/region=US/c.parquet", "select '7' as id, 'z' as note")
    assert "HW0518" in failure(project)
    source(project, "path: t, columns: {id: BIGINT}").run()
    assert table(project) == [("1",), ("7",), ("9007199254740993",)]


def test_json_is_inferred_without_guessing(project):
    row = '{"id": 1, "day": "2026-01-31", "due": "01-02-2026", "at": "2026-01-31T08:00:00+02:00", "big": %s, "o": %s}'
    source(project, "path: '*.json*'").write(
        {
            "data/a.json": ("[" + row % ("123456789012345678901234", '{"on": "01-02-2026"}') + "]").encode("utf-8-sig"),
            "data/b.jsonl": '{"id": 2, "big": 1}\n',
            "data/c.json": "[]",
        }
    ).run()
    assert table(project) == [
        ("1", "2026-01-31", "01-02-2026", "2026-01-31 06:00:00+00", "123456789012345678901234", "{'on': 01-02-2026}"),
        ("2", None, None, None, "1", None),
    ]
    assert types(project).startswith("id BIGINT, day DATE, due VARCHAR, at TIMESTAMP WITH TIME ZONE, big VARCHAR")


def test_declared_json_keeps_every_digit_or_fails(project):
    source(project, "path: t.jsonl, columns: {id: BIGINT, amount: 'DECIMAL(38,10)', tags: 'INTEGER[]', s: VARCHAR}")
    text = '{"ID": 1, "amount": 12345678901234567890.1234567891, "tags": [1], "s": "\\" 1.2345678901234567890"}'
    project.write({"data/t.jsonl": text}).run()
    assert table(project) == [("1", "12345678901234567890.1234567891", "[1]", '" 1.2345678901234567890')]
    assert "'1.5'" in failure(project.write({"data/t.jsonl": text.replace('"ID": 1', '"ID": 1.5')}))
    assert "`tags`" in failure(project.write({"data/t.jsonl": text.replace("[1]", "[1.5]")}))


def test_plain_json_lines_are_read_exactly(project):
    columns = "id: BIGINT, price: 'DECIMAL(18,2)', wide: 'DECIMAL(38,20)', x: DOUBLE, at: TIMESTAMPTZ, ok: BOOLEAN"
    row = '{"id": %s, "price": %s, "wide": %s, "x": %s, "at": "%s", "ok": true}\r\n'
    text = row % (-(2**63), "9999999999999.99", "12345.67", "0.30000000000000004", "2026-01-31T08:00:00.25+02:00")
    text += row % (2**63 - 1, "-0.07", "null", "1e-7", "2026-02-01")
    source(project, f"path: t.jsonl, columns: {{{columns}}}").write({"data/t.jsonl": text}).run()
    assert table(project) == [
        (
            str(-(2**63)),
            "9999999999999.99",
            "12345.67" + "0" * 18,
            "0.30000000000000004",
            "2026-01-31 06:00:00.25+00",
            "true",
        ),
        (str(2**63 - 1), "-0.07", None, "1e-07", "2026-02-01 00:00:00+00", "true"),
    ]


@pytest.mark.parametrize(
    ("before", "odd"),
    [
        (2**16 - 1, '{"id": 1.5, "other": 0}'),  # across the end of the first megabyte
        (2**16, '{"id": 1.5}'),  # just after it
        (0, '{"other":\n0, "id": 1.5}'),
        (0, '{"\\u0069d": "1.5"}'),
    ],
)
def test_one_inexact_json_value_is_found_wherever_it_is(project, before, odd):
    source(project, "path: t.jsonl, columns: {id: BIGINT}")
    assert "'1.5'" in failure(project.write({"data/t.jsonl": '{"id": 1234567}\n' * before + odd}))


@pytest.mark.parametrize("epoch", [None, MAC_EPOCH])
def test_a_workbook_is_read_by_all_its_cells(project, epoch):
    rows = [
        ["Orders"],
        [],
        ["zip", "code", "price", "day", "at", "paid", "note"],
        [1067, "007", 5, None, datetime.datetime(2026, 1, 31, 8, 30, 15), True, "two\nlines"],
        [],
        [10115, "12", 19.99, datetime.date(2026, 2, 1), datetime.datetime(2026, 2, 1), False],
    ]
    content = workbook(rows, {"A4": "00000", "A6": "00000"}, epoch, first_sheet="Notes")
    source(project, "path: t.xlsx, sheet: Data").write({"data/t.xlsx": content}).run()
    assert table(project) == [
        ("01067", "007", "5.00", None, "2026-01-31 08:30:15", "true", "two\nlines"),
        ("10115", "12", "19.99", "2026-02-01", "2026-02-01 00:00:00", "false", None),
    ]


def test_a_workbook_that_cannot_be_trusted_is_refused(project):
    source(project, "path: t.xlsx").write({"data/t.xlsx": workbook([["a", "b"], [1, "=A2*2"]])})
    assert "formula in B2 that was never calculated" in project.errors()[0]["message"]
    assert "did you mean `Data`?" in source(project, "path: t.xlsx, sheet: Date").errors()[0]["help"]
    with zipfile.ZipFile(project.root / "data/t.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook><sheets>")
    assert "is damaged" in project.errors()[0]["message"]


def test_s3_loads_new_files_once_and_reports_a_changed_one(project, s3):
    s3.put("in/1 é.csv", "id;price\n1;0,5\n")
    s3.put("in/2.csv.gz", gzip.compress(b"id;price\n" + b"2;1,5\n" * 3))
    source(project, "path: 'in/*', load: new_files, file_column: true", s3.yaml()).run()
    s3.delete("in/2.csv.gz")
    s3.put("in/1 é.csv", "id;price\n1;0,6\n")
    s3.put("in/3.csv", "id;price\n3;2\n")
    assert "in/1 é.csv changed after it was loaded" in project.cli("run").stderr
    assert project.rows("select _file, sum(price)::varchar from raw.t group by 1 order by 1") == [
        ("in/1 é.csv", "0.5"),
        ("in/2.csv.gz", "4.5"),
        ("in/3.csv", "2.0"),
    ]


def test_s3_parquet_is_not_loaded_again_while_it_is_the_same(project, s3):
    parquet(project, "t.parquet", "select 1 as id")
    s3.put("shop/t/a.parquet", (project.root / "t.parquet").read_bytes())
    source(project, "path: t", s3.yaml(root=s3.url + "/shop/")).run()
    assert table(project) == [("1",)]
    assert project.run()["raw.t"]["status"] == "skipped"


def test_s3_never_takes_credentials_from_the_machine(project, s3):
    s3.put("t.csv", "id\n1\n")
    project.env |= {"AWS_ACCESS_KEY_ID": s3.key_id, "AWS_SECRET_ACCESS_KEY": s3.secret, "AWS_REGION": s3.region}
    (error,) = source(project, "path: t.csv", s3.yaml(key_id=None, secret=None)).errors()
    assert "403" in error["message"] and "`key_id`" in error["help"]
    project.env["AWS_SESSION_TOKEN"] = "stale"
    source(project, "path: t.csv", s3.yaml()).cli("check")


@pytest.mark.long
def test_s3_failures_are_explained_without_secrets(project, s3):
    said = failure(source(project, "path: '*.csv'", s3.yaml(secret="not-the-secret")))
    assert "HW0516" in said and "not-the-secret" not in said and s3.key_id not in said
    assert "no file matches" in failure(source(project, "path: absent.csv", s3.yaml()))
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        connection = s3.yaml(endpoint=f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        assert "that the server is up" in failure(source(project, "path: t.csv", connection))


def test_a_new_file_that_lacks_a_column_never_drops_it(project):
    source(project, "path: '*.csv', load: new_files").write({"data/a.csv": "id,amount\n1,10\n"}).run()
    project.write({"data/b.csv": "id\n2\n"})
    assert "add `on_schema_change: add`" in project.cli("run", status=1).stderr
    source(project, "path: '*.csv', load: new_files, on_schema_change: sync").run()
    assert table(project) == [("1", "10"), ("2", None)]


def test_codes_in_a_stored_column_of_numbers_keep_their_zeros(project):
    options = "path: '*.csv', load: new_files, cast: assign"
    source(project, options).write({"data/a.csv": "id,zip\n1,80331\n"}).run()
    assert "HW0536" in project.write({"data/b.csv": "id,zip\n2,01067\n"}).cli("run", status=1).stderr
    source(project, options + ", on_schema_change: sync, columns: {id: BIGINT, zip: VARCHAR}").run()
    assert table(project) == [("1", "80331"), ("2", "01067")]


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("1,alice\n2,bob\n", 0, "`1` looks like a value"),
        ("id,name\n1,a\nid,name\n2,b\n", 1, "line 3 repeats the header"),
        ("lat;price\n52.520;1,50\n", 0, "`52.520` in column `lat` is read as 52520"),
        ("a,b\n01/02/2026,31/01/2026\n", 0, "`01/02/2026` in column `a` is read as 2026-02-01"),
    ],
)
def test_a_doubtful_reading_is_never_silent(project, text, status, words):
    assert words in source(project, "path: t.csv").write({"data/t.csv": text}).cli("run", status=status).stderr
