#include "duck/bind.hpp"

#include <gmock/gmock.h>

#include <string>
#include <variant>
#include <vector>

namespace hw::duck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Bind : public testing::Test {
 protected:
  BindResult bind(const std::string& query) { return bind_queries(connection, {Sql::trusted(query)}).at(0); }

  Connection connection{Database()};
};

TEST_F(Bind, GivesTheColumnsThatDuckDBDescribes) {
  for (const std::string query :
       {"FROM test_all_types()", "SELECT NULL, [NULL], {'a': NULL}, (1, 2), 1.5, 'x' AS \"a.b\", '{}'::JSON",
        "SELECT 1 AS a, 2 AS A, 3 AS a_1, 4 AS a", "SELECT 1::VARIANT AS v, 'POINT(1 2)'::GEOMETRY AS g -- the end",
        "SELECT 1 AS ended;", "VALUES (1, 'a')", "SELECT * FROM (SELECT 1 AS a) x, (SELECT 2 AS a) y"}) {
    const Bound bound = std::get<Bound>(bind(query));
    const Columns described = connection.describe(Sql::trusted(query));
    EXPECT_EQ(column_names(bound.columns), column_names(described)) << query;
    EXPECT_EQ(column_definitions(bound.columns).text(), column_definitions(described).text()) << query;
    EXPECT_NE(bound.plan, nullptr) << query;
  }
}

TEST_F(Bind, PlacesErrorsByByte) {
  const auto rest = [&](const std::string& query) {
    return query.substr(std::get<SqlError>(bind(query)).position.value());
  };
  EXPECT_EQ(rest("SELECT 'żółć', nope"), "nope");
  EXPECT_EQ(rest("SELECT 'żółć' FROM WHERE"), "WHERE");
  EXPECT_EQ(rest("SELECT 1), other AS (SELECT 2"), "), other AS (SELECT 2");
}

TEST_F(Bind, KeepsOneFailureFromTheRestOfABatch) {
  const auto results = bind_queries(connection, {sql("SELECT 1 AS a"), sql("FROM nowhere"), sql("SELECT 2 AS b")});
  EXPECT_THAT(column_names(std::get<Bound>(results[0]).columns), ElementsAre("a"));
  EXPECT_EQ(std::get<SqlError>(results[1]).name, "nowhere");
  EXPECT_THAT(column_names(std::get<Bound>(results[2]).columns), ElementsAre("b"));
}

TEST_F(Bind, GivesColumnsWhereThereIsNoPlan) {
  const Bound bound = std::get<Bound>(bind("SELECT id FROM read_csv('examples/shop/seeds/raw/orders.csv')"));
  EXPECT_THAT(column_names(bound.columns), ElementsAre("id"));
  EXPECT_EQ(bound.plan, nullptr);
  EXPECT_THAT(bound.why_no_plan, HasSubstr("cannot show its plan"));
}

TEST_F(Bind, DoesNotRunAWrite) {
  connection.execute(sql("CREATE TABLE t (a INTEGER)"));
  EXPECT_NE(std::get<Bound>(bind_write(connection, sql("INSERT INTO t VALUES (1)"))).plan, nullptr);
  EXPECT_EQ(connection.integer(sql("SELECT count(*) FROM t")), 0);
  EXPECT_EQ(std::get<SqlError>(bind_write(connection, sql("DELETE FROM t WHERE b"))).position, 20);
}

}  // namespace
}  // namespace hw::duck
