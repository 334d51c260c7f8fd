"""The account of a project that src/project/dbt/nodes.cpp reads."""

import re
from pathlib import Path
from typing import Any

from headwater.dbt import properties, writes
from headwater.dbt.channel import Stopped
from headwater.dbt.files import digest, list_at, map_at, named_entries
from headwater.dbt.hooks import render_hooks, run_hook_contexts
from headwater.dbt.labels import Labels, selections, source_labels
from headwater.dbt.nodes import Node, Project
from headwater.dbt.parsing import BUILT, blaming
from headwater.dbt.problems import Json, Problem, unsupported
from headwater.dbt.rendering import Renderer
from headwater.dbt.seeds import seed_columns
from headwater.dbt.statements import split
from headwater.dbt.values import quote

_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}
_PLAIN_THRESHOLDS = ["count(*)", "!= 0", "!= 0"]


def not_yet(_question: Json) -> Any:
    raise Stopped


class LakeNames:
    """Which table of the lake each node is. A source that names a built relation is that relation."""

    def __init__(self, project: Project) -> None:
        self._database = str(project.settings.target["database"]).lower()
        built = project.enabled(*BUILT)
        self._builders = {node.relation: node for node in built}
        self._names = {node: self._natural(node) for node in built}
        taken = {(schema.lower(), table.lower()) for schema, table in self._names.values()}
        for source in project.enabled("source"):
            if source.relation.external:
                schema = source.source_name
                while (schema.lower(), source.name.lower()) in taken:
                    schema += "_source"
                self._names[source] = [schema, source.name]
                taken.add((schema.lower(), source.name.lower()))
            elif self._builders.setdefault(source.relation, source) is source:
                self._names[source] = self._natural(source)
                taken.add((self._names[source][0].lower(), self._names[source][1].lower()))

    def _natural(self, node: Node) -> list[str]:
        database, schema, table = (str(part).strip('"') for part in node.relation.path.values())
        return [schema if database.lower() == self._database else f"{database}_{schema}", table]

    def builder(self, node: Node) -> Node:
        return node if node in self._names else self._builders[node.relation]

    def of(self, node: Node) -> list[str]:
        return self._names[self.builder(node)]


