"""A PostgreSQL catalog with data on S3, and development beside it."""

import contextlib
import subprocess

import pytest
import servers
from stock_reader import built, read, set_clock, statuses


def test_two_runs_at_once_double_nothing(project, postgres, s3):
    project.env |= {"HEADWATER_TARGET": "prod", "CATALOG": postgres.url}
    project.write(
        {
            "headwater.yml": f"""
                name: t
                connections:
                  store: {s3.yaml()}
                targets:
                  prod: {{catalog: "${{CATALOG}}", data: {{connection: store, path: lake}}, protected: true}}
            """,
            "models/log.sql": "-- @materialize append cursor=i\n-- @on_schema_change add\nfrom src",
        }
    )
    for columns in ("i from range(500) r(i)", "i, 1 as j from range(900) r(i)"):
        project.write({"models/src.sql": f"select {columns}"})
        processes = [project.start("run", "--force") for _ in range(2)]
        for process in processes:
            output = "".join(process.communicate())
            assert process.returncode == 0 and postgres.password not in output, output
    assert project.rows("select count(*), count(distinct i) from log") == [(900, 900)]
    assert project.rows("select count(*) = count(distinct sequence) from _headwater.writes") == [(True,)]
    assert [v["version"] for v in project.json("schema", "log")["versions"]] == [2, 1]
    for destructive in (["vacuum"], ["rollback", "log", "--to", 1], ["run", "--full-refresh"]):
        assert "protected target" in project.cli(*destructive, status=1).stderr
    assert project.json("vacuum", "--older-than", "0s", "--yes")["deleted_files"] > 0
    assert project.rows("select count(*) from log") == [(900,)]
    assert not (project.root / "lake").exists()


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True)


UNIT_TEST = """
    nothing_totals_nothing:
      model: marts.totals
      given:
        marts.base: [{id: 1, amount: 0}]
      expect: [{id: 1, total: 0}]
"""


@pytest.fixture
def running():
    """Servers that a test can stop before it ends."""
    with contextlib.ExitStack() as stack:
        yield stack


def test_a_change_is_tried_beside_production_and_checked_without_it(project, running):
    postgres = running.enter_context(servers.postgres_server())
    sink = postgres.new_database()
    prod = f'{{catalog: "{postgres.url}", data: prod_data, sinks: true}}'

    totals = (
        "-- @test unique id\n-- @sink crm public.totals mode=replace\nselect id, amount * {} as total from marts.base"
    )
    project.write(
        {
            ".gitignore": "lake\nprod_data\n.headwater\n",
            "headwater.yml": f"name: t\nconnections:\n  crm: {sink.yaml()}\ntargets:\n  prod: {prod}\n",
            "seeds/raw/orders.csv": "id,amount\n1,0\n2,20\n",
            "models/marts/base.sql": "from raw.orders",
            "models/marts/totals.sql": totals.format(1),
            "models/marts/seen.sql": "-- @materialize view\nselect t.* from marts.totals t join marts.base using (id)",
            "models/marts/history.sql": "-- @materialize scd2 key=id\nfrom marts.totals",
            "tests/totals.yml": UNIT_TEST,
        }
    ).run("--target", "prod")
    project.cli("pull", "--target", "prod")
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "first"]):
        git(project, *command)

    def production():
        return (
            postgres.rows("select * from ducklake_snapshot order by 1"),
            sink.rows("select * from totals order by 1"),
            set((project.root / "prod_data").rglob("*")),
        )

    before = production()

    nodes = project.write({"models/marts/totals.sql": totals.format(2)}).run("changed:main+", "--defer", "prod")
    assert statuses(nodes) == dict.fromkeys(["marts.totals", "marts.seen", "marts.history"], "built")
    assert [s["status"] for s in nodes["marts.totals"]["sinks"]] == ["withheld"]
    assert read(project, "select total from marts.history where id = 2 order by valid_from") == [(20,), (40,)]
    assert project.rows(
        "select sum(total), sum(amount) from marts.seen join raw.orders using (id)", "--defer", "prod"
    ) == [(40, 20)]
    assert "--defer" in project.cli("query", "from marts.seen", status=1).stderr
    project.cli("test", "--defer", "prod")
    assert "total" in project.cli("diff", "--data", "prod").stdout
    project.cli("vacuum", "--older-than", "0s")
    assert production() == before

    project.run("--target", "prod")
    project.cli("vacuum", "--older-than", "0s", "--target", "prod")
    assert "has expired" in project.cli("query", "from raw.orders", "--defer", "prod", status=1).stderr

    running.close()
    for command in (["check"], ["test", "--unit"], ["diff", "main", "--fail-on", "breaking"]):
        assert "HW0" not in project.cli(*command, "--target", "prod").stderr


