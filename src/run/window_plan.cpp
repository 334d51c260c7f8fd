#include "run/window_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"

namespace hw::run {
namespace {

using Kind = WindowState::Kind;
using project::strategy::Windowed;

const std::vector<lake::WindowRecord>& records_of(const Context& context, const RelationName& name) {
  static const std::vector<lake::WindowRecord> kNone;
  const auto& windows = context.journal.state().windows;
  const auto found = windows.find(name.key());
  return found == windows.end() ? kNone : found->second;
}

/// The partitioned tables that a node reads, directly or through views.
std::set<NodeId> partitioned_inputs(const Context& context, std::vector<NodeId> pending) {
  std::set<NodeId> found;
  std::set<NodeId> seen;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || context.is_deferred(id)) continue;
    if (context.traits(id).has_windows) found.insert(id);
    if (!context.traits(id).is_view()) continue;
    pending.insert(pending.end(), context.analysed(id).inputs.begin(), context.analysed(id).inputs.end());
  }
  return found;
}

void mark_rebuilt_upstream(const Context& context, NodeId id, std::vector<WindowState>& states) {
  for (const NodeId input : partitioned_inputs(context, context.analysed(id).inputs)) {
    for (const auto& record : records_of(context, context.node(input).name)) {
      if (record.error) continue;
      auto state = std::ranges::upper_bound(states, record.window.start, {},
                                            [](const WindowState& s) { return s.named.window.end; });
      for (; state != states.end() && state->named.window.start < record.window.end; ++state) {
        if (state->kind != Kind::Built || state->sequence > record.changed) continue;
        state->kind = Kind::Stale;
        state->detail = context.node(input).name.str() + " was rebuilt";
      }
    }
  }
}

std::vector<std::string> unpartitioned_inputs(const Context& context, NodeId id) {
  std::vector<std::string> names;
  for (const NodeId input : context.analysed(id).inputs) {
    if (partitioned_inputs(context, {input}).empty()) names.push_back(context.node(input).name.str());
  }
  return names;
}

lake::Window backfill_range(const RunOptions& options, duck::Connection& connection, const std::string& timezone) {
  const auto parse = [&](const char* flag, const std::string& text) {
    if (const auto span = lake::parse_local_time(connection, text, timezone)) return *span;
    throw UsageError(fmt::format("{} takes a date or a time, not `{}`", flag, text),
                     "write 2026-01, 2026-01-31, or '2026-01-31 08:00'");
  };
  return {options.from ? parse("--from", *options.from).start : Instant::min(),
          options.to ? parse("--to", *options.to).end : Instant::max()};
}

}  // namespace

std::string_view to_string(Kind kind) {
  constexpr std::string_view kNames[] = {"built", "missing", "failed", "stale"};
  return kNames[static_cast<int>(kind)];
}

std::vector<WindowState> window_states(const Context& context, NodeId id, const Assessment* assessment,
                                       duck::Connection& connection) {
  const Windowed& options = *context.strategy_as<Windowed>(id);
  const auto windows = lake::list_windows(connection, options, context.time);
  const lake::StoredTable* stored = analysis::stored_table(context.journal.state(), context.node(id));
  const bool starts_again = assessment != nullptr && stored != nullptr && context.continued(id) == nullptr;
  const auto histories =
      lake::window_histories(windows, records_of(context, stored != nullptr ? stored->name : context.node(id).name));
  const auto unpartitioned = unpartitioned_inputs(context, id);

  std::vector<WindowState> states;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    WindowState& state = states.emplace_back(WindowState{windows[i]});
    const auto [last, built] = histories[i];
    if (last == nullptr || starts_again) continue;
    state.kind = last->error ? Kind::Failed : Kind::Built;
    state.detail = last->error.value_or("");
    if (last->error) continue;
    state.sequence = built->sequence;
    if (assessment == nullptr) continue;
    const lake::Fingerprint& now = assessment->fingerprint;
    // A window that was built before its end gets one more look after it.
    const bool is_recent = windows[i].window.end > context.time - options.lookback || built->at < windows[i].window.end;
    if (is_recent && (built->fingerprint != now || assessment->doubt || context.options.force)) {
      state.kind = Kind::Stale;
      state.detail = "it is recent";
    }
    for (const auto& name : unpartitioned) {
      const auto then = built->fingerprint.inputs.find(name);
      if (then != built->fingerprint.inputs.end() && then->second != now.inputs.at(name))
        state.changed_inputs.push_back(name);
    }
  }
  mark_rebuilt_upstream(context, id, states);
  return states;
}

WindowPlan plan_windows(const Context& context, NodeId id, const Assessment& assessment, duck::Connection& connection) {
  const RunOptions& options = context.options;
  const bool is_backfill = options.from || options.to;
  const lake::Window range = backfill_range(options, connection, context.strategy_as<Windowed>(id)->timezone);
  WindowPlan plan;
  std::map<std::string, std::int64_t> counts;
  for (const auto& state : window_states(context, id, &assessment, connection)) {
    const bool is_done =
        state.kind == Kind::Built && (!is_backfill || (options.built_after && state.sequence > *options.built_after));
    if (is_done || !overlap(state.named.window, range)) continue;
    plan.windows.push_back(state.named);
    ++counts[is_backfill                 ? "to backfill"
             : state.kind == Kind::Stale ? "stale, as " + state.detail
                                         : std::string(to_string(state.kind))];
  }
  for (const auto& [why, count] : counts) plan.reasons.push_back(count_of(count, "window") + " " + why);

  // With no window to build, the table may still have to be created, renamed or given other columns.
  const lake::StoredTable* stored = context.continued(id);
  if (stored == nullptr || !stored->last || stored->name != context.node(id).name ||
      !same_shape(stored->columns, context.analysed(id).table_columns)) {
    plan.reasons.insert(plan.reasons.begin(), assessment.reasons.begin(), assessment.reasons.end());
  }
  return plan;
}

void check_backfill_has_windows(const Context& context, duck::Connection& connection) {
  std::string help = "they are for tables that are `@partitioned` by time, and none is selected";
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) {
    const auto* windowed = context.strategy_as<Windowed>(id);
    if (windowed == nullptr || !context.options.selected[id]) continue;
    const lake::Window range = backfill_range(context.options, connection, windowed->timezone);
    const auto windows = lake::list_windows(connection, *windowed, context.time);
    if (std::ranges::any_of(windows, [&](const lake::NamedWindow& named) { return overlap(named.window, range); }))
      return;
    const std::string name = context.node(id).name.str();
    help = windows.empty()
               ? name + " starts in the future"
               : fmt::format("{} has windows from {} to {}", name, windows.front().label, windows.back().label);
  }
  throw UsageError("--from and --to cover no window", help);
}

void check_backfill_range(const RunOptions& options, duck::Connection& connection) {
  const lake::Window range = backfill_range(options, connection, "UTC");
  if (range.start >= range.end)
    throw UsageError("--from is later than --to", "both are inclusive, and --from comes first");
}

}  // namespace hw::run
