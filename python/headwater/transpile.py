"""Translates a warehouse's SQL into DuckDB's with sqlglot, so that its lineage can be read.

Reads {"dialect": NAME, "queries": [SQL, ...]} from stdin, and writes one line for each query: {"sql": ...} or
{"error": ...}. The result is parsed and never run: it must read the same columns, and need not compute the same values.
"""

import json
import logging
import sys

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError


def column_names(query: exp.Expr) -> set[str]:
    return {column.name.lower() for column in query.find_all(exp.Column)}


def all_names(query: exp.Expr) -> set[str]:
    """Every word that may still stand for a column, since a translation can turn one into a field or an alias."""
    return {node.name.lower() for node in query.find_all(exp.Identifier, exp.Var, exp.Star)}


def simplify(node: exp.Expr) -> exp.Expr:
    """Drops what has no bearing on lineage and no spelling in DuckDB."""
    if isinstance(node, exp.Limit) and node.this:  # inside an aggregate
        inner: exp.Expr = node.this
        return inner
    if isinstance(node, exp.Identifier) and "-" in node.name:  # BigQuery needs no quotes for my-project.sales.orders
        node.set("quoted", True)
    # Snowflake's FLATTEN has columns of its own, which sqlglot's UNNEST does not.
    if (
        isinstance(node, exp.TableFromRows | exp.Lateral)
        and isinstance(node.this, exp.Explode)
        and not node.args.get("view")
    ):
        call = exp.Anonymous(this="flatten", expressions=[node.this.this])
        return exp.Table(this=call, alias=node.args.get("alias"))
    return node


def translate(text: str, dialect: str) -> str:
    query = sqlglot.parse_one(text, read=dialect)
    if not isinstance(query, exp.Query):
        raise ValueError("it is not one query")
    translated = query.transform(simplify).sql("duckdb", unsupported_level=ErrorLevel.IGNORE, comments=False)
    # sqlglot drops the arguments and clauses that DuckDB has no place for, and their columns' lineage with them.
    lost = column_names(query) - all_names(sqlglot.parse_one(translated, read="duckdb"))
    if lost:
        raise ValueError(f"its translation loses the column {min(lost)}")
    return translated


def answer(text: str, dialect: str) -> dict[str, str]:
    try:
        return {"sql": translate(text, dialect)}
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        return {"error": f"{first['description']} at line {first['line']}" if first.get("line") else str(error)}
    except Exception as error:  # sqlglot fails in many ways on SQL that it does not expect
        return {"error": str(error) or type(error).__name__}


def main() -> None:
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    request = json.load(sys.stdin)
    dialect = request["dialect"] if sqlglot.Dialect.get(request["dialect"]) else ""
    for text in request["queries"]:
        print(json.dumps(answer(text, dialect)), flush=True)


if __name__ == "__main__":
    main()
