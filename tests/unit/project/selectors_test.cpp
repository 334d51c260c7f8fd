#include "project/selectors.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "project/fixture.hpp"

namespace hw::project {
namespace {

using testing::HasSubstr;

// raw.a -> stg.b -> marts.c -> marts.d, and raw.e -> marts.c
const std::vector<Selectable> kNodes = {
    {{"raw", "a"}, {"seed.shop.a"}, "seeds/raw/a.csv", {}, {}},
    {{"stg", "b"}, {}, "models/stg/b.sql", {"nightly"}, {0}},
    {{"marts", "c"}, {}, "models/marts/sales/c.sql", {"nightly"}, {1, 4}},
    {{"marts", "d"}, {}, "models/marts/d.sql", {}, {2}},
    {{"raw", "e"}, {}, "seeds/raw/e.csv", {}, {}},
    {{"odd", "x y"}, {}, "models/odd/x y.sql", {}, {}},
    {{"odd", "v1.2"}, {}, "models/odd/v1.2.sql", {}, {}},
};

std::string selected(std::vector<std::string> include, std::vector<std::string> exclude = {}) {
  const auto changed = [](const std::string& ref) {
    return ref == "origin/main~1" ? std::vector<RelationName>{{"STG", "b"}, {"gone", "x"}}
                                  : std::vector<RelationName>();
  };
  const auto marks = select(kNodes, {std::move(include), std::move(exclude), changed});
  std::vector<std::string> names;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) names.push_back(kNodes[i].name.table);
  }
  return join(names, ",");
}

TEST(Selectors, Select) {
  const std::pair<const char*, const char*> cases[] = {
      {"c", "c"},
      {"MARTS.C", "c"},
      {"marts", "c,d"},
      {"marts.*", "c,d"},
      {"*.[ab]", "a,b"},
      {"seed.shop.a", "a"},
      {"+c", "a,b,c,e"},
      {"b+", "b,c,d"},
      {"+b+", "a,b,c,d"},
      {"1+c", "b,c,e"},
      {"a+2", "a,b,c"},
      {"@b", "a,b,c,d,e"},
      {"tag:nightly", "b,c"},
      {"tag:nightly,marts.*", "c"},
      {"a+,e+", "c,d"},
      {"a,e", ""},
      {"a e", "a,e"},
      {"path:models/marts", "c,d"},
      {"./models/marts/sales/", "c"},
      {"b.sql+1", "b,c"},
      {"path:seeds/*/e.csv", "e"},
      {"odd.x y", "x y"},
      {"odd.\"v1.2\"", "v1.2"},
      {"changed:origin/main~1+", "b,c,d"},
      {"changed:HEAD+", ""},
  };
  for (const auto& [selector, expected] : cases) EXPECT_EQ(selected({selector}), expected) << selector;
  EXPECT_EQ(selected({}, {"odd", "+b"}), "c,d,e");
  EXPECT_EQ(selected({"a+", "e"}, {"tag:nightly"}), "a,d,e");
}

TEST(Selectors, ThatNameNothingAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"mart.c", "did you mean `marts.c`?"},
      {"tag:nighty", "did you mean `tag:nightly`?"},
      {"tags:x", "did you mean `tag:`?"},
      {"path:models/mar", "selects nothing"},
      {"+", "malformed"},
      {"++a", "malformed"},
      {"@a+", "malformed"},
      {"@", "malformed"},
      {"a,", "malformed"},
      {"", "empty"},
      {"changed:", "needs a Git reference"},
  };
  for (const auto& each : cases) EXPECT_THAT(failure_of([&] { selected({each.first}); }), HasSubstr(each.second));
  EXPECT_THROW(selected({}, {"nothing"}), UsageError);
}

TEST(Selectors, FollowLongChainsAndCycles) {
  constexpr std::size_t kLength = 20000;
  std::vector<Selectable> ring;
  for (std::size_t i = 0; i < kLength; ++i)
    ring.push_back({.name = {"s", "m" + std::to_string(i)}, .parents = {(i + 1) % kLength}});
  const auto marks = select(ring, {{"+m0"}});
  EXPECT_EQ(std::count(marks.begin(), marks.end(), true), kLength);
}

}  // namespace
}  // namespace hw::project
