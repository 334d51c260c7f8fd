"""A message's key and value as text. Bytes that only happen to be valid UTF-8 are not taken for it."""

from confluent_kafka import Message
from headwater.sdk import Error

from headwater_kafka.values import parse_json

# Schema Registry's serializers write a zero byte and the schema's id before the data.
_FRAME = 5
_INTEGER_SIZES = (2, 4, 8)


def place(message: Message) -> str:
    return f"the message at offset {message.offset()} of partition {message.partition()}"


def _schema_id(data: bytes) -> int:
    return int.from_bytes(data[1:_FRAME], "big") if len(data) >= _FRAME and data[0] == 0 else 0


def _is_json_object(data: bytes) -> bool:
    try:
        return data.startswith(b"{") and isinstance(parse_json(data), dict)
    except (ValueError, RecursionError):
        return False


def text(message: Message, part: str, data: bytes) -> str:
    """`part` is "key" or "value". JSON that Schema Registry framed comes without its frame."""
    schema = _schema_id(data)
    if schema and _is_json_object(data[_FRAME:]):
        data, schema = data[_FRAME:], 0
    is_number = part == "key" and len(data) in _INTEGER_SIZES
    try:
        if not data.startswith(b"\0") and not (is_number and len(data) > 2 and min(data) < ord("\t")):
            return data.decode()
        fault = "is binary, not text"
    except UnicodeDecodeError:
        fault = "is not UTF-8"
    help = f"declare the column as `{part}: BLOB`"
    if is_number:
        fault += ": it may be a binary integer, as Kafka's LongSerializer and IntegerSerializer write"
        help = f"set `key_format: integer`, or {help}"
    elif schema:
        fault = f"has Schema Registry's framing (schema id {schema}), and only JSON objects are read from that"
        help = f"for Avro or Protobuf, {help}, and decode it in a Python model"
    raise Error(f"the {part} of {place(message)} {fault}", help=help)


def integer_key(message: Message, data: bytes) -> int:
    if len(data) not in _INTEGER_SIZES:
        raise Error(
            f"the key of {place(message)} has {len(data)} bytes, so it is no binary integer",
            help="remove `key_format`, and for keys of several kinds declare the column as `key: BLOB`",
        )
    return int.from_bytes(data, "big", signed=True)
