"""Finds a project's macros, models, seeds, snapshots and singular tests."""

import os
import re
from collections.abc import Iterator
from typing import Any

from headwater.dbt import base_names, properties
from headwater.dbt.files import list_at, named_entries, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.packages import find_packages
from headwater.dbt.problems import Place, Problem, malformed
from headwater.dbt.settings import HOOK_KEYS, Package, Settings
from headwater.dbt.templates import Code, blocks_of

_RENDERED_LATER = (*HOOK_KEYS, "description", "tests", "data_tests", "semantic_models", "metrics", "saved_queries")


class _Finder:
    def __init__(self, project: Project, package: Package) -> None:
        self.project, self.package, self.files = project, package, project.files
        path = package.path(".dbtignore")
        lines = self.files.text(path).splitlines() if self.files.exists(path) else []
        self._ignored = [line.strip() for line in lines if line.strip() and not line.startswith(("#", "!"))]

    def _is_ignored(self, path: str) -> bool:
        relative = os.path.relpath(path, self.package.folder)
        for line in self._ignored:
            body = re.escape(line.strip("/")).replace(r"\*\*/", "(.*/)?").replace(r"\*\*", ".*")
            body = body.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
            if re.match(("" if "/" in line.rstrip("/") else "(.*/)?") + body + "(/|$)", relative):
                return True
        return False

    def paths(self, kind: str, *extensions: str) -> Iterator[tuple[str, list[str]]]:
        """Each with the start of its fully qualified name."""
        for folder in self.package.folders(kind):
            for path in self.files.find(folder, *extensions):
                if not (self._ignored and self._is_ignored(path)):
                    yield path, [self.package.name, *path[len(folder) + 1 :].split("/")[:-1]]

    def read_macros(self) -> None:
        macros = self.project.macros.setdefault(self.package.name, {})
        generic = [(path, fqn) for path, fqn in self.paths("test", ".sql") if fqn[1:2] == ["generic"]]
        for path, _ in [*self.paths("macro", ".sql"), *generic]:
            for block in blocks_of(self.files.text(path), path):
                name = "test_" + block.name if block.kind.endswith("test") else block.name
                if block.kind == "materialization":
                    is_for_us = re.match(r"[^%]*%[^%]*(default|duckdb)", block.whole.text)
                    if is_for_us and self.package is self.project.root:
                        self.project.materializations.add(name)
                elif block.kind not in ("docs", "snapshot") and macros.setdefault(name, block) is not block:
                    place = Place(path, block.whole.place.line)
                    raise malformed(f"the macro `{name}` is also defined at {macros[name].whole.place}", place)

    def read_docs(self) -> None:
        docs = self.project.docs.setdefault(self.package.name, {})
        folders = [self.package.path(folder) for folder in list_at(self.package.file, "docs-paths")]
        paths = [path for folder in folders for path in self.files.find(folder, ".md")]
        for kind in ("model", "seed", "snapshot", "macro", "analysis") if not folders else ():
            paths += [path for path, _ in self.paths(kind, ".md")]
        for path in paths:
            docs |= {block.name: block.body.text.strip() for block in blocks_of(self.files.text(path), path)}

    def file_nodes(self, kind: str, *extensions: str) -> Iterator[Node]:
        for path, fqn in self.paths(kind, *extensions):
            name = os.path.splitext(os.path.basename(path))[0]
            node = Node(kind, self.package, name, [*fqn, name], Place(path, 1, 0))
            self.files.exists(path)
            if kind != "seed":
                node.code = Code(self.files.text(path), node.place)
            if kind != "test" or fqn[1:2] not in (["generic"], ["fixtures"]):
                yield node

    def snapshot_blocks(self) -> Iterator[Node]:
        for path, fqn in self.paths("snapshot", ".sql"):
            stem = os.path.splitext(os.path.basename(path))[0]
            for block in blocks_of(self.files.text(path), path):
                if block.kind == "snapshot":
                    place = Place(path, block.whole.place.line)
                    yield Node("snapshot", self.package, block.name, [*fqn, stem, block.name], place, block.body)

    def yaml_files(self) -> list[tuple[dict[Any, Any], list[str]]]:
        variables = self.project.variables_for(self.package)
        names = base_names.yaml_names(self.files, variables, target=self.project.settings.target)
        names["doc"] = lambda *name: properties.doc(self.project, self.package, *name)
        found = dict(
            each for kind in ("model", "seed", "snapshot", "test") for each in self.paths(kind, ".yml", ".yaml")
        )
        leaves = _RENDERED_LATER.__contains__
        return [(base_names.render_yaml(self.files.yaml(path), names, leaves), fqn) for path, fqn in found.items()]

    def nodes(self, files: list[tuple[dict[Any, Any], list[str]]]) -> list[Node]:
        nodes = [*self.file_nodes("model", ".sql", ".py"), *self.file_nodes("seed", ".csv"), *self.snapshot_blocks()]
        nodes += self.file_nodes("test", ".sql")
        for file, fqn in files:
            for entry in named_entries(file, "snapshots"):
                if "relation" in entry and (at := place_of(entry, "relation")):
                    code = Code(f"select * from {{{{ {entry['relation']} }}}}", Place(at.path, at.line))
                    nodes.append(Node("snapshot", self.package, entry["name"], [*fqn, entry["name"]], at, code))
        return nodes


def discover(settings: Settings) -> Project:
    project = Project(settings, find_packages(settings))
    finders = {name: _Finder(project, package) for name, package in project.packages.items()}
    try:
        for finder in finders.values():
            finder.read_macros()
            finder.read_docs()
        files = {name: finder.yaml_files() for name, finder in finders.items()}
        found = [node for name, finder in finders.items() for node in finder.nodes(files[name])]
        ids: set[str] = set()
        for node in properties.Describer(project, found, files).nodes():
            # Generic tests may differ in nothing but their configuration.
            while node.test and node.id in ids:
                node.id += "_"
            ids.add(node.id)
            project.add(node)
    except (AttributeError, TypeError, KeyError) as error:
        raise Problem(f"a YAML file holds a value of the wrong kind: {error}", kind="project") from None
    return project
