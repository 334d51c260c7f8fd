"""Write a Headwater connector in Python: see docs/writing-a-connector.md."""

from headwater.sdk.connector import (
    Attempt,
    Capabilities,
    Connector,
    Cursor,
    Mode,
    Option,
    ReadRequest,
    ReadResult,
    Sink,
    WriteRequest,
)
from headwater.sdk.types import Column, arrow_schema, columns_of
from headwater.wire import Cancelled, Error, TransientError

__all__ = [
    "Attempt",
    "Cancelled",
    "Capabilities",
    "Column",
    "Connector",
    "Cursor",
    "Error",
    "Mode",
    "Option",
    "ReadRequest",
    "ReadResult",
    "Sink",
    "TransientError",
    "WriteRequest",
    "arrow_schema",
    "columns_of",
]
