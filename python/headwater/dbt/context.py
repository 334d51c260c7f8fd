"""The names that a node's Jinja sees, with a record of what it read."""

import functools
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from headwater.dbt import base_names, configs, manifest, templates
from headwater.dbt.adapter import Adapter
from headwater.dbt.channel import Stopped
from headwater.dbt.files import Frozen, digest
from headwater.dbt.global_macros import MACROS
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, Problem, Severity, suggest
from headwater.dbt.templates import Block, Code
from headwater.dbt.values import Column, Fields, Relation

Ask = Callable[[Json], Any]
_PREFIXES = ("duckdb__", "default__")
_MISSING: Any = object()


def fact(project: Project, node: Node, kind: str, *key: Any) -> Any:
    """All that a template can learn of the project, beyond its own node, goes through here."""
    if kind == "macro":
        return project.macros.get(key[0], {}).get(key[1])
    if kind == "var":
        variables = project.variables_for(node.package)
        return [variables[key[0]]] if key[0] in variables else None
    if kind == "env":
        return project.files.variable(key[0])
    if kind == "ref":
        found = project.resolve(node.package, list(key))
        return found.relation, found.config.get("event_time")
    if kind == "graph":
        project.graph_copy = project.graph_copy or Frozen(_copied(manifest.graph(project)))
        return project.graph_copy
    return sorted(project.dropped)


def fingerprint(value: Any) -> str:
    if isinstance(value, Frozen):
        return value.digest
    if isinstance(value, tuple) and isinstance(value[0], Relation):
        return digest(vars(value[0]), value[1])
    return digest(value.whole.text) if isinstance(value, Block) else digest(value)


class Namespace(Mapping[str, Any]):
    """A package's macros."""

    def __init__(self, find: Callable[[str], Any], names: Callable[[], Collection[str]]) -> None:
        self._find, self._names = find, names

    def __getitem__(self, name: str) -> Any:
        if (macro := self._find(name)) is None:
            raise KeyError(name)
        return macro

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())


class Config:
    """`config`: called while the project is parsed, and read afterwards."""

    def __init__(self, context: "Context") -> None:
        self._context = context

    def __call__(self, *maps: Json, **named: Any) -> str:
        self._context.configs += [*maps, named]
        return ""

    def set(self, name: str, value: Any) -> str:
        return self(**{name: value})

    def get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        """As in dbt, `default` is only for a key that dbt does not know: its own are there, if only as `none`."""
        node = self._context.node
        known = configs.in_full(node.kind, node.config) if self._context.is_executing else node.config
        return _copied(known.get(name, default))

    def meta_get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        return (self.get("meta") or {}).get(name, default)

    def meta_require(self, name: str, validator: Any = None) -> Any:
        if self._context.is_executing and name not in self.get("meta"):
            raise Problem(f"the configuration's `meta` lacks `{name}`")
        return self.meta_get(name, "")

    def require(self, name: str, validator: Any = None) -> Any:
        if self._context.is_executing and name not in self._context.node.config:
            raise Problem(f"the configuration lacks `{name}`")
        return self.get(name, "")

    def persist_relation_docs(self) -> bool:
        return False

    persist_column_docs = persist_relation_docs


class Variables:
    def __init__(self, context: "Context") -> None:
        self._context = context

    def has_var(self, var_name: str) -> bool:
        return var_name in self._context.overrides.get("vars", {}) or self._context.read("var", var_name) is not None

    def __call__(self, var_name: str, default: Any = base_names.REQUIRED) -> Any:
        context = self._context
        if self.has_var(var_name):
            overridden = context.overrides.get("vars", {})
            value = overridden[var_name] if var_name in overridden else context.read("var", var_name)[0]
            return context.render(value) if isinstance(value, str) else _copied(value)
        if default is base_names.REQUIRED and context.is_executing:
            raise base_names.unknown_variable(var_name, context.project.variables_for(context.node.package))
        return None if default is base_names.REQUIRED else default


def _copied(value: Any) -> Any:
    """Templates change the lists and maps that they are given."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _without_nones(described: Json) -> Json:
    """`model` leaves out the fields that are unset, where `graph` has `none`."""
    kept = {key: value for key, value in described.items() if value is not None}
    if "unique_id" in kept:
        kept["config"] = _without_nones(kept["config"])
        kept["columns"] = {name: _without_nones(column) for name, column in kept.get("columns", {}).items()}
    return kept


def _metadata_variables() -> dict[str, str]:
    prefix = "DBT_ENV_CUSTOM_ENV_"
    return {name.removeprefix(prefix): value for name, value in os.environ.items() if name.startswith(prefix)}


class _Noticed:
    """Tells when a template looks at some of an object's attributes."""

    def __init__(self, values: Mapping[str, Any], noticed: Mapping[str, Callable[[], Any]]) -> None:
        self._values, self._noticed = values, noticed

    def __getitem__(self, name: str) -> Any:
        return self._noticed[name]() if name in self._noticed else self._values[name]


