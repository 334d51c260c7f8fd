"""The statements that bring an incremental model's new rows into its table, for each strategy of dbt-duckdb."""

from typing import Any

from headwater.dbt import statements
from headwater.dbt.context import Context
from headwater.dbt.files import listed
from headwater.dbt.problems import Json, Problem, unsupported
from headwater.dbt.values import Relation, quote

NEW_ROWS = "_headwater_new_rows"  # as in src/project/rendering.hpp
_SOURCE, _DEST = "DBT_INTERNAL_SOURCE", "DBT_INTERNAL_DEST"
_MODES = {"by_name": "by name", "by_position": "by position"}


def _all_of(conditions: list[Any]) -> str:
    return " and ".join(f"({condition}\n)" for condition in conditions)


def _delete_and_insert(table: Relation, key: Any, predicates: list[Any]) -> list[str]:
    insert = f"insert into {table} by name from {NEW_ROWS}"
    if not key:
        return [insert]
    if isinstance(key, str):
        is_replaced = f"({key}) in (select ({key}) from {NEW_ROWS})"
        return [f"delete from {table} where {_all_of([is_replaced, *predicates])}", insert]
    same = [f"{NEW_ROWS}.{column} = DBT_INCREMENTAL_TARGET.{column}" for column in key]
    return [
        f"delete from {table} as DBT_INCREMENTAL_TARGET using {NEW_ROWS} where {_all_of(same + predicates)}",
        insert,
    ]


def _assignments(update: Json, columns: list[str]) -> str:
    chosen, left_out = listed(update.get("include")), [name.lower() for name in listed(update.get("exclude"))]
    if chosen and left_out:
        raise Problem("a merge takes the columns to update, or those to leave, and not both")
    computed = dict(update.get("set_expressions") or {})
    copied = chosen or [quote(column) for column in columns if column.lower() not in left_out]
    values = computed | {column: f"{_SOURCE}.{column}" for column in copied if column.strip("\"'") not in computed}
    return "update set " + ", ".join(f"{column} = {value}" for column, value in values.items())


def _action(clause: Json, columns: list[str]) -> str:
    action, mode = clause.get("action"), clause.get("mode")
    if action in ("update", "insert") and mode in _MODES:
        return f"{action} {_MODES[mode]}"
    if action == "update":
        own = {"set_expressions": clause.get("set_expressions")}
        return "update set *" if mode == "star" else _assignments(clause.get("update") or own, columns if mode else [])
    if action == "insert":
        given = clause.get("insert") or {}
        explicit = (
            f"insert ({', '.join(listed(given.get('columns')))}) values ({', '.join(listed(given.get('values')))})"
        )
        return "insert *" if mode == "star" else explicit
    if action == "error":
        return "error '" + str(clause.get("error_message") or "a merge clause refuses a row").replace("'", "''") + "'"
    if action not in ("delete", "do_nothing"):
        raise Problem(f"`{action}` is not an action of a merge clause")
    return str(action).replace("_", " ")


def _merge(table: Relation, config: Json, predicates: list[Any], columns: list[str]) -> list[str]:
    update = {
        "include": config.get("merge_update_columns"),
        "exclude": config.get("merge_exclude_columns"),
        "set_expressions": config.get("merge_update_set_expressions"),
    }
    matched = {"action": "update", "mode": "explicit" if any(update.values()) else "by_name", "update": update}
    clauses = {
        "when_matched": [matched | {"condition": config.get("merge_update_condition")}],
        "when_not_matched": [
            {"action": "insert", "mode": "by_name", "condition": config.get("merge_insert_condition")}
        ],
    } | dict(config.get("merge_clauses") or {})
    key = listed(config.get("merge_on_using_columns") or config.get("unique_key") or None)
    same = [f"{_SOURCE}.{column} = {_DEST}.{column}" for column in key] or ["false"]
    text = f"merge into {table} as {_DEST} using {NEW_ROWS} as {_SOURCE} on {_all_of(same + predicates)}"
    for when in ("when_matched", "when_not_matched"):
        for clause in clauses[when]:
            side = f" by {clause['by']}" if clause.get("by") else ""
            condition = f" and {_all_of(listed(clause['condition']))}" if clause.get("condition") else ""
            text += f"\n{when.replace('_', ' ')}{side}{condition} then {_action(clause, columns)}"
    return [text]


def _columns_written(context: Context, query: str) -> list[Any]:
    """Those of the query that the table has once it has followed `on_schema_change`."""
    columns = context.adapter.get_column_schema_from_query(query)
    if context.node.config.get("on_schema_change") != "ignore":
        return columns
    stored = {column.name.lower() for column in context.adapter.get_columns_in_relation(context.node.relation)}
    return [column for column in columns if column.name.lower() in stored]


def apply_incremental(context: Context, query: str) -> list[str]:
    config, table = context.node.config, context.node.relation
    strategy = config.get("incremental_strategy") or "default"
    predicates = listed(config.get("predicates") or config.get("incremental_predicates") or None)
    custom = context.unqualified(f"get_incremental_{strategy.replace('+', '_')}_sql")
    if custom is None and strategy not in ("default", "delete+insert", "append", "merge"):
        raise unsupported(f"the incremental strategy `{strategy}`", f"define the macro get_incremental_{strategy}_sql")
    if not context.adapter.continues():
        return []
    if custom is not None:
        arguments = {
            "target_relation": table,
            "temp_relation": Relation(identifier=NEW_ROWS),
            "unique_key": config.get("unique_key"),
            "dest_columns": _columns_written(context, query),
            "incremental_predicates": predicates or None,
        }
        return statements.split(str(custom(arguments)))
    if strategy == "merge":
        needs_columns = any(
            config.get(f"merge_{key}") for key in ("exclude_columns", "update_set_expressions", "clauses")
        )
        columns = [column.name for column in _columns_written(context, query)] if needs_columns else []
        return _merge(table, config, predicates, columns)
    return _delete_and_insert(table, None if strategy == "append" else config.get("unique_key"), predicates)
