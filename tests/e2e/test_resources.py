"""Memory, cores, and work beside the writer."""

import json
import subprocess

import pytest
from harness import PROGRAM
from stock_reader import read, statuses

# DuckDB reads `range` on one thread.
SLOW = "select sum(length(md5((i + {})::varchar))) as n, now() as began from range(1500000) r(i), base"


def capped(project, megabytes, *arguments):
    command = ["prlimit", f"--as={megabytes << 20}", "--cpu=20", PROGRAM, *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=300)


def test_settings_reach_duckdb_and_a_target_overrides_them(project):
    project.env["SCRATCH"] = "scratch"
    settings = """
        name: test
        resources: {memory: 1 GiB, threads: 3, temp: "${SCRATCH}"}
        targets: {small: {resources: {memory: 256MiB}}}
    """
    project.write({"headwater.yml": settings})
    query = "select " + ", ".join(f"current_setting('{name}')" for name in ("memory_limit", "threads"))
    assert project.rows(query) == [("1.0 GiB", 3)]
    assert project.rows(query, "--target", "small") == [("256.0 MiB", 3)]
    assert project.rows("select current_setting('temp_directory') like '%/scratch/spill-%'") == [(True,)]
    errors = project.write({"headwater.yml": "name: test\nresources:\n  memory: 8\n  threads: 0\n  tmp: x"}).errors()
    assert [(error["line"], error["message"].split("`")[1]) for error in errors] == [
        (3, "memory"),
        (4, "threads"),
        (5, "tmp"),
    ]


@pytest.mark.long
def test_a_model_larger_than_memory_spills(project, tmp_path):
    rows = "select hash(i) as h, i || repeat('x', 200) as pad from range(3000000) r(i)"
    project.write(
        {
            "headwater.yml": "name: test\nresources: {memory: 200MB, threads: 2}",
            "models/a/first.sql": "select 1 as x",
            "models/b/ranked.sql": f"select h, row_number() over (order by h, pad) as n, pad from ({rows}), a.first",
        }
    )
    usage = tmp_path / "usage"
    subprocess.run(["/usr/bin/time", "-f", "%M", "-o", usage, PROGRAM, "run"], cwd=project.root, check=True)
    assert read(project, "select count(*), max(n), sum(length(pad)) > 600e6 from b.ranked") == [(3e6, 3e6, True)]
    assert int(usage.read_text()) < 450_000
    assert not list((project.root / ".headwater").glob("spill-*"))


def test_a_cap_on_memory_gets_a_message(project):
    project.write({"models/m.sql": "select 1 as x"})
    for megabytes in (150, 300):
        refused = capped(project, megabytes, "run")
        assert refused.returncode == 1
        assert f"`ulimit -v` allows {megabytes} MB" in refused.stderr
    assert capped(project, 2000, "run").returncode == 0
    project.write({"models/m.sql": "select list(repeat('x', 1000) || i) as x from range(9000000) r(i)"})
    failed = capped(project, 500, "run")
    assert failed.returncode == 1
    assert "memory" in failed.stderr.lower()
    assert read(project, "from m") == [(1,)]


def test_an_absurd_start_is_refused_at_once(project):
    starts = {"a": "hourly start=0026-01-01", "b": "daily start=1026-01-01", "fine": "hourly start=1970-01-01"}
    model = "-- @partitioned {} column=t\nselect timestamp '2026-01-01' as t"
    project.write({f"models/{name}.sql": model.format(start) for name, start in starts.items()})
    for command in ("check", "run"):
        refused = capped(project, 1000, command, "--json")
        assert refused.returncode == 1
        assert [(d["file"], d["line"], d["message"]) for d in json.loads(refused.stdout)["diagnostics"]] == [
            ("models/a.sql", 1, "hourly windows cannot start before 1970"),
            ("models/b.sql", 1, "daily windows cannot start before 1600"),
        ]


def test_slow_models_are_computed_side_by_side(project):
    project.write(
        {
            "headwater.yml": "name: test\nresources: {threads: 4}",
            "models/base.sql": "select 1 as one",
            "models/a.sql": SLOW.format("one"),
            "models/b.sql": "-- @materialize merge key=n\n" + SLOW.format(2),
            "models/c.sql": "select 'X' collate nocase as t, one::hugeint as h from base",
            "models/d_fails.sql": "select error('no' || one)::int as x from base",
            "models/e_untested.sql": "-- @test not_null x\nselect nullif(one, 1) as x from base",
            "models/f.sql": "select a.n + b.n as n, t from a, b, c",
        }
    )
    nodes = project.run(status=1)
    assert {name for name, status in statuses(nodes).items() if status != "built"} == {
        "main.d_fails",
        "main.e_untested",
    }
    assert nodes["main.d_fails"]["error"].startswith("main.d_fails: ")
    assert read(project, "from f") == [(96_000_000, "X")]
    # `now()` is the start of a transaction, and the writer has one for all that it computes.
    ((apart,),) = read(project, "select abs(epoch(a.began) - epoch(b.began)) from a, b")
    assert 0 < apart < nodes["main.a"]["seconds"] / 2


@pytest.mark.parametrize("runs", [1, pytest.param(40, marks=pytest.mark.long)])
def test_python_models_start_beside_commits(project, runs):
    """Each commits its input, and then reads the lake just as the writer does. Freed memory is overwritten."""
    project.env |= {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    script = "# @reads s{0}.t\n# @schema x INTEGER\ndef model(inputs):\n    return inputs['s{0}.t']\n"
    for i in range(4):
        project.write(
            {
                f"models/s{i}/t.sql": f"select x + 1 as x from s{i - 1}.u" if i else "select 0 as x",
                f"models/s{i}/script.py": script.format(i),
                f"models/s{i}/u.sql": f"from s{i}.t",
            }
        )
    for _ in range(runs):
        assert set(statuses(project.run("--force")).values()) == {"built"}
    assert read(project, "from s3.script") == [(3,)]
