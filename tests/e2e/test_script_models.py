"""TypeScript and Bash models."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from runtimes import runtime, tsc

RUNTIMES = ["node", "newer-node", "bun", "deno"]
ORDERS = "from (values (1, 'a', 1.10), (2, 'a', 2.20), (3, 'b', null)) t(id, customer, amount)"
SCALARS = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "127"],
    "UINTEGER": ["4294967295"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "UBIGINT": ["18446744073709551615"],
    "DECIMAL(38,0)": ["-99999999999999999999999999999999999999"],
    "DECIMAL(38,10)": ["1234567890123456789012345678.0123456789", "-0.0000000001"],
    "FLOAT": ["0.1", "3.4028235e38", "1e-45", "nan", "16777216"],
    "DOUBLE": ["0.30000000000000004", "5e-324", "1.7976931348623157e308", "-0.0", "nan", "inf", "-inf", "1e21"],
    "VARCHAR": ["", " a ", "NULL", "\\N", 'say "hi", it\'s', "a\nb\r\nc\r", "😀é\u2028", "$(touch pwned)", '"', "#x"],
    "JSON": ['{"a":  12345678901234567890.10}', '""', "null"],
    "BLOB": ["", r"\x00\xFF\x5Cx41\x22,\x0A"],
    "UUID": ["f81d4fae-7dec-11d0-a765-00a0c91e6bf6"],
    "DATE": ["2026-01-31", "0044-03-15 (BC)", "infinity", "12345-01-01"],
    "TIME": ["23:59:59.999999", "24:00:00"],
    "TIMESTAMP": ["2026-01-01 00:00:00.000001", "-infinity", "0044-03-15 (BC) 12:00:00"],
    "TIMESTAMP_NS": ["2026-01-01 00:00:00.123456789"],
    "TIMESTAMP_MS": ["2026-01-01 00:00:00.123"],
    "TIMESTAMPTZ": ["2026-10-25 02:30:00.000001+01", "1800-01-01 00:00:00+00", "infinity"],
    "INTERVAL": ["1 year 2 days 03:04:05.678"],
}
NESTED = {
    "BIGINT[][]": ["[[9007199254740993, NULL], NULL, []]", "[]"],
    "VARCHAR[]": ["['', NULL, 'NULL', '\"']"],
    "MAP(DATE, DOUBLE[])": ["{2026-01-01=[nan, NULL], 2026-01-02=NULL}", "{}"],
    "MAP(INTEGER[], BOOLEAN)": ["{[1]=true}"],
    'STRUCT("a b" TIMESTAMPTZ, __proto__ BLOB, j JSON, d DECIMAL(9,2))': [
        "{a b: '2026-01-01 00:00:00+05', __proto__: ab, j: '[1]', d: 1.5}",
        "{a b: NULL, __proto__: NULL, j: NULL, d: NULL}",
    ],
}


def every_value(values):
    """A model with each value in a row of its own, and the `@schema` for it."""
    names = dict(zip(values, ["__proto__", '"it\'s, ""odd"" $(x)"', *(f"c{i}" for i in range(99))], strict=False))
    rows = [f"select cast($q${text}$q$ as {type}) as {names[type]}" for type, texts in values.items() for text in texts]
    rows += ["select 'a' || chr(0) || repeat('é', 1500000) as " + names["VARCHAR"], "select null as c0"]
    return " union all by name ".join(rows), ", ".join(f"{name} {type}" for type, name in names.items())


def assert_same(project, a, b):
    text = "select columns(*)::varchar from {}".format
    assert project.rows(f"({text(a)} except all {text(b)}) union all ({text(b)} except all {text(a)})") == []


def ts(body, schema="id INTEGER", head=""):
    """The body is on line 5."""
    function = f"export default async function* (inputs: any) {{\n{body}\n}}\n"
    return f"// @reads raw.orders\n// @schema {schema}\n{head}\n{function}"


def sh(body, schema="id INTEGER", head=""):
    """The body is on line 4."""
    return f"# @reads raw.orders\n# @schema {schema}\n{head}\n{body}\n"


@pytest.fixture
def shop(project):
    return project.write({"models/raw/orders.sql": ORDERS})


def assert_failures(project, cases):
    """Each case is a model's file, its text, and what its error must say. None may be published."""
    project.write({f"models/{name}": text for name, (text, *_) in cases.items()})
    printed = project.cli("run", status=1)
    errors = (printed.stdout + printed.stderr).split("error[")[1:]
    for name, (_, *parts) in cases.items():
        assert any(all(part in error for part in parts) for error in errors), (name, parts, printed.stderr)
    assert (
        project.rows("select table_name from duckdb_tables() where schema_name = 'main' and database_name = '_lake'")
        == []
    )
    return printed.stdout + printed.stderr


