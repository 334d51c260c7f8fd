#include "base/text.hpp"
#include "project/fixture.hpp"

namespace hw::project {
namespace {

TEST(Strategies, AreDescribed) {
  struct Case {
    std::string annotation;
    /// Lakes have recorded both, so neither may change.
    std::string spelling;
    std::string layout;
    std::string columns;
    bool accumulates;
  };
  const Case cases[] = {
      {"materialize table", "table", "", "", false},
      {"materialize VIEW", "view", "", "", false},
      {"materialize manual", "manual", "manual", "", false},
      {"materialize append", "append", "append", "", true},
      {"materialize append key=a overlap=24h cursor=t", "append cursor=t key=a overlap=1d", "append", "a t", true},
      {"materialize merge latest_by=v key=B,a cursor=v", "merge key=B,a cursor=v latest_by=v", "merge key=a,b", "B a v",
       true},
      {"materialize scd2 key=a ignore=\"x y\" time=t", "scd2 key=a time=t ignore=\"x y\"", "scd2 key=a", "a t x y",
       true},
      {"materialize scd2 key=a deletes=close", "scd2 key=a deletes=close", "scd2 key=a", "a", false},
      {"partitioned weekly column=T start=2026-01-01", "partitioned weekly column=T start=2026-01-01 tz=UTC",
       "partitioned weekly column=t tz=UTC", "T", false},
      {"partitioned dynamic column=C", "dynamic column=C", "dynamic column=c", "C", false},
  };
  for (const auto& [annotation, spelling, layout, columns, accumulates] : cases) {
    const Project project = load_files({{"models/m.sql", "-- @" + annotation + "\n-- @schema a INT\nselect 1"}});
    ASSERT_THAT(problems(project), testing::IsEmpty());
    const Strategy& chosen = project.nodes.at(0).write.strategy.value;
    const StrategyDescription described = describe(chosen);
    EXPECT_EQ(described.spelling, spelling);
    EXPECT_EQ(described.layout, layout);
    EXPECT_EQ(join(named_columns(chosen), " "), columns);
    EXPECT_EQ(described.accumulates, accumulates) << annotation;
    EXPECT_EQ(keeps_rows(chosen), !layout.empty()) << annotation;
    EXPECT_EQ(&recorded_traits(spelling), &traits_of(chosen)) << annotation;
  }
}

}  // namespace
}  // namespace hw::project
