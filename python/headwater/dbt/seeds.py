"""Gives a seed's columns the types that dbt would."""

import contextlib
import csv
import datetime
import itertools
import json
import re
import string
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from headwater.dbt.configs import is_true
from headwater.dbt.problems import Json, Problem, malformed

Warn = Callable[[str, str], None]  # takes a message and its help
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


def _distinct_values(rows: Any, width: int, warn: Warn) -> list[set[str]]:
    """Of each column that a `csv.reader` has left to read."""
    short: list[str] = []

    def checked() -> Iterator[list[str]]:
        for row in rows:
            if len(row) != width and row:
                fault = f"line {rows.line_num} has {len(row)} value{'s' * (len(row) > 1)}, and the header {width}"
                if len(row) > width:
                    raise ValueError(fault)
                short[:] = short or [fault]
            yield row

    seen: list[set[str]] = [set() for _ in range(width)]
    pending = checked()
    while batch := list(itertools.islice(pending, _ROWS_AT_ONCE)):
        for values, column in zip(seen, itertools.zip_longest(*batch, fillvalue=""), strict=False):
            values.update(column)
    if short:
        warn(short[0], "give it every value, or remove it")
    return seen


def _column_names(header: list[str], warn: Warn) -> list[str]:
    """As in dbt, a column without a name gets the letter of its position, and a repeated name gets a number."""
    names: list[str] = []
    for at, written in enumerate(header):
        stem = written or string.ascii_lowercase[at % 26] * (at // 26 + 1)
        spellings = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        names.append(next(name for name in spellings if name not in names))
    if made_up := [name for name, written in zip(names, header, strict=True) if name != written]:
        warn(f"a column with no name of its own is called `{made_up[0]}`", "name each column in the first line")
    return names


def seed_columns(root: Path, path: str, config: Json, problems: list[Problem]) -> list[tuple[str, str]]:
    """Warnings go to `problems`. They are for what dbt may load all the same."""

    def warn(message: str, help: str) -> None:
        problems.append(Problem(f"in {path}, {message}", kind="project", severity="warning", help=help))

    declared = config.get("column_types") or {}
    csv.field_size_limit(1 << 30)
    delimiter_help = ""
    try:
        with open(root / path, encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter=config["delimiter"])
            header = next(rows, [])
            if len(header) == 1 and (other := re.search(r"[;|\t]", header[0])):
                delimiter_help = f"if {json.dumps(other[0])} separates its columns, make that the seed's `delimiter`"
            seen = _distinct_values(rows, len(header), warn)
            if isinstance(file.newlines, tuple) and not any(re.search("[\r\n]", "".join(each)) for each in seen):
                warn("some lines end as on Windows and some do not", "save it with one kind of line end")
    except UnicodeDecodeError:
        raise malformed(f"{path} cannot be read: it is not UTF-8", None, "save it as UTF-8, as dbt needs") from None
    except (OSError, ValueError, TypeError, csv.Error) as error:
        raise Problem(f"{path} cannot be read: {error}", kind="project", help=delimiter_help) from None
    if not header or any(name.isspace() for name in header):
        raise Problem(f"the first line of {path} must name each column", kind="project")
    if delimiter_help:
        warn("there is only one column", delimiter_help)
    keeps_spaces = config.get("quote_columns") is None or is_true(config["quote_columns"])
    return [
        (name if keeps_spaces else name.strip(), declared.get(name) or infer_type(values))
        for name, values in zip(_column_names(header, warn), seen, strict=True)
    ]
