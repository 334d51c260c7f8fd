"""Keeps what templates rendered, by all that they read."""

import contextlib
import json
import sqlite3
from collections.abc import Callable
from typing import Any

from headwater.dbt.context import Ask, Context, fact, fingerprint
from headwater.dbt.files import digest
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, Problem

# A late model is rendered without the lake and with it, and a project has a few targets.
_KEPT_FOR_A_NODE = 4


class Memo:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.rendered: list[str] = []  # the nodes for which Jinja ran
        settings = project.settings
        code = [project.files.stamps.get(path) for path in sorted(project.files.stamps) if path.endswith(".py")]
        self._shared = digest(
            code, settings.target, settings.dispatch, list(project.packages), project.root.file.get("quoting")
        )
        self._changed: dict[str, list[Json]] = {}
        self._path = project.files.root / ".headwater/dbt/rendered.sqlite"
        self._stored: dict[str, str] = {}
        with contextlib.suppress(sqlite3.Error, OSError), self._open() as store:
            self._stored = dict(store.execute("select key, attempts from renderings"))

    def _open(self) -> contextlib.closing[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        store = sqlite3.connect(self._path, timeout=2)
        store.execute("pragma synchronous = off")
        store.execute("create table if not exists renderings (key text primary key, attempts text)")
        return contextlib.closing(store)

    def save(self) -> None:
        rows = [(key, json.dumps(attempts)) for key, attempts in self._changed.items()]
        self._stored.update(rows)
        self._changed.clear()
        if rows and not self._project.files.unsaved:
            with contextlib.suppress(sqlite3.Error, OSError), self._open() as store, store:
                store.executemany("replace into renderings values (?, ?)", rows)

    def _holds(self, attempt: Json, node: Node, ask: Ask | None) -> bool:
        try:
            if any(fingerprint(fact(self._project, node, *key)) != was for key, was in attempt["reads"]):
                return False
            return all(ask is not None and digest(ask(question)) == was for question, was in attempt["asked"])
        except Problem:
            return False

    def get(self, phase: str, node: Node, own: Any, ask: Ask | None, work: Callable[[Context], Json]) -> Json:
        """`own` is all that `work` takes from the node. The result says whether it `is_volatile`."""
        key, basis = f"{phase} {node.id}", digest(self._shared, own)
        attempts = self._changed.get(key) or json.loads(self._stored.get(key, "[]"))
        for attempt in attempts:
            if attempt["basis"] == basis and self._holds(attempt, node, ask):
                return dict(attempt["result"])
        context = Context(self._project, node, ask)
        result = work(context) | {"is_volatile": context.is_volatile}
        self.rendered.append(node.id)
        result = json.loads(json.dumps(result, default=str))
        if not context.is_volatile:
            reads = [[key, fingerprint(value)] for key, value in context.reads.items()]
            attempt = {"basis": basis, "reads": reads, "asked": context.asked, "result": result}
            self._changed[key] = [attempt, *attempts][:_KEPT_FOR_A_NODE]
        return dict(result)
