#include "analysis/writes/view_logic.hpp"

#include <algorithm>
#include <set>

#include "analysis/compile/logic.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"

namespace hw::analysis {
namespace {

constexpr std::string_view kViewPrefix = "(view) ";

/// In lower case.
using ColumnSet = std::set<std::string>;

ColumnSet names_in(const Columns& columns) {
  ColumnSet names;
  for (const auto& column : columns) names.insert(lower(column.name));
  return names;
}

/// The columns of `input` that decide the reader's rows, or its columns `wanted`.
ColumnSet columns_read(const Binding& reader, const ColumnSet& wanted, const RelationName& name,
                       const NodeAnalysis& input) {
  if (!is_fully_resolved(reader.facts)) return names_in(input.columns);
  ColumnSet read;
  const std::string relation = name.str();
  const auto add = [&](const std::vector<lineage::Input>& inputs) {
    for (const auto& one : inputs) {
      if (iequals(one.relation, relation)) read.insert(lower(one.column));
    }
  };
  add(reader.facts.influences);
  for (std::size_t i = 0; i < reader.columns.size(); ++i) {
    if (wanted.contains(lower(reader.columns[i].name))) add(inputs_of(reader.facts.columns[i].origin));
  }
  return read;
}

/// The views that a table reads with no table in between, each with the columns that reach it.
std::map<NodeId, ColumnSet> views_read(const project::Project& project, const Analysis& analysis, NodeId table) {
  std::map<NodeId, ColumnSet> reached{{table, names_in(analysis.nodes[table].binding->columns)}};
  for (std::vector<NodeId> pending{table}; !pending.empty();) {
    const NodeId reader = pending.back();
    pending.pop_back();
    const auto& binding = analysis.nodes[reader].binding;
    if (!binding) continue;
    for (const NodeId input : analysis.nodes[reader].inputs) {
      if (!project.nodes[input].write.traits().is_view()) continue;
      ColumnSet read = columns_read(*binding, reached[reader], project.nodes[input].name, analysis.nodes[input]);
      const auto [entry, is_new] = reached.try_emplace(input);
      const std::size_t known = entry->second.size();
      entry->second.merge(read);
      if (is_new || entry->second.size() > known) pending.push_back(input);
    }
  }
  reached.erase(table);
  return reached;
}

std::string logic_of_part(const NodeAnalysis& view, const ColumnSet& columns) {
  const auto is_wanted = [&](const std::string& name) { return columns.contains(lower(name)); };
  return (is_fully_resolved(view.binding->facts) ? query_logic(*view.binding, is_wanted) : view.logic).hex();
}

/// `recorded` is the view's whole logic and, after a space, that of the part that was read. Without the part, only
/// columns that the stored view lacks are known to be harmless.
bool has_changed(const std::string& recorded, const NodeAnalysis& view, const std::string& part,
                 const lake::StoredTable* stored) {
  const auto hashes = split(recorded, ' ');
  if (hashes[0] == view.logic.hex()) return false;
  if (hashes.size() > 1) return hashes[1] != part;
  return stored == nullptr || hashes[0] != logic_of_part(view, names_in(stored->columns));
}

/// Empty where it is unknown, or does not compare with this program's.
std::string stored_logic(const lake::StoredTable* table) {
  return table != nullptr && table->last ? table->last->fingerprint.logic : "";
}

}  // namespace

void follow_view_logic(const project::Project& project, const AnalysisOptions& options, NodeId id, Analysis& analysis) {
  if (options.lake == nullptr || !project::keeps_rows(project.nodes[id].write.strategy.value)) return;
  NodeAnalysis& analysed = analysis.nodes[id];
  const lake::StoredTable* table = stored_table(*options.lake, project.nodes[id]);
  const bool compares = !stored_logic(table).empty();
  const auto recorded = compares ? recorded_view_logic(table->last->versions) : std::map<std::string, std::string>();
  for (const auto& [view_id, columns] : views_read(project, analysis, id)) {
    const project::Node& node = project.nodes[view_id];
    const NodeAnalysis& view = analysis.nodes[view_id];
    const lake::StoredTable* stored = stored_table(*options.lake, node);
    // A write that did not record this view read it as it is stored.
    const auto entry = recorded.find(node.name.key());
    const std::string before = entry != recorded.end() ? entry->second : stored_logic(stored);
    // A view that the run leaves alone is read as it is stored, so an edit of it does not count yet.
    const bool is_built = options.selected.empty() || options.selected[view_id];
    if (!view.binding || (!is_built && stored_logic(stored) != view.logic.hex())) {
      if (!before.empty()) analysed.view_logic[node.name.key()] = before;
      continue;
    }
    const std::string part = logic_of_part(view, columns);
    analysed.view_logic[node.name.key()] = view.logic.hex() + " " + part;
    if (compares && !before.empty() && has_changed(before, view, part, stored)) analysed.changed_view = node.name;
  }
}

void record_view_logic(const std::map<std::string, std::string>& view_logic, lake::Versions& versions) {
  std::erase_if(versions.columns, [](const auto& entry) { return entry.first.starts_with(kViewPrefix); });
  for (const auto& [view, logic] : view_logic) versions.columns[std::string(kViewPrefix) + view] = logic;
}

std::map<std::string, std::string> recorded_view_logic(const lake::Versions& versions) {
  std::map<std::string, std::string> view_logic;
  for (const auto& [key, logic] : versions.columns) {
    if (key.starts_with(kViewPrefix)) view_logic[key.substr(kViewPrefix.size())] = logic;
  }
  return view_logic;
}

}  // namespace hw::analysis
