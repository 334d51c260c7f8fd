"""Write a Headwater connector in Python: see docs/writing-a-connector.md."""

from headwater.sdk.connector import (
    Attempt,
    Capabilities,
    Companion,
    Connector,
    Cursor,
    Mode,
    Option,
    ReadRequest,
    ReadResult,
    Sink,
    Table,
    WriteRequest,
)
from headwater.sdk.records import field_of, json_text, parse_json, rows_from_records
from headwater.sdk.types import Column, arrow_schema, columns_of
from headwater.wire import Cancelled, Error, TransientError

__all__ = [
    "Attempt",
    "Cancelled",
    "Capabilities",
    "Column",
    "Companion",
    "Connector",
    "Cursor",
    "Error",
    "Mode",
    "Option",
    "ReadRequest",
    "ReadResult",
    "Sink",
    "Table",
    "TransientError",
    "WriteRequest",
    "arrow_schema",
    "columns_of",
    "field_of",
    "json_text",
    "parse_json",
    "rows_from_records",
]
