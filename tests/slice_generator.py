"""Seeded queries for incremental models. Every relation has the same columns, so any can stand for another."""

import datetime

COLUMNS = "k, g, d, v, s"
TYPES = {"k": "INTEGER", "g": "BIGINT", "d": "DATE", "v": "BIGINT", "s": "VARCHAR"}
MACROS = "create macro bucket(x) as x % 3;\n"


def random_row(rng):
    def maybe(value):
        return None if rng.random() < 0.08 else value

    day = datetime.date(2026, 1, 25) + datetime.timedelta(rng.randrange(14))
    values = (rng.randrange(14), rng.randrange(6), day, rng.randrange(20), rng.choice(["a", "B", "b", "it's"]))
    return tuple(map(maybe, values))


class Generator:
    """`views` and `macros` gain what the queries need."""

    def __init__(self, rng, tables):
        self.rng = rng
        self.tables = list(tables)
        self.views = {}
        self.macros = {}
        self.names = 0

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def relation(self, depth):
        if depth <= 0:
            return self.rng.choice(self.tables)
        query = self.query(depth)
        wrapper = self.rng.random()
        if wrapper < 0.15:
            name = self.name("view_")
            self.views[name] = query
            return name
        if wrapper < 0.25:
            name = self.name("macro_")
            self.macros[name] = f"create macro {name}(least) as table from ({query}) where v >= least or v is null;\n"
            return f"{name}(1)"
        return f"({query})"

    def query(self, depth):
        steps = [self.project, self.join, self.join, self.subquery, self.group, self.window, self.distinct]
        steps += [self.combine, self.cte]
        return self.rng.choice(steps)(lambda: self.relation(depth - 1 - self.rng.randrange(2)))

    def project(self, below):
        pick = self.rng.choice
        k = pick(["k", "k", "coalesce(k, 0)", "k + 1", "case when k > 6 then k - 3 else k end"])
        g = pick(["g", "g", "bucket(g)", "cast(k as bigint)", "cast(day(d) as bigint) % 6"])
        d = pick(["d", "d", "cast(date_trunc('month', d) as date)", "cast(date_trunc('week', d) as date)", "d + 1"])
        s = pick(["s", "lower(s)", "s || 'x'"])
        where = pick(["true", "v > 4", "g is not null", "k < 10 or s = 'a'"])
        return f"select {k} as k, {g} as g, {d} as d, v * 2 as v, {s} as s from {below()} where {where}"

    def equality(self):
        choices = ["a.k = b.k", "a.k = b.k", "a.g = b.k", "a.k is not distinct from b.k", "a.k = b.k and a.g = b.g"]
        return self.rng.choice([*choices, "a.k = b.g and a.v < b.v + 9", "a.d = b.d", "a.k + 1 = b.k"])

    def join(self, below):
        kind = self.rng.choice(["inner", "left", "left", "right", "full", "comma", "using"])
        k, g, d, s = (
            self.rng.choice([f"a.{c}", f"a.{c}", f"b.{c}", f"coalesce(b.{c}, a.{c})"]) + f" as {c}" for c in "kgds"
        )
        rest = f"{g}, {d}, coalesce(a.v, 0) + coalesce(b.v, 1) as v, {s}"
        if kind == "using":
            return f"select k, {rest} from {below()} a {self.rng.choice(['full', 'left'])} join {below()} b using (k)"
        if kind == "comma":
            return f"select {k}, {rest} from {below()} a, {below()} b where {self.equality()}"
        return f"select {k}, {rest} from {below()} a {kind} join {below()} b on {self.equality()}"

    def subquery(self, below):
        a, b, on = below(), below(), self.equality()
        return self.rng.choice(
            [
                f"select a.* from {a} a semi join {b} b on {on}",
                f"select a.* from {a} a anti join {b} b on {on} and b.v > 8",
                f"from {a} a where exists (from {b} b where {on})",
                f"from {a} a where not exists (from {b} b where {on} and b.v > 8)",
                f"from {a} a where k in (select k from {b} b where v > 8)",
                f"from {a} a where (k, s) in (select k, s from {b} b)",
                f"from {a} a where k not in (select k from {b} b where v > 15)",
                f"from {a} a where k in (select g from {b} b where a.d = b.d) or v > 15",
                f"select k, g, d, (select count(*) from {b} b where {on}) as v, s from {a} a",
            ]
        )

    def group(self, below):
        keys = self.rng.choice(["k", "g", "kg", "kd", "gd", "kgds", "ks"])
        items = {c: c if c in keys else f"{self.rng.choice(['min', 'max'])}({c})" for c in "kgds"}
        items["v"] = "cast({} as bigint)".format(
            self.rng.choice(["sum(v)", "median(v) * 2", "count(distinct v)", "count(*) filter (v > 5)", "max(v)"])
        )
        by = ", ".join(keys) if len(keys) < 2 or self.rng.random() < 0.8 else f"{keys[0]}, rollup ({keys[1]})"
        if "rollup" in by:
            items |= {c: f"max({c})" for c in keys[2:]}
        having = self.rng.choice(["true", "true", "count(*) > 1", "sum(t.v) > 10"])
        listed = ", ".join(f"{items[c]} as {c}" for c in "kgdvs")
        return f"select {listed} from {below()} t group by {by} having {having}"

    def window(self, below):
        by = f"partition by {self.rng.choice(['k', 'k', 'g', 'k, s', 'd'])}"
        return self.rng.choice(
            [
                f"select k, g, d, cast(sum(v) over ({by} order by d) as bigint) as v, s from {below()}",
                f"select k, g, d, rank() over ({by} order by v desc) + count(*) over ({by}) as v, s from {below()}",
                f"from {below()} qualify row_number() over ({by} order by d, v, g, s, k) = 1",
                f"from {below()} qualify v >= avg(v) over ({by})",
            ]
        )

    def distinct(self, below):
        return f"select distinct k, bucket(g) as g, d, v % 2 as v, s from {below()}"

    def combine(self, below):
        operation = self.rng.choice(["union all", "union all", "union all", "union", "except all"])
        return f"from {below()} {operation} from {below()}"

    def cte(self, below):
        name = self.name("cte_")
        return f"with {name} as (from {below()}) select * from ({self.join(lambda: name)})"
