#include "dbt/sql/model_sql.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/hash.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "dbt/sql/dialect.hpp"
#include "dbt/sql/transpile.hpp"

namespace hw::dbt {
namespace {

const Code kUnparsed{"HW0705", "a dbt model's SQL cannot be parsed",
                     "Neither DuckDB nor sqlglot could read the model's compiled SQL as one query. Its columns are "
                     "opaque. Every other model is still resolved, up to this one."};
const Code kNoSqlglot{"HW0706", "sqlglot is needed for this warehouse's SQL",
                      "SQL that DuckDB cannot parse is translated by sqlglot, which is optional: `pip install "
                      "'sqlglot>=30.17,<31'`, beside Headwater. HEADWATER_PYTHON names another Python that has it."};

std::optional<std::vector<std::string>> whole_key(const std::string& name, const Warehouse& warehouse) {
  const MappedText quoted = MappedText(name).edited(quote_edits(name, warehouse));
  const auto tokens = duck::tokenize(quoted.text());
  auto key = read_table_key(tokens, 0, warehouse);
  return key && key->end == tokens.size() ? std::optional(std::move(key->parts)) : std::nullopt;
}

/// dbt-duckdb's `source()` may be a file or a function call. This name stands in for it.
std::string external_name(const Node& source) { return "__dbt__source__" + hash_of(source.relation_name).hex(); }

Edits external_edits(const std::string& text, const Node& reader, const Manifest& manifest) {
  Edits edits;
  for (const std::size_t parent : reader.depends_on) {
    const Node& source = manifest.nodes[parent];
    const std::string& name = source.relation_name;
    if (source.kind != NodeKind::Source || name.empty() || whole_key(name, manifest.warehouse)) continue;
    const auto tokens = duck::tokenize(text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if ((tokens[i - 1].is("from") || tokens[i - 1].is("join") || tokens[i - 1].is(",")) &&
          text.compare(tokens[i].offset, name.size(), name) == 0) {
        edits.push_back({tokens[i].offset, name.size(), external_name(source)});
      }
    }
  }
  return edits;
}

MappedText respelled(std::string text, const Node& node, const Manifest& manifest) {
  MappedText sql(std::move(text));
  sql = sql.edited(quote_edits(sql.text(), manifest.warehouse));
  sql = sql.edited(external_edits(sql.text(), node, manifest));
  sql = sql.edited(word_edits(sql.text(), manifest.warehouse));
  return sql;
}

/// Parses those models' `sql`, and returns the errors by node.
std::map<std::size_t, duck::SqlError> parse(duck::Connection& connection, const std::vector<std::size_t>& nodes,
                                            std::vector<ModelSql>& models) {
  std::vector<std::string> texts;
  for (const std::size_t node : nodes) texts.push_back(models[node].sql.text());
  auto results = duck::syntax::parse_queries(connection, texts);
  std::map<std::size_t, duck::SqlError> errors;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (auto* query = std::get_if<duck::syntax::QueryPtr>(&results[i])) {
      models[nodes[i]].query = std::move(*query);
    } else {
      models[nodes[i]].why_unread = "its SQL cannot be parsed";
      errors.emplace(nodes[i], std::get<duck::SqlError>(results[i]));
    }
  }
  return errors;
}

Diagnostic unparsed(const Node& node, const std::string& cause, std::size_t offset = 0) {
  return warning(kUnparsed,
                 fmt::format("the SQL of `{}` cannot be parsed, so its columns are opaque: {}", node.name, cause),
                 {node.compiled, std::min(offset, node.compiled->text.size()), 0});
}

/// The parser counts characters.
std::size_t byte_offset(const std::string& text, std::size_t characters) {
  std::size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if ((static_cast<unsigned char>(text[offset]) & 0xC0U) != 0x80U && characters-- == 0) break;
  }
  return offset;
}

