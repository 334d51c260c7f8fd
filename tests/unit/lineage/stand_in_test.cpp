#include "duck/stand_in.hpp"

#include "lineage/plan_world.hpp"
#include "types/sample_types.hpp"

namespace hw::lineage {
namespace {

using StandIn = PlanWorld;

/// Fingerprints in users' lakes were taken from real tables.
TEST_F(StandIn, GivesTheColumnsAndTheLogicOfItsTable) {
  for (const auto& [type, values] : sample_scalars()) {
    const Columns columns{{"it's \"a\"", {TypeId::Integer}}, {"c", type}};
    const auto stand_in = duck::stand_in_for({"main", "v"}, columns);
    ASSERT_EQ(stand_in.has_value(), type.id != TypeId::Enum && type.id != TypeId::Geometry) << to_string(type);
    if (!stand_in) continue;
    connection.execute(duck::sql("CREATE OR REPLACE TABLE v ({})", duck::column_definitions(columns)));
    const auto query = [](const duck::Sql& table) {
      return duck::sql(
          "SELECT *, [c] AS l, CAST(c AS VARCHAR) AS t, coalesce(c, NULL) AS n, min(c) OVER () AS m "
          "FROM {} AS v WHERE c = c ORDER BY c LIMIT 1",
          table);
    };
    const duck::Sql real = query(duck::sql("v"));
    EXPECT_EQ(duck::column_definitions(connection.describe(query(*stand_in))).text(),
              duck::column_definitions(connection.describe(real)).text());
    const QueryFacts expected = facts(real.text());
    const QueryFacts found = facts(query(*stand_in).text());
    EXPECT_EQ(found.relations, expected.relations);
    EXPECT_EQ(found.rows_logic, expected.rows_logic) << to_string(type);
    for (std::size_t i = 0; i < expected.columns.size(); ++i) {
      EXPECT_EQ(found.columns.at(i).logic, expected.columns[i].logic) << to_string(type) << i;
      EXPECT_EQ(inputs_of(found.columns[i].origin), inputs_of(expected.columns[i].origin));
    }
  }
}

TEST_F(StandIn, IsNotMadeForColumnsThatItCouldNotDescribe) {
  for (const char* type : {"INTEGER[]", "STRUCT(a INT)", "VARCHAR COLLATE nocase"})
    EXPECT_FALSE(duck::stand_in_for({"s", "t"}, {{"c", parse_type(type)}})) << type;
  EXPECT_FALSE(duck::stand_in_for({"s", "t"}, {{"two\nlines", {TypeId::Integer}}}));
}

TEST_F(StandIn, RefusesArgumentsThatAUserMadeUp) {
  for (const char* columns : {"NULL", "''", "e'a\\n999\\n'", "e'a\\n-9999\\n'", "e'a\\nx\\n'"})
    EXPECT_THROW(facts(std::string("FROM __headwater_table('s', 't', ") + columns + ")"), std::runtime_error);
}

}  // namespace
}  // namespace hw::lineage
