#include "project/fixture.hpp"

namespace hw::project {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> names(const Project& project) {
  std::vector<std::string> all;
  for (const auto& each : project.nodes) all.push_back(each.name.str());
  return all;
}

std::string strategy_of(const Project& project, std::string_view name) {
  return to_string(node(project, name).write.strategy.value);
}

TEST(Discovery, NamesComeFromPaths) {
  const Project project = load_files({{"models/top.sql", ""},
                                      {"models/Marts/deep/er/Orders.SQL", ""},
                                      {"models/marts/v1.2.sql", ""},
                                      {"models/marts/score.py", "# @schema a INT"},
                                      {"models/marts/_helpers.py", ""},
                                      {"models/marts/.#orders.sql", ""},
                                      {"models/marts/orders.sql~", ""},
                                      {"models/marts/README.md", ""},
                                      {"models/.ipynb_checkpoints/x.sql", ""},
                                      {"seeds/raw/zips.csv", ""},
                                      {"seeds/raw/~$zips.csv", ""},
                                      {"macros/a/b.sql", ""},
                                      {"tests/late.sql", "-- @severity warn\nselect 1"},
                                      {"tests/unit.yml", ""}});
  EXPECT_THAT(problems(project), IsEmpty());
  EXPECT_THAT(names(project), ElementsAre("main.top", "Marts.Orders", "marts.score", "marts.\"v1.2\"", "raw.zips"));
  EXPECT_EQ(node(project, "RAW.Zips").kind(), "seed");
  EXPECT_EQ(project.macro_files.size() + project.unit_test_files.size(), 2U);
  EXPECT_EQ(project.sql_tests.at(0).severity, Severity::Warning);
}

TEST(Discovery, NamesMustBeFree) {
  const Project project = load_files({{"models/a/t.sql", "-- @materialize scd2 key=k"},
                                      {"models/a/t_current.sql", "-- @renamed_from a.t"},
                                      {"models/a/x/T.sql", ""},
                                      {"models/temp/t.sql", ""},
                                      {"seeds/a/t.csv", ""},
                                      {"tests/t.sql", ""},
                                      {"tests/x/t.sql", ""}});
  EXPECT_THAT(problems(project), ElementsAre(HasSubstr("the view a.t_current"), StartsWith("HW0034"),
                                             HasSubstr("models/a/x/T.sql:1:1 [] a.T is also built by models/a/t.sql"),
                                             StartsWith("HW0032 models/temp/t.sql"), StartsWith("HW0031 seeds/a/t.csv"),
                                             StartsWith("HW0031 tests/x/t.sql")));
}

TEST(Discovery, FollowsLinksButNotInCircles) {
  const TemporaryDirectory folder;
  const fs::path& root = folder.path();
  write_file(root / "headwater.yml", "name: x");
  write_file(root / "shared/t.sql", "");
  write_file(root / "models/binary.sql", std::string("a\0\0\0\1", 5));
  fs::create_directory_symlink("../shared", root / "models/a");
  fs::create_directory_symlink(".", root / "models/loop");
  fs::create_symlink("nowhere", root / "models/gone.sql");
  const Project project = load_project(root / "");
  EXPECT_EQ(project.root, root);
  EXPECT_THAT(names(project), ElementsAre("a.t", "main.binary"));
  EXPECT_THAT(problems(project), ElementsAre(HasSubstr("is not a text file"), HasSubstr("leads to no file"),
                                             HasSubstr("a folder that holds it")));
  EXPECT_EQ(find_project_root(root / "models/a"), root);
}

TEST(Defaults, TheNearestWinsAndTagsAddUp) {
  const Project project = load_files({{"headwater.yml", R"(
cast: assign
defaults:
  models/a/b/: {materialize: merge key=id, tags: b, on_schema_change: add}
  models: {materialize: view, tags: [all], freshness: 1d}
)"},
                                      {"models/a/one.sql", ""},
                                      {"models/a/bb/two.sql", ""},
                                      {"models/a/b/three.sql", "-- @tag own,all"},
                                      {"models/a/b/four.sql", "-- @materialize table\n-- @cast strict"},
                                      {"models/a/five.py", "# @schema a INT"}});
  EXPECT_THAT(problems(project), IsEmpty());
  EXPECT_EQ(strategy_of(project, "a.one"), "view");
  EXPECT_EQ(strategy_of(project, "a.two"), "view");
  EXPECT_EQ(strategy_of(project, "a.three"), "merge key=id");
  EXPECT_EQ(strategy_of(project, "a.four"), "table");
  EXPECT_EQ(strategy_of(project, "a.five"), "table");
  const Node& three = node(project, "a.three");
  EXPECT_THAT(three.tags, ElementsAre("all", "b", "own"));
  EXPECT_EQ(three.write.on_schema_change, OnSchemaChange::Add);
  EXPECT_EQ(three.write.cast, CastMode::Assign);
  EXPECT_EQ(node(project, "a.four").write.cast, CastMode::Strict);
}

TEST(Defaults, MistakesAreReportedOnce) {
  const Project project = load_files({{"headwater.yml", R"(defaults:
  staging: {}
  models/stagng: {materialized: view}
  models: {engine: spark}
)"},
                                      {"models/staging/a.sql", ""},
                                      {"models/staging/b.sql", ""}});
  EXPECT_THAT(problems(project),
              ElementsAre(HasSubstr("such as `models/staging`"), HasSubstr("did you mean `models/staging`?"),
                          HasSubstr("did you mean `materialize`?"), HasSubstr("no engine `spark`")));
}

TEST(Engines, ComeFromTheModelThenTheFolderThenTheTarget) {
  const Files files = {{"headwater.yml", R"(
engines: {big: {}, small: {}}
defaults: {models/f: {engine: small}}
targets: {prod: {engine: big}}
)"},
                       {"models/plain.sql", ""},
                       {"models/local.sql", "-- @engine duckdb"},
                       {"models/view.sql", "-- @materialize view"},
                       {"models/f/m.sql", ""}};
  const Project prod = load_files(files, {.target = "prod"});
  EXPECT_EQ(node(prod, "plain").engine->value, "big");
  EXPECT_EQ(node(prod, "f.m").engine->value, "small");
  EXPECT_FALSE(node(prod, "local").engine);
  EXPECT_FALSE(node(prod, "view").engine);
  EXPECT_FALSE(node(load_files(files), "plain").engine);
}

TEST(Sources, TakeAModelsOptionsAndLeaveTheRest) {
  const Project project = load_files({{"headwater.yml", R"(
sources:
  raw.accounts:
    connection: crm
    table: public.accounts
    description: From the CRM.
    materialize: {strategy: merge, key: [id, a b], cursor: updated_at, overlap: 1h}
    columns:
      id: BIGINT NOT NULL
      balance: DECIMAL(18,2)
    tests:
      - unique id
      - {not_null: [id, a b], severity: warn}
    docs: {id: The key.}
    sinks:
      - out a.csv mode=replace
      - {connection: out, entity: b.csv, mode: append}
seeds:
  RAW.zips: {delimiter: ";", columns: {zip: VARCHAR}}
)"},
                                      {"sources/a.yml", "raw.a: {connection: c, load: new_files}"},
                                      {"sources/b.yaml", "sources:\n  b: {connection: c}"},
                                      {"seeds/raw/zips.csv", ""}});
  EXPECT_THAT(problems(project), IsEmpty());
  EXPECT_EQ(strategy_of(project, "raw.accounts"), "merge key=id,\"a b\" cursor=updated_at overlap=1h");
  EXPECT_EQ(strategy_of(project, "raw.a"), "append");
  EXPECT_EQ(strategy_of(project, "main.b"), "table");
  const Node& accounts = node(project, "raw.accounts");
  EXPECT_EQ(std::get<Source>(accounts.body).options.entries.size(), 1U);
  EXPECT_FALSE(accounts.write.contract->columns.at(0).nullable);
  EXPECT_THAT(std::get<test::NotNull>(accounts.tests.at(1).kind).columns, ElementsAre("id", "a b"));
  EXPECT_EQ(accounts.sinks.at(1).mode, SinkMode::Append);
  EXPECT_EQ(accounts.docs.at(0).text, "The key.");
  EXPECT_EQ(std::get<Seed>(node(project, "raw.zips").body).options.find("delimiter")->text, ";");
}

TEST(Sources, MistakesAreAllReported) {
  const Project project = load_files({{"headwater.yml", R"(sources:
  raw.a: {conection: c}
  raw.b: {connection: c, load: new_files, materialize: table}
  raw.c: {connection: c, columns: {a: INTEGR, b: TEX}, tests: ["unique a b"]}
  raw.d: text
  a.b.c: {connection: c}
seeds:
  raw.zip: {}
)"},
                                      {"seeds/raw/zips.csv", ""}});
  EXPECT_THAT(problems(project),
              ElementsAre(HasSubstr("did you mean `connection`?"), HasSubstr("would drop the rows"),
                          HasSubstr("[INTEGR]"), HasSubstr("[TEX]"), HasSubstr("5:74 [b]"), HasSubstr("must be a map"),
                          HasSubstr("is not a table's name"), HasSubstr("did you mean `raw.zips`?")));
  EXPECT_TRUE(node(project, "raw.c").malformed);
}

}  // namespace
}  // namespace hw::project
