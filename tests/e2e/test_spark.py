"""Models on a real standalone cluster. One file, so that one cluster serves it."""

import signal

import pytest
import spark_cases as cases
import spark_cluster
from harness import Project
from servers import HOST, free_port
from spark_cluster import relay, wait_until
from spark_project import TOLERANCE, add_tpc, agree, assert_same, both_tables, on_both, settings
from stock_reader import attached, built, read, set_clock, snapshot_count

ROWS = "select i::int as id, 'n' || i as name, date '2024-01-01' + (i % 3)::int as day from range(30) t(i)"
# Long enough to stop, and it reads its input in more than one task.
SLOW = "-- @engine big\nselect count(*) as n from raw.rows a, raw.rows b where md5(a.i::varchar || b.i) < '1'"


@pytest.fixture(scope="module")
def cluster():
    with spark_cluster.spark_cluster() as running:
        yield running


@pytest.fixture
def project(project, cluster):
    return project.write({"headwater.yml": settings(cluster.remote)})


def files_of(project, schema, table):
    listed = read(project, f"select data_file from ducklake_list_files('outside', '{table}', schema => '{schema}')")
    return [path for (path,) in listed]


def is_sparks(project, schema, table):
    """Whether the table's files are the ones that Spark wrote."""
    writers = read(project, f"select created_by from parquet_file_metadata({files_of(project, schema, table)})")
    return all(writer.startswith("parquet-mr") for (writer,) in writers)


def edge_project(folder, cluster, tables, **more):
    project = Project(folder).write({"headwater.yml": settings(cluster.remote, **more)})
    return project.write({f"models/edge/{name}.sql": sql for name, sql in tables.items()})


@pytest.fixture(scope="module")
def edges(cluster, tmp_path_factory):
    return edge_project(tmp_path_factory.mktemp("edges"), cluster, cases.TABLES)


def assert_case_agrees(project, name, case):
    project.write(on_both(name, case.sql)).cli("run", f"+duck.{name}", f"spark.{name}")
    ours, theirs = both_tables(project, name)
    assert ours and [row[0] for row in ours] == [row[0] for row in theirs]
    differences = {}
    for a, b in zip(ours, theirs, strict=True):
        for expression, x, y in zip(case.expressions, a[1:], b[1:], strict=True):
            if not agree(x, y, TOLERANCE if case.is_close(expression) else 0):
                differences.setdefault(expression, f"row {a[0]}: DuckDB {x!r}, Spark {y!r}")
    assert not differences, "\n".join(f"{expression}: {text}" for expression, text in differences.items())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.long) if name == "subqueries" else name for name in cases.EXPRESSIONS]
)
def test_expressions_agree(edges, name):
    assert_case_agrees(edges, name, cases.EXPRESSIONS[name])


@pytest.mark.parametrize("name", cases.IN_NEW_YORK)
def test_expressions_agree_where_clocks_change(cluster, tmp_path, name):
    project = edge_project(tmp_path, cluster, cases.NEW_YORK_TABLES, timezone="America/New_York")
    assert_case_agrees(project, name, cases.IN_NEW_YORK[name])


@pytest.mark.long
def test_queries_agree(edges):
    branches = [
        f"select {i} as n, x::bigint as x, y::bigint as y from ({sql}) t(x, y)" for i, sql in enumerate(cases.QUERIES)
    ]
    edges.write(on_both("queries", "\nunion all ".join(branches))).cli("run", "+duck.queries", "spark.queries")
    ours, theirs = both_tables(edges, "queries")
    for i, sql in enumerate(cases.QUERIES):
        assert [row for row in theirs if row[0] == str(i)] == [row for row in ours if row[0] == str(i)], sql
    assert len(ours) > 200


def test_what_fails_on_duckdb_fails_on_spark(edges):
    for i, (table, expression, _) in enumerate(cases.FAILURES):
        edges.write(on_both(f"fails{i}", f"select {expression} as x from {table}"))
    nodes = edges.run("+duck.fails*", "spark.fails*", status=1)
    for i, (_, expression, words) in enumerate(cases.FAILURES):
        assert nodes[f"duck.fails{i}"]["status"] == nodes[f"spark.fails{i}"]["status"] == "failed", expression
        message = nodes[f"spark.fails{i}"]["error"]
        assert f"spark.fails{i} failed on `big`" in message and words in message and len(message) < 500


