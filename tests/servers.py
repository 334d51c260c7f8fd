"""Real PostgreSQL, MariaDB, MySQL and S3 servers for tests and benchmarks.

Each listens on a free loopback port, keeps its data in a temporary folder, and ends with the process that started it.
"""

import getpass
import io
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import minio
import psycopg
import pymysql
import urllib3

HOST = "127.0.0.1"
ROOT = Path(__file__).resolve().parent.parent
DEFAULT_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headwater"
CACHE = Path(os.environ.get("HEADWATER_CACHE", DEFAULT_CACHE))

# Both need quoting in URLs, and the first in SQL and in connection strings too.
PASSWORD = "pass w'rd/9f3@x7q"
S3_SECRET = "s3+secret/4c1e8b7a"

Row = tuple[Any, ...]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _program(name: str, *folders: Path | str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        raise RuntimeError(f"{name} is not installed: run `scripts/setup.sh test && make servers`")
    return found


def _conda_program(name: str, package: str) -> str:
    """One that mk/servers.mk installs."""
    settings = (ROOT / "mk/servers.mk").read_text()
    (version,) = re.findall(rf"^{package.upper()}_VERSION := (\S+)", settings, re.MULTILINE)
    program = CACHE / f"{package}-{version}/bin/{name}"
    return _program(str(program))


def postgres_program(name: str) -> str:
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: float(p.parent.name), reverse=True)
    return _program(name, *versions)


def _unique_name() -> str:
    return f"t{secrets.token_hex(6)}"


