#include <set>

#include "duck/plain_query.hpp"
#include "duck/references.hpp"
#include "fuzz.hpp"

/// The tables that the tokens show are those of DuckDB's parse tree.
void hw::fuzz(const std::string& bytes) {
  static duck::Connection connection{duck::Database({.threads = 1})};
  const SourcePtr file = as_source("", bytes);
  const auto reads = duck::plain_reads(file->text);
  if (!reads) return;
  // In brackets it is no longer plain.
  const std::string query = "(" + file->text + "\n)";
  if (connection.integer(duck::sql("SELECT CAST(CAST(json_serialize_sql({}) -> 'error' AS BOOLEAN) AS INTEGER)",
                                   duck::Literal{query})) != 0) {
    return;
  }
  std::set<std::string> plain;
  for (const auto& read : *reads) plain.insert(read.name.key());
  std::set<std::string> parsed;
  const auto references = duck::find_references(connection, {duck::Sql::trusted(query)});
  for (const auto& table : references[0].tables) parsed.insert(RelationName{table.schema, table.table}.key());
  require(plain == parsed, "both find the same tables");
}