def test_a_model_lands_in_the_lake_with_its_tests_and_history(project, cluster):
    project.root = project.root.rename(project.root.with_name("it's [é] {a,b} 5%20"))
    model = """
        -- @engine big
        -- @test unique id
        -- @schema id INTEGER NOT NULL, "it's a.b" VARCHAR, total DECIMAL(38,0)
        create temp table kept as from raw.rows where id >= $least;
        select id, shout(name) as "it's a.b", sum(id) over () as total from kept"""
    project.write(
        {
            "headwater.yml": settings(cluster.remote, vars={"least": 28}),
            "macros/shout.sql": "create macro shout(s) as upper(s) || '!'",
            "models/raw/rows.sql": ROWS,
            "models/marts/big.sql": model,
            "models/marts/after.sql": "select max(total) as total from marts.big",
        }
    )
    assert project.run()["marts.big"]["rows"] == 2
    assert read(project, "from marts.big order by id") == [(28, "N28!", 57), (29, "N29!", 57)]
    assert read(project, "from marts.after") == [(57,)]
    assert len(list(project.root.glob("lake/data/marts/big/*/*"))) == 1
    assert built(project.run()) == set()

    project.write({"models/marts/big.sql": model.replace("select id,", "select 1 as id,")})
    assert project.run(status=1)["marts.big"]["tests"][0]["status"] == "failed"
    project.root = project.root.rename(project.root.with_name("moved"))
    assert "no orphan file was removed" not in project.cli("vacuum", "--older-than", "0s").stderr
    assert len(list(project.root.glob("lake/data/marts/big/*/*.parquet"))) == 1
    assert project.rows("select id from marts.big order by id") == [(28,), (29,)]


def test_inputs_are_read_as_the_lake_has_them(project):
    changes = {
        "plain": "",
        "deleted": "delete from {} where id < 20",
        "inlined": "insert into {} values (100, 'x', null)",
        "both": "delete from {0} where id = 1; insert into {0} values (100, 'x', null)",
        "swapped": "alter table {0} rename a to x; alter table {0} rename b to a; alter table {0} rename x to b",
        "refilled": "alter table {0} drop b; alter table {0} add b varchar default 'new'",
        "emptied": "delete from {}",
    }
    rows = "select i::int as id, 'a' || i as a, 'b' || i as b from range(30) t(i)"
    project.write({f"models/raw/{name}.sql": rows for name in changes}).run()
    with attached(project, write=True) as lake:
        for name, change in changes.items():
            lake.execute(change.format(f'raw."{name}"'))
        assert lake.execute("select count(*) from __ducklake_metadata_outside.ducklake_inlined_data_tables").fetchone()[
            0
        ]
    branches = [f"select '{name}' as t, id, a, b from raw.\"{name}\"" for name in [*changes, "seen"]]
    project.write({"models/raw/seen.sql": "-- @materialize view\nfrom raw.plain where id < 3"})
    project.write(
        on_both("all_rows", " union all ".join([*branches, "select 'n', count(*)::int, '', '' from raw.plain"]))
    )
    messages = project.cli("run", "raw.seen", "*.all_rows").stderr
    assert assert_same(project, "all_rows") == 30 + 10 + 31 + 30 + 30 + 30 + 3 + 1
    copied = {name for name in [*changes, "seen"] if f"reads raw.{name} from a copy" in messages}
    assert copied == {"deleted", "inlined", "both", "swapped", "refilled", "seen"}
    assert not list((project.root / "staging").iterdir())


def test_partitions_are_replaced_by_sparks_own_files(project):
    daily = "-- @partitioned daily column=day start=2024-01-01 tz=Europe/Paris"
    project.write({"models/raw/rows.sql": ROWS})
    project.write(on_both("daily", "from raw.rows where day >= $partition_start", daily))
    project.write(on_both("dynamic", "from raw.rows", "-- @partitioned dynamic column=day"))
    project.write({"models/spark/daily.sql": f"{daily}\nfrom raw.rows where day >= $partition_start"})
    set_clock(project, "2024-01-03")
    project.run()
    project.write(on_both("daily", "from raw.rows where day >= $partition_start", daily))
    project.write({"models/raw/rows.sql": ROWS.replace("'n'", "'m'") + " where i % 3 = 1 and i < 10 or i % 3 = 2"})
    set_clock(project, "2024-01-04")
    project.run("--from", "2024-01-02", "--to", "2024-01-04")
    assert assert_same(project, "daily") == assert_same(project, "dynamic") == 23
    assert is_sparks(project, "spark", "dynamic")
    # DuckDB built the table, so the first window from Spark was copied in.
    assert sorted("ducklake-job-" in path for path in files_of(project, "spark", "daily")) == [False, False, True]


