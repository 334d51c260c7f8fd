#include "duck/plain_query.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "duck/references.hpp"

namespace hw::duck {
namespace {

TEST(PlainQuery, HasTheTablesOfDuckDBsParseTree) {
  Connection connection{Database()};
  for (const std::string query : {
           "select 1",
           "select * from s.t",
           "SELECT a FROM \"s \"\"1\"\"\" . T x, s.u AS y JOIN s.v USING (a, b), s.w ORDER BY a, b",
           "with t as (select * from s.t), u(a, b) as materialized (select * from t semi join s.u on true) from u, t",
           "select extract(year from d), trim(both 'x' from e), a is not distinct from b from s.t -- from s.no",
           "select (select max(a) from (select 1 a)), [a, b], {'k': 1} from (select * from s.t) q, s.u group by 1, 2",
           "with c as (select 1) select 'from s.no' from s.t where a in (select * from c) union all select 1 from s.u",
       }) {
    std::vector<std::pair<RelationName, std::size_t>> plain;
    const auto reads = plain_reads(query);
    for (const auto& read : reads.value()) plain.emplace_back(read.name, read.offset + 1);
    // In brackets it is no longer plain.
    const auto parsed = find_references(connection, {Sql::trusted("(" + query + "\n)")});
    std::vector<std::pair<RelationName, std::size_t>> expected;
    for (const auto& table : parsed[0].tables) expected.push_back({{table.schema, table.table}, table.offset});
    EXPECT_THAT(plain, testing::UnorderedElementsAreArray(expected)) << query;
  }
}

TEST(PlainQuery, SaysWhichTablesHaveAnAlias) {
  std::string found;
  const std::string query = "select 1 from s.a, s.b x left join s.c on true join s.d as y using (k), s.e where true";
  const auto reads = plain_reads(query);
  for (const auto& read : reads.value()) found += query.substr(read.offset, read.length) + (read.has_alias ? "+" : " ");
  EXPECT_EQ(found, "s.a s.b+s.c s.d+s.e ");
}

TEST(PlainQuery, LeavesAllElseToDuckDB) {
  for (const char* query : {
           "select * from t",
           "select * from db.s.t",
           "select * from 'a.csv'",
           "select * from s.f(1)",
           "select * from (s.t join s.u using (a))",
           "select * from s.t, lateral (select 1)",
           "select * from s.t at (version => 1)",
           "select s.t.a from s.t",
           "select rowid from s.t",
           "select * from s.t x(a, b)",
           "select * from s.t as x(a, b)",
           "select * from s.t with ordinality",
           "select coalesce(*columns(*)) from s.t",
           "select (select max(a) from s.t)",
           "select * from (describe s.t)",
           "select 1 where exists (desc s.t)",
           "select 1 union table s.t",
           "select * from s.t pivot (sum(a) for b in (1))",
           "with t as (select * from t) select * from t",
           "with recursive t as (select 1) select * from t",
           "with c as (select 1) insert into s.t select * from c",
           "with c as (select 1) select * from c: s.t",
           "select 1; select * from s.t",
           "select 1) from s.t",
       }) {
    EXPECT_FALSE(plain_reads(query)) << query;
  }
}

}  // namespace
}  // namespace hw::duck
