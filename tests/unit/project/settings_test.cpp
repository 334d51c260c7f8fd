#include <cstdlib>
#include <nlohmann/json.hpp>

#include "duck/database.hpp"
#include "project/fixture.hpp"
#include "project/node_options.hpp"
#include "project/settings_reader.hpp"

namespace hw::project {
namespace {

using duck::sql;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAreArray;

Project settings(const std::string& text, const LoadOptions& options = {}) {
  return load_files({{"headwater.yml", text}}, options);
}

duck::Connection duckdb() { return duck::Connection(duck::Database()); }

/// The type and the value that DuckDB sees in a variable.
std::string evaluate(const std::string& yaml, const std::vector<std::string>& overrides = {}) {
  const Project project = settings("vars:\n  v: " + yaml + "\n", {.variables = overrides});
  if (!project.diagnostics.empty()) return brief(project.diagnostics[0]);
  const auto query =
      sql("SELECT typeof({0}) || ' ' || coalesce(CAST({0} AS VARCHAR), 'NULL')", project.settings.vars.at("v"));
  return duckdb().query(query).rows.at(0).text(0);
}

TEST(Variables, HaveTheTypeThatTheyLookLike) {
  EXPECT_EQ(evaluate("-2147483648"), "INTEGER -2147483648");
  EXPECT_EQ(evaluate("2147483648"), "BIGINT 2147483648");
  EXPECT_EQ(evaluate("123456789012345678901234567890"), "DECIMAL(38,0) 123456789012345678901234567890");
  EXPECT_EQ(evaluate("-0.10"), "DECIMAL(3,2) -0.10");
  EXPECT_EQ(evaluate("1e-3"), "DOUBLE 0.001");
  EXPECT_EQ(evaluate("True"), "BOOLEAN true");
  EXPECT_EQ(evaluate("2026-01-31"), "DATE 2026-01-31");
  EXPECT_EQ(evaluate("2026-01-31T08:00"), "TIMESTAMP 2026-01-31 08:00:00");
  EXPECT_EQ(evaluate("2026-01-31 08:00+01"), "TIMESTAMP WITH TIME ZONE 2026-01-31 07:00:00+00");
  EXPECT_EQ(evaluate("null"), "\"NULL\" NULL");
  EXPECT_EQ(evaluate("[1, null, 2.5]"), "DECIMAL(2,1)[] [1.0, NULL, 2.5]");
  EXPECT_EQ(evaluate("[a, '1']"), "VARCHAR[] [a, 1]");
}

TEST(Variables, AreTextWhereANumberWouldChangeThem) {
  EXPECT_EQ(evaluate("01067"), "VARCHAR 01067");
  EXPECT_EQ(evaluate("'10'"), "VARCHAR 10");
  EXPECT_EQ(evaluate("NO"), "VARCHAR NO");
  EXPECT_EQ(evaluate("1e999"), "VARCHAR 1e999");
  EXPECT_EQ(evaluate("2026-02-30"), "VARCHAR 2026-02-30");
  EXPECT_EQ(evaluate("x'; drop table t; --"), "VARCHAR x'; drop table t; --");
}

TEST(Variables, StandWhereverAnExpressionCan) {
  const auto vars = settings("vars: {n: 2, minus: -1, ids: [1, 2], day: '2026-01-31'}").settings.vars;
  EXPECT_EQ(duckdb().integer(sql("SELECT count(*) FROM (FROM range(9) ORDER BY {0} LIMIT {0})", vars.at("n"))), 2);
  EXPECT_EQ(duckdb().integer(sql("SELECT 5-{}", vars.at("minus"))), 6);
  EXPECT_EQ(duckdb().integer(sql("SELECT day(INTERVAL {} DAY)", vars.at("n"))), 2);
  EXPECT_EQ(duckdb().integer(sql("SELECT count(*) FROM range(9) WHERE range IN {}", vars.at("ids"))), 2);
  EXPECT_EQ(duckdb().integer(sql("SELECT count(*) WHERE DATE '2026-02-01' > {}", vars.at("day"))), 1);
}

TEST(Variables, KeepTheirTypeOnTheCommandLine) {
  EXPECT_EQ(evaluate("text", {"v=10"}), "VARCHAR 10");
  EXPECT_EQ(evaluate("text", {"V=a=b"}), "VARCHAR a=b");
  EXPECT_EQ(evaluate("1.5", {"v=10"}), "DECIMAL(2,0) 10");
  EXPECT_EQ(evaluate("2026-01-31 08:00", {"v=2026-02-01"}), "TIMESTAMP 2026-02-01 00:00:00");
  EXPECT_EQ(evaluate("2026-01-31", {"v=null"}), "DATE NULL");
  EXPECT_EQ(evaluate("[a]", {"v=1,2"}), "VARCHAR[] [1, 2]");
  EXPECT_EQ(evaluate("[1]", {"v=[3, 4]"}), "INTEGER[] [3, 4]");
  EXPECT_THAT(failure_of([] { evaluate("1", {"v=1.5"}); }), HasSubstr("`1.5` is not an integer"));
  EXPECT_THAT(failure_of([] { evaluate("[1]", {"v=1,x"}); }), HasSubstr("`x` is not an integer"));
  EXPECT_THAT(failure_of([] { evaluate("1", {"w=1"}); }), HasSubstr("did you mean `v`?"));
  EXPECT_THAT(failure_of([] { evaluate("1", {"v"}); }), HasSubstr("has no value"));
}

TEST(Variables, ThatAreUnsetFailOnlyWhereUsed) {
  const std::string text = "vars:\n  a: ${HW_UNSET}\n  b: ${HW_UNSET:-3}\ntargets: {prod: {vars: {c: 1}}}\n";
  const Project project = settings(text);
  EXPECT_THAT(problems(project), IsEmpty());
  EXPECT_EQ(project.settings.vars.at("b").text(), "(CAST(3 AS INTEGER))");
  EXPECT_THAT(project.settings.unset_vars.at("a").message, HasSubstr("HW_UNSET is not set"));
  EXPECT_THAT(project.settings.unset_vars.at("c").message, HasSubstr("only on another target"));
  EXPECT_TRUE(settings(text, {.variables = {"a=1", "c=2"}}).settings.unset_vars.empty());
}

constexpr const char* kTargets = R"(
vars: {a: 1, b: 2}
connections:
  db: {connector: postgres, host: localhost, user: me, password: x}
  out: {connector: files, root: out}
targets:
  dev:
  prod:
    catalog: postgres://db/lake
    data: {connection: out, path: lake}
    sinks: true
    protected: true
    vars: {B: 3}
    connections:
      db: {host: db, password: null}
      out: {connector: duckdb, path: out.duckdb}
)";

TEST(Targets, OverrideKeyByKey) {
  const Project project = settings(kTargets, {.target = "prod"});
  const Settings& prod = project.settings;
  EXPECT_THAT(problems(project), IsEmpty());
  EXPECT_EQ(prod.vars.at("a").text(), "(CAST(1 AS INTEGER))");
  EXPECT_EQ(prod.vars.at("b").text(), "(CAST(3 AS INTEGER))");
  const ConfigValue& db = prod.connections.at("db").options;
  EXPECT_EQ(db.find("host")->text + " " + db.find("user")->text, "db me");
  EXPECT_EQ(db.entries.size(), 2U);
  EXPECT_EQ(prod.connections.at("out").options.find("root"), nullptr);
  EXPECT_TRUE(prod.target.is_protected);
  EXPECT_EQ(prod.target.data->connection->value, "out");
  EXPECT_EQ(settings(kTargets).settings.connections.at("db").options.find("host")->text, "localhost");
}

TEST(Targets, DeliverOnlyWhereTheySaySo) {
  EXPECT_TRUE(settings("").settings.target.sinks);
  EXPECT_FALSE(settings(kTargets).settings.target.sinks);
  EXPECT_FALSE(settings(kTargets, {.target = "dev"}).settings.target.sinks);
  EXPECT_TRUE(settings(kTargets, {.target = "prod"}).settings.target.sinks);
  EXPECT_THAT(failure_of([] { settings(kTargets, {.target = "prd"}); }), HasSubstr("did you mean `prod`?"));
  EXPECT_THAT(failure_of([] { settings("targets: {prod: x}", {.target = "prod"}); }), HasSubstr("must be a map"));
}

TEST(Settings, EveryMistakeIsReportedAtOnce) {
  const Project project = settings(R"(timezone: Europe/Berln
cast: strct
conections: {}
x-anchors: {}
vars: {a-b: 1, m: [1, x], partition_end: 1}
connections: {a: {root: x}, b: [1]}
targets: {prod: {sink: true, protected: maybe}}
)");
  EXPECT_THAT(problems(project),
              ElementsAre("HW0007 headwater.yml:2:11 [Europe/Berln] `Europe/Berln` is not a time zone | did you mean "
                          "`Europe/Berlin`?",
                          "HW0021 headwater.yml:3:7 [strct] `strct` is not a cast mode | did you mean `strict`?",
                          HasSubstr("4:1 [conections] `conections` is not a key of headwater.yml | did you mean"),
                          StartsWith("HW0008 headwater.yml:6:8 [a-b]"), HasSubstr("mixes an integer and text"),
                          HasSubstr("is set by @partitioned"), HasSubstr("connection `a` has no `connector`"),
                          HasSubstr("`b` must be a map"), HasSubstr("did you mean `sinks`?"),
                          HasSubstr("must be true or false")));
  EXPECT_EQ(project.settings.timezone, "UTC");
}

std::vector<std::string> keys_of(const nlohmann::json& schema) {
  std::vector<std::string> keys;
  for (const auto& item : schema.at("properties").items()) keys.push_back(item.key());
  return keys;
}

TEST(JsonSchema, HasTheKeysThatAreRead) {
  const auto schema = nlohmann::json::parse(read_file("docs/headwater.schema.json"));
  EXPECT_THAT(keys_of(schema), UnorderedElementsAreArray(kProjectKeys));
  EXPECT_THAT(keys_of(schema.at("definitions").at("target")), UnorderedElementsAreArray(kTargetKeys));
  EXPECT_THAT(keys_of(schema.at("definitions").at("defaults")),
              UnorderedElementsAreArray(yaml_option_keys(InDefaults)));
  EXPECT_THAT(keys_of(schema.at("definitions").at("loaded")), UnorderedElementsAreArray(node_option_keys()));
}

}  // namespace
}  // namespace hw::project
