import random

import pytest
from harness import Project
from stock_reader import attached, built, tables

BASE = {
    "headwater.yml": "name: t\nvars: {n: 1}",
    "macros/m.sql": "create macro twice(x) as x * 2",
    "seeds/src.csv": "id,a,b\n1,10,100\n2,20,200\n",
    "models/mid.sql": "select id, a + $n as a, twice(b) as b from src",
    "models/reads_a.sql": "select a from mid",
    "models/reads_b.sql": "-- @test expression b > 0\nselect b from mid",
}


def test_only_readers_of_a_changed_column_are_rebuilt(project):
    project.write(BASE).run()
    project.write({"models/mid.sql": "-- A comment.\nSELECT s.id, (s.a + $n) AS a,\n  twice(b) b FROM src s;"})
    assert built(project.run()) == set()
    assert built(project.run("--var", "n=2")) == {"main.mid", "main.reads_a"}
    project.write({"headwater.yml": "name: t\nvars: {n: 2}", "macros/m.sql": "create macro twice(x) as x + x"})
    plan = {node["name"]: node["reasons"] for node in project.json("status")["nodes"] if node["stale"]}
    assert plan == {"main.mid": ["its logic changed"], "main.reads_b": ["what it reads from main.mid changed"]}
    assert built(project.run()) == set(plan)
    assert len(built(project.run("--force"))) == 4


def test_a_changed_test_runs_on_a_skipped_model(project):
    project.write(BASE).run()
    nodes = project.write({"models/reads_b.sql": "-- @test expression b < 0\nselect b from mid"}).run(status=1)
    assert built(nodes) == set() and nodes["main.reads_b"]["tests"][0]["failures"] == 2


def test_when_unsure_it_rebuilds(project):
    project.write(
        {
            "data.csv": "x\n1\n",
            "models/stamped.sql": "select 1 as id, random() as r",
            "models/reads_id.sql": "select id from stamped",
            "models/reads_r.sql": "select r from stamped",
            "models/clock.sql": "-- @materialize view\nselect now() as t",
            "models/reads_clock.sql": "from clock",
            "models/some.sql": "from range(5) limit 2",
            "models/reads_some.sql": 'from "some"',
            "models/file.sql": "from 'data.csv'",
            "models/edited.sql": "select 1 as x",
        }
    ).run()
    always = {"main.stamped", "main.reads_r", "main.reads_clock"}
    assert built(project.run()) == always
    project.run("some", "--force")
    project.write({"data.csv": "x\n2\n"})
    with attached(project, write=True) as lake:
        lake.execute("insert into edited values (2)")
    assert built(project.run()) == always | {"main.reads_some", "main.file", "main.edited"}


def test_dry_run_prints_the_added_casts_and_writes_nothing(project):
    project.write({"models/t.sql": "-- @schema a BIGINT\nselect 1 as a"})
    shown = project.cli("run", "--dry-run").stdout
    assert "it has not been built" in shown and "AS BIGINT" in shown
    assert not (project.root / "lake").exists()


def random_model(rng, index):
    inputs = ["src", *(f"m{i}" for i in range(index))]
    left, right = rng.choice(inputs[-2:]), rng.choice(inputs)

    def value():
        x, y = (rng.choice(["l.a", "l.b", "r.a", "r.b"]) for _ in range(2))
        return rng.choice(
            [x, x, f"{x} - {y}", f"f({x})", f"{x} + $n", f"case when {x} > 3 then {y} end", f"sum({x}) over ()::bigint"]
        )

    kind = rng.choice(["table", "table", "view"]) if index < 5 else "merge key=id"
    return {
        "kind": kind,
        "a": value(),
        "b": value(),
        "from": f"{left} l left join {right} r using (id)",
        "where": rng.choice(["true", "l.a <> 2", "r.b > 1"]),
    }


def contents(project):
    names = tables(project)
    with attached(project) as lake:
        return {name: lake.execute(f"from {name} order by all").fetchall() for name in names}


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 12), *(pytest.param(seed, 40, marks=pytest.mark.long) for seed in range(2, 8))]
)
def test_skipping_gives_the_same_lake_as_forcing(tmp_path, seed, steps):
    rng = random.Random(seed)
    lazy, forced = Project(tmp_path / "lazy"), Project(tmp_path / "forced")
    models = [random_model(rng, i) for i in range(6)]
    world = {"n": 1, "f": 2, "data": 0}
    skipped = 0
    for step in range(steps):
        edited = rng.randrange(len(models))
        part = rng.choice(["a", "b", "a", "b", "from", "where", "kind", *world])
        if part in world:
            world[part] += 1
        else:
            models[edited][part] = random_model(rng, edited)[part]
        is_final = step % 3 == 0
        failing = rng.randrange(len(models)) if not is_final and rng.random() < 0.5 else None
        selection = [] if is_final else [rng.choice(["m{}", "+m{}", "m{}+"]).format(rng.randrange(len(models)))]
        files = {
            "headwater.yml": f"name: t\nvars: {{n: {world['n']}}}",
            "macros/f.sql": f"create macro f(x) as x % {world['f']}",
            "seeds/src.csv": "id,a,b\n" + "".join(f"{i},{(i + world['data']) % 5},{i * 2}\n" for i in range(6)),
        }
        for i, m in enumerate(models):
            test = f"-- @test expression id {'<' if i == failing else '>='} 0\n"
            files[f"models/m{i}.sql"] = (
                f"-- @materialize {m['kind']}\n{test}select id, {m['a']} "
                f"as a, {m['b']} as b from {m['from']} where {m['where']}"
            )
        status = 0 if is_final else None
        skipped += sum(
            node["status"] == "skipped" for node in lazy.write(files).run(*selection, status=status).values()
        )
        forced.write(files).run(*selection, "--force", status=status)
        if is_final:
            assert contents(lazy) == contents(forced), step
    assert skipped > 0


def test_a_pass_against_a_view_that_was_rolled_back_is_not_remembered(project):
    view = "-- @materialize view\n{}select i as id from range({}) r(i)"
    project.write(
        {"models/v.sql": view.format("", 2), "models/x.sql": "-- @test relationships id -> main.v.id\nselect 1 as id"}
    ).run()
    project.write({"models/v.sql": view.format("-- @test expression false\n", 1)}).run(status=1)
    assert project.write({"models/v.sql": view.format("", 1)}).run(status=1)["main.x"]["status"] == "failed"