class Exporter:
    def __init__(self, project: Project, renderer: Renderer, state_folder: str) -> None:
        self._project, self._renderer = project, renderer
        self._names = LakeNames(project)
        self._labels = Labels(project, state_folder)
        self._macros: dict[str, list[str]] = {}
        self._connections: dict[str, Json] = {}
        self._absent: set[Node] = set()
        self._read: dict[Node, str] = {}  # the SQL of those that are rendered, without comments

    def _body(self, node: Node) -> Json:
        if node.is_broken:
            return {}
        if (
            node.plain is not None
            and node.config["materialized"] in ("view", "table", "ephemeral")
            and "sql_header" not in node.config
        ):
            # The program reads this file again each time, so an edit of it does not make this answer stale.
            self._project.files.stamps[node.place.path] = None
            return {"plain": node.plain}
        late = {"late": digest(node.code.text.split() if node.code else "")}
        try:
            rendered = self._renderer.render(node, not_yet)
        except Stopped:
            return late
        except Problem as problem:
            node.problems.append(problem)
            return {}
        self._macros |= {name: [node.place.path, text] for name, text in rendered.pop("macros").items()}
        for call in rendered.pop("calls") if node.kind != "unit_test" else ():
            if (parent := self._project.resolve(node.package, call)) not in (node, *node.parents):
                node.parents.append(parent)
        self._read[node] = " ".join(split(node.compiled or "") + rendered["before"] + rendered["after"]).lower()
        if rendered["drops_itself"]:
            self._absent.add(node)
        return late if rendered["is_volatile"] else {"rendered": rendered}

    def _connection(self, source: Node) -> str:
        """The database that holds a source: the profile's own file, or one that it attaches."""
        settings, database = self._project.settings, str(source.relation.database)
        attached = {
            str(each.get("alias") or Path(str(each.get("path"))).stem): each
            for each in list_at(settings.output, "attach")
        }
        found = (
            settings.output if database.lower() == str(settings.target["database"]).lower() else attached.get(database)
        )
        if found is None:
            raise Problem(
                f"the profile attaches no database `{database}`", kind="project", help="add it under `attach:`"
            )
        path = str(found.get("path") or ":memory:")
        kind = (
            "duckdb"
            if found is settings.output
            else str(found.get("type") or map_at(found, "options").get("type") or "duckdb").lower()
        )
        if kind in ("postgres", "mysql"):
            pairs = dict(re.findall(r"(\w+)=(\S+)", path)) if "://" not in path else {"url": path}
            options = {
                {"dbname": "database", "db": "database", "passwd": "password"}.get(k, k): v for k, v in pairs.items()
            }
            self._project.files.secrets |= {options.get("password") or "".join(re.findall("://[^:]*:(.*)@", path))} - {
                ""
            }
        elif kind in ("duckdb", "sqlite") and not re.match(r"\w*:", path):
            options = {"path": settings.project.path(path)}
        else:
            help = "give it an `external_location`, or keep it in a DuckDB, SQLite, PostgreSQL or MySQL database"
            raise unsupported(f"a source in `{re.match(r'.*?:[a-z]*:?|.*', path)[0]}`", help)  # type: ignore[index]
        self._connections[f"dbt_{database}"] = {"connector": kind, **options}
        return f"dbt_{database}"

    def _source(self, node: Node) -> Json:
        if node.relation.external:
            parts = [[*self._project.files.span(node.place), f"select * from {node.relation}"]]
            blank: Json = {"before": [], "apply": [], "after": [], "opaque": None, "warnings": []}
            return {"write": {"strategy": "view"}, "rendered": blank | {"parts": parts}}
        connection = self._connection(node)
        is_sqlite = self._connections[connection]["connector"] == "sqlite"
        names = [str(part).strip('"') for part in (node.relation.schema, node.relation.identifier)]
        return {"source": {"connection": connection, "table": ".".join(map(quote, names[is_sqlite:]))}}

    @staticmethod
    def _freshness(source: Node) -> Json:
        rules, column = source.config.get("freshness") or {}, source.config.get("loaded_at_field")
        limit = next(
            (rule for key in ("error_after", "warn_after") if (rule := rules.get(key)) and rule.get("count")), None
        )
        if not limit or not column:
            return {}
        if not re.fullmatch(r"\w+|\"[^\"]+\"", column) or rules.get("filter"):
            problem = unsupported("freshness with a `filter`, or of an expression,", "name a column", source.place)
            problem.severity = "warning"
            source.problems.append(problem)
            return {}
        return {"freshness": [int(limit["count"]) * _SECONDS[limit["period"]], column.strip('"')]}

    def _needed(self, node: Node) -> list[Node]:
        """dbt never touches a source or an ephemeral model that only a comment names. It keeps the order behind it."""
        needed, pending = [], list(node.parents)
        for parent in pending:
            is_lazy = parent.kind == "source" or parent.relation.is_cte
            is_named = parent in node.parents and str(parent.relation.identifier).lower() in self._read.get(node, "")
            if not is_lazy or is_named or node not in self._read or self._names.builder(parent) is not parent:
                needed.append(parent)
            else:
                pending += [each for each in parent.parents if each not in pending]
        return needed

    def _common(self, node: Node, parents: list[Node]) -> Json:
        offset, length = self._project.files.span(node.place)
        tables = [self._names.builder(parent) for parent in parents]
        return {
            "id": node.id,
            "path": node.place.path,
            "offset": offset,
            "length": length,
            "after": [self._names.of(table) for table in tables if table not in self._absent and table is not node],
            "labels": self._labels.of(node),
            "problems": [self._project.files.describe(problem) for problem in node.problems],
        }

    def _table(self, node: Node) -> Json:
        item: Json = {"write": {"strategy": "table"}}
        with blaming(self._project, node):
            if node.kind == "source":
                item |= self._source(node) | self._freshness(node)
            else:
                item["write"] = writes.write_options(self._project, node)
                if node.kind == "seed":
                    typed = seed_columns(self._project.files.root, node.place.path, node.config, node.problems)
                    columns = [[name, kind, True] for name, kind in typed]
                    item["seed"] = {"columns": columns, "delimiter": node.config["delimiter"]}
                item |= self._body(node)
                if node.kind == "seed" and item.pop("late", None):
                    raise unsupported("a seed's hook that reads the database or the clock while it is rendered")
        return item

    def _described(self, node: Node, item: Json) -> Json:
        project = self._project
        columns = [column for column in named_entries(node.properties, "columns") if column.get("description")]
        item |= self._common(node, self._needed(node)) | {
            "name": self._names.of(node),
            "description": properties.description(project, node, node.properties),
            "docs": {column["name"]: properties.description(project, node, column) for column in columns},
            "tags": node.tags,
            "comes_with_readers": node.kind == "source" or node.config["materialized"] == "ephemeral",
        }
        files = [parent for parent in node.parents if parent.kind == "source" and parent in self._absent]
        item["labels"] += [label for source in files for label in source_labels(source)]
        return item

    def _test(self, node: Node) -> Json:
        config, is_unit = node.config, node.kind == "unit_test"
        body = self._body(node)
        subject = node.parents[0] if is_unit else node.subject
        severity = str(config.get("severity", "error")).lower()
        limits = [
            str(config.get(key)) for key in ("fail_calc", "warn_if", "warn_if" if severity == "warn" else "error_if")
        ]
        parents = [*node.parents[0].parents, *node.parents] if is_unit else node.parents
        return (
            body
            | self._common(node, parents)
            | {
                "name": node.name,
                "severity": severity,
                "is_unit": is_unit,
                "owner": self._names.of(subject) if subject and subject not in self._absent else None,
                "thresholds": None if is_unit or limits == _PLAIN_THRESHOLDS else limits,
            }
        )

    def _run_hooks(self) -> list[str]:
        """Takes the macros that they create, and returns those that have more to do."""
        busy: list[str] = []
        for when in ("on-run-start", "on-run-end"):
            for context, texts in run_hook_contexts(self._project, when, not_yet):
                if when == "on-run-end":
                    busy.append(when)
                    continue
                for text in texts:
                    try:
                        found = render_hooks(context, [text])
                    except Stopped:
                        busy.append(when)
                        continue
                    except Exception as error:
                        raise self._project.explained(error, context.node) from None
                    self._macros |= {name: [context.node.place.path, sql] for name, sql in found.macros.items()}
                    busy += [when] * bool(found.statements)
        return busy

    def _sources_in_use(self, tests: list[Node]) -> list[Node]:
        """A file is read where a model names it, so it is a table only for the sake of its tests and its freshness."""
        tested = {parent for test in tests for parent in test.parents}
        read = {parent for node in self._project.enabled(*BUILT) for parent in self._needed(node)}
        sources = self._project.enabled("source")
        watched = tested | {
            each for each in sources if each.config.get("freshness") and each.config.get("loaded_at_field")
        }
        used = {
            self._names.builder(each)
            for each in sources
            if each in watched or (each in read and not each.relation.external)
        }
        self._absent |= {each for each in sources if self._names.builder(each) is each and each not in used}
        return [each for each in sources if each in used]

    def export(self) -> Json:
        project = self._project
        run_hooks = self._run_hooks()
        # Those with hooks go first, so that the others know which tables are dropped again.
        built = sorted(project.enabled(*BUILT), key=lambda node: not node.config.get("post-hook"))
        items = {}
        for node in built:
            items[node] = self._table(node)
            if node in self._absent:
                project.dropped.add(node.relation.key())
        tests = project.enabled("test", "unit_test")
        items |= {source: self._table(source) for source in self._sources_in_use(tests)}
        nodes = {node: self._described(node, item) for node, item in items.items() if node not in self._absent}
        for source in project.enabled("source"):
            if (builder := self._names.builder(source)) is not source and builder in nodes:
                nodes[builder]["labels"] += source_labels(source)
                nodes[builder] |= self._freshness(source)
        named = [node for node in project.enabled(*BUILT, "source") if not node.relation.external]
        target = project.settings.target
        return {
            "nodes": list(nodes.values()),
            "tests": [self._test(test) for test in tests],
            "macros": list(self._macros.values()),
            "connections": self._connections,
            "run_hooks": run_hooks,
            "selections": selections(project),
            "problems": [project.files.describe(problem) for problem in project.problems],
            "databases": sorted({node.relation.key()[0] for node in named} | {target["database"]}),
            "schemas": sorted({node.relation.key()[1] for node in named} | {target["schema"], "main"}),
            "moved": [
                [node.relation.key(), self._names.of(node)]
                for node in named
                if self._names.of(node)[0] != node.relation.schema
            ],
            "references": self._references(),
        }

    def _references(self) -> Json:
        project, found = self._project, {}
        for node in project.enabled(*BUILT, "source"):
            if node.is_latest and (node.kind != "source" or node.relation.external or node not in self._absent):
                chosen = project.resolve(project.root, [node.source_name, None, node.name, None])
                call = f"source {node.source_name} {node.name}" if node.source_name else f"ref {node.name}"
                found[call] = [str(chosen.relation), self._names.of(chosen)]
        return found
