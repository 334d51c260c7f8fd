#include "run/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/analyser.hpp"
#include "analysis/ordering.hpp"
#include "analysis/outside/sources.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "run/decide/window_plan.hpp"
#include "run/development_tables.hpp"
#include "run/jobs/jobs.hpp"
#include "run/logs/task.hpp"
#include "run/resident.hpp"

namespace hw::run {
namespace {

const Code kOnlyCopy{
    "HW0425", "a table that may hold the only copy of its rows is not refreshed",
    "An scd2 table's history, and what an incremental source has accumulated, cannot be computed again. "
    "`--full-refresh` discards them only for a table that is named on the command line, and confirmed."};

const Code kOtherErrors{"HW0426", "the project has errors outside the selection",
                        "A run stops for an error in what it builds, or upstream or downstream of that. Errors in "
                        "unrelated models do not stop it."};

const Code kNotAtomic{"HW0427", "this run cannot be atomic",
                      "`--atomic` keeps every write in one open transaction. Script models and other engines run in "
                      "other processes, which see only what is committed."};

const Code kDeployed{"HW2111", "a run leaves a continuous model out",
                     "A continuous model is a job on Flink, which `headwater deploy` starts. A run still loads its "
                     "sources into the lake."};

bool is_named(const project::Node& node, const Selectors& selectors) {
  return std::ranges::any_of(selectors.include, [&](std::string_view selector) {
    while (selector.starts_with('+')) selector.remove_prefix(1);
    while (selector.ends_with('+')) selector.remove_suffix(1);
    return parse_relation_name(selector) == node.name || iequals(selector, node.name.table);
  });
}

/// Whether checking against the lake and the connections can find anything that checking without them does not.
bool looks_outside(const project::Project& project, const analysis::Analysis& analysis, const lake::LakeState& state) {
  return std::ranges::any_of(analysis.nodes, &analysis::NodeAnalysis::depends_on_data) ||
         std::ranges::any_of(project.nodes, [&](const project::Node& node) {
           const lake::StoredTable* stored = analysis::stored_table(state, node);
           return node.kind() == "source" || node.late || !node.sinks.empty() ||
                  project::keeps_rows(node.write.strategy.value) ||
                  (stored != nullptr && stored->last && !stored->last->layout.empty());
         });
}

void confirm(const Caller& caller, const std::string& action) {
  if (!caller.confirm) throw Failure(kOnlyCopy, fmt::format("this would {}, and nobody can confirm it", action));
  caller.confirm(action);
}

}  // namespace

Session::Session(const project::Project& project, const Request& request) : project(project), request_(request) {
  select();
  check_against_lake({lake::Access::Read});
}

Session::Session(const project::Project& project, const Request& request, const Caller& caller)
    : project(project), request_(request) {
  if (request.resident != nullptr) analyser_ = request.resident->analyser;
  select();
  analysis_options.outside = analysis::Outside::Live;
  analysis_options.is_running = true;
  if (has_blocking_errors()) {
    check_against_lake({lake::Access::Read});
    if (has_blocking_errors()) return;
  }
  check_against_lake({lake::Access::Write, request.wait, caller.on_wait});
}

void Session::select() {
  options = {.force = request_.force, .atomic = request_.atomic, .from = request_.from, .to = request_.to};
  if (options.from || options.to) {
    if (request_.full_refresh) throw UsageError("--full-refresh builds every window, so it takes no --from or --to");
    duck::Connection connection{duck::Database()};
    check_backfill_range(options, connection);
  }
  // First without the lake, which gives the selection, and keeps a project with errors from creating or locking one.
  analysis_ =
      std::make_shared<const analysis::Analysis>(analyser_.analyse(project, {.outside = analysis::Outside::Offline}));
  options.deliver_only.resize(project.nodes.size());
  options.restatement = request_.restatement;
  if (options.restatement) options.restated = select_nodes(project, *analysis_, request_.selectors);
  const auto& resumption = request_.resumption;
  if (!resumption) {
    options.selected = select_nodes(project, *analysis_, request_.selectors);
    if (options.restatement)
      options.selected = analysis::reachable(analysis::reversed(input_edges(*analysis_)), options.selected);
    for (NodeId id = 0; id < project.nodes.size(); ++id) {
      const project::Node& node = project.nodes[id];
      // `deploy` runs the continuous ones.
      if (node.write.traits().is_streamed() || (request_.admits && !request_.admits(node.name)))
        options.selected[id] = false;
    }
    return select_companions();
  }
  options.built_after = resumption->checkpoint.first_sequence;
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    options.selected.push_back(resumption->unfinished.contains(project.nodes[id].name) &&
                               !project.nodes[id].write.traits().is_streamed());
    options.deliver_only[id] = resumption->deliver_only.contains(project.nodes[id].name);
  }
  select_companions();
}

