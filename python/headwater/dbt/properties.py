"""The YAML files of properties: descriptions, versions, sources, generic tests and unit tests."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator
from typing import Any

from headwater.dbt import base_names, configs
from headwater.dbt.files import list_at, listed, map_at, named_entries, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, Place, Problem, malformed, suggest
from headwater.dbt.settings import Package

Entry = dict[Any, Any]
_SECTIONS = {"models": "model", "seeds": "seed", "snapshots": "snapshot", "data_tests": "test"}
SEMANTICS = {
    "groups": "group",
    "semantic_models": "semantic_model",
    "metrics": "metric",
    "saved_queries": "saved_query",
}
_LONGEST_ALIAS = 63
_TEST_CONFIG = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc"),
    *("store_failures", "store_failures_as", "meta", "database", "schema", "alias"),
)


def doc(project: Project, caller: Package, *names: str) -> str:
    for package in names[:-1] or (project.root.name, caller.name, *project.docs):
        if names[-1] in project.docs.get(package, {}):
            return project.docs[package][names[-1]]
    raise Problem(f"there is no docs block `{names[-1]}`")


def description(project: Project, node: Node, entry: Entry) -> str:
    """A description that cannot be rendered stays as it is written, since no table depends on it."""
    text = str(entry.get("description") or "")
    if "{" not in text:
        return text
    names = base_names.yaml_names(project.files, project.variables_for(node.package), target=project.settings.target)
    names["doc"] = lambda *name: doc(project, node.package, *name)
    try:
        return str(base_names.render_yaml(text, names, lambda _key: False))
    except Problem:
        return text


def _place(holder: Any, key: Any) -> Place:
    return place_of(holder, key) or Place()


def _test_name(prefix: str, arguments: Json) -> str:
    """dbt's name: the test, its subject and its arguments' values."""
    values = []
    for _, value in sorted(arguments.items()):
        values += list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return f"{prefix}_{'__'.join(re.sub('[^0-9a-zA-Z_]+', '_', str(value)) for value in values)}"


def tested_call(subject: Node) -> str:
    """What dbt records as a generic test's argument `model`."""
    version = "" if subject.version is None else f", version='{subject.version}'"
    call = f"source('{subject.source_name}', " if subject.source_name else "ref("
    return f"{{{{ get_where_subquery({call}'{subject.name}'{version})) }}}}"


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _as_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_texts(value[key]) for key in sorted(value)}
    return [_as_texts(item) for item in value] if isinstance(value, list) else str(value)


def _test_hash(name: str, test: Json, subject: Node) -> str:
    """The end of the test's id in dbt's artifacts, by which other tools follow it from run to run."""
    recorded = test | {"kwargs": test["kwargs"] | {"model": tested_call(subject)}}
    return _md5(f"{name}{_as_texts(recorded)}")[-10:]


def _generic_test(
    package: Package, subject: Node, written: Any, place: Place, column: Entry | None, fqn: list[str]
) -> Node:
    if isinstance(written, dict) and "test_name" in written:
        called, given = written["test_name"], {key: value for key, value in written.items() if key != "test_name"}
    elif isinstance(written, dict) and len(written) == 1:
        ((called, given),) = written.items()
    else:
        called, given = written, {}
    if not isinstance(called, str) or not isinstance(given or {}, dict):
        raise malformed("a test is a name, or a map from one name to its arguments", place, "check its indentation")
    arguments = dict(given or {})
    if column:
        arguments["column_name"] = f'"{column["name"]}"' if column.get("quote") else column["name"]
    arguments |= arguments.pop("arguments", None) or {}
    legacy = {key: value for key in _TEST_CONFIG if (value := arguments.pop(key, None)) is not None}
    tags = {"tags": [*listed((column or {}).get("tags")), *listed(map_at(column or {}, "config").get("tags"))]}
    entry = {"config": configs.combine(tags, legacy, arguments.pop("config", None) or {})}
    entry["description"] = arguments.pop("description", "")
    namespace, _, test = called.rpartition(".")
    own = f"{subject.source_name}_{subject.name}" if subject.source_name else subject.name
    own += "" if subject.version is None else f"_v{subject.version}"
    prefix = "_".join(filter(None, [namespace, "source" if subject.source_name else "", test, own]))
    chosen = arguments.pop("name", None)
    name = str(chosen or _test_name(prefix, arguments))
    if not chosen and len(name) > _LONGEST_ALIAS:
        entry["config"].setdefault("alias", f"{prefix[:30]}_{_md5(name)}")
    node = Node("test", package, name, [*fqn, name], place, properties=entry, subject=subject)
    node.test = {"name": test, "namespace": namespace or None, "kwargs": arguments}
    node.id += "." + _test_hash(name, node.test, subject)
    return node


