"""A cluster that shares only S3 with Headwater. Long, since Hadoop's S3 client is a large download."""

import json
import subprocess

import pytest
import servers
from harness import ROOT
from spark_cluster import spark_cluster
from spark_project import settings

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def cluster(s3_server, tmp_path_factory):
    jars = tmp_path_factory.mktemp("jars")
    copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    pom = ROOT / "tests/spark_s3/pom.xml"
    subprocess.run(["mvn", "-B", "-q", "--strict-checksums", "-f", pom, f"-DoutputDirectory={jars}", copy], check=True)
    s3a = {
        "endpoint": f"http://{s3_server.endpoint}",
        "endpoint.region": s3_server.region,
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": s3_server.key_id,
        "secret.key": servers.S3_SECRET,
    }
    paths = [f"spark.{role}.extraClassPath={jars}/*" for role in ("driver", "executor")]
    with spark_cluster(*paths, *(f"spark.hadoop.fs.s3a.{key}={value}" for key, value in s3a.items())) as running:
        yield running


@pytest.mark.parametrize("lake_on_s3", [True, False])
def test_staging_on_s3(project, cluster, s3, postgres, lake_on_s3):
    target = {"catalog": postgres.url, "data": {"connection": "store", "path": "lake"}} if lake_on_s3 else {}
    more = {"connections": {"store": json.loads(s3.yaml())}, "targets": {"prod": target}}
    project.env["HEADWATER_TARGET"] = "prod"
    query = "select day, sum(id) as total from raw.rows group by day"
    project.write(
        {
            "headwater.yml": settings(cluster.remote, f"{s3.url}/staging", **more),
            "models/raw/rows.sql": """
                -- @partitioned dynamic column=day
                select i as id, 'a b/%' || i % 2 as day from range(30) t(i)""",
            "models/replaced.sql": f"-- @engine big\n{query}",
            "models/split.sql": f"-- @engine big\n-- @partitioned dynamic column=day\n{query}",
            "models/merged.sql": "-- @engine big\n-- @materialize merge key=day\nfrom split",
        }
    )
    assert ("from a copy" in project.cli("run").stderr) != lake_on_s3
    project.cli("vacuum")
    for table in ("replaced", "split", "merged"):
        assert project.rows(f"select day, total::int from {table} order by day") == [("a b/%0", 210), ("a b/%1", 225)]
    assert any("replaced/ducklake-job-" in key for key in s3.list("lake/")) == lake_on_s3
    assert not [key for key in s3.list("staging/") if not key.endswith("/")]
