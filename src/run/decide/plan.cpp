#include "run/decide/plan.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"
#include "lake/late_rows.hpp"
#include "run/decide/decide.hpp"
#include "run/follow/model_slicer.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {
namespace {

void warn_of_late_rows(const Context& context, NodeId id, Diagnostics& warnings) {
  const lake::StoredTable* stored = context.continued(id);
  const auto left_out = stored != nullptr ? lake::recorded_left_out(*stored) : std::nullopt;
  if (left_out && project::describe(context.strategy(id)).reports_late) {
    warnings.push_back(lake::late_rows_warning(context.node(id), *stored, *left_out));
  }
}

std::string script_text(const Context& context, NodeId id, const project::Variables& window) {
  const RunnableSql script = context.traits(id).runs_statements
                                 ? runnable(context.analysis->compiler->compile(context.node(id)))
                                 : model_sql(context, id, window);
  std::string text;
  for (const auto& statement : script.setup) text += statement.text() + ";\n";
  return text + script.query.text() + ";";
}

/// Records the write in the journal alone, so that the nodes downstream are judged by it.
void imagine_write(Context& context, NodeId id, const Decision& decision) {
  lake::Versions versions =
      decision.assessment ? versions_after(context, id, *decision.assessment) : lake::Versions{random_id()};
  const Spans windows = joined_windows(decision.windows);
  for (std::size_t i = 0; i < std::max<std::size_t>(windows.size(), 1); ++i) {
    lake::WriteRecord write = context.journal.draft(context.node(id).name, "update", context.time);
    write.strategy = project::to_string(context.strategy(id));
    write.versions = versions;
    if (!windows.empty()) write.window = windows[i];
    context.journal.add(write);
  }
  if (context.traits(id).is_view()) context.view_versions[id] = std::move(versions);
}

std::optional<Maintenance> planned_maintenance(const Context& context, NodeId id, const Decision& decision,
                                               const duck::Database& database) {
  if (!decision.maintenance || decision.maintenance->why_in_full) return decision.maintenance;
  const auto unsliced = find_unsliced(context, id, database);
  return unsliced && unsliced->tables.empty() ? Maintenance{"of " + unsliced->obstacle.construct}
                                              : decision.maintenance;
}

PlannedNode planned_node(const Context& context, NodeId id, const Decision& decision) {
  const project::Node& node = context.node(id);
  PlannedNode planned{.name = node.name, .reasons = decision.reasons, .freshness = node.freshness};
  for (const auto& window : decision.windows) planned.windows.push_back(window.label);
  if (const auto* stored = analysis::stored_table(context.journal.state(), node); stored != nullptr && stored->last) {
    planned.written_at = stored->last->written_at;
  }
  if (decision.builds() && decision.assessment && std::holds_alternative<project::SqlModel>(node.body)) {
    planned.sql = script_text(context, id,
                              decision.windows.empty() ? analysis::analysis_variables(node)
                                                       : analysis::window_variables(decision.windows[0].window));
  }
  return planned;
}

/// What each partitioned table reads, before any write is imagined: an input that only may change is no reason for a
/// backfill.
std::map<NodeId, InputVersionMap> stored_inputs_of_partitioned(Context& context) {
  std::map<NodeId, InputVersionMap> inputs;
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) {
    if (context.options.selected[id] && context.traits(id).has_windows && context.is_sound(id)) inputs[id];
  }
  if (inputs.empty()) return inputs;
  for (const NodeId id : context.analysis->order) follow_view(context, id);
  for (auto& [id, versions] : inputs) versions = input_versions(context, id);
  return inputs;
}

}  // namespace

std::vector<RelationName> orphaned_tables(const project::Project& project, const lake::LakeState& state) {
  std::set<RelationName> awaiting_rename;
  for (const auto& node : project.nodes) {
    if (node.write.traits().is_streamed()) continue;
    if (const auto* stored = analysis::stored_table(state, node)) awaiting_rename.insert(stored->name);
  }
  std::vector<RelationName> orphans;
  for (const auto& [key, table] : state.tables) {
    if (table.last && !awaiting_rename.contains(table.name)) orphans.push_back(table.name);
  }
  return orphans;
}

Plan plan_run(Context& context, duck::Connection& connection) {
  Plan plan{.orphans = orphaned_tables(context.project, context.journal.state())};
  const auto stored_inputs = stored_inputs_of_partitioned(context);
  for (const NodeId id : context.analysis->order) {
    Decision decision;
    if (context.options.selected[id]) {
      decision = decide(context, id, observe(context, id, connection));
      plan.nodes.push_back(planned_node(context, id, decision));
      Diagnostics doubts;
      warn_of_late_rows(context, id, doubts);
      if (stored_inputs.contains(id)) {
        append(doubts, window_warnings(context, id, decision.window_states, stored_inputs.at(id),
                                       can_check_windows(context, id, *decision.assessment)));
      }
      append(plan.warnings, doubts);
      for (const auto& doubt : doubts) plan.nodes.back().doubts.push_back(doubt.message);
      plan.nodes.back().maintenance = planned_maintenance(context, id, decision, connection.database());
    }
    decision.builds() ? imagine_write(context, id, decision) : follow_view(context, id);
  }
  return plan;
}

}  // namespace hw::run
