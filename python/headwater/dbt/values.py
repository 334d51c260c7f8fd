"""The relations, columns and query results that templates handle."""

import dataclasses
import datetime
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from headwater.dbt.problems import Json

_PARTS = ("database", "schema", "identifier")


def quote(name: object) -> str:
    return '"' + str(name).replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


class Fields(dict[str, Any]):
    """A map whose keys Python code can read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _policy(**changes: bool) -> Fields:
    return Fields(dict.fromkeys(_PARTS, True) | changes)


@Mapping.register
@dataclass(frozen=True, eq=False)
class Relation:
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None
    quote_policy: Fields = field(default_factory=_policy)
    include_policy: Fields = field(default_factory=_policy)
    external: str | None = None  # stands for its name: a file, or a unit test's rows
    rows_wanted: str | None = None  # a condition, which `render` leaves out

    Table, View, CTE, External = "table", "view", "cte", "external"

    @classmethod
    def create(
        cls, database: Any = None, schema: Any = None, identifier: Any = None, type: Any = None, **more: Any
    ) -> "Relation":
        return cls(database, schema, identifier, type).incorporate(**more)

    def incorporate(self, path: Json | None = None, **changes: Any) -> "Relation":
        for policy in ("quote_policy", "include_policy"):
            changes[policy] = Fields(getattr(self, policy) | dict(changes.get(policy) or {}))
        known = {each.name for each in dataclasses.fields(self)}
        return dataclasses.replace(self, **{k: v for k, v in (changes | (path or {})).items() if k in known})

    def _with_policy(self, policy: str, *values: bool | None) -> "Relation":
        changed: Any = {part: value for part, value in zip(_PARTS, values, strict=True) if value is not None}
        return self.incorporate(**{policy: changed})

    def include(self, database: Any = None, schema: Any = None, identifier: Any = None) -> "Relation":
        return self._with_policy("include_policy", database, schema, identifier)

    def quote(self, database: Any = None, schema: Any = None, identifier: Any = None) -> "Relation":
        return self._with_policy("quote_policy", database, schema, identifier)

    def replace_path(self, **path: Any) -> "Relation":
        return self.incorporate(path)

    def without_identifier(self) -> "Relation":
        return self.incorporate({"identifier": None})

    def information_schema(self, view_name: str | None = None) -> str:
        return "information_schema" + (f".{view_name}" if view_name else "")

    def quoted(self, name: str) -> str:
        return quote(name)

    def matches(self, database: Any = None, schema: Any = None, identifier: Any = None) -> bool:
        pairs = zip((database, schema, identifier), self.key(), strict=True)
        return all(wanted is None or wanted.lower() == own for wanted, own in pairs)

    def key(self) -> tuple[str, ...]:
        return tuple(str(getattr(self, part) or "").strip('"').lower() for part in _PARTS)

    def render(self) -> str:
        shown = [part for part in _PARTS if self.include_policy[part] and getattr(self, part)]
        names = [(quote if self.quote_policy[part] else str)(getattr(self, part)) for part in shown]
        return self.external or ".".join(names)

    def __str__(self) -> str:
        return f"(select * from {self.render()} where {self.rows_wanted})" if self.rows_wanted else self.render()

    def __repr__(self) -> str:
        return f"<DuckDBRelation {self.render()}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and self.key() == other.key()

    def __hash__(self) -> int:
        return hash(self.key())

    # Packages tell a relation from text by `is mapping` and `get("metadata")`.
    def get(self, key: str, default: Any = None) -> Any:
        return {"type": "DuckDBRelation"} if key == "metadata" else getattr(self, key, default)

    def __getattr__(self, name: str) -> Any:
        if name in ("name", "table"):
            return self.identifier
        if name == "path":
            return Fields({part: getattr(self, part) for part in _PARTS})
        if name in ("is_table", "is_view", "is_cte", "is_materialized_view"):
            return self.type == name[3:]
        raise AttributeError(name)


@dataclass
class Column:
    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: Any = None
    numeric_scale: Any = None

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> "Column":
        sized = re.fullmatch(r"([^(]+)\((\d+)(?:, *(\d+))?\)", raw_data_type)
        if not sized:
            return cls(name, raw_data_type)
        size = int(sized[2])
        return cls(name, sized[1], None, size, int(sized[3])) if sized[3] else cls(name, sized[1], size)

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> "Column":
        return cls(name, cls.translate_type(label_or_dtype))

    @staticmethod
    def translate_type(dtype: str) -> str:
        return "TEXT" if dtype.upper() == "STRING" else dtype

    @staticmethod
    def string_type(size: int) -> str:
        return f"character varying({size})"

    @staticmethod
    def numeric_type(dtype: str, precision: Any, scale: Any) -> str:
        return dtype if None in (precision, scale) else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        return quote(self.column)

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        return (
            self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
            if self.is_numeric()
            else self.dtype
        )

    def _is(self, pattern: str) -> bool:
        return re.fullmatch(pattern, self.dtype, re.IGNORECASE) is not None

    def is_string(self) -> bool:
        return self._is("text|varchar|character( varying)?")

    def is_integer(self) -> bool:
        return self._is(r"u?(tinyint|smallint|integer|bigint)|hugeint|int[1248]?|short|long|signed")

    def is_float(self) -> bool:
        return self._is("real|double|float[48]?")

    def is_numeric(self) -> bool:
        # As in dbt, which is told DECIMAL(18,2) too, a type with a precision does not count.
        return self._is("numeric|decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_float() or self.is_numeric()

    def is_struct(self) -> bool:
        return self._is("struct.*")

    @property
    def fields(self) -> list["Column"]:
        """Of a struct."""
        inside = re.fullmatch(r"STRUCT\((.*)\)", self.dtype, re.IGNORECASE | re.DOTALL)
        members, depth = [""], 0
        for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", inside[1] if inside else "", re.DOTALL):
            depth += (token == "(") - (token == ")")
            members[-1:] = [members[-1], ""] if token == "," and depth == 0 else [members[-1] + token]
        named = (re.fullmatch(r'\s*(?:"((?:[^"]|"")*)"|(\S+)) (.+)', member, re.DOTALL) for member in members)
        return [Column(each[2] or each[1].replace('""', '"'), each[3]) for each in named if each]

    def flatten(self) -> list["Column"]:
        leaves = [leaf for member in self.fields for leaf in member.flatten()]
        return [Column(f"{self.name}.{leaf.name}", leaf.dtype) for leaf in leaves] or [self]

    def can_expand_to(self, other_column: "Column") -> bool:
        return self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()

    def string_size(self) -> int:
        return self.char_size or 256

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"


def _nulls_last(value: Any) -> tuple[bool, Any]:
    return value is None, value


class Cells:
    """A row, a column or a list of columns: indexed by position, and by name where it has names."""

    def __init__(self, values: list[Any], names: list[str], **of_a_column: Any) -> None:
        self._values, self._names = values, names
        vars(self).update(of_a_column)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.dict()[key]
        return tuple(self._values[key]) if isinstance(key, slice) else self._values[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __str__(self) -> str:
        return str(self.values())

    def get(self, key: str, default: Any = None) -> Any:
        return self.dict().get(key, default)

    def keys(self) -> tuple[str, ...]:
        return tuple(self._names)

    def values(self) -> tuple[Any, ...]:
        return tuple(self._values)

    def items(self) -> tuple[tuple[str, Any], ...]:
        return tuple(zip(self._names, self._values, strict=False))

    def values_distinct(self) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(self._values))

    def values_sorted(self) -> list[Any]:
        return sorted(self._values, key=_nulls_last)

    def values_without_nulls(self) -> tuple[Any, ...]:
        return tuple(value for value in self._values if value is not None)

    def dict(self) -> Json:
        return {name: value for name, value in self.items()}


def _moment(text: str) -> Any:
    whole = re.sub(r"\.(\d+)", lambda found: "." + found[1][:6].ljust(6, "0"), text)
    return datetime.datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?[+-]\d\d)$", r"\1:00", whole))


def _duration(text: str) -> datetime.timedelta:
    """A month has 30 days, as in DuckDB's Python client."""
    lengths = {"year": 360, "month": 30, "day": 1}
    days = sum(int(count) * lengths[unit] for count, unit in re.findall(r"(-?\d+) (year|month|day)", text))
    clock = re.search(r"(-?)(\d+):(\d+):([\d.]+)", text)
    seconds = int(clock[2]) * 3600 + int(clock[3]) * 60 + float(clock[4]) if clock else 0
    return datetime.timedelta(days, -seconds if clock and clock[1] else seconds)


