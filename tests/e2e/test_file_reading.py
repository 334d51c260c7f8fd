"""Values arrive as they were written: encodings, JSON's mixed columns, times, growing files and S3 servers."""

import dataclasses
import datetime
import os
import threading
import time

import duckdb
import pytest
import servers
from file_sources import failure, parquet, source, table, types, workbook
from harness import stock_duckdb
from openpyxl.utils.datetime import MAC_EPOCH


def test_one_stray_byte_in_a_project_file_is_an_error_at_its_line(project):
    files = {"models/m.sql": "select 'café' as word\n".encode() + b"-- \xff\n", "sources/s.yml": b"\n\n# \xe9\n"}
    errors = project.write(files).errors()
    assert [(e["code"], e["file"], e["line"]) for e in errors] == [
        ("HW0505", "models/m.sql", 2),
        ("HW0505", "sources/s.yml", 3),
    ]
    assert all("`encoding: windows-1252`" in e["help"] and "headwater.yml" in e["help"] for e in errors)


@pytest.mark.parametrize("beyond", [b"\xf4\x90\x80\x80", b"\xf6\xb1\x9e\xb1", b"\xf8\x88\x80\x80\x80"])
def test_bytes_that_would_spell_a_character_beyond_unicode_are_not_utf8(project, beyond):
    project.write({"seeds/s.csv": "word\n\U0010ffff\n".encode() + beyond + b"\n"})
    assert [(e["code"], e["file"], e["line"]) for e in project.errors()] == [("HW0505", "seeds/s.csv", 3)]


def test_a_header_of_only_white_space_is_refused(project):
    project.write({"seeds/s.csv": b',\n\n "\n "'})
    assert [(e["code"], e["line"]) for e in project.errors()] == [("HW0507", 3)]


def test_json_in_another_encoding_needs_its_name(project):
    source(project, "path: t.jsonl").write({"data/t.jsonl": '{"a": "x"}\n{"a": "Łódź"}'.encode("cp1250")})
    assert [(e["code"], e["file"], e["line"]) for e in project.errors()] == [("HW0505", "data/t.jsonl", 2)]
    source(project, "path: t.jsonl, encoding: windows-1250").run()
    assert table(project) == [("x",), ("Łódź",)]


def test_a_word_among_json_numbers_is_text_with_a_warning_or_a_null_value(project):
    text = """[{"v": 1, "o": {"w": [2.5, "n/a"]}, "any": 1, "n/a": "say \\"n/a\\""},
               {"v": "n\\/a", "o": null, "any": {"a": 1}, "n/a": null, "none": null}]"""
    said = source(project, "path: t.json").write({"data/t.json": text}).cli("run").stderr
    assert "`v` is VARCHAR, because `n/a`" in said and "`o.w[]` is VARCHAR" in said and 'null_values: ["n/a"]' in said
    assert types(project) == "v VARCHAR, o STRUCT(w VARCHAR[]), any JSON, n/a VARCHAR, none JSON"
    assert project.rows("select v, o.w[2] from raw.t order by v") == [("1", "n/a"), ("n/a", None)]

    assert "warning[HW0511]" not in source(project, "path: t.json, null_values: [n/a]").cli("run").stderr
    assert project.rows('select v, o.w, "n/a" from raw.t order by v') == [
        (1, [2.5, None], 'say "n/a"'),
        (None, None, None),
    ]


def test_a_long_json_number_keeps_its_digits_wherever_it_starts(project):
    source(project, "path: '*.jsonl', columns: {v: 'DECIMAL(38,20)'}")
    # Every alignment, and across the end of a block. As a DOUBLE it would end in 2.
    pads = [*range(8), 2**16 - 20]
    project.write({f"data/{pad}.jsonl": '{"v":' + " " * pad + "9007199254740993e-3}" for pad in pads}).run()
    assert table(project) == [("9007199254740.993" + "0" * 17,)] * len(pads)


def test_a_time_means_the_same_wherever_it_is_written(project):
    at = "2026-01-31 08:00 +0200"
    source(project, "path: t.jsonl, columns: {t: TIMESTAMPTZ}").write(
        {
            "data/t.jsonl": f'{{"t": "{at}"}}',
            "seeds/s.csv": f"t\n{at}\n",
            "models/m.sql": "select hour(t) as h, hour(now()) as n from raw.t",
            "models/parsed.sql": f"-- @schema t TIMESTAMPTZ\n-- @cast assign\nselect '{at}' as t",
            "tests/m.yml": f"""
                offset:
                  model: main.m
                  now: {at}
                  given: {{raw.t: [{{t: '2026-01-31 08:00:00 +0200'}}]}}
                  expect: [{{h: 6, n: 6}}]""",
        }
    ).run()
    project.cli("test", "--unit")
    hourly = "-- @partitioned hourly column=t start=2026-01-31\nfrom raw.t"
    project.write({"models/hourly.sql": hourly}).run("hourly", "--from", at, "--to", at)
    hours = "select hour(t) from (from raw.t union all from s union all from parsed union all from hourly)"
    assert project.rows(hours) == [(6,)] * 4


@pytest.mark.parametrize("pause", [0.002, 0.6])
def test_a_file_that_grows_during_the_load_is_not_loaded(project, pause):
    path = source(project, "path: t.csv, load: new_files").write({"data/t.csv": "n\n1"}).root / "data/t.csv"
    done = threading.Event()

    def grow():
        with path.open("a", buffering=1) as file:
            while not done.wait(pause):
                file.write("0\n1")

    writer = threading.Thread(target=grow)
    writer.start()
    try:
        said = failure(project)
    finally:
        done.set()
        writer.join()
    assert "data/t.csv changed while it was being loaded" in said and "`settle: 1m`" in said


