"""The project's files and the environment, with a record of all that was read."""

import hashlib
import itertools
import json
import os
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from headwater.dbt.problems import Json, Place, Problem, malformed

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def digest(*values: object) -> str:
    try:
        text = json.dumps(values, default=str)
    except TypeError:  # a date is the key of a map
        text = repr(values)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Frozen:
    """A large value that many templates read, and that each may change."""

    def __init__(self, value: Any) -> None:
        self.digest = digest(value)
        self._pickled = pickle.dumps(value)

    def copy(self) -> Any:
        return pickle.loads(self._pickled)


class Map(dict[Any, Any]):
    """A YAML map that knows where it and its keys stand."""

    place_: Place
    places_: dict[Any, Place]


class Sequence(list[Any]):
    place_: Place
    places_: dict[Any, Place]


def place_of(holder: object, key: object = None) -> Place | None:
    """Of a key or an index, and otherwise of the map or list itself."""
    return holder.places_.get(key, holder.place_) if isinstance(holder, Map | Sequence) else None


def map_at(holder: dict[Any, Any], key: str) -> dict[Any, Any]:
    value = holder.get(key)
    if value is not None and not isinstance(value, dict):
        raise malformed(f"`{key}` must be a map", place_of(holder, key))
    return {} if value is None else value


def list_at(holder: dict[Any, Any], key: str) -> list[Any]:
    value = holder.get(key)
    if value is not None and not isinstance(value, list):
        raise malformed(f"`{key}` must be a list", place_of(holder, key), "start each of its entries with `- `")
    return [] if value is None else value


def named_entries(holder: dict[Any, Any], key: str) -> Iterator[dict[Any, Any]]:
    entries = list_at(holder, key)
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict) or entry.get("name") is None:
            raise malformed(f"an entry of `{key}` has no `name`", place_of(entries, index))
        entry["name"] = str(entry["name"])
        yield entry


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _yaml_help(text: str, line: int) -> str:
    """Names what an editor does not show."""
    lines = text.splitlines()[max(line - 1, 0) : line + 1]
    if any(re.match(r" *\t", each) for each in lines):
        return "indent with spaces, not tabs"
    return "replace the no-break space (U+00A0) here with a space" if "\xa0" in "".join(lines) else ""


def parse_yaml(text: str, path: str, *, is_data: bool = False) -> Any:
    """Keys are names, and so text. In data, which includes all under `vars`, they have types as values do."""
    loader = _Loader(text)
    built: dict[tuple[int, bool], Any] = {}

    def place(node: yaml.Node) -> Place:
        first, last = node.start_mark, node.end_mark
        length = last.column - first.column if first.line == last.line else 0
        return Place(path, first.line + 1, first.column, length)

    def build(node: yaml.Node, is_data: bool) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return loader.construct_object(node)
        if (id(node), is_data) in built:
            return built[id(node), is_data]
        value: Map | Sequence
        if isinstance(node, yaml.MappingNode):
            loader.flatten_mapping(node)
            read_key = loader.construct_object if is_data else loader.construct_scalar
            entries = [(read_key(key), key, item) for key, item in node.value]
            for name, key, _ in entries:
                if str(name).startswith("\xa0"):
                    raise malformed("this line is indented with no-break spaces (U+00A0)", place(key), "use spaces")
            value = Map({name: build(item, is_data or name == "vars") for name, _, item in entries})
            value.places_ = {name: place(key) for name, key, _ in entries}
        else:
            value = Sequence(build(item, is_data) for item in node.value)
            value.places_ = {index: place(item) for index, item in enumerate(node.value)}
        value.place_ = next(iter(value.places_.values()), place(node))
        return built.setdefault((id(node), is_data), value)

    try:
        top = loader.get_single_node()
        return None if top is None else build(top, is_data)
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        at = Place(path, mark.line + 1, mark.column) if mark else Place(path, 1)
        help = _yaml_help(text, mark.line) if mark else ""
        raise malformed(f"this is not valid YAML: {getattr(error, 'problem', error)}", at, help) from None


class Files:
    """Paths are relative to the folder of Headwater's project, or absolute."""

    def __init__(self, root: Path, unsaved: dict[str, str]) -> None:
        self.root = root
        self.unsaved = unsaved
        self.stamps: dict[str, str | None] = {}
        self.secrets: set[str] = set()
        self.has_read_clock = False  # while configuration or names were worked out
        self._folders: dict[str, list[str]] = {}
        self._variables: set[str] = set()
        self._texts: dict[str, str] = {}
        self._lines: dict[str, tuple[list[str], list[int]]] = {}

    def record(self) -> Json:
        """What src/project/dbt/cache.cpp checks before it uses an answer again."""
        return {"files": dict(self.stamps), "folders": dict(self._folders), "variables": sorted(self._variables)}

    def variable(self, name: str) -> str | None:
        self._variables.add(name)
        return os.environ.get(name)

    def exists(self, path: str) -> bool:
        if path not in self.stamps:
            try:
                status = os.stat(os.path.join(self.root, path))
                self.stamps[path] = f"{status.st_size} {status.st_ctime_ns}"
            except OSError:
                self.stamps[path] = ""
        return self.stamps[path] != "" or path in self.unsaved

    def text(self, path: str) -> str:
        if path not in self._texts:
            self.exists(path)
            try:
                raw = b"" if path in self.unsaved else (self.root / path).read_bytes()
                self._texts[path] = self.unsaved.get(path, raw.decode("utf-8-sig"))
            except UnicodeDecodeError as error:
                line = error.object[: error.start].count(b"\n") + 1
                raise malformed(f"line {line} of {path} is not UTF-8", None, "save it as UTF-8, as dbt needs") from None
            except OSError as error:
                raise malformed(f"{path} cannot be read: {error.strerror}", None) from None
        return self._texts[path]

    def yaml(self, path: str) -> dict[Any, Any]:
        value = parse_yaml(self.text(path), path)
        if value is not None and not isinstance(value, dict):
            raise malformed("this file must hold a YAML map", Place(path, 1))
        return {} if value is None else value

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            found = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
        except OSError:
            found = []
        found = [entry for entry in found if entry.name[0] not in ".#" and entry.name[-1] != "~"]
        self._folders[folder] = [entry.name for entry in found]
        return found

    def find(self, folder: str, *extensions: str) -> list[str]:
        paths = {path for path in self.unsaved if path.startswith(folder + "/")}
        pending, seen = [folder], set()
        while pending:
            parent = pending.pop()
            if (real := os.path.realpath(self.root / parent)) in seen:
                continue
            seen.add(real)
            for entry in self.entries(parent):
                path = os.path.normpath(f"{parent}/{entry.name}")
                pending.append(path) if entry.is_dir() else paths.add(path)
        return sorted(path for path in paths if path.lower().endswith(extensions))

    def span(self, place: Place | None) -> tuple[int, int]:
        """The offset and the length, in bytes."""
        if place is None or place.line == 0 or place.path not in self._texts:
            return 0, 0
        if place.path not in self._lines:
            lines = self._texts[place.path].split("\n")
            self._lines[place.path] = lines, [0, *itertools.accumulate(len(line.encode()) + 1 for line in lines)]
        lines, starts = self._lines[place.path]
        index = min(place.line, len(lines)) - 1
        line = lines[index]
        first, last = len(line) - len(line.lstrip()), len(line.rstrip())
        if place.column is not None:
            first, last = place.column, place.column + place.length
        return starts[index] + len(line[:first].encode()), len(line[first:last].encode())

    def describe(self, problem: Problem) -> Json:
        return problem.as_json(*self.span(problem.place))
