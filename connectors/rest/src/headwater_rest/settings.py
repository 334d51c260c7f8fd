"""A source's options, checked. This needs no connection, and none of the libraries that are slow to import."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from headwater.sdk import Error, json_text

Json = dict[str, Any]

# Each kind of paging, with the keys that it needs and those that it may have.
_PAGINGS = {
    "none": ([], []),
    "link_header": ([], []),
    "next_url": (["path"], []),
    "cursor": (["path", "param"], ["has_more", "in_body"]),
    "header_cursor": (["header", "param"], []),
    "offset": (["limit"], ["param", "limit_param", "total", "has_more", "in_body"]),
    "page": ([], ["param", "first", "total_pages", "has_more", "in_body"]),
}
_KINDS = {"limit": int, "first": int, "in_body": bool, "params": dict, "fields": dict, "parent": dict, "body": dict}
_ENDPOINT_KEYS = ["method", "params", "body", "records", "paging", "fields", "parent"]
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
SINCE_FORMATS = ("iso", "date", "unix", "unix_ms")


def _checked(value: Any, what: str, needed: Collection[str], optional: Collection[str]) -> Json:
    if not isinstance(value, dict):
        raise Error(f"{what} is not a map")
    known = [*needed, *optional]
    for key, item in value.items():
        if key not in known:
            near = difflib.get_close_matches(key, known, 1)
            help = f"did you mean `{near[0]}`?" if near else f"it takes {', '.join(known)}"
            raise Error(f"{what} has an unknown key `{key}`", help=help)
        kind = _KINDS.get(key, str)
        if key != "paging" and type(item) is not kind:
            wanted = {int: "a whole number", bool: "true or false", dict: "a map", str: "text"}[kind]
            raise Error(f"`{key}` of {what} must be {wanted}")
    if missing := [key for key in needed if key not in value]:
        raise Error(f"{what} needs `{missing[0]}`")
    return value


def _paging(value: Any) -> Json:
    kinds = ", ".join(_PAGINGS)
    if value is None:
        # To guess would be to risk loading only the first page.
        raise Error("neither the source nor its connection says `paging`", help=f"add one of {kinds}")
    paging = value if isinstance(value, dict) else {"type": value}
    kind = str(paging.get("type"))
    if kind not in _PAGINGS:
        raise Error(f"`{kind}` is not a `type` of paging", help=f"write one of {kinds}")
    needed, optional = _PAGINGS[kind]
    if _checked(paging, f"`{kind}` paging", ["type", *needed], optional).get("limit", 1) < 1:
        raise Error("the `limit` of a page must be 1 or more")
    return paging


@dataclass(frozen=True)
class Endpoint:
    path: str
    method: str
    params: Json
    body: Json | None
    records: str | None
    paging: Json
    fields: dict[str, str]
    """A JSONPath in each record, by the name of the column that it fills."""
    parent: "Endpoint | None"

    @staticmethod
    def parse(options: Mapping[str, Any], default_paging: Any, what: str = "the source") -> "Endpoint":
        given = _checked(dict(options), what, ["path"], _ENDPOINT_KEYS)
        parent = Endpoint.parse(given["parent"], default_paging, "`parent`") if "parent" in given else None
        method = given.get("method", "POST" if "body" in given else "GET").upper()
        if method not in ("GET", "POST"):
            raise Error(f"`method` is `{method}`", help="write GET or POST")
        if parent and not parent.fields:
            raise Error("`parent` needs `fields`", help="name what its children take from it, as in `{order_id: id}`")
        paging = _paging(given.get("paging", default_paging))
        fields = {name: str(path) for name, path in given.get("fields", {}).items()}
        endpoint = Endpoint(
            given["path"],
            method,
            given.get("params", {}),
            given.get("body"),
            given.get("records"),
            paging,
            fields,
            parent,
        )
        for name in _PLACEHOLDER.findall(endpoint.path):
            if name not in endpoint.inherited():
                raise Error(f"`path` has `{{{name}}}`, which is not among the `fields` of a `parent`")
        return endpoint

    def inherited(self) -> list[str]:
        return [*self.parent.inherited(), *self.parent.fields] if self.parent else []

    def path_for(self, values: Json) -> str:
        def segment(match: re.Match[str]) -> str:
            value = values[match[1]]
            if value is None or isinstance(value, dict | list) or value in ("", ".", ".."):
                raise Error(f"a parent has {json_text(value)[:2000]} for `{match[1]}`, which cannot be part of a path")
            return quote(as_parameter(value), safe="")

        return _PLACEHOLDER.sub(segment, self.path)


def as_parameter(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def filled(template: Any, values: Json) -> Any:
    """`params` or `body`, with a parent's values in place of `{name}`."""
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    for name in _PLACEHOLDER.findall(template):
        if name in values and values[name] is None:
            raise Error(f"a parent has no value for `{name}`")
    if (whole := _PLACEHOLDER.fullmatch(template)) and isinstance(values.get(whole[1]), int):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda match: as_parameter(values.get(match[1], match[0])), template)


@dataclass(frozen=True)
class Since:
    """The parameter through which an API filters by a column."""

    column: str
    param: str
    format: str = "iso"
    in_body: bool = False

    @staticmethod
    def parse(value: Any) -> "Since":
        since = Since(**_checked(value, "`since`", ["column", "param"], ["format", "in_body"]))
        if since.format not in SINCE_FORMATS and "%" not in since.format:
            raise Error(
                f"`{since.format}` is not a `format`", help=f"write {', '.join(SINCE_FORMATS)}, or one for strftime"
            )
        return since
