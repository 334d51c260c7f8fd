"""Gives a seed's columns the types that dbt would."""

import csv
import datetime
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path

from headwater.dbt.configs import is_true
from headwater.dbt.problems import Json, Problem

_INTEGER_LIMITS = {"INTEGER": 2**31, "BIGINT": 2**63, "DECIMAL(38,0)": 10**38}
_DATE = r"(\d{4})-(\d\d?)-(\d\d?)"
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d(:\d\d(:\d\d(\.\d+)?)?)?(Z|[+-]\d\d(:?\d\d)?)?")


def _number_type(values: set[str]) -> str | None:
    try:
        numbers = [Decimal(value) for value in values]
    except InvalidOperation:
        return None
    if any(not number.is_finite() or number != number.to_integral_value() for number in numbers):
        return "DOUBLE"
    # dbt stops at INTEGER, and fails beyond it.
    largest = max(max(numbers, default=0), -min(numbers, default=0) - 1)
    return next((name for name, limit in _INTEGER_LIMITS.items() if largest < limit), "DOUBLE")


def _has_format(pattern: str) -> Callable[[str], bool]:
    """`strptime` takes ten times as long."""
    parts_of = re.compile(pattern).fullmatch

    def matches(value: str) -> bool:
        parts = parts_of(value)
        try:
            return parts is not None and bool(datetime.datetime(*map(int, parts.groups())))  # type: ignore[arg-type]
        except ValueError:
            return False

    return matches


def infer_type(written: set[str]) -> str:
    values = {value.strip() for value in written if value.strip().lower() not in ("", "null")}
    kinds: list[tuple[str, Callable[[str], object]]] = [
        ("DATE", _has_format(_DATE)),
        ("TIMESTAMP", _has_format(_DATE + r"\s+(\d\d?):(\d\d?):(\d\d?)")),
        ("TIMESTAMP", _ISO_MOMENT.fullmatch),
        ("BOOLEAN", lambda value: value.lower() in ("true", "false")),
    ]
    return _number_type(values) or next((name for name, accepts in kinds if all(map(accepts, values))), "VARCHAR")


def seed_columns(root: Path, path: str, config: Json) -> list[tuple[str, str]]:
    declared = config.get("column_types") or {}
    csv.field_size_limit(1 << 30)
    try:
        with open(root / path, encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter=config["delimiter"])
            header = next(rows, [])
            seen: list[set[str]] = [set() for _ in header]
            for row in rows:
                if len(row) > len(header):
                    raise ValueError(f"line {rows.line_num} has {len(row)} values, and the header {len(header)}")
                for values, value in zip(seen, row, strict=False):
                    values.add(value)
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
