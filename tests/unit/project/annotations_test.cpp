#include <rapidcheck.h>

#include "base/text.hpp"
#include "duck/sql.hpp"
#include "project/fixture.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Node model(const std::string& text, const std::string& path = "models/s/m.sql") {
  Diagnostics diagnostics;
  Node node = parse_model({}, make_source(path, text), diagnostics);
  for (const auto& diagnostic : diagnostics) ADD_FAILURE() << brief(diagnostic);
  return node;
}

/// The one mistake in a model.
std::string mistake(const std::string& text, const std::string& path = "models/s/m.sql") {
  Diagnostics diagnostics;
  EXPECT_TRUE(parse_model({}, make_source(path, text), diagnostics).malformed) << text;
  EXPECT_EQ(diagnostics.size(), 1U) << text;
  return diagnostics.empty() ? "" : brief(diagnostics[0]);
}

TEST(Annotations, StrategiesReadBackAsTheyAreSpelled) {
  for (const std::string spelling :
       {"table", "view", "append", "append cursor=c key=a overlap=1h", "merge key=a,b cursor=c overlap=90m latest_by=d",
        "merge key=\"Order Id\",\"a,b\",\"x\"\"y\",größe", "scd2 key=a time=t track=b,c",
        "scd2 key=a ignore=d deletes=close"}) {
    EXPECT_EQ(to_string(model("-- @materialize " + spelling + "\nselect 1").write.strategy.value), spelling);
  }
  const auto strategy = [](const std::string& line) { return to_string(model(line).write.strategy.value); };
  EXPECT_EQ(strategy("--@Materialize MERGE Key = a , b"), "merge key=a,b");
  EXPECT_EQ(strategy("--\u00A0@materialize view"), "view");
  EXPECT_EQ(strategy("-- @partitioned dynamic column=c"), "dynamic column=c");
  EXPECT_EQ(strategy("-- @partitioned daily column=c start=2026-01-31 lookback=3d"),
            "partitioned daily column=c start=2026-01-31 tz=UTC lookback=3d");
  EXPECT_EQ(strategy("-- @partitioned hourly column=c start=2026-01-31T08:00 tz=America/New_York"),
            "partitioned hourly column=c start=\"2026-01-31 08:00\" tz=America/New_York");
}

TEST(Annotations, TheOtherLeadingCommentsDescribeTheModel) {
  const Node node = model(
      "------\r\n-- One row per order.\r\n--\r\n/* Write to x@y.\r\n * @since 2 */\r\n-- -- @test unique off\r\n"
      "-- @tag a\r\nselect '-- @tag b' -- @someone: why?\r\n");
  EXPECT_EQ(node.description, "One row per order.\n\nWrite to x@y.");
  EXPECT_THAT(node.tags, ElementsAre("a"));
  EXPECT_TRUE(node.tests.empty());
}

TEST(Annotations, SchemaLinesAddUpAndKeepTheirPlaces) {
  const Node node = model(
      "-- @schema a BIGINT NOT NULL, \"b, c\" DECIMAL(18, 2), \\\n--   s STRUCT(x INT, y TEXT)\n-- @schema d DATE "
      "NULL,\n");
  EXPECT_EQ(duck::column_definitions(node.write.contract->columns).text(),
            R"("a" BIGINT NOT NULL, "b, c" DECIMAL(18,2), "s" STRUCT(x INTEGER, y VARCHAR), "d" DATE)");
  EXPECT_EQ(node.write.contract->spans[2].str(), "models/s/m.sql:2:6");
  EXPECT_EQ(node.write.contract->spans[2].text(), "s STRUCT(x INT, y TEXT)");
}

