#include "cli/graph_source.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/workspace.hpp"
#include "lineage/graph_index.hpp"
#include "report/diagnostics.hpp"

namespace hw::cli {
namespace {

std::size_t position(const lineage::Graph& graph, const lineage::Relation* relation) {
  return static_cast<std::size_t>(relation - graph.relations.data());
}

std::vector<bool> select_in_manifest(const lineage::Graph& graph, const Invocation& invocation) {
  const lineage::GraphIndex index(graph);
  std::vector<project::Selectable> nodes;
  for (const lineage::Relation& relation : graph.relations) {
    std::vector<std::string> parts = parse_dotted(relation.name).value_or(std::vector{relation.name});
    if (parts.size() == 1) parts.insert(parts.begin(), "main");
    project::Selectable node{{parts[parts.size() - 2], parts.back()}, relation.aliases, "", relation.tags, {}};
    if (parts.size() > 2) node.aliases.push_back(relation.name);
    if (relation.span.file) node.path = relation.span.file->path;
    for (const std::string& name : relation.depends_on) {
      if (const lineage::Relation* parent = index.find(name)) node.parents.push_back(position(graph, parent));
    }
    nodes.push_back(std::move(node));
  }
  const auto changed = [](const std::string& /*git_ref*/) -> std::vector<RelationName> {
    throw UsageError("`changed:` needs a project, not a dbt manifest", "`headwater diff --dbt` compares two manifests");
  };
  return project::select(nodes, {invocation.values("SELECTOR"), invocation.values("--exclude"), changed});
}

/// A `_current` view goes with its table, and a file with any model that reads it.
std::vector<bool> select_in_project(const lineage::Graph& graph, const project::Project& project,
                                    const std::vector<bool>& nodes) {
  const lineage::GraphIndex index(graph);
  std::vector<bool> selected(graph.relations.size());
  for (project::NodeId id = 0; id < nodes.size(); ++id) {
    const lineage::Relation* relation = nodes[id] ? index.find(project.nodes[id].name.str()) : nullptr;
    if (relation == nullptr) continue;
    selected[position(graph, relation)] = true;
    for (const std::string& name : relation->depends_on) {
      const lineage::Relation* input = index.find(name);
      if (input != nullptr && input->is_implied && input->kind == "source") selected[position(graph, input)] = true;
    }
    for (const lineage::Relation* reader : index.readers(relation->name)) {
      if (reader->is_implied) selected[position(graph, reader)] = true;
    }
  }
  return selected;
}

LoadedGraph load_manifest(const std::string& path) {
  dbt::ManifestLineage manifest = dbt::manifest_lineage(path);
  report::print_diagnostics(manifest.diagnostics);
  return {std::move(manifest.graph), {}, std::move(manifest.coverage), nullptr, manifest.adapter};
}

std::optional<project::NodeId> node_of_column(const project::Project& project, const std::string& column) {
  const auto parts = parse_dotted(column);
  if (!parts || parts->size() < 3) return std::nullopt;
  return analysis::find_builder(project, {(*parts)[0], (*parts)[1]});
}

}  // namespace

report::Relations LoadedGraph::selection() const {
  report::Relations relations;
  for (std::size_t i = 0; i < selected.size(); ++i) {
    if (selected[i]) relations.push_back(&graph.relations[i]);
  }
  return relations;
}

void LoadedGraph::print_text(const std::string& text) const {
  report::print(coverage ? text + "\n" + describe(*coverage) : text);
}

void LoadedGraph::print_json(report::Json json) const {
  if (coverage) json["coverage"] = report::coverage_json(*coverage);
  report::print_json(json);
}

void LoadedGraph::print_bare(const std::string& text) const {
  report::print(text);
  if (coverage) report::print_error(describe(*coverage));
}

Option dbt_option() { return option("--dbt", "MANIFEST", "Read a dbt manifest in place of a project"); }

LoadedGraph load_graph(const Invocation& invocation) {
  if (const auto manifest = invocation.value("--dbt")) {
    LoadedGraph loaded = load_manifest(*manifest);
    loaded.selected = select_in_manifest(loaded.graph, invocation);
    return loaded;
  }
  LoadedGraph loaded{.project = std::make_shared<const project::Project>(open_project(invocation))};
  const project::Project& project = *loaded.project;
  const analysis::Analysis analysis = analyse_project(project, invocation);
  report::print_diagnostics(analysis.diagnostics);
  loaded.graph = analysis::build_graph(project, analysis);
  loaded.selected = select_in_project(loaded.graph, project, selected_nodes(project, analysis, invocation));
  return loaded;
}

LoadedGraph load_graph_from_column(const Invocation& invocation, analysis::Direction direction) {
  if (const auto manifest = invocation.value("--dbt")) return load_manifest(*manifest);
  const project::Project project = open_project(invocation);
  const analysis::Analysis analysis = analyse_project(project, invocation);
  report::print_diagnostics(analysis.diagnostics);
  const auto node = node_of_column(project, invocation.value("COLUMN").value_or(""));
  return {.graph = node ? analysis::build_graph_from(project, analysis, *node, direction)
                        : analysis::build_graph(project, analysis)};
}

std::string diagram_text(const report::Diagram& diagram, const std::string& format) {
  return format == "dot" ? diagram.dot() : diagram.mermaid();
}

std::vector<Option> column_options() {
  return {argument("COLUMN", "SCHEMA.TABLE.COLUMN, and after it any field of a struct"),
          choice("--format", {"tree", "json", "mermaid", "dot"}, "How to print it; a tree by default"),
          dbt_option(),
          offline_option(),
          var_option(),
          json_option()};
}

}  // namespace hw::cli
