"""`watch` behind PostgreSQL's log: how soon a change is in the last of three models, whether a tick's cost stays flat,
and how fast a backlog is caught up."""

import bisect
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import servers
from harness import Project, stock_duckdb
from measure import PROGRAM, Sample, attach_lake, options, report, timed
from watching import Watch

TRANSACTIONS_A_SECOND = 10
MODELS = {
    "models/paid.sql": "select id, customer, day, amount * 2 as amount, stamp from raw.orders where amount > 0",
    "models/by_region.sql": "select day, customer % 20 as region, sum(amount)::bigint as amount, max(stamp) as stamp "
    "from paid group by all",
    "models/by_day.sql": "select day, sum(amount)::bigint as amount, max(stamp) as stamp from by_region group by all",
}
NEW_ROWS = (
    "insert into orders select i, i * 7919 % 100000, date '2020-01-01' + (i / 10000)::int, i % 90 + 1, {stamp} "
    "from generate_series({first}::bigint, {last}) i"
)


class Orders:
    def __init__(self, database: servers.Database, rows: int) -> None:
        self.connection = database.connect()
        self.rows = rows
        self.rng = random.Random(1)
        self.commits: list[float] = []
        self.connection.execute("create table orders (id bigint, customer int, day date, amount int, stamp bigint)")
        self.connection.execute(NEW_ROWS.format(stamp=-1, first=1, last=rows))
        self.connection.execute("alter table orders add primary key (id)")
        self.connection.execute("checkpoint")

    def change(self, among: int) -> None:
        """70 updates, 20 inserts and 10 deletes. Its stamp is its place in `commits`."""
        ids = [str(self.rows - i) for i in self.rng.sample(range(among), 80)]
        stamp = len(self.commits)
        self.connection.execute(
            f"update orders set amount = amount + 1, stamp = {stamp} where id in ({','.join(ids[:70])});"
            f"delete from orders where id in ({','.join(ids[70:])});"
            + NEW_ROWS.format(stamp=stamp, first=self.rows + 1, last=self.rows + 20)
        )
        self.rows += 20
        self.commits.append(time.time())


def usage(pid: int) -> tuple[float, int]:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(os.listdir(f"/proc/{pid}/fd"))


class Arrivals:
    """When each commit of the last model came, and its newest stamp. It must be read before the snapshot expires."""

    def __init__(self, project: Project, watch: Watch) -> None:
        self.lake = stock_duckdb()
        self.lake.execute(attach_lake(project.root / "lake"))
        self.watch = watch
        self.stamps: list[int] = []
        self.times: list[float] = []

    def read_new(self) -> None:
        written = [event for event in self.watch.events("committed") if "main.by_day" in event["tables"]]
        for event in written[len(self.stamps) :]:
            newest = self.lake.sql(f"select max(stamp) from by_day at (version => {event['snapshot']})")
            self.stamps.append(newest.fetchall()[0][0])
            self.times.append(datetime.fromisoformat(event["time"]).timestamp())

    def delays(self, commits: list[float], first: int) -> list[float]:
        self.read_new()
        self.lake.close()
        return [self.times[bisect.bisect_left(self.stamps, n)] - commits[n] for n in range(first, len(commits))]


def follow(project: Project, orders: Orders, what: str, among: int, seconds: int) -> None:
    first = len(orders.commits)
    samples = []
    with Watch(project) as watch, ThreadPoolExecutor(1) as aside:
        watch.settle("log")
        arrivals = Arrivals(project, watch)
        start = time.monotonic()
        for number in range(seconds * TRANSACTIONS_A_SECOND):
            time.sleep(max(0, start + number / TRANSACTIONS_A_SECOND - time.monotonic()))
            orders.change(among)
            samples.append(usage(watch.process.pid))
            if number % (30 * TRANSACTIONS_A_SECOND) == 0:
                aside.submit(arrivals.read_new)
        watch.settle("log")
        idle = watch.metric("last_tick_seconds", schedule="log")
        watch.stop()
    waits = statistics.quantiles(arrivals.delays(orders.commits, first), n=20)
    measured = f"{waits[-1]:.1f} s at the 95th percentile (median {waits[9]:.1f} s); an idle tick, {idle * 1000:.0f} ms"
    report(f"{what}: from commit to the last model", measured, "under 5 s", waits[-1] < 5)
    series = {
        "seconds a tick": [event["seconds"] for event in watch.events("run_finished") if event["counts"]["built"]],
        "MB": [megabytes for megabytes, _ in samples],
        "open files": [files for _, files in samples],
    }
    for unit, values in series.items():
        quarter = len(values) // 4
        early, late = statistics.median(values[:quarter]), statistics.median(values[-quarter:])
        measured = f"{late:.3g} {unit} in the last quarter of {seconds} s, and {early:.3g} in the first"
        report(what, measured, "at most 1.3×", late <= 1.3 * early)


def catch_up(project: Project, database: servers.Database, orders: Orders, changes: int) -> None:
    (slot,) = (each["slot"] for each in project.json("slots")["slots"])
    project.run("raw.orders")
    database.execute("select pg_create_logical_replication_slot('peer', 'pgoutput')")
    for _ in range(changes // 100):
        orders.change(orders.rows // 2)
    ((end,),) = database.rows("select pg_current_wal_lsn()::text")
    peer = [servers.postgres_program("pg_recvlogical"), f"--dbname={database.url}", "--slot=peer", "--start"]
    peer += ["--option=proto_version=1", f"--option=publication_names={slot}", f"--endpos={end}", "--no-loop"]
    start = time.perf_counter()
    subprocess.run([*peer, "--fsync-interval=0", f"--file={project.root}/peer.bin"], check=True)
    theirs = Sample(time.perf_counter() - start)
    ours = timed([PROGRAM, "run", "raw.orders"], cwd=project.root)
    share = theirs.seconds / ours.seconds
    measured = (
        f"{share:.2f} of its rate ({ours.seconds:.1f} s and {ours.megabytes:.0f} MB, against {theirs.seconds:.1f} s)"
    )
    report(f"Catching up on {changes:,} changes, against pg_recvlogical", measured, "at least 0.5", share >= 0.5)
    sums = "select count(*), sum(id * amount)::bigint, sum(stamp)::bigint from "
    assert project.rows(sums + "raw.orders") == database.rows(sums + "orders")


def main() -> None:
    sizes = options(__doc__, rows=10_000_000, recent=3600, scattered=120, backlog=1_000_000, keep=5).parse_args()
    with tempfile.TemporaryDirectory() as folder, servers.postgres_server("wal_level=logical") as database:
        orders = Orders(database, sizes.rows)
        settings = (
            f"name: bench\nconnections: {{app: {database.yaml()}}}\n"
            "defaults: {models: {materialize: incremental}}\n"
            "sources: {raw.orders: {connection: app, table: orders, load: changes}}\nschedules: {log: {every: 1s}}\n"
            f"upkeep: {{keep_snapshots: {sizes.keep}m}}\n"
        )
        project = Project(folder).write({"headwater.yml": settings, **MODELS})
        project.run()
        if sizes.recent:
            follow(project, orders, "Changes to the latest 1% of the rows", sizes.rows // 100, sizes.recent)
        if sizes.scattered:
            follow(project, orders, "Changes to any rows", sizes.rows, sizes.scattered)
        project.cli("verify")
        if sizes.backlog:
            catch_up(project, database, orders, sizes.backlog)


if __name__ == "__main__":
    main()
