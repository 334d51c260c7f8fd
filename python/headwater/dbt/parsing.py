"""Gives each node its configuration, its name and its parents, as dbt does before it executes anything."""

import contextlib
import dataclasses
import functools
import os
import re
import string
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from headwater.dbt import base_names, configs, manifest, python_models, templates
from headwater.dbt.context import Context
from headwater.dbt.files import listed, map_at
from headwater.dbt.hooks import hook_texts
from headwater.dbt.memo import Memo
from headwater.dbt.nodes import Node, Project
from headwater.dbt.plain import read_plain
from headwater.dbt.problems import Json, Problem, malformed, unsupported
from headwater.dbt.templates import Code
from headwater.dbt.tests import generic_sql
from headwater.dbt.values import Relation, literal

BUILT = ("model", "seed", "snapshot")
_NAME_KEYS = ("database", "schema", "alias")
_OF_THE_NODE = {"this", "model", "config", "database", "schema", "builtins"}


@contextlib.contextmanager
def blaming(project: Project, node: Node) -> Iterator[None]:
    """Keeps a mistake with its node, so that the rest of the project goes on."""
    try:
        yield
    except Exception as error:
        node.problems.append(project.explained(error, node))


def _yaml_config(node: Node) -> Json:
    inline = {key: node.properties[key] for key in ("meta", "access", "group", "docs") if key in node.properties}
    return configs.combine(inline, map_at(node.properties, "config"))


def _relation(parts: list[Any], quoting: Json, kind: str | None = None) -> Relation:
    policy = {part: configs.is_true(value) for part, value in quoting.items() if value is not None}
    database, schema, identifier = (str(part).strip() for part in parts)
    return Relation.create(database, schema, identifier, kind, quote_policy=policy)


class _Described(Mapping[str, Any]):
    """The `node` of the macros that make names. Most read little of it, or nothing."""

    def __init__(self, project: Project, node: Node) -> None:
        self._project, self._node = project, node
        self.was_read = False

    @functools.cached_property
    def _entry(self) -> Json:
        self.was_read = True
        return manifest.entry(self._project, self._node)

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        node = self._node
        at_hand = {"name": node.name, "version": node.version, "resource_type": node.kind, "fqn": list(node.fqn)}
        return at_hand[key] if key in at_hand else self._entry[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entry)

    def __len__(self) -> int:
        return len(self._entry)


