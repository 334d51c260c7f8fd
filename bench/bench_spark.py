"""A model on Spark against the same job submitted by hand, on a standalone cluster with two one-core workers."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
from measure import EXTENSIONS, PROGRAM, Sample, options, report, side_by_side, timed
from pyspark.sql.connect.session import SparkSession
from spark_cluster import spark_cluster

ROWS_AT_SCALE_ONE = 6_000_000
TABLES = ("lineitem", "orders", "customer")
# Both engines read this text alike. It returns a row for each of lineitem's.
JOIN = """
select l_orderkey, l_linenumber, c_name, c_mktsegment, o_orderdate, l_extendedprice * (1 - l_discount) as revenue,
  sum(l_quantity) over (partition by l_orderkey) as order_quantity
from lineitem join orders on l_orderkey = o_orderkey join customer on o_custkey = c_custkey
"""


def make_project(root: Path, remote: str, scale: float) -> None:
    (root / "models").mkdir(parents=True)
    engine = {"type": "spark", "remote": remote, "staging": "staging"}
    (root / "headwater.yml").write_text(json.dumps({"name": "bench", "engines": {"big": engine}}))
    with duckdb.connect() as plain:
        plain.execute(f"load '{EXTENSIONS}/tpch.duckdb_extension'; call dbgen(sf = {scale})")
        for table in TABLES:
            plain.execute(f"copy {table} to '{root / table}.parquet'")
            (root / f"models/{table}.sql").write_text(f"from '{table}.parquet'")
    timed([PROGRAM, "run"], cwd=root)
    (root / "models/on_spark.sql").write_text("-- @engine big" + JOIN)
    (root / "models/on_duckdb.sql").write_text(JOIN)
    (root / "models/one_row.sql").write_text("-- @engine big\nselect 1 as n")


def run_model(root: Path, model: str) -> Sample:
    """The memory is Headwater's peak and its Spark client's together."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [PROGRAM, "run", model, "--force"], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    peaks: dict[str, int] = {}
    while process.poll() is None:
        try:
            lists = Path(f"/proc/{process.pid}/task").glob("*/children")
            for pid in [str(process.pid), *(child for path in lists for child in path.read_text().split())]:
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(peak[1])
        except OSError:
            pass
        time.sleep(0.02)
    if process.returncode != 0:
        raise SystemExit(process.communicate()[1].decode())
    return Sample(time.perf_counter() - start, sum(peaks.values()) / 1024)


def run_by_hand(spark: SparkSession, root: Path) -> Sample:
    """From a client that is already connected, over the lake's own files."""
    shutil.rmtree(root / "by_hand", ignore_errors=True)
    start = time.perf_counter()
    for table in TABLES:
        spark.read.parquet(f"file://{root}/lake/data/main/{table}").createOrReplaceTempView(table)
    spark.sql(JOIN).write.parquet(f"file://{root}/by_hand")
    return Sample(time.perf_counter() - start)


def main() -> None:
    arguments = options(__doc__, rows=2_000_000).parse_args()
    scale = arguments.rows / ROWS_AT_SCALE_ONE
    with tempfile.TemporaryDirectory() as folder, spark_cluster(java_options="-XX:+UseSerialGC") as cluster:
        small, large = Path(folder, "small"), Path(folder, "large")
        make_project(small, cluster.remote, scale / 10)
        make_project(large, cluster.remote, scale)
        spark = SparkSession(cluster.remote)
        # Warms Java's compiler for both.
        run_by_hand(spark, small)
        at_a_tenth = run_model(small, "on_spark")
        ours, by_hand, fixed, local = side_by_side(
            lambda: run_model(large, "on_spark"),
            lambda: run_by_hand(spark, large),
            lambda: run_model(large, "one_row"),
            lambda: timed([PROGRAM, "run", "on_duckdb", "--force"], cwd=large),
            repeats=arguments.repeats,
        )
        spark.stop()
    ratio = (ours.seconds - fixed.seconds) / by_hand.seconds
    times = f"{ours.seconds:.1f} s against {by_hand.seconds:.1f} s"
    report(
        "A join on Spark, against the job by hand",
        f"{ratio:.2f}× plus {fixed.seconds:.1f} s ({times})",
        "at most 1.2× plus the fixed cost",
        ratio <= 1.2,
    )
    growth = ours.megabytes / at_a_tenth.megabytes
    sizes = f"{growth:.2f}× ({ours.megabytes:.0f} MB against {at_a_tenth.megabytes:.0f} MB)"
    report("Memory at ten times the data", sizes, "flat: at most 1.1×", growth <= 1.1)
    print(f"The same join on DuckDB, on the same cores: {local.seconds:.1f} s")


if __name__ == "__main__":
    main()
