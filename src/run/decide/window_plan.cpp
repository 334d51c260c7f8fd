#include "run/decide/window_plan.hpp"

#include <algorithm>
#include <set>

#include "analysis/writes/evolution.hpp"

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
        if (state->kind != Kind::Built || state->built->sequence > record.changed) continue;
        state->kind = Kind::Stale;
        state->detail = context.node(input).name.str() + " was rebuilt";
      }
    }
  }
}

}  // namespace

std::string_view to_string(Kind kind) {
  constexpr std::string_view kNames[] = {"built", "missing", "failed", "stale"};
  return kNames[static_cast<int>(kind)];
}

std::vector<WindowState> window_states(const Context& context, NodeId id, const Assessment* assessment,
                                       const std::vector<lake::NamedWindow>& windows) {
  const Windowed& options = *context.strategy_as<Windowed>(id);
  const lake::StoredTable* stored = analysis::stored_table(context.journal.state(), context.node(id));
  const bool starts_again = assessment != nullptr && stored != nullptr && context.continued(id) == nullptr;
  const auto histories =
      lake::window_histories(windows, records_of(context, stored != nullptr ? stored->name : context.node(id).name));

  std::vector<WindowState> states;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    WindowState& state = states.emplace_back(WindowState{windows[i]});
    const auto [last, built] = histories[i];
    if (last == nullptr || starts_again) continue;
    state.kind = last->error ? Kind::Failed : Kind::Built;
    state.detail = last->error.value_or("");
    if (last->error) continue;
    state.built = built;
    if (assessment == nullptr) continue;
    const lake::Fingerprint& now = assessment->fingerprint;
    // A window that was built before its end gets one more look after it.
    const bool is_recent = windows[i].window.end > context.time - options.lookback || built->at < windows[i].window.end;
    if (is_recent && (built->fingerprint != now || assessment->doubt || context.options.force)) {
      state.kind = Kind::Stale;
      state.detail = "it is recent";
    }
  }
  mark_rebuilt_upstream(context, id, states);
  return states;
}

std::map<std::string, std::vector<std::string>> windows_behind_inputs(const Context& context, NodeId id,
                                                                      const std::vector<WindowState>& states,
                                                                      const InputVersionMap& now) {
  std::map<std::string, std::vector<std::string>> labels;
  for (const NodeId input : context.analysed(id).inputs) {
    if (!partitioned_inputs(context, {input}).empty()) continue;
    const std::string name = context.node(input).name.str();
    for (const auto& state : states) {
      if (state.kind != Kind::Built) continue;
      const auto then = state.built->fingerprint.inputs.find(name);
      if (then != state.built->fingerprint.inputs.end() && then->second != now.at(name))
        labels[name].push_back(state.named.label);
    }
  }
  return labels;
}

}  // namespace hw::run
