#include "run/decide/decide.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "run/decide/in_full.hpp"

namespace hw::run {
namespace {

/// Those from `--from` to `--to`, or else all that are not built.
void choose_windows(const RunOptions& options, NodeId id, const lake::Window& backfill, Decision& decision) {
  using Kind = WindowState::Kind;
  const bool is_backfill = options.restatement ? options.restated[id] : options.from || options.to;
  const lake::Window range = is_backfill ? backfill : Calendar().backfill;
  std::map<std::string, std::int64_t> counts;
  for (const auto& state : decision.window_states) {
    const bool is_done = state.kind == Kind::Built &&
                         (!is_backfill || (options.built_after && state.built->sequence > *options.built_after));
    if (state.is_held &&
        (!is_backfill || (state.is_only_copy() && options.restatement && !options.restatement->discards)))
      continue;
    if (is_done || !overlap(state.named.window, range)) continue;
    decision.windows.push_back(state.named);
    ++counts[is_backfill                 ? "to backfill"
             : state.kind == Kind::Stale ? "stale, as " + state.detail
                                         : std::string(to_string(state.kind))];
  }
  for (const auto& [why, count] : counts) decision.reasons.push_back(count_of(count, "window") + " " + why);
}

/// Whether it must be created, renamed or given other columns, even with no window to build.
bool needs_shaping(const Context& context, NodeId id) {
  const lake::StoredTable* stored = context.continued(id);
  return stored == nullptr || !stored->last || stored->name != context.node(id).name ||
         !same_shape(stored->columns, context.analysed(id).table_columns);
}

bool is_check_due(const Context& context, NodeId id, const Decision& decision) {
  const auto& now = decision.assessment->fingerprint.inputs;
  const lake::WindowCheck* check = last_check(context, id);
  if (!can_check_windows(context, id, *decision.assessment)) return false;
  return std::ranges::any_of(decision.window_states, [&](const WindowState& state) {
    if (state.built == nullptr) return false;
    if (state.built->fingerprint.inputs == now) return state.late != nullptr;
    return check == nullptr ? state.is_kept() : check->inputs != now || state.built->sequence > check->sequence;
  });
}

}  // namespace

Decision decide(const Context& context, NodeId id, const Facts& facts) {
  if (!context.is_sound(id)) {
    const analysis::NodeAnalysis& analysed = context.analysed(id);
    const bool is_broken = analysed.has_errors || analysed.state == analysis::NodeState::Blocked;
    return {.reasons = {is_broken ? "it or an input has errors" : "its columns are known only once it runs"}};
  }
  Decision decision;
  const Assessment& assessment = decision.assessment.emplace(assess(context, id, facts.source));
  const bool has_windows = context.traits(id).has_windows;
  if (!has_windows || needs_shaping(context, id)) decision.reasons = assessment.reasons;
  if (!decision.builds() && context.restates_rows(id)) decision.reasons = {"it is restated"};
  if (decision.builds() && context.traits(id).follows_inputs)
    decision.maintenance = {why_in_full(context, id, assessment)};
  if (!has_windows) return decision;
  decision.window_states = window_states(context, id, &assessment, facts.calendar.windows);
  choose_windows(context.options, id, facts.calendar.backfill, decision);
  decision.checks_windows = is_check_due(context, id, decision);
  return decision;
}

}  // namespace hw::run
