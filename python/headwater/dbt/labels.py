"""What dbt's selector methods see of a node, and selectors.yml."""

import json
import os
from typing import Any

from headwater.dbt import manifest
from headwater.dbt.files import list_at, listed, named_entries, place_of
from headwater.dbt.nodes import Node, Project
from headwater.dbt.problems import Json, Problem, unsupported


def _config_labels(prefix: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [label for key, item in value.items() for label in _config_labels(f"{prefix}.{key}", item)]
    return [f"{prefix}:{item}" for item in listed(value) if isinstance(item, str | int) and len(str(item)) < 100]


def source_labels(source: Node) -> list[str]:
    name, package = source.source_name, source.package.name
    return [f"source:{name}", f"source:{name}.{source.name}", f"source:{package}.{name}.{source.name}"]


class Labels:
    def __init__(self, project: Project, state_folder: str) -> None:
        self._project = project
        self._exposed: dict[Node, list[str]] = {}
        for exposure in project.exposures:
            for parent in exposure.parents:
                self._exposed.setdefault(parent, []).append(f"exposure:{exposure.name}")
        self._earlier = self._artifact(state_folder, "manifest.json") if state_folder else None
        self._results: dict[str, str] = {}
        if state_folder and os.path.exists(os.path.join(state_folder, "run_results.json")):
            results = self._artifact(state_folder, "run_results.json")["results"]
            self._results = {result["unique_id"]: result["status"] for result in results}

    def _artifact(self, folder: str, name: str) -> Json:
        try:
            return dict(json.loads(self._project.files.text(os.path.join(folder, name))))
        except (ValueError, TypeError):
            raise Problem(f"{folder}/{name} is not one of dbt's artifacts", is_usage=True) from None

    def _state(self, node: Node) -> list[str]:
        if self._earlier is None:
            return []
        section = {"source": "sources", "unit_test": "unit_tests"}.get(node.kind, "nodes")
        entries = self._earlier.get(section, {})
        id = node.id
        result = [f"result:{self._results[id]}"] if id in self._results else []
        if id not in entries:
            return ["state:new", "state:modified", *result]
        earlier, now = entries[id], manifest.entry(self._project, node)
        names = ("database", "schema", "alias", "pre-hook", "post-hook", "tags")
        changes = {
            "body": not node.test and node.kind != "unit_test" and earlier.get("checksum") != now.get("checksum"),
            "configs": any(
                earlier["config"].get(k, v) != v
                for k, v in now["config"].items()
                if k not in names and not isinstance(v, dict) and (k in node.config or v is None)
            ),
            "macros": self._macros_changed(earlier),
        }
        changed = [f"state:modified.{what}" for what, is_changed in changes.items() if is_changed]
        return ["state:old", *changed, "state:modified" if changed else "state:unmodified", *result]

    def _macros_changed(self, earlier: Json) -> bool:
        macros = (self._earlier or {}).get("macros", {})
        pending = list(earlier.get("depends_on", {}).get("macros", []))
        for id in pending:
            _, package, name = id.split(".", 2)
            if package in self._project.packages and id in macros:
                block = self._project.macros[package].get(name)
                if block is None or block.whole.text.strip() != macros[id]["macro_sql"].strip():
                    return True
                pending += [each for each in macros[id].get("depends_on", {}).get("macros", []) if each not in pending]
        return False

    def of(self, node: Node) -> list[str]:
        paths = [".".join(fqn[:end]) for fqn in (node.fqn, node.fqn[1:]) for end in range(1, len(fqn) + 1)]
        names = [*paths, node.name, node.id, *([f"{node.name}.v{node.version}"] * (node.version is not None))]
        labels = [
            f"resource_type:{node.kind}",
            f"package:{node.package.name}",
            f"file:{os.path.basename(node.place.path)}",
        ]
        labels += ["package:this"] * (node.package is self._project.root) + self._state(node)
        if node.kind == "source":
            return labels + source_labels(node) + self._exposed.get(node, [])
        labels += [*names, *(f"fqn:{name}" for name in names), *self._exposed.get(node, [])]
        labels += _config_labels("config", {key: value for key, value in node.config.items() if "hook" not in key})
        labels += [f"{key}:{node.config[key]}" for key in ("group", "access") if node.config.get(key)]
        if node.kind == "model":
            is_newer = node.version is not None and str(node.version) > str(node.properties.get("latest_version"))
            age = (
                "none" if node.version is None else "latest" if node.is_latest else "prerelease" if is_newer else "old"
            )
            labels.append(f"version:{age}")
        if node.kind == "unit_test":
            labels += ["test_type:unit", f"unit_test:{node.name}"]
        if node.kind == "test":
            labels += ["test_type:data", "test_type:generic" if node.test else "test_type:singular"]
            labels += [f"test_name:{node.test['name']}"] if node.test else []
        return list(dict.fromkeys(labels + [f"tag:{tag}" for tag in node.tags if node.kind.endswith("test")]))


def _selection(definition: Any, known: dict[str, Any], excluded: list[str] | None) -> list[str]:
    """A union of intersections. What it excludes goes to `excluded`, where that can be said."""
    if isinstance(definition, str):
        return definition.split()
    own = dict(definition)
    if "exclude" in own:
        if excluded is None:
            raise unsupported("an `exclude` inside another", "move it to the selector's top", place_of(definition))
        excluded += [term for each in own.pop("exclude") for term in _selection(each, known, None)]
    if not own:
        return []
    if "union" in own or "intersection" in own:
        parts = own.get("union") or own["intersection"]
        terms = [
            _selection(each, known, excluded if set(each) == {"exclude"} or "intersection" in own else None)
            for each in parts
        ]
        if "union" in own:
            return [term for each in terms for term in each]
        product = [""]
        for each in filter(None, terms):
            product = [f"{left},{right}".lstrip(",") for left in product for right in each]
        return product
    method, value = (own["method"], own.get("value")) if "method" in own else next(iter(own.items()))
    if method == "selector":
        return _selection(known[str(value)], known, excluded)
    if own.get("childrens_parents"):
        return [f"@{method}:{value}"]
    up = f"{own.get('parents_depth', '')}+" if own.get("parents") else ""
    down = f"+{own.get('children_depth', '')}" if own.get("children") else ""
    return [f"{up}{method}:{value}{down}"]


def selections(project: Project) -> Json:
    path = project.root.path("selectors.yml")
    file = project.files.yaml(path) if project.files.exists(path) else {}
    known = {entry["name"]: entry.get("definition") for entry in named_entries(file, "selectors")}
    found = {}
    for entry in list_at(file, "selectors"):
        excluded: list[str] = []
        try:
            included = _selection(known[entry["name"]], known, excluded)
            found[entry["name"]] = {
                "include": included,
                "exclude": excluded,
                "is_default": entry.get("default") is True,
            }
        except (Problem, KeyError, TypeError, ValueError, RecursionError) as error:
            message = f"the selector `{entry['name']}` cannot be used: {error}"
            severity: Any = "error" if entry.get("default") is True else "warning"
            project.problems.append(Problem(message, place_of(entry, "name"), kind="unsupported", severity=severity))
    return found
