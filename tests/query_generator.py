"""Seeded random queries, and random rows for the tables that they read. Every output column is a number."""

import random
import re
from dataclasses import dataclass

# Only `id` is never NULL.
COLUMNS = {
    "id": "INTEGER",
    "a": "INTEGER",
    "b": "INTEGER",
    "c": "INTEGER",
    "s": "STRUCT(x INTEGER, y INTEGER)",
    "l": "INTEGER[]",
}
TABLES = ["raw.t", "raw.u"]


def random_value(rng, column):
    """SQL for one value of a column of TABLES."""

    def number():
        return "null" if rng.random() < 0.2 else str(rng.randrange(4))

    if column == "id":
        return str(rng.randrange(5))
    if column == "s":
        return "null" if rng.random() < 0.1 else f"{{'x': {number()}, 'y': {number()}}}"
    if column == "l":
        return "null" if rng.random() < 0.1 else f"[{', '.join(number() for _ in range(rng.randrange(3)))}]"
    return number()


@dataclass(frozen=True)
class Query:
    template: str  # each alias is written «N»
    width: int

    @property
    def columns(self):
        return [f"c{i}" for i in range(self.width)]

    def sql(self, alias=lambda number: f"n{number}"):
        return re.sub(r"«(\d+)»", lambda match: alias(int(match[1])), self.template)