def test_a_deferred_run_reads_production_even_where_a_local_table_is_older(project):
    set_clock(project, "2026-01-03T12:00")
    project.write(
        {
            "headwater.yml": "name: t\nvars: {v: 1}\ntargets:\n  prod: {vars: {v: 2}}",
            "models/s/a.sql": "select date '2026-01-01' + i::int as day, $v as v from range(3) r(i)",
            "models/s/b.sql": "from s.a",
            "models/s/p.sql": "-- @partitioned daily column=day start=2026-01-01\nfrom s.a",
        }
    ).run()
    project.run("--target", "prod")
    assert "s.b" in project.cli("run", "b", "--defer", "prod", "--dry-run").stdout
    assert "s.b" in built(project.run("b", "p", "--defer", "prod"))
    assert read(project, "select (select sum(v) from s.a), (select sum(v) from s.b), (select sum(v) from s.p)") == [
        (3, 6, 6)
    ]
    assert built(project.run("b")) == {"s.b"}


def test_a_deferred_run_adds_nothing_to_what_is_up_to_date_in_production(project):
    set_clock(project, "2026-01-03T12:00")
    daily = "-- @partitioned daily column=day start=2026-01-01\n"
    project.write(
        {
            "headwater.yml": "name: t\ntargets:\n  prod: {}",
            "models/src.sql": "select date '2026-01-01' as day",
            "models/v.sql": "-- @materialize view\nfrom src",
            "models/log.sql": "-- @materialize append\nfrom v",
            "models/up.sql": daily + "from src",
            "models/down.sql": daily + "from up",
        }
    ).run("--target", "prod")
    nodes = project.run("log", "up", "down", "--defer", "prod")
    assert "main.log" not in built(nodes) and (nodes["main.down"]["windows"] or 0) <= 1
    assert read(project, "select count(*) from log") == [(1,)]


@pytest.fixture
def clone(project):
    """A source that declares no columns, with three models after it, built only in production."""
    settings = "name: t\ntargets:\n  prod: {}\nconnections:\n  disk: {connector: files, root: data}\n"
    project.write(
        {
            "headwater.yml": settings + "sources:\n  raw.s: {connection: disk, path: s.csv}",
            "data/s.csv": "id\n1\n2\n",
            "models/a.sql": "from raw.s",
            "models/b.sql": "from a",
            "models/c.sql": "select sum(id) as total from b",
        }
    ).run("--target", "prod")
    return project


def deferred(project, sql):
    """A query's first value, and its warnings."""
    done = project.cli("query", sql, "--defer", "prod", "--format", "csv")
    return int(done.stdout.splitlines()[1]), done.stderr


def test_a_fresh_clone_defers_without_the_source(clone):
    clone.write({"data/s.csv": None, "models/c.sql": "select 2 * sum(id) as total from b"}).run("c", "--defer", "prod")
    assert deferred(clone, "from c") == (6, "")
    assert [(t["name"], t["differs"]) for t in clone.json("diff", "--data", "prod")["tables"]] == [("main.c", True)]
    clone.write({"data/s.csv": "id\n5\n"}).run("--target", "prod")
    total, warnings = deferred(clone, "from c")
    assert total == 6 and "main.c here was built before `prod` last wrote main.b" in warnings


def test_tables_of_another_branch_are_not_read_as_current(clone):
    branch = {
        "models/b.sql": "select id * 10 as id from a",
        "models/new.sql": "select 1 as x",
        "models/top.sql": "from new",
    }
    clone.write(branch).run("b+", "new", "--defer", "prod")
    assert deferred(clone, "from c") == (30, "")
    clone.write({"models/b.sql": "from a", "models/new.sql": "select 2 as x"})
    total, warnings = deferred(clone, "from c")
    assert total == 3 and "built from main.b, which is not current, so it is read from `prod`" in warnings
    assert "main.b here was built from another version" in clone.cli("diff", "--data", "prod").stderr
    assert "add main.new to this run" in clone.cli("run", "top", "--defer", "prod", status=1).stderr
    clone.run("top", "main.new", "--defer", "prod")
    assert deferred(clone, "from top") == (2, "")


def test_tables_that_are_older_than_production_are_not_read_as_current(clone):
    clone.run()
    assert deferred(clone, "from c") == (3, "")
    clone.write({"data/s.csv": "id\n-5\n"}).run("--target", "prod")
    total, warnings = deferred(clone, "from c")
    assert total == -5 and "HW1203" in warnings
    clone.write({"tests/positive.sql": "from b where id < 0"})
    assert "positive" in clone.cli("test", "--defer", "prod", status=1).stderr