void translate(duck::Connection& connection, const Manifest& manifest, const std::vector<std::size_t>& nodes,
               std::vector<ModelSql>& models, Diagnostics& diagnostics) {
  std::vector<std::string> texts;
  for (const std::size_t node : nodes) {
    texts.push_back(without_ephemeral_ctes(manifest.nodes[node].compiled->text, manifest.warehouse));
  }
  const std::vector<Translation> translations = transpile(texts, manifest.warehouse.sqlglot_dialect);
  Warehouse words = manifest.warehouse;
  words.colon_paths = false;
  std::vector<std::size_t> translated;
  std::vector<std::string> causes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    ModelSql& model = models[nodes[i]];
    std::visit(Overloaded{[&](const Translated& result) {
                            model = {.sql = MappedText(result.sql), .translated = true};
                            model.sql = model.sql.edited(word_edits(result.sql, words));
                            translated.push_back(nodes[i]);
                          },
                          [&](const Refused& refusal) {
                            diagnostics.push_back(unparsed(manifest.nodes[nodes[i]], refusal.message));
                          },
                          [&](const NoTranslator& failure) {
                            model.why_unread = "its SQL needs sqlglot";
                            causes.push_back(failure.cause);
                          }},
               translations[i]);
  }
  for (const auto& [node, error] : parse(connection, translated, models)) {
    diagnostics.push_back(unparsed(manifest.nodes[node], "once translated, " + error.message));
  }
  if (causes.empty()) return;
  diagnostics.push_back(
      warning(kNoSqlglot,
              fmt::format("the SQL of {} needs sqlglot, which did not run: {}",
                          count_of(static_cast<std::int64_t>(causes.size()), "model"), causes.front()),
              {}, "install it with `pip install 'sqlglot>=30.17,<31'`"));
}

std::vector<std::vector<std::string>> keys_of(const Node& node, const Warehouse& warehouse) {
  std::vector<std::string> names;
  if (node.kind == NodeKind::Test) return {};
  if (node.materialized() == "ephemeral") {
    // Named after the model until dbt 1.8, and after its alias since.
    const std::string prefix(kEphemeralPrefix);
    names = {prefix + node.identifier, prefix + node.name + (node.version.empty() ? "" : "_v" + node.version)};
  } else if (!node.relation_name.empty()) {
    names = {whole_key(node.relation_name, warehouse) ? node.relation_name : external_name(node)};
  } else {
    const auto part = [&](const std::string& name) {
      return warehouse.names == Warehouse::Case::UnquotedUpper ? name : quote(name, warehouse.backticks ? '`' : '"');
    };
    names = {(node.database.empty() ? "" : part(node.database) + ".") + part(node.schema) + "." +
             part(node.identifier)};
  }
  std::vector<std::vector<std::string>> keys;
  for (const std::string& name : names) {
    if (auto key = whole_key(name, warehouse)) keys.push_back(std::move(*key));
  }
  return keys;
}

/// Whether `node` is `other`, or depends on it at any distance.
bool is_built_from(const Manifest& manifest, std::size_t node, std::size_t other) {
  std::set<std::size_t> seen{node};
  for (std::vector<std::size_t> pending{node}; !pending.empty();) {
    const auto& parents = manifest.nodes[pending.back()].depends_on;
    pending.pop_back();
    std::ranges::copy_if(parents, std::back_inserter(pending),
                         [&](std::size_t parent) { return seen.insert(parent).second; });
  }
  return seen.contains(other);
}

}  // namespace

std::vector<ModelSql> parse_models(duck::Connection& connection, const Manifest& manifest,
                                   const std::vector<bool>& wanted, Diagnostics& diagnostics) {
  std::vector<ModelSql> models(manifest.nodes.size());
  std::vector<std::size_t> nodes;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Node& node = manifest.nodes[i];
    if (node.is_python || !node.compiled) {
      models[i].why_unread = node.is_python ? "it is a Python model" : "dbt did not compile it";
    } else if (wanted[i]) {
      models[i].sql = respelled(without_ephemeral_ctes(node.compiled->text, manifest.warehouse), node, manifest);
      nodes.push_back(i);
    }
  }
  std::vector<std::size_t> foreign;
  for (const auto& [node, error] : parse(connection, nodes, models)) {
    if (!manifest.nodes[node].is_query()) continue;
    if (manifest.warehouse.is_duckdb()) {
      const MappedText& sql = models[node].sql;
      const std::size_t offset = sql.file_offset(byte_offset(sql.text(), error.position.value_or(0)));
      diagnostics.push_back(unparsed(manifest.nodes[node], error.message, offset));
    } else {
      foreign.push_back(node);
    }
  }
  if (!foreign.empty()) translate(connection, manifest, foreign, models, diagnostics);
  return models;
}

