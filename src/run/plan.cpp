#include "run/plan.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"
#include "run/model_sql.hpp"
#include "run/window_plan.hpp"

namespace hw::run {
namespace {

namespace strategy = project::strategy;

const Code kOldWindows{
    "HW0424", "older windows were built from an input that has since changed",
    "When a table without partitions changes, nothing says which windows that affects, so a run "
    "rebuilds only the recent ones. Backfill with `--from` and `--to` if the change reaches further."};

bool is_sound(const analysis::NodeAnalysis& analysed) {
  return analysed.binding && !analysed.has_errors && analysed.state == analysis::NodeState::Bound;
}

void warn_of_old_windows(const Context& context, NodeId id, duck::Connection& connection, Diagnostics& warnings) {
  const Assessment assessment = assess(context, id, peek_version(context, id, connection));
  std::map<std::string, std::vector<std::string>> labels;
  for (const auto& state : window_states(context, id, &assessment, connection)) {
    if (state.kind != WindowState::Kind::Built) continue;
    for (const auto& input : state.changed_inputs) labels[input].push_back(state.named.label);
  }
  const project::Node& node = context.node(id);
  for (const auto& [input, windows] : labels) {
    warnings.push_back(warning(kOldWindows,
                               fmt::format("{} changed after {} of {} were built", input,
                                           count_of(std::ssize(windows), "older window"), node.name.str()),
                               node.write.strategy.span,
                               fmt::format("if that matters: headwater run {} --from '{}' --to '{}'", node.name.str(),
                                           windows.front(), windows.back())));
  }
}

std::string script_text(const Context& context, NodeId id, const project::Variables& window) {
  const RunnableSql script = context.traits(id).runs_statements
                                 ? runnable(context.analysis->compiler->compile(context.node(id).span.file))
                                 : model_sql(context, id, window);
  std::string text;
  for (const auto& statement : script.setup) text += statement.text() + ";\n";
  return text + script.query.text() + ";";
}

/// Records the write in the journal alone, so that the nodes downstream are judged by it.
void imagine_write(Context& context, NodeId id, lake::Versions versions,
                   const std::vector<lake::NamedWindow>& windows) {
  for (std::size_t i = 0; i < std::max<std::size_t>(windows.size(), 1); ++i) {
    lake::WriteRecord write = context.journal.draft(context.node(id).name, "update", context.time);
    write.strategy = project::to_string(context.strategy(id));
    write.versions = versions;
    if (!windows.empty()) write.window = windows[i].window;
    context.journal.add(write);
  }
  if (context.traits(id).is_view()) context.view_versions[id] = std::move(versions);
}

void plan_node(Context& context, NodeId id, duck::Connection& connection, PlannedNode& planned) {
  const analysis::NodeAnalysis& analysed = context.analysed(id);
  if (!is_sound(analysed)) {
    const bool is_broken = analysed.has_errors || analysed.state == analysis::NodeState::Blocked;
    planned.reasons = {is_broken ? "it or an input has errors" : "its columns are known only once it runs"};
    return imagine_write(context, id, {random_id()}, {});
  }
  const Assessment assessment = assess(context, id, peek_version(context, id, connection));
  planned.reasons = assessment.reasons;
  std::vector<lake::NamedWindow> windows;
  if (context.traits(id).has_windows) {
    WindowPlan plan = plan_windows(context, id, assessment, connection);
    planned.reasons = std::move(plan.reasons);
    windows = std::move(plan.windows);
    for (const auto& window : windows) planned.windows.push_back(window.label);
  }
  if (planned.reasons.empty()) return follow_view(context, id);
  if (std::holds_alternative<project::SqlModel>(context.node(id).body)) {
    planned.sql = script_text(context, id,
                              windows.empty() ? analysis::analysis_variables(context.node(id))
                                              : analysis::window_variables(windows[0].window));
  }
  imagine_write(context, id, versions_after(context, id, assessment), windows);
}

}  // namespace

std::vector<RelationName> orphaned_tables(const project::Project& project, const lake::LakeState& state) {
  std::set<RelationName> awaiting_rename;
  for (const auto& node : project.nodes) {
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
  std::vector<NodeId> partitioned;
  // Before any write is imagined: an input that only may change is no reason for a backfill.
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) {
    if (context.options.selected[id] && context.traits(id).has_windows && is_sound(context.analysed(id)))
      partitioned.push_back(id);
  }
  for (const NodeId id : partitioned.empty() ? partitioned : context.analysis->order) follow_view(context, id);
  for (const NodeId id : partitioned) warn_of_old_windows(context, id, connection, plan.warnings);
  for (const NodeId id : context.analysis->order) {
    if (!context.options.selected[id]) {
      follow_view(context, id);
      continue;
    }
    const project::Node& node = context.node(id);
    PlannedNode planned{.name = node.name, .freshness = node.freshness};
    if (const auto* stored = analysis::stored_table(context.journal.state(), node); stored != nullptr && stored->last) {
      planned.written_at = stored->last->written_at;
    }
    planned.is_overdue =
        node.freshness && (!planned.written_at || *planned.written_at + *node.freshness < context.time);
    plan_node(context, id, connection, planned);
    plan.nodes.push_back(std::move(planned));
  }
  return plan;
}

}  // namespace hw::run
