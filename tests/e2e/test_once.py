"""Work is neither repeated nor forgotten, across targets, paths and upgrades."""

import json

from harness import Project
from stock_reader import attached, built, read

APPEND = "-- @materialize append\n"


def test_each_target_has_its_own_retry(project):
    project.write(
        {
            "headwater.yml": "name: test\nvars: {v: 0}\ntargets: {prod: {}, qa: {}}",
            "models/a.sql": "select error('no' || $v)::int as x",
            "models/b.sql": "select error('no' || $v)::int as x",
        }
    )
    assert (
        "`headwater retry --target prod`"
        in project.cli("run", "a", "--target", "prod", "--var", "v=1", status=1).stdout
    )
    project.run("b", "--var", "v=2", status=1)
    assert "no earlier run on `qa`" in project.cli("retry", "--target", "qa", status=1).stderr
    project.write({"models/a.sql": "select $v as x", "models/b.sql": "select $v as x"})

    def retry(*arguments):
        results = project.json("retry", *arguments)
        return results["target"], [node["name"] for node in results["nodes"]]

    assert retry("--target", "prod") == ("prod", ["main.a"])
    assert retry() == ("", ["main.b"])
    assert project.rows("from a", "--target", "prod") + project.rows("from b") == [(1,), (2,)]


def test_brackets_in_a_path_are_no_change(tmp_path):
    project = Project(tmp_path / "p[1]*")
    reads = "from read_csv('in/*.csv') union all from read_csv('b[2].csv')"
    files = {
        "headwater.yml": "name: test",
        "in/a.csv": "id\n1\n",
        "b[2].csv": "id\n2\n",
        "models/m.sql": APPEND + reads,
    }
    assert built(project.write(files).run()) == {"main.m"}
    assert built(project.run()) == set()
    project.write({"in/a.csv": "id\n3\n"}).run()
    assert project.rows("from m order by id") == [(1,), (2,), (2,), (3,)]


def test_an_upgrade_appends_only_what_is_new(project):
    def upgrade():
        """As under another DuckDB, whose plans give other fingerprints and versions."""
        other = json.dumps({"scheme": "0", "logic": "0"})
        with attached(project, write=True) as lake:
            lake.execute(
                f"update _headwater.writes set fingerprint = json_merge_patch(fingerprint, '{other}'), "
                """versions = json_merge_patch(versions, '{"rows": "0"}')"""
            )

    def ids():
        return read(project, "select (select list(id order by id) from s), (select list(id order by id) from m)")[0]

    project.write(
        {
            "headwater.yml": "name: test\nseeds: {main.s: {materialize: append}}",
            "seeds/s.csv": "id\n7\n",
            "models/up.sql": "select unnest([1, 1, 2]) as id",
            "models/m.sql": APPEND + "from up",
        }
    ).run()
    upgrade()
    project.run("m")
    project.run()
    assert built(project.run()) == set()
    assert ids() == ([7], [1, 1, 2])
    upgrade()
    project.write({"models/up.sql": "select unnest([1, 2, 2]) as id"}).run()
    assert ids() == ([7], [1, 1, 1, 2, 2, 2])
