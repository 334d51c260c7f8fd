"""What a Python model is given, and what it may return."""

import datetime
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from headwater.sdk.staging import read_staged
from headwater.wire import Error, Json


class _NotRead(Error, KeyError):
    __str__ = Exception.__str__


class _Variables(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise _NotRead(f"`{name}` is not a variable of this model", help=f"add `# @vars {name}` at the top of the file")


def _batches(staged: Json) -> pa.RecordBatchReader:
    return read_staged(staged, lambda: None)


def _bounds(window: Json, timezone: str) -> dict[str, Any]:
    """In the window's own time zone, so that `.date()` is the window's day."""
    table = _batches(window).read_all()
    return {name: table[name].cast(pa.timestamp("us", timezone))[0].as_py() for name in table.column_names}


class Inputs(Mapping[str, pa.Table]):
    """The tables of `@reads`, by name in any case. Each is loaded when it is first used."""

    def __init__(
        self, staged: Mapping[str, Json], window: Json | None, timezone: str, variables: Json | None = None
    ) -> None:
        self._staged = staged
        self._tables: dict[str, pa.Table] = {}
        bounds = _bounds(window, timezone) if window else {}
        self.partition_start: datetime.datetime | None = bounds.get("partition_start")
        self.partition_end: datetime.datetime | None = bounds.get("partition_end")
        self.vars: Mapping[str, Any] = _Variables(_batches(variables).read_all().to_pylist()[0] if variables else {})

    def batches(self, name: str) -> pa.RecordBatchReader:
        """A table a batch at a time, for one that does not fit in memory."""
        return _batches(self._staged[self._declared(name)])

    def __getitem__(self, name: str) -> pa.Table:
        name = self._declared(name)
        if name not in self._tables:
            self._tables[name] = self.batches(name).read_all()
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._staged)

    def __len__(self) -> int:
        return len(self._staged)

    def _declared(self, name: str) -> str:
        for declared in self._staged:
            if declared.lower() in (name.lower(), f"main.{name.lower()}"):
                return declared
        raise _NotRead(f"`{name}` is not an input of this model", help=f"add `# @reads {name}` at the top of the file")


def to_arrow(result: Any) -> pa.Table | pa.RecordBatchReader:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if isinstance(result, pa.Table | pa.RecordBatchReader):
        return result
    if pandas and isinstance(result, pandas.DataFrame):
        # A named index, as `groupby` leaves, is data. An unnamed one only numbers the rows.
        named = [name for name in result.index.names if name is not None and name not in result.columns]
        return pa.Table.from_pandas(result.reset_index(level=named) if named else result, preserve_index=False)
    if polars and isinstance(result, polars.DataFrame | polars.LazyFrame):
        table: pa.Table = result.lazy().collect().to_arrow()
        return table
    if hasattr(result, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(result)
    what = "nothing" if result is None else f"a {type(result).__name__}"
    raise Error(f"`model` returned {what}", help="return an Arrow, pandas or Polars table")
