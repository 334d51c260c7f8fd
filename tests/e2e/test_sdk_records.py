"""The SDK's way from JSON to rows."""

import duckdb
import pytest
from headwater.sdk import Column, Error, parse_json, rows_from_records


def value_of(type, text):
    rows = rows_from_records([parse_json(f'{{"A": {text}}}')], [Column("a", type)]).read_all()
    return duckdb.connect().execute("set timezone = 'UTC'").from_arrow(rows).project("a::varchar").fetchone()[0]


@pytest.mark.parametrize(
    ("type", "text", "value"),
    [
        ("BIGINT", "9007199254740993", "9007199254740993"),
        ("BIGINT", '"-12"', "-12"),
        ("UBIGINT", "1e19", "10000000000000000000"),
        ("DECIMAL(38,10)", "1234567890123456789012345678.0123456789", "1234567890123456789012345678.0123456789"),
        ("DOUBLE", "0.30000000000000004", "0.30000000000000004"),
        ("DOUBLE", "0.10000000000000001", "0.1"),
        ("FLOAT", "0.1", "0.1"),
        ("VARCHAR", '""', ""),
        ("VARCHAR", "1.10", "1.10"),
        ("JSON", '{"a": [1.10, "b"]}', '{"a":[1.10,"b"]}'),
        ("BOOLEAN", '"false"', "false"),
        ("DATE", '"2026-01-31T00:00:00+00:00"', "2026-01-31"),
        ("TIME", '"08:30"', "08:30:00"),
        ("TIMESTAMPTZ", '"2026-01-01T00:00:00.000001-05:30"', "2026-01-01 05:30:00.000001+00"),
        ("TIMESTAMPTZ", "86400.5", "1970-01-02 00:00:00.5+00"),
        ("TIMESTAMP_NS", '"1969-12-31 23:59:59.123456789Z"', "1969-12-31 23:59:59.123456789"),
        ("BLOB", '"AP8="', "\\x00\\xFF"),
        (
            "STRUCT(j JSON, m MAP(INTEGER, DATE))[]",
            '[{"j": 1, "m": {"1": null}}, null]',
            "[{'j': 1, 'm': {1=NULL}}, NULL]",
        ),
    ],
)
def test_a_value_arrives_exactly(type, text, value):
    assert value_of(type, text) == value


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("BIGINT", "1.5"),
        ("BIGINT", "true"),
        ("BIGINT", "9223372036854775808"),
        ("BIGINT", '""'),
        ("DECIMAL(4,2)", "1.239"),
        ("DECIMAL(4,2)", "100"),
        ("DOUBLE", "9007199254740993"),
        ("DOUBLE", "1e999"),
        ("FLOAT", "16777217"),
        ("BOOLEAN", "2"),
        ("DATE", '"2026-01-31T08:00:00"'),
        ("DATE", '"2026-02-30"'),
        ("TIMESTAMP", '"2026-01-01T00:00:00+01:00"'),
        ("TIMESTAMPTZ", '"2026-01-01T00:00:00.0000001Z"'),
        ("TIMESTAMPTZ", "1767225600000"),
        ("INTEGER[]", '"1"'),
    ],
)
def test_a_value_that_would_change_is_refused(type, text):
    with pytest.raises(Error, match="record 1 has .* in `a`"):
        value_of(type, text)
