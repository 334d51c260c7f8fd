"""A real Flink cluster and its SQL gateway on loopback, from the jars that mk/flink.mk downloads."""

import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from servers import CACHE, HOST, free_port

T = TypeVar("T")

JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
GATEWAY = "org.apache.flink.table.gateway.SqlGateway"

# Flink's start scripts would work out the memory sizes.
SETTINGS = """
jobmanager.rpc.address: {host}
jobmanager.bind-host: {host}
jobmanager.rpc.port: {rpc}
rest.address: {host}
rest.bind-address: {host}
rest.port: {rest}
sql-gateway.endpoint.rest.address: {host}
sql-gateway.endpoint.rest.bind-address: {host}
sql-gateway.endpoint.rest.port: {gateway}
taskmanager.host: {host}
taskmanager.bind-host: {host}
taskmanager.numberOfTaskSlots: 20
taskmanager.cpu.cores: 2
taskmanager.memory.task.heap.size: 768m
taskmanager.memory.task.off-heap.size: 64m
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.managed.size: 128m
taskmanager.memory.network.min: 128m
taskmanager.memory.network.max: 128m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
io.tmp.dirs: {folder}
web.tmpdir: {folder}
web.submit.enable: false
heartbeat.interval: 2s
heartbeat.timeout: 120s
execution.checkpointing.dir: file://{folder}/checkpoints
execution.checkpointing.savepoint-dir: file://{folder}/savepoints
"""

LOGGING = """
rootLogger.level = WARN
rootLogger.appenderRef.out.ref = out
appender.out.name = out
appender.out.type = Console
"""


def eventually(probe: Callable[[], T], seconds: float = 180) -> T:
    """The first result of `probe` that neither fails an assertion nor meets a closed port."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return probe()
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _request(url: str | urllib.request.Request) -> Any:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
        return json.load(reply)


class Flink:
    def __init__(self, folder: Path) -> None:
        chosen = os.environ.get("HEADWATER_FLINK_JARS")
        found = [Path(chosen)] if chosen else sorted(CACHE.glob("flink-*[0-9]"))
        if not found:
            raise RuntimeError("Flink is not installed: run `make flink`")
        self._jars, self._folder = found[-1], folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        ports = {name: free_port() for name in ("rpc", "rest", "gateway")}
        self.url = f"http://{HOST}:{ports['gateway']}"
        self.jobmanager = f"http://{HOST}:{ports['rest']}"
        (folder / "config.yaml").write_text(SETTINGS.format(host=HOST, folder=folder, **ports))
        (folder / "log4j2.properties").write_text(LOGGING)

    def start(self, *roles: str) -> None:
        for role in roles:
            opened = [f"--add-opens=java.base/java.{p}=ALL-UNNAMED" for p in ("lang", "util", "nio", "net", "time")]
            small = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
            own = [f"-Dlog4j.configurationFile={self._folder}/log4j2.properties", f"-Djava.io.tmpdir={self._folder}"]
            java = ["setpriv", "--pdeathsig=KILL", "java", *opened, *small, *own, "-cp", f"{self._jars}/*"]
            with (self._folder / f"{role}.log").open("a") as log:
                self._processes[role] = subprocess.Popen(
                    [*java, role, *([] if role == GATEWAY else ["--configDir", str(self._folder)])],
                    cwd=self._folder,
                    env=os.environ | {"FLINK_CONF_DIR": str(self._folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        eventually(self._answer)

    def kill(self, *roles: str) -> None:
        for role in roles or list(self._processes):
            process = self._processes.pop(role)
            process.kill()
            process.wait()

    def jobs(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return sorted(self.get("/jobs/overview")["jobs"], key=lambda job: job["start-time"])

    def get(self, path: str) -> Any:
        return _request(self.jobmanager + path)

    def cancel(self, job: str) -> None:
        _request(urllib.request.Request(f"{self.jobmanager}/jobs/{job}?mode=cancel", method="PATCH"))

    def _answer(self) -> None:
        for role, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"{role} ended:\n{(self._folder / f'{role}.log').read_text()}")
        assert self.get("/overview")["taskmanagers"] > 0
        _request(self.url + "/v1/info")


@contextmanager
def flink_server() -> Iterator[Flink]:
    with tempfile.TemporaryDirectory() as folder:
        cluster = Flink(Path(folder))
        try:
            cluster.start(JOB_MANAGER, TASK_MANAGER, GATEWAY)
            yield cluster
        finally:
            cluster.kill()
