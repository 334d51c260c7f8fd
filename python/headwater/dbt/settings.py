"""dbt_project.yml and profiles.yml."""

import os
import zoneinfo
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headwater.dbt.base_names import render_yaml, yaml_names
from headwater.dbt.files import Files, list_at, listed, map_at, parse_yaml, place_of
from headwater.dbt.problems import Json, Place, Problem, malformed, suggest, unsupported

HOOK_KEYS = ("pre-hook", "post-hook", "pre_hook", "post_hook")
_RENDERED_LATER = (*HOOK_KEYS, "on-run-start", "on-run-end", "vars", "query-comment")
_FOLDERS = {
    "model": ("model-paths", "models"),
    "seed": ("seed-paths", "seeds"),
    "snapshot": ("snapshot-paths", "snapshots"),
    "test": ("test-paths", "tests"),
    "macro": ("macro-paths", "macros"),
    "analysis": ("analysis-paths", "analyses"),
}
_PROFILE_PASSWORDS = ("password", "secret", "token", "secrets", "settings", "config_options", "filesystems", "plugins")


@dataclass
class Package:
    """The project itself, or one that it depends on."""

    name: str
    folder: str
    file: dict[Any, Any]

    def path(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.folder, relative))

    def own_path(self, path: str) -> str:
        """The reverse of `path`."""
        return path if self.folder == "." else os.path.relpath(path, self.folder)

    def folders(self, kind: str) -> list[str]:
        key, default = _FOLDERS[kind]
        return [self.path(str(folder)) for folder in listed(self.file.get(key, default))]

    def variables_for(self, package: str) -> dict[str, Any]:
        declared = map_at(self.file, "vars")
        scoped = declared.get(package)
        return {**declared, **(scoped if isinstance(scoped, dict) else {})}


@dataclass
class Settings:
    files: Files
    given_variables: dict[str, Any]
    project: Package
    target: Json
    output: dict[Any, Any]
    targets: list[str]
    is_default_target: bool
    dispatch: dict[str, list[str]] = field(default_factory=dict)

    def read_package(self, folder: str) -> Package:
        return _package(self.files, folder, yaml_names(self.files, self.given_variables, target=self.target))


def _package(files: Files, folder: str, names: Any) -> Package:
    path = os.path.normpath(os.path.join(folder, "dbt_project.yml"))
    file = render_yaml(files.yaml(path), names, _RENDERED_LATER.__contains__)
    if not isinstance(file.get("name"), str):
        raise malformed("dbt_project.yml has no `name`", Place(path, 1))
    return Package(file["name"], os.path.normpath(folder), file)


def _given_variables(opening: Json) -> dict[str, Any]:
    try:
        given = parse_yaml(opening["vars"], "", is_data=True) or {}
        if not isinstance(given, dict):
            raise Problem("it is no map")
        for assignment in opening["assignments"]:
            name, equals, value = assignment.partition("=")
            if not equals:
                raise Problem(f"`{assignment}` has no value")
            given[name] = parse_yaml(value, "") if value.isalnum() or value[1:].replace(".", "").isdigit() else value
        return dict(given)
    except Problem as problem:
        help = "write --vars '{name: value}', or --var name=value"
        raise Problem(f"the variables cannot be read: {problem}", help=help, is_usage=True) from None


def _profiles_path(files: Files, opening: Json) -> str:
    chosen = opening["profiles_folder"] or files.variable("DBT_PROFILES_DIR")
    folders = [chosen] if chosen else [opening["folder"], os.path.join(files.variable("HOME") or "", ".dbt")]
    for folder in folders:
        if files.exists(path := os.path.normpath(os.path.join(folder, "profiles.yml"))):
            return path
    help = "name its folder with --profiles-dir or DBT_PROFILES_DIR"
    raise malformed(f"there is no profiles.yml in {' or '.join(folders)}", None, help)


def _database(output: dict[Any, Any]) -> str:
    """DuckDB names a database after its file."""
    path = str(output.get("path") or ":memory:")
    return str(output.get("database") or ("memory" if path == ":memory:" else Path(path.split(":")[-1]).stem))


def read_settings(files: Files, opening: Json) -> Settings:
    variables = _given_variables(opening)
    names = yaml_names(files, variables, may_be_secret=True)

    def rendered(holder: dict[Any, Any], key: str) -> Any:
        return render_yaml(holder.get(key), names, lambda _key: False, place_of(holder, key))

    unrendered = files.yaml(os.path.normpath(os.path.join(opening["folder"], "dbt_project.yml")))
    name = files.variable("DBT_PROFILE") or rendered(unrendered, "profile")
    if name is None:
        raise malformed("dbt_project.yml names no `profile`", place_of(unrendered, "profile"), "add `profile: NAME`")
    path = _profiles_path(files, opening)
    profiles = files.yaml(path)
    if name not in profiles:
        at = place_of(unrendered, "profile")
        raise malformed(f"{path} has no profile `{name}`", at, suggest(str(name), profiles))
    profile = map_at(profiles, name)
    outputs = map_at(profile, "outputs")
    default = str(files.variable("DBT_TARGET") or rendered(profile, "target") or "default")
    chosen = opening["target"] if opening["target"] in outputs or opening["must_have_target"] else ""
    chosen = chosen or default
    if chosen in outputs and ("/" in chosen or chosen.startswith(".")):
        help = "use a name with no `/`, and no dot at its start"
        raise malformed(f"`{chosen}` cannot be a target's name", place_of(outputs, chosen), help)
    if chosen not in outputs:
        help = suggest(chosen, outputs, f"it has {', '.join(outputs) or 'none'}")
        message = f"the profile `{name}` has no target `{chosen}`"
        raise Problem(message, kind="project", help=help, is_usage=chosen != default)
    output = map_at(outputs, chosen)
    if (kind := rendered(output, "type")) != "duckdb":
        help = "add a target of `type: duckdb`, or read the project's lineage with `--dbt MANIFEST`"
        raise unsupported(f"the target `{chosen}`, whose type is {kind},", help)
    render_yaml(output, names, lambda _key: False)
    target = {key: value for key, value in output.items() if key not in (*_PROFILE_PASSWORDS, "attach")}
    target |= {"name": chosen, "target_name": chosen, "profile_name": name, "database": _database(output)}
    target = {"schema": "main", "threads": 1, "path": ":memory:", "external_root": "."} | target
    project = _package(files, opening["folder"], yaml_names(files, variables, target=target))
    settings = Settings(files, variables, project, target, output, list(outputs), chosen == default)
    for rule in list_at(project.file, "dispatch"):
        settings.dispatch[rule.get("macro_namespace")] = listed(rule.get("search_order"))
    return settings


def time_zone(settings: Settings) -> str:
    """DuckDB, and so dbt, takes the machine's."""
    chosen = {key.lower(): value for key, value in map_at(settings.output, "settings").items()}.get("timezone")
    settings.files.exists("/etc/localtime")
    local = settings.files.variable("TZ") or os.path.realpath("/etc/localtime")
    name = str(chosen or local.lstrip(":").rpartition("zoneinfo/")[2])
    try:
        return "UTC" if name.endswith("UTC") else zoneinfo.ZoneInfo(name).key
    except (ValueError, zoneinfo.ZoneInfoNotFoundError):
        if chosen:
            raise malformed(f"the profile's TimeZone `{chosen}` is unknown", None) from None
        return "UTC"
