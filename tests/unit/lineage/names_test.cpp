#include "lineage/names/names.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/text.hpp"

namespace hw::lineage::names {
namespace {

std::optional<Table> two_tables(const RelationName& name) {
  if (name.table == "a") return Table{"s.a", {{"id", "INT"}, {"x", "INT"}, {"date", "DATE"}}};
  if (name.table == "b") return Table{"s.b", {{"id", "INT"}, {"y", "INT"}}};
  return std::nullopt;
}

/// Each column that is mentioned, in the text's order, with the table that names it or `@` for an alias.
std::string mentioned(const std::string& sql) {
  const Script script(MappedText(sql), two_tables);
  std::multimap<std::size_t, std::string> found;
  for (const Mention& mention : script.mentions) {
    if (mention.kind == Mention::Kind::Column)
      found.emplace(mention.at.first,
                    (mention.column.alias ? "@" : mention.column.relation + ".") + mention.column.name);
  }
  std::vector<std::string> words;
  for (const auto& entry : found) words.push_back(entry.second);
  return join(words, " ");
}

const std::vector<std::pair<std::string, std::string>> kCases = {
    {"select x + 1 y, y from s.a", "s.a.x @y @y"},
    {"select x as id from s.a where id > 0 order by id", "s.a.x @id s.a.id @id"},
    {"select z: x::date, date '2026-01-01', extract(date from date), {x: id} from s.a", "@z s.a.x s.a.date s.a.id"},
    {"select id, s.b.id from s.a join s.b using (id)", "s.a.id s.b.id s.a.id s.b.id"},
    {"with a as (select y as x from s.b) select x from a", "s.b.y @x @x"},
    {"with t(p) as (from s.b) select p, y from t", "@p @p s.b.y"},
    {"with recursive t as (select 1 n union all select n + 1 from t) select n from t", "@n @n @n"},
    {"select (select max(id) + x from s.b) from s.a", "s.b.id s.a.x"},
    {"select w, y from (select * exclude (id) rename (x as w) from s.a) t, s.b", "@w s.b.y s.a.id s.a.x @w"},
    {"from s.a select x.abs() where x is distinct from id", "s.a.x s.a.x s.a.id"},
    {"select x from s.a union select y from s.b order by x", "s.a.x s.b.y s.a.x"},
    {"create temp table t as select y from s.b; select y from t semi join s.a on x = y", "s.b.y s.b.y s.a.x s.b.y"},
    {"select coalesce(t.x, from s.a t where id", "s.a.x s.a.id"},
};

TEST(Names, FindsWhatEachNameRefersTo) {
  for (const auto& [sql, expected] : kCases) EXPECT_EQ(mentioned(sql), expected) << sql;
}

TEST(Names, PointsInsideAnyTextThatIsHalfTyped) {
  for (const auto& entry : kCases) {
    const std::string& sql = entry.first;
    for (std::size_t at = 0; at < sql.size(); ++at) {
      for (const std::string& text : {sql.substr(0, at), sql.substr(at), std::string(sql).erase(at, 3)}) {
        const Script script(MappedText(text), two_tables);
        for (const Mention& mention : script.mentions) ASSERT_LE(mention.at.end, script.tokens.size()) << text;
        for (const Clause& clause : script.clauses) ASSERT_LE(clause.range.end, script.tokens.size()) << text;
      }
    }
  }
}

}  // namespace
}  // namespace hw::lineage::names