def test_strategies_that_compare_rows_go_through_staging(project):
    query = "select id, name, sum(id) over () as total from raw.rows"
    project.write({"models/raw/rows.sql": ROWS} | on_both("merged", query, "-- @materialize merge key=id")).run()
    project.write({"models/raw/rows.sql": ROWS.replace("'n'", "'m'").replace("range(30)", "range(25, 35)")}).run()
    assert assert_same(project, "merged") == 35
    assert not list((project.root / "staging").iterdir())


def test_a_target_runs_every_model_there_and_reads_a_deferred_lake(project, cluster):
    targets = {"prod": {}, "dev": {"engine": "big"}}
    project.write({"headwater.yml": settings(cluster.remote, targets=targets), "models/raw/rows.sql": "select 1 as id"})
    project.write({"models/none.sql": "from raw.rows where id < 0"}).run("raw.rows", "--target", "prod")
    jobs = len(cluster.report("jobs"))
    assert "from a copy" not in project.cli("run", "main.none", "--target", "dev", "--defer", "prod").stderr
    assert project.rows("select count(*) from none", "--target", "dev") == [(0,)]
    assert len(cluster.report("jobs")) > jobs


def test_tpch_queries_agree_and_both_workers_work(project, cluster):
    before = cluster.tasks_by_executor()
    names = add_tpc(project, "tpch", 0.01, [1, 9, 17, 21])
    project.run()
    assert all(assert_same(project, name, TOLERANCE) for name in names if name != "q17")
    assert_same(project, "q17", TOLERANCE)
    assert [after > before[name] for name, after in cluster.tasks_by_executor().items()] == [True, True]


def start_slow_job(project, cluster, size):
    project.write({"models/raw/rows.sql": f"from range({size}) t(i)", "models/slow.sql": "select -1 as n"}).run()
    project.write({"models/slow.sql": SLOW})
    process = project.start("run")
    # The first job only broadcasts one side.
    jobs = len(cluster.report("jobs"))
    wait_until(
        lambda: process.poll() is not None or any(job["jobId"] > jobs for job in cluster.running_jobs()), "a job"
    )
    return process


def test_ctrl_c_cancels_the_job(project, cluster):
    process = start_slow_job(project, cluster, 100_000)
    snapshots = snapshot_count(project)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not cluster.running_jobs(), "the job to end", 60)
    assert (read(project, "from slow"), snapshot_count(project)) == ([(-1,)], snapshots)


@pytest.mark.long
def test_a_lost_worker_costs_only_time(project, cluster):
    process = start_slow_job(project, cluster, 4000)
    cluster.kill("worker1")
    cluster.kill("worker2")
    cluster.start_worker("worker1")
    cluster.start_worker("worker2")
    _, messages = process.communicate()
    assert process.returncode == 0, messages
    cluster.await_executors()
    assert read(project, "from slow") == read(project, SLOW)


@pytest.mark.long
def test_a_lost_driver_leaves_the_lake_alone_and_retry_finishes(project, cluster):
    project.env["HEADWATER_RETRY_DELAY_MS"] = "1"
    process = start_slow_job(project, cluster, 2000)
    cluster.kill("driver")
    _, messages = process.communicate()
    assert process.returncode == 1 and "main.slow failed on `big`" in messages and "headwater retry" in messages
    assert read(project, "from slow") == [(-1,)]
    cluster.start_driver()
    project.cli("retry")
    assert read(project, "from slow") == read(project, SLOW)


@pytest.mark.long
def test_a_lost_connection_leaves_the_lake_alone_and_retry_finishes(project, cluster):
    project.env["HEADWATER_RETRY_DELAY_MS"] = "1"
    port = free_port()
    project.write({"headwater.yml": settings(f"sc://{HOST}:{port}")})
    with relay(port, cluster.port):
        process = start_slow_job(project, cluster, 2000)
    _, messages = process.communicate()
    assert process.returncode == 1 and "main.slow failed on `big`: " in messages
    wait_until(lambda: not cluster.running_jobs(), "the abandoned job to end")
    assert read(project, "from slow") == [(-1,)]
    with relay(port, cluster.port):
        project.cli("retry")
    assert read(project, "from slow") == read(project, SLOW)


@pytest.mark.long
@pytest.mark.parametrize(("suite", "scale", "count"), [("tpch", 0.1, 22), ("tpcds", 0.1, 99)])
def test_every_tpc_query_agrees(project, suite, scale, count):
    names = add_tpc(project, suite, scale)
    assert len(names) == count
    project.run("--exclude", "spark.*")
    for first in range(0, count, 10):
        project.run(*(f"spark.{name}" for name in names[first : first + 10]))
    sizes = [assert_same(project, name, TOLERANCE) for name in names]
    assert sum(size > 0 for size in sizes) > 0.8 * count
