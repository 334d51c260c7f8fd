"""A headwater.lock of format 1, as the first release wrote it."""

import json
import shutil

import pytest
from harness import ROOT, Project
from wheels import make_wheel


@pytest.fixture
def old(tmp_path):
    """It has a folder, a wheel file, and two packages of an index, one of them for another platform."""
    project = Project(shutil.copytree(ROOT / "tests/fixtures/formats/lock-1", tmp_path / "old"))
    make_wheel(project.root / "index", "listed", "2.0")
    project.env["UV_CONFIG_FILE"] = str(project.root / "uv.toml")
    return project


def edit(project, **changes):
    path = project.root / "headwater.lock"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path, path.read_bytes()


def test_it_installs_what_it_names_and_stays_as_it_is(old):
    lock = (old.root / "headwater.lock").read_bytes()
    installed = {package["name"]: package["version"] for package in old.json("install")["packages"]}
    assert installed == {"folder": "0.1.0", "listed": "1.0", "loose": "1.0"}
    assert (old.root / "headwater.lock").read_bytes() == lock
    old.write({"folder/src/folder/__init__.py": "CHANGED = True\n"})
    assert "HW0614" in old.cli("install", status=1).stderr


def test_a_newer_one_is_refused_and_left_untouched(old):
    path, before = edit(old, format=2)
    for command in ("install", "install --update", "install --upgrade", "connector ls"):
        error = old.cli(*command.split(), status=1).stderr
        assert "HW0615" in error and "has format 2" in error and "upgrade Headwater" in error, command
    assert path.read_bytes() == before


@pytest.mark.parametrize("character", ["\0", "\ud83d"], ids=["NUL", "half a surrogate pair"])
def test_text_that_no_file_holds_is_damage(old, character):
    packages = json.loads((old.root / "headwater.lock").read_text())["packages"]
    edit(old, packages=[package | {"path": "a" + character} for package in packages])
    assert "HW0615" in old.cli("install", status=1).stderr


def test_one_for_a_later_python_is_stale(old):
    edit(old, requires_python=">=3.99")
    assert "it is for Python >=3.99" in old.cli("install", status=1).stderr
    assert {"name": "listed", "version": "1.0", "connectors": []} in old.json("install", "--update")["packages"]
    old.cli("install")
