"""Gives a seed's columns the types that dbt would."""

import contextlib
import csv
import datetime
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from headwater.dbt.configs import is_true
from headwater.dbt.problems import Json, Problem

_INTEGER_LIMITS = {"INTEGER": 2**31, "BIGINT": 2**63, "DECIMAL(38,0)": 10**38}
_NULLS = {"", *map("".join, itertools.product(*zip("null", "NULL", strict=True)))}
_ROWS_AT_ONCE = 4096
_DATE = r"(\d{4})-(\d\d?)-(\d\d?)"
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d(:\d\d(:\d\d(\.\d+)?)?)?(Z|[+-]\d\d(:?\d\d)?)?")


def _number_type(values: set[str]) -> str | None:
    numbers: list[int] | list[Decimal]
    try:
        numbers = list(map(int, values))
    except ValueError:
        try:
            numbers = list(map(Decimal, values))
        except InvalidOperation:
            return None
        if any(not number.is_finite() or number != number.to_integral_value() for number in numbers):
            return "DOUBLE"
    # dbt stops at INTEGER, and fails beyond it.
    largest = max(max(numbers, default=0), -min(numbers, default=0) - 1)
    return next((name for name, limit in _INTEGER_LIMITS.items() if largest < limit), "DOUBLE")


def _are_moments(pattern: str, values: set[str]) -> bool:
    """`strptime` takes twenty times as long."""
    parts_of = re.compile(pattern).fullmatch
    if not all(map(parts_of, values)):
        return False
    with contextlib.suppress(ValueError):
        return all(map(datetime.datetime.fromisoformat, values))
    with contextlib.suppress(ValueError):  # some have no leading zeros
        return all(datetime.datetime(*map(int, parts_of(value).groups())) for value in values)  # type: ignore
    return False


def infer_type(written: set[str]) -> str:
    values = set(map(str.strip, written)) - _NULLS
    if number := _number_type(values):
        return number
    if _are_moments(_DATE, values):
        return "DATE"
    if _are_moments(_DATE + r"\s+(\d\d?):(\d\d?):(\d\d?)", values) or all(map(_ISO_MOMENT.fullmatch, values)):
        return "TIMESTAMP"
    return "BOOLEAN" if all(value.lower() in ("true", "false") for value in values) else "VARCHAR"


def _distinct_values(rows: Any, width: int) -> list[set[str]]:
    """Of each column that a `csv.reader` has left to read."""

    def checked() -> Iterator[list[str]]:
        for row in rows:
            if len(row) > width:
                raise ValueError(f"line {rows.line_num} has {len(row)} values, and the header {width}")
            yield row

    seen: list[set[str]] = [set() for _ in range(width)]
    pending = checked()
    while batch := list(itertools.islice(pending, _ROWS_AT_ONCE)):
        for values, column in zip(seen, itertools.zip_longest(*batch, fillvalue=""), strict=False):
            values.update(column)
    return seen


def seed_columns(root: Path, path: str, config: Json) -> list[tuple[str, str]]:
    declared = config.get("column_types") or {}
    csv.field_size_limit(1 << 30)
    try:
        with open(root / path, encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter=config["delimiter"])
            header = next(rows, [])
            seen = _distinct_values(rows, len(header))
    except (OSError, ValueError, TypeError, csv.Error) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise Problem(f"{path} cannot be read: {cause}", kind="project") from None
    if not header or not all(name.strip() for name in header):
        raise Problem(f"the first line of {path} must name each column", kind="project")
    keeps_spaces = config.get("quote_columns") is None or is_true(config["quote_columns"])
    return [
        (name if keeps_spaces else name.strip(), declared.get(name) or infer_type(values))
        for name, values in zip(header, seen, strict=True)
    ]