TableNames::TableNames(const Manifest& manifest) : manifest_(manifest) {
  for (const Node& node : manifest.nodes) keys_.push_back(keys_of(node, manifest.warehouse));
}

std::variant<Reference, std::string> TableNames::find(std::size_t reader, const std::vector<duck::Token>& tokens,
                                                      std::size_t offset) const {
  const auto first = std::ranges::lower_bound(tokens, offset, {}, &duck::Token::offset);
  const auto key = read_table_key(tokens, static_cast<std::size_t>(first - tokens.begin()), manifest_.warehouse);
  std::vector<std::size_t> found = manifest_.nodes[reader].depends_on;
  const auto is_other = [&](std::size_t node) { return !key || std::ranges::count(keys_[node], key->parts) == 0; };
  std::erase_if(found, is_other);
  if (found.empty() && !is_other(reader)) found.push_back(reader);
  if (found.empty()) return "it reads a table that is not among its refs and sources";
  if (found.size() > 1) return "it reads a table that two of its refs and sources name";
  return Reference{found.front(), first->offset, tokens[key->end - 1].end() - first->offset};
}

void add_unlisted_dependencies(Manifest& manifest) {
  std::map<std::vector<std::string>, std::vector<std::size_t>> named;
  for (std::size_t i = 0; i < manifest.nodes.size(); ++i) {
    for (auto& key : keys_of(manifest.nodes[i], manifest.warehouse)) named[std::move(key)].push_back(i);
  }
  const auto is_source = [&](std::size_t node) { return manifest.nodes[node].kind == NodeKind::Source; };
  const auto link = [&](std::size_t reader, std::vector<std::size_t> namesakes) {
    auto& parents = manifest.nodes[reader].depends_on;
    if (std::ranges::find_first_of(parents, namesakes) != parents.end()) return;
    if (namesakes.size() > 1) std::erase_if(namesakes, is_source);
    if (namesakes.size() == 1 && !is_built_from(manifest, namesakes[0], reader)) parents.push_back(namesakes[0]);
  };
  for (const auto& [key, nodes] : named) {
    for (const std::size_t node : nodes) {
      if (is_source(node)) link(node, nodes);
    }
  }
  for (std::size_t i = 0; i < manifest.nodes.size(); ++i) {
    const Node& node = manifest.nodes[i];
    if (!node.is_query() || node.is_python || !node.compiled) continue;
    const MappedText quoted = MappedText(node.compiled).edited(quote_edits(node.compiled->text, manifest.warehouse));
    const auto tokens = duck::tokenize(quoted.text());
    for (std::size_t at = 1; at < tokens.size(); ++at) {
      if (!tokens[at - 1].is("from") && !tokens[at - 1].is("join") && !tokens[at - 1].is(",")) continue;
      const auto key = read_table_key(tokens, at, manifest.warehouse);
      const auto found = key && key->parts.size() > 1 ? named.find(key->parts) : named.end();
      if (found != named.end()) link(i, found->second);
    }
  }
}

std::vector<std::vector<std::size_t>> levels_of(const Manifest& manifest) {
  const std::size_t count = manifest.nodes.size();
  std::vector<std::vector<std::size_t>> children(count);
  std::vector<std::size_t> waiting(count);
  std::vector<std::size_t> ready;
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::size_t parent : manifest.nodes[i].depends_on) children[parent].push_back(i);
    waiting[i] = manifest.nodes[i].depends_on.size();
    if (waiting[i] == 0) ready.push_back(i);
  }
  std::vector<std::vector<std::size_t>> levels;
  while (!ready.empty()) {
    levels.push_back(std::exchange(ready, {}));
    for (const std::size_t node : levels.back()) {
      for (const std::size_t child : children[node]) {
        if (--waiting[child] == 0) ready.push_back(child);
      }
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (waiting[i] > 0) levels.push_back({i});
  }
  return levels;
}

}  // namespace hw::dbt
