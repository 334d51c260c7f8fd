"""What a continuous model may use. Each case runs on Flink and on DuckDB, over the same messages."""

import json
import random
from typing import Any

Message = tuple[str | bytes | None, str | bytes | None]

COLUMNS = (
    "{key: VARCHAR, _partition: INTEGER, _offset: BIGINT, _timestamp: TIMESTAMPTZ, _deleted: BOOLEAN, y: TINYINT, "
    "i: INTEGER, j: INTEGER, b: BIGINT, d: 'DECIMAL(18,2)', w: 'DECIMAL(38,10)', f: DOUBLE, g: DOUBLE, s: VARCHAR, "
    "t: VARCHAR, p: BOOLEAN, q: BOOLEAN, day: DATE, ts: TIMESTAMP, tz: TIMESTAMPTZ}"
)

# As JSON text.
_TEXTS = [
    "",
    " ",
    "a",
    "a ",
    "A",
    "b",
    "it's",
    "Straße İ ΟΔΟΣ 𐐀",
    "\uffee",
    "😀x",
    'q"\\u0041\\',
    "a\n\tb\x01",
    "%_",
    "\xa0é ",
]
_STRINGS = [json.dumps(text, ensure_ascii=i % 2 == 0) for i, text in enumerate(_TEXTS)] + ["1.50", "1e3", "true", "-7"]
_DOUBLES = [
    "0",
    "2.5",
    "-2.5",
    "0.49999999999999994",
    "1e308",
    "5e-324",
    "-1234.5678",
    '"NaN"',
    '"Infinity"',
    '"-Infinity"',
]
_VALUES = {
    "y": ["0", "-127", "127", "5"],
    "i": ["0", "1", "-1", "7", "-7", "2147483647", "-2147483647", '"12"', "3.0"],
    "j": ["0", "1", "-1", "2", "-3", "1000", "7"],
    "b": ["0", "9223372036854775807", "-9223372036854775807", "9007199254740993", "-5"],
    "d": ["0", "0.05", "-0.05", "2.5", "-2.50", "1234567.89", "-0.990", '"10.1"', "1e2", "100"],
    "w": ["0.0000000000", "0.0000001", "-0.5", "12345678901234567.0123456789", "1E-10", "7"],
    "f": _DOUBLES,
    "g": _DOUBLES,
    "s": _STRINGS,
    "t": _STRINGS,
    "p": ["true", "false"],
    "q": ["true", "false"],
    "day": [f'"{day}"' for day in ("0001-03-01", "1582-10-10", "1969-12-31", "2024-02-29", "2023-01-01", "9990-12-31")],
    "ts": [
        f'"{time}"'
        for time in (
            "0001-03-01T00:00:00",
            "1969-12-31 23:59:59.999999",
            "2024-02-29T12:34:56.1",
            "2024-03-03",
            "9990-12-31T23:59:59.000120",
        )
    ],
    "tz": [
        f'"{time}"'
        for time in (
            "1969-12-31T23:59:59.5Z",
            "2024-03-31T02:30:00+05:45",
            "2024-01-01 00:10:00-0330",
            "1500-06-01T00:00:00+01",
        )
    ],
}


def edge_messages() -> list[Message]:
    """Every value of each field, in many pairings, and the forms that a message can take."""
    chance = random.Random(21)
    messages: list[Message] = []
    for n in range(240):
        fields = {
            name: values[n] if n < len(values) else chance.choice([*values, "null"]) for name, values in _VALUES.items()
        }
        messages.append((f"k{n}", "{" + ",".join(f'"{name}":{value}' for name, value in fields.items()) + "}"))
    return [
        *messages,
        ("tombstone", None),
        (None, '{"i": 1}'),
        ("", "{}"),
        ("clé", ' {"other": {"i": 5, "S": [1]}, "i": 1, "i": 2}\n'),
        ("framed", b'\0\0\0\0\xc8{"s": "\xc3\xa9"}'),
        ("marked", '\ufeff{"i": 3}'),
        ("flagged", '{"_deleted": true}'),
        ("unflagged", '{"_deleted": null}'),
    ]


def _lines(text: str) -> list[str]:
    return [case.strip() for line in text.strip().splitlines() for case in line.split(";")]


