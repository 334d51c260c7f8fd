"""Runs a tap once for as many of a run's sources as can share the pass.

Each source has a process of its own. The first to come runs the tap, and leaves a link to the spool for each of the
others, under a name that stands for the source, its options and its state.
"""

import fcntl
import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headwater.sdk import Error, ReadRequest, json_text, parse_json

from headwater_singer.catalog import Json, Stream, select, stream_id, unselected
from headwater_singer.spool import write_spool
from headwater_singer.state import State, is_empty, joined
from headwater_singer.tap import Tap, TapFailure, excerpt


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class _Member:
    node: str
    stream: Stream
    state: Any
    ticket: str


class Passes:
    def __init__(self, tap: Tap, request: ReadRequest, folder: Path) -> None:
        self._tap = tap
        self._request = request
        self._folder = folder / f"singer-{_digest(tap.identity)}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self.catalog = self._discover()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with (self._folder / "lock").open("w") as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                self._request.progress()
                time.sleep(0.05)
            yield

    def _discover(self) -> list[Json]:
        path = self._folder / "catalog.json"
        with self._turn():
            if not path.exists():
                text = b"".join(self._tap.lines(["--discover"], {}, self._folder, self._request.progress))
                try:
                    streams = [dict(entry) for entry in parse_json(text)["streams"]]
                except (ValueError, LookupError, TypeError):
                    details = [f"it printed: {excerpt(line)}" for line in text.splitlines()[:3]]
                    raise Error(f"`{self._tap.name} --discover` printed no catalog", details=details) from None
                path.with_suffix(".part").write_text(json_text(streams), encoding="utf-8")
                path.with_suffix(".part").rename(path)
            return list(parse_json(path.read_bytes()))

    def _member(self, node: str, options: Mapping[str, Any], state: str | None) -> _Member:
        stream = select(self.catalog, options)
        own = None if stream.method == "FULL_TABLE" else State.parse(state).tap
        return _Member(node, stream, None if is_empty(own) else own, _digest([node, options, state]))

    def _joined_state(self, members: list[_Member]) -> Any:
        names = {name for entry in self.catalog for name in (stream_id(entry), entry.get("stream", ""))}
        return joined({member.stream.id: member.state for member in members}, names)

    def _served(self, member: _Member) -> Path:
        return self._folder / f"served-{_digest(member.node)}"

    def _party(self, own: _Member) -> list[_Member]:
        members = [own]
        for other in self._request.companions:
            # A companion whose options are wrong finds that out by itself.
            with suppress(Error, ValueError):
                member = self._member(other.node, other.options, other.state)
                taken = {name for each in members for name in (each.stream.id, each.stream.name)}
                if self._served(member).exists() or taken & {member.stream.id, member.stream.name}:
                    continue
                self._joined_state([*members, member])
                members.append(member)
        return members

    def _run(self, members: list[_Member]) -> None:
        chosen = {member.stream.id: member.stream.entry for member in members}
        catalog = [chosen.get(stream_id(entry)) or unselected(entry) for entry in self.catalog]
        files = {self._tap.catalog_flag: {"streams": catalog}}
        if (state := self._joined_state(members)) is not None:
            files["--state"] = state
        spool = self._folder / uuid.uuid4().hex
        try:
            with closing(self._tap.lines([], files, self._folder, self._request.progress)) as lines:
                write_spool(spool, lines, [member.stream for member in members])
            for member in members:
                (self._folder / member.ticket).hardlink_to(spool)
        finally:
            spool.unlink(missing_ok=True)
            # After a failure too: each then runs alone, so that one bad stream does not fail the others.
            for member in members:
                self._served(member).touch()

    def spool(self) -> Path:
        """That of a pass which had this request's stream. The caller removes it."""
        request = self._request
        own = self._member(request.attempt.node, request.options, request.state)
        with self._turn():
            if not (self._folder / own.ticket).exists():
                members = [own] if self._served(own).exists() else self._party(own)
                try:
                    self._run(members)
                except TapFailure:
                    if len(members) == 1:
                        raise
                    self._run([own])
        return self._folder / own.ticket
