#include <set>

#include "duck/plain_query.hpp"
#include "duck/references.hpp"
#include "fuzz.hpp"

/// The tables that the tokens show are those of DuckDB's parse tree, and a call in their place mends no syntax error.
void hw::fuzz(const std::string& bytes) {
  static duck::Connection connection{duck::Database({.threads = 1})};
  const SourcePtr file = as_source("", bytes);
  const auto reads = duck::plain_reads(file->text);
  if (!reads) return;
  // In brackets it is no longer plain.
  const std::string query = "(" + file->text + "\n)";
  const auto parses = [&](const std::string& text) {
    const auto answer = connection.query(duck::sql("SELECT json_serialize_sql({}) ->> 'error'", duck::Literal{text}));
    return !answer.rows.at(0).boolean(0);
  };
  if (!parses(query)) {
    std::string replaced = query;
    for (std::size_t i = reads->size(); i-- > 0;) {
      const auto& [name, offset, length, has_alias] = (*reads)[i];
      replaced.replace(offset + 1, length, has_alias ? R"("f"(1))" : R"("f"(1) AS "t")");
    }
    return require(!parses(replaced), "a mistake stays one");
  }
  std::set<std::string> plain;
  for (const auto& read : *reads) plain.insert(read.name.key());
  std::set<std::string> parsed;
  const auto references = duck::find_references(connection, {duck::Sql::trusted(query)});
  for (const auto& table : references[0].tables) parsed.insert(RelationName{table.schema, table.table}.key());
  require(plain == parsed, "both find the same tables");
}
