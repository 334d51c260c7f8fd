"""SIGKILL at random moments of each command that writes, with nothing lost or doubled."""

import json
import math
import os
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from every_strategy import Pipeline, assert_one_of, read_tables
from harness import Project, stock_duckdb
from stock_reader import attached

COMMANDS = ("run", "vacuum", "restate", "erase", "backup")
ROUND = [*COMMANDS * 4, "run", "run", "run"]
RESTATED = ("people", "log", "punctual", "flagged", "daily", "totals")
PATIENCE = 300


def follow(process, most_writes):
    """Waits for the process to end, or to make that many calls that write. Returns how many it has made.

    Unlike a delay, they mark the same moment on a busy machine, and are dense where a kill can do harm.
    """
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        has_ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        counters = Path(f"/proc/{process.pid}/io").read_text().split()
        writes = int(counters[counters.index("syscw:") + 1])
        if has_ended or writes >= most_writes:
            return writes
        time.sleep(0.004)
    process.kill()
    raise AssertionError(f"{process.args} hangs")


class Killer:
    """Each command's method starts it, kills it if it lasts, and checks what is left."""

    def __init__(self, project, seed):
        self.pipeline = Pipeline(project, seed, "resources: {threads: 1}" if seed % 5 else "")  # a third less CPU
        self.project = project
        self.rng = self.pipeline.rng
        self.folder = project.root.parent / "backup"
        self.usual_writes = {"run": 700, "vacuum": 600, "restate": 500, "erase": 750, "backup": 400}
        self.kills = Counter()
        self.snapshots = []
        self.last_erased = None
        self.is_erase_refused = False

    def attempt(self, command, *arguments, refusal=None, spared=False):
        """How it ended: killed, finished, or refused with that message. Then what it printed."""
        lacks_late_kills = self.kills[command, "before"] > self.kills[command, "after"] + 1
        lacks_early_kills = self.kills[command, "after"] > 2 * self.kills[command, "before"] + 1
        share = self.rng.uniform(0.8 if lacks_late_kills else 0, 0.3 if lacks_early_kills else 1.03)
        moment = math.inf if spared else share * self.usual_writes[command]
        with self.project.start(command, *arguments) as process:
            writes = follow(process, moment)
            time.sleep(self.rng.choice([0, 0.02]) * self.rng.random())
            process.kill()
            printed, said = process.communicate()
        print(command, *arguments, f"ended with {process.returncode} after {writes} writes")
        if process.returncode == -signal.SIGKILL:
            self.usual_writes[command] = max(writes, self.usual_writes[command])
            return "killed", printed
        if refusal and refusal in said and process.returncode == 1:
            return "refused", printed
        assert process.returncode == 0, said
        self.usual_writes[command] = max(writes, 0.8 * self.usual_writes[command])
        return "finished", printed

    def check(self, command, ending, **expected):
        before, self.snapshots = self.snapshots, self.pipeline.check(**expected)
        if ending == "killed":
            self.kills[command, "before" if self.snapshots == before else "after"] += 1

    def first_runs(self):
        """Before the first run ends, there may be no lake to read."""
        while self.kills.total() < 3 and self.attempt("run")[0] == "killed":
            self.kills["run", "first"] += 1
        self.snapshots = self.pipeline.finish()

    def run(self):
        if self.rng.random() < 0.15 or max(e.batch for e in self.pipeline.tables["log"]) == self.pipeline.batch - 1:
            self.pipeline.add_file()
        ending, _ = self.attempt("run")
        self.check("run", ending, finished=ending == "finished")

    def vacuum(self):
        ending, _ = self.attempt("vacuum", "--older-than", self.rng.choice(["0s", "0s", "1h"]))
        self.check("vacuum", ending, builds=False)

    def restate(self):
        names = self.rng.sample(RESTATED, 2)
        ending, printed = self.attempt("restate", *names, "--log-format", "json")
        self.check("restate", ending, finished=ending == "finished", restated=names)
        if ending == "killed" and "node_started" in printed and self.rng.random() < 0.25:
            self.project.cli("retry")
            self.check("retry", "finished", finished=True, restated=names)

    def erase(self):
        """It is refused from the time that a killed command leaves a delivery owed."""
        if self.is_erase_refused:
            return
        person = self.rng.choice(self.pipeline.tables["raw.events"]).person
        ending, _ = self.attempt("erase", "raw.events.person", person, "--yes", refusal="HW1311")
        self.check("erase", ending, builds=False, erasing=person)
        is_erased = person in self.pipeline.erased
        assert ending == "killed" or is_erased == (ending == "finished")
        self.last_erased = person if is_erased else self.last_erased
        self.is_erase_refused = ending == "refused"

    def backup(self):
        """One that was cut short goes on in the same folder."""
        before = set(self.folder.rglob("*.parquet"))
        ending, _ = self.attempt("backup", self.folder)
        if ending == "killed":
            self.kills["backup", "after" if set(self.folder.rglob("*.parquet")) - before else "before"] += 1
        assert self.restores() or ending == "killed"

    def restores(self):
        """Whether the backup is taken for a whole one, which it must then be."""
        copy = Project(self.folder.parent / "restored").write({"headwater.yml": "name: test\n"})
        result = copy.cli("restore", self.folder, status=None)
        if result.returncode != 0:
            assert "HW1305" in result.stderr and not (copy.root / "lake").exists(), result.stderr
            manifest = self.folder / "backup.json"
            assert not manifest.exists() or json.loads(manifest.read_text())["complete"] is False
            return False
        with attached(copy) as lake:
            for name, rows in read_tables(lake).items():
                assert_one_of(f"the backup of {name}", rows, self.pipeline.tables[name])
        shutil.rmtree(copy.root)
        shutil.rmtree(self.folder)
        return True

    def recover(self):
        self.snapshots = self.pipeline.finish()
        self.is_erase_refused = False

    def finish_backup(self):
        self.attempt("backup", self.folder, spared=True)
        assert self.restores()

    def finish_erasure(self):
        """Repeating the command removes the bytes that a killed one left."""
        self.project.cli("erase", "raw.events.person", self.last_erased, "--yes")
        self.pipeline.check(builds=False)
        lake = self.project.root / "lake"
        stored = b"".join(file.read_bytes() for file in lake.rglob("*") if file.is_file())
        decoded = stock_duckdb().sql(f"select person from read_parquet('{lake}/**/*.parquet', union_by_name = true)")
        assert not self.pipeline.erased & {person for (person,) in decoded.fetchall()}
        assert not [person for person in self.pipeline.erased if person.encode() in stored]

    def kill(self, count):
        self.first_runs()
        while self.kills.total() < count:
            for command in ["erase", "erase", *self.rng.sample(ROUND, len(ROUND))]:
                if self.kills.total() < count:
                    getattr(self, command)()
            self.recover()
            self.finish_backup()
        self.project.cli("verify", "--files")
        if self.last_erased:
            self.finish_erasure()


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10))
def test_a_hundred_kills_lose_and_double_nothing(project, seed):
    killer = Killer(project, seed)
    killer.kill(100)
    print("kills:", sorted(killer.kills.items()))
    for command in COMMANDS:
        before, after = killer.kills[command, "before"], killer.kills[command, "after"]
        assert before and after and before + after >= 7, killer.kills


def test_the_reference_agrees_with_a_run_and_notices_a_row_that_is_lost_or_doubled(project):
    pipeline = Pipeline(project)
    pipeline.finish()
    with closing(sqlite3.connect(project.root / "sink.sqlite")) as sink, sink:
        sink.execute("delete from log where id = 3")
    with pytest.raises(AssertionError, match=r"db log has \[\], lacks \[Event\(id=3,"):
        pipeline.check_sinks()
    with attached(project, write=True) as lake:
        lake.execute("insert into tally from tally limit 1")
    with pytest.raises(AssertionError, match=r"tally has \[Person"):
        pipeline.check()