def _tests(package: Package, subject: Node, fqn: list[str]) -> Iterator[Node]:
    for column in [None, *named_entries(subject.properties, "columns")]:
        for key in ("data_tests", "tests"):
            written = list_at(column or subject.properties, key)
            for index, test in enumerate(written):
                yield _generic_test(package, subject, test, _place(written, index), column, fqn)


def _version_columns(model: Entry, version: Entry) -> list[Entry]:
    written = list_at(version, "columns")
    own = [column for column in written if "name" in column]
    rule: Entry = next((column for column in written if "include" in column), {})
    wanted, unwanted = rule.get("include", "all"), [*listed(rule.get("exclude")), *(c["name"] for c in own)]
    inherited = [c for c in named_entries(model, "columns") if wanted in ("all", "*") or c["name"] in wanted]
    return [column for column in inherited if column["name"] not in unwanted] + own


def _versions(entry: Entry, files: dict[tuple[str, str], list[Node]]) -> Iterator[Node]:
    versions, name = list_at(entry, "versions"), entry["name"]
    numbers = [version["v"] for version in versions]
    are_numbers = all(isinstance(number, int | float) for number in numbers)
    latest = entry.get("latest_version", max(numbers, key=None if are_numbers else str))
    for index, version in enumerate(versions):
        number, is_latest = version["v"], str(version["v"]) == str(latest)
        stems = [version.get("defined_in") or f"{name}_v{number}", *([name] if is_latest else [])]
        found = next((files.pop(("model", stem)) for stem in stems if ("model", stem) in files), None)
        if not found:
            raise malformed(f"there is no model `{stems[0]}` for this version", _place(versions, index))
        config = configs.combine(map_at(entry, "config"), map_at(version, "config"))
        own = {**entry, **version, "name": name, "config": config, "columns": _version_columns(entry, version)}
        node = found[0]
        fqn, id = [*node.fqn[:-1], name, f"v{number}"], f"model.{node.package.name}.{name}.v{number}"
        own["latest_version"] = latest
        yield dataclasses.replace(node, name=name, fqn=fqn, id=id, version=number, is_latest=is_latest, properties=own)


def _sources(package: Package, source: Entry, fqn: list[str]) -> Iterator[Node]:
    for table in named_entries(source, "tables"):
        name, layers = table["name"], []
        for entry in (source, table):
            inline = {key: entry[key] for key in ("meta", "tags", "freshness", "loaded_at_field") if key in entry}
            layers += [inline, map_at(entry, "config")]
        quoting = map_at(source, "quoting") | map_at(table, "quoting")
        own = {**table, "config": configs.combine(*layers), "quoting": quoting, "source": source}
        id = f"source.{package.name}.{source['name']}.{name}"
        place = _place(table, "name")
        yield Node(
            "source",
            package,
            name,
            [*fqn, source["name"], name],
            place,
            id=id,
            properties=own,
            source_name=source["name"],
        )


def _overridden(source: Entry, override: Entry | None) -> Entry:
    """A package's source, with what the project's entry that `overrides` it says."""
    if override is not None:
        changes = {table["name"]: table for table in named_entries(override, "tables")}
        for table in named_entries(source, "tables"):
            table.update(changes.get(table["name"], {}))
        source.update({key: value for key, value in override.items() if key not in ("tables", "overrides")})
    return source


