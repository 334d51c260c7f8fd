"""A real standalone Spark cluster on loopback: a master, two workers of one core each, and a Connect server."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from servers import HOST, free_port

# Short jobs end before Java's second compiler pays for itself.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def wait_until(condition: Callable[[], object], what: str, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)


class Cluster:
    def __init__(self, folder: Path, settings: Sequence[str], java_options: str) -> None:
        package = find_spec("pyspark")
        if package is None or package.origin is None:
            raise RuntimeError("pyspark is not installed: run `make venv`")
        self.home = Path(package.origin).parent
        self.folder = folder
        self.settings = settings
        self.java_options = java_options
        self.master_port, self.port, self.ui_port = free_port(), free_port(), free_port()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    @property
    def remote(self) -> str:
        return f"sc://{HOST}:{self.port}"

    @property
    def master(self) -> str:
        return f"spark://{HOST}:{self.master_port}"

    def _start(self, name: str, script: str, *arguments: object) -> None:
        environment = {
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "SPARK_LOCAL_DIRS": str(self.folder),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JAVA} -Dspark.master.rest.enabled=false",
            "PYSPARK_PYTHON": sys.executable,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", self.home / "bin" / script, *map(str, arguments)],
                cwd=self.folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _await(self, name: str, words: str) -> None:
        def has_said() -> bool:
            log = (self.folder / f"{name}.log").read_text()
            if self.processes[name].poll() is not None:
                raise RuntimeError(f"Spark's {name} ended:\n{log[-4000:]}")
            return words in log

        wait_until(has_said, f"Spark's {name}")

    def start_master(self) -> None:
        ports = ["--host", HOST, "--port", self.master_port, "--webui-port", 0]
        self._start("master", "spark-class", "org.apache.spark.deploy.master.Master", *ports)
        self._await("master", "ALIVE")

    def start_worker(self, name: str) -> None:
        size = ["--cores", 1, "--memory", "2g", "--work-dir", self.folder / name]
        self._start(
            name,
            "spark-class",
            "org.apache.spark.deploy.worker.Worker",
            "--host",
            HOST,
            "--webui-port",
            0,
            *size,
            self.master,
        )

    def start_driver(self) -> None:
        settings = [
            f"spark.connect.grpc.binding.address={HOST}",
            f"spark.connect.grpc.binding.port={self.port}",
            f"spark.ui.port={self.ui_port}",
            "spark.ui.liveUpdate.period=0",
            "spark.driver.memory=2g",
            "spark.executor.memory=2g",
            f"spark.driver.extraJavaOptions={self.java_options}",
            f"spark.executor.extraJavaOptions={self.java_options}",
            "spark.sql.shuffle.partitions=4",
            *self.settings,
        ]
        server = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", self.master]
        self._start("driver", "spark-submit", *server, *(word for s in settings for word in ("--conf", s)))
        self._await("driver", "Spark Connect server started")
        self.await_executors()

    def await_executors(self) -> None:
        wait_until(lambda: len(self.tasks_by_executor()) == 2, "two executors")

    def kill(self, name: str) -> None:
        """A worker's executor ends with it."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def report(self, path: str) -> Any:
        """A page of the driver's monitoring API."""

        def get(page: str) -> Any:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"http://{HOST}:{self.ui_port}/api/v1/applications{page}") as answer:
                return json.load(answer)

        return get(f"/{get('')[0]['id']}/{path}")

    def tasks_by_executor(self) -> dict[str, int]:
        """Each worker runs one executor."""
        return {e["id"]: e["completedTasks"] for e in self.report("executors") if e["id"] != "driver"}

    def running_jobs(self) -> list[Any]:
        return [job for job in self.report("jobs") if job["status"] == "RUNNING"]


@contextmanager
def spark_cluster(*settings: str, java_options: str = QUICK_JAVA) -> Iterator[Cluster]:
    """`settings` are such as "spark.sql.shuffle.partitions=8"."""
    with tempfile.TemporaryDirectory(prefix="spark-") as folder:
        cluster = Cluster(Path(folder), settings, java_options)
        try:
            cluster.start_master()
            cluster.start_worker("worker1")
            cluster.start_worker("worker2")
            cluster.start_driver()
            yield cluster
        finally:
            for name in list(cluster.processes):
                cluster.kill(name)


@contextmanager
def relay(port: int, server_port: int) -> Iterator[None]:
    """Passes connections on to a server, and at its end breaks them all."""
    sockets = [socket.create_server((HOST, port))]

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def accept() -> None:
        with suppress(OSError):
            while True:
                ends = [sockets[0].accept()[0], socket.create_connection((HOST, server_port))]
                sockets.extend(ends)
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=direction, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield
    finally:
        for end in sockets:
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)
