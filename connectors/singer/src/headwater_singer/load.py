"""From a stream's records to what the source's table should be given."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from headwater.sdk import Column, Error, ReadRequest, ReadResult, json_text, rows_from_records

from headwater_singer.catalog import DELETED_AT, Json, Stream
from headwater_singer.spool import Spooled
from headwater_singer.state import State, is_empty

_MOST_REPEATS = 100_000
_START_AGAIN = "load it anew with `headwater run NAME --full-refresh`"


def _record_digest(record: Json) -> str:
    own = {name: record[name] for name in sorted(record) if not name.startswith("_sdc_")}
    return hashlib.sha256(json_text(own).encode(errors="surrogatepass")).hexdigest()[:24]


def _rank(value: Any) -> tuple[bool, Any]:
    return (True, value) if isinstance(value, int | Decimal) else (False, str(value))


class _Repeats:
    """Taps start again *at* their bookmark, and from their last state. Records that come twice so are appended once."""

    def __init__(self, stored: Sequence[str], replication_key: str | None, covered: int) -> None:
        self._stored = Counter(stored)
        self._key = replication_key
        self._covered = covered
        self._highest: tuple[bool, Any] | None = None
        self._at_highest: list[str] = []
        self._certain: list[str] = []
        self._has_seen_any = False

    def new(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Json]]:
        for position, record in records:
            self._has_seen_any = True
            digest = _record_digest(record)
            if position > self._covered or (self._key and record.get(self._key) is None):
                self._remember(self._certain, digest)
            elif self._key:
                rank = _rank(record[self._key])
                if self._highest is None or rank > self._highest:
                    self._highest, self._at_highest = rank, []
                if rank == self._highest:
                    self._remember(self._at_highest, digest)
            if self._stored[digest] > 0:
                self._stored[digest] -= 1
            else:
                yield position, record

    @staticmethod
    def _remember(digests: list[str], digest: str) -> None:
        if len(digests) <= _MOST_REPEATS:
            digests.append(digest)

    def digests(self) -> list[str]:
        return self._at_highest + self._certain if self._has_seen_any else list(self._stored.elements())


class Load:
    def __init__(self, request: ReadRequest, stream: Stream, columns: Sequence[Column], spooled: Spooled) -> None:
        self._request = request
        self._stream = stream
        self._columns = columns
        self._spooled = spooled
        self._summary = spooled.summary
        self._strategy = request.table.strategy if request.table else "append"
        self._before = State() if stream.method == "FULL_TABLE" else State.parse(request.state)
        self._is_new_version = (
            self._summary.activated is not None and self._summary.activated not in self._before.versions
        )
        self._tap_state = self._before.tap if self._summary.state is None else self._summary.state
        # The other strategies replace rows, so they need them all each time.
        goes_on = self._strategy in ("append", "merge", "scd2") and stream.method != "FULL_TABLE"
        self._keeps_state = goes_on and (request.state is not None or not is_empty(self._tap_state))
        stored = [] if self._is_new_version else self._before.repeats
        self._repeats = _Repeats(stored, stream.replication_key, self._summary.covered)

    def result(self) -> ReadResult:
        self._check_messages()
        stream, spooled, strategy = self._stream, self._spooled, self._strategy
        latest = bool(stream.key) and strategy != "append"
        deletions = spooled.count_deleted()
        removes = latest and strategy != "scd2"
        if deletions and not removes and not any(column.name.lower() == DELETED_AT for column in self._columns):
            raise Error(
                f"the stream `{stream.id}` deletes rows, and this table has no way to show that",
                help=f"use `merge`, or declare `{DELETED_AT}: TIMESTAMPTZ` under `columns:`",
            )
        if latest and stream.method == "FULL_TABLE" and (count := spooled.count_superseded()):
            message = f"{count} records of `{stream.id}` were left out, as later ones have the same key"
            self._request.warn(message, "if the tap's key is not unique, set `key_properties:`")

        records = spooled.records(latest=latest, deleted=False if removes else None)
        if strategy == "append" and self._keeps_state:
            records = self._repeats.new(records)
        deleted_keys = None
        if deletions and strategy == "merge" and latest:
            key = [column for column in self._columns if column.name.lower() in map(str.lower, stream.key)]
            deleted_keys = rows_from_records((record for _, record in spooled.records(latest=True, deleted=True)), key)
        return ReadResult(
            rows_from_records(self._checked(records), self._columns),
            state=self._state if self._keeps_state else None,
            replaces=self._is_new_version and strategy in ("append", "merge"),
            deleted_keys=deleted_keys,
        )

    def _check_messages(self) -> None:
        id = self._stream.id
        if not self._summary.was_named and is_empty(self._before.tap):
            raise Error(
                f"the tap sent nothing of `{id}`, not even its schema",
                help="an old tap may need `catalog_flag: --properties`, and a child stream its parent as a source too",
            )
        if (
            self._summary.activated in self._before.versions
            and len(self._before.versions) > 1
            and self._summary.activated is not None
        ):
            message = f"the tap activated a version of `{id}` whose rows came in several runs, among those of another"
            raise Error(message, help=_START_AGAIN)

    def _checked(self, records: Iterable[tuple[int, Json]]) -> Iterator[Json]:
        """Once the state has passed a record, a value that was left out of it is lost."""
        seen = {column.name for column in self._columns} | self._stream.left_out
        for _, record in records:
            for name in () if self._request.declared else record.keys() - seen:
                if record[name] is None:
                    continue
                seen.add(name)
                message = f"records of `{self._stream.id}` have `{name}`, which the tap's discovery did not list"
                if name.startswith("_sdc_"):
                    continue
                if name in self._summary.announced:
                    raise Error(message, help="if it is new, run again; if not, declare the source's `columns:`")
                self._request.warn(message, "to load it, declare the source's `columns:`")
            yield record

    def _state(self) -> str:
        before = self._before.versions
        versions = [self._summary.activated]
        if self._summary.activated is None:
            # A record with no version belongs to the one that is active.
            new = [v for v in self._spooled.versions() if v not in before and (v is not None or not before)]
            versions = before + new
        repeats = self._repeats.digests() if self._strategy == "append" else []
        if len(repeats) > _MOST_REPEATS:
            message = f"over {_MOST_REPEATS:,} records of `{self._stream.id}` may come again, and be appended twice"
            self._request.warn(message, "use `merge`, or `append` with a key")
        return State(self._tap_state, versions, repeats[:_MOST_REPEATS]).text()
