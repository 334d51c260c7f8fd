#include "duck/references.hpp"

#include <simdjson.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/plain_query.hpp"
#include "duck/statement.hpp"

namespace hw::duck {
namespace {

using simdjson::dom::element;

/// Each level of SQL nesting, of which DuckDB allows 1,000, takes a few levels of JSON.
constexpr std::size_t kDeepestJson = 16384;

std::string_view text_at(element node, std::string_view key) {
  std::string_view text;
  return node[key].get(text) == simdjson::SUCCESS ? text : std::string_view();
}

void add_name(std::vector<TableReference>& found, const std::vector<std::string>& parts, std::size_t offset,
              bool certain) {
  if (parts.size() == 1) found.push_back({"", parts[0], offset, certain});
  if (parts.size() == 2) found.push_back({parts[0], parts[1], offset, certain});
}

class TreeWalker {
 public:
  std::vector<TableReference> found;

  void walk(element node) {
    if (node.is_array()) {
      for (const element child : simdjson::dom::array(node)) walk(child);
      return;
    }
    if (!node.is_object()) return;
    const std::size_t outer = ctes_.size();
    simdjson::dom::array ctes;
    if (node["cte_map"]["map"].get(ctes) == simdjson::SUCCESS) {
      for (const element cte : ctes) {
        walk(cte);
        ctes_.emplace_back(text_at(cte, "key"));
      }
    }
    const auto type = text_at(node, "type");
    if (type == "RECURSIVE_CTE_NODE") ctes_.emplace_back(text_at(node, "cte_name"));
    if (type == "BASE_TABLE") base_table(node);
    if (type == "TABLE_FUNCTION") arguments(node["function"].value(), offset_of(node));
    for (const auto [key, child] : simdjson::dom::object(node)) {
      if (key != "cte_map") walk(child);
    }
    ctes_.resize(outer);
  }

 private:
  static std::size_t offset_of(element node) {
    std::uint64_t offset = 0;
    return node["query_location"].get(offset) == simdjson::SUCCESS && offset < UINT32_MAX ? offset : 0;
  }

  void add(const std::vector<std::string>& parts, std::size_t offset, bool certain) {
    if (parts.size() != 1 || !contains_name(ctes_, parts[0])) add_name(found, parts, offset, certain);
  }

  void base_table(element node) {
    if (!text_at(node, "catalog_name").empty()) return;
    std::vector<std::string> parts{std::string(text_at(node, "table_name"))};
    if (const auto schema = text_at(node, "schema_name"); !schema.empty()) parts.emplace(parts.begin(), schema);
    add(parts, offset_of(node), true);
  }

  /// The names that `query_table` is given as constants. Binding finds those that are computed.
  void arguments(element call, std::size_t offset) {
    const auto name = text_at(call, "function_name");
    simdjson::dom::array children;
    if (name != "query_table" && name != "list_value") return;
    if (call["children"].get(children) != simdjson::SUCCESS) return;
    for (const element child : children) {
      std::string_view constant;
      if (child["value"]["value"].get(constant) == simdjson::SUCCESS) {
        add(parse_dotted(constant).value_or(std::vector<std::string>()), offset, false);
      }
      arguments(child, offset);
    }
  }