@pytest.mark.parametrize("name", RUNTIMES)
def test_each_runtime_passes_every_value_and_imports_what_the_project_has(project, name):
    query, schema = every_value(SCALARS | NESTED)
    project.env["HEADWATER_TYPESCRIPT"] = runtime(name)
    project.write(
        {
            "headwater.yml": "name: test\ntimezone: Europe/Oslo\n",
            "package.json": '{"dependencies": {"same": "1.0.0"}}',
            "node_modules/same/package.json": '{"name": "same", "version": "1.0.0"}',
            "node_modules/same/index.js": "module.exports = (x) => x;",
            "models/_a.ts": 'export { Way } from "../lib/way.js";',
            "lib/way.ts": "export enum Way { Out = 'out' }",
            "models/given.sql": query,
            "models/copy.ts": f"""
                // @reads given
                // @schema {schema}
                import type {{ Inputs }} from "headwater";
                import same from "same";
                import {{ Way }} from "./_a";
                export default function* (inputs: Inputs<"main.copy">) {{
                  console.log("on the way", Way.Out);
                  setInterval(() => {{}}, 1000);
                  for (const row of inputs.rows("given")) yield same(row);
                }}
                """,
            "models/throws.ts": "// @schema a INT\nimport { fail } from './_b.ts';\nexport default () => fail();",
            "models/_b.ts": "interface A {\n  a: 1\n}\nexport function fail(): A {\n  throw new RangeError('no');\n}",
            "models/syntax.ts": "// @schema a INT\n\nconst a: = 1;\nexport default () => [];",
            "models/absent.ts": "// @schema a INT\nimport a from 'no-such-package';\nexport default () => [a];",
        }
    )
    printed = project.cli("run", status=1).stderr
    for part in ("on the way out", "RangeError: no", "models/_b.ts:5", "--> models/syntax.ts:3", "npm install"):
        assert part in printed
    assert_same(project, "given", "copy")


def test_bash_passes_every_scalar(project):
    query, schema = every_value(SCALARS)
    project.write(
        {
            "models/given.sql": query,
            "models/copy.sh": f'# @reads given\n# @schema {schema}\ncat "$HEADWATER_INPUTS/main.given.csv"',
            "models/one.sql": "from (values (null), (''), ('a'), (null)) t(a)",
            "models/one_copy.sh": '# @reads one\n# @schema a VARCHAR\ncat "$HEADWATER_INPUTS/main.one.csv"',
            "models/loose.sh": r"""
                # @reads given format=parquet
                # @schema a VARCHAR, b DECIMAL(9,2)
                printf '\xef\xbb\xbfB,a\r\n1.5,5" nail\n\n2e1,""\r\n,'
                head -c 4 "$HEADWATER_INPUTS/main.given.parquet" >> /dev/stdout
                """,
            "models/none.sh": "# @schema a INTEGER\necho a",
        }
    ).run()
    assert_same(project, "given", "copy")
    assert_same(project, "one", "one_copy")
    assert project.rows("select a, b::varchar from loose order by a") == [
        ("", "20.00"),
        ('5" nail', "1.50"),
        ("PAR1", None),
    ]
    assert project.rows("from none") == []
    assert not (project.root / "pwned").exists()