@dataclass(frozen=True)
class Source:
    """What follows FROM, with the expressions that it offers: numbers, and lists of them."""

    sql: str
    numbers: list
    lists: list


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.aliases = 0
        self.models = {}  # more relations to read: name -> Query

    def query(self, depth=2):
        width = self.rng.randint(2, 4)
        return Query(self.select(depth, [f"c{i}" for i in range(width)]), width)

    def alias(self):
        self.aliases += 1
        return f"«{self.aliases}»"

    def fill(self, templates, **makers):
        """One of the templates, with each <name> in it made afresh."""
        return re.sub(r"<(\w+)>", lambda match: makers[match[1]](), self.rng.choice(templates))

    def number(self, source, depth=1):
        if depth == 0 or self.rng.random() < 0.45:
            return self.rng.choice(source.numbers)
        templates = [
            "(<n> + <n>)",
            "(<n> * 2)",
            "(<n> // <n>)",
            "coalesce(<n>, 0)",
            "coalesce(<n>, <n>)",
            "nullif(<n>, <n>)",
            "greatest(<n>, <n>)",
            "case when <if> then <n> else <n> end",
            "case when <if> then 1 end",
            "try_cast(<n> * 100 as tinyint)::integer",
            "({'p': <n>, 'q': <n>}).q",
            "[<n>, <n>][1]",
            "(<if>)::integer",
            "(1 + 1)",
            "list_filter([{'p': <k>, 'q': <k>}], lambda e: e.p > <k>)[1].q",
        ]
        if source.lists:
            templates += ["len(<l>)", "list_max(list_transform(<l>, lambda e: e + <k>))"]
            templates += ["list_transform(<l>, lambda e, i: {'p': e, 'q': i + <k>})[1].q"]
        return self.fill(templates, **self.makers(source, depth - 1))

    def makers(self, source, depth):
        return {
            "n": lambda: self.number(source, depth),
            "k": lambda: self.rng.choice(source.numbers),
            "l": lambda: self.rng.choice(source.lists),
            "if": lambda: self.condition(source, depth),
        }

    def condition(self, source, depth=0):
        templates = ["<n> > 0", "<n> <= <n>", "<n> is not null", "<n> is distinct from <n>", "<n> in (1, <n>)"]
        templates += ["(<n> is null or <n> > 1)", "(<n> between 0 and <n> and <n> < 3)", "not (<n> = 1)"]
        return self.fill(templates, **self.makers(source, depth))

    def subquery(self, outer, templates):
        inner = self.table()
        link = f"{self.number(inner, 0)} {self.rng.choice(['=', '>='])} {self.number(outer, 0)}"
        where = self.rng.choice([link, link, self.condition(inner)])
        return self.fill(
            templates,
            rows=lambda: f"from {inner.sql} where {where}",
            i=lambda: self.number(inner, 0),
            o=lambda: self.number(outer, 0),
        )

    def scalar_subquery(self, outer):
        templates = ["(select max(<i>) <rows>)", "(select count(<i>) + <o> <rows>)", "(select count(*) <rows>)"]
        templates += ["(select <i> <rows> order by <i>, 1 limit 1)", "(exists (select <i> <rows>))::integer"]
        return self.subquery(outer, [*templates, "(<o> in (select <i> <rows>))::integer"])

    def window(self, source):
        templates = [
            "sum(<k>) over (partition by <k>)",
            "count(*) over (order by <k>)",
            "rank() over (partition by <k> order by <k> desc)",
            "min(<k>) filter (where <if>) over (order by <k> range between 1 preceding and current row)",
        ]
        return self.fill(templates, **self.makers(source, 0))

    def aggregate(self, source):
        templates = ["sum(<n>)", "count(*)", "count(distinct <n>)", "max(<n>) filter (where <if>)", "min(<n>)"]
        templates += ["list(<k> order by <k>, <k>)[1]", "(max({'p': <k>, 'q': <k>})).q"]
        return self.fill(templates, **self.makers(source, 1))

    def table(self):
        name = self.alias()
        if self.models and self.rng.random() < 0.3:
            model = self.rng.choice(list(self.models))
            return Source(f"{model} {name}", [f"{name}.{column}" for column in self.models[model].columns], [])
        numbers = [f"{name}.{column}" for column in ("id", "a", "b", "c", "s.x", "s.y")]
        return Source(f"{self.rng.choice(TABLES)} {name}", numbers, [f"{name}.l"])

    def relation(self, depth):
        if depth == 0 or self.rng.random() < 0.4:
            return self.table()
        name, cte, columns = self.alias(), self.alias(), [self.alias() for _ in range(3)]
        body = self.select(depth - 1, columns)
        sql = self.rng.choice([body, f"with {cte} as ({body}) select * from {cte}"])
        return Source(f"({sql}) {name}", [f"{name}.{column}" for column in columns], [])

    def source(self, depth):
        left = self.relation(depth)
        kind = self.rng.choice(["inner", "left", "right", "full", "semi", "anti", "unnest", "lateral", *[None] * 8])
        name, column = self.alias(), self.alias()
        if kind is None or (kind == "unnest" and not left.lists):
            return left
        if kind in ("unnest", "lateral"):
            inner = self.subquery(left, ["(select <i> + <o> <rows>)", "(select sum(<i>) <rows> group by <i>)"])
            call = f"unnest({left.lists[0]})" if kind == "unnest" else f"lateral {inner}"
            return Source(f"{left.sql}, {call} {name}({column})", [*left.numbers, f"{name}.{column}"], left.lists)
        right = self.relation(depth)
        both = Source("", left.numbers + right.numbers, left.lists + right.lists)
        on = f"{self.number(left, 0)} {self.rng.choice(['=', '=', '<'])} {self.number(right, 0)}"
        on += f" and {self.condition(both)}" if self.rng.random() < 0.3 else ""
        offered = left if kind in ("semi", "anti") else both
        return Source(f"{left.sql} {kind} join {right.sql} on {on}", offered.numbers, offered.lists)

    def where(self, source):
        exists = ["exists (select * <rows>)", "not exists (select 1 <rows>)", "<o> not in (select <i> <rows>)"]
        condition = self.rng.choice([self.condition(source, 1), self.subquery(source, exists)])
        return f" where {condition}" if self.rng.random() < 0.35 else ""

    def select(self, depth, names):
        rng = self.rng
        if depth > 0 and rng.random() < 0.15:
            operator = rng.choice(["union all", "union all", "union", "except", "intersect all"])
            return f"({self.select(depth - 1, names)}) {operator} ({self.select(depth - 1, names)})"
        source = self.source(depth)
        tail = self.where(source)
        if rng.random() < 0.25:
            items = [self.aggregate(source) for _ in names]
            if rng.random() < 0.8:
                items[0] = key = rng.choice(source.numbers)
                tail += " group by " + rng.choice([key, key, f"rollup ({key})", f"{key}, {rng.choice(source.numbers)}"])
                tail += f" having {self.aggregate(source)} > 0" if rng.random() < 0.2 else ""
        else:
            makers = [self.window, self.scalar_subquery, *[lambda s: self.number(s, 2)] * 8]
            items = [rng.choice(makers)(source) for _ in names]
            tail += f" qualify {self.window(source)} > 0" if rng.random() < 0.05 else ""
        tail += " order by all limit 4" if rng.random() < 0.07 else ""
        distinct = "distinct " if rng.random() < 0.07 else ""
        listed = ", ".join(f"{item} as {name}" for item, name in zip(items, names, strict=True))
        return f"select {distinct}{listed} from {source.sql}{tail}"
