"""`adapter`: what a template asks of the database. The program answers, from its analysis where it can."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from headwater.dbt import statements
from headwater.dbt.problems import Problem, unsupported
from headwater.dbt.values import Column, Fields, Relation, Table, literal, quote

if TYPE_CHECKING:
    from headwater.dbt.context import Context

_CATALOG_VIEW = re.compile(
    r"(?:(?:\"[^\"]+\"|\w+)\.)?\"?information_schema\"?\.\"?(tables|columns|views|schemata)\b\"?", re.IGNORECASE
)

# dbt has these, so a package that looks for one finds it.
_REFUSED = (
    *("add_query", "drop_schema", "rename_relation", "expand_target_column_types", "convert_type", "get_catalog"),
    *("cache_added", "cache_dropped", "cache_renamed", "location_exists", "store_relation", "submit_python_job"),
)


def _as_in_dbt(query: str, database: str) -> str:
    """Has information_schema show the lake under dbt's name for it, and nothing else."""
    views = sorted({view.lower() for view in _CATALOG_VIEW.findall(query)})
    if not views:
        return query
    definitions = []
    for view in views:
        catalog, schema = ("catalog_name", "schema_name") if view == "schemata" else ("table_catalog", "table_schema")
        definitions.append(
            f"{view} as (select * replace ({literal(database)} as {catalog}) from information_schema.{view} "
            f"where {catalog} = current_database() and {schema} <> '_headwater')"
        )
    named = _CATALOG_VIEW.sub(r"\1", query)
    return f"with {', '.join(definitions)} select * from ({named}\n)"


class Adapter:
    Relation, Column = Relation, Column

    def __init__(self, context: "Context") -> None:
        self._context = context
        self._target = context.project.settings.target
        self.config = Fields(
            project_name=context.project.root.name, quoting=context.project.root.file.get("quoting", {})
        )
        # Statements that would write are not run now, but kept for the node's transaction.
        self.writes: list[str] = []
        # Set while a hook is rendered that follows the write of this table.
        self.unwritten: str | None = None

    def __getattr__(self, name: str) -> Any:
        def refuse(*_arguments: Any, **_named: Any) -> None:
            if self._context.is_executing:
                raise unsupported(f"`adapter.{name}`")

        if name not in _REFUSED:
            raise AttributeError(name)
        return refuse

    def type(self) -> str:
        return "duckdb"

    def quote(self, identifier: Any) -> str:
        return quote(identifier)

    def quote_as_configured(self, identifier: Any, quote_key: str) -> str:
        return quote(identifier) if self.config.quoting.get(quote_key, True) else str(identifier)

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        return self._context.dispatch(macro_name, macro_namespace)

    def external_root(self) -> str:
        return str(self._target["external_root"])

    def is_motherduck(self) -> bool:
        return False

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "delete+insert", "merge", "microbatch"]

    def commit(self) -> str:
        return ""

    def continues(self) -> bool:
        return self._context.is_executing and bool(self._context.ask("continues"))

    def is_full_refresh(self) -> bool:
        return self._context.is_executing and bool(self._context.ask("full_refresh"))

    def _find(self, database: Any, schema: Any, identifier: Any) -> Any:
        if not self._context.is_executing:
            return None
        name = [str(part).strip('"') for part in (database or self._target["database"], schema or "main", identifier)]
        if tuple(part.lower() for part in name) in self._context.read("dropped"):
            return None
        return self._context.ask("relation", name=name)

    def get_relation(self, database: Any, schema: Any, identifier: Any) -> Relation | None:  # type: ignore[valid-type]
        found = self._find(database, schema, identifier)
        return Relation(database, schema, identifier, "view" if found["is_view"] else "table") if found else None

    def get_columns_in_relation(self, relation: Any) -> list[Any]:
        if not self._context.is_executing:
            return []
        if not isinstance(relation, Relation):
            raise Problem(f"`get_columns_in_relation` needs a relation, not `{relation}`", help="use `ref` or `source`")
        if relation.type == Relation.External:
            return self.get_column_schema_from_query(f"from {relation}")
        found = self._find(relation.database, relation.schema, relation.identifier)
        return [Column(*column) for column in found["columns"]] if found else []

    def get_missing_columns(self, from_relation: Any, to_relation: Any) -> list[Any]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [column for column in self.get_columns_in_relation(from_relation) if column.name not in present]

    def get_column_schema_from_query(self, sql: Any) -> list[Any]:
        if not self._context.is_executing:
            return []
        query = (statements.split(str(sql)) or [""])[-1]
        return [Column(*column) for column in self._context.ask("describe", sql=query)]

    def list_relations(self, database: Any, schema: Any) -> list[Any]:
        query = (
            f"select table_name, table_type from information_schema.tables where table_schema ilike {literal(schema)}"
        )
        rows = self.run(query + " order by 1") or Table([], [])
        return [Relation(database, schema, name, "view" if kind == "VIEW" else "table") for name, kind in rows]

    def list_relations_without_caching(self, schema_relation: Any) -> list[Any]:
        return self.list_relations(schema_relation.database, schema_relation.schema)

    def list_schemas(self, database: Any) -> list[str]:
        return [row[0] for row in self.run("select schema_name from information_schema.schemata order by 1") or []]

    def check_schema_exists(self, database: Any, schema: Any) -> bool:
        return str(schema).lower() in map(str.lower, self.list_schemas(database))

    def _write(self, statement: str) -> str:
        self.run(statement)
        return ""

    def create_schema(self, relation: Any) -> str:
        return self._write(f"create schema if not exists {quote(relation.schema)}")

    def drop_relation(self, relation: Any) -> str:
        return self._write(f"drop {'view' if relation.is_view else 'table'} if exists {relation.render()}")

    def truncate_relation(self, relation: Any) -> str:
        return self._write(f"delete from {relation.render()}")

    def execute(self, sql: Any, auto_begin: bool = False, fetch: bool = False) -> tuple[Fields, Table | None]:
        return Fields(code="OK"), self.run(str(sql))

    def run(self, sql: str) -> Table | None:
        """The rows of the last statement. None while the project is parsed."""
        if not self._context.is_executing:
            return None
        result = Table([], [])
        for statement in statements.split(sql):
            if not statements.is_query(statement):
                self.writes.append(statement)
                continue
            help = "Headwater renders a node and its hooks before it runs them: do this in SQL"
            if statements.sort_out(self.writes).statements:
                raise unsupported("a template's query after a statement that writes", help)
            if self.unwritten and statements.names_table(statement, self.unwritten):
                raise unsupported("`run_query` on a model's own rows in its post-hook", help)
            result = self._rows(_as_in_dbt(statement, self._target["database"]))
        return result

    def _rows(self, query: str) -> Table:
        """A template gets lists, structs and maps as JSON."""
        answer = self._context.ask("query", sql=query)
        nested = [kind.endswith("]") or kind.startswith(("STRUCT", "MAP")) for _, kind in answer["columns"]]
        if not any(nested) or not answer["rows"]:
            return Table.of(answer)
        cells = [f"to_json(#{at})" if is_nested else f"#{at}" for at, is_nested in enumerate(nested, 1)]
        rows = [
            [
                json.dumps(json.loads(text)) if is_nested and text else text
                for is_nested, text in zip(nested, row, strict=True)
            ]
            for row in self._context.ask("query", sql=f"select {', '.join(cells)} from ({query}\n)")["rows"]
        ]
        return Table.of(answer | {"rows": rows})