/// Adds the sources that share a log with a selected one and the nodes that come with their readers, and leaves out the
/// tests that the selectors do.
void Session::select_companions() {
  for (const auto& [connection, ids] : log_sources(project)) {
    if (std::ranges::none_of(ids, [&](NodeId id) { return options.selected[id] && !options.deliver_only[id]; }))
      continue;
    for (const NodeId id : ids) {
      options.selected[id] = true;
      options.deliver_only[id] = false;
    }
  }
  if (!project.front_end) return;
  analysis::Edges companions = input_edges(*analysis_);
  for (auto& inputs : companions)
    std::erase_if(inputs, [&](NodeId id) { return !project.nodes[id].comes_with_readers; });
  // Unless it is asked for, such a node is built only where something reads or tests it, as in dbt.
  std::vector<bool> is_used(project.nodes.size(), !request_.selectors.include.empty() || request_.resumption);
  for (const auto& test : analysis_->tests) {
    for (const NodeId id : test.reads) is_used[id] = true;
  }
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    if (node.comes_with_readers && !node.freshness && !is_used[id]) options.selected[id] = false;
  }
  options.selected = analysis::reachable(companions, options.selected);
  const std::vector<bool> tests = select_tests(project, *analysis_, request_.selectors);
  for (std::size_t i = 0; i < tests.size(); ++i) {
    if (!tests[i] && analysis_->tests[i].rendered) options.skipped_tests.insert(analysis_->tests[i].name);
  }
}

void Session::choose_full_refresh(const lake::LakeState& state) {
  options.full_refresh.assign(project.nodes.size(), false);
  only_copies_.clear();
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (!options.selected[id] || options.deliver_only[id]) continue;
    const project::Node& node = project.nodes[id];
    const lake::StoredTable* stored = analysis::stored_table(state, node);
    const bool is_restated = options.restatement && options.restated[id] && stored != nullptr;
    const auto& traits = node.write.traits();
    const bool is_only_copy =
        stored != nullptr && (analysis::holds_only_copy(node, *stored) || (is_restated && traits.is_scripted()));
    // Nothing shows which of these windows can still be computed.
    if (is_restated && traits.has_windows && !can_check_windows(node, analysis_->nodes[id]))
      only_copies_.push_back(node.name.str());
    // Any other table that keeps its rows is restated in place.
    const bool starts_again =
        is_restated && !traits.has_windows && (is_only_copy || !project::keeps_rows(node.write.strategy.value));
    options.full_refresh[id] = node.write.refresh == project::Refresh::Always;
    if (node.write.refresh != project::Refresh::WhenAsked || (!request_.full_refresh && !starts_again)) continue;
    options.full_refresh[id] = !is_only_copy || is_named(node, request_.selectors);
    if (is_only_copy && options.full_refresh[id]) only_copies_.push_back(node.name.str());
    if (options.full_refresh[id]) continue;
    own_diagnostics_.push_back(
        warning(kOnlyCopy, fmt::format("{} keeps its rows, because they may be the only copy", node.name.str()),
                node.write.strategy.span,
                fmt::format("to discard them: headwater run {} --full-refresh", shell_word(node.name.str()))));
  }
}

