#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/graph.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "lineage/trace.hpp"
#include "lsp/features.hpp"

namespace hw::lsp {
namespace {

constexpr std::size_t kMostSources = 12;
constexpr std::size_t kMostColumns = 50;

/// In a fence longer than any inside it.
std::string sql_block(const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fence + "sql\n" + text + "\n" + fence + "\n\n";
}

/// A user's words, which are no Markdown.
std::string prose(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>#|!").find(c) != std::string::npos) escaped += '\\';
    escaped += c;
  }
  return escaped.empty() ? "" : escaped + "\n\n";
}

std::string definition_line(const Column& column) {
  return names::spell(column.name) + " " + to_string(column.type) + (column.nullable ? "" : " NOT NULL");
}

std::string columns_block(const std::string& title, const Columns& columns) {
  std::string text = title;
  for (std::size_t i = 0; i < std::min(columns.size(), kMostColumns); ++i) text += "\n  " + definition_line(columns[i]);
  if (columns.size() > kMostColumns) text += fmt::format("\n  -- and {} more", columns.size() - kMostColumns);
  return sql_block(text);
}

/// What `headwater trace` says of some columns, together.
class Sources {
 public:
  /// Gives the column's description.
  std::string add(const View& view, const lineage::ColumnRef& column) {
    const auto node = view.node_named(column.relation);
    if (!node) {
      sources_.insert(column.str());
      return "";
    }
    auto found = graphs_.find(*node);
    if (found == graphs_.end()) {
      found = graphs_
                  .emplace(*node, analysis::build_graph_from(view.project, view.analysis, *node,
                                                             analysis::Direction::Upstream))
                  .first;
    }
    const lineage::GraphIndex index(found->second);
    const lineage::Trace trace = lineage::trace(index, column, false);
    for (const lineage::ColumnRef& source : trace.sources()) sources_.insert(source.str());
    for (const lineage::TraceStep& step : trace.steps) note(step.origin);
    return trace.steps[0].column != nullptr ? trace.steps[0].column->description : "";
  }

  void note(const lineage::Origin& origin) {
    if (const auto* opaque = std::get_if<lineage::Opaque>(&origin)) unknown_ = opaque->reason;
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::string> listed(sources_.begin(), sources_.end());
    listed.resize(std::min(listed.size(), kMostSources));
    std::string text = listed.empty() ? "" : "From `" + join(listed, "`, `") + "`";
    if (sources_.size() > listed.size()) text += fmt::format(" and {} more", sources_.size() - listed.size());
    if (!unknown_.empty()) return text + (text.empty() ? "" : ". ") + "Not all sources are known: " + prose(unknown_);
    return text.empty() ? "From no column" : text;
  }

 private:
  std::map<NodeId, lineage::Graph> graphs_;
  std::set<std::string> sources_;
  std::string unknown_;
};

std::string stored_column(const View& view, NodeId id, const Column& column) {
  const std::string table = view.project.nodes[id].name.str();
  Sources sources;
  const std::string description = sources.add(view, {table, column.name});
  return sql_block(table + "." + definition_line(column)) + prose(description) + sources.text();
}

/// A column inside a query is what DuckDB binds that query's column as.
std::string inner_column(const View& view, const names::Script& script, const names::Column& column) {
  const auto binding = column.query ? view.probe(script.cut_to(script.queries[*column.query])) : nullptr;
  const Column* bound = binding ? find_column(binding->columns, column.name) : nullptr;
  if (bound == nullptr) return sql_block(std::string(trim(names::spell(column.name) + " " + column.type)));
  const lineage::Origin& origin =
      binding->facts.columns.at(static_cast<std::size_t>(bound - binding->columns.data())).origin;
  Sources sources;
  sources.note(origin);
  for (const lineage::Input& input : inputs_of(origin)) sources.add(view, lineage::column_of(input));
  return sql_block(definition_line(*bound)) + sources.text();
}

std::string column_text(const View& view, const Symbol& symbol) {
  // Under a UNION or a REPLACE, it has only the name of the table's column.
  const names::Column* seen = symbol.mention != nullptr ? &symbol.mention->column : nullptr;
  const bool is_the_tables = seen == nullptr || seen->alias || (seen->branches.size() == 1 && !seen->type.empty());
  const Column* stored = find_column(view.analysis.nodes[symbol.node].columns, symbol.name);
  if (symbol.kind == Symbol::Kind::Column && is_the_tables && stored != nullptr)
    return stored_column(view, symbol.node, *stored);
  return seen != nullptr ? inner_column(view, *symbol.script, *seen) : "";
}

std::string table_text(const View& view, NodeId id) {
  const project::Node& node = view.project.nodes[id];
  const std::string title =
      fmt::format("{}  -- {}, {}", node.name.str(), node.kind(), project::to_string(node.write.strategy.value));
  return columns_block(title, view.analysis.nodes[id].columns) + prose(node.description);
}

std::string local_text(const View& view, const Symbol& symbol) {
  const names::Script& script = *symbol.script;
  for (std::size_t i = 0; i < script.locals.size(); ++i) {
    if (script.locals[i].name != symbol.token) continue;
    const auto binding = view.probe(script.cut_to_local(i));
    return binding ? columns_block(symbol.name, binding->columns) : "";
  }
  for (const names::Scope& scope : script.scopes) {
    for (const names::From& table : scope.tables) {
      if (const auto node = table.named_by == symbol.token ? view.node_named(table.relation) : std::nullopt)
        return table_text(view, *node);
    }
  }
  return "";
}

std::string symbol_text(const View& view, const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Table) return table_text(view, symbol.node);
  if (symbol.kind == Symbol::Kind::Local) return local_text(view, symbol);
  if (symbol.kind != Symbol::Kind::Macro) return column_text(view, symbol);
  for (const Macro& macro : project_macros(view)) {
    if (iequals(macro.name, symbol.name)) return sql_block(macro.definition);
  }
  return "";
}

}  // namespace

Json hover(const View& view, const Place& place) {
  const auto symbol = symbol_at(view, place);
  const std::string text = symbol ? symbol_text(view, *symbol) : "";
  if (!symbol || text.empty()) return nullptr;
  return {{"contents", {{"kind", "markdown"}, {"value", redact(trim(text))}}},
          {"range", view.positions.range(symbol->at)}};
}

}  // namespace hw::lsp
