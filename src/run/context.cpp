#include "run/context.hpp"

#include <set>

#include "analysis/compile/compiler.hpp"
#include "analysis/writes/evolution.hpp"
#include "run/deferral.hpp"

namespace hw::run {

bool Context::is_sound(NodeId id) const {
  return analysed(id).binding && !analysed(id).has_errors && analysed(id).state == analysis::NodeState::Bound;
}

std::set<NodeId> Context::reads_through_views(NodeId id) const {
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending = analysed(id).inputs; !pending.empty();) {
    const NodeId input = pending.back();
    pending.pop_back();
    if (!seen.insert(input).second || !traits(input).is_view()) continue;
    pending.insert(pending.end(), analysed(input).inputs.begin(), analysed(input).inputs.end());
  }
  return seen;
}

const project::Node& Context::rendered(NodeId id) const { return analysis->compiler->rendered(node(id)); }

bool Context::restates_rows(NodeId id) const {
  const auto& own = traits(id);
  if (!options.restatement || node(id).kind() == "source" || continued(id) == nullptr) return false;
  if (own.has_windows || own.keeps_history || own.is_scripted()) return false;
  return options.restated[id] || !project::describe(strategy(id)).repeats_rows;
}

bool Context::is_deferred(NodeId id) const { return deferral != nullptr && deferral->find(node(id).name) != nullptr; }

const lake::StoredTable* Context::readable(NodeId id) const {
  return is_deferred(id) ? deferral->find(node(id).name) : journal.state().find(node(id).name);
}

bool Context::reads_uncommitted(NodeId id) const {
  std::vector<RelationName> pending;
  for (const NodeId input : analysed(id).inputs) pending.push_back(node(input).name);
  for (std::set<RelationName> seen; !pending.empty();) {
    const RelationName name = pending.back();
    pending.pop_back();
    const lake::StoredTable* table = journal.state().find(name);
    if (table != journal.committed(name)) return true;
    if (!seen.insert(name).second || table == nullptr || !table->is_view) continue;
    if (!table->last || table->changed_outside) return true;
    for (const auto& input : table->last->inputs) pending.push_back(parse_relation_name(input.table).value());
  }
  return false;
}

const lake::StoredTable* Context::continued(NodeId id) const {
  const lake::StoredTable* stored = analysis::stored_table(journal.state(), node(id));
  if (stored == nullptr || !project::keeps_rows(strategy(id))) return nullptr;
  const bool was_started =
      stored->last && stored->last->operation != "rename" && stored->last->sequence > first_sequence;
  return analysed(id).continues || was_started ? stored : nullptr;
}

}  // namespace hw::run
