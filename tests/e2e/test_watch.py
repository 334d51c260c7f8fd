"""`headwater watch`: schedules, edits, failures, alerts and upkeep."""

import http.server
import json
import sqlite3
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness import ROOT
from watching import Watch, until

SETTINGS = """
name: test
connections: {here: {connector: files, root: .}}
sources:
  raw.a: {connection: here, path: "a/*.csv", load: new_files}
  raw.b: {connection: here, path: b.csv}
alerts: [{command: [sh, -c, "cat >> alerts.jsonl"]}]
schedules: {all: {every: 1s}}
"""


@pytest.fixture
def shop(project):
    return project.write(
        {
            "headwater.yml": SETTINGS,
            "a/1.csv": "n\n1\n",
            "b.csv": "n\n10\n",
            "models/sum_a.sql": "select sum(n)::int as n from raw.a",
            "models/sum_b.sql": "select sum(n)::int as n from raw.b",
        }
    )


def put(project, name, text):
    """At once, as an export should arrive."""
    project.write({"part": text})
    (project.root / "part").rename(project.root / name)


def alerts(project):
    path = project.root / "alerts.jsonl"
    return [(a["event"], a["name"]) for a in map(json.loads, path.read_text().splitlines())] if path.exists() else []


def test_it_follows_its_sources_and_is_idle_in_between(shop):
    def files():
        return {p: p.stat().st_mtime_ns for p in shop.root.rglob("*") if p.is_file() and not p.name.endswith("-shm")}

    with Watch(shop) as watch:
        watch.settle("all")
        before = files()
        watch.settle("all")
        assert files() == before
        assert watch.get("/health")[0] == 200

        put(shop, "a/2.csv", "n\n2\n")
        watch.settle("all")
        assert shop.rows("from sum_a") == [(3,)]

        assert "HW2023" in shop.cli("watch", status=1).stderr
        shop.cli("rollback", "main.sum_a", "--to", watch.events("committed")[0]["snapshot"], "--yes", "--wait", "0s")
        watch.settle("all")
        assert shop.rows("from sum_a") == [(3,)]
        watch.stop()
    assert watch.events("upkeep") and watch.log[-1]["event"] == "stopped"
    assert alerts(shop) == []


def test_a_broken_edit_leaves_the_last_good_project_running(shop):
    with Watch(shop) as watch:
        watch.settle("all")
        shop.write({"models/sum_a.sql": "select sum(m)::int as n from raw.a"})
        watch.until(lambda: watch.events("kept"))
        assert watch.events("diagnostic", code="HW0101", file="models/sum_a.sql")
        put(shop, "a/2.csv", "n\n2\n")
        shop.write({"headwater.yml": "name: ["})
        watch.until(lambda: len(watch.events("kept")) == 2)
        watch.settle("all")
        shop.write({"headwater.yml": SETTINGS})
        assert shop.rows("from sum_a") == [(3,)]
        assert watch.get("/health")[0] == 503

        shop.write({"models/sum_a.sql": "select -sum(n)::int as n from raw.a"})
        watch.until(lambda: watch.events("reloaded"))
        watch.settle("all")
        assert shop.rows("from sum_a") == [(-3,)]

        # Only a run can tell that this one is broken, since it takes asking the source.
        source = SETTINGS.replace("sources:", "sources:\n  raw.c: {connection: here, path: b.csv}")
        kept = len(watch.events("kept"))
        shop.write({"headwater.yml": source, "models/c.sql": "select m from raw.c"})
        watch.until(lambda: len(watch.events("kept")) > kept)
        put(shop, "a/3.csv", "n\n4\n")
        watch.settle("all")
        assert shop.rows("from sum_a") == [(-7,)]

        put(shop, "b.csv", "n,m\n10,5\n")
        shop.run()
        watch.until(lambda: len(watch.events("recovered")) == 2)
        put(shop, "b.csv", "n,m\n10,6\n")
        watch.settle("all")
        assert shop.rows("from c") == [(6,)]
        watch.stop()
    assert alerts(shop) == [("failed", ""), ("recovered", "")] * 2


def test_a_failing_source_backs_off_and_alerts_once(shop):
    with Watch(shop) as watch:
        watch.settle("all")
        (shop.root / "b.csv").unlink()
        watch.until(lambda: len(watch.events("node_finished", node="raw.b", status="failed")) == 3)
        failures = watch.events("node_finished", node="raw.b", status="failed")
        first, second, third = (datetime.fromisoformat(e["time"]) for e in failures)
        assert second - first >= timedelta(seconds=2) and third - second >= timedelta(seconds=4)
        put(shop, "a/2.csv", "n\n2\n")
        watch.until(lambda: shop.rows("from sum_a") == [(3,)])
        status, health = watch.get("/health")
        assert (status, json.loads(health)["troubles"]) == (
            503,
            [{"event": "failed", "kind": "table", "name": "raw.b"}],
        )
        watch.stop()
    with Watch(shop) as watch:
        watch.until(lambda: watch.events("node_finished", node="raw.b", status="failed"))
        put(shop, "b.csv", "n\n20\n")
        watch.until(lambda: watch.events("recovered"))
        watch.stop()
    assert shop.rows("from sum_b") == [(20,)]
    assert alerts(shop) == [("failed", "raw.b"), ("recovered", "raw.b")]