TEST(Annotations, Tests) {
  const Node node = model(R"(-- @test unique a, b
-- @test severity=warn accepted_values s = x,'on hold','',-1.5,'it''s'
-- @test relationships a->raw."c.d".id name=parent
-- @test expression a > 0 \
--   and b <> ';' -- why
-- @test name=expression_2 not_null a
-- @test expression true
)");
  std::vector<std::string> names;
  for (const auto& spec : node.tests) names.push_back(spec.name);
  EXPECT_THAT(names,
              ElementsAre("unique_a_b", "accepted_values_s", "parent", "expression", "expression_2", "expression_3"));
  EXPECT_EQ(node.tests[1].severity, Severity::Warning);
  EXPECT_THAT(std::get<test::AcceptedValues>(node.tests[1].kind).values,
              ElementsAre("x", "on hold", "", "-1.5", "it's"));
  EXPECT_EQ(std::get<test::Relationships>(node.tests[2].kind).parent.relation.table, "c.d");
  const auto& expression = std::get<test::Expression>(node.tests[3].kind);
  EXPECT_EQ(expression.sql, "a > 0        and b <> ';'");
  EXPECT_EQ(expression.span.length, expression.sql.size());
}

TEST(Annotations, Sinks) {
  const Node node = model(R"(-- @cast assign
-- @sink crm reports."Order Items" mode=merge key=a,b cast=explicit
-- @sink out year={yyyy}/{MM}/x.csv mode=append partition_by=t format=csv
-- @sink out 'my file.csv' mode=replace
)");
  EXPECT_EQ(node.sinks[0].entity, "reports.\"Order Items\"");
  EXPECT_EQ(node.sinks[0].cast, CastMode::Explicit);
  EXPECT_EQ(node.sinks[1].entity, "year={yyyy}/{MM}/x.csv");
  EXPECT_EQ(node.sinks[1].mode, SinkMode::Append);
  EXPECT_EQ(node.sinks[1].cast, CastMode::Assign);
  EXPECT_EQ(node.sinks[2].entity, "my file.csv");
}

TEST(Annotations, OfAPythonModel) {
  const Node node = model(
      "#!/usr/bin/env python\n# Scores.\n\n# @name other.\"My Name\"\n# @reads raw.a, b\n# @schema x INT\n"
      "# @column x <- raw.a.y, b.z\n# @doc x It's the \\\n#   score.\n# @freshness 6h\nimport os\n# @cache\n",
      "models/s/m.py");
  EXPECT_EQ(node.name.str(), "other.My Name");
  EXPECT_EQ(node.description, "Scores.");
  EXPECT_EQ(std::get<ScriptModel>(node.body).reads.at(1).value.str(), "main.b");
  EXPECT_EQ(node.declared_lineage.at(0).inputs.at(0).span.text(), "raw.a.y");
  EXPECT_EQ(node.docs.at(0).text, "It's the score.");
  EXPECT_EQ(node.freshness, Duration(6 * 3600));
}