def test_typescript_sees_and_may_give_the_documented_kinds_of_value(project):
    project.write(
        {
            "models/t.sql": """
                select 1 as i, 2::bigint as b, 1.50 as d, timestamptz '2026-01-01 00:00:00.5+01' as z,
                  timestamp '2026-01-01 08:00' as t, 'ab'::blob as bytes, map {1: [2]} as m
                """,
            "models/seen.ts": """
                // @reads t
                // @schema text VARCHAR, n BIGINT, price DECIMAL(9,2), day DATE, moment TIMESTAMPTZ, m MAP(VARCHAR, INT)
                import { inspect } from "node:util";
                export default async (inputs: any) => [...inputs.rows("main.T")].map((row) => ({
                  TEXT: inspect(row, { breakLength: Infinity, compact: true }), n: 7, price: 0.1, m: { a: 1n },
                  day: new Date("2026-01-31"), moment: new Date(1500),
                }));
                """,
        }
    ).run()
    text = (
        "{ i: 1, b: 2n, d: '1.50', z: '2025-12-31T23:00:00.5+00:00', t: '2026-01-01T08:00:00', "
        "bytes: Uint8Array(2) [ 97, 98 ], m: Map(1) { 1 => [ 2 ] } }"
    )
    assert project.rows("select columns(*)::varchar from seen") == [
        (text, "7", "0.10", "2026-01-31", "1970-01-01 00:00:01.5+00", "{a=1}")
    ]


def test_no_script_sees_the_machines_time_zone(shop):
    shop.env["TZ"] = "Asia/Tokyo"
    shop.write(
        {
            "headwater.yml": "name: test\ntimezone: Europe/Berlin",
            "models/a.ts": ts("yield {t: new Date('2026-01-31T08:00:00')};", "t TIMESTAMP"),
            "models/b.sh": sh("echo zone; date -d 2026-01-31 +%z", "zone VARCHAR"),
        }
    ).run()
    assert shop.rows("select t::varchar, zone from a, b") == [("2026-01-31 08:00:00", "+0100")]


def test_a_typescript_model_that_fails_publishes_nothing(shop):
    shop.env["TOKEN"] = "s3cr3t-0123456789"
    shop.write({"headwater.yml": "name: test\nconnections: {db: {connector: postgres, password: '${TOKEN}'}}"})
    cases = {
        "throws.ts": (
            ts("yield {id: 1}; console.log('with', process.env.TOKEN); throw new Error(process.env.TOKEN);"),
            "models/throws.ts:5",
            "it printed: with ***",
        ),
        "digits.ts": (ts("yield {a: Number('90071992547409.93')};", "a DECIMAL(18,2)"), "its digits as a string"),
        "exits.ts": (ts("yield {id: 1}; process.exit(0);"), "models/exits.ts:5", "process.exit(0)"),
        "killed.ts": (ts("yield {id: 1}; process.kill(process.pid, 9);"), "main.killed` was killed by signal 9"),
        "stuck.ts": (ts("yield {id: 1}; await new Promise(() => {});"), "stuck.ts", "nothing can settle"),
        "spins.ts": (ts("for (;;);", head="// @timeout 1s"), "main.spins` ran for 1s"),
        "rejects.ts": (ts("yield {id: 1}; Promise.reject(new Error('late'));"), "rejects.ts:5", "late"),
        "returns.ts": (ts("return [{id: 1}];"), "returns.ts", "yield*"),
        "misspelt.ts": (ts("yield {id: 1}; yield {ib: 2};"), "row 2 has no column `id`", "misspelt.ts:2"),
        "extra.ts": (ts("yield {id: 1, more: 2};"), "a column `more`"),
        "undefined.ts": (ts("yield {id: undefined};"), "in `id` undefined"),
        "fraction.ts": (ts("yield {id: 1.5};"), "1.5, which INTEGER does not hold"),
        "unsafe.ts": (ts("yield {id: 2 ** 53};", "id BIGINT"), "9007199254740992, which BIGINT"),
        "rounds.ts": (ts("yield {id: 0.1 + 0.2};", "id DECIMAL(9,2)"), "0.30000000000000004", "rounds.ts:2"),
        "inner.ts": (ts("yield {id: [{a: '1.234'}]};", "id STRUCT(a DECIMAL(9,2))[]"), "1.234", "inner.ts:2"),
        "unread.ts": (ts("inputs.rows('raw.other');"), "`// @reads raw.other`", "unread.ts:5"),
        "unnamed.ts": (ts("yield {id: inputs.vars.n};"), "`// @vars n`"),
    }
    assert "s3cr3t" not in assert_failures(shop, cases)


