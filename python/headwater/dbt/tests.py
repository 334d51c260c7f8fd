"""The queries of generic tests and of unit tests. Each returns the offending rows."""

import csv
import dataclasses
import io
import json
import re
from typing import Any

from headwater.dbt import statements, templates
from headwater.dbt.context import Context
from headwater.dbt.files import list_at, map_at, place_of
from headwater.dbt.nodes import Node
from headwater.dbt.problems import Json, Place, Problem, suggest, unsupported
from headwater.dbt.templates import Code
from headwater.dbt.values import Column, Relation, literal, quote

_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")


def _argument(context: Context, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _argument(context, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_argument(context, item) for item in value]
    if not isinstance(value, str):
        return value
    text = "{{ " + value + " }}" if _BARE_CALL.fullmatch(value) else value
    place = context.node.place
    return templates.render_native(Code(text, Place(place.path, place.line)), context, not context.is_executing)


def generic_sql(context: Context) -> str:
    test, subject = context.node.test, context.node.subject
    assert subject is not None
    given = {key: value if key == "column_name" else _argument(context, value) for key, value in test["kwargs"].items()}
    if subject.kind == "source":
        tested = context["source"](subject.source_name, subject.name)
    else:
        version = {} if subject.version is None else {"version": subject.version}
        tested = context["ref"](subject.name, **version)
    macro = ".".join(filter(None, [test["namespace"], "test_" + test["name"]]))
    return str(context.call(macro, model=context.call("get_where_subquery", tested), **given))


def _fixture(context: Context, written: Json) -> Any:
    """SQL, or a list of rows."""
    kind, rows = written.get("format", "dict"), written.get("rows")
    if name := written.get("fixture"):
        files, package = context.project.files, context.node.package
        paths = [path for folder in package.folders("test") for path in files.find(f"{folder}/fixtures", f".{kind}")]
        path = next((path for path in paths if path.endswith(f"/{name}.{kind}")), None)
        if path is None:
            raise Problem(f"there is no fixture {name}.{kind}", place_of(written, "fixture"))
        rows, context.is_volatile = files.text(path), True
    if kind == "csv":
        return [{key: value or None for key, value in row.items()} for row in csv.DictReader(io.StringIO(rows or ""))]
    return statements.split(rows)[-1] if kind == "sql" else list(rows or [])


def _value(value: Any) -> str:
    if value is None:
        return "null"
    return literal(json.dumps(value, default=str) if isinstance(value, bool | dict | list) else value)


def _rows_query(rows: list[Json], columns: list[Column], what: str, place: Place | None) -> str:
    known = [column.name.lower() for column in columns]
    for name in (str(name) for row in rows for name in row):
        if name.lower() not in known:
            raise Problem(f"{what} has no column `{name}`", place, help=suggest(name, known))
    selects = []
    for row in rows or [{}]:
        values = {str(name).lower(): value for name, value in row.items()}
        cells = [f"cast({_value(values.get(c.name.lower()))} as {c.dtype}) as {c.quoted}" for c in columns]
        selects.append(f"select {', '.join(cells)}")
    return " union all ".join(selects) + ("" if rows else " limit 0")


def unit_sql(context: Context, test: Node) -> str:
    """`context` is the tested model's."""
    model, entry = context.node, test.properties
    if model.code is None or model.is_python:
        raise unsupported("a unit test of what is no SQL model")
    overrides = map_at(entry, "overrides")
    context.overrides = {key: dict(map_at(overrides, key)) for key in ("macros", "vars", "env_vars")}
    context.overrides["macros"].setdefault("is_incremental", False)
    stand_ins: dict[Relation, str] = {}
    given = []
    for written in list_at(entry, "given"):
        relation = _argument(context, "{{ " + str(written.get("input")) + " }}")
        if not isinstance(relation, Relation):
            raise Problem("`input` must be a `ref`, a `source` or `this`", place_of(written, "input"))
        rows = _fixture(context, written)
        if not isinstance(rows, str):
            columns = context.adapter.get_columns_in_relation(relation)
            rows = _rows_query(rows, columns, str(relation.identifier), place_of(written, "input"))
        stand_ins[relation] = quote(f"given {len(given)} {relation.identifier}")
        given.append(f"{stand_ins[relation]} as ({rows}\n)")

    def stand_in(relation: Relation, _event_time: Any = None) -> Relation:
        if relation not in stand_ins:
            raise Problem(f"the unit test `{test.name}` gives no rows for {relation.identifier}", test.place)
        return dataclasses.replace(relation, external=stand_ins[relation], type=None)

    context.adjust = stand_in
    if model.relation in stand_ins:
        context["this"] = stand_in(model.relation)
    query = (statements.split(templates.render(model.code, context)) or [""])[-1]
    returned = (f"with {', '.join(given)} " if given else "") + f"select * from ({query}\n)"
    expected = _fixture(context, map_at(entry, "expect"))
    if not expected:
        return returned
    if isinstance(expected, str):
        columns = context.adapter.get_column_schema_from_query(expected)
    else:
        named = {str(name).lower() for row in expected for name in row}
        columns = [c for c in context.adapter.get_column_schema_from_query(returned) if c.name.lower() in named]
        expected = _rows_query(expected, columns, model.name, place_of(entry, "expect"))
    names = ", ".join(column.quoted for column in columns)
    return (
        f"with _returned as (select {names} from ({returned})), _expected as ({expected}\n) "
        "select 'expected' as row_is, * from (from _expected except all from _returned) union all "
        "select 'returned', * from (from _returned except all from _expected)"
    )