void Session::choose_deferred(lake::Journal& journal) {
  const auto is_built_here = [&](NodeId id) {
    const lake::StoredTable* local = journal.state().find(project.nodes[id].name);
    // A retry reads what the run before it built.
    return options.selected[id] ||
           (options.built_after && local != nullptr && local->last && local->last->sequence > *options.built_after);
  };
  std::vector<RelationName> needed;
  const auto need = [&](const std::vector<NodeId>& reads) {
    for (const NodeId id : reads) {
      if (!is_built_here(id)) needed.push_back(project.nodes[id].name);
    }
  };
  for (const auto& test : analysis_->tests) {
    if (options.selected[test.node]) need(test.reads);
  }
  starting_rows_.clear();
  // Inputs come first, or their copied windows would look newer than those that were built from them.
  for (const NodeId id : analysis_->order) {
    if (!options.selected[id]) continue;
    const project::Node& node = project.nodes[id];
    need(analysis_->nodes[id].inputs);
    const lake::StoredTable* theirs = analysis::stored_table(deferral->state(), node);
    if (theirs == nullptr || theirs->is_view || options.full_refresh[id] || options.deliver_only[id] ||
        !project::keeps_rows(node.write.strategy.value))
      continue;
    if (theirs->name != node.name && journal.state().find(node.name) != nullptr) continue;
    starting_rows_.push_back(theirs);
    const auto windows = deferral->state().windows.find(theirs->name.key());
    journal.assume(*theirs,
                   windows != deferral->state().windows.end() ? windows->second : std::vector<lake::WindowRecord>());
  }
  deferral->choose(needed);
}

void Session::check_against_lake(lake::OpenOptions access) {
  access.recalls_state = true;
  context.reset();
  deferral.reset();
  lake.reset();
  own_diagnostics_.clear();
  const bool writes = access.access == lake::Access::Write;
  lake = request_.defer && !writes                ? lake::Lake::open_or_empty(project)
         : writes && request_.resident != nullptr ? request_.resident->open_lake(project, access)
                                                  : lake::Lake::open(project, access);
  lake::LakeState state = lake ? lake::read_state(*lake) : lake::LakeState();
  choose_full_refresh(state);
  if (request_.defer) {
    state_before_ = state;
    deferral = open_deferral(project, *lake, *request_.defer,
                             request_.resumption ? request_.resumption->checkpoint.deferred_snapshot : std::nullopt);
  }
  lake::Journal journal(writes && !deferral ? lake.get() : nullptr, std::move(state), request_.run_id);
  if (deferral) choose_deferred(journal);
  context.emplace(Context{project, analysis_, options, std::move(journal), deferral.get()});
  context->checkpoint = {options.built_after.value_or(context->first_sequence),
                         deferral ? std::optional(deferral->snapshot()) : std::nullopt};

  if (looks_outside(project, *analysis_, context->journal.state())) {
    // Downstream models are checked against the tables that they will really read.
    std::optional<lake::LakeState> merged;
    for (NodeId id = 0; id < project.nodes.size(); ++id) {
      const lake::StoredTable* stored = options.selected[id] ? nullptr : context->readable(id);
      if (stored != nullptr) analysis_options.discovered[id] = stored->columns;
      if (stored == nullptr && deferral && !options.selected[id])
        know_from(deferral->state(), project, id, analysis_options);
      if (!context->is_deferred(id)) continue;
      if (!merged) merged = context->journal.state();
      merged->tables[stored->name.key()] = *stored;
    }
    analysis_options.lake = merged ? &*merged : &context->journal.state();
    analysis_options.full_refresh = options.full_refresh;
    analysis_options.selected = options.selected;
    context->analysis = analysis_ =
        std::make_shared<const analysis::Analysis>(analyser_.analyse(project, analysis_options));
    analysis_options.lake = nullptr;
  }
  context->analyser = analyser_;
  if (deferral) append(own_diagnostics_, check_local_inputs(*context, *state_before_));
  unit_tests = load_unit_tests(project, *analysis_, own_diagnostics_);
}

std::vector<bool> Session::concerned() const {
  const analysis::Edges inputs = input_edges(*analysis_);
  std::vector<bool> nodes = analysis::reachable(inputs, options.selected);
  const std::vector<bool> downstream = analysis::reachable(analysis::reversed(inputs), options.selected);
  for (NodeId id = 0; id < nodes.size(); ++id) nodes[id] = nodes[id] || downstream[id];
  return nodes;
}

std::vector<bool> Session::failing_sources() const {
  std::vector<bool> failing(project.nodes.size());
  for (NodeId id = 0; id < failing.size(); ++id) {
    failing[id] = project.nodes[id].fails_alone
                      ? analysis_->nodes[id].has_errors
                      : options.selected[id] && analysis::fails_outside(project, *analysis_, id);
  }
  return failing;
}

