"""What a connector declares, is asked, and answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa

from headwater.sdk.types import Column
from headwater.wire import Error

Mode = Literal["replace", "append", "merge"]


@dataclass(frozen=True)
class Option:
    name: str
    help: str = ""
    kind: Literal["text", "integer", "boolean", "list", "map", "json"] = "text"
    """The scalars in a list or a map arrive as text. In `json` they have YAML's types, and credentials are secret."""
    required: bool = False
    secret: bool = False
    """Headwater keeps its value out of all output."""
    path: bool = False
    """Headwater makes it absolute against the project's folder, unless it is a URL."""
    environment: bool = False
    """Of a connection: requirements that `install` locks and installs apart. The value that arrives is their folder."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    source: bool = False
    cursor: bool = False
    """`read` filters by `ReadRequest.cursor`."""
    modes: Sequence[Mode] = ()
    partitioning: bool = False
    calendar_paths: bool = False
    exactly_once: bool = False
    """A repeated `WriteRequest.delivery_key` is applied only once."""
    formats: Sequence[str] = ()
    has_tables: bool = False
    """`describe_destination` gives None only for an absent destination, which a merge then fills with every row."""
    shares_reads: bool = False
    """Requests carry `ReadRequest.shared` and `companions`, so that one pass can serve several sources."""


@dataclass(frozen=True, kw_only=True)
class Attempt:
    node: str
    run_id: str
    number: int


@dataclass(frozen=True, kw_only=True)
class Cursor:
    """Rows whose `column` is at least `value`, or NULL, are wanted. Returning more is harmless."""

    column: Column
    value: str
    count: bool = False
    """`ReadResult.source_rows` is wanted too."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """How a source's rows will be written."""

    strategy: str
    """`table`, `incremental`, `append`, `merge`, `scd2`, `partitioned` or `dynamic`."""
    key: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Companion:
    """Another source on the same connection that the run loads, in a process of its own."""

    node: str
    options: Mapping[str, Any]
    state: str | None


@dataclass(frozen=True, kw_only=True)
class ReadRequest:
    options: Mapping[str, Any]
    declared: Sequence[Column]
    """The source's `columns:`, if it has any."""
    cursor: Cursor | None
    state: str | None
    """`ReadResult.state` of the last read that was committed."""
    attempt: Attempt
    progress: Callable[[], None]
    """Tells Headwater that the work goes on. Each batch of rows does so too."""
    warn: Callable[[str, str], None] = lambda message, help: None
    """Shows a message and its help as a warning, once `describe` has returned or `read` has given its last row."""
    table: Table | None = None
    """None in the acceptance suite."""
    shared: Path | None = None
    """A folder that the reads of one run, or the descriptions of one check, have in common. They may run at once."""
    companions: Sequence[Companion] = ()


@dataclass(frozen=True)
class ReadResult:
    rows: pa.Table | pa.RecordBatchReader
    state: str | Callable[[], str] | None = None
    """Committed with the rows. A function is called after the last row was taken."""
    version: str | None = None
    """Equal versions mean equal rows, so Headwater skips the write."""
    source_rows: int | Callable[[], int | None] | None = None
    """Where a cursor left rows out: how many there are in all. Headwater tells from it that some came late."""
    replaces: bool = False
    """For `append` and `merge`: the stored rows go before these are written."""
    deleted_keys: pa.Table | pa.RecordBatchReader | None = None
    """For `append` and `merge`: the stored rows that have these values go before `rows` are written."""


@dataclass(frozen=True, kw_only=True)
class Sink:
    entity: str
    mode: Mode
    key: Sequence[str]
    partition_by: Sequence[str]
    format: str | None


@dataclass(frozen=True, kw_only=True)
class WriteRequest:
    sink: Sink
    columns: Sequence[Column]
    rows: pa.RecordBatchReader
    files: Sequence[Path]
    """The Parquet files behind `rows`, for a system that loads them itself. They are gone once `write` returns."""
    deleted_keys: pa.RecordBatchReader | None
    """Of a merge: the key columns of the rows to remove."""
    delivery_key: str
    """The same on every attempt, in this run and in later ones."""
    attempt: Attempt
    progress: Callable[[], None]


class Connector:
    """Subclass this, and name the class in your package's `headwater.connectors` entry points."""

    connection_options: ClassVar[Sequence[Option]] = ()
    source_options: ClassVar[Sequence[Option]] = ()
    entity_option: ClassVar[str] = ""
    """The source option that names what a sink calls its entity."""
    read_back_options: ClassVar[Mapping[str, str]] = {}
    """Source options under which a read shows the result of merges, where it would otherwise show a log."""
    capabilities: ClassVar[Capabilities] = Capabilities()

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options

    def describe(self, request: ReadRequest) -> Sequence[Column]:
        """The columns that `read` would return."""
        raise self._missing("describe")

    def read(self, request: ReadRequest) -> ReadResult:
        raise self._missing("read")

    def version(self, request: ReadRequest) -> str | None:
        """`ReadResult.version`, where that can be known without reading the rows."""
        return None

    def describe_destination(self, sink: Sink, offered: Sequence[Column]) -> Sequence[Column] | None:
        """The columns that a destination requires. None where it is absent or takes any.

        `offered` are the columns about to be written. One that the destination holds as another type, such as a UUID
        as text, is reported with its offered type. `check` calls this, so raise Error for what cannot be written.
        A column that `write` would add is listed as if it were there.
        """
        return None

    def write(self, request: WriteRequest) -> None:
        """Whole or not at all, and durable on return."""
        raise self._missing("write")

    def drop(self, entity: str) -> None:
        """Removes an entity, if it exists. Only the acceptance suite calls it, on its own scratch entities."""
        raise self._missing("drop")

    def close(self) -> None:
        """Called once, when Headwater has no more requests."""

    def _missing(self, method: str) -> Error:
        return Error(f"{type(self).__name__} does not implement `{method}`")
