#include "engines/engine.hpp"

#include "project/fixture.hpp"

namespace hw::engines {
namespace {

using testing::HasSubstr;

project::Project with_engine(const std::string& entry) {
  return project::load_files({{"headwater.yml", "engines: {big: " + entry + "}"}});
}

TEST(Engines, CheckTheirSettings) {
  const std::pair<const char*, const char*> cases[] = {
      {"{type: spark, remote: 'sc://h', staging: s}", ""},
      {"{type: spark, remote: '${UNSET}', staging: 's3://b/p'}", ""},
      {"{type: storm, url: x}", "no engine has the type `storm` | write `spark`"},
      {"{remote: 'sc://h', staging: s}", "`type`"},
      {"{type: spark, staging: s}", "`remote`"},
      {"{type: spark, remote: 'http://h', staging: s}", "not a Spark Connect address"},
      {"{type: spark, remote: 'sc://h', staging: 'gs://b'}", "neither a folder nor an s3:// URL"},
      {"{type: spark, remote: 'sc://h', staging: s, url: x}", "`url`"},
  };
  for (const auto& [entry, problem] : cases) {
    Diagnostics found;
    check_engines(with_engine(entry), found);
    ASSERT_EQ(found.size(), *problem == '\0' ? 0U : 1U) << entry;
    for (const auto& diagnostic : found) EXPECT_THAT(project::brief(diagnostic), HasSubstr(problem));
  }
}

TEST(Engines, TranslateOrNameWhatTheyCannot) {
  const project::Project project = with_engine("{type: spark, remote: 'sc://h', staging: s}");
  duck::Connection duck{duck::Database()};
  duck.execute(duck::sql("CREATE TABLE t (i INTEGER, s VARCHAR, unread DATE)"));
  const auto translated = [&](const char* query) -> std::string {
    try {
      const Translation translation =
          find_engine(project, "big")->translate(duck, "UTC", {}, duck::Sql::trusted(query));
      EXPECT_EQ(translation.inputs.at(0).table.str(), "main.t");
      EXPECT_EQ(find_column(translation.inputs.at(0).columns, "unread"), nullptr);
      return translation.query;
    } catch (const Unsupported& problem) {
      return "unsupported: " + problem.construct;
    }
  };
  const std::pair<const char*, const char*> cases[] = {
      {"select i // i from t", " div nullif("},
      {"select any_value(s) from t", "first("},
      {"select dense_rank() over (order by i) from t", "dense_rank() OVER ("},
      {"select hash(i) from t", "unsupported: "},
      {"select mode(i) from t", "unsupported: `mode(INTEGER)`"},
      {"select 1 from t, range(3)", "unsupported: the table function `range`"},
  };
  for (const auto& [query, part] : cases) EXPECT_THAT(translated(query), HasSubstr(part));
}

}  // namespace
}  // namespace hw::engines
