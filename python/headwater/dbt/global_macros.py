"""The macros that dbt gives every project, for DuckDB. A project overrides one as it does in dbt."""

import datetime
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from headwater.dbt.problems import Json, Problem
from headwater.dbt.values import Column, Fields, Relation, Table, quote

if TYPE_CHECKING:
    from headwater.dbt.context import Context

MACROS: dict[str, Callable[..., Any]] = {}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _macro(function: _Function) -> _Function:
    """Its first argument is the context, and the others have dbt's names, since templates pass them by name."""
    MACROS[function.__name__.rstrip("_")] = function
    return function


def _spelling(name: str, parameters: str, text: str) -> None:
    def write(_c: "Context", *arguments: Any, **named: Any) -> str:
        values = dict(zip(parameters.split(), arguments, strict=False)) | named
        if missing := set(parameters.split()) - set(values):
            raise Problem(f"`{name}` needs its argument `{min(missing)}`")
        return text.format(**{key: str(value) for key, value in values.items()})

    MACROS[name] = write


# A line break ends any comment that the user's text ends with.
for _name, _parameters, _text in [
    ("any_value", "expression", "arbitrary({expression})"),
    ("array_append", "array new_element", "list_append({array}, {new_element})"),
    ("array_concat", "array_1 array_2", "list_concat({array_1}, {array_2})"),
    ("bool_or", "expression", "bool_or({expression})"),
    ("cast", "field type", " cast({field} as {type}) "),
    ("cast_bool_to_text", "field", " cast({field} as TEXT) "),
    ("current_timestamp", "", "now()"),
    ("current_timestamp_backcompat", "", "current_timestamp::timestamp"),
    ("current_timestamp_in_utc_backcompat", "", "current_timestamp::timestamp"),
    ("date", "year month day", "make_date({year}, {month}, {day})"),
    ("date_trunc", "datepart date", "date_trunc('{datepart}', {date})"),
    ("equals", "expr1 expr2", "({expr1} = {expr2})"),
    ("except", "", "\nexcept\n"),
    ("generate_series", "upper_bound", " select * from generate_series(1, {upper_bound}) as s(generated_number) "),
    ("get_empty_subquery_sql", "select_sql", "select * from ({select_sql}\n) limit 0"),
    ("get_true_sql", "", "TRUE"),
    ("hash", "field", "md5(cast({field} as TEXT))"),
    ("intersect", "", "\nintersect\n"),
    ("length", "expression", " length({expression}\n)"),
    ("position", "substring_text string_text", " position({substring_text} in {string_text}\n)"),
    ("replace", "field old_chars new_chars", " replace({field}, {old_chars}, {new_chars}\n) "),
    ("right", "string_text length_expression", " right({string_text}, {length_expression}\n)"),
    ("safe_cast", "field type", " cast({field} as {type}) "),
    ("snapshot_string_as_time", "timestamp", "'{timestamp}'::timestamp"),
    ("split_part", "string_text delimiter_text part_number", " split({string_text}, {delimiter_text})[{part_number}] "),
    ("string_literal", "value", "'{value}'"),
    ("type_bigint", "", "bigint"),
    ("type_boolean", "", "boolean"),
    ("type_float", "", "float"),
    ("type_int", "", "integer"),
    ("type_numeric", "", "numeric(28,6)"),
    ("type_string", "", "TEXT"),
    ("type_timestamp", "", "timestamp"),
    # Headwater keeps the table of an external model, so nothing needs registering.
    ("register_upstream_external_models", "", ""),
    ("test_not_null", "model column_name", "select * from {model} where {column_name} is null"),
    (
        "test_unique",
        "model column_name",
        "select {column_name}, count(*) as times from {model} "
        "where {column_name} is not null group by 1 having count(*) > 1",
    ),
    (
        "test_relationships",
        "model column_name to field",
        "select value from (select {column_name} as value from {model}) child "
        "anti join (select {field} as value from {to}) parent using (value) where value is not null",
    ),
]:
    _spelling(_name, _parameters, _text)


@_macro
def test_accepted_values(_c: "Context", model: Any, column_name: Any, values: Any, quote: Any = True) -> str:
    accepted = ", ".join(f"'{value}'" if quote else str(value) for value in values)
    counted = f"select {column_name} as value, count(*) as times from {model} group by 1"
    return f"select * from ({counted}) where value not in ({accepted})"