def test_only_files_that_have_settled_are_read(project):
    def age(name):
        os.utime(project.root / name, (time.time() - 7200,) * 2)

    source(project, "path: '*.csv', load: new_files, settle: 1h")
    project.write({"data/1.csv": "n\n1\n", "data/2.csv": "n\n2"})
    age("data/1.csv")
    assert "data/2.csv changed less than 1h ago" in project.cli("run").stderr
    project.write({"data/2.csv": "n\n20\n"})
    age("data/2.csv")
    project.run()
    assert table(project) == [("1",), ("20",)]

    source(project, "path: '*.csv', settle: 1h").write({"data/3.csv": "n\n3"})
    assert "HW1401" in failure(project, "raw.t", "--full-refresh", "--yes")
    assert table(project) == [("1",), ("20",)]


def test_two_servers_with_one_bucket_name_are_kept_apart(project, s3):
    with servers.s3_server() as server:
        other = dataclasses.replace(s3, port=server.port)
        other.client().make_bucket(other.name)
        for bucket, name in ((s3, "a"), (other, "b")):
            parquet(project, "t.parquet", f"select '{name}' as server")
            bucket.put("t.parquet", (project.root / "t.parquet").read_bytes())
            bucket.put("in/t.csv", f"server\n{name}\n")
        settings = f"""
            name: test
            connections: {{a: {s3.yaml()}, b: {other.yaml()}, inner: {other.yaml(root=other.url + "/in")}}}
            targets: {{t: {{data: {{connection: a, path: lake}}, sinks: true}}}}
            sources:
              raw.a: {{connection: a, path: in/t.csv}}
              raw.b: {{connection: b, path: t.parquet}}
              raw.c: {{connection: inner, path: t.csv}}"""
        model = "-- @sink b out mode=merge key=n\nselect {} as n, * from raw.a a, raw.b b(b), raw.c c(c)"
        for n in (1, 2):
            project.write({"headwater.yml": settings, "models/m.sql": model.format(n)}).run("--target", "t")
        assert project.rows("from m", "--target", "t") == [(2, "a", "b", "b")]
        assert other.list("out/") and not s3.list("out/") and s3.list("lake/") and not other.list("lake/")


def test_duckdb_s_own_readers_cannot_keep_the_promises(project):
    """The reasons in the comments of connect/csv and connect/files. Where one fails, code there can go."""
    dates = [["day", "zip", "sum"], [None, 1067, 1], [datetime.date(2026, 1, 31), 1067, "=1+1"]]
    files = {
        "t.xlsx": workbook(dates, {"B2": "00000"}),
        "1904.xlsx": workbook([dates[0], dates[2]], epoch=MAC_EPOCH),
        "mixed.csv": b"a,b\r\n1,2\n3,4\r\n",
        "ragged.csv": "a,b\n1,2\n3,4,5\n6,7,8\n9,10,11\n",
        "long.json": '{"a": 0.12345678901234567891}',
    }
    duck = stock_duckdb("excel")
    duck.execute(f"set file_search_path = '{project.write(files).root}'")

    def read(query):
        return duck.execute(f"select columns(*)::varchar from {query}").fetchall()

    assert read(f"read_xlsx('{project.root}/t.xlsx')") == [(None, "1067.0", "1.0"), ("46053.0", "1067.0", None)]
    assert read(f"read_xlsx('{project.root}/1904.xlsx')")[0][0] == "2022-01-30"
    with pytest.raises(duckdb.Error):
        read("read_csv('mixed.csv', auto_detect = false, header = true, columns = {a: 'INT', b: 'INT'})")
    assert ("1", "2") not in read("read_csv('ragged.csv')")
    assert read("read_json('long.json', columns = {a: 'VARCHAR'})") == [("0.12345678901234568",)]


@pytest.mark.parametrize("before", [2, 400_000])
def test_malformed_json_is_reported_at_its_line(project, before):
    settings = (
        "name: t\nconnections: {in: {connector: files, root: .}}\nsources: {raw.a: {connection: in, path: a.jsonl}}"
    )
    good = '{"a": 1, "note": "' + "x" * 80 + '"}\n'
    project.write({"headwater.yml": settings, "a.jsonl": good * before + '{"a":3,,}\n' + good})
    assert f"in line {before + 1}:" in project.errors()[0]["message"]


SCRIPT = "# @schema city VARCHAR\nprintf 'city\\nUlm\\nBonn\\n' | grep -v Ulm\n"


@pytest.mark.parametrize(
    "saved",
    [SCRIPT.replace("\n", end).encode() for end in ("\r\n", "\r")]
    + [SCRIPT.encode(e) for e in ("utf-8-sig", "utf-16")],
)
def test_a_script_that_bash_would_misread_is_refused(project, saved):
    assert [error["code"] for error in project.write({"models/m.sh": saved}).errors()] == ["HW1904"]


def test_blanks_from_pasted_text_hide_nothing(project):
    model = "-- \u200b@materialize view\n-- @tag nightly,finance\u00a0\nselect 1 as x"
    assert list(project.write({"models/m.sql": model}).run("tag:finance")) == ["main.m"]
    assert project.rows("select view_name from duckdb_views() where not internal and view_name = 'm'") == [("m",)]
    project.write({"headwater.yml": "name: t\nvars:\n\u00a0\u00a0least: 10\n"})
    assert "no-break spaces" in project.errors()[0]["message"]