class Context(dict[str, Any]):
    """Without `ask`, the project is being parsed, and `execute` is false."""

    def __init__(self, project: Project, node: Node, ask: Ask | None = None) -> None:
        super().__init__()
        self.project, self.node, self._ask = project, node, ask
        self.is_executing = ask is not None
        self.adapter = Adapter(self)
        self.reads: dict[tuple[Any, ...], Any] = {}
        self.asked: list[tuple[Json, str]] = []
        self.is_volatile = False  # it read the clock, or something else that no record covers
        self.calls: list[list[Any]] = []
        self.configs: list[Json] = []
        self.macros_called: list[str] = []  # not by other macros
        self._depth = 0
        self.headers: list[str] = []
        self.results: dict[Any, Fields] = {}
        self.warnings: list[Problem] = []
        self.overrides: Json = {}  # a unit test's
        self.adjust: Callable[[Relation, Any], Relation] = lambda relation, _event_time: relation
        self._bound: dict[tuple[str, str], Callable[..., Any] | None] = {}

    def read(self, *key: Any) -> Any:
        if key not in self.reads:
            self.reads[key] = fact(self.project, self.node, *key)
        return self.reads[key]

    def ask(self, what: str, **details: Any) -> Any:
        if self._ask is None:
            raise Stopped
        question = {"what": what, **details}
        answer = self._ask(question)
        self.asked.append((question, digest(answer)))
        return answer

    def render(self, text: Any) -> str:
        return templates.render(Code(str(text), self.node.place), self, not self.is_executing)

    def macro(self, package: str, name: str) -> Callable[..., Any] | None:
        if (package, name) not in self._bound:
            bound = self._bind(package, name)
            is_noted = bound is not None and not self.is_executing
            self._bound[package, name] = self._noted(f"macro.{package}.{name}", bound) if is_noted else bound
        return self._bound[package, name]

    def _noted(self, id: str, macro: Any) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            if self._depth == 0 and id not in self.macros_called:
                self.macros_called.append(id)
            self._depth += 1
            try:
                return macro(*arguments, **named)
            finally:
                self._depth -= 1

        return call

    def _bind(self, package: str, name: str) -> Callable[..., Any] | None:
        overridden = self.overrides.get("macros", {})
        for key in (f"{package}.{name}", name if package == "dbt" else None):
            if key in overridden:
                return lambda *_arguments, _key=key, **_named: overridden[_key]
        if package != "dbt":
            block = self.read("macro", package, name)
            return block and templates.bind_macro(templates.as_macro(block), name, self, not self.is_executing)
        if name in MACROS:
            return lambda *arguments, **named: self.dispatch(name, "dbt")(*arguments, **named)
        implemented = MACROS.get(name.partition("__")[2]) if name.startswith(_PREFIXES) else None
        return functools.partial(implemented, self) if implemented else None

    def unqualified(self, name: str) -> Callable[..., Any] | None:
        packages = (self.node.package.name, self.project.root.name, "dbt")
        return next(filter(None, (self.macro(package, name) for package in packages)), None)

    def dispatch(self, name: str, namespace: str | None) -> Callable[..., Any]:
        order = self.project.settings.dispatch.get(namespace or "") or [self.project.root.name, namespace or ""]
        for package in order if namespace else [""]:
            for prefix in _PREFIXES:
                if found := self.macro(package, prefix + name) if package else self.unqualified(prefix + name):
                    return found
        where = f" in {' or '.join(map(str, order))}" if namespace else ""
        raise Problem(f"there is no macro `duckdb__{name}` or `default__{name}`{where}")

    def call(self, name: str, *arguments: Any, **named: Any) -> Any:
        package, _, own = name.rpartition(".")
        macro = self.macro(package, own) if package else self.unqualified(own)
        if macro is None:
            known = [
                *MACROS,
                *(f"{p}.{n}" if package else n for p, names in self.project.macros.items() for n in names),
            ]
            raise Problem(f"there is no macro `{name}`", help=suggest(name, known))
        return macro(*arguments, **named)

    def _refer(self, call: list[Any]) -> Relation:
        if not all(isinstance(part, str) for part in call[:3] if part is not None) or call[2] is None:
            raise Problem("`ref` and `source` take names, as text")
        self.calls.append(call)
        return self.adjust(*self.read("ref", *call)) if self.is_executing else self.node.relation

    def _ref(self, *names: str, version: Any = None, v: Any = None) -> Relation:
        if len(names) not in (1, 2):
            raise Problem("`ref` takes a model's name, and before it perhaps a package's")
        return self._refer([None, names[0] if len(names) == 2 else None, names[-1], v if version is None else version])

    def _source(self, source_name: str, table_name: str) -> Relation:
        return self._refer([source_name, None, table_name, None])

    def _env_var(self, var: str, default: Any = None) -> Any:
        if var in self.overrides.get("env_vars", {}):
            return self.overrides["env_vars"][var]
        self.read("env", var)
        return base_names.env_var(self.project.files, var, default)

    def _volatile(self, value: Any) -> Any:
        self.is_volatile = True
        return value

    def _say(self, severity: Severity, message: Any) -> str:
        if self.is_executing:
            self.warnings.append(Problem(str(message).strip(), self.node.place, severity=severity))
        return ""

    def _exceptions(self) -> Any:
        def fail(msg: Any = "", *_arguments: Any, **_named: Any) -> None:
            raise Problem(str(msg).strip())

        raising = ("raise_compiler_error", "raise_database_error", "raise_not_implemented", "raise_fail_fast_error")
        return Fields(dict.fromkeys(raising, fail), warn=lambda msg, node=None: self._say("warning", msg))

    def _own_names(self) -> dict[str, Callable[[], Any]]:
        project, node = self.project, self.node
        flags = {"FULL_REFRESH": self.adapter.is_full_refresh}
        clock = {"datetime": lambda: self._volatile(base_names.modules()["datetime"])}
        return {
            "adapter": lambda: self.adapter,
            "api": lambda: SimpleNamespace(Relation=Relation, Column=Column),
            "builtins": lambda: Namespace(self._builtin, list),
            "config": lambda: Config(self),
            "context": lambda: Namespace(lambda name: None if self[name] is _MISSING else self[name], list),
            "database": lambda: node.relation.database,
            "dbt_metadata_envs": lambda: self._volatile(_metadata_variables()),
            "env_var": lambda: self._env_var,
            "exceptions": self._exceptions,
            "execute": lambda: self.is_executing,
            "flags": lambda: _Noticed(vars(base_names.CONSTANTS["flags"]), flags),
            "graph": lambda: self.read("graph").copy() if self.is_executing else {},
            "invocation_args_dict": lambda: {"which": "build", "vars": project.settings.given_variables},
            "invocation_id": lambda: self._volatile(project.invocation_id),
            "load_result": lambda: self.results.get,
            "log": lambda: lambda msg, info=False: self._say("note", msg) if info else "",
            "model": lambda: _without_nones(_copied(manifest.entry(project, node))),
            "modules": lambda: _Noticed(base_names.modules(), clock),
            "print": lambda: lambda msg: self._say("note", msg),
            "project_name": lambda: project.root.name,
            "ref": lambda: self._ref,
            "render": lambda: self.render,
            "run_started_at": lambda: self._volatile(project.started_at),
            "schema": lambda: node.relation.schema,
            "selected_resources": lambda: list(self.read("graph").copy()["nodes"]) if self.is_executing else [],
            "source": lambda: self._source,
            "target": lambda: _copied(project.settings.target),
            "this": lambda: node.relation,
            "var": lambda: Variables(self),
        }

    @functools.cached_property
    def _makers(self) -> dict[str, Callable[[], Any]]:
        return self._own_names()

    def _builtin(self, name: str) -> Any:
        return self._makers[name]() if name in self._makers else base_names.CONSTANTS.get(name)

    def _look_up(self, name: str) -> Any:
        if name in self.overrides.get("macros", {}):
            return self.macro("dbt", name)
        if (macro := self.unqualified(name)) is not None:
            return macro
        if name == "dbt" or name in self.project.packages:
            names = MACROS if name == "dbt" else self.project.macros.get(name, {})
            return Namespace(functools.partial(self.macro, name), lambda: self._volatile(names))
        return self._builtin(name) if name in self._makers or name in base_names.CONSTANTS else _MISSING

    def __contains__(self, name: object) -> bool:
        return self[str(name)] is not _MISSING

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, self._look_up(name))

    def __bool__(self) -> bool:
        return True
