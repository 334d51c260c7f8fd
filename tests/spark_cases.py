"""What must give the same answer on Spark as on DuckDB: tables of edge values, and SQL over them."""

from dataclasses import dataclass


def pairs(kind, first, second=None, second_kind=None):
    """A table of every pair of these values and NULL, as `id`, `a` and `b`."""

    def column(values, of):
        return "select unnest([null, " + ", ".join(f"({value})::{of}" for value in values) + "])"

    sides = f"({column(first, kind)}) x(a), ({column(second or first, second_kind or kind)}) y(b)"
    return f"select (row_number() over (order by a, b))::int as id, a, b from {sides}"


def texts(*values):
    return ["'" + value.replace("'", "''") + "'" for value in values]


TIMES = texts(
    *("0001-01-02 00:00:00", "1582-10-10 12:00:00", "1969-12-31 23:59:59.5", "1970-01-01", "2020-02-29 23:30:15.12"),
    *("2021-01-03 00:00:00.000001", "2021-01-31 12:00:00", "2021-02-01", "2024-12-30 06:07:08", "9998-12-31 23:59:59"),
)
# New York's clocks skip 02:30 on the first of these days, and repeat 01:30 on the second.
CLOCKS = [f"'2021-{day} 0{hour}:30:00'" for day in ("03-14", "11-07") for hour in range(9)] + ["'2021-01-01 03:00:00'"]
WORDS = texts(
    "", " ", "a", "A", "hello", " a b ", "\u00a0x\u3000", "\tx\n", "a%c", "a_c", "a\\c", "%", "_", "%l%", "\\"
)
WORDS += texts("it's", "${x}", "Straße", "İΣΑΣ", "é", "e\u0301", "😀b", "\uffff", "a,b,,c", "l")

TABLES = {
    "ints": pairs("bigint", [0, 1, -1, 2, -7, 7, 100, 2147483647, -2147483648]),
    "bigs": pairs("bigint", [0, -1, 9223372036854775807, -9223372036854775808, 9007199254740993]),
    "decimals": pairs("decimal(15,4)", [0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.0001, 7.5, 30000000, 99999999.9999, -1.005]),
    "doubles": pairs(
        "double",
        texts("0", "-0.0", "0.5", "-0.5", "1", "-1", "1.5", "2.5", "-2.5", "0.49999999999999994", "1.005", "7.5")
        + texts("1e-320", "1e308", "4503599627370497", "inf", "-inf", "nan"),
    ),
    "finite": pairs("double", texts("0.5", "-0.5", "1.5", "2.5", "-3.5", "1.005", "0.285", "100", "123456.789")),
    "flags": pairs("boolean", ["true", "false"]),
    "words": pairs("varchar", WORDS),
    "counts": pairs("varchar", texts("", "a", "hello", "héllo😀", "a,b,,c"), [-7, -2, -1, 0, 1, 2, 3, 9], "bigint"),
    "times": pairs("timestamp", TIMES),
    "clocks": pairs("timestamp", CLOCKS, [1], "int"),
    "letters": """
        select (i // 512)::int as id, string_agg(chr(i::int), '' order by i) as a
        from range(1, 130048) t(i) where i not between 55296 and 57343 group by all""",
    "spellings": """
        from (values (1, '12', '1.005', '1.5e3', 'TRUE', '2020-02-29', '2020-02-29 01:02:03.5'),
                     (2, ' -007 ', '-2.5', ' -0.1 ', 'f', '0001-01-01', '1582-10-10T23:59:59'),
                     (3, '+0', '7', '123456789.123456789', '0', '9999-12-31', '2021-01-01'),
                     (4, null, null, null, null, null, null)) t(id, i, n, f, b, d, ts)""",
    "facts": """
        select i::int as id, nullif(i % 4, 3)::int as g, nullif(i * 7 % 5, 2)::int as a, nullif(i % 3, 0) = 1 as flag,
          nullif(i * 13 % 11, 4)::decimal(9,2) * 1.25 as n, nullif(i * 5 % 7, 1) / 8 as f,
          nullif(chr(97 + (i % 6)::int), 'c') as s, 9223372036854775807 - i as big
        from range(24) t(i)""",
    "others": "from (values (0, 1), (0, 1), (1, null), (1, 4), (null, 0), (5, 3)) t(g, a)",
    "nothing": "select 1 as g, 1 as a where false",
}


@dataclass(frozen=True)
class Case:
    """Expressions, each a column beside `id`. `close` ones are floating point, and may differ in the last digits."""

    table: str
    exact: str
    close: str = ""
    id: str = "id"
    tail: str = ""

    @property
    def expressions(self):
        return [e.strip() for e in f"{self.exact};{self.close}".split(";") if e.strip()]

    @property
    def sql(self):
        columns = "".join(f",\n  {expression} as e{i}" for i, expression in enumerate(self.expressions))
        return f"select {self.id} as id{columns}\nfrom {self.table} {self.tail}"

    def is_close(self, expression):
        return expression in [e.strip() for e in self.close.split(";")]


