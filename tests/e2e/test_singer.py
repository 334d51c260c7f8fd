"""The Singer package: on a tap that follows a script, and on real ones."""

import json
import shutil
import subprocess

import pytest
from harness import ROOT
from wheels import InstalledProject

SCRIPTED = ROOT / "tests/fixtures/tap_scripted"
PASSWORD = "90210482716"
PROPERTIES = {"id": {"type": "integer"}, "name": {"type": ["null", "string"]}, "seq": {"type": "integer"}}


def installed(root, **connections):
    project = InstalledProject(root, [ROOT / "connectors/singer"])
    project.env["UV_CONSTRAINT"] = str(ROOT / "requirements/connectors.txt")
    project.configure("connections: " + json.dumps({n: {"connector": "singer"} | c for n, c in connections.items()}))
    project.cli("install")
    return project


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("singer"), app={"tap": str(SCRIPTED)})


def stream(name, properties=PROPERTIES, **more):
    return {
        "tap_stream_id": name,
        "stream": name,
        "key_properties": ["id"],
        "schema": {"properties": properties},
    } | more


def record(id, name=None, seq=0, version=None, **more):
    return {"type": "RECORD", "record": {"id": id, "name": name, "seq": seq} | more, "version": version}


def activate(version):
    return {"type": "ACTIVATE_VERSION", "version": version}


def marks(**values):
    return {"bookmarks": {name: {"seq": value} for name, value in values.items()}}


SCHEMA = {"type": "SCHEMA", "schema": {"properties": PROPERTIES}, "key_properties": ["id"]}
MERGE = "materialize: {strategy: merge, key: [id]}"


class Scripted:
    def __init__(self, project):
        self.project = project
        project.env["APP_PASSWORD"] = PASSWORD

    def sources(self, **options):
        config = "\n      port: 5432\n      zip: '01067'\n      deep: {ssl: true}\n      password: ${APP_PASSWORD}"
        text = f"connections:\n  app:\n    connector: singer\n    tap: {SCRIPTED}\n    config:{config}\nsources:\n"
        self.project.configure(
            text + "".join(f"  raw.{n}: {{connection: app, stream: {n}, {o}}}\n" for n, o in options.items())
        )
        self.streams = [stream(name) for name in options]
        return self.script()

    def script(self, state=None, **lines):
        script = {"streams": self.streams, "lines": {name: [SCHEMA, *some] for name, some in lines.items()}}
        self.project.write({"tap.json": json.dumps(script | ({"state": state} if state else {})), "calls.jsonl": ""})
        return self.project

    def calls(self):
        return [json.loads(line) for line in (self.project.root / "calls.jsonl").read_text().splitlines()]

    def passes(self):
        return sorted(((call["selected"], call["state"]) for call in self.calls() if call["selected"]), key=str)


@pytest.fixture
def tap(template, tmp_path):
    return Scripted(template.fork(tmp_path / "project"))


def test_streams_share_a_pass_and_each_commits_its_state_with_its_rows(tap):
    incremental = "replication_key: seq, "
    tap.sources(a=incremental + MERGE, b=incremental + "materialize: append, tests: ['expression id < 9']")
    project = tap.script(marks(a=1, b=1), a=[record(1, "old"), record(1, "new", 1), record(2)], b=[record(1, seq=1)])
    project.run()
    assert tap.passes() == [(["a", "b"], None)]
    assert len(tap.calls()) == 3  # discovery for the check, and again for the read
    config = {"port": 5432, "zip": "01067", "deep": {"ssl": True}, "password": PASSWORD}
    assert (tap.calls()[0]["config"], tap.calls()[0]["sees_pyarrow"]) == (config, False)

    deleted = {"type": "RECORD", "record": {"id": 2, "_sdc_deleted_at": "2026-01-01T00:00:00Z"}}
    tap.script(marks(a=2, b=2), a=[deleted, record(3, seq=2)], b=[record(1, seq=1), record(9, seq=2)]).run(status=1)
    assert tap.passes() == [(["a", "b"], marks(a=1, b=1))]
    assert project.rows("select id, name from raw.a order by id") == [(1, "new"), (3, None)]

    tap.script(marks(a=2, b=2), a=[], b=[record(1, seq=1), record(2, seq=1), record(3, seq=2)]).run()
    assert tap.passes() == [(["a", "b"], marks(a=2, b=1))]
    assert project.rows("select id from raw.b order by id") == [(1,), (2,), (3,)]


def test_a_new_version_replaces_the_table_and_a_new_column_is_followed(tap):
    tap.sources(a=MERGE + ", on_schema_change: add")
    project = tap.script(marks(a=1), a=[activate(1), record(1, version=1), record(2, version=1)])
    project.run()
    tap.streams = [stream("a", PROPERTIES | {"price": {"type": "number", "multipleOf": 0.01}})]
    tap.script(marks(a=2), a=[activate(1), record(3, version=1, price=0.1)]).run()
    assert project.rows("select id, price::varchar from raw.a order by id") == [(1, None), (2, None), (3, "0.10")]
    tap.script(marks(a=3), a=[record(4, version=1), record(2, version=2), activate(2)]).run()
    assert project.rows("select id from raw.a") == [(2,)]
    tap.script(marks(a=3), a=[activate(3)]).run()
    assert project.rows("select id from raw.a") == []


