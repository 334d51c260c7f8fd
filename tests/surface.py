"""A tour of all that scripts outside Headwater rely on, which notes what it finds as short facts.

The first release made the same tour: see tests/fixtures/formats/write_release.py. So it uses nothing newer.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict

from dbt_manifest import Manifest
from explorer import serve
from harness import Project, headwater, stock_duckdb
from wheels import make_wheel

JANUARY_2_NOON = 1_767_355_200
TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "text", list: "list"}
# Scripts compare the values of these keys, so those are facts too.
WORDS = {"change", "code", "effect", "event", "format", "grain", "kind", "method", "mode", "operation", "origin"}
WORDS |= {"protocol", "severity", "status", "strategy", "subtype"}

# It keeps each request, asks for one more attempt at its first write, and is down while a file says so.
CONNECTOR = """#!/usr/bin/env python3
import json, os, sys

COLUMNS = [{"name": "n", "type": "BIGINT", "nullable": True}]
SPEC = {
    "connection_options": [{"name": "key", "kind": "text", "secret": True}],
    "capabilities": {"source": True, "cursor": True, "modes": ["append", "merge"]},
}
print(json.dumps({"type": "hello", "protocol": 1}), flush=True)
for line in sys.stdin:
    with open("requests.jsonl", "a") as log:
        log.write(line)
    request = json.loads(line)
    method, reply = request["method"], {"type": "result", "result": {}}
    if method == "spec":
        reply["result"] = SPEC
    elif method in ("describe", "read"):
        reply["result"] = {"columns": COLUMNS, "files": [], "state": "seen"}
    elif method == "describe_destination":
        reply["result"] = {"columns": None}
    elif method == "write" and os.path.exists("down"):
        reply = {"type": "error", "message": "it is down"}
    elif method == "write" and request["params"]["attempt"]["number"] == 1:
        reply = {"type": "error", "message": "it is busy", "transient": True}
    print(json.dumps(reply | {"id": request["id"]}), flush=True)
