#include <string>
#include <vector>

#include "lineage/plan_world.hpp"

namespace hw::lineage {
namespace {

using testing::ElementsAre;
using testing::SizeIs;
using PlanResolver = PlanWorld;

TEST_F(PlanResolver, ProvesColumnsNotNull) {
  for (const std::string query :
       {"SELECT id FROM t", "SELECT 1", "SELECT id::BIGINT + 1 FROM t", "SELECT coalesce(a, b, 0) FROM t",
        "SELECT count(a) FROM t", "SELECT max(id) FROM t GROUP BY a", "SELECT a FROM t WHERE a IS NOT NULL",
        "SELECT a FROM t WHERE a > 1.5 AND b < 3", "SELECT u.a FROM t JOIN u ON t.b = u.a",
        "SELECT t.id FROM t LEFT JOIN u USING (a)", "SELECT CASE WHEN a IS NULL THEN 0 ELSE a END FROM t",
        "SELECT row_number() OVER () FROM t", "SELECT id FROM t UNION ALL SELECT 1", "SELECT a IS NULL FROM t",
        "SELECT EXISTS (FROM u WHERE u.a = t.a) FROM t", "SELECT (SELECT count(*) FROM u) FROM t",
        "SELECT upper(name) || '!' FROM t"}) {
    EXPECT_FALSE(column(query).nullable) << query;
  }
}

TEST_F(PlanResolver, LeavesNullableWhatHoldsANull) {
  for (const std::string query :
       {"SELECT a FROM t",
        "SELECT NULL",
        "SELECT try_cast(name AS INT) FROM t",
        "SELECT id // 0 FROM t",
        "SELECT max(id) FROM t WHERE false",
        "SELECT max(id) FILTER (a > 9) FROM t GROUP BY b",
        "SELECT count_if(id > 0) FROM t WHERE false",
        "SELECT id FROM t GROUP BY ROLLUP (id)",
        "SELECT u.id FROM t LEFT JOIN u USING (id)",
        "SELECT t.id FROM t FULL JOIN u USING (id)",
        "SELECT u.id FROM t POSITIONAL JOIN u",
        "SELECT t.a FROM t LEFT JOIN u ON t.a = u.a",
        "SELECT a FROM t ANTI JOIN u USING (a)",
        "SELECT a FROM t WHERE a > 1 OR id > 0",
        "SELECT (SELECT id FROM u WHERE false)",
        "SELECT 'null'::JSON::INT",
        "SELECT lag(id) OVER () FROM t",
        "SELECT sum(id) OVER (ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM t",
        "SELECT year('infinity'::DATE)",
        "SELECT 99 IN (SELECT a FROM t)",
        "SELECT CASE WHEN id > 1 THEN 1 END FROM t",
        "SELECT try(name::INT) FROM t",
        "SELECT a FROM t WHERE a NOT IN (SELECT id FROM u WHERE false)",
        "WITH RECURSIVE r(x, y) AS (SELECT 1, 1 UNION SELECT y, NULL FROM r) SELECT x FROM r"}) {
    EXPECT_TRUE(column(query).nullable) << query;
    const auto nulls = duck::sql("SELECT count(*) FROM ({}) q(v) WHERE v IS NULL", duck::Sql::trusted(query));
    EXPECT_GT(connection.integer(nulls), 0) << query;
  }
}

TEST_F(PlanResolver, KnowsTheUsersOwnCasts) {
  for (const std::string item : {"a::BIGINT", "CAST(a AS INTEGER)", "t.a::INTEGER AS x", "TRY_CAST(name AS DATE) x",
                                 "(a + 1)::INTEGER", "(CAST(a + b AS DECIMAL(9, 2)))"}) {
    EXPECT_TRUE(column("SELECT " + item + " FROM t").is_user_cast) << item;
  }
  for (const std::string item : {"a", "a::BIGINT + 1", "a::INTEGER IS NULL", "coalesce(a::BIGINT, 1)", "a + b::INT"}) {
    EXPECT_FALSE(column("SELECT " + item + " FROM t").is_user_cast) << item;
  }
  EXPECT_TRUE(column("WITH c AS (SELECT a::BIGINT AS x FROM t) SELECT x FROM c").is_user_cast);
  EXPECT_FALSE(column("SELECT a FROM t UNION ALL SELECT 1.5").is_user_cast);
}

TEST_F(PlanResolver, PlacesEachColumnAtItsSelectItem) {
  const auto items = [&](const std::string& query) {
    std::vector<std::string> texts;
    for (const ColumnFacts& found : facts(query).columns)
      texts.push_back(query.substr(found.offset.value(), found.length));
    return texts;
  };
  EXPECT_THAT(items("SELECT DISTINCT ON (a, b) 'é,' AS x, /* , */ a IS DISTINCT FROM b, [a, b] FROM t"),
              ElementsAre("'é,' AS x", "a IS DISTINCT FROM b", "[a, b]"));
  EXPECT_THAT(items("WITH c AS (SELECT a + 1 AS x, COLUMNS('^b') FROM t) SELECT y: 1, c.* FROM c"),
              ElementsAre("y: 1", "a + 1 AS x", "c.*"));
  EXPECT_THAT(items("FROM t SELECT a, b UNION SELECT 1, 2"), ElementsAre("a", "b"));
}

TEST_F(PlanResolver, MarksEveryFunctionThatDuckDBCallsUnstable) {
  const auto calls = connection.query(duck::sql(
      "SELECT printf('SELECT \"%s\"(%s)', function_name, array_to_string(list_transform(parameter_types, "
      "lambda p: if(p = 'ANY', '1', '1::' || p)), ', ')) FROM duckdb_functions() WHERE stability <> 'CONSISTENT' "
      "AND function_name NOT IN ('error', 'write_log', 'nextval', 'currval')"));
  EXPECT_GT(calls.rows.size(), 20);
  for (const duck::Row& call : calls.rows) EXPECT_TRUE(column(call.text(0)).is_volatile) << call.text(0);
}

TEST_F(PlanResolver, KeepsVolatilityToWhatItTouches) {
  const QueryFacts found = facts("SELECT a, localtimestamp, list_transform(l, lambda x: x + random()) FROM t");
  EXPECT_FALSE(found.columns[0].is_volatile || found.volatile_rows);
  EXPECT_TRUE(found.columns[1].is_volatile && found.columns[2].is_volatile);
  for (const std::string query : {"FROM t WHERE random() > 0.5", "FROM t USING SAMPLE 2", "FROM duckdb_tables()",
                                  "FROM generate_series(DATE '2026-01-01', current_date, INTERVAL 1 DAY)"}) {
    EXPECT_TRUE(facts(query).volatile_rows) << query;
  }
  EXPECT_FALSE(facts("FROM generate_series(DATE '2026-01-01', '2027-01-01'::DATE, INTERVAL 1 DAY)").volatile_rows);
}

TEST_F(PlanResolver, KnowsWhatDependsOnOrder) {
  for (const std::string query :
       {"FROM t LIMIT 1", "SELECT DISTINCT ON (a) b FROM t", "SELECT first(a) FROM t", "SELECT arg_max(a, b) FROM t",
        "SELECT list(a ORDER BY b) FROM t", "SELECT lag(a) OVER (ORDER BY b) FROM t",
        "SELECT sum(a) OVER (ORDER BY b ROWS 1 PRECEDING) FROM t", "FROM t QUALIFY row_number() OVER () = 1",
        "SELECT t.a FROM t ASOF JOIN u ON t.a >= u.a", "SELECT (SELECT a FROM u WHERE u.b = t.b LIMIT 1) FROM t"}) {
    EXPECT_TRUE(facts(query).order_dependent) << query;
  }
  for (const std::string query :
       {"SELECT DISTINCT a FROM t ORDER BY a", "SELECT string_agg(name ORDER BY name), sum(a) FROM t",
        "SELECT rank() OVER (ORDER BY a), sum(a) OVER (ORDER BY b) FROM t", "SELECT (SELECT max(a) FROM u) FROM t",
        "SELECT x FROM t, unnest(l) v(x)", "SELECT a FROM (SELECT a, row_number() OVER () FROM t)",
        "FROM t WHERE EXISTS (FROM u)"}) {
    EXPECT_FALSE(facts(query).order_dependent) << query;
  }
}

TEST_F(PlanResolver, ListsATableThatGivesNoColumn) {
  EXPECT_THAT(facts("SELECT count(*) FROM t, u").relations, ElementsAre("t", "u"));
}

TEST_F(PlanResolver, FollowsDeepPlans) {
  std::string unions = "SELECT a FROM t";
  std::string sum = "a";
  std::string diamonds = "WITH c0 AS (SELECT a FROM t WHERE b > 0)";
  for (int i = 1; i <= 400; ++i) {
    const std::string last = "c" + std::to_string(i - 1);
    unions += " UNION ALL SELECT b FROM u UNION ALL SELECT b FROM u";
    sum += " + b";
    diamonds += ", c" + std::to_string(i) + " AS (SELECT x.a + y.a AS a FROM " + last + " x, " + last + " y)";
  }
  EXPECT_THAT(inputs_of(column(unions).origin), SizeIs(2));
  EXPECT_THAT(inputs_of(column("SELECT " + sum + " FROM t").origin), SizeIs(2));
  const QueryFacts found = facts(diamonds + " FROM c400");
  EXPECT_THAT(inputs_of(found.columns[0].origin), SizeIs(1));
  EXPECT_THAT(found.influences, SizeIs(1));
}

}  // namespace
}  // namespace hw::lineage
