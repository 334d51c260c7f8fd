"""The manual: its links hold, it covers the program, and its examples run."""

import ast
import json
import os
import re
import subprocess
from functools import cache

import jsonschema
import pytest
import yaml
from harness import PROGRAM, ROOT, headwater
from runtimes import tsc

PAGES = [ROOT / "README.md", ROOT / "NOTICE.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SCHEMA = json.loads((ROOT / "docs/headwater.schema.json").read_text())
COMMON = {"--profiles-dir", "--vars", "--help", "--project", "--target"}


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return [text for kind, text in BLOCK.findall(page(name)) if kind == language]


def examples(language, keep=lambda text: True):
    return [
        pytest.param(text, id=f"{path.stem}-{i}")
        for path in PAGES
        for i, text in enumerate(blocks(path, language))
        if keep(text)
    ]


def offered(*words):
    return [line.split("\t")[0] for line in headwater(*words, env={"HEADWATER_COMPLETE": "1"}).stdout.splitlines()]


@cache
def commands(*group):
    """The flags of each command, by its name."""
    found = {}
    for word in offered(*group, ""):
        text = headwater(*group, word, "--help").stdout
        flags = set(re.findall(r"^  (?:-[hs],)?(--[a-z-]+)", text, re.MULTILINE))
        found |= commands(*group, word) if "Subcommands:" in text else {" ".join((*group, word)): flags}
    return found


def shell(script, cwd, **env):
    env = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"} | env
    result = subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text()), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for path in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", path.read_text())):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
    assert broken == []
    assert [path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in page("README.md")] == []


def test_every_command_and_flag_is_listed():
    rows = re.findall(r"^\| `([a-z]+(?: [a-z]+)?)[^|]*\|([^|]*)\|.*\|$", page("docs/commands.md"), re.MULTILINE)
    assert {name: set(re.findall(r"--[a-z-]+", flags)) | COMMON for name, flags in rows} == commands()


def test_every_diagnostic_is_listed():
    codes = json.loads(headwater("explain", "--json").stdout)["codes"]
    rows = [f"| {code['code']} | {code['title']} |" for code in codes]
    assert re.findall(r"^\| HW\d{4} .*", page("docs/diagnostics.md"), re.MULTILINE) == rows
    known = [code["code"] for code in codes]
    assert len(set(known)) == len(known)
    assert {code for path in PAGES for code in re.findall(r"HW\d{4}", path.read_text())} <= set(known)


def test_the_page_of_diagnostics_is_what_make_docs_writes():
    assert page("docs/diagnostics.md") == shell("python3 scripts/write_diagnostics.py headwater", ROOT)


def test_every_command_line_that_is_shown_exists():
    for path in PAGES:
        for line in re.findall(r"(?:^|[`$] ?|run: |  )headwater ([a-z][^`#\n|]*)", path.read_text(), re.MULTILINE):
            names = [name for name in commands() if f"{line} ".startswith(f"{name} ")]
            assert names and set(re.findall(r"--[a-z-]+", line)) <= commands()[names[0]], f"{path.name}: {line}"


def test_the_readme_gets_a_user_running(tmp_path):
    *steps, serve = blocks("README.md", "sh")[1].splitlines()
    assert serve.startswith("headwater serve")
    printed = shell("\n".join(steps), tmp_path)
    assert "Alder Cafe" in printed and "raw.orders.amount_cents" in printed


# What the manual's SQL reads and writes.
WORLD = {
    "headwater.yml": """
        name: manual
        connections:
          crm: {connector: duckdb, path: crm.duckdb}
          bus: {connector: duckdb, path: bus.duckdb}
          exports: {connector: files, root: exports}
          store: {connector: files, root: store}
          lakehouse: {connector: files, root: lakehouse}
        """,
    "models/raw/orders.sql": """
        select 1 as id, 1 as customer_id, 2.50 as amount, 0.50 as tax,
          timestamp '2026-01-02 08:00' as ordered_at, ordered_at as updated_at
        """,
    "models/raw/customers.sql": "select 1 as id, date '2026-01-01' as signed_up, 'EU' as region",
    "models/raw/members.sql": "select '7' as member_urn, 'DE' as country, 1.50 as spent",
    "models/marts/orders.sql": "select id as order_id, customer_id, ordered_at, amount as total from raw.orders",
}
ANY_QUERY = (
    "select id as order_id, id as product_id, 'EU' as region, ordered_at as happened_at, 1 as score from raw.orders"
)


