"""Renders a node, or a test, into all that Headwater needs to build it."""

import dataclasses
import re
from typing import Any

from headwater.dbt import manifest, python_models, statements, templates, writes
from headwater.dbt.context import Ask, Context
from headwater.dbt.hooks import hook_texts, render_hooks
from headwater.dbt.incremental import apply_incremental
from headwater.dbt.memo import Memo
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, unsupported
from headwater.dbt.snapshots import Snapshot
from headwater.dbt.tests import generic_sql, unit_sql
from headwater.dbt.values import Relation


def _in_window(relation: Relation, event_time: Any) -> Relation:
    condition = f"{event_time} >= $partition_start and {event_time} < $partition_end"
    return dataclasses.replace(relation, rows_wanted=condition) if event_time else relation


class Renderer:
    def __init__(self, project: Project, memo: Memo, uv: str) -> None:
        self._project, self._memo, self._uv = project, memo, uv

    def render(self, node: Node, ask: Ask) -> Json:
        """Raises a Problem at the user's line, and lets `Stopped` pass."""
        project = self._project
        try:
            if node.kind == "unit_test":
                model = node.parents[0]
                basis: list[Any] = [node.properties, manifest.entry(project, model)]
                result = self._memo.get(node.id, model, basis, ask, lambda context: self._unit_test(context, node))
            else:
                basis = [manifest.entry(project, node), vars(node.relation), node.code and node.code.place]
                result = self._memo.get("render", node, basis, ask, self._test if node.kind == "test" else self._node)
        except Exception as error:
            raise project.explained(error, node) from None
        node.compiled, node.macros_used = result.pop("compiled"), result.pop("macros_used")
        return result

    def _result(self, context: Context, parts: list[list[Any]], **more: Any) -> Json:
        warnings = [self._project.files.describe(warning) for warning in context.warnings]
        blank: Json = {"before": [], "apply": [], "after": [], "opaque": None, "macros": {}, "drops_itself": False}
        compiled = "".join(part[2] for part in parts)
        blank["macros_used"] = [".".join(key) for key, found in context.reads.items() if key[0] == "macro" and found]
        return blank | {"parts": parts, "warnings": warnings, "calls": context.calls, "compiled": compiled} | more

    def _unit_test(self, context: Context, test: Node) -> Json:
        return self._result(context, [[0, 0, unit_sql(context, test)]])

    def _test(self, context: Context) -> Json:
        node = context.node
        query = templates.render(node.code, context) if node.code else generic_sql(context)
        if statements.sort_out(context.adapter.writes).statements:
            raise unsupported("a statement that writes, in a test,")
        if node.config.get("limit") is not None:
            query = f"select * from ({(statements.split(query) or [''])[-1]}\n) limit {node.config['limit']}"
        return self._result(context, [[0, 0, query]])

    def _query(self, context: Context) -> list[list[Any]]:
        node, span = context.node, self._project.files.span
        if node.code is None:
            return []
        if node.is_python:
            return [[0, 0, python_models.run(context, self._uv)]]
        if writes.is_microbatch(node):
            context.adjust = _in_window
        parts = templates.render_mapped(node.code, context)
        context.adjust = lambda relation, _event_time: relation
        return [[start := span(part.start)[0], span(part.end)[0] - start, part.text] for part in parts]

    def _node(self, context: Context) -> Json:
        node, table = context.node, str(context.node.relation.identifier)
        kind = "table" if writes.is_opted_in(node) else node.config["materialized"]
        if writes.is_opted_in(node) or writes.is_microbatch(node):
            context.overrides = {"macros": {"is_incremental": False}}
        parts = self._query(context)
        query = "".join(part[2] for part in parts)
        context.update(sql=query, compiled_code=query)
        has_hooks = kind != "ephemeral"
        context.adapter.writes += [each for header in context.headers for each in statements.split(header)]
        headers = [node.config["sql_header"]] if node.config.get("sql_header") else []
        before = render_hooks(context, headers + hook_texts(node, "pre-hook") * has_hooks)
        apply: list[str] = []
        if node.kind == "snapshot":
            snapshot = Snapshot(context)
            opening, closing = snapshot.around_query()
            at = parts[0][0] if parts else 0
            parts, apply = [[at, 0, opening], *parts, [at, 0, closing]], snapshot.apply(query)
        elif kind == "incremental" and not writes.is_microbatch(node):
            apply = apply_incremental(context, query)
        context.adapter.unwritten = table
        after = render_hooks(context, hook_texts(node, "post-hook") * has_hooks)
        if kind == "external":
            after.statements.insert(0, writes.external_copy(context))
        changed = [
            each for each in after.statements if statements.changes_rows_of(each, table) or self._drops(each, table)
        ]
        opaque = "it is computed by Python code" if node.is_python else "a hook changes its rows" if changed else None
        return self._result(
            context,
            parts,
            before=before.statements,
            apply=apply,
            after=after.statements,
            opaque=opaque,
            macros=before.macros | after.macros,
            drops_itself=bool(changed) and self._drops(changed[-1], table),
            compiled=node.code.text if node.code and node.is_python else query,
        )

    @staticmethod
    def _drops(statement: str, table: str) -> bool:
        return re.match(r"drop\s+(table|view)", statement, re.IGNORECASE) is not None and statements.names_table(
            statement, table
        )