@_macro
def array_construct(_c: "Context", inputs: Any = (), data_type: Any = "integer") -> str:
    return f"[{', '.join(map(str, inputs))}]" if inputs else f"[]::{data_type}[]"


@_macro
def concat(_c: "Context", fields: Any) -> str:
    return " || ".join(map(str, fields))


@_macro
def escape_single_quotes(_c: "Context", expression: Any) -> str:
    return str(expression).replace("'", "''")


@_macro
def dateadd(_c: "Context", datepart: Any, interval: Any, from_date_or_timestamp: Any) -> str:
    step = {"quarter": "3 month", "week": "7 day"}.get(str(datepart).lower(), f"1 {datepart}")
    return f" ({from_date_or_timestamp} + interval {step} * cast({interval} as bigint))"


@_macro
def datediff(_c: "Context", first_date: Any, second_date: Any, datepart: Any) -> str:
    if datepart != "week":
        return f" (date_diff('{datepart}', {first_date}::timestamp, {second_date}::timestamp))"
    # dbt counts the weeks' boundaries, with Sunday as the first day, but going backward it adds one of its own.
    first, second = f"({first_date})::timestamp", f"({second_date})::timestamp"
    crosses = f"(dayofweek({first}) > dayofweek({second}))::integer"
    return f" (date_diff('day', {first}, {second}) // 7 + {crosses} - if({first} <= {second}, 0, 1))"


@_macro
def last_day(c: "Context", date: Any, datepart: Any) -> str:
    following = c.call("dateadd", datepart, 1, c.call("date_trunc", datepart, date))
    return f"cast({c.call('dateadd', 'day', -1, following)} as date)"


MACROS["default_last_day"] = last_day


@_macro
def listagg(
    _c: "Context", measure: Any, delimiter_text: Any = "','", order_by_clause: Any = None, limit_num: Any = None
) -> str:
    order = order_by_clause or ""
    if limit_num:
        return f"list_aggregate(list({measure} {order})[:{limit_num}], 'string_agg', {delimiter_text})"
    return f"string_agg({measure}, {delimiter_text} {order})"


@_macro
def get_powers_of_two(_c: "Context", upper_bound: Any) -> int:
    if upper_bound <= 0:
        raise Problem("the upper bound must be positive")
    return max((int(upper_bound) - 1).bit_length(), 1)


@_macro
def get_intervals_between(c: "Context", start_date: Any, end_date: Any, datepart: Any) -> Any:
    found = c.adapter.run(f"select {c.call('datediff', start_date, end_date, datepart)}")
    return found[0][0] if found else 1


@_macro
def date_spine(c: "Context", datepart: Any, start_date: Any, end_date: Any) -> str:
    steps = c.call("generate_series", c.call("get_intervals_between", start_date, end_date, datepart))
    moment = c.call("dateadd", datepart, "generated_number - 1", start_date)
    return f" select * from (select {moment} as date_{datepart} from ({steps})) where date_{datepart} <= {end_date}\n"


@_macro
def convert_datetime(_c: "Context", date_str: Any, date_fmt: str) -> datetime.datetime:
    return datetime.datetime.strptime(str(date_str), date_fmt)


@_macro
def dates_in_range(
    c: "Context", start_date_str: Any, end_date_str: Any = None, in_fmt: str = "%Y%m%d", out_fmt: Any = "%Y%m%d"
) -> list[Any]:
    first, last = (convert_datetime(c, each, in_fmt) for each in (start_date_str, end_date_str or start_date_str))
    if last < first:
        raise Problem(f"the range of dates starts at {first}, after its end")
    days = [first + datetime.timedelta(offset) for offset in range((last - first).days + 1)]
    return [day.strftime(out_fmt) if out_fmt else day for day in days]


@_macro
def snapshot_get_time(c: "Context") -> str:
    return f"{c.call('current_timestamp')}::timestamp"


@_macro
def snapshot_hash_arguments(_c: "Context", args: Any) -> str:
    return f"md5(concat({', chr(124), '.join(f'cast({each} as varchar)' for each in args)}))"


@_macro
def generate_schema_name(c: "Context", custom_schema_name: Any = None, node: Any = None) -> str:
    schema = str(c.project.settings.target["schema"])
    return schema if custom_schema_name is None else f"{schema}_{custom_schema_name.strip()}"