def test_a_bash_model_that_fails_publishes_nothing(shop):
    shop.write({"models/_lib.sh": "fail() {\n  false\n}\n"})
    cases = {
        "fails.sh": (sh("echo id; echo 1; echo why >&2\nfalse | cat\necho 2"), "fails.sh:5", "it printed: why"),
        "exits.sh": (sh("echo id; echo 1\nexit 3"), "exits.sh:5", "status 3"),
        "sourced.sh": (sh('source "$(dirname "$0")/_lib.sh"; fail'), "models/_lib.sh:2"),
        "syntax.sh": (sh("echo id\nfi"), "--> models/syntax.sh:5"),
        "unset.sh": (sh('echo id\necho "$HEADWATER_VAR_N"'), "--> models/unset.sh:5", "unbound variable"),
        "killed.sh": (sh("echo id; kill -9 $$"), "main.killed` was killed by signal 9"),
        "hangs.sh": (sh("echo id\nsleep 600", head="# @timeout 1s"), "main.hangs` ran for 1s", "hangs.sh:5"),
        "early.sh": (sh("echo id; { sleep 600; echo 1; } &"), "main.early` ended while", "`wait`"),
        "silent.sh": (sh("true"), "main.silent printed nothing"),
        "header.sh": (sh("echo starting; echo id"), "no column `id`", "first line is: starting"),
        "twice.sh": (sh("echo id,ID"), "`ID` twice"),
        "wide.sh": (sh("echo id; echo 1; echo 2,"), "line 3 of what main.wide printed has 2 fields"),
        "open.sh": (sh("echo id; echo '\"1'"), "main.open printed has a stray quote"),
        "rounds.sh": (sh("echo id; echo 1.5"), "'1.5'", "rounds.sh:2"),
        "empty.sh": (sh("echo id; echo '\"\"'"), "cannot be read as INTEGER", "empty.sh:2"),
        "bytes.sh": (sh(r"printf 'id\n\xff\n'", "id VARCHAR"), "not UTF-8", "bytes.sh"),
        "null.sh": (sh("echo id; echo", "id INTEGER NOT NULL"), "NOT NULL", "null.sh"),
    }
    assert_failures(shop, cases)


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_run(shop, ending):
    escape = "setsid -f bash -c 'echo $$ > pid.part; mv pid.part pid; exec sleep 600' >/dev/null\n"
    rest = "sleep 600" if ending else "until [[ -e pid ]]; do sleep 0.05; done; exec > >(sort -r); echo 1; echo id"
    run = shop.write({"models/m.sh": sh(escape + rest)}).start("run")
    wait_until((shop.root / "pid").exists)
    pid = int((shop.root / "pid").read_text())
    if ending:
        assert is_running(pid)
        run.send_signal(ending)
    assert run.wait(60) == {None: 0, signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
    if ending == signal.SIGKILL:
        wait_until(lambda: not is_running(pid))
    assert not is_running(pid)
    if not ending:
        assert shop.rows("from m") == [(1,)]


def test_a_missing_runtime_says_what_to_install(shop, tmp_path):
    shop.write({"models/a.ts": ts(""), "models/b.sh": sh("echo id")}).env["PATH"] = str(tmp_path / "nothing")
    printed = shop.cli("run", status=1).stderr
    assert printed.count("error[HW1901]") == 2 and "install Node.js" in printed and "install Bash" in printed


def test_check_refuses_what_cannot_pass(project):
    project.write(
        {
            "models/t.sql": "select [1] as list, timetz '08:00:00+00' as clock",
            "models/u.sql": '-- @name main."a/b"\nselect 1 as a',
            "models/a.sh": '# @reads t, main."a/b"\n# @schema s STRUCT(a INT)',
            "models/b.ts": "// @ts-nocheck\n// @reads t\n// @schema a INT",
            "models/c.ts": "// @reads t format=csv\n// @vars limit\n// @schema a INT",
            "models/env.d.ts": "declare const a: 1;",
        }
    )
    messages = {error["message"] for error in project.errors()}
    assert messages == {
        "`list` of main.t is INTEGER[], which CSV cannot carry",
        "`clock` of main.t is TIME WITH TIME ZONE, which cannot pass to or from Bash",
        "`main.a/b.csv` cannot be the name of this input's file",
        "`s` is STRUCT(a INTEGER), which CSV cannot carry",
        "`clock` of main.t is TIME WITH TIME ZONE, which cannot pass to or from TypeScript",
        "`format=` has no effect in TypeScript",
        "there is no variable `limit`",
    }


def test_variables_and_windows_arrive_as_data(project):
    text = "$(touch pwned); `touch pwned` \"'\n*"
    head = "@vars text, ids, nothing\n@partitioned daily column=day start=2026-03-28 tz=Europe/Oslo\n"
    head += "@schema day DATE, until VARCHAR, text VARCHAR, ids VARCHAR, is_null BOOLEAN\n"
    bodies = {
        "a.ts": """export default ({ vars, partitionStart, partitionEnd }: any) => [{ day: partitionStart.slice(0, 10),
        until: partitionEnd, text: vars.text, ids: JSON.stringify(vars.ids), is_null: vars.nothing === null }];""",
        "b.sh": """echo day,until,text,ids,is_null
                printf '%s,%s,"%s","%s",%s\\n' "${HEADWATER_PARTITION_START:0:10}" "$HEADWATER_PARTITION_END" \\
                  "${HEADWATER_VAR_TEXT//\\"/\\"\\"}" "$HEADWATER_VAR_IDS" "${HEADWATER_VAR_NOTHING-true}" """,
        "c.py": """import pyarrow as pa\ndef model(i): return pa.Table.from_pylist([dict(day=i.partition_start.date(),
                until=i.partition_end.isoformat(), text=i.vars["text"], ids=str(i.vars["ids"]).replace(" ", ""),
                is_null=i.vars["nothing"] is None)])""",
    }
    project.write({"headwater.yml": "name: test\nvars: {text: x, ids: [1, 2], nothing: null}"})
    for name, body in bodies.items():
        project.write({f"models/{name}": head.replace("@", "// @" if name == "a.ts" else "# @") + body})
    project.env["HEADWATER_NOW"] = "1774785600"  # noon on 29 March 2026, when the clocks went forward
    project.run("--var", f"text={text}")
    for table in "abc":
        assert project.rows(f"from {table} order by day") == [
            ("2026-03-28", "2026-03-29T00:00:00+01:00", text, "[1,2]", True),
            ("2026-03-29", "2026-03-30T00:00:00+02:00", text, "[1,2]", True),
        ]
    assert not (project.root / "pwned").exists()


def test_a_pure_script_is_rebuilt_by_just_what_it_depends_on(shop):
    shop.write(
        {
            "headwater.yml": "name: test\nvars: {n: 1, other: 1}",
            "models/a.ts": "// @pure\n// @vars n\n// @reads raw.orders\n// @schema id INT\n"
            "import { id } from './_a';\nexport default () => [{ id }];",
            "models/_a.ts": "export { id } from '../lib';",
            "lib/index.ts": "export const id = 1;",
            "models/b.sh": '# @pure\n# @schema id VARCHAR\necho id; . "${0%/*}/_b.sh"',
            "models/_b.sh": "cat <<END\n# 1\nEND",
            "models/c.py": "# @pure\n# @schema id INT\nfrom _c import (\n  rows,\n)\nmodel = lambda _: rows",
            "models/_c.py": "import pyarrow as pa\nrows = pa.table({'id': [1]})",
            "models/impure.sh": "# @schema id INT\necho id",
        }
    )

    def built(*arguments):
        nodes = shop.run(*arguments)
        return {name for name, node in nodes.items() if node["status"] == "built"} - {"raw.orders"}

    assert built() == {"main.a", "main.b", "main.c", "main.impure"}
    shop.write({"models/_unused.ts": "export {};", "models/_a.ts": "// A comment.\nexport { id } from '../lib';"})
    assert built("--var", "other=2") == {"main.impure"}
    shop.write({"lib/index.ts": "export const id = 2;", "models/_b.sh": "cat <<END\n# 2\nEND"})
    shop.write({"models/_c.py": "import pyarrow as pa\nrows = pa.table({'id': [2]})"})
    assert built() == {"main.a", "main.b", "main.c", "main.impure"}
    assert shop.rows("select a.id a, b.id b, c.id c from a, b, c") == [(2, "# 2", 2)]
    for change in ({"package-lock.json": "{}"}, {"models/raw/orders.sql": ORDERS.replace("2.20", "2.30")}):
        shop.write(change)
        assert built() == {"main.a", "main.impure"}
    assert built("--var", "n=2") == {"main.a", "main.impure"}
    assert [table["agrees"] for table in shop.json("verify", "a")["tables"]] == [None]


@pytest.mark.long
def test_scripts_keep_rows_are_tested_and_deliver(shop):
    head = "// @materialize merge key=id\n// @on_logic_change fail\n// @test expression id < 9\n"
    head += "// @sink out ids.csv mode=replace"
    shop.write(
        {
            "headwater.yml": "name: test\nconnections: {out: {connector: files, root: out}}",
            "models/a.ts": ts(
                "for (const row of inputs.rows('raw.orders')) yield (await import('./_a')).pick(row);", head=head
            ),
            "models/_a.ts": "export const pick = ({ id }: any) => ({ id });",
            "models/b.sh": sh(
                'cut -d, -f1,2 "$HEADWATER_INPUTS/raw.orders.csv"',
                "id INT, customer VARCHAR",
                "# @materialize scd2 key=id",
            ),
        }
    ).run()
    shop.write({"models/raw/orders.sql": "from (values (3, 'c', 1.10), (4, 'a', null)) t(id, customer, amount)"}).run()
    assert sorted((shop.root / "out/ids.csv").read_text().split()) == ["1", "2", "3", "4", "id"]
    assert shop.rows("select customer, is_current from b where id = 3 order by 1") == [("b", False), ("c", True)]
    shop.write({"models/raw/orders.sql": "select 9 as id, 'a' as customer, 1.10 as amount"}).run(status=1)
    assert shop.rows("select max(id) from a") == [(4,)]
    shop.write({"models/_a.ts": "export const pick = ({ id }: any) => ({ id: -id });"})
    assert "logic" in shop.cli("run", status=1).stderr


def test_tsc_finds_a_misspelt_column(shop):
    model = """
        // @reads raw.orders
        // @vars rate
        // @schema id BIGINT NOT NULL, tags VARCHAR[]
        import type { Inputs, Rows } from "headwater";
        export default function* (inputs: Inputs<"main.NAME">): Rows<"main.NAME"> {
          for (const row of inputs.rows("raw.orders")) yield { id: inputs.vars.rate, tags: [row.customer] };
        }
        """
    mistakes = {
        "good": ("", ""),
        "a": ("row.customer", "row.custmer"),
        "b": ("tags:", "tag:"),
        "c": ("vars.rate", "vars.rte"),
    }
    mistakes |= {"d": ('("raw.orders', '("raw.order'), "e": ("inputs.vars.rate", "null")}
    shop.write({"headwater.yml": "name: test\nvars: {rate: 2}"})
    shop.write({f"models/{name}.ts": model.replace("NAME", name).replace(*edit) for name, edit in mistakes.items()})
    shop.cli("types", "--check", status=1)
    shop.cli("types")
    shop.cli("types", "--check")
    found = {line.partition("(")[0] for line in tsc(shop).splitlines() if line.startswith(("models", "headwater"))}
    assert found == {f"models/{name}.ts" for name in "abcde"}


def test_a_project_without_python_models_installs_no_pyarrow(shop):
    assert shop.write({"models/a.ts": ts(""), "models/b.sh": sh("")}).json("install")["packages"] == []


@pytest.mark.long
def test_diff_and_the_explorer_see_scripts(shop):
    head = "// @column id <- raw.orders.id\nimport '../lib/a';"
    shop.write({"models/a.ts": ts("// in a.ts", head=head), "lib/a.ts": "export {};", "models/b.sh": sh("# in b.sh")})
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm base"
    subprocess.run(commit, shell=True, cwd=shop.root, check=True)
    assert "main.a" not in shop.cli("diff", "HEAD").stdout
    changes = shop.write({"lib/a.ts": "export const a = 1;"}).cli("diff", "HEAD").stdout
    assert "main.a" in changes and "main.b" not in changes
    shop.cli("docs", "--out", shop.root / "page.html")
    page = (shop.root / "page.html").read_text()
    assert "in a.ts" in page and "in b.sh" in page
