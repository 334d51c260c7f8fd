"""Runs one translated model on a Spark Connect server: `python -m headwater.spark`, started by Headwater."""

import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from . import wire
from .wire import Json

if TYPE_CHECKING:
    from pyspark.sql.connect.session import SparkSession
    from pyspark.sql.dataframe import DataFrame

# What the translation relies on. They last for this job's session, whatever the cluster's defaults are.
SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}

# The client's own policy waits ten minutes for a server that is gone. Headwater starts the whole job again instead.
RECONNECTIONS = 4
SECONDS_TO_CANCEL = 2
LOST = re.compile(
    r"UNAVAILABLE|RETRIES_EXCEEDED|INVALID_HANDLE|NO_ACTIVE_SESSION|Session\w* (has )?changed|"
    r"ExecutorLostFailure|FetchFailed|SparkContext was shut down|stopped SparkContext|Master removed",
    re.IGNORECASE,
)


def hadoop_path(path: str) -> str:
    return "s3a://" + path.removeprefix("s3://") if path.startswith("s3://") else "file://" + path


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def session(remote: str) -> Iterator["SparkSession"]:
    """A session of its own, whose work ends with it."""
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession
    except ImportError as error:
        raise wire.Error(
            f"{sys.executable} lacks Spark's client ({error})",
            help='install the extra, as in `pip install ".[spark]"`',
        ) from error
    spark = SparkSession(remote)
    spark.client.set_retry_policies([DefaultPolicy(max_retries=RECONNECTIONS, max_backoff=1000)])

    def release() -> None:
        with suppress(Exception):
            spark.interruptAll()
            spark.client.release_session()

    try:
        yield spark
    finally:
        releasing = threading.Thread(target=release, daemon=True)
        releasing.start()
        releasing.join(SECONDS_TO_CANCEL)


def read_input(spark: "SparkSession", table: Json) -> "DataFrame":
    # A query that only counts rows reads no column, and Spark gives NULL for one that a file lacks.
    columns = table["columns"] or [{"name": "_headwater_row", "type": "BOOLEAN"}]
    if not table["files"]:
        nulls = ", ".join(f"CAST(NULL AS {column['type']}) AS c{i}" for i, column in enumerate(columns))
        return spark.sql(f"SELECT {nulls} WHERE false")
    schema = ", ".join(f"{quoted(column['name'])} {column['type']}" for column in columns)
    patterns = [re.sub(r"([\\*?\[\]{}])", r"\\\1", hadoop_path(file)) for file in table["files"]]
    # This option keeps Spark from taking a folder such as `day=7` for a column.
    return spark.read.schema(schema).option("recursiveFileLookup", "true").parquet(*patterns)


def write(rows: "DataFrame", job: Json) -> int:
    from pyspark.sql.connect import functions
    from pyspark.sql.connect.observation import Observation

    folders = []
    if job["split_by"] is not None:
        folders = ["_headwater_part"]
        rows = rows.withColumn(folders[0], functions.xxhash64(quoted(job["split_by"])))
    counted: Any = Observation()  # `observe` is annotated with the classic client's class
    rows = rows.observe(counted, functions.count(functions.lit(1)).alias("rows"))
    writer = rows.write.option("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false")
    writer.parquet(hadoop_path(job["folder"]), mode="error", partitionBy=folders)
    return int(counted.get["rows"])


def answer(_method: str, job: Json, _channel: wire.Channel) -> Json:
    with session(job["remote"]) as spark:
        for name, value in SETTINGS.items():
            spark.conf.set(name, value)
        spark.addTag("headwater " + job["model"].replace(",", " "))
        for table in job["inputs"]:
            read_input(spark, table).createOrReplaceTempView(table["view"])
        return {"rows": write(spark.sql(job["query"]).toDF(*job["names"]), job)}


def explain(error: BaseException) -> Json:
    """The innermost cause, without Java's stack or the translated SQL."""
    if isinstance(error, wire.Error):
        return wire.describe_error(error)
    text = str(error).strip() or type(error).__name__
    if refusal := re.search(r"status = StatusCode\.(\w+)\s+details = \"(.*)\"", text):
        message = f"{refusal[1]}: {refusal[2]}"
    else:
        causes = re.findall(r"^Caused by: [\w.$]+: (.+)", text, re.MULTILINE)
        message = (causes or text.splitlines()[:1])[-1]
    # Spark suggests settings that Headwater has fixed on purpose.
    message = re.split(r" (?:SQLSTATE: |If necessary set |Use [`']try_|Correct the value )", message)[0]
    is_lost = LOST.search(message) is not None
    return {
        "message": message.removeprefix("[USER_RAISED_EXCEPTION] "),
        "help": "check `remote` and that the cluster is up, and then run `headwater retry`" if is_lost else "",
        "transient": is_lost,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wire.serve(answer, explain)
