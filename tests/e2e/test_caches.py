"""What `.headwater` keeps only saves time: with it or without it, each command gives the same answer."""

import shutil

from stock_reader import attached, built, read, statuses

MODELS = {
    "seeds/s.csv": "id\n1\n2\n",
    "models/t.sql": "-- @test unique id\nfrom s",
    "models/u.sql": "select sum(id)::bigint as total from t",
}


def remember(project):
    assert not built(project.run())
    (file,) = (project.root / ".headwater/state").iterdir()
    return file


def test_a_remembered_lake_is_read_again_once_anyone_has_written_it(project, tmp_path):
    project.write(MODELS).run()
    file = remember(project)
    written = file.stat().st_mtime_ns
    assert set(statuses(project.run()).values()) == {"skipped"} and file.stat().st_mtime_ns == written

    with attached(project, write=True) as lake:
        lake.execute("insert into t values (40)")
    assert "main.t" in built(project.run())
    assert read(project, "from u") == [(3,)]

    # Another checkout builds other logic into the same lake.
    kept = remember(project).read_bytes()
    project.write({"models/u.sql": "select 0::bigint as total from t"}).run()
    file.write_bytes(kept)
    assert built(project.write(MODELS).run()) == {"main.u"}

    # An older catalog comes back, and is written until it has as many snapshots as the one that was remembered.
    shutil.copytree(project.root / "lake", tmp_path / "older")
    project.write({"seeds/s.csv": "id\n5\n"}).run()
    kept = remember(project).read_bytes()
    shutil.rmtree(project.root / "lake")
    shutil.copytree(tmp_path / "older", project.root / "lake")
    project.write({"seeds/s.csv": "id\n7\n"}).run()
    file.write_bytes(kept)
    project.write({"seeds/s.csv": "id\n5\n"}).run()
    assert read(project, "from u") == [(5,)]

    file.write_bytes(remember(project).read_bytes()[:-9] + b"\xff" * 9)
    assert not built(project.run())


def test_an_edit_saves_only_what_it_changed_and_the_next_check_finds_it(project):
    project.write({f"models/m{n}.sql": f"select {n} as x" for n in range(40)} | {"models/r.sql": "select x from m0"})
    assert project.json("check")["analysed"] == 41
    main = project.root / ".headwater/analysis.cache"
    whole = main.read_bytes()
    assert project.write({"models/m0.sql": "select 'a' as x"}).json("check")["analysed"] == 2
    assert main.read_bytes() == whole and project.json("check")["analysed"] == 0
    assert "`x`" in project.write({"models/m0.sql": "select 0 as y"}).errors()[0]["message"]
    project.write({f"models/m{n}.sql": f"select -{n} as x" for n in range(10)}).cli("check")
    assert main.read_bytes() != whole and project.json("check")["analysed"] == 0
