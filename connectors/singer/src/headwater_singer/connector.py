"""The connector's options, and its answers."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from headwater.sdk import (
    Capabilities,
    Column,
    Connector,
    Error,
    Option,
    ReadRequest,
    ReadResult,
    arrow_schema,
    columns_of,
)

from headwater_singer.catalog import Stream, select
from headwater_singer.load import Load
from headwater_singer.passes import Passes
from headwater_singer.spool import Spooled
from headwater_singer.tap import Tap


def _columns(stream: Stream, request: ReadRequest) -> Sequence[Column]:
    if request.declared:
        # Headwater holds the rows against NOT NULL itself.
        key = {name.lower() for name in stream.key}
        declared = [replace(column, nullable=column.name.lower() not in key) for column in request.declared]
        return columns_of(arrow_schema(declared))
    if not stream.properties:
        raise Error(f"the tap's discovery lists no columns of `{stream.id}`", help="declare the source's `columns:`")
    return stream.columns()


def _check_key(stream: Stream, request: ReadRequest) -> None:
    table = request.table
    if table is None or not table.key or not stream.key:
        return
    if {name.lower() for name in table.key} != {name.lower() for name in stream.key}:
        raise Error(
            f"the key of `{stream.id}` is {', '.join(stream.key)}, but this source has {', '.join(table.key)}",
            help=f"write `key: [{', '.join(stream.key)}]`, or if the tap is wrong, set `key_properties:`",
        )


class Singer(Connector):
    connection_options = (
        Option("tap", "The tap's package, and any others that it needs.", kind="list", environment=True),
        Option("command", "The tap's program and arguments, if `tap` does not tell.", kind="list"),
        Option("config", "The tap's own settings.", kind="json"),
        Option("catalog_flag", "How the tap takes its catalog: --catalog by default, or --properties."),
    )
    source_options = (
        Option("stream", "The stream's id, or its name.", required=True),
        Option("replication", "full_table, incremental or log_based. By default the tap's choice."),
        Option("replication_key", "The column that an incremental stream follows."),
        Option("key_properties", "The stream's key, in place of the tap's.", kind="list"),
        Option("exclude", "Properties that the tap is not to read.", kind="list"),
        Option("metadata", "More for the stream's entry in the catalog.", kind="json"),
    )
    entity_option = "stream"
    capabilities = Capabilities(source=True, shares_reads=True)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._tap = Tap(options)
        self._cleanup = ExitStack()

    def _passes(self, request: ReadRequest) -> Passes:
        return Passes(
            self._tap, request, request.shared or Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        )

    def describe(self, request: ReadRequest) -> Sequence[Column]:
        stream = select(self._passes(request).catalog, request.options)
        _check_key(stream, request)
        known = {column.name.lower() for column in stream.columns()}
        for name in (column.name for column in request.declared if stream.properties):
            if name.lower() not in known and not name.startswith("_sdc_"):
                message = f"the tap's discovery does not list `{name}` in `{stream.id}`"
                request.warn(message, "it is NULL unless the records have it")
        return _columns(stream, request)

    def read(self, request: ReadRequest) -> ReadResult:
        passes = self._passes(request)
        stream = select(passes.catalog, request.options)
        _check_key(stream, request)
        spool = passes.spool()
        self._cleanup.callback(spool.unlink, missing_ok=True)
        return Load(request, stream, _columns(stream, request), Spooled(spool, stream, request.progress)).result()

    def close(self) -> None:
        self._cleanup.close()
