#include "run/decide/decide.hpp"

#include <map>

#include "base/text.hpp"

namespace hw::run {
namespace {

/// Those from `--from` to `--to`, or else all that are not built.
void choose_windows(const RunOptions& options, const lake::Window& range, Decision& decision) {
  using Kind = WindowState::Kind;
  const bool is_backfill = options.from || options.to;
  std::map<std::string, std::int64_t> counts;
  for (const auto& state : decision.window_states) {
    const bool is_done = state.kind == Kind::Built &&
                         (!is_backfill || (options.built_after && state.built->sequence > *options.built_after));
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
  if (!has_windows) return decision;
  decision.window_states = window_states(context, id, &assessment, facts.calendar.windows);
  choose_windows(context.options, facts.calendar.backfill, decision);
  return decision;
}

}  // namespace hw::run