def _reader(duckdb_type: str) -> Callable[[str], Any]:
    readers: dict[str, Callable[[str], Any]] = {
        r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": int,
        "FLOAT": lambda text: Decimal(repr(struct.unpack("f", struct.pack("f", float(text)))[0])),
        r"DOUBLE|DECIMAL\([\d, ]+\)": Decimal,
        "INTERVAL": _duration,
        "BOOLEAN": "true".__eq__,
        "DATE": datetime.date.fromisoformat,
        r"TIMESTAMP[\w ]*": _moment,
    }
    convert = next((reader for pattern, reader in readers.items() if re.fullmatch(pattern, duckdb_type)), str)

    def read(text: str) -> Any:
        try:
            return convert(text)
        except ValueError:
            return text  # infinity, or a year that Python has no date for

    return read


class Table:
    """The part of an agate table that templates use."""

    def __init__(self, names: list[str], rows: list[list[Any]]) -> None:
        self.column_names = tuple(names)
        self.rows = Cells([Cells(row, names) for row in rows], [])
        self.columns = Cells(
            [Cells([row[i] for row in rows], [], name=name, index=i) for i, name in enumerate(names)], names
        )

    @classmethod
    def of(cls, answer: Json) -> "Table":
        readers = [_reader(kind) for _, kind in answer["columns"]]
        rows = [
            [None if text is None else read(text) for read, text in zip(readers, row, strict=True)]
            for row in answer["rows"]
        ]
        names = [name for name, _ in answer["columns"]]
        counts = [names[:at].count(name) for at, name in enumerate(names)]
        return cls([f"{name}_{n + 1}" if n else name for name, n in zip(names, counts, strict=True)], rows)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index] if isinstance(index, int | slice) else self.columns[index]

    def __iter__(self) -> Iterator[Cells]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, key: str | list[str]) -> "Table":
        names = [key] if isinstance(key, str) else list(key)
        return Table(names, [[row[name] for name in names] for row in self.rows])

    def exclude(self, key: str | list[str]) -> "Table":
        return self.select([name for name in self.column_names if name not in ([key] if isinstance(key, str) else key)])

    def order_by(self, key: str | list[str], reverse: bool = False) -> "Table":
        keys = [[_nulls_last(value) for value in row] for row in self.select(key)]
        order = sorted(range(len(self)), key=keys.__getitem__, reverse=reverse)
        return Table(list(self.column_names), [list(self.rows[at]) for at in order])

    def distinct(self, key: str | list[str] | None = None) -> "Table":
        first: dict[tuple[Any, ...], list[Any]] = {}
        for values, row in zip(self if key is None else self.select(key), self, strict=True):
            first.setdefault(values.values(), list(row))
        return Table(list(self.column_names), list(first.values()))

    def limit(self, count: int) -> "Table":
        return Table(list(self.column_names), [list(row) for row in self.rows[:count]])

    def rename(self, column_names: Any = None, **_others: Any) -> "Table":
        names = column_names or self.column_names
        names = [names.get(name, name) for name in self.column_names] if isinstance(names, dict) else list(names)
        return Table(names, [list(row) for row in self.rows])

    def print_table(self, *_arguments: Any, **_named: Any) -> str:
        return ""
