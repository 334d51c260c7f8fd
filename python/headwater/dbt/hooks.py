"""Renders the hooks of a node, and of a run."""

import contextlib
import json
from typing import Any

from headwater.dbt import statements
from headwater.dbt.context import Ask, Context
from headwater.dbt.files import listed, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Place
from headwater.dbt.values import Relation


def _sql_of(hook: Any) -> str:
    if isinstance(hook, str) and hook.startswith('{"'):
        with contextlib.suppress(ValueError):
            hook = json.loads(hook)
    return str(hook.get("sql", "") if isinstance(hook, dict) else hook)


def hook_texts(node: Node, key: str) -> list[str]:
    return [_sql_of(hook) for hook in node.config.get(key, []) if hook]


def render_hooks(context: Context, texts: list[str]) -> statements.Sorted:
    """What they give, and before that whatever they would have run while they were rendered."""
    for text in texts:
        rendered = statements.split(context.render(text))
        context.adapter.writes += rendered
    result = statements.sort_out(context.adapter.writes)
    context.adapter.writes = []
    return result


def run_hook_contexts(project: Project, when: str, ask: Ask) -> list[tuple[Context, list[str]]]:
    """Those of packages come first."""
    found = []
    for package in sorted(project.packages.values(), key=lambda each: (each is project.root, each.name)):
        if texts := [_sql_of(hook) for hook in listed(package.file.get(when)) if hook]:
            at = place_of(package.file, when) or Place()
            node = Node(
                "operation", package, f"{package.name}-{when}", [package.name, "hooks"], Place(at.path, at.line)
            )
            node.relation = Relation(project.settings.target["database"], project.settings.target["schema"], node.name)
            found.append((Context(project, node, ask), texts))
    return found