"""

SHOP = {
    ".gitignore": "lake\n.headwater\n",
    "headwater.yml": """
        name: shop
        vars: {broken: false}
        packages: [tally-1.0-py3-none-any.whl]
        connections:
          here: {connector: files, root: data}
          tally: {connector: tally, key: open-sesame}
        targets:
          dev: {sinks: true}
          prod: {protected: true}
        sources:
          raw.orders: {connection: here, path: orders.csv}
          raw.tally: {connection: tally, materialize: append, columns: {n: BIGINT}}
        """,
    "data/orders.csv": "id,customer,day,amount\n1,1,2026-01-01,10\n2,2,2026-01-02,20\n",
    "models/totals.sql": """
        -- What each customer spent.
        -- @tag money
        -- @doc total In cents.
        -- @freshness 1h
        -- @test unique customer
        -- @test severity=warn expression total > 15
        -- @sink tally totals mode=merge key=customer
        select customer, sum(amount)::bigint as total, 1 as one from raw.orders where amount > 0 group by customer
        """,
    "models/daily.sql": """
        -- @partitioned daily column=day start=2026-01-01
        select day, if($broken, error('broken'), count(*)) as n from raw.orders group by day
        """,
    "models/ranks.sql": """
        -- @materialize view
        -- @column one <- main.totals.one
        select customer, total, one from totals
        """,
    "models/gone.sql": "select 1 as x",
    "tests/totals.yml": """
        adds_up:
          model: main.totals
          given: {raw.orders: [{customer: 1, amount: 2}, {customer: 1, amount: 3}]}
          expect: [{total: 5}]
        """,
}

CHANGED = {
    "data/orders.csv": "id,customer,day,amount\n1,1,2026-01-01,11\n3,3,2026-01-02,30\n",
    "models/totals.sql": SHOP["models/totals.sql"].replace("1 as one", "1::bigint as one, max(day) as last"),
    "models/gone.sql": None,
    "down": "",
}

# Each annotation and each setting, for a check that connects to nothing.
DECLARED = {
    "headwater.yml": """
        name: declared
        timezone: Europe/Oslo
        cast: assign
        x-mine: &mine {tags: [a]}
        vars: {n: 1, ids: [1, 2], since: 2026-01-01, limit: "${NO_SUCH_LIMIT:-10}"}
        defaults:
          seeds: *mine
          models/kept:
            materialize: {strategy: merge, key: [id], cursor: day, overlap: 1d, latest_by: day}
            on_schema_change: sync
            on_logic_change: fail
            cast: strict
            freshness: 1w
            tests: [{unique: [id], severity: warn}]
            engine: duckdb
          models/days:
            partitioned: {grain: daily, column: day, start: 2026-01-01, tz: UTC, lookback: 2d}
        engines:
          big: {type: spark, remote: "sc://localhost:15002", staging: staged}
        connections:
          here: {connector: files, root: .}
          store: {connector: files, root: "s3://b/p", endpoint: "localhost:9000", region: r, key_id: key-id,
                  secret: open-sesame, session_token: open-sesame, use_ssl: false, url_style: path}
          pg: {connector: postgres, host: localhost, port: 5432, database: d, user: u, password: open-sesame,
               sslmode: require, sslrootcert: a, sslcert: b, sslkey: c, connect_timeout: 1}
          my: {connector: mysql, url: "mysql://u@localhost/d", ssl_mode: required, ssl_ca: a, ssl_cert: b, ssl_key: c}
          lite: {connector: sqlite, path: a.db}
          duck: {connector: duckdb, path: a.duckdb}
        targets:
          prod: {catalog: prod.sqlite, data: {connection: store, path: lake}, vars: {n: 2}, engine: big,
                 connections: {pg: {port: 1}}, engines: {big: {staging: other}}, sinks: true, protected: true}
        sources:
          raw.a: {connection: pg, table: public.a, columns: {id: BIGINT NOT NULL, day: DATE}, description: A.,
                  docs: {id: Its number.}, renamed_from: raw.old, materialize: scd2 key=id,
                  sinks: [{connection: lite, entity: a, mode: replace}]}
          raw.b: {connection: my, query: select 1 as id, columns: {id: BIGINT}}
          raw.c: {connection: here, path: "*.xlsx", format: xlsx, sheet: One, load: new_files, changed_files: load,
                  file_column: false, allow_missing_columns: true, columns: {id: BIGINT}}
        seeds:
          raw.s: {delimiter: ;, encoding: windows-1252, header: true, skip_rows: 1, footer_rows: 1, null_values: [n/a],
                  keep_empty_text: true, trim: true, decimal_separator: ",", thousands_separator: ".",
                  date_format: "%d/%m/%Y"}
        """,
    "seeds/raw/s.csv": "Title\nprice;day\n1.000,5;31/01/2026\nn/a;01/02/2026\nEnd\n",
    "sources/more.yml": "raw.d: {connection: duck, table: t, columns: {id: BIGINT}}",
    "macros/since.sql": "create macro since(d) as table from raw.a_current where day >= d",
    "tests/none.sql": "-- @severity warn\nfrom raw.a where id in $ids",
    "models/kept/k.sql": "select id, day from since($since)",
    "models/days/d.sql": "select id, day from raw.a where day >= $partition_start and day < $partition_end",
    "models/p.py": "# @reads raw.a, raw.b\n# @schema id BIGINT, x DOUBLE\n# @column id <- raw.a.id, raw.b.id\n",
    "models/manual.sql": "-- @materialize manual\n-- @schema id BIGINT\ninsert into manual select 1",
}
ANNOTATIONS = """
    materialize table | cast strict | name marts.other | renamed_from main.older | freshness 30m | tag a,b
    materialize view | doc id Its number. | column id <- raw.a.id, raw.a.day | engine duckdb
    materialize append cursor=day key=id overlap=1d | on_schema_change add | on_logic_change forward
    materialize merge key=id,day cursor=day overlap=1w latest_by=day | on_schema_change fail | cast assign
    materialize scd2 key=id time=day track=status deletes=close | on_logic_change rebuild | cast explicit
    materialize scd2 key=id ignore=status deletes=ignore | on_schema_change sync | on_logic_change fail
    partitioned hourly column=moment start=2026-01-01T08:00 tz=Europe/Oslo lookback=3h
    partitioned weekly column=day start=2026-01-01 | schema id BIGINT NOT NULL, day DATE, status TEXT, moment TIMESTAMP
    partitioned monthly column=day start=2026-01-01 | test name=n severity=warn unique id,day | test not_null id
    partitioned dynamic column=status | test accepted_values status = a,'b c' | test expression id > 0
    test relationships id -> raw.b.id | sink pg reports.a mode=merge key=id cast=assign | sink my a mode=append
    sink store 'e/{yyyy}/{MM}/{dd}/{HH}' mode=append format=parquet partition_by=moment | sink duck a mode=replace