class Parser:
    def __init__(self, project: Project, memo: Memo) -> None:
        self._project, self._memo = project, memo
        own = project.macros[project.root.name]
        self._has_plain_models = not {"ref", "source", "config"} & set(own)
        self._names: dict[tuple[str, str, str], Any] = {}  # that a macro gave without a look at the node

    def parse(self) -> None:
        project = self._project
        for node in project.nodes:
            with blaming(project, node):
                self._configure(node)
        for node in project.enabled(*BUILT, "source"):
            with blaming(project, node):
                node.relation = self._source_relation(node) if node.kind == "source" else self._name(node)
        for node in project.enabled("test"):
            # No table takes a test's name, so a macro that cannot make one stops nothing.
            with contextlib.suppress(Exception):
                node.relation = self._name(node)
        self._refuse_twins()
        for node in project.enabled(*BUILT, "test", "unit_test"):
            self._link(node)
        for exposure in project.exposures:
            context = Context(project, exposure)
            for written in listed(exposure.properties.get("depends_on")):
                with contextlib.suppress(Exception):
                    context.render("{{ " + written + " }}")
                    if (parent := project.resolve(exposure.package, context.calls[-1])) not in exposure.parents:
                        exposure.parents.append(parent)
            exposure.calls = context.calls

    def _configure(self, node: Node) -> None:
        project, target = self._project, self._project.settings.target
        written = _yaml_config(node)
        if node.test:
            names = base_names.yaml_names(project.files, project.variables_for(node.package), target=target)
            for key, value in written.items():
                written[key] = base_names.render_yaml(value, names, lambda _key: False, node.place)
        project.configure(node, written)
        node.relation = Relation(target["database"], target["schema"], node.name)
        plain = read_plain(node.code.text) if node.code and not node.is_python and self._has_plain_models else None
        if plain:
            own, node.calls = plain.configs, plain.calls
            node.plain = plain.config_text if node.kind == "model" and node.package is project.root else None
        elif node.is_python:
            own, node.calls = python_models.read_calls(node)
        elif node.code or node.test:
            if node.subject and not (node.subject.is_enabled and node.is_enabled):
                node.config["enabled"] = False
                return
            basis = [node.code and node.code.text, node.test, node.config, node.subject and node.subject.id, node.fqn]
            found = self._memo.get("parse", node, basis, None, self._parse_template)
            own, node.calls = found["configs"], found["calls"]
            node.macros_called = found["macros"]
            project.files.has_read_clock |= found["is_volatile"]
        else:
            own = []
        project.configure(node, *([*own, written] if node.test else [written, *own]))
        if str(enabled := node.config["enabled"]).strip().lower() not in ("true", "false", "1", "0"):
            node.config["enabled"] = True
            raise malformed(f"`enabled` is `{enabled}` for {node.name}", node.place, "write true or false")
        if node.is_python and node.config["materialized"] == "view":
            node.config["materialized"] = "table"
        if hooks := [*hook_texts(node, "pre-hook"), *hook_texts(node, "post-hook")]:
            node.plain = None
            found = self._memo.get("hooks", node, hooks, None, self._parse_hooks)
            node.calls = node.calls + found["calls"]
            node.macros_called = list(dict.fromkeys(node.macros_called + found["macros"]))

    @staticmethod
    def _parse_template(context: Context) -> Json:
        node = context.node
        templates.render(node.code, context, True) if node.code else generic_sql(context)
        return {"configs": context.configs, "calls": context.calls, "macros": context.macros_called}

    @staticmethod
    def _parse_hooks(context: Context) -> Json:
        for text in (*hook_texts(context.node, "pre-hook"), *hook_texts(context.node, "post-hook")):
            context.render(text)
        return {"calls": context.calls, "macros": context.macros_called}

    def _name_part(self, node: Node, macro: str, custom: Any) -> Any:
        if (key := (node.package.name, macro, repr(custom))) in self._names:
            return self._names[key]
        context, described = Context(self._project, node, lambda _question: None), _Described(self._project, node)
        part = context.call(macro, custom, described)
        self._project.files.has_read_clock |= context.is_volatile
        if not described.was_read and not _OF_THE_NODE & context.keys():
            self._names[key] = part
        return part

    def _name(self, node: Node) -> Relation:
        project, config = self._project, node.config
        parts = [self._name_part(node, f"generate_{key}_name", config.get(key)) for key in _NAME_KEYS]
        parts[:2] = config.get("target_database") or parts[0], config.get("target_schema") or parts[1]
        if not all(str(part).strip() for part in parts):
            raise Problem(f"the database, schema or alias of {node.name} is empty")
        quoting = map_at(project.root.file, "quoting") | (config.get("quoting") or {})
        return _relation(parts, quoting, "cte" if config["materialized"] == "ephemeral" else None)

    def _source_relation(self, node: Node) -> Relation:
        table, source, project = node.properties, node.properties["source"], self._project
        database = source.get("database") or project.settings.target["database"]
        parts = [database, source.get("schema") or node.source_name, table.get("identifier") or node.name]
        relation = _relation(parts, table["quoting"])
        options = node.config["meta"] | node.config
        if "plugin" in options:
            node.problems.append(
                unsupported(f"the source plugin `{options['plugin']}`", "use `external_location`", node.place)
            )
        if not (written := options.get("external_location")):
            return relation
        values = options | {"name": node.name} | dict(relation.path)
        styles: dict[str, Callable[[], str]] = {
            "newstyle": lambda: written.format_map(values),
            "oldstyle": lambda: written % values,
            "template": lambda: string.Template(written).substitute(values),
        }
        location = styles[options.get("formatter", "newstyle")]()
        if "(" not in location and not location.startswith("'"):
            is_local = project.root.folder != "." and not re.match(r"\w+://|~", location)
            location = literal(os.path.join(project.root.folder, location) if is_local else location)
        return dataclasses.replace(relation, external=location, type=Relation.External)

    def _refuse_twins(self) -> None:
        seen: dict[Any, Node] = {}
        for node in self._project.enabled(*BUILT, "source"):
            keys = [node.id] if node.kind == "source" else [(node.package.name, node.name, node.version), node.relation]
            for key in keys if not node.is_broken else ():
                if (other := seen.setdefault(key, node)) is not node:
                    what = f"builds {node.relation}" if isinstance(key, Relation) else f"is called `{node.name}`"
                    raise malformed(f"{other.place.path} also {what}", node.place, "rename one, or disable it")

    def _link(self, node: Node) -> None:
        """A test of what is disabled or missing is left out, as in dbt."""
        project = self._project
        calls = [[None, None, str(node.properties.get("model")), None]] if node.kind == "unit_test" else node.calls
        for call in calls:
            try:
                parent = project.resolve(node.package, call)
            except Problem as problem:
                problem.place = _place_of_name(node.code, str(call[2])) or node.place
                if node.kind in BUILT:
                    node.problems.append(problem)
                    continue
                if not project.candidates(call) and node.is_enabled:
                    problem.severity = "warning"
                    project.problems.append(problem)
                node.config["enabled"] = False
                continue
            if parent not in node.parents and parent is not node:
                node.parents.append(parent)


def _place_of_name(code: Code | None, name: str) -> Any:
    found = re.search(rf"['\"]{re.escape(name)}['\"]", code.text) if code and code.place.column is not None else None
    if not found or not code:
        return None
    before = code.text[: found.start()]
    column = len(before) - before.rfind("\n") - 1
    return dataclasses.replace(
        code.place, line=code.place.line + before.count("\n"), column=column, length=len(found[0])
    )