EXPRESSIONS = {
    "messages": _lines("""
        key; _timestamp; _deleted; y; i; b; d; w; f; s; p; day; ts; tz
        null::varchar; 'a''b\\n$1 😀'; e'x\\n\\\\'; 1.50; -0.5::double; date '2020-01-02'
        timestamp '1960-01-02 03:04:05.678'
        true; 9223372036854775807; 12345678901234567890123456789012345678; upper('ß') || 1
    """),
    "numbers": _lines("""
        i::bigint + j; i::bigint * j; b::hugeint * j - i; -i; +i; abs(i); abs(b); -y; y - y
        i // j; b // j; i % j; b % j
        mod(i, 3); b::hugeint // j; i / j; i / 0; i // 0; d + d; d - w; d * d; d * j; d % 0.3; d / j; -d; abs(w)
        round(d); round(d, 1); round(w, 3); round(w, 20); floor(d); ceil(d); ceiling(w)
        f + g; f - g; f * g; f / g; -f; abs(f); floor(f); ceil(f); round(f); round(f, 2); isnan(f); isinf(f)
        d::integer; w::bigint; w::decimal(30,2); d::decimal(38,9); i::decimal(12,2); b::double; w::double; j::smallint
        p::integer; d::boolean; i::boolean; greatest(i, j, 2); least(d, w); greatest(f, g)
    """),
    "logic": _lines("""
        i = j; i <> j; d < w; b >= i; f = g; f < g; f >= g; f <> f; f > 0; s = t; s < t; s >= t
        s = 'a'; p < q; day <= ts
        i is distinct from j; f is not distinct from g; s is null; p is not null; not p; p and q; p or q; p is true
        i in (1, 7); i not in (1, null); s in ('a', 'b', ' '); s not in ('a ', 'A'); d in (2.5, 0.05); i between j and 7
        s between 'a' and 'b'; f between 0 and 3; coalesce(i, j, 0); nullif(s, t); if(p, 'yes', 'no!'); least(s, t)
        case when p then d when q then w end; case j when 1 then 'one' when 2 then 'three' else s end
        case when j between 0 and 100 then j::tinyint end; coalesce(j, case when j = 1000 then j::tinyint end)
    """),
    "text": _lines("""
        s || t; concat(s, i, t); length(s); len(t); lower(s); upper(s); contains(s, t)
        starts_with(s, t); ends_with(s, t)
        prefix(s, 'a'); suffix(s, ' '); replace(s, t, 'x'); replace(s, 'a', t); trim(s); ltrim(s)
        rtrim(s); md5(s); sha256(s)
        left(s, 1); left(s, 0); substr(s, 2); substring(s, 2, 3); substr(s, 50, 1); s like 'a%'
        s like '_x'; s like '%\\'
        s not like '%.%'; s like 'a_%b_'; i::varchar; d::varchar; w::varchar; p::varchar; day::varchar
        i::varchar::bigint; d::varchar::decimal(20,4); d::varchar::double; p::varchar::boolean; day::varchar::timestamp
    """),
    "times": _lines("""
        time_bucket(interval 5 minute, ts); time_bucket(interval 7 hour, tz); time_bucket(interval 7 day, day)
        time_bucket(interval 250 millisecond, _timestamp); date_trunc('second', ts); date_trunc('minute', tz)
        date_trunc('hour', ts); date_trunc('day', tz); date_trunc('week', day)
        date_trunc('month', ts); date_trunc('year', day)
        year(day); quarter(ts); month(tz); day(day); dayofweek(day); isodow(ts); hour(tz)
        minute(ts); second(ts); hour(day)
        extract(dow from ts); date_part('year', tz); epoch_us(ts); epoch_us(tz); epoch_ms(i); day - date '2000-01-01'
        day + j % 10; day - 1; ts + interval 90 minute; tz - interval 2 day; day + interval 1 hour
        ts::date; tz::date; tz::timestamp; ts::timestamptz; day::timestamp; tz > ts
    """),
}

# Flink's planner rewrites a condition further in a WHERE than in a SELECT.
CONDITIONS = _lines("""
    i not in (1, 7, 0, -1, 12); not (i in (1, null)); s in ('a', 'a ', '', 'b', 'A') or s is null; s = 'a' and t <> 'a '
    d in (2.5, 0.05, -2.5, 100, 0) and not p; f = f and g <> g or f > 1e308; i = j and j = 7; s > 'a' and s <= '😀'
    w > 0 and w < 0.000001; (p or q) is not false and day between date '1969-12-31' and date '2023-01-01'
""")

AGGREGATES = _lines("""
    count(*); count(s); count(distinct s); count_if(p); count(*) filter (q)
    count(distinct i) filter (p); sum(i); sum(b)
    sum(d); sum(w); sum(p); sum(distinct i); sum(d) filter (q); avg(i); avg(d); mean(b); min(i); max(w); min(s); max(s)
    min(day); max(tz); max(nullif(f, f / g)) filter (not isnan(f)); bool_and(p); bool_or(q); sum(i) // count(*)
""")

