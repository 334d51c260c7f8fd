#include <rapidcheck.h>

#include <cstdlib>

#include "project/fixture.hpp"
#include "project/recorded_schemas.hpp"

namespace hw::project {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

ConfigValue yaml(std::string text) { return parse_yaml(make_source("f.yml", std::move(text))); }

std::string yaml_failure(const std::string& text) {
  return failure_of([&] { yaml(text); });
}

TEST(Yaml, PlacesCountCharactersAndCoverTheValue) {
  const auto root = yaml("größe: {ä: 'it''s', b: plain text}\r\nempty:\r\nlast: \"a\\\"b\"\r\n");
  const ConfigValue& b = *root.find("größe")->find("b");
  EXPECT_EQ(b.span.str(), "f.yml:1:24");
  EXPECT_EQ(b.span.text(), "plain text");
  EXPECT_FALSE(b.quoted);
  EXPECT_EQ(root.find("größe")->find("ä")->span.text(), "'it''s'");
  EXPECT_EQ(root.find("empty")->span.str(), "f.yml:2:1");
  EXPECT_EQ(root.find("last")->text, "a\"b");
  EXPECT_TRUE(root.find("last")->quoted);
}

TEST(Yaml, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const auto root = yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\n");
  const ConfigValue& c = *root.find("c");
  EXPECT_EQ(c.entries.size(), 3U);
  EXPECT_EQ(c.find("x")->text + c.find("y")->text + c.find("z")->text, "312");
}

TEST(Yaml, ACarriageReturnAloneEndsALine) { EXPECT_EQ(yaml("a: 1\rb: 2\r").find("b")->span.text(), "2"); }

TEST(Yaml, NullCanBeAKey) { EXPECT_EQ(yaml("null: 1").find("null")->text, "1"); }

TEST(Yaml, DocumentMarkersAroundOneDocumentAreFine) {
  EXPECT_EQ(yaml("---\na: 1\n---\n").find("a")->text, "1");
  EXPECT_EQ(yaml("# only a comment\n").kind, ConfigValue::Kind::Null);
}

TEST(Yaml, MistakesHaveAPlaceAndHelp) {
  EXPECT_EQ(yaml_failure("a: 1\nb: 2\na: 3\n"),
            "HW0002 f.yml:3:1 [a] the key `a` is repeated | keep this one or the one on line 1");
  EXPECT_THAT(yaml_failure("a:\n\tb: 1\n"), HasSubstr("indent with spaces"));
  EXPECT_THAT(yaml_failure("a: {b: ${X}}\n"), HasSubstr("in quotes"));
  EXPECT_THAT(yaml_failure("a: \"open\nb: 1\n"), StartsWith("HW0001 f.yml:1:4 [\"] this quote is never closed"));
  EXPECT_THAT(yaml_failure("a: \"C:\\data\"\n"), HasSubstr("use single quotes"));
  EXPECT_THAT(yaml_failure("a: 1\n---\nb: 2\n"), StartsWith("HW0001 f.yml:3:1"));
  EXPECT_THAT(yaml_failure("a: !secret x\n"), HasSubstr("tag `!secret`"));
  EXPECT_THAT(yaml_failure("a: &a [*a]\n"), HasSubstr("inside the value that it names"));
  EXPECT_THAT(yaml_failure("a: {<<: 1}\n"), HasSubstr("merges only maps"));
  EXPECT_THAT(yaml_failure("a: {{ x }}\n"), HasSubstr("a key must be a name"));
  EXPECT_THAT(yaml_failure("a: 1\nb:\u00A02\nc: 3\n"), HasSubstr("line 2 has a no-break space"));
  EXPECT_THAT(yaml_failure(","), StartsWith("HW0001"));
}

TEST(Yaml, DepthAndExpansionAreLimited) {
  EXPECT_THAT(yaml_failure(std::string(5000, '[') + std::string(5000, ']')), HasSubstr("more than 64 deep"));
  std::string wide = "a0: &a0 " + std::string(10000, 'x') + "\n";
  std::string deep = "a0: &a0 x\n";
  for (int i = 1; i < 100; ++i) {
    const std::string start = "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [";
    const std::string alias = "*a" + std::to_string(i - 1);
    wide += start + alias + ", " + alias + "]\n";
    deep += start + alias + "]\n";
  }
  EXPECT_THAT(yaml_failure(wide), HasSubstr("expand to more than"));
  EXPECT_THAT(yaml_failure(deep), HasSubstr("more than 64 deep"));
}

TEST(Yaml, AnyTextParsesOrFailsWithAPlace) {
  const std::vector<std::string> pieces = {"a",   ": ",  "\n", "  ",   "- ", "[",  "]", "{",  "}",
                                           ",",   "&x ", "*x", "'",    "\"", "<<", "|", "? ", "#",
                                           "---", "\t",  "é",  "null", "\\", "%",  "!"};
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))) text += piece;
    const std::string outcome = yaml_failure(text);
    RC_ASSERT(outcome == "no failure" || outcome.find(" f.yml:") == 6);
  }));
}

TEST(Environment, IsFilledIn) {
  setenv("HW_SET", "${HW_NOT_EXPANDED_AGAIN}", 1);
  setenv("HW_EMPTY", "", 1);
  const auto expand = [](const std::string& text) { return expand_environment(yaml("'" + text + "'")); };
  EXPECT_EQ(expand("a${HW_SET}b"), "a${HW_NOT_EXPANDED_AGAIN}b");
  EXPECT_EQ(expand("${HW_EMPTY}|${HW_EMPTY:-x}|${HW_UNSET:-y:-z}|${HW_UNSET:-}"), "|x|y:-z|");
  EXPECT_EQ(expand("pa$$word $${HW_SET} $"), "pa$$word ${HW_SET} $");
  EXPECT_THAT(failure_of([&] { expand("${HW_UNSET}"); }), HasSubstr("HW_UNSET is not set"));
  EXPECT_THAT(failure_of([&] { expand("${HW_SET"); }), HasSubstr("is not followed by"));
}

TEST(RecordedSchemas, ReadBackAsTheyWereWritten) {
  Columns columns;
  for (const char* name : {"id", "null", "on", "a: b", "#c", "it's \"x\"", "größe", "1", " pad ", "<<", "a\\b\n"}) {
    columns.push_back({name, parse_type("DECIMAL(18,2)"), columns.size() % 2 == 0});
  }
  columns.push_back({"s", parse_type("STRUCT(\"a: b\" VARCHAR(3), m MAP(VARCHAR, INTEGER[]))")});
  const RecordedSchemas written{
      {{"raw.\"a.b\"", columns}}, {{"crm Out.T", columns}, {"files {yyyy}/x.csv", {}}}, {{"m.t", columns}}, "prod"};
  Diagnostics diagnostics;
  const auto read = parse_recorded_schemas(make_source("schemas.yml", to_yaml(written)), diagnostics);
  EXPECT_TRUE(diagnostics.empty());
  EXPECT_EQ(column_differences(columns, read.sources.at("raw.\"a.b\"")), "");
  EXPECT_EQ(column_differences(columns, read.sinks.at("crm Out.T")), "");
  EXPECT_EQ(to_yaml(read), to_yaml(written));
}

TEST(RecordedSchemas, AnotherFormatIsRefused) {
  EXPECT_THAT(problems(load_files({{"schemas.yml", "format: 2\n"}})),
              testing::ElementsAre(StartsWith("HW0040 schemas.yml:1:9 [2]")));
}

}  // namespace
}  // namespace hw::project
