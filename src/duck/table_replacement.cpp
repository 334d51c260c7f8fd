#include "duck/table_replacement.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "duck/references.hpp"
#include "duck/statement.hpp"

namespace hw::duck {
namespace {

/// By where they start in the text.
struct Mentions {
  std::map<std::size_t, bool> has_alias;  ///< of each table that is named plainly
  std::set<std::size_t> long_columns;     ///< with three parts or more, which may start with a schema
};

Mentions find_mentions(const nlohmann::json& tree) {
  Mentions found;
  for (std::vector<const nlohmann::json*> pending{&tree}; !pending.empty();) {
    const nlohmann::json& node = *pending.back();
    pending.pop_back();
    if (!node.is_structured()) continue;
    for (const auto& child : node) pending.push_back(&child);
    if (!node.contains("query_location")) continue;
    const auto offset = node["query_location"].get<std::size_t>();
    if (node["type"] == "COLUMN_REF" && node["column_names"].size() > 2) found.long_columns.insert(offset);
    if (node["type"] == "BASE_TABLE" && node["catalog_name"].get<std::string>().empty() &&
        node["at_clause"].is_null()) {
      found.has_alias[offset] = !node["alias"].get<std::string>().empty();
    }
  }
  return found;
}

}  // namespace

Sql replace_tables(Connection& connection, const Sql& query,
                   const std::function<Sql(const RelationName&)>& replacement) {
  const std::string& text = query.text();
  const Mentions mentions = find_mentions(nlohmann::json::parse(
      connection.query(sql("SELECT json_serialize_sql({})", Literal{text})).rows[0].text(0), nullptr, false));
  std::map<std::size_t, RelationName> tables;
  const auto references = find_references(connection, {query});
  for (const auto& table : references[0].tables) {
    tables[table.offset] = {table.schema.empty() ? "main" : table.schema, table.table};
  }

  const std::vector<Token> tokens = tokenize(text);
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::size_t start = tokens[at].offset;
    const auto table = tables.find(start);
    const bool is_table = table != tables.end() && mentions.has_alias.contains(start);
    if (!is_table && !mentions.long_columns.contains(start)) continue;
    std::size_t next = at;
    const std::vector<std::string> parts = read_dotted(tokens, next);
    if (is_table && !parts.empty() && iequals(parts.back(), table->second.table)) {
      Sql instead = replacement(table->second);
      if (!mentions.has_alias.at(start)) instead = sql("{} AS {}", instead, Identifier{table->second.table});
      result.append(text, copied, start - copied).append(instead.text());
      copied = tokens[next - 1].end();
    } else if (parts.size() > 2 && std::ranges::any_of(tables, [&](const auto& named) {
                 return named.second == RelationName{parts[0], parts[1]};
               })) {
      result.append(text, copied, start - copied);
      copied = tokens[at + 2].offset;
    }
  }
  return Sql::trusted(result.append(text, copied));
}

}  // namespace hw::duck
