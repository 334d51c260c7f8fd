"""Servers as they are set up in production: standbys, narrow privileges, TLS and required primary keys."""

import subprocess
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import servers
from databases import connect

ROWS = 50_000


@contextmanager
def busy(database):
    """Keeps adding 1 to the first row and to the last, in one transaction."""
    stop = threading.Event()

    def write():
        with database.connect() as connection:
            while not stop.wait(0.002):
                connection.execute(f"update t set n = n + 1 where id in (1, {ROWS})")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_a_full_read_is_of_one_snapshot_wherever_it_cannot_be_shared(project):
    with servers.postgres_server() as primary:
        # Over 2,000 pages, which DuckDB would divide between connections.
        primary.execute(f"""
            create table t (id int primary key, n int) with (fillfactor = 10);
            insert into t select id, 0 from generate_series(1, {ROWS}) id; analyze t;
            create user reader password 'reader'; grant select on t to reader;
            revoke execute on function pg_export_snapshot from public""")
        with servers.postgres_standby(primary) as standby, busy(primary):
            reader = replace(primary, user="reader", password="reader")
            places = {"standby": standby, "reader": reader, "shared": primary}
            connections = "".join(f"  {name}: {server.yaml()}\n" for name, server in places.items())
            sources = "".join(f"  raw.{name}: {{connection: {name}, table: t}}\n" for name in places)
            project.write({"headwater.yml": f"name: test\nconnections:\n{connections}sources:\n{sources}"}).run()
    summary = f"select count(*), count(distinct id), count(distinct n) filter (id in (1, {ROWS})), max(n) > 0 from raw."
    assert project.rows(" union all ".join(summary + name for name in places)) == [(ROWS, ROWS, 1, True)] * 3


def certify(folder, name, signer=None):
    signed = ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key", "-addext", f"subjectAltName=IP:{servers.HOST}"]
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *(signed if signer else ())]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    Path(folder, f"{name}.key").chmod(0o644)


@pytest.fixture(scope="module")
def certificates():
    """The server's, which `ours` signed and `other` did not. A server that is not root can read them."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for name, signer in [("ours", None), ("other", None), ("server", "ours")]:
            certify(folder, name, signer)
        yield Path(folder)


@pytest.fixture(scope="module", params=["mariadb", "mysql"])
def strict_server(request, certificates):
    tls = [f"ssl-cert={certificates}/server.pem", f"ssl-key={certificates}/server.key"]
    if request.param == "mariadb":
        server = servers.mysql_server(*tls, "innodb-force-primary-key=on")
    else:
        server = servers.oracle_mysql_server(*tls, "sql-require-primary-key=on")
    with server as running:
        yield running


def test_ssl_ca_verifies_the_server(project, strict_server, mysql, certificates):
    ours, other = str(certificates / "ours.pem"), str(certificates / "other.pem")
    connections = {
        "trusted": strict_server.yaml(ssl_ca=ours),
        "stranger": strict_server.yaml(ssl_ca=other),
        "in_url": f"{{connector: mysql, url: '{strict_server.url}?ssl_ca={other}'}}",
        "plain": mysql.yaml(ssl_ca=ours),
        "ignored": strict_server.yaml(ssl_ca=ours, ssl_mode="preferred"),
    }
    settings = "name: test\nconnections:\n" + "".join(f"  {name}: {text}\n" for name, text in connections.items())
    settings += "sources:\n" + "".join(f"  raw.{n}: {{connection: {n}, query: select 1 as n}}\n" for n in connections)
    errors = [error["message"] for error in project.write({"headwater.yml": settings}).errors()]
    assert len(errors) == 4
    assert sum("certificate" in message for message in errors) == 2
    assert sum("server does not support it" in message for message in errors) == 1
    assert sum("nothing is checked against `ssl_ca`" in message for message in errors) == 1


def test_sinks_work_where_a_primary_key_is_required(project, strict_server):
    database = strict_server.new_database()
    model = """
        -- @sink db whole mode=replace
        -- @sink db log mode=append
        -- @sink db keyed mode=merge key=name
        from (values {}) t(name, n)
    """
    connect(project, database).write({"models/m.sql": model.format("('a', 1), ('b', 2)")}).run()
    connect(project, database, "sources:\n  raw.back: {connection: db, query: select * from log where n < 3}\n")
    project.write({"models/m.sql": model.format("('a', 3), ('c', 4)")}).run()
    for table in ("whole", "keyed"):
        assert database.rows(f"select * from {table} order by n") == [("a", 3), ("c", 4)]
    assert database.rows("select * from log order by n") == [("a", 1), ("b", 2), ("a", 3), ("c", 4)]
    assert project.rows("from raw.back order by n") == [("a", 1), ("b", 2)]
