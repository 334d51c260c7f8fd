"""Completion, in real shells."""

import os
import pty
import select
import shlex
import subprocess
import time

import pytest
from harness import PROGRAM, headwater

# What is typed before Tab, and what the last word becomes.
CASES = [
    ("headwater snap", "snapshots"),
    ("headwater connector t", "test"),
    ("headwater run --full", "--full-refresh"),
    ("headwater lineage --format me", "mermaid"),
    ("headwater lineage --format=me", "--format=mermaid"),
    ("headwater --target pr", "prod"),
    ("headwater run marts.orders +marts.c", "+marts.customers"),
    ("headwater run tag:ni", "tag:nightly"),
    ("headwater schema main.i", "main.it's $(odd)"),
    ("headwater trace marts.customers.life", "marts.customers.lifetime_value"),
    ("headwater explain HW099", "HW0999"),
    ("headwater ls --dbt headwater.y", "headwater.yml"),
]

# Each defines `show`, which prints the last word of a line, and loads the script as docs/commands.md says.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], 'show() { echo "<${*: -1}>"; }; source <(headwater completion bash)'),
    "zsh": (
        ["zsh", "-f", "-i"],
        'show() { print -r "<$@[-1]>" }; bindkey -e; autoload compinit; compinit -uD; '
        "source <(headwater completion zsh)",
    ),
}


@pytest.fixture
def shop(project, tmp_path):
    project.write({"headwater.yml": None}).cli("init")
    settings = (project.root / "headwater.yml").read_text() + "targets: {prod: {}}\n"
    project.write({"headwater.yml": settings, "models/it's $(odd).sql": "-- @tag nightly\nselect 1 as x"})
    env = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    return {"cwd": project.root, "env": env}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_the_word(shop, shell):
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, **shop)

    def answer(keys):
        os.write(ours, keys.encode())
        seen, deadline = "", time.monotonic() + 60
        while ">\r\n" not in seen.rpartition("\n<")[2] or "\n<" not in seen:
            assert select.select([ours], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(ours, 4096).decode().replace("\r<", "\n<")
        return seen.rpartition("\n<")[2].partition(">\r\n")[0]

    try:
        assert answer(f"{setup}; echo; show ready\n") == "ready"
        # Ctrl-A goes to the start of the line.
        assert [(typed, answer(f"{typed}\t\x01echo; show \n")) for typed, _ in CASES] == CASES
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_fish_offers_the_word(shop):
    script = "headwater completion fish | source\n" + "\n".join(f"complete -C {shlex.quote(t)}" for t, _ in CASES)
    offered = subprocess.run(["fish", "-c", script], capture_output=True, text=True, check=True, **shop).stdout
    assert [line.split("\t")[0] for line in offered.splitlines()] == [word for _, word in CASES]


def test_outside_a_project_there_are_no_names_and_no_error(tmp_path):
    result = headwater("run", "", env={"HEADWATER_COMPLETE": "1"}, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["rnu"], "did you mean `run`?"),
        (["connector", "tset"], "did you mean `test`?"),
        (["run", "--dryrun"], "did you mean `--dry-run`?"),
        (["rollback", "a.b"], "--to is required"),
        (["query", "select 1", "--json", "--format", "csv"], "disagree"),
    ],
)
def test_a_mistyped_command_line_says_what_was_meant(project, arguments, said):
    assert said in project.cli(*arguments, status=2).stderr
