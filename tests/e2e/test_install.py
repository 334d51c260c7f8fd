"""`install` and headwater.lock, against a folder of wheels that stands for an index."""

import hashlib
import json
import shutil
import subprocess

import pytest
from harness import ROOT, Project
from wheels import FIXTURES, make_wheel

RAW = {"raw": (FIXTURES / "raw.sh").read_text()}


@pytest.fixture
def index(project, tmp_path):
    folder = tmp_path / "index"
    folder.mkdir()
    use_index(project, folder)
    return folder


def use_index(project, folder):
    config = folder.with_suffix(".toml")
    config.write_text(f'no-index = true\nfind-links = ["{folder}"]\n')
    project.env |= {"UV_CONFIG_FILE": str(config), "UV_CACHE_DIR": str(folder.with_suffix(".cache"))}


def require(project, *packages):
    project.write({"headwater.yml": f"name: test\npackages: {json.dumps(packages)}\n"})


def installed(project, *arguments):
    return {package["name"]: package["version"] for package in project.json("install", *arguments)["packages"]}


def refusal(project, *arguments):
    [diagnostic] = project.json("install", *arguments, status=1)["diagnostics"]
    return f"{diagnostic['code']} {diagnostic['message']}"


def lock_of(project):
    return json.loads((project.root / "headwater.lock").read_text())


def test_the_lock_names_each_platforms_file_and_any_mirror_serves_it(project, index, tmp_path):
    wheels = [make_wheel(index, "core", tag=tag) for tag in ("py3-none-any", "cp312-cp312-win_amd64")]
    make_wheel(index, "app", requires=["core", "headwater"], programs=RAW)
    require(project, "app")
    assert installed(project) == {"app": "1.0", "core": "1.0"}
    lock = lock_of(project)
    assert lock["format"] == 1
    assert lock["packages"][1]["wheels"] == {w.name: hashlib.sha256(w.read_bytes()).hexdigest() for w in wheels}
    assert str(tmp_path) not in json.dumps(lock)

    mirror = index.rename(tmp_path / "mirror")
    make_wheel(mirror, "core", "2.0")
    clone = Project(
        shutil.copytree(project.root, tmp_path / "a [new] clone", ignore=shutil.ignore_patterns(".headwater"))
    )
    use_index(clone, mirror)
    assert "run `headwater install`" in clone.cli("connector", "ls", status=1).stderr
    assert installed(clone) == {"app": "1.0", "core": "1.0"}
    assert lock_of(clone) == lock
    listed = {connector["name"]: connector for connector in clone.json("connector", "ls")["connectors"]}
    assert (listed["raw"]["package"], listed["files"]["package"]) == ("app", None)


def test_a_stale_lock_is_refused_and_update_keeps_versions(project, index):
    make_wheel(index, "one")
    require(project, "one")
    project.cli("install")
    make_wheel(index, "one", "2.0")
    make_wheel(index, "two")
    require(project, "one", "two")
    assert refusal(project) == "HW0614 headwater.lock is stale: `two` is under `packages:` but is not locked"
    assert "stale" in project.cli("connector", "ls", status=1).stderr
    assert installed(project, "--update") == {"one": "1.0", "two": "1.0"}
    assert installed(project, "--upgrade") == {"one": "2.0", "two": "1.0"}
    require(project, "two")
    assert "`one` is locked but is no longer under" in refusal(project)


@pytest.mark.parametrize("local", [False, True])
def test_a_changed_file_is_refused_and_the_environment_stays(project, index, local):
    folder = project.root / "my wheels" if local else index
    wheel = make_wheel(folder, "one", files={"one.py": "print('first')"})
    require(project, f"my wheels/{wheel.name}" if local else "one")
    project.cli("install")
    make_wheel(folder, "one", files={"one.py": "print('tampered')"})
    project.env["UV_NO_CACHE"] = "1"
    message = refusal(project)
    assert message.startswith("HW0611 `one`") and "does not match its hash" in message
    assert subprocess.check_output([project.root / ".headwater/env/bin/python", "-c", "import one"]) == b"first\n"


