"""A dbt project, as far as it is known before any model is rendered."""

import datetime
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from headwater.dbt import configs
from headwater.dbt.files import Files, Frozen
from headwater.dbt.problems import Json, Place, Problem, suggest
from headwater.dbt.settings import Package, Settings
from headwater.dbt.templates import Block, Code, explained
from headwater.dbt.values import Relation

# By the class that stands for it in templates.
_LACKS = {
    "Namespace": "the package has no macro",
    "Adapter": "`adapter` has no",
    "Config": "`config` has no",
    "Relation": "a relation has no",
    "Column": "a column has no",
    "Table": "a query's result has no",
}


@dataclass(eq=False)
class Node:
    kind: str  # model, seed, snapshot, source, test, unit_test or operation
    package: Package
    name: str
    fqn: list[str]
    place: Place
    code: Code | None = None
    id: str = ""
    properties: dict[Any, Any] = field(default_factory=dict)  # its entry in a YAML file
    config: Json = field(default_factory=dict)
    written_config: Json = field(default_factory=dict)  # without the defaults
    relation: Relation = field(default_factory=Relation)
    calls: list[list[Any]] = field(default_factory=list)  # of `ref` and `source`, as `Project.resolve` takes them
    parents: list["Node"] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    version: Any = None
    is_latest: bool = True
    source_name: str = ""
    plain: str | None = None  # where the program renders it: its calls of `config`
    subject: "Node | None" = None  # of a test
    test: Json = field(default_factory=dict)  # of a generic test: its name, namespace and kwargs
    compiled: str | None = None
    macros_called: list[str] = field(default_factory=list)  # by its own text, while the project is parsed
    macros_used: list[str] = field(default_factory=list)  # when it is rendered, at any depth
    patch_path: str | None = None  # the file of `properties`, as `package://path`

    def __post_init__(self) -> None:
        self.id = self.id or f"{self.kind}.{self.package.name}.{self.name}"

    @property
    def is_enabled(self) -> bool:
        return configs.is_true(self.config.get("enabled", True))

    @property
    def is_python(self) -> bool:
        return self.kind == "model" and self.place.path.endswith(".py")

    @property
    def is_broken(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.config.get("tags", []))))


@dataclass
class Project:
    settings: Settings
    packages: dict[str, Package]
    macros: dict[str, dict[str, Block]] = field(default_factory=dict)  # by package and name
    materializations: set[str] = field(default_factory=set)
    docs: dict[str, dict[str, str]] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)  # disabled ones too
    exposures: list[Node] = field(default_factory=list)
    semantics: list[Node] = field(default_factory=list)  # groups, semantic models, metrics and saved queries
    problems: list[Problem] = field(default_factory=list)
    started_at: datetime.datetime = field(default_factory=lambda: datetime.datetime.now(datetime.timezone.utc))
    invocation_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    dropped: set[tuple[str, ...]] = field(default_factory=set)  # relations that their own hooks drop
    graph: Json | None = None  # made when a template first reads it
    graph_copy: Frozen | None = None
    _named: dict[tuple[str, ...], list[Node]] = field(default_factory=dict)

    @property
    def root(self) -> Package:
        return self.settings.project

    @property
    def files(self) -> Files:
        return self.settings.files

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        if node.kind in ("model", "seed", "snapshot", "source"):
            self._named.setdefault((node.source_name, node.name), []).append(node)

    def enabled(self, *kinds: str) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds and node.is_enabled]

    def is_own(self, path: str) -> bool:
        """Whether a file is the project's, and no package's."""
        others = [package.folder + "/" for package in self.packages.values() if package is not self.root]
        return not path.startswith(tuple(others))

    def explained(self, error: Exception, node: Node) -> Problem:
        problem = explained(error, self.is_own, node.place)
        if undefined := re.fullmatch(r"'(\w+)' is undefined|'.*' has no attribute '(\w+)'", str(problem)):
            known = [*self.packages, *(name for macros in self.macros.values() for name in macros)]
            problem.help = suggest(undefined[1] or undefined[2], known)
            if own := re.match(r"'headwater\.dbt\.\w+\.(\w+) object'", str(problem)):
                problem.args = (f"{_LACKS.get(own[1], 'this value has no')} `{undefined[2]}`",)
        if node.kind == "operation" and node.package is not self.root and not problem.help:
            problem.help = (
                f"some packages skip their hooks while their models are disabled: try `{node.package.name}: "
                "{+enabled: false}` under `models:` in dbt_project.yml"
            )
        return problem

    def variables_for(self, package: Package) -> dict[str, Any]:
        own, roots = package.variables_for(package.name), self.root.variables_for(package.name)
        return own | roots | self.settings.given_variables

    def configure(self, node: Node, *own: Json) -> None:
        """The project's word on a package's node counts for more than the node's own."""
        first = configs.project_layers(node.package.file, node.kind, node.fqn)
        last = () if node.package is self.root else configs.project_layers(self.root.file, node.kind, node.fqn)
        node.written_config = configs.combine(*first, *own, *last)
        node.config = configs.defaults(node.kind) | node.written_config

    def candidates(self, call: list[Any]) -> list[Node]:
        source, package, name, version = call
        return [
            node
            for node in self._named.get((source or "", name), [])
            if package in (None, node.package.name)
            and (node.is_latest if version is None else str(node.version) == str(version))
        ]

    def resolve(self, caller: Package, call: list[Any]) -> Node:
        """`call` is a source's name, a package, a name and a version. All but the name may be None."""
        found = self.candidates(call)
        enabled = [node for node in found if node.is_enabled]
        prefers_own = (self.root.file.get("flags") or {}).get("require_ref_searches_node_package_before_root")
        for package in (caller if prefers_own else self.root, self.root, caller, None):
            for node in enabled:
                if package in (None, node.package):
                    return node
        source, package, name, version = call
        written = ".".join(filter(None, [source or package, name])) + ("" if version is None else f" v{version}")
        if found:
            raise Problem(f"`{written}` is disabled", notes=[f"it is at {found[0].place}"])
        known = [".".join(filter(None, key)) for key in self._named if bool(key[0]) == bool(source)]
        raise Problem(
            f"there is no {'source' if source else 'model, seed or snapshot'} `{written}`", help=suggest(written, known)
        )