COMPARISONS = """a = b; a <> b; a < b; a <= b; a > b; a >= b; a is distinct from b; a is not distinct from b; a is null;
    a is not null; coalesce(a, b); nullif(a, b); greatest(a, b); least(a, b); a between b and a; a in (b, null);
    a not in (b, b); case when a < b then a when a > b then b end;"""

PARTS = [
    "year",
    "quarter",
    "month",
    "day",
    "dayofmonth",
    "hour",
    "minute",
    "second",
    "dayofweek",
    "isodow",
    "dayofyear",
    "week",
    "weekofyear",
    "isoyear",
]
CUTS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]


def time_parts(x):
    return (
        "".join(f"{part}({x}); date_part('{part}', {x});" for part in PARTS)
        + "".join(f"date_trunc('{unit}', {x});" for unit in CUTS)
        + f"""extract(dow from {x}); datepart('doy', {x}); datetrunc('days', {x}); monthname({x}); dayname({x});
        last_day({x}); epoch_us({x}); {x}::date; {x}::timestamp; {x}::timestamptz; {x} + interval 90 minute;
        strftime({x}, '%Y-%m-%dT%H:%M:%S %d%d');"""
    )


def time_steps(x, y):
    units = ["year", "month", "day", "hour", "minute", "second"]
    return "".join(f"date_diff('{unit}', {x}, {y});" for unit in units) + (
        f"""datediff('days', {x}, {y}); {x} + interval 1 month; {x} - interval '1 month -2 days 3.5 seconds';
        interval 1 year + {x}; {x} + null::interval; {x} + interval (id) day; {x} + to_months(id % 3);
        {x} + to_years(id % 2); {x} + to_weeks(id); {x} + to_hours(id); {x} - to_minutes(id);"""
    )


def aggregates(tail):
    calls = """count(*); count(a); count(s); count_if(flag); countif(not flag); sum(a > 1); sum(a); sum(n); sum(f);
        sum(big % 100000 * 1000000000000 * 90); sum(a::hugeint); avg(a); avg(n); avg(-f); avg(a::hugeint); mean(f);
        mean(g); mean(g::hugeint); min(s); max(s); min(n); max(f); bool_and(flag); bool_or(flag); any_value(a - a);
        arg_min(a, id); arg_max(s, id); argmin(id, big); argmax(n, big); min_by(n, id); max_by(f, id); median(a);
        quantile_cont(a, 0.25); count(*) filter (a > 1); sum(n) filter (flag); max(a) filter (false)"""
    close = "stddev(f); stddev_samp(n); stddev_pop(a); variance(f); var_samp(n); var_pop(f); avg(big)"
    return [";".join(call + tail for call in part.split(";")) for part in (calls, close)]


def over(window):
    calls = ["sum(a)", "count(*)", "avg(n)", "max(s)", "sum(n) filter (flag)"]
    return "".join(f"{call} over ({window});" for call in calls)


