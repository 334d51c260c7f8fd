"""What a source commits with its rows, and which sources can start from one state of the tap."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from headwater.sdk import json_text, parse_json


@dataclass(frozen=True)
class State:
    tap: Any = None
    """The tap's own, as of the pass that gave the rows."""
    versions: list[int | None] = field(default_factory=list)
    """The table versions that the stored rows have."""
    repeats: list[str] = field(default_factory=list)
    """Digests of the stored records that the tap may send again from `tap`."""

    @staticmethod
    def parse(text: str | None) -> "State":
        return State(**parse_json(text)) if text else State()

    def text(self) -> str:
        return json_text(asdict(self))


def _bookmarks(state: Any) -> dict[str, Any]:
    found = state.get("bookmarks") if isinstance(state, dict) else None
    return {name: mark for name, mark in found.items() if mark} if isinstance(found, dict) else {}


def _others(state: Any) -> Any:
    if not isinstance(state, dict):
        return state or {}
    apart = ("currently_syncing", "bookmarks") if isinstance(state.get("bookmarks"), dict) else ("currently_syncing",)
    return {key: value for key, value in state.items() if key not in apart}


def is_empty(state: Any) -> bool:
    return not _bookmarks(state) and not _others(state)


def joined(states: dict[str, Any], all_streams: Collection[str]) -> Any:
    """One state from which each stream, by its id, goes on just as from its own. Raises ValueError if there is none.

    A stream that has a bookmark is taken to depend on no other stream's. One that has none may depend on anything,
    as a child does on its parent's, so it shares only a state that is the same in every part.
    """
    first = next(iter(states.values()))
    if all(state == first for state in states.values()):
        return first

    def common(state: Any) -> Any:
        return _others(state), {name: mark for name, mark in _bookmarks(state).items() if name not in all_streams}

    if any(id not in _bookmarks(state) or common(state) != common(first) for id, state in states.items()):
        raise ValueError
    others, marks = common(first)
    return others | {"bookmarks": marks | {id: _bookmarks(state)[id] for id, state in states.items()}}