class Describer:
    """Gives the nodes of all packages their properties, and adds those that only YAML defines."""

    def __init__(self, project: Project, found: list[Node], files: dict[str, list[tuple[Entry, list[str]]]]) -> None:
        """`files` are by package, each with the start of its nodes' fully qualified names."""
        self._project, self._files = project, files
        self._found: dict[str, dict[tuple[str, str], list[Node]]] = {name: {} for name in project.packages}
        for node in found:
            self._found[node.package.name].setdefault((node.kind, node.name), []).append(node)
        self._overrides = {
            (source["overrides"], source["name"]): source
            for each in files.values()
            for file, _ in each
            for source in named_entries(file, "sources")
            if source.get("overrides")
        }

    def nodes(self) -> Iterator[Node]:
        added = {
            name: [node for file, fqn in self._files[name] for node in self._apply(package, file, fqn)]
            for name, package in self._project.packages.items()
        }
        for name, by_name in self._found.items():
            yield from (node for nodes in by_name.values() for node in nodes)
            yield from added[name]

    def _is_enabled(self, node: Node) -> bool:
        self._project.configure(node)
        return node.is_enabled

    def _subjects(self, package: Package, kind: str, name: str) -> list[Node]:
        """The package's own, unless only another package has an enabled node of that name."""
        keys = [(each, name) for each in (kind, *_SECTIONS.values())]
        own, *others = (
            next((self._found[each][key] for key in keys if key in self._found[each]), [])
            for each in dict.fromkeys([package.name, *self._found])
        )
        if not any(others) or any(map(self._is_enabled, own)):
            return own
        return next((nodes for nodes in others if any(map(self._is_enabled, nodes))), own or next(filter(None, others)))

    def _warn_of_missing(self, kind: str, entry: Entry) -> None:
        help = suggest(entry["name"], [name for _, name in self._found[self._project.root.name]])
        message = f"there is no {kind} `{entry['name']}`"
        self._project.problems.append(
            Problem(message, _place(entry, "name"), kind="project", severity="warning", help=help)
        )

    def _apply(self, package: Package, file: Entry, fqn: list[str]) -> Iterator[Node]:
        project = self._project
        described: list[Node] = []
        for section, kind in _SECTIONS.items():
            for entry in named_entries(file, section):
                if entry.get("versions"):
                    yield from (nodes := list(_versions(entry, self._found[package.name])))
                else:
                    for node in (nodes := self._subjects(package, kind, entry["name"])):
                        node.properties = entry
                for node in nodes:
                    node.patch_path = f"{package.name}://{package.own_path(_place(entry, 'name').path)}"
                described += nodes
                if not nodes and package is project.root:
                    self._warn_of_missing(kind, entry)
        for source in named_entries(file, "sources"):
            if not source.get("overrides"):
                override = self._overrides.get((package.name, source["name"]))
                yield from (tables := list(_sources(package, _overridden(source, override), fqn)))
                described += tables
        for subject in described:
            yield from _tests(package, subject, fqn)
        for entry in named_entries(file, "unit_tests"):
            model, name = str(entry.get("model")), entry["name"]
            id = f"unit_test.{package.name}.{model}.{name}"
            yield Node("unit_test", package, name, [*fqn, model, name], _place(entry, "name"), id=id, properties=entry)
        for section, kind in (SEMANTICS | {"exposures": "exposure"}).items():
            for entry in named_entries(file, section):
                node = Node(
                    kind, package, entry["name"], [*fqn, entry["name"]], _place(entry, "name"), properties=entry
                )
                inline = {key: entry[key] for key in ("meta", "tags") if key in entry}
                project.configure(node, inline, map_at(entry, "config"))
                if node.is_enabled:
                    (project.exposures if kind == "exposure" else project.semantics).append(node)
