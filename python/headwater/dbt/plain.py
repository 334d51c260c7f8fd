"""Recognizes the models that need no Jinja. src/project/dbt/plain.cpp renders the same ones."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from headwater.dbt.problems import Json
from headwater.dbt.templates import has_jinja

_TAG = re.compile(r"\{\{(.*?)\}\}|\{#(.*?)#\}|\{[{%#]", re.DOTALL)
_NAME = r"""\s*(?:'([^'"\\\s,]+)'|"([^'"\\\s,]+)")\s*"""
_CALL = re.compile(rf"ref\s*\({_NAME}\)|source\s*\({_NAME},{_NAME}\)", re.ASCII)
_CONSTANTS = {"true": True, "false": False, "none": None}


@dataclass
class Plain:
    calls: list[list[Any]] = field(default_factory=list)
    configs: list[Json] = field(default_factory=list)
    config_text: str = ""


class _JinjaConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def _config(text: str) -> Json | None:
    try:
        call = ast.parse(text, mode="eval").body
        if not isinstance(call, ast.Call) or call.args or getattr(call.func, "id", "") != "config":
            return None
        return {str(each.arg): ast.literal_eval(_JinjaConstants().visit(each.value)) for each in call.keywords}
    except (SyntaxError, ValueError):
        return None


def _call(text: str) -> list[Any] | None:
    found = _CALL.fullmatch(text)
    names = [name for name in found.groups() if name] if found else []
    return [names[0] if len(names) == 2 else None, None, names[-1], None] if names else None


def _may_be_commented(text: str, at: int) -> bool:
    return "--" in text[text.rfind("\n", 0, at) + 1 : at] or text.rfind("/*", 0, at) > text.rfind("*/", 0, at)


def read_plain(text: str) -> Plain | None:
    plain = Plain()
    for tag in _TAG.finditer(text):
        inside = tag[1] if tag[1] is not None else tag[2]
        if inside is None or inside.startswith("-") or inside.endswith("-"):
            return None
        if tag[1] is None:
            continue
        inside = inside.strip(" \t\r\n")
        if call := _call(inside):
            if _may_be_commented(text, tag.start()):
                return None
            plain.calls.append(call)
        elif inside.startswith("config") and not has_jinja(inside) and (config := _config(inside)) is not None:
            plain.configs.append(config)
            plain.config_text += inside
        else:
            return None
    return plain


def render_plain(text: str, relation_of: Callable[[list[Any]], str]) -> str:
    return _TAG.sub(lambda tag: relation_of(call) if (call := _call((tag[1] or "").strip())) else "", text)
