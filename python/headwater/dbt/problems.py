"""Mistakes in a dbt project, with their places."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Kind = Literal["project", "jinja", "unsupported", "helper"]
Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Place:
    """Lines count from 1, and columns from 0. Without a column it is the whole line."""

    path: str = ""
    line: int = 0
    column: int | None = None
    length: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Problem(Exception):
    def __init__(
        self,
        message: str,
        place: Place | None = None,
        *,
        kind: Kind = "jinja",
        severity: Severity = "error",
        help: str = "",
        notes: Iterable[str] = (),
        is_usage: bool = False,
    ) -> None:
        super().__init__(message)
        self.place = place
        self.kind = kind
        self.severity = severity
        self.help = help
        self.notes = [note for note in notes if note]
        self.is_usage = is_usage

    def as_json(self, offset: int, length: int) -> Json:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "message": str(self),
            "help": self.help,
            "notes": self.notes,
            "path": self.place.path if self.place else "",
            "line": self.place.line if self.place else 0,
            "offset": offset,
            "length": length,
            "is_usage": self.is_usage,
        }


def malformed(message: str, place: Place | None, help: str = "") -> Problem:
    return Problem(message, place, kind="project", help=help)


def unsupported(what: str, help: str = "", place: Place | None = None) -> Problem:
    return Problem(f"{what} is not supported", place, kind="unsupported", help=help)


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    near = difflib.get_close_matches(word, list(known), 1, 0.7)
    return f"did you mean `{near[0]}`?" if near else otherwise
