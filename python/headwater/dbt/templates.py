"""Jinja as dbt sets it up, with a map from what is rendered back to the file."""

import ast
import bisect
import functools
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.sandbox import SandboxedEnvironment

from headwater.dbt.problems import Place, Problem

MARK = "headwater_mark"


class Returned(BaseException):
    """Carries the value of `return` out of a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Unknown(jinja2.ChainableUndefined):
    """While a project is parsed, what is not there yet can be called, indexed and added to."""

    __slots__ = ()

    def __call__(self, *_arguments: Any, **_named: Any) -> "Unknown":  # type: ignore[override]
        return self


def _as_literal(value: Any) -> Any:
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value


def _as_kind(kind: str, accepts: Callable[[Any], bool]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if not accepts(converted := _as_literal(value)):
            raise Problem(f"`{value}` is not {kind}")
        return converted

    return convert


def _unchanged(value: Any) -> Any:
    return value


@functools.cache
def _environment(is_parsing: bool, is_native: bool) -> SandboxedEnvironment:
    environment = SandboxedEnvironment(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=Unknown if is_parsing else jinja2.Undefined,
        optimized=False,
    )
    native = {
        "as_text": str,
        "as_native": _as_literal,
        "as_bool": _as_kind("true or false", lambda value: isinstance(value, bool)),
        "as_number": _as_kind("a number", lambda value: type(value) in (int, float)),
    }
    environment.filters.update(native if is_native else dict.fromkeys(native, _unchanged))
    environment.filters["is_list"] = lambda value: isinstance(value, list)
    return environment


JINJA_GLOBALS: Mapping[str, Any] = _environment(False, False).globals


@dataclass(frozen=True)
class Code:
    """Jinja that starts at a place. Where the place has no column, the text is not the file's own."""

    text: str
    place: Place


def has_jinja(text: str) -> bool:
    return re.search(r"\{[{%#]", text) is not None


