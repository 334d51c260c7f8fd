"""One pass of a tap, kept in a SQLite file until each of its sources has taken its rows."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from headwater.sdk import json_text, parse_json

from headwater_singer.catalog import DELETED_AT, Json, Stream
from headwater_singer.tap import TapFailure, excerpt

_TABLES = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE records (stream TEXT, key TEXT, version TEXT, is_deleted, line BLOB);
    CREATE INDEX by_stream ON records (stream);
    CREATE TABLE summaries (stream TEXT, summary TEXT);
"""


@dataclass
class Summary:
    """Of one stream's messages."""

    was_named: bool = False
    announced: list[str] = field(default_factory=list)
    """The properties of its SCHEMA messages."""
    activated: int | None = None
    """The last version that was."""
    state: Any = None
    """The tap's last."""
    covered: int = 0
    """The position of the last record before that state."""


def _message(line: bytes, number: int) -> Json:
    try:
        message = parse_json(line)
        message["type"] = message["type"].upper()
        kind, key = {"RECORD": (dict, "record"), "ACTIVATE_VERSION": (int, "version")}.get(
            message["type"], (str, "type")
        )
        names_stream = message["type"] not in ("RECORD", "SCHEMA", "ACTIVATE_VERSION") or isinstance(
            message["stream"], str
        )
        if isinstance(message[key], kind) and names_stream and (message["type"] != "STATE" or "value" in message):
            return dict(message)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise TapFailure(f"line {number} of the tap's output is not a Singer message", details=[f"it is: {excerpt(line)}"])


def write_spool(path: Path, lines: Iterable[bytes], streams: Sequence[Stream]) -> None:
    routes = {stream.name: stream for stream in streams} | {stream.id: stream for stream in streams}
    summaries = {stream.id: Summary() for stream in streams}
    state, covered, position = None, 0, 0
    with closing(sqlite3.connect(path)) as spool:
        spool.executescript(_TABLES)
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            message = _message(line, number)
            if message["type"] == "STATE":
                state, covered = message["value"], position
                continue
            stream = routes.get(str(message.get("stream")))
            if stream is None:
                continue
            summary = summaries[stream.id]
            summary.was_named = True
            if message["type"] == "RECORD":
                record, position = message["record"], position + 1
                key = json_text([record.get(name) for name in stream.key])
                row = (
                    stream.id,
                    key.encode(errors="surrogatepass"),
                    json_text(message.get("version")),
                    record.get(DELETED_AT) is not None,
                    line,
                )
                spool.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", row)
            elif message["type"] == "SCHEMA":
                properties = (message.get("schema") or {}).get("properties") or {}
                summary.announced += [name for name in properties if name not in summary.announced]
            elif message["type"] == "ACTIVATE_VERSION":
                summary.activated = message["version"]
            elif message["type"] == "BATCH":
                raise TapFailure(
                    "the tap sends its records in BATCH files", help="remove `batch_config` from `config:`"
                )
        for id, summary in summaries.items():
            summary.state, summary.covered = state, covered
            spool.execute("INSERT INTO summaries VALUES (?, ?)", (id, json_text(asdict(summary))))
        spool.commit()


class Spooled:
    """One stream's records. Where a version was activated, those of other versions are left out."""

    def __init__(self, path: Path, stream: Stream, progress: Callable[[], None]) -> None:
        self._spool = sqlite3.connect(path)
        self._spool.set_progress_handler(progress, 1_000_000)
        (text,) = self._spool.execute("SELECT summary FROM summaries WHERE stream = ?", (stream.id,)).fetchone()
        self.summary = Summary(**parse_json(text))
        self._parameters = {"stream": stream.id, "version": json_text(self.summary.activated)}
        self._all = "stream = :stream AND (:version = 'null' OR version IN ('null', :version))"
        self._latest = f"rowid IN (SELECT max(rowid) FROM records WHERE {self._all} GROUP BY key)"

    def _select(self, what: str, condition: str, order: str = "") -> sqlite3.Cursor:
        return self._spool.execute(f"SELECT {what} FROM records WHERE {condition} {order}", self._parameters)

    def versions(self) -> list[int | None]:
        return [parse_json(version) for (version,) in self._select("DISTINCT version", self._all)]

    def count_deleted(self) -> int:
        return int(self._select("count(*)", f"{self._all} AND is_deleted").fetchone()[0])

    def count_superseded(self) -> int:
        return int(self._select("count(*) - count(DISTINCT key)", self._all).fetchone()[0])

    def records(self, *, latest: bool, deleted: bool | None = None) -> Iterator[tuple[int, Json]]:
        """With their positions, in the order that they came. `latest` takes only the last of each key."""
        condition = self._latest if latest else self._all
        condition += "" if deleted is None else f" AND is_deleted = {int(deleted)}"
        for position, line in self._select("rowid, line", condition, "ORDER BY rowid"):
            yield position, parse_json(line)["record"]