class _Sandbox:
    """A server's folder, and the account that runs it. PostgreSQL and MariaDB refuse to run as root."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.prefix = ["setpriv", "--pdeathsig=KILL"]
        self.user = getpass.getuser()
        if os.geteuid() == 0:
            self.user = "nobody"
            shutil.chown(folder, self.user)
            self.prefix += [f"--reuid={self.user}", "--regid=nogroup", "--clear-groups"]

    def prepare(self, *command: str) -> None:
        result = subprocess.run([*self.prefix, *command], cwd=self.folder, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


@contextmanager
def serve(
    command: Callable[[int], Sequence[str]],
    greet: Callable[[int], object],
    folder: Path,
    stop: signal.Signals = signal.SIGKILL,
    ports: Callable[[], int] = free_port,
) -> Iterator[int]:
    """Runs `command(port)`, and yields the port once `greet(port)` no longer raises."""
    log = folder / "server.log"
    # Another process may take the port between our choosing it and the server's binding it.
    for _ in range(3):
        port = ports()
        with log.open("w") as output:
            process = subprocess.Popen(
                command(port), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            if _answers(process, greet, port):
                yield port
                return
        finally:
            process.send_signal(stop)
            process.wait()
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")


def _answers(process: "subprocess.Popen[bytes]", greet: Callable[[int], object], port: int) -> bool:
    deadline = time.monotonic() + 120
    while process.poll() is None:
        try:
            greet(port)
            return True
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    return False


@dataclass(frozen=True)
class Database:
    """One database of a PostgreSQL or MariaDB server, and an account that may do anything in it."""

    connector: str
    port: int
    database: str
    user: str = "etl"
    password: str = PASSWORD
    host: str = HOST

    @property
    def url(self) -> str:
        return f"{self.connector}://{self.user}:{quote(self.password, safe='')}@{self.host}:{self.port}/{self.database}"

    def yaml(self, **changes: object) -> str:
        """The connection for headwater.yml, on one line."""
        return json.dumps(vars(self) | changes)

    def connect(self) -> Any:
        """A DB-API connection that commits each statement."""
        login: dict[str, Any] = {"host": self.host, "port": self.port, "user": self.user, "password": self.password}
        if self.connector == "postgres":
            return psycopg.connect(**login, dbname=self.database, autocommit=True)
        many = pymysql.constants.CLIENT.MULTI_STATEMENTS
        return pymysql.connect(**login, database=self.database, autocommit=True, client_flag=many, ssl_disabled=True)

    def execute(self, statements: str) -> None:
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(statements)
            while cursor.nextset():
                pass

    def rows(self, query: str) -> list[Row]:
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return list(cursor.fetchall())

    def new_database(self) -> "Database":
        name = _unique_name()
        self.execute(f"create database {name}")
        return replace(self, database=name)


@contextmanager
def _serve_postgres(
    box: _Sandbox, database: str, settings: Sequence[str], ports: Callable[[], int] = free_port
) -> Iterator[Database]:
    base = [f"listen_addresses={HOST}", "unix_socket_directories=", "fsync=off", "timezone=UTC"]
    command = [*box.prefix, postgres_program("postgres"), "-D", "data", *(f"--{s}" for s in (*base, *settings))]
    with serve(
        lambda port: [*command, f"--port={port}"],
        lambda port: Database("postgres", port, database).execute("select 1"),
        box.folder,
        stop=signal.SIGQUIT,
        ports=ports,
    ) as port:
        yield Database("postgres", port, database)


@contextmanager
def postgres_server(*settings: str) -> Iterator[Database]:
    """Takes only password logins. `settings` are such as "fsync=on"."""
    with restartable_postgres(*settings) as (server, _):
        yield server


@contextmanager
def restartable_postgres(*settings: str) -> Iterator[tuple[Database, Callable[[], None]]]:
    """The same, with a function that stops it without a checkpoint, as a crash does, and starts it on the same port."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        box = _Sandbox(folder)
        (box.folder / "password").write_text(PASSWORD)
        (box.folder / "password").chmod(0o644)
        login = ["--username=etl", "--pwfile=password", "--auth=scram-sha-256"]
        box.prepare(postgres_program("initdb"), "data", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        with ExitStack() as running:
            server = running.enter_context(_serve_postgres(box, "postgres", settings))

            def restart() -> None:
                running.close()
                running.enter_context(_serve_postgres(box, "postgres", settings, lambda: server.port))

            yield server, restart


@contextmanager
def postgres_standby(primary: Database) -> Iterator[Database]:
    """A hot standby that streams from `primary`."""
    with tempfile.TemporaryDirectory(prefix="standby-") as folder:
        box = _Sandbox(folder)
        copy = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        box.prepare(postgres_program("pg_basebackup"), f"--dbname={primary.url}", *copy)
        with _serve_postgres(box, primary.database, ["hot_standby_feedback=on"]) as server:
            yield server


@contextmanager
def oracle_mysql_server(*settings: str) -> Iterator[Database]:
    """MySQL itself, which is slower to start than MariaDB. It runs as any user."""
    with tempfile.TemporaryDirectory(prefix="mysql-") as folder:
        command = ["setpriv", "--pdeathsig=KILL", _conda_program("mysqld", "mysql"), "--no-defaults"]
        command += [f"--user={getpass.getuser()}", f"--datadir={folder}/data", "--innodb-redo-log-capacity=16M"]
        command += ["--innodb-flush-method=nosync", "--skip-log-bin", "--performance-schema=off", "--skip-name-resolve"]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        password = PASSWORD.replace("'", "''")
        Path(folder, "accounts.sql").write_text(
            f"create user 'etl'@'{HOST}' identified by '{password}';\ngrant all on *.* to 'etl'@'{HOST}';\n"
        )
        own = [f"bind-address={HOST}", f"socket={folder}/socket", f"init-file={folder}/accounts.sql", "mysqlx=off"]
        command += [f"--{s}" for s in (*own, *settings)]

        def greet(port: int) -> None:
            # The first login must be encrypted. The server then remembers the password.
            pymysql.connect(host=HOST, port=port, user="etl", password=PASSWORD, ssl={"check_hostname": False}).close()

        with serve(lambda port: [*command, f"--port={port}"], greet, Path(folder)) as port:
            yield Database("mysql", port, "mysql")


@contextmanager
def mysql_server(*settings: str) -> Iterator[Database]:
    """MariaDB. `settings` are such as "sql-mode="."""
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        box = _Sandbox(folder)
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=16M", "--skip-name-resolve"]
        common += ["--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        box.prepare(_program("mariadb-install-db"), *common, "--skip-test-db", f"--auth-root-socket-user={box.user}")
        password = PASSWORD.replace("'", "''")
        accounts = box.folder / "accounts.sql"
        accounts.write_text(f"grant all on *.* to 'etl'@'{HOST}' identified by '{password}' with grant option;\n")
        accounts.chmod(0o644)
        own = [f"bind-address={HOST}", f"socket={folder}/socket", f"init-file={accounts}", f"tmpdir={folder}"]
        own += ["character-set-server=utf8mb4", *settings]
        command = [*box.prefix, _program("mariadbd", "/usr/sbin"), *common, *(f"--{s}" for s in own)]
        with serve(
            lambda port: [*command, f"--port={port}"],
            lambda port: Database("mysql", port, "mysql").execute("select 1"),
            box.folder,
        ) as port:
            yield Database("mysql", port, "mysql")


@dataclass(frozen=True)
class Bucket:
    """One bucket of an S3 server that speaks plain HTTP, with path-style addresses."""

    port: int
    name: str
    key_id: str = "headwater-test-key"
    secret: str = S3_SECRET
    region: str = "us-east-1"

    @property
    def endpoint(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def url(self) -> str:
        return f"s3://{self.name}"

    def yaml(self, **changes: object) -> str:
        """A `files` connection for headwater.yml, on one line."""
        options = {"connector": "files", "root": self.url, "endpoint": f"http://{self.endpoint}"}
        return json.dumps(options | {"key_id": self.key_id, "secret": self.secret, "region": self.region} | changes)

    def duckdb_secret(self) -> str:
        """The statement that lets a DuckDB with httpfs reach the bucket."""
        return (
            f"create or replace secret (type s3, key_id '{self.key_id}', secret '{self.secret}', "
            f"region '{self.region}', endpoint '{self.endpoint}', use_ssl false, url_style 'path')"
        )

    def client(self) -> minio.Minio:
        http = urllib3.PoolManager(retries=False)
        return minio.Minio(self.endpoint, self.key_id, self.secret, secure=False, region=self.region, http_client=http)

    def put(self, key: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        self.client().put_object(self.name, key, io.BytesIO(data), len(data))

    def get(self, key: str) -> bytes:
        return bytes(self.client().get_object(self.name, key).read())

    def delete(self, key: str) -> None:
        self.client().remove_object(self.name, key)

    def list(self, prefix: str = "") -> Sequence[str]:
        return sorted(str(o.object_name) for o in self.client().list_objects(self.name, prefix, recursive=True))

    def new_bucket(self) -> "Bucket":
        name = _unique_name()
        self.client().make_bucket(name)
        return replace(self, name=name)


@contextmanager
def s3_server() -> Iterator[Bucket]:
    """MinIO, with one port. The bucket that it yields does not exist: call `new_bucket`."""
    program = _conda_program("minio", "minio")
    with tempfile.TemporaryDirectory(prefix="minio-") as folder:
        # MINIO_CI_CD lets the data share a disk with the system.
        settings = ["MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on"]
        settings += [f"MINIO_ROOT_USER={Bucket.key_id}", f"MINIO_ROOT_PASSWORD={S3_SECRET}", f"HOME={folder}"]
        command = ["setpriv", "--pdeathsig=KILL", "env", *settings, program, "server", "data", "--quiet"]
        with serve(
            lambda port: [*command, f"--address={HOST}:{port}"],
            lambda port: Bucket(port, "").new_bucket(),
            Path(folder),
        ) as port:
            yield Bucket(port, "absent")
