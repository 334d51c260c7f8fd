#include "lsp/view.hpp"

#include <algorithm>

#include "analysis/compile/compiler.hpp"
#include "analysis/probe.hpp"
#include "lsp/dbt_names.hpp"
#include "project/discovery.hpp"

namespace hw::lsp {

std::optional<NodeId> View::node_named(const std::string& relation) const {
  const auto name = parse_relation_name(relation);
  return name ? analysis::find_builder(project, *name) : std::nullopt;
}

std::optional<NodeId> View::model_in(const SourcePtr& file) const {
  const auto found = std::ranges::find_if(project.nodes, [&](const project::Node& node) {
    return node.span.file && node.span.file->path == file->path && node.kind() == "model";
  });
  return found == project.nodes.end() ? std::nullopt : std::optional<NodeId>(found - project.nodes.begin());
}

ScriptPtr View::read(MappedText text) const {
  return std::make_shared<const names::Script>(std::move(text), [&](const RelationName& name) {
    const auto id = analysis::find_builder(project, name);
    if (!id) return std::optional<names::Table>();
    const analysis::NodeAnalysis& analysed = analysis.nodes[*id];
    names::Table table{project.nodes[*id].name.str(), {}, analysed.state != analysis::NodeState::Bound};
    for (const Column& column : analysed.columns) table.columns.emplace_back(column.name, to_string(column.type));
    return std::optional(std::move(table));
  });
}

ScriptPtr View::script_of(NodeId id) const {
  const auto* model = std::get_if<project::SqlModel>(&analysis.compiler->rendered(project.nodes[id]).body);
  return model != nullptr ? read(model->text) : nullptr;
}

ScriptPtr View::script_in(const SourcePtr& file) const {
  if (!project::has_extension(file->path, ".sql")) return nullptr;
  const auto id = model_in(file);
  const ScriptPtr script = id && project.nodes[*id].span.file->text == file->text ? script_of(*id) : nullptr;
  // A template that does not render still has its SQL.
  return script && !script->tokens.empty() ? script : read(with_refs_filled(*this, file));
}

std::shared_ptr<const analysis::Binding> View::probe(const MappedText& text) const {
  const auto id = model_in(text.file());
  return analysis::probe(project, analysis, text, id ? &project.nodes[*id] : nullptr, workspace.warm());
}

bool is_dbts(const project::Node& node) { return node.fails_alone; }

bool is_yaml(const std::string& path) {
  return project::has_extension(path, ".yml") || project::has_extension(path, ".yaml");
}

}  // namespace hw::lsp