bool Session::has_errors_in(const std::vector<bool>& nodes) const {
  const auto excused = analysis::reachable(analysis::reversed(input_edges(*analysis_)), failing_sources());
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id] && !excused[id] && analysis_->nodes[id].has_errors) return true;
  }
  return false;
}

bool Session::has_blocking_errors() const {
  return has_errors_in(concerned()) || analysis_->has_project_errors || has_errors(own_diagnostics_);
}

Diagnostics Session::source_failures() const {
  Diagnostics found;
  const auto failing = has_blocking_errors() ? std::vector<bool>() : failing_sources();
  for (NodeId id = 0; id < failing.size(); ++id) {
    if (failing[id] && options.selected[id]) append(found, analysis_->nodes[id].diagnostics);
  }
  return found;
}

Diagnostics Session::diagnostics() const {
  Diagnostics shown = own_diagnostics_;
  if (has_blocking_errors()) {
    append(shown, analysis_->diagnostics);
  } else {
    append(shown, project.diagnostics);
    const auto failing = failing_sources();
    for (NodeId id = 0; id < project.nodes.size(); ++id) {
      if (options.selected[id] && !failing[id]) append(shown, analysis_->nodes[id].diagnostics);
    }
    if (has_errors_in(std::vector<bool>(project.nodes.size(), true))) {
      shown.push_back(
          warning(kOtherErrors, "models outside this selection have errors", {}, "`headwater check` shows them"));
    }
  }
  sort_diagnostics(shown);
  return shown;
}

void Session::refuse_what_atomic_cannot_do() const {
  const analysis::Edges inputs = input_edges(*analysis_);
  const auto changing = analysis::reachable(analysis::reversed(inputs), options.selected);
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];

    if (!options.selected[id] || !needs_job(node)) continue;
    if (!node.engine && std::ranges::none_of(inputs[id], [&](NodeId input) { return changing[input]; })) continue;
    throw Failure(kNotAtomic,
                  fmt::format("{} runs in another process, which cannot see uncommitted rows", node.name.str()),
                  node.span, "run without --atomic, or leave it out with --exclude");
  }
}

void Session::prepare_to_build(const Caller& caller) {
  for (const auto& node : project.nodes) {
    if (!node.write.traits().is_streamed() || !is_named(node, request_.selectors)) continue;
    caller.observe(event::Message{warning(kDeployed, node.name.str() + " is continuous, so no run builds it",
                                          node.write.strategy.span, "use `headwater deploy`")});
  }
  if (options.atomic) refuse_what_atomic_cannot_do();
  const project::Target& target = project.settings.target;
  if (!only_copies_.empty()) {
    confirm(caller, fmt::format("discard the rows of {}, which may be the only copy", quoted_list(only_copies_)));
  } else if (target.is_protected && (request_.full_refresh || !starting_rows_.empty())) {
    confirm(caller, fmt::format("discard stored rows on the protected target `{}`", target.name));
  }
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (!options.selected[id] || options.deliver_only[id] || !analysis::drops_stored_column(analysis_->nodes[id]))
      continue;
    const project::Node& node = project.nodes[id];
    const lake::StoredTable* stored = analysis::stored_table(context->journal.state(), node);
    if (target.is_protected || (stored != nullptr && !deferral && analysis::holds_only_copy(node, *stored)))
      confirm(caller, fmt::format("drop a column of {} with its stored values", node.name.str()));
  }
  if ((options.from || options.to) && !request_.resumption) check_backfill_has_windows(*context, lake->connection());
  if (!deferral) return;

  // So far the deferred target's tables were only assumed. Now those that are added to are copied.
  lake::Journal& journal = context->journal =
      lake::Journal(lake.get(), std::move(*state_before_), context->journal.run_id());
  std::vector<std::string> schemas = schemas_of(journal.state());
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    const std::string& schema = project.nodes[id].name.schema;
    if (options.selected[id] && !contains_name(schemas, schema)) schemas.push_back(schema);
  }
  for (const auto& schema : schemas) journal.need_schema(schema);
  for (const auto* table : starting_rows_) deferral->copy_here(*table, journal, context->time);
  journal.commit(fmt::format("Start from snapshot {} of {}", deferral->snapshot(), deferral->target()));
  context->first_sequence = journal.state().last_sequence;
  deferral->redirect(schemas);
}

}  // namespace hw::run