@pytest.mark.parametrize(
    ("one", "two", "expected"),
    [
        ({"files": {"util.py": ""}}, {"files": {"util.py": ""}}, "`one` and `two` both ship the file `util.py`"),
        ({"connectors": {"raw": "one:A"}}, {"programs": RAW}, "`one` and `two` both have a connector named `raw`"),
        ({}, {"connectors": {"files": "two:A"}}, "Headwater and `two` both have a connector named `files`"),
    ],
)
def test_conflicts_are_refused(project, index, one, two, expected):
    make_wheel(index, "one", **one)
    make_wheel(index, "two", **two)
    require(project, "one", "two")
    assert refusal(project) == f"HW0612 {expected}"
    assert not (project.root / "headwater.lock").exists()


def test_members_of_a_namespace_package_do_not_conflict(project, index):
    for name in ("one", "two"):
        make_wheel(index, name, files={"shared/__init__.py": "", f"shared/{name}.py": ""})
    require(project, "one", "two")
    assert set(installed(project)) == {"one", "two"}


@pytest.mark.parametrize("requirement", ["alien", "../index/alien-1.0-py3-none-win_amd64.whl"])
def test_a_package_without_a_build_lists_those_it_has(project, index, requirement):
    make_wheel(index, "alien", tag="py3-none-win_amd64")
    make_wheel(index, "alien", tag="py3-none-macosx_11_0_arm64")
    require(project, requirement)
    message = refusal(project)
    assert message.startswith("HW0613 `alien` 1.0 has no build for this machine")
    assert "py3-none-win_amd64" in message
    assert ("macosx_11_0_arm64" in message) == (requirement == "alien")


def test_a_package_for_another_platform_only_is_locked_but_left_out(project, index):
    make_wheel(index, "alien", tag="py3-none-win_amd64")
    make_wheel(index, "one", requires=["alien; sys_platform == 'win32'"])
    require(project, "one")
    assert installed(project) == {"one": "1.0"}
    assert [package["name"] for package in lock_of(project)["packages"]] == ["alien", "one"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"format": 7}', "has format 7"),
        ("<<<<<<< HEAD\n", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1, "requirements": [], "packages": [{"name": "-e .", "version": "1"}]}', "not a package's name"),
    ],
)
def test_an_unreadable_lock_is_refused(project, index, text, expected):
    project.write({"headwater.lock": text})
    message = refusal(project)
    assert message.startswith("HW0615") and expected in message
    assert installed(project, "--upgrade") == {}


def test_a_folder_is_locked_by_its_files(project, index):
    build_system = (ROOT / "connectors/delta/pyproject.toml").read_text().split("[project]")[0]
    pyproject = build_system + '[project]\nname = "mine"\nversion = "0.1"\n'
    project.write({"mine/pyproject.toml": pyproject, "mine/src/mine/__init__.py": ""})
    require(project, "./mine")
    assert installed(project) == {"mine": "0.1"}
    project.write({"mine/src/mine/__pycache__/left.pyc": ""})
    project.cli("install")
    project.write({"mine/src/mine/__init__.py": "changed = True\n"})
    assert refusal(project) == "HW0614 headwater.lock is stale: the files of `mine` in ./mine have changed"


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [("absent", "cannot resolve"), ("./absent", "does not exist"), ("--index-url=x", "is not a requirement")],
)
def test_a_bad_requirement_is_explained(project, index, requirement, expected):
    require(project, requirement)
    assert expected in refusal(project)


def test_a_connector_of_another_protocol_is_refused(project, index):
    make_wheel(index, "one", programs=RAW)
    require(project, "one")
    project.env["RAW_PROTOCOL"] = "2"
    assert "the connector `raw` speaks protocol 2, and this version of Headwater speaks protocol 1" in refusal(project)