@pytest.mark.parametrize("sql", examples("sql", lambda text: "@engine" not in text))
def test_the_sql_runs(project, sql):
    project.write(WORLD).env["HEADWATER_NOW"] = "1767500000"
    if sql.startswith("create macro"):
        project.write(
            {"macros/m.sql": sql, "models/m.sql": "select from_cents(id) as c from orders_since('2026-01-01')"}
        )
    elif "@severity" in sql:
        project.write({"tests/t.sql": sql, "models/m.sql": ANY_QUERY})
    elif "select" in sql:
        project.write({"models/m.sql": sql})
    else:
        project.write({"models/m.sql": f"{sql}{ANY_QUERY} where exists (from raw.customers)"})
    nodes = project.run()
    assert nodes["main.m"]["rows"] == 1
    assert [sink["status"] for sink in nodes["main.m"]["sinks"]] == ["delivered"] * sql.count("@sink")
    assert {test["status"] for node in nodes.values() for test in node["tests"]} <= {"passed"}


def test_the_model_for_spark_is_accepted(project):
    project.write(
        {
            "headwater.yml": "name: x\nengines:\n  big: {type: spark, remote: 'sc://localhost', staging: /staging}",
            "models/raw/orders.sql": "select 1 as order_id, 1 as customer_id",
            "models/raw/items.sql": "select 1 as order_id, 1.50 as price",
            "models/m.sql": blocks("docs/spark.md", "sql")[0],
        }
    )
    assert project.json("check", "--offline")["diagnostics"] == []


def is_settings(text):
    return set(yaml.safe_load(text)) <= set(SCHEMA["properties"])


@pytest.mark.parametrize("text", examples("yaml", is_settings))
def test_the_settings_are_accepted(project, text):
    settings = yaml.safe_load(WORLD["headwater.yml"])
    for key, value in json.loads(json.dumps(yaml.safe_load(text), default=str)).items():
        settings[key] = settings[key] | value if key == "connections" else value
    jsonschema.validate(settings, SCHEMA)
    project.write({f"seeds/{name.replace('.', '/')}.csv": "zip,code\n1,a\n" for name in settings.get("seeds", {})})
    project.write({"headwater.yml": json.dumps(settings)})
    project.write({"models/raw/orders.sql": "select 1 as id"} if "schedules" in settings else {})
    project.env |= dict.fromkeys(re.findall(r"\$\{(\w+)", text), "mysql://localhost/shop")
    found = project.json("check", "--offline", status=None)["diagnostics"]
    assert {d["code"] for d in found if d["severity"] == "error"} <= ({"HW0616"} if "packages" in settings else set())


def test_the_json_schema_has_the_options_of_the_built_in_connectors(tmp_path):
    connectors = json.loads(headwater("connector", "ls", "--json", cwd=tmp_path).stdout)["connectors"]
    rules = SCHEMA["definitions"]["connection"]["allOf"]
    assert {rule["if"]["properties"]["connector"]["const"]: set(rule["then"]["properties"]) for rule in rules} == {
        connector["name"]: {"connector", *(option["name"] for option in connector["connection_options"])}
        for connector in connectors
    }
    options = {option["name"] for connector in connectors for option in connector["source_options"]}
    assert set(SCHEMA["definitions"]["reading"]["properties"]) == options


def test_the_python_model_runs(project):
    orders = "select * from (values (1, 1.0), (2, 3.0)) t(customer_id, amount)"
    project.write({"models/staging/orders.sql": orders, "models/m.py": blocks("docs/script-models.md", "python")[0]})
    project.run()
    assert project.rows("from m order by all") == [(1, 0.25), (2, 0.75)]