EXPRESSIONS = {
    "ints": Case(
        "edge.ints",
        COMPARISONS
        + """a + b; a - b; a * b; -a; a / b; a // b; a % b; a & b; a | b; xor(a, b); abs(a); sign(a); round(a);
        round(a, 1); a::int; a::hugeint * b * b; a::hugeint % b; a::boolean; a::varchar; a::decimal(12,2); a::double;
        a::float; try_cast(a as tinyint); try_cast(a as decimal(3,1)); (a % 100)::tinyint + 1::tinyint; a || '-' || b;
        concat(a, b); a in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11); if(a > 1000 and a < 0, error('never'), a);
        if(a > 1000 and a < 0, 'x'::int, 1); a + length(reverse('abc'))""",
    ),
    "bigs": Case(
        "edge.bigs", COMPARISONS + "a::hugeint + b; a::double; a::varchar; sign(a); try_cast(a as int); a / b"
    ),
    "decimals": Case(
        "edge.decimals",
        COMPARISONS
        + """a + b; a - b; a::decimal(20,4) * b; a::decimal(38,10) * b::decimal(38,10); -a; a / b; a % b; abs(a);
        sign(a); floor(a); ceil(a); ceiling(a); trunc(a); round(a); round(a, 2); round(a, 6); a::int; a::hugeint;
        a::decimal(12,2); a::double; a::varchar; (a % 1)::decimal(4,4)::varchar; a::boolean; try_cast(a as smallint);
        try_cast(a as decimal(2,1)); a * 0.01; a + 12345678901234567890123.45""",
        "a::float",
    ),
    "doubles": Case(
        "edge.doubles",
        COMPARISONS
        + """a + b; a - b; a * b; -a; a / b; a % b; abs(a); sign(a); floor(a); ceil(a); ceiling(a); trunc(a); round(a);
        round(a, 2); isnan(a); isinf(a); isfinite(a); a::boolean; sqrt(abs(a)); a + 'nan'::double; a * 1e-7""",
        "pow(a, b); power(a, 2); a ** b; a ^ 0.5; exp(a)",
    ),
    "finite": Case(
        "edge.finite",
        """a::int; a::bigint; (a * 1e25)::hugeint; a::decimal(10,2); a::decimal(38,20); a::decimal(8,0); a::float;
        a::float * b::float; a::float / b::float; a::float::double; round(a::float); round(a::float, 1); round(a, 1)""",
        "ln(abs(a)); log(abs(a)); log10(abs(a))",
    ),
    "flags": Case(
        "edge.flags", COMPARISONS + "a and b; a or b; not a; a::int; a::double; a::varchar; a is true; not (a and b)"
    ),
    "words": Case(
        "edge.words",
        COMPARISONS
        + r"""a || b; concat(a, b); concat_ws(a, b, null, b); length(a); len(a); strlen(a); lower(a); lcase(a);
        upper(a); ucase(a); trim(a); ltrim(a); rtrim(a); trim(a, b); ltrim(a, b); rtrim(a, b); replace(a, b, 'x');
        starts_with(a, b); prefix(a, b); a ^@ b; ends_with(a, b); suffix(a, b); contains(a, b); instr(a, b);
        strpos(a, b); position(b in a); a like b; a not like b; a ilike b; a not ilike b; a like 'a\c'; a like '%\';
        a like 'a_c'; md5(a); sha256(a); a || '${x} \n '' \u0041 `' || chr(10) || chr(0); '\x00\xFF'::blob""",
    ),
    "counts": Case(
        "edge.counts",
        r"""left(a, b); right(a, b); substring(a, abs(b)); substr(a, 2); substring(a, 2, 3); substr(a, 0, 3);
        substring(a, abs(b), 2); substring(a, 2, abs(b)); substring(a || 'abcdefg', b, 2); substring(a || 'abcdefg', b);
        repeat(a, b); lpad(a, b::int, 'é-'); rpad(a, b::int, '0'); split_part(a, ',', b); split_part(a, '\E', 1);
        string_split(a, 'l')[b]""",
    ),
    "letters": Case("edge.letters", "upper(a); lower(a); trim(a); length(a)"),
    "spellings": Case(
        "edge.spellings",
        "i::int; i::hugeint; n::decimal(5,2); f::double; b::boolean; d::date; ts::timestamp; d::timestamp",
    ),
    "timestamps": Case(
        "edge.times",
        COMPARISONS + time_parts("a") + time_steps("a", "b") + "a::varchar; a < timestamp '1582-10-10 12:00:00'",
        "epoch(a)",
    ),
    "dates": Case(
        "(select id, a::date as a, b::date as b from edge.times)",
        time_parts("a")
        + time_steps("a", "b")
        + "a + id; id + a; a - 1; a - b; a::varchar; make_date(year(a), month(b), 1); a = date '1582-10-10'; epoch(a)",
    ),
    "instants": Case(
        "(select id, a::timestamptz as a, b::timestamptz as b from edge.times)",
        time_parts("a") + time_steps("a", "b") + "a < timestamptz '2021-02-01 01:00:00+01'",
        "date_part('epoch', a)",
    ),
    "groups": Case("edge.facts", *aggregates(""), id="g", tail="group by g"),
    "no_groups": Case("edge.facts", *aggregates(""), id="1", tail="where id < 0"),
    "distinct": Case(
        "edge.facts",
        """count(distinct a); sum(distinct a); avg(distinct a); sum(distinct n); avg(distinct n); min(distinct s);
        count(distinct s) filter (flag); sum(big)::varchar""",
        id="g",
        tail="group by g",
    ),
    "joined": Case(
        "edge.facts",
        """string_agg(s, '-' order by id desc); group_concat(s order by a nulls first, id);
        listagg(s, '' order by s) filter (flag)""",
        id="g",
        tail="group by g",
    ),
    "windows": Case(
        "edge.facts",
        over("")
        + over("partition by g order by a desc")
        + over("order by id rows between 2 preceding and 1 preceding")
        + over("order by a nulls first range between current row and unbounded following")
        + """row_number() over w; rank() over v; dense_rank() over v; percent_rank() over v; cume_dist() over v;
        ntile(4) over w; lag(a) over w; lag(a, 2, -1) over w; lead(s, 1, s) over w; lead(a ignore nulls) over w;
        lag(a, 2 ignore nulls) over w; first_value(a) over w; last_value(a ignore nulls) over w;
        nth_value(a, 2) over w; nth_value(a, 2 ignore nulls) over w; median(a) over w; arg_max(a, id) over w""",
        "stddev(f) over w",
        tail="window w as (partition by g order by id), v as (partition by g order by a)",
    ),
    "subqueries": Case(
        "edge.facts f",
        """a in (select a from edge.others); a not in (select a from edge.others where a > 0);
        a in (select a from edge.nothing); a > all (select a from edge.others where a < 2);
        a < any (select a from edge.others o where o.g = f.g); a not in (select a from edge.others o where o.g > f.g);
        exists (from edge.nothing); exists (from edge.others o where o.g = f.g and o.a <> f.a);
        (select count(*) from edge.others o where o.g = f.g); (select max(a) from edge.others o where o.g < f.g);
        (select a from edge.others o where o.g is not distinct from f.g order by a desc nulls last limit 1);
        (select a from edge.nothing); (select min(a) from edge.others) + 1""",
    ),
}

