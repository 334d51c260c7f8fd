"""What the program asks for. The project is read once, when a request first needs it."""

import functools
import os
from pathlib import Path
from typing import Any

from headwater.dbt import artifacts, manifest
from headwater.dbt.context import Ask
from headwater.dbt.discovery import discover
from headwater.dbt.export import Exporter
from headwater.dbt.files import Files
from headwater.dbt.hooks import render_hooks, run_hook_contexts
from headwater.dbt.memo import Memo
from headwater.dbt.nodes import Project
from headwater.dbt.parsing import Parser
from headwater.dbt.problems import Json, Problem
from headwater.dbt.rendering import Renderer
from headwater.dbt.seeds import seed_columns
from headwater.dbt.settings import Settings, read_settings, time_zone
from headwater.dbt.values import Fields


class _Loaded:
    def __init__(self, settings: Settings, opening: Json) -> None:
        self.project: Project = discover(settings)
        self.memo = Memo(self.project)
        Parser(self.project, self.memo).parse()
        self.renderer = Renderer(self.project, self.memo, opening["uv"])
        self.exported = Exporter(self.project, self.renderer, opening["state_folder"]).export()
        self.by_id = {node.id: node for node in self.project.nodes if node.is_enabled}
        self.memo.save()


class Requests:
    def __init__(self, opening: Json, ask: Ask) -> None:
        self._opening, self._ask = opening, ask
        self.files = Files(Path(opening["root"]), opening["unsaved"])
        self.describe = self.files.describe
        # No answer outlasts the code that gave it.
        for module in sorted(Path(__file__).resolve().parent.glob("*.py")):
            self.files.exists(str(module))

    @functools.cached_property
    def _settings(self) -> Settings:
        return read_settings(self.files, self._opening)

    @functools.cached_property
    def _loaded(self) -> _Loaded:
        return _Loaded(self._settings, self._opening)

    def _to_keep(self, answer: Json) -> Json:
        # A Git revision's copy shares the working tree's .headwater through a link.
        is_passing = (
            self.files.unsaved or (self.files.root / ".headwater").is_symlink() or self._opening["state_folder"]
        )
        return answer | {
            "read": self.files.record(),
            "may_be_kept": not (is_passing or self.files.secrets or self.files.has_read_clock),
        }

    def _profile(self, _request: Json) -> Json:
        settings, root = self._settings, self._settings.project
        kinds = ("model", "seed", "snapshot", "test", "macro", "analysis")
        answer = {
            "name": root.name,
            "target": settings.target["name"],
            "targets": settings.targets,
            "is_default_target": settings.is_default_target,
            "timezone": time_zone(settings),
            "folders": [os.path.join(folder, "") for kind in kinds for folder in root.folders(kind)],
        }
        return self._to_keep(answer)

    def _project(self, _request: Json) -> Json:
        return self._to_keep(self._loaded.exported | {"rendered": self._loaded.memo.rendered})

    def _render(self, request: Json) -> Json:
        loaded = self._loaded
        if request["id"] not in loaded.by_id:
            raise Problem("the project changed while it was being read", kind="project", help="try again")
        result = loaded.renderer.render(loaded.by_id[request["id"]], self._ask)
        loaded.memo.save()
        return result

    def _hooks(self, request: Json) -> list[str]:
        project = self._loaded.project
        results = [
            Fields(result, node=manifest.entry(project, node))
            for node, result in artifacts.results_of(project, request["outcomes"])
        ]
        schemas = sorted({(each.node["database"], each.node["schema"]) for each in results if each.relation_name})
        found = []
        for context, texts in run_hook_contexts(project, request["when"], self._ask):
            context.update(results=results, database_schemas=schemas, schemas=sorted({name for _, name in schemas}))
            try:
                found += render_hooks(context, texts).statements
            except Exception as error:
                raise project.explained(error, context.node) from None
        return found

    def _seed(self, request: Json) -> list[tuple[str, str]]:
        return seed_columns(self.files.root, request["path"], request, [])

    def _artifacts(self, request: Json) -> None:
        artifacts.write_artifacts(self._loaded.project, request["command"], request["outcomes"], request["folder"])

    def answer(self, request: Json) -> Any:
        return getattr(self, "_" + request["method"])(request)