"""

SDK = """
import inspect, headwater.model, headwater.sdk as sdk

def describe(name, thing):
    print(name)
    if inspect.isfunction(thing):
        for place, p in enumerate(inspect.signature(thing).parameters.values()):
            print(f"{name}({p.name})")
            if p.kind is not p.KEYWORD_ONLY:
                print(f"{name}({p.name}) is argument {place}")
            if p.default is not p.empty:
                print(f"{name}({p.name}) is optional")
    elif inspect.isclass(thing):
        for base in thing.__mro__[1:-1]:
            print(f"{name} is a {base.__name__}") if base.__name__[0] != "_" else None
        members = vars(thing) | getattr(thing, "__dataclass_fields__", {})
        for member in members:
            if member[0] != "_" or member == "__init__" and thing is not headwater.model.Inputs:
                describe(f"{name}.{member}", members[member])

for name in sdk.__all__:
    describe(name, getattr(sdk, name))
describe("model.Inputs", headwater.model.Inputs)
"""


def shape(value, path=""):
    """The type at each path of a JSON value. An object is known by its keys."""
    if not isinstance(value, dict):
        yield f"{path}: {TYPES[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from shape(item, f"{path}.{key}")
    elif value is not None and path.rpartition(".")[2] in WORDS:
        yield f"{path} = {value}"


def settings(schema, part=None, path=""):
    """The keys of a JSON schema, and the words that each may be."""
    part = schema if part is None else part
    if not isinstance(part, dict):
        return
    if "$ref" in part:
        yield from settings(schema, schema["definitions"][part["$ref"].rpartition("/")[2]], path)
    for word in part.get("enum", [part["const"]] if "const" in part else []):
        yield f"{path} = {word}"
    for key, inner in part.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from settings(schema, inner, f"{path}.{key}")
    yield from settings(schema, part.get("additionalProperties", False), f"{path}.*")
    for inner in [*part.get("allOf", []), *part.get("anyOf", []), *part.get("oneOf", [])]:
        yield from settings(schema, inner, path)
    yield from settings(schema, part.get("then", False), path)


class Tour:
    """Each of STAGES adds to `facts`, a set for each topic."""

    STAGES = ("command_line", "declarations", "python_sdk", "working_day", "dbt")

    def __init__(self, folder, checkout):
        self.facts = defaultdict(set)
        self.checkout = checkout
        self.project = Project(folder / "project")
        self.project.root.mkdir(parents=True)

    def do(self, line, topic=None):
        """Notes the exit status, and the shape of what is printed as JSON."""
        words = shlex.split(line)
        done = headwater(*words, status=None, env=self.project.env, cwd=self.project.root)
        self.facts["exit status"].add(f"{line}: {done.returncode}")
        if "--log-format" in words:
            for event in map(json.loads, done.stdout.splitlines()):
                self.note(f"event {event['event']}", event)
        elif "--json" in words:
            self.note(f"{topic or words[0]} --json", document := json.loads(done.stdout))
            return document
        return done.stdout

    def note(self, topic, document):
        self.facts[topic].update(shape(document))

    def command_line(self, *command):
        if not command:
            for line in ("--version", "explain --json", "completion bash", "nothing", "run --nothing", "trace"):
                self.do(line)
            self.do("explain HW0301 --json", "explain CODE")
            self.do("ls --json", "a failure with")
        section = None
        for line in headwater(*command, "--help").stdout.splitlines():
            if not line.startswith(" "):
                section = line
            elif line.startswith("   "):
                continue
            elif section == "Subcommands:":
                self.command_line(*command, line.split()[0])
            else:
                names, *rest = re.match(r"  \S+( ([A-Z_=]{2,}|\S+\|\S+|\.\.\.)(?!\S))*", line)[0].split()
                for name in names.split(","):
                    self.facts[" ".join(["headwater", *command])].update(option_facts(name, rest))

    def declarations(self):
        self.facts["headwater.yml"].update(
            settings(json.loads((self.checkout / "docs/headwater.schema.json").read_text()))
        )
        query = "select id, day, 'a' as status, day::timestamp as moment from raw.a"
        self.project.write(DECLARED)
        for number, line in enumerate(ANNOTATIONS.strip().splitlines()):
            head = "".join(f"-- @{annotation.strip()}\n" for annotation in line.split("|"))
            self.project.write({f"models/m{number}.sql": head + query})
        checked = self.do("check --offline --var n=3 --json", "offline check")
        assert not [found for found in checked["diagnostics"] if found["severity"] == "error"]
        self.do("lineage main.p --offline --json", "opaque lineage")
        self.do("impact raw.b.id --offline --json", "opaque impact")
        for selector in ("tag:a,marts.*", "1+kept.k", "@raw.b", "path:models/days", "raw --exclude raw.a raw.b"):
            listed = self.do(f"ls {selector} --offline").split()
            self.facts["selectors"].add(f"{selector}: {' '.join(sorted(listed))}")

    def python_sdk(self):
        done = subprocess.run(
            [sys.executable, "-Bc", SDK], cwd=self.checkout / "python", stdout=subprocess.PIPE, text=True, check=True
        )
        self.facts["Python SDK"].update(done.stdout.splitlines())

    def working_day(self):
        do, project = self.do, self.project
        do("init ../example --json")
        make_wheel(project.root, "tally", programs={"tally": CONNECTOR})
        project.write(SHOP)
        project.env = {"HEADWATER_TARGET": "dev", "HEADWATER_NOW": str(JANUARY_2_NOON), "HEADWATER_RETRY_DELAY_MS": "1"}
        do("install --json")
        do("connector ls --json", "connector ls")
        do("connector test here --check replace --json", "connector test")
        for git in ("init -qb main", "add .", "-c user.name=a -c user.email=a@b -c commit.gpgsign=false commit -qm a"):
            subprocess.run(["git", *git.split()], cwd=project.root, check=True)

        do("run --dry-run --json", "run --dry-run")
        do("run --log-format json")
        self.note("run_results.json", json.loads((project.root / ".headwater/run_results.json").read_text()))
        do("run +totals --target prod --json")
        do("pull --json")
        for line in ("test", "ls", "lineage", "trace main.ranks.one", "impact raw.orders.amount"):
            do(f"{line} --json")
        do("""query "select 1 as a, 1.5 as b, 'x' as c, [true] as d, null as e, date '2026-01-01' as f" --json""")

        project.write(CHANGED)
        project.env["HEADWATER_NOW"] = str(JANUARY_2_NOON + 86_400)
        do("diff main --fail-on breaking --json")
        do("status --fail-on-overdue --json")
        do("run --var broken=true --json")
        (owed,) = do("deliveries --json")["owed"]
        do("diff --data prod --select totals --fail-on change --json", "diff --data")
        do("schema main.totals --json")
        do("partitions main.daily --json")
        first = do("snapshots main.totals --json")["snapshots"][-1]["snapshot"]
        self.explorer(first)
        self.note("deliveries --skip --json", project.json("deliveries", "--skip", owed["delivery_key"], "--yes"))
        do("retry --wait 1m --json")
        self.note("rollback --json", project.json("rollback", "main.totals", "--to", first))
        del project.env["HEADWATER_NOW"]
        do("vacuum --older-than 0s --drop-orphans --yes --json")
        do("vacuum --target prod")

        project.write({"models/ranks.sql": "select totl from totals"})
        do("check --json")
        do("diff main --json")
        do("run --log-format json --atomic")
        for request in map(json.loads, (project.root / "requests.jsonl").read_text().splitlines()):
            self.note(f"connector request {request['method']}", request)

    def explorer(self, snapshot):
        draft = {"model": "main.totals", "sql": "select customer, amount as total from raw.orders"}
        requests = [
            *((route, None) for route in ("revision", "project", "check", "lineage", "runs", "runs?table=main.daily")),
            *((f"{route}?table=main.totals", None) for route in ("schema", "snapshots")),
            (f"preview?table=main.totals&snapshot={snapshot}", None),
            ("partitions?table=main.daily", None),
            ("trace?column=main.ranks.total", None),
            ("impact?column=raw.orders.amount", None),
            ("schema?table=main.nothing", None),
            ("nothing", None),
            ("relations", {"names": ["main.totals", "raw.orders", "main.daily"]}),
            ("draft", draft),
            ("draft", draft | {"sql": "select nothing"}),
        ]
        with serve("--project", self.project.root, env=self.project.env) as server:
            for route, body in requests:
                method = "POST" if body else "GET"
                status, answer = server.request(method, f"/api/{route}", body and json.dumps(body))
                self.facts["HTTP status"].add(f"{method} /api/{route.partition('&')[0]}: {status}")
                self.note(f"/api/{route.partition('?')[0]}" if status == 200 else "/api refusal", json.loads(answer))
            self.facts["HTTP status"].add(f"GET /: {server.request('GET', '/')[0]}")
            stranger = server.request("GET", "/api/project", headers={"Authorization": ""})
            self.facts["HTTP status"].add(f"without the token: {stranger[0]}")
            for path, methods in server.get("openapi.json")["paths"].items():
                self.facts["/api/openapi.json"].update(f"{method} {path}" for method in methods)

    def dbt(self):
        manifest = Manifest(self.project.root / "target")
        manifest.source("orders", {"id": "INTEGER"})
        manifest.source("unknown")
        manifest.source("other")
        sql = "select id from {orders}"
        manifest.model("kept", sql, config={"materialized": "incremental"}, raw_code=sql, language="sql")
        manifest.model("vague", "select x from {unknown} a join {other} b on a.i = b.i")
        manifest.model("odd", "select 1 as x", config={"materialized": "custom"})
        manifest.write()
        with stock_duckdb(database=self.project.root / "db.duckdb") as duck:
            duck.execute("create schema raw; create table raw.orders as select 1 id; create table kept as select 1 id")
        for line in ("ls", "lineage", "trace kept.id", "trace vague.x", "impact orders.id", "impact unknown.i"):
            self.do(f"{line} --dbt target --json", f"{line.split()[0]} --dbt")
        self.do("import dbt target/manifest.json ../imported --data db.duckdb --json", "import dbt")
        self.do("docs --dbt target --out site.html")


def option_facts(name, rest):
    """From a line of `--help`, such as `--format text|json`."""
    values = [word for word in rest if word not in ("REQUIRED", "...")]
    yield f"{name} VALUE" if values else name
    if "REQUIRED" not in rest and (values or name[0] != "-"):
        yield f"{name} is optional"
    if "..." in rest:
        yield f"{name} repeats"
    if values and "|" in values[0]:
        yield from (f"{name} {word}" for word in values[0].split("|"))