def test_the_typescript_and_bash_models_run(project):
    project.write(WORLD | {"headwater.yml": "name: manual\nvars: {customer: 1}"})
    for path, language in (("marts/cents.ts", "ts"), ("one.sh", "bash")):
        project.write({f"models/{path}": blocks("docs/script-models.md", language)[0]})
    project.run()
    assert project.rows("select cents, amount::varchar from marts.cents join one using (id)") == [(250, "2.50")]
    project.cli("types")
    assert tsc(project) == ""


def test_the_connector_installs_and_passes(project):
    files = [text.partition("\n") for _, text in BLOCK.findall(page("docs/writing-a-connector.md"))]
    project.write({name.removeprefix("# "): text for name, _, text in files})
    project.env["UV_CONSTRAINT"] = str(ROOT / "requirements/connectors.txt")
    project.cli("install")
    assert {"name": "schema", "status": "passed", "detail": ""} in project.json("connector", "test", "desk")["checks"]
    project.run()
    assert project.rows("select name from raw.notes") == [("headwater.yml",)]


@pytest.fixture
def deployed(project):
    project.write({"headwater.yml": None}).cli("init")
    settings = (project.root / "headwater.yml").read_text()
    return project.write({"headwater.yml": settings + "targets: {prod: {protected: true}}\n", "secrets.env": ""})


def test_the_lines_for_cron_and_airflow_run(deployed):
    def here(text):
        return text.replace("/srv/shop", str(deployed.root)).replace("/srv/venv/bin/headwater", str(PROGRAM))

    deployed.write({"job.sh": here(blocks("docs/scheduling.md", "sh")[0])})
    (deployed.root / "job.sh").chmod(0o755)
    lines = [line.split(maxsplit=5)[5] for line in blocks("docs/scheduling.md", "crontab")[0].splitlines()]
    assert [shell(here(line), "/", PATH="/usr/bin:/bin") for line in lines] == ["", "", ""]
    assert deployed.rows("select count(*) from marts.orders", "--target", "prod") == [(5,)]
    dag = ast.walk(ast.parse(blocks("docs/scheduling.md", "python")[0]))
    (command,) = (node.value.value for node in dag if isinstance(node, ast.keyword) and node.arg == "bash_command")
    shell(here(command), "/")


def test_the_unit_for_systemd_starts_and_stops(deployed):
    (command,) = re.findall(r"^ExecStart=\S+ (.*) 9464$", blocks("docs/scheduling.md", "ini")[0], re.MULTILINE)
    settings = (deployed.root / "headwater.yml").read_text()
    deployed.write({"headwater.yml": settings + "schedules: {all: {every: 1h}}\n"})
    words = command.replace("/srv/shop", str(deployed.root)).split()
    with subprocess.Popen([PROGRAM, *words, "0"], stderr=subprocess.PIPE, text=True) as service:
        assert any("all: " in line and "built" in line for line in service.stderr)
        service.terminate()
        assert service.wait() == 0
    assert deployed.rows("select count(*) from marts.orders", "--target", "prod") == [(5,)]


def test_the_steps_for_github_actions_run(deployed, tmp_path):
    git = "git -c user.name=test -c user.email=test@localhost"
    shell(f"git init -q && git add . && {git} commit -qm base && git branch origin/main", deployed.root)
    model = deployed.root / "models/marts/orders.sql"
    model.write_text("-- @tag changed\n" + model.read_text())
    (job,) = yaml.safe_load(blocks("docs/ci.md", "yaml")[-1])["jobs"].values()
    for script in (step["run"] for step in job["steps"] if step.get("run", "").startswith("headwater")):
        shell(script, deployed.root, GITHUB_STEP_SUMMARY=str(tmp_path / "summary"))
    assert "origin/main" in (tmp_path / "summary").read_text()
    assert deployed.rows("select count(*) from marts.orders", "--target", "prod") == [(5,)]


def test_the_steps_of_operating_a_lake_run(deployed):
    printed = shell("\n".join(blocks("docs/operating.md", "sh")), deployed.root)
    assert "missing or damaged" in printed and "Restored from" in printed and "Erased" in printed
    assert deployed.rows("select count(*), count(*) filter (id = 2) from raw.customers") == [(3, 0)]
