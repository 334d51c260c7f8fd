import pytest
import servers
from databases import DatabaseFile
from harness import Project


@pytest.fixture
def project(tmp_path):
    """An empty project named `test`."""
    return Project(tmp_path / "project").write({"headwater.yml": "name: test\n"})


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def logical_server():
    with servers.postgres_server(
        "wal_level=logical", "max_replication_slots=100", "logical_decoding_work_mem=64kB"
    ) as server:
        yield server


@pytest.fixture
def logical(logical_server):
    """An empty PostgreSQL database whose log can be decoded."""
    database = logical_server.new_database()
    yield database
    database.execute("select pg_drop_replication_slot(slot_name) from pg_replication_slots where not active")


@pytest.fixture(scope="session")
def mysql_server():
    with servers.mysql_server() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with servers.s3_server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty PostgreSQL database."""
    return postgres_server.new_database()


@pytest.fixture
def mysql(mysql_server):
    """An empty MariaDB database."""
    return mysql_server.new_database()


@pytest.fixture
def s3(s3_server):
    """An empty bucket."""
    return s3_server.new_bucket()


@pytest.fixture
def sqlite_file(tmp_path):
    """A SQLite file that does not exist yet."""
    return DatabaseFile("sqlite", tmp_path / "it's a.sqlite")


@pytest.fixture
def duckdb_file(tmp_path):
    """A DuckDB file that does not exist yet."""
    return DatabaseFile("duckdb", tmp_path / "it's a.duckdb")


@pytest.fixture(params=["postgres", "mysql", "sqlite_file", "duckdb_file"])
def database(request):
    """Each kind of database in turn."""
    return request.getfixturevalue(request.param)
