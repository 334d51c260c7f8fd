#include "run/decide/window_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/compile/logic.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace hw::run {
namespace {

using Kind = WindowState::Kind;
using Cause = lake::LateWindow::Cause;
using project::strategy::Windowed;

const Code kOldWindows{"HW0424", "older windows were built from an input that has since changed",
                       "The next run of a SQL model finds the windows that the change reaches. That cannot be done for "
                       "a script, another engine, a volatile query or a deferred run, where only the recent windows "
                       "are rebuilt. Use `restate` if the change reaches further."};

const Code kLateWindows{
    "HW1601", "built windows no longer hold what their query gives",
    "Rows of an input came late, changed or went after these windows were built. They stay stale "
    "until `restate` rebuilds them, or a run does under `late=rebuild`. Windows whose input has "
    "trimmed its old rows may be the only copy, and are rebuilt only by `restate --yes` or a backfill "
    "that covers them."};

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

void mark_late(const Context& context, NodeId id, std::vector<WindowState>& states) {
  const lake::WindowCheck* check = last_check(context, id);
  if (check == nullptr) return;
  const bool rebuilds = context.strategy_as<Windowed>(id)->rebuilds_late || context.options.restatement;
  for (const lake::LateWindow& late : check->late) {
    const auto state =
        std::ranges::lower_bound(states, late.window, {}, [](const WindowState& s) { return s.named.window; });
    if (state == states.end() || state->named.window != late.window) continue;
    if (!state->is_kept() || state->built->sequence > late.sequence) continue;
    if (state->kind == Kind::Stale && late.cause != Cause::OnlyCopy) continue;
    const std::string input = late.input.empty() ? "an input" : late.input;
    state->kind = Kind::Stale;
    state->late = &late;
    state->is_held = late.cause == Cause::OnlyCopy || (late.cause == Cause::Changed && !rebuilds);
    state->detail = late.cause == Cause::OnlyCopy  ? input + " no longer has the rows that they were computed from"
                    : late.cause == Cause::Changed ? "rows of " + input + " changed"
                    : late.input.empty()           ? "it was recent"
                                                   : input + " was rebuilt";
    // Its rows may differ only by the logic, which `@on_logic_change forward` is not to apply to them.
    if (late.cause == Cause::Changed && late.input.empty() && !context.options.restatement &&
        state->built->fingerprint.logic != context.analysed(id).logic.hex()) {
      state->is_held = true;
      state->detail = "both an input and the logic or its types changed";
    }
  }
}

/// For each input that no check has seen as it is `now`, the labels of the Built windows that read another version.
std::map<std::string, std::vector<std::string>> windows_behind_inputs(const Context& context, NodeId id,
                                                                      const std::vector<WindowState>& states,
                                                                      const InputVersionMap& now) {
  const lake::WindowCheck* check = last_check(context, id);
  std::map<std::string, std::vector<std::string>> labels;
  for (const NodeId input : context.analysed(id).inputs) {
    const std::string name = context.node(input).name.str();
    const auto is_now = [&](const InputVersionMap& then) {
      return !then.contains(name) || then.at(name) == now.at(name);
    };
    if (!partitioned_inputs(context, {input}).empty() || (check != nullptr && is_now(check->inputs))) continue;
    for (const auto& state : states) {
      if (state.kind == Kind::Built && !is_now(state.built->fingerprint.inputs))
        labels[name].push_back(state.named.label);
    }
  }
  return labels;
}

std::string some_of(const std::vector<std::string>& labels) {
  constexpr std::ptrdiff_t kMostShown = 8;
  if (std::ssize(labels) <= kMostShown) return join(labels, ", ");
  return fmt::format("{}, … {}", join({labels.begin(), labels.begin() + kMostShown - 1}, ", "), labels.back());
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
      state.is_recent = true;
    }
  }
  mark_rebuilt_upstream(context, id, states);
  mark_late(context, id, states);
  return states;
}

const lake::WindowCheck* last_check(const Context& context, NodeId id) {
  const lake::LakeState& state = context.journal.state();
  const lake::StoredTable* stored = analysis::stored_table(state, context.node(id));
  const auto found =
      stored != nullptr && stored->last ? state.window_checks.find(stored->last->table_id) : state.window_checks.end();
  return found == state.window_checks.end() ? nullptr : &found->second;
}

bool can_check_windows(const project::Node& node, const analysis::NodeAnalysis& analysed) {
  return std::holds_alternative<project::SqlModel>(node.body) && !node.engine &&
         (!analysed.binding ||
          (analysis::is_fully_resolved(analysed.binding->facts) && !analysis::is_volatile(analysed.binding->facts)));
}

bool can_check_windows(const Context& context, NodeId id, const Assessment& assessment) {
  return can_check_windows(context.node(id), context.analysed(id)) && !assessment.doubt && context.deferral == nullptr;
}

Diagnostics window_warnings(const Context& context, NodeId id, const std::vector<WindowState>& states,
                            const InputVersionMap& now, bool can_check) {
  const project::Node& node = context.node(id);
  const std::string name = node.name.str();
  const std::string& target = context.project.settings.target.name;
  const auto restate = [&](const std::vector<std::string>& labels) {
    return fmt::format("headwater restate {} --from '{}' --to '{}'{}", shell_word(name), labels.front(), labels.back(),
                       target.empty() ? "" : " --target " + target);
  };
  std::map<std::pair<bool, std::string>, std::vector<std::string>> held;
  for (const auto& state : states) {
    if (state.is_held) held[{state.is_only_copy(), state.detail}].push_back(state.named.label);
  }
  Diagnostics warnings;
  for (const auto& [why, labels] : held) {
    const auto& [is_only_copy, detail] = why;
    warnings.push_back(warning(
        kLateWindows,
        fmt::format("{} has {}, as {}: {}", name, count_of(std::ssize(labels), "stale window"), detail,
                    some_of(labels)),
        node.write.strategy.span,
        is_only_copy
            ? fmt::format("they are kept as history; only to discard it: {} --yes", restate(labels))
            : restate(labels) + (context.strategy_as<Windowed>(id)->rebuilds_late ? "" : ", or add `late=rebuild`")));
  }
  for (const auto& [input, labels] : windows_behind_inputs(context, id, states, now)) {
    warnings.push_back(warning(
        kOldWindows,
        fmt::format("{} changed after {} of {} were built", input, count_of(std::ssize(labels), "older window"), name),
        node.write.strategy.span,
        can_check ? fmt::format("`headwater run {}` finds out which of them that reaches", shell_word(name))
                  : "if that matters: " + restate(labels)));
  }
  return warnings;
}

}  // namespace hw::run