TEST(Annotations, MistakesMarkTheWordAtFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"-- @materialise view",
       "HW0020 models/s/m.sql:1:4 [@materialise] @materialise is not an annotation | did you mean"},
      {"select 1\n-- @test unique a", "HW0022 models/s/m.sql:2:4 [@test] @test has no effect after the code starts"},
      {"/* @materialize view */", "[@materialize] @materialize has no effect in a block comment"},
      {"-- @reads a.b", "[@reads] @reads has no effect in this kind of file"},
      {"-- @severity warn", "write `@test severity=warn"},
      {"-- @cast strict\n-- @cast assign", "2:4 [@cast] @cast is given twice"},
      {"-- @cast loose", "[loose] `loose` is not a cast mode"},
      {"-- @materialize", "a write strategy is missing"},
      {"-- @materialize snapshot", "`scd2` for history"},
      {"-- @materialize merge", "`key` is missing"},
      {"-- @materialize merge key=a \\\n--   cursr=b",
       "2:6 [cursr] `merge` has no option `cursr` | did you mean `cursor`?"},
      {"-- @materialize merge key=a key=b", "1:29 [key] `key` is given twice"},
      {"-- @materialize merge key=a,A", "[A] `A` is listed twice"},
      {"-- @materialize merge key=a, cursor=b", "[cursor=b] expected a value after the comma"},
      {"-- @materialize merge key= cursor=b", "[key] `key=` has no value"},
      {"-- @materialize merge key=a b", "[b] `b` is left over"},
      {"-- @materialize merge key=\"a", "this quote is never closed"},
      {"-- @materialize append cursor=a,b", "[b] `cursor` takes one value"},
      {"-- @materialize append overlap=1h", "[overlap] `overlap` needs a cursor"},
      {"-- @materialize append cursor=a overlap=1y", "[1y] `1y` is not a duration"},
      {"-- @materialize scd2 key=a track=b ignore=c", "[ignore] `track` and `ignore` cannot both"},
      {"-- @materialize manual", "HW0024"},
      {"-- @materialize view\n-- @partitioned dynamic column=a", "cannot also be `view`"},
      {"-- @partitioned daily column=a start=2026-02-30", "[2026-02-30] `2026-02-30` is not a date"},
      {"-- @partitioned daily column=a start=2026-01-01 tz=Mars/Base", "HW0007 models/s/m.sql:1:52 [Mars/Base]"},
      {"-- @on_schema_change add", "has no effect on a table"},
      {"-- @schema a BIGINT, b VARCHR", "1:24 [VARCHR]"},
      {"-- @schema a INT\n-- @schema A INT", "2:12 [A] the column `A` is declared twice"},
      {"-- @schema a, b INT", "[a] the column `a` has no type"},
      {"-- @schema a INT,, b INT", "expected a column's name"},
      {"-- @test uniqe a", "did you mean `unique`?"},
      {"-- @test accepted_values a x", "[x] expected `=`"},
      {"-- @test relationships a -> b", "[b] `b` is not a name of the form schema.table.column"},
      {"-- @test expression a) or (b", "1:22 [)]"},
      {"-- @test name=n unique a\n-- @test name=N unique b", "two tests are named"},
      {"-- @test unique a \\\nselect 1", "[\\] the line ends with"},
      {"-- @sink crm mode=replace", "the table or path to write is missing"},
      {"-- @sink crm t", "`mode` is missing"},
      {"-- @sink crm t mode=merge", "needs a key"},
      {"-- @sink crm t mode=append\n-- @sink crm t mode=replace", "already a sink"},
      {"-- @name a.b.c", "[a.b.c]"},
      {"-- @doc a x\n-- @doc a y", "already has a description"},
      {"-- @engine spark", "HW0009 models/s/m.sql:1:12 [spark]"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(mistake(text), HasSubstr(expected));
  EXPECT_THAT(mistake("def model(inputs): ...", "models/m.py"), HasSubstr("needs @schema"));
  EXPECT_THAT(mistake("# @schema a INT\n# @materialize view", "models/m.py"), HasSubstr("only a SQL model"));
  EXPECT_THAT(mistake("\"\"\"Doc.\"\"\"\n# @schema a INT", "models/m.py"), HasSubstr("after the code starts"));
}

TEST(Annotations, AnyWordsAreReadOrReportedInsideTheFile) {
  std::vector<std::string> pieces =
      split("a|merge|key|unique|expression|INT|=|,|.|'|\"|(|)| | | |\\|\\\n--|->|<-|é|$$|--", '|');
  for (const auto& kind : option_kinds()) pieces.push_back("\n-- @" + std::string(kind.annotation) + " ");
  EXPECT_TRUE(rc::check([&] {
    std::string text = "--";
    for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))) text += piece;
    Diagnostics diagnostics;
    const Node node = parse_model({}, make_source("models/m.sql", text), diagnostics);
    RC_ASSERT(node.malformed == !diagnostics.empty());
    for (const auto& d : diagnostics)
      RC_ASSERT(d.span.file && d.span.offset + d.span.length <= text.size() && !d.help.empty());
  }));
}

}  // namespace
}  // namespace hw::project