IN_NEW_YORK = {
    "walls": Case("edge.clocks", "a::timestamptz; a::date::timestamptz; a < timestamptz '2021-11-07 01:45:00'"),
    "instants": Case("(select id, a from edge.instants)", time_parts("a")),
}
NEW_YORK_TABLES = {"clocks": TABLES["clocks"], "instants": "select id, timezone('UTC', a) as a from edge.clocks"}

F, O = "edge.facts f", "edge.others o"  # noqa: E741
BOTH = "select f.id as x, o.a as y from"

# Each returns the columns x and y. They run as the branches of a few models.
QUERIES = [
    f"{BOTH} {F} join {O} on f.g = o.g and f.a <> o.a",
    f"{BOTH} {F} left join {O} on f.g = o.g and f.a > 1 and o.a > 0",
    f"{BOTH} {F} right join {O} on f.g = o.g and f.id < 3",
    f"{BOTH} {F} full join {O} on f.g is not distinct from o.g and f.a < o.a",
    f"{BOTH} {F} left join (select g, 1 as a from edge.others) o using (g)",
    f"{BOTH} {F} left join (edge.others o join edge.others p on o.a = p.g) on f.g = o.g",
    f"{BOTH} {F}, {O} where f.id < 2",
    f"{BOTH} {F}, lateral (select max(a) + f.a as a from edge.others where g = f.g) o",
    f"{BOTH} {F} left join lateral (select a from edge.others where g > f.g) o on true",
    f"select id, a from {F} semi join {O} using (g)",
    f"select id, a from {F} anti join {O} using (g)",
    f"select id, a from {F} where a not in (select a from {O} where o.g = f.g)",
    f"select id, a from {F} where not exists (from {O} where o.g = f.g) or a in (select g from {O})",
    f"select id, a from {F} where a > (select avg(a) from {O} where o.g = f.g) and flag",
    f"select id, a from {F} where exists (from {O} where o.g = f.g and exists (from edge.others p where p.a = f.a))",
    f"select g, a from {F} union select g, a from {O}",
    f"select g, a from {F} except select g, a from {O}",
    f"select g, a from {O} except all select g, a from {F} where id < 9",
    f"select g, a from {O} intersect select g, a from {O}",
    f"select g, a from {O} intersect all select g, a from {O}",
    f"select distinct g, a from {O}",
    f"select distinct on (g) g, a from {F} order by a desc nulls first, id",
    f"select id, a from {F} order by a nulls first, id desc limit 5 offset 2",
    f"select id, a from (from {F} order by id desc) offset 20",
    f"select id, a from {F} qualify row_number() over (partition by g order by id desc) = 1",
    f"select coalesce(g, -1) * 10 + grouping(g, flag), count(*) from {F} group by cube (g, flag)",
    f"select g, sum(g) from {O} group by grouping sets ((g), (g, a)) having count(*) > 1",
    "select g, count(*) from edge.nothing group by rollup (g)",
    "select g, count(*) from edge.nothing group by grouping sets ((g), (a))",
    f"select 1, count(*) from {F} where id < 0 group by 1",
    f"select 1, count(*) from {F}",
    f"with c as (select g, count(*) as n from {O} group by g) select c.g, d.n from c, c d where c.g <= d.g",
    "from (values (1, null), (2, 3))",
    f'select g, "1" from (pivot (select g, a from {O}) on a in (1, 4) using count(*))',
]

# DuckDB fails on each of these, and so must Spark: (table, expression, words of the message).
FAILURES = [
    ("edge.bigs", "a + b", "overflow"),
    ("edge.doubles", "a::int", "overflow"),
    ("edge.decimals", "a::decimal(4,2)", "cannot be represented"),
    ("edge.words", "a::int", "is not a spelling of INTEGER"),
    ("edge.finite", "sqrt(a)", "negative number"),
    (F, f"(select a from {O} where o.g = f.g)", "more than one row"),
]