  std::vector<std::string> ctes_;
};

bool introduces_table(const std::vector<Token>& tokens, std::size_t at) {
  const Token& word = tokens[at];
  if (word.is("from")) return at == 0 || !tokens[at - 1].is("distinct");
  return word.is("join") || word.is("using") || word.is("pivot") || word.is("unpivot") || word.is("pivot_wider");
}

/// The queries inside a statement that DuckDB can give trees for, each with its offset in the statement.
std::vector<std::pair<std::string, std::size_t>> inner_queries(const std::string& statement) {
  const StatementOutline outline = outline_statement(statement);
  if (outline.query_offset) return {{statement.substr(*outline.query_offset), *outline.query_offset}};
  if (!outline.object.starts_with("MACRO")) return {{statement, 0}};
  std::vector<std::pair<std::string, std::size_t>> bodies;
  for (const auto& overload : macro_overloads(statement)) {
    bodies.emplace_back((overload.is_table ? "" : "SELECT ") + overload.body, 0);
  }
  return bodies;
}

}  // namespace

std::vector<TableReference> guess_references(std::string_view statement) {
  const auto tokens = tokenize(statement);
  std::vector<std::string> ctes;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    const std::size_t as = tokens[i].is_name() && tokens[i + 1].is("(") ? closing_bracket(tokens, i + 1) + 1 : i + 1;
    if (tokens[i].is_name() && as + 1 < tokens.size() && tokens[as].is("as") &&
        (tokens[as + 1].is("(") || tokens[as + 1].is("materialized") || tokens[as + 1].is("not"))) {
      ctes.push_back(tokens[i].value());
    }
  }
  std::vector<TableReference> found;
  std::vector<bool> in_from{false};  // for each open bracket
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.is("(")) in_from.push_back(false);
    if (token.is(")") && in_from.size() > 1) in_from.pop_back();
    for (const char* clause : {"select", "where", "group", "order", "having", "qualify", "set", "returning", "when"}) {
      if (token.is(clause)) in_from.back() = false;
    }
    if (token.is("from")) in_from.back() = introduces_table(tokens, i);
    if (!introduces_table(tokens, i) && !(token.is(",") && in_from.back())) continue;
    std::size_t next = i + 1;
    const auto parts = read_dotted(tokens, next);
    if (parts.empty() || (next < tokens.size() && tokens[next].is("("))) continue;
    if (parts.size() == 1 && contains_name(ctes, parts[0])) continue;
    // Inside brackets, FROM may be that of `extract(year FROM t.day)`.
    add_name(found, parts, tokens[i + 1].offset, parts.size() == 2 && in_from.size() == 1 && !token.is("using"));
  }
  return found;
}

std::vector<References> find_references(Connection& connection, const std::vector<Sql>& statements) {
  std::vector<std::string> queries;
  std::vector<std::pair<std::size_t, std::size_t>> places;  // the statement, and the offset in it
  std::vector<References> result(statements.size());
  for (std::size_t i = 0; i < statements.size(); ++i) {
    if (const auto reads = plain_reads(statements[i].text())) {
      for (const auto& read : *reads) result[i].tables.push_back({read.name.schema, read.name.table, read.offset});
      continue;
    }
    for (auto& [query, offset] : inner_queries(statements[i].text())) {
      queries.push_back(std::move(query));
      places.emplace_back(i, offset);
    }
  }
  if (queries.empty()) return result;
  const Table trees = connection.query(
      sql("SELECT json_serialize_sql(unnest([{}]), skip_null := true, skip_empty := true)", literals(queries)));

  simdjson::dom::parser parser;
  if (parser.allocate(1U << 16U, kDeepestJson) != simdjson::SUCCESS) throw std::bad_alloc();
  for (std::size_t i = 0; i < queries.size(); ++i) {
    auto& references = result[places[i].first];
    TreeWalker walker;
    element tree;
    if (parser.parse(trees.rows[i].text(0))["statements"].get(tree) == simdjson::SUCCESS) {
      walker.walk(tree);
    } else {
      walker.found = guess_references(queries[i]);
      // DuckDB parses such a PIVOT as several statements, and so refuses it as one that is no SELECT.
      references.dynamic_pivot |= parse_error(trees.rows[i].text(0)).message.starts_with("Only SELECT") &&
                                  outline_statement(queries[i]).verb == Verb::Query &&
                                  std::ranges::any_of(tokenize(queries[i]), [](const Token& t) {
                                    return t.is("pivot") || t.is("pivot_wider");
                                  });
    }
    for (auto& table : walker.found) {
      table.offset += places[i].second;
      references.tables.push_back(std::move(table));
    }
  }
  return result;
}

}  // namespace hw::duck