ORDERS = "columns: {key: VARCHAR, customer: BIGINT, amount: 'DECIMAL(12,2)', placed: TIMESTAMPTZ}"
CUSTOMERS = "latest: true, cast: assign, columns: {key: BIGINT, region: VARCHAR, credit: INTEGER}"

# The sink's key, and a query of `raw.log` (every order's messages), `raw.orders` (the latest) and `raw.customers`.
QUERIES = {
    "windows": (
        "hour,customer",
        "select time_bucket(interval 1 hour, placed) as hour, customer, count(*) as n, sum(amount) as total,"
        " sum(amount::double) as rough, avg(amount::double) as mean from raw.log group by all",
    ),
    "regions": (
        "region",
        "select coalesce(c.region, '?') as region, count(*) as n, count(distinct o.customer) as buyers,"
        " sum(amount) as total,"
        " min(amount) as least, max(o.key) as last, avg(amount) as mean, count(distinct amount) filter"
        " (credit > 4) as kinds"
        " from raw.orders o left join raw.customers c on o.customer = c.key group by all",
    ),
    "enriched": (
        "id",
        "select o.key as id, amount, region from raw.orders o join raw.customers c"
        " on o.customer = c.key and amount > credit where region <> 'north'",
    ),
    "small": (
        "customer",
        "with totals as (select customer, 'few' as label, count(*) as n from raw.orders group by all"
        " having count(*) < 4)"
        " select c.key as customer, n, label from totals t right join raw.customers c on t.customer ="
        " c.key and n < credit",
    ),
    "matched": (
        "has_order,has_customer",
        "select o.key is not null as has_order, c.key is not null as has_customer, count(*) as n"
        " from raw.orders o full join raw.customers c on o.customer = c.key group by all",
    ),
    "seen": (
        "customer,side",
        "with pairs as (select customer from raw.orders where amount > 40)"
        " select distinct * from (select customer, 'large' as side from pairs union all select key,"
        " region from raw.customers)",
    ),
    "fading": (
        "scope",
        "select 'all' as scope, count(*) as n from raw.log group by scope having count(*) < 200",
    ),
}


def shop_messages(seed: int, count: int) -> tuple[list[Message], list[Message]]:
    """Orders and customers that change, vanish and return. Their times come in no order, so most are late."""
    chance = random.Random(seed)

    def maybe(value: Any) -> Any:
        return None if chance.random() < 0.1 else value

    def order() -> dict[str, Any]:
        placed = f"2026-01-0{chance.randint(1, 2)}T0{chance.randint(0, 3)}:{chance.randint(10, 59)}:00Z"
        return {
            "customer": maybe(chance.randint(1, 30)),
            "amount": maybe(chance.randint(1, 9000) / 100),
            "placed": maybe(placed),
        }

    def customer() -> dict[str, Any]:
        return {"region": maybe(chance.choice(["north", "south", "öst"])), "credit": chance.randint(0, 9)}

    return (
        [(f"o{chance.randint(1, 90)}", maybe(json.dumps(order()))) for _ in range(count)],
        [(str(chance.randint(1, 34)), maybe(json.dumps(customer()))) for _ in range(count // 3)],
    )


# An expression, a message that it must not be computed for, and what the job then says.
FAILURES = {
    "fraction": ("i", '{"i": 1.5}', "`i` in TOPIC cannot be read exactly as INTEGER: 1.5, at offset 0 of partition"),
    "large": ("i", '{"i": 2147483648}', "cannot be read exactly as INTEGER"),
    "places": ("d", '{"d": 0.001}', "cannot be read exactly as DECIMAL(18,2)"),
    "infinite": ("f", '{"f": 1e999}', "cannot be read exactly as DOUBLE"),
    "no_day": ("day", '{"day": "2023-02-29"}', "cannot be read exactly as DATE"),
    "no_zone": ("tz", '{"tz": "2023-02-01T00:00:00"}', "cannot be read exactly as TIMESTAMP WITH TIME ZONE"),
    "two": ("i", '{"i": 1}{"i": 2}', "is not a JSON object"),
    "half": ("s", '{"s": "\\ud83d"}', "is not a JSON object"),
    "latin": ("s", b'{"s": "\xe9"}', "has a value that is not text"),
    "spelling": ("i", '{"I": 1}', "spells that name in another case"),
    "sum": ("i + j", '{"i": 2147483647, "j": 1}', "out of range for INTEGER"),
    "product": ("b * b", '{"b": 4294967296}', "out of range for BIGINT"),
    "digits": ("w * w", '{"w": 10000000000}', "out of range for DECIMAL(38,20)"),
}