def test_a_pass_that_goes_wrong_publishes_nothing_and_spares_the_other_streams(tap):
    grown = {"type": "SCHEMA", "schema": {"properties": PROPERTIES | {"late": {"type": "string"}}}}
    lines = {
        "crashes": [record(1), "crash"],
        "garbage": [record(1), '{"type": "RECORD", "stream": "garb'],
        "grows": [grown, record(1, late="x")],
        "rounds": [record(1.5)],
        "sound": [record(1)],
    }
    tap.sources(**dict.fromkeys([*lines, "silent"], ""))
    printed = tap.script(**lines).cli("run", status=1).stderr
    for part in (
        "cannot log in with ***",
        "is not a Singer message",
        "have `late`",
        "1.5 in `id`",
        "nothing of `silent`",
    ):
        assert part in printed
    assert PASSWORD not in printed
    assert tap.project.rows("select table_name from duckdb_tables() where schema_name = 'raw'") == [("sound",)]


def test_discovery_gives_check_the_columns_and_the_key(tap):
    project = tap.sources(a="", b="materialize: {strategy: merge, key: [name]}", c="")
    tap.streams[2] = stream("cc")
    tap.script().write({"models/m.sql": "select nme from raw.a"})
    errors = sorted(f"{error['message']} {error['help']}" for error in project.errors())
    assert len(errors) == 3 and len(tap.calls()) == 1
    for part in ("did you mean `name`", "the key of `b` is id", "did you mean `cc`"):
        assert part in " ".join(errors)


def test_it_passes_the_acceptance_suite(tap):
    tap.sources(a="replication_key: seq")
    checks = tap.script(marks(a=1), a=[record(1, seq=1), record(2, seq=1)]).json("connector", "test", "app")["checks"]
    assert {check["name"] for check in checks if check["status"] == "passed"} >= {"options", "schema", "state"}


def test_a_tap_is_locked_and_another_needs_an_install(tap, template):
    (own,) = json.loads((template.root / "headwater.lock").read_text())["environments"]
    assert [package["name"] for package in own["packages"]] == ["tap-scripted"]
    project = tap.sources(a="")
    project.write({"headwater.yml": (project.root / "headwater.yml").read_text().replace(str(SCRIPTED), "tap-other")})
    assert [error["code"] for error in project.errors()] == ["HW0616"]
    assert "a connection needs `tap-other`" in project.cli("install", status=1).stderr


@pytest.mark.long
def test_a_tap_from_git_is_locked_at_its_commit(tmp_path):
    repository = shutil.copytree(SCRIPTED, tmp_path / "tap")
    commit = "git add . && git -c user.name=test -c user.email=test@localhost commit -qm tap"
    subprocess.run(f"git init -q && {commit}", shell=True, cwd=repository, check=True)
    project = installed(tmp_path / "project", app={"tap": f"git+file://{repository}"})
    (repository / "src/tap_scripted/__init__.py").write_text("changed = True")
    subprocess.run(commit, shell=True, cwd=repository, check=True)
    project.cli("install")
    (module,) = project.root.glob(".headwater/env/own/0/lib/*/site-packages/tap_scripted/__init__.py")
    assert "def main" in module.read_text()


# By MeltanoLabs on their SDK, and by Wise on singer-python. Some of the second's libraries have no wheels.
@pytest.mark.long
@pytest.mark.parametrize("package", ["meltanolabs-tap-postgres==0.10.0", "pipelinewise-tap-postgres==2.1.0"])
def test_a_real_tap_for_postgres(tmp_path, postgres, package):
    postgres.execute("""
        create table orders (id bigint primary key, amount numeric(12,2), note text, seen timestamptz);
        insert into orders values (9007199254740993, 1234567890.10, '', '2026-01-01 00:00:00.000001+01'),
          (2, null, null, '2026-01-02 00:00+00');
        create table events (id int primary key, seq int);
        insert into events values (1, 1), (2, 2);
        create table regions (id int primary key);
        insert into regions values (1), (2);
    """)
    login = {name: getattr(postgres, name) for name in ("host", "port", "user", "password", "database")}
    connection = {
        "tap": package,
        "config": login
        | {"dbname": postgres.database, "filter_schemas": ["public"] if "meltano" in package else "public"},
    }
    connection["config"]["emit_activate_version_messages"] = True
    project = installed(tmp_path / "project", db=connection)
    project.cli("install")  # from the lock
    project.write(
        {
            "sources/db.yml": f"""
                raw.orders: {{connection: db, stream: public-orders, replication_key: seen,
                  on_schema_change: add, {MERGE}}}
                raw.events: {{connection: db, stream: public-events, replication_key: seq, materialize: append}}
                raw.regions: {{connection: db, stream: public-regions, {MERGE}}}
                """
        }
    ).run()
    postgres.execute("""
        alter table orders add region text;
        update orders set note = 'paid', region = 'north', seen = '2026-01-03 00:00+00' where id = 2;
        insert into events values (3, 2), (4, 3);
        delete from regions where id = 1;
    """)
    project.run()
    assert project.rows(
        "select id::varchar, amount::decimal(12,2)::varchar, note, seen::varchar, region from raw.orders order by id"
    ) == [
        ("2", None, "paid", "2026-01-03 00:00:00+00", "north"),
        ("9007199254740993", "1234567890.10", "", "2025-12-31 23:00:00.000001+00", None),
    ]
    assert project.rows("select id from raw.events order by id") == [(1,), (2,), (3,), (4,)]
    assert project.rows("select id from raw.regions") == [(2,)]
    checks = project.json("connector", "test", "db", "--source", "raw.events")["checks"]
    assert {check["name"] for check in checks if check["status"] == "passed"} >= {"options", "schema", "state"}
