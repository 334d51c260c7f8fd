"""What every template can name, in YAML files as in models."""

import datetime
import functools
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import yaml

from headwater.dbt.files import Files, Map, Sequence, parse_yaml, place_of
from headwater.dbt.problems import Place, Problem, suggest
from headwater.dbt.templates import JINJA_GLOBALS, Code, Returned, explained, has_jinja, render_native

DBT_VERSION = "1.11.0"
SECRET_PREFIX = "DBT_ENV_SECRET"
REQUIRED: Any = object()
_FLAGS_OFF = ("FULL_REFRESH", "EMPTY", "STORE_FAILURES", "FAIL_FAST", "WARN_ERROR", "DEBUG", "QUIET", "DEFER")


def _or_default(convert: Callable[..., Any], parameters: str = "value") -> Callable[..., Any]:
    """`parameters` has dbt's names for those of `convert`. Templates give `default` after the first."""
    first, *others = parameters.split()

    def attempt(*arguments: Any, **named: Any) -> Any:
        given = dict(zip([first, "default", *others], arguments, strict=False)) | named
        value, default = given.pop(first), given.pop("default", None)
        try:
            return convert(value, **given)
        except (ValueError, TypeError, Problem, yaml.YAMLError):
            return default

    return attempt


def _give_back(value: Any) -> None:
    raise Returned(value)


def _zip(*iterables: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*iterables, strict=False)
    except TypeError:
        return default


def _as_plain_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_plain_data(item) for item in value]
    return value if value is None or isinstance(value, int | float | datetime.date) else str(value)


def _to_yaml(value: Any, sort_keys: bool = False) -> str:
    return str(yaml.safe_dump(_as_plain_data(value), sort_keys=sort_keys))


def _try_or_compiler_error(message_if_exception: str, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return func(*args, **kwargs)
    except Exception:
        raise Problem(message_if_exception) from None


def _lower_all(values: Iterable[str]) -> set[str]:
    return {value.lower() for value in values}


def _diff_of_two_dicts(dict_a: dict[str, list[str]], dict_b: dict[str, list[str]]) -> dict[str, list[str]]:
    other = {key.lower(): _lower_all(values) for key, values in dict_b.items()}
    left = {key: [v for v in values if v.lower() not in other.get(key.lower(), ())] for key, values in dict_a.items()}
    return {key: values for key, values in left.items() if values}


def _public(module: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names if not name.startswith("_")}


@functools.cache
def modules() -> dict[str, dict[str, Any]]:
    import pytz

    return {
        "datetime": _public(datetime, ["date", "datetime", "time", "timedelta", "tzinfo"]),
        "re": _public(re, re.__all__),
        "itertools": _public(itertools, dir(itertools)),
        "pytz": _public(pytz, [*pytz.__all__, "UTC"]),
    }


CONSTANTS: dict[str, Any] = {
    **JINJA_GLOBALS,
    "dbt_version": DBT_VERSION,
    "return": _give_back,
    "fromjson": _or_default(json.loads, "string"),
    "tojson": _or_default(json.dumps, "value sort_keys"),
    "fromyaml": _or_default(lambda text: parse_yaml(text, "", is_data=True)),
    "toyaml": _or_default(_to_yaml, "value sort_keys"),
    "try_or_compiler_error": _try_or_compiler_error,
    "set": _or_default(set),
    "set_strict": set,
    "zip": _zip,
    "zip_strict": zip,
    "local_md5": lambda value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest(),
    "diff_of_two_dicts": _diff_of_two_dicts,
    "log": lambda *_arguments, **_named: "",
    "print": lambda *_arguments: "",
    "thread_id": "MainThread",
    "flags": SimpleNamespace(WHICH="build", **dict.fromkeys(_FLAGS_OFF, False)),
}


def env_var(files: Files, name: str, default: Any = None, *, may_be_secret: bool = False) -> Any:
    if name.startswith(SECRET_PREFIX) and not may_be_secret:
        raise Problem(f"the secret {name} may be read only in profiles.yml and packages.yml")
    value = files.variable(name)
    if value is None and default is None:
        raise Problem(f"the environment variable {name} is not set", help="set it, or give `env_var` a default")
    if value is not None and name.startswith(SECRET_PREFIX):
        files.secrets.add(value)
    return default if value is None else value


def unknown_variable(name: str, known: Iterable[str]) -> Problem:
    otherwise = "declare it under `vars:` in dbt_project.yml, or give it with --vars"
    return Problem(f"there is no variable `{name}`", help=suggest(name, known, otherwise))


def yaml_names(files: Files, variables: dict[str, Any], *, may_be_secret: bool = False, **more: Any) -> dict[str, Any]:
    def var(name: str, default: Any = REQUIRED) -> Any:
        if name not in variables and default is REQUIRED:
            raise unknown_variable(name, variables)
        return variables.get(name, default)

    environment = functools.partial(env_var, files, may_be_secret=may_be_secret)
    return {**CONSTANTS, "modules": _Modules(files), "var": var, "env_var": environment, **more}


class _Modules:
    def __init__(self, files: Files) -> None:
        self._files = files

    def __getitem__(self, name: str) -> dict[str, Any]:
        self._files.has_read_clock |= name == "datetime"
        return modules()[name]


def render_yaml(value: Any, names: Any, leaves: Callable[[str], bool], place: Place | None = None) -> Any:
    """Renders the text in a YAML value, in place, but for the keys that `leaves` accepts."""
    if isinstance(value, str) and has_jinja(value):
        at = Place(place.path, place.line) if place else Place()
        try:
            return render_native(Code(value, at), names)
        except Exception as error:
            raise explained(error, lambda _path: True, at) from None
    if isinstance(value, Map | Sequence):
        for key in list(value) if isinstance(value, Map) else range(len(value)):
            if not leaves(str(key).strip("+ ")):
                value[key] = render_yaml(value[key], names, leaves, place_of(value, key))
    return value
