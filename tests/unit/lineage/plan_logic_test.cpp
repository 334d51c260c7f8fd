#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "lineage/plan_world.hpp"

namespace hw::lineage {
namespace {

// Between each pair of backticks are alternatives, with semicolons between them.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
const std::vector<std::string> kShapes = {
    "SELECT `x;y`.`a;b;s.x;s.y` `;+ 1;+ 1.0;- 1;* 0.1;* 0.10::FLOAT`, `coalesce(y.a, 7);y.k;y.one;1;x.k` "
    "FROM (SELECT *, coalesce(a, 7) k FROM t) x `;LEFT;RIGHT;FULL;ASOF LEFT` JOIN "
    "(SELECT *, coalesce(a, 7) k, 1 one FROM `t;u`) y ON x.`id;a` `>=;<;>` y.`id;b` `;AND x.b = y.b;AND x.b = y.a`",

    "SELECT `a;b;a + b;grouping(a);grouping(b);grouping(a, b);grouping(b, a)`, "
    "`sum(id);sum(DISTINCT id % 2);sum(id % 2);count(*);count(a);sum(id) FILTER (a > 1);sum(id) FILTER (b > 0);"
    "quantile_disc(id, 0.1);quantile_disc(id, 0.9);string_agg(name, ',' ORDER BY id);string_agg(name, '-' ORDER BY id);"
    "list(id ORDER BY id);list(id ORDER BY id DESC);arg_min(id, -id);arg_max(id, -id)` FROM t "
    "`;WHERE id > 2;WHERE id >= 2` GROUP BY `a, b;ROLLUP (a, b);ROLLUP (b, a);CUBE (a, b)` `;HAVING count(*) > 1`",

    "SELECT id, `sum(a);sum(b);lag(a);lead(a);lag(a, 2);lag(a, 1, 2);lag(a IGNORE NULLS);first_value(a);ntile(2);"
    "ntile(3);nth_value(a, 2);first_value(a ORDER BY -id)` OVER (`;PARTITION BY b;PARTITION BY name` "
    "ORDER BY id `;DESC` `;ROWS 1 PRECEDING;ROWS 2 PRECEDING;ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING;"
    "ROWS 1 PRECEDING EXCLUDE CURRENT ROW`) FROM t `;WHERE a > 0;QUALIFY a > 0` ORDER BY a `;NULLS FIRST;DESC`, id "
    "`;LIMIT 3;LIMIT 4;LIMIT 3 OFFSET 1;LIMIT 30%`",

    "SELECT `w;sum(a) OVER ();count(*) OVER ()`, `n;count(*) OVER ()` "
    "FROM (SELECT *, sum(a) OVER () w, count(*) OVER () n FROM t) WHERE `b = 0;b = 1`",

    "SELECT `n;count(*);sum(n)`, `max(n);min(n)` FROM (SELECT count(*) n FROM t GROUP BY `a;b`) GROUP BY n",

    "SELECT `DISTINCT;` `name;name COLLATE nocase;name = 'b';name COLLATE nocase = 'b';name LIKE 'b';name ILIKE 'b'`, "
    "`a;b;0` FROM t `UNION ALL;UNION;EXCEPT;EXCEPT ALL;INTERSECT;INTERSECT ALL` SELECT `name;lower(name)`, `a;b;0` "
    "FROM `t;u`",

    "SELECT id, `(SELECT max(u.a);(SELECT min(u.a);(SELECT count(*);(SELECT max(u.a) + t.a;(SELECT max(u.a) + t.b;"
    "EXISTS (SELECT 1;NOT EXISTS (SELECT 1;a IN (SELECT u.a;b IN (SELECT u.a;a > ANY (SELECT u.a;a > ALL (SELECT u.a` "
    "FROM `u;t u` `;WHERE u.b = t.b;WHERE u.b = t.a;WHERE u.id > t.id;WHERE u.id > 7`) FROM t "
    "`;WHERE a IN (SELECT b FROM u);WHERE a IN (SELECT a FROM u);SEMI JOIN u USING (a);ANTI JOIN u USING (a)`",

    "SELECT `p;q;n;p + q`, `list_transform(l, lambda x: x + a);list_transform(l, lambda x: x - a);"
    "list_transform(l, lambda x: x + b);list_transform(l, lambda x, i: i + a);list_transform(l, lambda x, i: x + a);"
    "list_aggregate(l, 'string_agg', '-');list_aggregate(l, 'string_agg', '+');struct_update(s, x := id);"
    "struct_update(s, y := id);{'k': a};{'j': a};{'k': a, 'j': b}.k;{'k': b, 'j': a}.k;CASE WHEN a > 1 THEN a ELSE b "
    "END;"
    "CASE WHEN a > 1 THEN b ELSE a END;a BETWEEN b AND 2;b BETWEEN a AND 2;(id / 7)::DECIMAL(5, 1);(id / "
    "7)::DECIMAL(5, 2)` "
    "FROM t, unnest(`l;[a, b];[b]`) WITH ORDINALITY v(p, n), `unnest(l);range(a);range(2);range(3);generate_series(2)` "
    "w(q)",

    "WITH RECURSIVE r(x, y, z) AS (SELECT `0;1`, `1;2`, `1;2` `UNION ALL;UNION` "
    "SELECT x + `1;2`, `y;z;y + z`, `z;y;z * 2` FROM r WHERE x < `4;5`) SELECT `x;y;z`, `y;z` FROM r",

    "SELECT `p;q`, `p;q` FROM (VALUES (`1;2`, `2;NULL`), (`1;3`, 4)`;, (1, 2)`) v(p, q)",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

class Logic : public PlanWorld {
 protected:
  /// Queries with the same fingerprints must give the same values.
  void check(const std::string& query) {
    if (!checked_.insert(query).second) return;
    const QueryFacts found = facts(query);
    const duck::Table result = connection.query(duck::as_text(duck::Sql::trusted(query)));
    for (const std::vector<std::size_t>& columns : {std::vector<std::size_t>{}, {0}, {1}, {0, 1}}) {
      Hasher key;
      std::multiset<std::string> rows;
      for (const std::size_t i : columns) key.add(found.columns[i].logic);
      for (const duck::Row& row : result.rows) {
        std::string text;
        for (const std::size_t i : columns) text += row.values[i].value_or("NULL") + "|";
        rows.insert(text);
      }
      const auto [first, is_new] = seen_.try_emplace(key.add(found.rows_logic).finish(), query, rows);
      EXPECT_EQ(first->second.second, rows) << first->second.first << "\n" << query;
      if (!is_new) ++repeats;
    }
  }

  std::size_t repeats = 0;

 private:
  std::set<std::string> checked_;
  std::map<Hash, std::pair<std::string, std::multiset<std::string>>> seen_;
};

TEST_F(Logic, ChangesWithEveryEditThatChangesAResult) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  for (const std::string& shape : kShapes) {
    const std::vector<std::string> pieces = split(shape, '`');
    for (int round = 0; round < 5; ++round) {
      std::vector<std::string> query = pieces;
      for (std::size_t i = 1; i < pieces.size(); i += 2) {
        const std::vector<std::string> choices = split(pieces[i], ';');
        query[i] = choices[round == 0 ? 0 : random() % choices.size()];
      }
      for (std::size_t i = 1; i < pieces.size(); i += 2) {
        std::vector<std::string> edited = query;
        for (const std::string& choice : split(pieces[i], ';')) {
          edited[i] = choice;
          check(join(edited, ""));
        }
      }
    }
  }
  EXPECT_GT(repeats, 1000);
}

TEST_F(Logic, IgnoresLayoutAliasesAndOtherColumns) {
  const std::string rest = " FROM t LEFT JOIN u USING (id) WHERE t.b > 0 GROUP BY t.a";
  const QueryFacts base = facts("SELECT t.a + sum(u.b) AS total" + rest);
  for (const std::string& query : std::vector<std::string>{
           "-- why\nselect X.A+SUM( y.b ) other from T x left join u y using (id) where x.b > 0 group by x.a",
           "WITH c AS (SELECT t.a + sum(u.b)" + rest + ") SELECT * FROM c",
           "SELECT t.a + sum(u.b), max(u.name), grouping(t.a), rank() OVER (ORDER BY min(t.l))" + rest,
           "SELECT t.a + sum(u.b), (SELECT max(b) FROM u), EXISTS (FROM u v WHERE v.a = t.a)" + rest}) {
    const QueryFacts found = facts(query);
    EXPECT_EQ(found.columns[0].logic, base.columns[0].logic) << query;
    EXPECT_EQ(found.rows_logic, base.rows_logic) << query;
  }
}

TEST_F(Logic, KeepsAnEditOfTheRowsApartFromTheColumns) {
  const QueryFacts before = facts("SELECT t.a, sum(u.b) FROM t JOIN u ON t.id = u.id GROUP BY 1");
  const QueryFacts after = facts("SELECT t.a, sum(u.b) FROM t JOIN u ON t.id = u.a WHERE t.b > 0 GROUP BY 1");
  EXPECT_NE(before.rows_logic, after.rows_logic);
  EXPECT_EQ(before.columns[0].logic, after.columns[0].logic);
  EXPECT_EQ(before.columns[1].logic, after.columns[1].logic);
}

}  // namespace
}  // namespace hw::lineage
