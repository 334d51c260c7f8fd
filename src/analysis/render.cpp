#include "analysis/render.hpp"

#include <algorithm>
#include <set>

#include "analysis/compile/file_reads.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::analysis {
namespace {

/// Whether a query that names no table may still ask what tables there are.
bool reads_catalog(const duck::Sql& query) {
  return std::ranges::any_of(duck::tokenize(query.text()), [](const duck::Token& token) {
    const std::string word = token.is_name() ? lower(token.value()) : "";
    return word.starts_with("duckdb_") || word.starts_with("pragma") || word == "show" || word == "query_table";
  });
}

}  // namespace

const Columns* continued_columns(const project::Project& project, NodeId id, const AnalysisOptions& options) {
  const project::Node& node = project.nodes[id];
  if (options.lake == nullptr || !node.write.traits().applies_rows) return nullptr;
  if (id < options.full_refresh.size() && options.full_refresh[id]) return nullptr;
  const lake::StoredTable* stored = stored_table(*options.lake, node);
  const bool continues = stored != nullptr && !stored->is_view && (!stored->last || keeps_layout(node, *stored));
  return continues ? &stored->columns : nullptr;
}

AnalysedWarehouse::AnalysedWarehouse(const project::Project& project, const Analysis& analysis,
                                     const AnalysisOptions& options, ScriptAnalyser& scripts,
                                     std::optional<NodeId> asker, std::function<bool(NodeId)> must_wait)
    : project_(project),
      analysis_(analysis),
      options_(options),
      scripts_(scripts),
      asker_(asker),
      must_wait_(std::move(must_wait)) {}

bool AnalysedWarehouse::is_reached() const {
  return options_.rows != nullptr && (asker_ ? options_.reached == asker_ : options_.has_reached_tests);
}

std::optional<project::Warehouse::Relation> AnalysedWarehouse::stored(const RelationName& name) const {
  const lake::StoredTable* table = options_.lake != nullptr ? options_.lake->find(name) : nullptr;
  return table == nullptr ? std::nullopt : std::optional(Relation{table->columns, table->is_view});
}

std::optional<project::Warehouse::Relation> AnalysedWarehouse::find(const RelationName& name) {
  const auto id = find_builder(project_, name);
  if (!id || id == asker_) return stored(name);
  if (must_wait_(*id)) throw Unsettled(*id);
  const NodeAnalysis& analysed = analysis_.nodes[*id];
  if (analysed.state == NodeState::Bound)
    return Relation{analysed.columns, project_.nodes[*id].write.traits().is_view()};
  if (analysed.state == NodeState::Deferred && !is_reached()) throw project::NotYet();
  return stored(name);
}

std::vector<RelationName> AnalysedWarehouse::tables_in(const duck::Sql& query) {
  std::vector<RelationName> names;
  for (const auto& found : scripts_.scratch().references({query})) {
    for (const auto& table : found.tables) names.push_back({table.schema.empty() ? "main" : table.schema, table.table});
  }
  return names;
}

duck::Sql AnalysedWarehouse::prepared(duck::Connection& connection, const duck::Sql& query) const {
  const Script script = analysis_.compiler->compile(MappedText(query.text()), placeholder_window());
  for (const auto& macro : script.macros) connection.execute(macro.sql());
  load_reader_extensions(connection, query.text());
  return script.statements.size() == 1 ? script.statements[0].sql() : query;
}

Columns AnalysedWarehouse::describe(const duck::Sql& query) {
  if (is_reached()) return options_.rows->describe(prepared(*options_.rows, query));
  duck::Connection connection{duck::Database({project_.settings.timezone})};
  for (const RelationName& name : tables_in(query)) {
    if (const auto table = find(name)) {
      connection.execute(duck::sql("CREATE SCHEMA IF NOT EXISTS {}; CREATE TABLE IF NOT EXISTS {} ({})",
                                   duck::Identifier{name.schema}, name, duck::column_definitions(table->columns)));
    }
  }
  // Text that nobody has saved may open no file.
  if (scripts_.is_sandboxed()) connection.execute(duck::sql("SET enable_external_access = false"));
  return connection.describe(prepared(connection, query));
}

project::Warehouse::Rows AnalysedWarehouse::query(const duck::Sql& query) {
  if (tables_in(query).empty() && !reads_catalog(query)) {
    duck::Connection& connection = scripts_.scratch().connection();
    return project::read_rows(connection, prepared(connection, query));
  }
  if (is_reached()) return project::read_rows(*options_.rows, prepared(*options_.rows, query));
  if (options_.rows == nullptr || options_.is_running) throw project::NotYet();
  try {
    return project::read_rows(*options_.rows, prepared(*options_.rows, query));
  } catch (const duck::QueryFailure&) {
    throw project::NotYet();  // what it reads is not built, or is older than the project
  }
}

bool AnalysedWarehouse::continues() { return asker_ && continued_columns(project_, *asker_, options_) != nullptr; }

bool AnalysedWarehouse::is_full_refresh() {
  return asker_ && *asker_ < options_.full_refresh.size() && options_.full_refresh[*asker_];
}

duck::Connection& AnalysedWarehouse::running() {
  if (!is_reached()) throw project::NotYet();
  return *options_.rows;
}

std::shared_ptr<const project::Node> with_rendering(project::Node node, project::Rendering rendering) {
  node.body = project::SqlModel{std::move(rendering.text)};
  node.statements = std::move(rendering.statements);
  node.opaque = std::move(rendering.opaque);
  node.diagnostics = std::move(rendering.warnings);
  return std::make_shared<const project::Node>(std::move(node));
}

std::shared_ptr<const project::Node> with_distinct_names(const project::Node& node, const Columns& columns) {
  std::set<std::string> names;
  for (const Column& column : columns) names.insert(lower(column.name));
  const MappedText& text = std::get<project::SqlModel>(node.body).text;
  if (names.size() == columns.size()) return nullptr;
  const duck::StatementRange query = duck::split_statements(text.text()).back();
  project::Node wrapped = node;
  wrapped.body =
      project::SqlModel{text.edited({{query.offset, 0, "SELECT * FROM ("}, {query.offset + query.length, 0, "\n)"}})};
  return std::make_shared<const project::Node>(std::move(wrapped));
}

}  // namespace hw::analysis
