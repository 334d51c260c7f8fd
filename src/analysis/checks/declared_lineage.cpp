#include "analysis/checks/declared_lineage.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "lineage/graph_index.hpp"

namespace hw::analysis {
namespace {

const Code kNoSuchOutput{"HW0201", "an annotation names a column that the model lacks",
                         "`@column` and `@doc` describe one of the model's own columns. The query may have renamed or "
                         "dropped it since the annotation was written."};

const Code kNoSuchInput{"HW0202", "declared lineage names an input that does not exist",
                        "Each input of `@column` must be SCHEMA.TABLE.COLUMN of a model, a seed or a source, so that "
                        "declared lineage cannot go stale unnoticed."};

const Code kUnreadInput{"HW0203", "declared lineage names a table that the model does not read",
                        "`@column` changes what `trace` and `impact` report, and nothing else. It does not make the "
                        "model wait for that table, or be rebuilt when it changes."};

using project::ColumnName;

/// The input as its own relation spells it, or why there is none.
std::variant<lineage::Input, Diagnostic> find_input(const project::Project& project, const Analysis& analysis,
                                                    const Located<ColumnName>& input) {
  const auto& [relation, column] = input.value;
  const std::optional<NodeId> id = find_builder(project, relation);
  if (!id) {
    std::vector<std::string> names;
    for (const project::Node& node : project.nodes) names.push_back(node.name.str());
    return error(kNoSuchInput, "`@column` names `" + relation.str() + "`, which is not in the project", input.span,
                 did_you_mean(relation.str(), names, "`headwater ls` lists the models, seeds and sources"));
  }
  const RelationName& built = project.nodes[*id].name;
  const std::string name = (built == relation ? built : current_view_name(built)).str();
  const NodeAnalysis& analysed = analysis.nodes[*id];
  const Column* found = find_column(analysed.columns, column);
  if (found == nullptr && analysed.state == NodeState::Bound) {
    return error(kNoSuchInput, "`@column` names `" + column + "`, which " + name + " does not have", input.span,
                 did_you_mean(column, column_names(analysed.columns),
                              "`headwater lineage " + shell_word(name) + "` lists its columns"));
  }
  return lineage::Input{name, found == nullptr ? column : found->name, "", lineage::EdgeKind::Transformation};
}

lineage::GraphColumn* column_to_describe(lineage::Relation& relation, const std::string& name, const Span& span) {
  const auto found =
      std::ranges::find_if(relation.columns, [&](const auto& column) { return iequals(column.name, name); });
  if (found != relation.columns.end()) return &*found;
  if (!relation.open) return nullptr;
  lineage::Origin origin = lineage::Opaque{.reason = *relation.open};
  if (relation.kind != "model") origin = lineage::Source{};
  return &relation.columns.emplace_back(lineage::GraphColumn{.name = name, .origin = std::move(origin), .span = span});
}

lineage::Origin declared_origin(const project::Project& project, const Analysis& analysis,
                                const project::DeclaredLineage& declared) {
  std::vector<lineage::Input> inputs;
  std::optional<std::string> mistake;
  for (const Located<ColumnName>& name : declared.inputs) {
    auto input = find_input(project, analysis, name);
    if (auto* found = std::get_if<lineage::Input>(&input)) inputs.push_back(std::move(*found));
    if (const auto* problem = std::get_if<Diagnostic>(&input)) mistake = problem->message;
  }
  lineage::normalize(inputs);
  if (mistake) return lineage::Opaque{*mistake, std::move(inputs)};
  if (inputs.empty()) return lineage::Constant{};
  return lineage::Derived{std::move(inputs)};
}

/// Whether `node` is built from `input`, directly or not.
bool reads(const Analysis& analysis, NodeId node, NodeId input) {
  std::vector<bool> seen(analysis.nodes.size());
  for (std::vector<NodeId> pending = {node}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    if (next == input) return true;
    for (const NodeId id : analysis.nodes[next].inputs) {
      if (!seen[id]) pending.push_back(id);
      seen[id] = true;
    }
  }
  return false;
}

}  // namespace

void apply_declarations(const project::Project& project, const Analysis& analysis, NodeId node,
                        lineage::Relation& relation) {
  for (const project::DeclaredLineage& declared : project.nodes[node].declared_lineage) {
    lineage::GraphColumn* column = column_to_describe(relation, declared.column, declared.span);
    if (column == nullptr) continue;
    column->origin = declared_origin(project, analysis, declared);
    column->declared = true;
    column->span = declared.span;
    for (const lineage::Input& input : inputs_of(column->origin)) relation.depends_on.push_back(input.relation);
  }
  for (const project::ColumnDoc& doc : project.nodes[node].docs) {
    if (!doc.span.file && lineage::find_column(relation, doc.column) == nullptr) continue;
    if (lineage::GraphColumn* column = column_to_describe(relation, doc.column, doc.span))
      column->description = doc.text;
  }
}

void check_declared_lineage(const project::Project& project, const Analysis& analysis, NodeId node,
                            Diagnostics& diagnostics) {
  const project::Node& model = project.nodes[node];
  const NodeAnalysis& analysed = analysis.nodes[node];
  const auto check_own = [&](const std::string& column, const Span& span) {
    if (analysed.state != NodeState::Bound || find_column(analysed.columns, column) != nullptr) return;
    const std::vector<std::string> names = column_names(analysed.columns);
    diagnostics.push_back(error(kNoSuchOutput, model.name.str() + " has no column `" + column + "`", span,
                                did_you_mean(column, names, "its columns are " + quoted_list(names))));
  };
  for (const project::ColumnDoc& doc : model.docs) {
    // dbt's YAML may describe columns that are not there, and gives them no place.
    if (doc.span.file) check_own(doc.column, doc.span);
  }
  for (const project::DeclaredLineage& declared : model.declared_lineage) {
    check_own(declared.column, declared.span);
    for (const Located<ColumnName>& name : declared.inputs) {
      const auto input = find_input(project, analysis, name);
      const std::optional<NodeId> builder = find_builder(project, name.value.relation);
      if (const auto* problem = std::get_if<Diagnostic>(&input)) {
        diagnostics.push_back(*problem);
      } else if (builder && analysed.binding && !reads(analysis, node, *builder)) {
        diagnostics.push_back(warning(kUnreadInput, model.name.str() + " does not read " + name.value.relation.str(),
                                      name.span, "name a column of a table that it reads"));
      }
    }
  }
}

}  // namespace hw::analysis