def test_a_missed_time_is_made_up_for_once_and_a_failed_source_does_not_wait_for_the_next(shop):
    zone = "Asia/Kathmandu"
    start = datetime.now(ZoneInfo(zone))
    while not 5 <= (due := start + timedelta(seconds=8)).second <= 55:
        start += timedelta(seconds=1)
    cron = f"{due.second}-{due.second + 2} {due.minute} {due.hour} * * *"
    shop.write({"headwater.yml": SETTINGS.replace("every: 1s", f"cron: '{cron}', timezone: {zone}"), "b.csv": None})
    with Watch(shop) as watch:
        watch.stop()
    assert not watch.events("run_started")
    until(lambda: datetime.now(UTC) > due + timedelta(seconds=3))
    with Watch(shop) as watch:
        watch.until(lambda: watch.events("failed"))
        put(shop, "b.csv", "n\n10\n")
        watch.until(lambda: watch.events("recovered"))
        watch.stop()
    assert len(watch.events("node_finished", node="raw.a")) == 1
    assert shop.rows("from sum_a, sum_b as b(m)") == [(1, 10)]
    with Watch(shop) as watch:
        time.sleep(1)
        watch.stop()
    assert not watch.events("run_started")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("2026-03-28T12:00+01:00", ["2026-03-29T03:00+02:00", "2026-03-30T02:30+02:00"]),
        ("2026-10-24T12:00+02:00", ["2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"]),
    ],
)
def test_a_change_of_the_clocks_neither_skips_nor_repeats_a_time(after, expected):
    def seconds(text):
        return int(datetime.fromisoformat(text).timestamp())

    request = {"cron": "30 2 * * *", "timezone": "europe/paris", "after": seconds(after), "uv": "uv"}
    command = [sys.executable, "-m", "headwater.cron"]
    answer = subprocess.check_output(command, input=json.dumps(request), text=True, cwd=ROOT / "python")
    assert json.loads(answer)["times"][:2] == list(map(seconds, expected))


def test_an_overdue_table_is_posted_until_it_arrives_and_without_secrets(project):
    received = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            received.append((self.path, self.headers["Authorization"], body))
            self.send_response(500 if len(received) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Hook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    project.env = {"HOOK": f"http://127.0.0.1:{server.server_port}/t0ps3cret", "KEY": "k3y-0f-the-hook"}
    project.write(
        {
            "headwater.yml": """
                name: test
                alerts: [{url: "${HOOK}", headers: {Authorization: "${KEY}"}, when: [overdue, failed]}]
                schedules: {all: {every: 1s}}
                """,
            "models/old.sql": "-- @freshness 10s column=at_time\nselect timestamp '2020-01-01' as at_time",
            "models/steady.sql": "-- @freshness 4s\nselect 1 as n",
            "models/leaky.sql": "select error('k3y-0f-' || 'the-hook')::int as n",
        }
    )
    with Watch(project) as watch:
        watch.until(lambda: len(received) == 3)
        project.write({"models/old.sql": "-- @freshness 10s column=at_time\nselect timestamp '2100-01-01' as at_time"})
        watch.until(lambda: watch.events("recovered"))
        time.sleep(5)
        watch.stop()
    server.shutdown()
    assert {(path, key) for path, key, _ in received} == {("/t0ps3cret", "k3y-0f-the-hook")}
    events = [json.loads(body) for _, _, body in received]
    assert [(e["event"], e["name"]) for e in events] == [("failed", "main.leaky")] * 2 + [("overdue", "main.old")]
    said = json.dumps([events, watch.log]) + (project.root / ".headwater/watch/target-.json").read_text()
    assert "k3y-0f-the-hook" not in said and "t0ps3cret" not in said


def test_sigterm_in_the_middle_of_a_run_loses_nothing(shop):
    shop.write({"models/slow.sql": "select sum(hash(i) % n)::double as n from range(100_000_000_000) t(i), sum_a"})
    with Watch(shop) as watch:
        watch.until(lambda: watch.events("node_started", node="main.slow"))
        watch.stop()
    assert shop.json("runs")["runs"][0]["status"] == "interrupted"
    shop.write({"models/slow.sql": None}).run()
    assert shop.rows("from raw.a select n") == [(1,)]
    assert alerts(shop) == []


def test_upkeep_expires_old_snapshots(shop):
    shop.env["HEADWATER_NOW"] = str(int(time.time()) + 30 * 86400)
    for n in (1, 2):
        shop.write({"b.csv": f"n\n{n}\n"}).run()

    def snapshots():
        with sqlite3.connect(shop.root / "lake/catalog.sqlite") as catalog:
            return catalog.execute("select count(*) from ducklake_snapshot").fetchone()[0]

    before = snapshots()
    with Watch(shop) as watch:
        watch.until(lambda: watch.events("upkeep"))
    assert snapshots() < before


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("schedules: {a: {cron: '61 * * * *'}}", "bad minute"),
        ("schedules: {a: {cron: '0 0 31 2 *'}}", "bad day-of-month"),
        ("schedules: {a: {cron: '* * * * *', every: 1m}}", "either `cron` or `every`"),
        ("schedules: {a: {every: 0s}}", "no time at all"),
        ("schedules: {a: {cron: '* * * * *', timezone: Europe/Pariss}}", "Europe/Pariss"),
        ("schedules: {a: {every: 1m, select: [nothing+]}}", "nothing"),
        ("schedules: {a: {every: 1m, selct: [m]}}", "selct"),
        ("alerts: [{when: [fialed], command: [x]}]", "fialed"),
        ("alerts: [{when: [failed]}]", "either `command` or `url`"),
    ],
)
def test_a_mistake_is_reported_at_its_place(project, setting, expected):
    project.write({"headwater.yml": f"name: test\n{setting}\n", "models/m.sql": "select 1 as n"})
    (problem,) = project.errors()
    assert expected in problem["message"] and (problem["file"], problem["line"]) == ("headwater.yml", 2)
    assert expected in project.cli("watch", status=1).stderr