def _source_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Of each piece of text and each `{{ }}`, in order."""
    at = opened = 0
    for _, kind, value in _environment(False, False).lex(text):
        start = text.find(value, at)
        at = start + len(value)
        if kind == "variable_begin":
            opened = start
        elif kind == "variable_end":
            yield opened, start + len(value.rstrip())
        elif kind == "data" and value:
            yield start, at


def _add_marks(body: list[nodes.Node], numbers: dict[int, int]) -> list[nodes.Node]:
    """Has each piece announce itself, where it goes straight to the output."""
    marked: list[nodes.Node] = []
    for statement in body:
        if isinstance(statement, nodes.Output):
            for piece in statement.nodes:
                call = nodes.Call(nodes.Name(MARK, "load"), [nodes.Const(numbers[id(piece)])], [], None, None)
                marked += [nodes.ExprStmt(call, lineno=piece.lineno), nodes.Output([piece], lineno=piece.lineno)]
            continue
        if isinstance(statement, nodes.If | nodes.For | nodes.With) and not getattr(statement, "recursive", False):
            for part in {"body", "elif_", "else_"} & set(statement.fields):
                setattr(statement, part, _add_marks(getattr(statement, part), numbers))
        marked.append(statement)
    return marked


@functools.cache
def _compiled(code: Code, form: str) -> tuple[Any, list[tuple[int, int]]]:
    """`form` is "text", "mapped", or "native", where a lone expression keeps its type."""
    environment = _environment(False, form == "native")
    ranges: list[tuple[int, int]] = []
    try:
        tree = environment.parse(code.text)
        if form == "mapped":
            pieces = [piece for output in tree.find_all(nodes.Output) for piece in output.nodes]
            ranges = list(_source_ranges(re.sub("\r\n?", "\n", code.text)))
            if len(ranges) == len(pieces):
                tree.body = _add_marks(tree.body, {id(piece): number for number, piece in enumerate(pieces)})
        elif form == "native" and len(tree.body) == 1 and isinstance(output := tree.body[0], nodes.Output):
            if len(output.nodes) == 1:
                tree.body = [nodes.Assign(nodes.Name("value", "store"), output.nodes[0], lineno=1)]
        tree.set_environment(environment)
        return environment.compile(tree, filename=code.place.path), ranges
    except jinja2.TemplateSyntaxError as error:
        raise Problem(f"this is not valid Jinja: {error.message}", _line_of(code, error.lineno)) from None


@functools.cache
def _template(code: Code, form: str, is_parsing: bool) -> jinja2.Template:
    environment = _environment(is_parsing, form == "native")
    template = jinja2.Template.from_code(environment, _compiled(code, form)[0], {})
    template.root_render_func.__globals__["headwater_code"] = code
    return template


def _line_of(code: Code, line: int) -> Place:
    return code.place if code.place.column is None else Place(code.place.path, code.place.line + line - 1)


def explained(error: Exception, is_own: Callable[[str], bool], fallback: Place) -> Problem:
    """Places an error at the innermost line that `is_own` accepts, and lists the others that it passed through."""
    places = [
        _line_of(
            frame.f_globals["headwater_code"], frame.f_globals["__jinja_template__"].get_corresponding_lineno(line)
        )
        for frame, line in traceback.walk_tb(error.__traceback__)
        if "headwater_code" in frame.f_globals
    ]
    if isinstance(error, Problem):
        problem = error
    elif isinstance(error, RecursionError):
        problem = Problem("macros call one another without end")
    else:
        problem = Problem(str(error) if isinstance(error, jinja2.TemplateError) else f"{type(error).__name__}: {error}")
    places = list(dict.fromkeys([*places, *([problem.place] if problem.place else [])]))
    own = [place for place in places if is_own(place.path)] or places or [fallback]
    problem.place = own[-1]
    at = places.index(own[-1]) if places else 0
    problem.notes += [f"called from {place}" for place in reversed(places[:at])]
    problem.notes += [f"in a macro at {place}" for place in places[at + 1 :]]
    return problem.with_traceback(None)


def _output(template: jinja2.Template, names: Any) -> Iterator[str]:
    # Not `Template.generate`, which replaces the frames that `explained` reads.
    return iter(template.root_render_func(template.new_context(names, shared=True)))


def render(code: Code, names: Any, is_parsing: bool = False) -> str:
    if not has_jinja(code.text):
        return code.text
    try:
        return "".join(_output(_template(code, "text", is_parsing), names))
    except Returned as returned:
        return str(returned.value)


def render_native(code: Code, names: Any, is_parsing: bool = False) -> Any:
    if not has_jinja(code.text):
        return code.text
    template = _template(code, "native", is_parsing)
    context = template.new_context(names, shared=True)
    text = "".join(template.root_render_func(context))
    value = context.vars.get("value", text) if not text else text
    return "" if isinstance(value, jinja2.Undefined) else value


@dataclass(frozen=True)
class Part:
    """Rendered text, and what it stands for."""

    text: str
    start: Place
    end: Place


def render_mapped(code: Code, names: Any) -> list[Part]:
    """`names` must let MARK be set."""
    ranges = _compiled(code, "mapped")[1]
    starts = [0, *(found.end() for found in re.finditer("\n", re.sub("\r\n?", "\n", code.text)))]

    def place(at: int) -> Place:
        line = bisect.bisect_right(starts, at) - 1
        column = at - starts[line] + (0 if line else code.place.column or 0)
        return Place(code.place.path, code.place.line + line, column) if code.place.column is not None else code.place

    marks = [-1]
    names[MARK] = marks.append
    parts = []
    for text in _output(_template(code, "mapped", False), names):
        start, end = ranges[marks[-1]] if marks[-1] >= 0 else (0, 0)
        # In a file with Windows line ends, only the part of a line is a true copy.
        lines = re.findall("[^\n]+|\n", text) if len(text) == end - start and "\r" in code.text else []
        for line in lines:
            parts.append(Part(line, place(start), place(start := start + len(line))))
        if not lines:
            parts.append(Part(text, place(start), place(end)))
    return parts


def bind_macro(code: Code, name: str, names: Any, is_parsing: bool) -> Callable[..., Any]:
    """`code` defines a macro called `it`, which is to see `names`."""
    template = _template(code, "text", is_parsing)
    context = template.new_context(names, shared=True)
    for _ in template.root_render_func(context):
        pass
    macro = context.vars["it"]
    macro.name = name

    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return macro(*arguments, **named)
        except Returned as returned:
            return returned.value

    return call


@dataclass(frozen=True)
class Block:
    kind: str
    name: str
    whole: Code
    body: Code


_TAG = re.compile(
    r"\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}"
    r"|\{%[-+]?\s*(end)?(macro|test|data_test|snapshot|docs|materialization)\b\s*(\w*).*?%\}",
    re.DOTALL,
)


def blocks_of(text: str, path: str) -> Iterator[Block]:
    """The macros, tests, snapshots and docs of a file, each compiled only when it is used."""

    def code(start: int, end: int) -> Code:
        return Code(
            text[start:end], Place(path, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start) - 1)
        )

    opening, depth = None, 0
    for tag in _TAG.finditer(text):
        if tag[2] is None or (opening and tag[2] != opening[2]):
            continue
        depth = max(depth + (-1 if tag[1] else 1), 0)
        if opening is None and not tag[1]:
            opening = tag
        elif opening and depth == 0:
            yield Block(opening[2], opening[3], code(opening.start(), tag.end()), code(opening.end(), tag.start()))
            opening = None
    if opening:
        place = code(opening.start(), 0).place
        raise Problem(f"this {opening[2]} has no `{{% end{opening[2]} %}}`", Place(path, place.line))


def as_macro(block: Block) -> Code:
    """Under another name, so that a macro which calls itself goes through `bind_macro` too."""
    text = re.sub(rf"{block.kind}\s+{block.name}", "macro it", block.whole.text, count=1)
    return Code(re.sub(rf"end{block.kind}(\s*[-+]?%\}})$", r"endmacro\1", text), block.whole.place)
