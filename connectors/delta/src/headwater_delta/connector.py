import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from headwater.sdk import (
    Capabilities,
    Column,
    Connector,
    Cursor,
    Error,
    Option,
    ReadRequest,
    ReadResult,
    Sink,
    TransientError,
    WriteRequest,
    columns_of,
)

from headwater_delta.types import delta_schema, refuse_partition_types
from headwater_delta.writing import Delivery, quoted

_S3_OPTIONS = {
    "endpoint": "aws_endpoint_url",
    "region": "aws_region",
    "key_id": "aws_access_key_id",
    "secret": "aws_secret_access_key",
    "session_token": "aws_session_token",
}
_PASSING_FAULTS = ("error sending request", "timed out", "slowdown", "service unavailable", "concurrent")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError) as error:
        text = str(error)
        passing = any(fault in text.lower() for fault in _PASSING_FAULTS)
        raise (TransientError if passing or isinstance(error, CommitFailedError) else Error)(text) from None


def _columns(table: DeltaTable) -> list[Column]:
    schema: Any = table.schema().to_arrow()
    return columns_of(pa.schema(schema))


def _version(table: DeltaTable) -> str:
    return f"{table.metadata().id}@{table.version()}"


def _predicate(cursor: Cursor | None, columns: Sequence[Column]) -> str | None:
    """Only where the table's own type is the cursor's, so that both sides order the values alike."""
    for column in columns if cursor else ():
        if cursor and (column.name.lower(), column.type) == (cursor.column.name.lower(), cursor.column.type):
            value = "'" + cursor.value.replace("'", "''") + "'"
            return f"{quoted(column.name)} >= {value} OR {quoted(column.name)} IS NULL"
    return None


class Delta(Connector):
    connection_options = (
        Option("root", "The folder or URL that holds the tables.", required=True, path=True),
        Option("endpoint", "The URL of an S3 server other than Amazon's."),
        Option("region", "The S3 region."),
        Option("key_id", "The S3 access key's id."),
        Option("secret", "The S3 secret key.", secret=True),
        Option("session_token", "The token of temporary S3 credentials.", secret=True),
        Option("storage_options", "Other settings, as the deltalake library names them.", kind="map"),
        Option("credentials", "Those of the other settings that are secret.", kind="map", secret=True),
    )
    source_options = (
        Option("table", "The table's folder under the root.", required=True),
        Option("version", "Read this version of the table, not the latest.", kind="integer"),
    )
    entity_option = "table"
    capabilities = Capabilities(
        source=True,
        cursor=True,
        modes=("replace", "append", "merge"),
        partitioning=True,
        exactly_once=True,
        has_tables=True,
    )

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._storage = {theirs: options[ours] for ours, theirs in _S3_OPTIONS.items() if ours in options}
        if options.get("endpoint", "").startswith("http://"):
            self._storage["allow_http"] = "true"
        self._storage |= options.get("storage_options", {}) | options.get("credentials", {})

    def describe(self, request: ReadRequest) -> Sequence[Column]:
        return _columns(self._source(request))

    def version(self, request: ReadRequest) -> str:
        return _version(self._source(request))

    def read(self, request: ReadRequest) -> ReadResult:
        table = self._source(request)
        columns = _columns(table)
        declared = {column.name.lower() for column in request.declared}
        names = [column.name for column in columns if column.name.lower() in declared]
        predicate = _predicate(request.cursor, columns)
        with _explained():
            rows = pa.RecordBatchReader.from_stream(table.scan(names or None, predicate))
            total = None
            if predicate and request.cursor and request.cursor.count:
                narrow = [
                    column.name for column in columns if column.name.lower() == request.cursor.column.name.lower()
                ]
                total = sum(map(len, pa.RecordBatchReader.from_stream(table.scan(narrow))))
        return ReadResult(rows, version=None if predicate else _version(table), source_rows=total)

    def describe_destination(self, sink: Sink, offered: Sequence[Column]) -> Sequence[Column] | None:
        held = {
            c.name.lower(): (c.type, h.type) for c, h in zip(offered, columns_of(delta_schema(offered)), strict=True)
        }
        table = self._open(sink.entity)
        partition_by = sink.partition_by if table is None else table.metadata().partition_columns
        refuse_partition_types(delta_schema(offered), partition_by)
        if table is None:
            return None
        self._refuse_other_partitions(table, sink)
        columns = []
        for column in _columns(table):
            offered_type, holder = held.get(column.name.lower(), ("", ""))
            columns.append(replace(column, type=offered_type) if holder == column.type else column)
        if sink.mode == "replace":
            present = {column.name.lower() for column in columns}
            columns += [replace(column, nullable=True) for column in offered if column.name.lower() not in present]
        return columns

    def write(self, request: WriteRequest) -> None:
        table = self._open(request.sink.entity)
        if table is not None:
            self._refuse_other_partitions(table, request.sink)
        with _explained():
            Delivery(request, table).send(self._uri(request.sink.entity), self._storage)

    def drop(self, entity: str) -> None:
        uri = self._uri(entity)
        if "://" in uri:
            from deltalake.fs import DeltaStorageHandler

            DeltaStorageHandler(uri, self._storage).delete_dir("")
        elif Path(uri).exists():
            shutil.rmtree(uri)

    def _uri(self, entity: str) -> str:
        # The library reads the path as a URL, where `%2E%2E`, `..\` and `.<tab>.` all lead upward, and `#` ends it.
        parts = entity.rstrip("/").split("/")
        if re.search(r"[%\\?#\x00-\x1f]", entity) or any(part.strip() in ("", ".", "..") for part in parts):
            raise Error(
                f"`{entity}` is not a folder under the connection's root",
                help="write it relative to `root`, with no `..`, `%`, `?`, `#` or backslash",
            )
        return f"{self.options['root'].rstrip('/')}/{entity}"

    def _open(self, entity: str, version: int | None = None) -> DeltaTable | None:
        uri = self._uri(entity)
        if "://" not in uri and not Path(uri).exists():
            return None
        with _explained():
            try:
                return DeltaTable(uri, version, self._storage)
            except TableNotFoundError:
                return None

    def _source(self, request: ReadRequest) -> DeltaTable:
        table = self._open(request.options["table"], request.options.get("version"))
        if table is None:
            raise Error(f"there is no Delta table at {self._uri(request.options['table'])}")
        return table

    @staticmethod
    def _refuse_other_partitions(table: DeltaTable, sink: Sink) -> None:
        present = table.metadata().partition_columns
        if sink.partition_by and [name.lower() for name in present] != [name.lower() for name in sink.partition_by]:
            raise Error(
                f"`{sink.entity}` is partitioned by {', '.join(present) or 'nothing'}, "
                f"not by {', '.join(sink.partition_by)}",
                help="change `partition_by`, or deliver to a new table",
            )