@_macro
def generate_schema_name_for_env(c: "Context", custom_schema_name: Any, node: Any) -> str:
    target = c.project.settings.target
    return str(custom_schema_name if target["name"] == "prod" and custom_schema_name is not None else target["schema"])


@_macro
def generate_alias_name(_c: "Context", custom_alias_name: Any = None, node: Any = None) -> str:
    version = "" if node.get("version") is None else f"_v{node['version']}".replace(".", "_")
    return str(custom_alias_name or node["name"] + version)


@_macro
def generate_database_name(c: "Context", custom_database_name: Any = None, node: Any = None) -> str:
    return str(custom_database_name or c.project.settings.target["database"])


@_macro
def is_incremental(c: "Context") -> bool:
    return c.adapter.continues() if c.node.config.get("materialized") == "incremental" else False


@_macro
def should_full_refresh(c: "Context") -> bool:
    return c.adapter.is_full_refresh()


@_macro
def should_store_failures(_c: "Context") -> bool:
    return False


@_macro
def get_where_subquery(c: "Context", relation: Any) -> Any:
    condition = c.node.config.get("where")
    return f"(select * from {relation} where {condition}\n) dbt_subquery" if condition else relation


@_macro
def run_query(c: "Context", sql: Any) -> Table | None:
    return c.adapter.run(str(sql))


@_macro
def statement(c: "Context", name: Any = None, *_flags: Any, caller: Callable[[], str], **_named: Any) -> str:
    if c.is_executing and (table := c.adapter.run(caller())) is not None:
        response = Fields(code="OK", rows_affected=len(table), _message="OK")
        c.results[name] = Fields(table=table, data=[row.values() for row in table], response=response)
    return ""


@_macro
def set_sql_header(c: "Context", _config: Any, caller: Callable[[], str]) -> str:
    c.headers.append(caller())
    return ""


@_macro
def load_relation(c: "Context", relation: Relation) -> Relation | None:
    return c.adapter.get_relation(relation.database, relation.schema, relation.identifier)


@_macro
def get_or_create_relation(c: "Context", database: Any, schema: Any, identifier: Any, type: Any) -> list[Any]:
    found = c.adapter.get_relation(database, schema, identifier)
    return [found is not None, found or Relation(database, schema, identifier, type)]


@_macro
def truncate_relation(c: "Context", relation: Relation) -> str:
    return c.adapter.truncate_relation(relation)


@_macro
def create_schema(c: "Context", relation: Relation) -> str:
    return c.adapter.create_schema(relation)


@_macro
def get_columns_in_relation(c: "Context", relation: Relation) -> list[Column]:
    return c.adapter.get_columns_in_relation(relation)


@_macro
def get_column_schema_from_query(c: "Context", select_sql: Any, select_sql_header: Any = None) -> list[Column]:
    return c.adapter.get_column_schema_from_query(select_sql)


@_macro
def get_columns_in_query(c: "Context", select_sql: Any) -> list[str]:
    return [column.name for column in c.adapter.get_column_schema_from_query(select_sql)]


@_macro
def get_quoted_csv(_c: "Context", column_names: Any) -> str:
    return ", ".join(map(quote, column_names))


@_macro
def make_temp_relation(_c: "Context", base_relation: Relation, suffix: str = "__dbt_tmp") -> Relation:
    return Relation(identifier=f"{base_relation.identifier}{suffix}")


@_macro
def create_table_as(_c: "Context", temporary: Any, relation: Any, compiled_code: Any, language: str = "sql") -> str:
    return f"create {'temp ' if temporary else ''}table {relation} as ({compiled_code}\n);"


@_macro
def get_create_table_as_sql(c: "Context", temporary: Any, relation: Any, sql: Any) -> Any:
    return c.call("create_table_as", temporary, relation, sql)


@_macro
def drop_relation(c: "Context", relation: Relation | None) -> str:
    return "" if relation is None else c.adapter.drop_relation(relation)


def _hook(transaction: bool) -> Callable[..., Json]:
    return lambda _c, sql, inside_transaction=transaction: {"sql": sql, "transaction": inside_transaction}


MACROS |= {
    "load_cached_relation": load_relation,
    "drop_relation_if_exists": drop_relation,
    "before_begin": _hook(False),
    "after_commit": _hook(False),
    "in_transaction": _hook(True),
    "make_hook_config": _hook(True),
}
