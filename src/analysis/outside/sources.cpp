#include "analysis/outside/sources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/compile/logic.hpp"
#include "analysis/outside/open_source.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/renames.hpp"
#include "lake/layout.hpp"
#include "project/recorded_schemas.hpp"

namespace hw::analysis {
namespace {

using project::Node;

const Code kMissing{"HW0532", "a source lacks a declared column",
                    "Each name under a source's `columns:` must be in what the source gives. Columns that are not "
                    "declared are not loaded. For files in which a column may be absent, add "
                    "`allow_missing_columns: true`."};
const Code kDrift{"HW0533", "a source's columns changed",
                  "A run compares what each source gives now with what it gave before, and checks the models against "
                  "it, before it writes anything. Where a model breaks, the source fails and what reads it is blocked. "
                  "Declaring the source's "
                  "`columns:` keeps its shape fixed."};
const Code kSkipped{"HW0534", "a source was not asked for its columns",
                    "With `--offline`, and for sources that a run does not load, no connection is opened. The columns "
                    "then come from `columns:`, schemas.yml or the lake. Without any of these, the source and the "
                    "models that read it are not checked. `headwater pull` writes schemas.yml."};

constexpr int kAttempts = 3;
constexpr std::chrono::milliseconds kFirstPause(500);
constexpr std::size_t kMostNamed = 10;

const lake::StoredTable* find_stored(const AnalysisOptions& options, const Node& node) {
  return options.lake != nullptr ? stored_table(*options.lake, node) : nullptr;
}

std::optional<Columns> stored_columns(const AnalysisOptions& options, const Node& node) {
  const lake::StoredTable* stored = find_stored(options, node);
  return stored != nullptr ? std::optional(connect::with_new_names(source_columns(*stored), node.write.renamed_columns))
                           : std::nullopt;
}

std::optional<Columns> recorded_columns(const project::Project& project, const Node& node) {
  const auto found = project.recorded.sources.find(node.name.key());
  return found != project.recorded.sources.end()
             ? std::optional(connect::with_new_names(found->second, node.write.renamed_columns))
             : std::nullopt;
}

/// The table that the next write adds to. Null where it starts from nothing.
const lake::StoredTable* continued_table(const AnalysisOptions& options, const Node& node, NodeId id) {
  const lake::StoredTable* stored = find_stored(options, node);
  const auto& strategy = node.write.strategy.value;
  const bool refreshed = id < options.full_refresh.size() && options.full_refresh[id];
  if (stored == nullptr || refreshed || !project::keeps_rows(strategy)) return nullptr;
  if (!stored->last) return stored;
  const bool rebuilt = node.write.on_logic_change == project::OnLogicChange::Rebuild &&
                       stored->last->fingerprint.logic != logic_of(node, {}, nullptr).hex();
  return rebuilt || !keeps_layout(node, *stored) ? nullptr : stored;
}

/// The declared columns alone, in their order, as the source gives them. Nothing where it lacks any.
std::optional<Columns> declared_part(const Columns& given, const Node& node, Diagnostics& diagnostics) {
  const project::Contract& contract = *node.write.contract;
  auto others = column_names(given);
  std::erase_if(others, [&](const std::string& name) { return find_column(contract.columns, name) != nullptr; });
  Columns columns;
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const std::string& name = contract.columns[i].name;
    if (const Column* column = find_column(given, name)) {
      columns.push_back(*column);
      continue;
    }
    diagnostics.push_back(error(kMissing, fmt::format("the source of {} has no column `{}`", node.name.str(), name),
                                contract.spans.at(i),
                                did_you_mean(name, others,
                                             others.empty() ? "restore it, or remove it here"
                                                            : "its other columns are " + quoted_list(others))));
  }
  return columns.size() == contract.columns.size() ? std::optional(columns) : std::nullopt;
}

/// Where the source is down and `fallback` is known, its load will try again, and fail alone if it must.
std::optional<Columns> ask(duck::Connection& duck, const project::Project& project, NodeId id,
                           const AnalysisOptions& options, const std::optional<Columns>& fallback,
                           Diagnostics& diagnostics, std::optional<TemporaryDirectory>* shared) {
  const Node& node = project.nodes[id];
  for (int attempt = 1;; ++attempt) {
    try {
      OpenSource source(project, node, continued_table(options, node, id));
      source.request.attempt.number = attempt;
      if (shared != nullptr && source.type.info.capabilities.shares_reads) {
        std::optional<TemporaryDirectory>& folder = *shared;
        source.request.shared = folder ? folder->path() : folder.emplace().path();
      }
      source.request.earlier = stored_columns(options, node).value_or(fallback.value_or(Columns()));
      source.request.report = [&](Diagnostic diagnostic) {
        if (!diagnostic.span.file) diagnostic.span = node.span;
        diagnostics.push_back(std::move(diagnostic));
      };
      Columns columns = source.connector->describe(duck, source.request);
      return node.write.contract ? declared_part(columns, node, diagnostics) : std::move(columns);
    } catch (const connect::TransientFailure& failure) {
      if (fallback && options.lake != nullptr) {
        diagnostics.push_back(warning(
            kSkipped,
            fmt::format("{} is checked with the columns that it is known by: {}", node.name.str(), failure.what()),
            node.span));
        return fallback;
      }
      if (attempt == kAttempts) throw;
      pause_for(kFirstPause * attempt);
    }
  }
}

std::optional<Columns> find_columns(duck::Connection& duck, const project::Project& project, NodeId id,
                                    const AnalysisOptions& options, Diagnostics& diagnostics,
                                    std::optional<TemporaryDirectory>* shared) {
  const Node& node = project.nodes[id];
  source_connector(project, node);
  const auto declared = node.write.contract ? std::optional(node.write.contract->columns) : std::nullopt;
  const auto recorded = recorded_columns(project, node);
  const auto stored = stored_columns(options, node);
  const bool is_selected = options.selected.empty() || options.selected[id];
  // A source that is not loaded is read as it is stored.
  auto known = declared ? declared : stored && (!is_selected || !recorded) ? stored : recorded;
  const bool asks =
      options.outside == Outside::Live || (options.outside == Outside::Recorded && !declared && !recorded);
  if (asks && is_selected) return ask(duck, project, id, options, known, diagnostics, shared);
  if (!known && is_selected) {
    diagnostics.push_back(note(
        kSkipped, fmt::format("{} and the models that read it are not checked without a connection", node.name.str()),
        node.span, "declare its `columns:`, or record them with `headwater pull`"));
  }
  return known;
}

/// How a source differs from what was expected of it.
struct Drift {
  std::vector<std::string> columns;
  std::vector<std::string> changes;
  std::vector<std::string> additions;  ///< which matter only where a model breaks

  void add(const Column& expected, const Column* given) {
    columns.push_back(expected.name);
    changes.push_back(given == nullptr ? fmt::format("`{}` is gone", expected.name)
                                       : fmt::format("`{}` was {} and is now {}", expected.name,
                                                     to_string(expected.type), to_string(given->type)));
  }
};

Drift drift_from_contract(const Node& node, const NodeAnalysis& analysed) {
  const project::Contract& contract = *node.write.contract;
  Drift drift;
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const Column& declared = contract.columns[i];
    const Column* given = analysed.binding ? find_column(analysed.binding->columns, declared.name) : nullptr;
    const auto mode = given != nullptr ? weakest_mode(given->type, declared.type) : CastMode::Strict;
    const bool is_gone = std::ranges::any_of(analysed.diagnostics, [&](const Diagnostic& diagnostic) {
      return diagnostic.code == &kMissing && diagnostic.span.offset == contract.spans[i].offset;
    });
    if (is_gone || !mode || *mode > node.write.cast) drift.add(declared, given);
  }
  return drift;
}

Drift drift_from_earlier(const Columns& earlier, const NodeAnalysis& analysed) {
  Drift drift;
  for (const auto& column : earlier) {
    const Column* given = find_column(analysed.binding->columns, column.name);
    const Column* written = find_column(analysed.table_columns, column.name);
    // Where `on_schema_change: add` keeps a column that is gone, the models see no change.
    if (written == nullptr || written->type != column.type ||
        (analysed.has_errors && (given == nullptr || given->type != column.type))) {
      drift.add(column, given);
    }
  }
  for (const auto& column : analysed.binding->columns) {
    if (find_column(earlier, column.name) == nullptr)
      drift.additions.push_back(fmt::format("`{}` is new", column.name));
  }
  return drift;
}

bool uses_any(const Binding& binding, const std::string& relation, const std::vector<std::string>& columns) {
  const auto is_one = [&](const lineage::Input& input) {
    return iequals(input.relation, relation) && contains_name(columns, input.column);
  };
  return std::ranges::any_of(binding.facts.influences, is_one) ||
         std::ranges::any_of(binding.facts.columns, [&](const lineage::ColumnFacts& column) {
           return std::ranges::any_of(lineage::inputs_of(column.origin), is_one);
         });
}

/// The models downstream of a source that have errors or use a column that it cannot load, and those after them.
std::vector<std::string> broken_models(const project::Project& project, const Analysis& analysis, NodeId source,
                                       const Drift& drift) {
  std::vector<bool> reached(analysis.nodes.size());
  std::vector<bool> broken(analysis.nodes.size());
  reached[source] = true;
  const bool is_stuck = analysis.nodes[source].has_errors;
  std::vector<std::string> names;
  for (const NodeId id : analysis.order) {
    const NodeAnalysis& model = analysis.nodes[id];
    if (std::ranges::none_of(model.inputs, [&](NodeId input) { return reached[input]; })) continue;
    reached[id] = true;
    broken[id] =
        model.has_errors || std::ranges::any_of(model.inputs, [&](NodeId input) { return broken[input]; }) ||
        (is_stuck && model.binding && uses_any(*model.binding, project.nodes[source].name.str(), drift.columns));
    if (broken[id]) names.push_back(project.nodes[id].name.str());
  }
  return names;
}

std::string some_of(std::vector<std::string> names) {
  if (names.size() <= kMostNamed) return join(names, ", ");
  const std::size_t more = names.size() - kMostNamed;
  names.resize(kMostNamed);
  return fmt::format("{} and {} more", join(names, ", "), more);
}

std::optional<Diagnostic> explain(const project::Project& project, const AnalysisOptions& options,
                                  const Analysis& analysis, NodeId id) {
  const Node& node = project.nodes[id];
  const NodeAnalysis& analysed = analysis.nodes[id];
  auto earlier = stored_columns(options, node);
  if (!earlier) earlier = recorded_columns(project, node);
  const Drift drift = node.write.contract           ? drift_from_contract(node, analysed)
                      : earlier && analysed.binding ? drift_from_earlier(*earlier, analysed)
                                                    : Drift();
  if (drift.columns.empty() && drift.additions.empty()) return std::nullopt;
  const auto broken = broken_models(project, analysis, id, drift);
  if (drift.columns.empty() && broken.empty()) return std::nullopt;
  const std::string changed = fmt::format("the source of {} changed: {}", node.name.str(),
                                          join(drift.changes.empty() ? drift.additions : drift.changes, "; "));
  if (!broken.empty()) {
    Diagnostic problem = error(kDrift, fmt::format("{}. That breaks {}", changed, some_of(broken)), node.span,
                               "restore the source, or change what reads it");
    for (const auto& column : earlier&& analysed.binding ? *earlier : Columns()) {
      if (find_column(analysed.binding->columns, column.name) != nullptr) continue;
      if (const auto likely = connect::likely_new_name(column, *earlier, analysed.binding->columns)) {
        problem.notes.push_back(fmt::format("`{}` seems to be called `{}` now", column.name, *likely));
      }
    }
    return problem;
  }
  if (analysed.has_errors) return std::nullopt;
  return warning(kDrift, changed, node.span,
                 "no model breaks; declare the source's `columns:` to keep its shape fixed");
}

/// The models that read a source's column, or of which that cannot be ruled out.
std::vector<std::string> readers_of(const project::Project& project, const Analysis& analysis, NodeId source,
                                    const std::string& column) {
  std::vector<std::string> names;
  const RelationName& name = project.nodes[source].name;
  for (const NodeId id : analysis.order) {
    const NodeAnalysis& model = analysis.nodes[id];
    if (std::ranges::count(model.inputs, source) == 0 || !model.binding) continue;
    if (!is_fully_resolved(model.binding->facts) || uses_any(*model.binding, name.str(), {column}) ||
        uses_any(*model.binding, current_view_name(name).str(), {column})) {
      names.push_back(project.nodes[id].name.str());
    }
  }
  return names;
}

/// The columns that the table keeps although the source no longer gives them, where models would see NULL.
Diagnostics turning_null(const project::Project& project, const AnalysisOptions& options, const Analysis& analysis,
                         NodeId id) {
  const Node& node = project.nodes[id];
  const NodeAnalysis& analysed = analysis.nodes[id];
  if (!analysed.binding || analysed.has_errors || allows_missing_columns(node)) return {};
  const Columns& given = analysed.binding->columns;
  const Columns stored = node.write.contract ? Columns() : stored_columns(options, node).value_or(Columns());
  Diagnostics found;
  for (const auto& column : analysed.table_columns) {
    std::optional<Diagnostic> problem;
    const bool is_gone = find_column(stored, column.name) != nullptr && find_column(given, column.name) == nullptr;
    if (const auto likely = is_gone ? connect::likely_new_name(column, stored, given) : std::nullopt) {
      problem = connect::looks_renamed(column.name, *likely, "the source of " + node.name.str());
    }
    for (const auto& said : analysed.diagnostics) {
      if (connect::says_renamed(said, column.name)) problem = said;
    }
    const auto readers =
        problem || is_gone ? readers_of(project, analysis, id, column.name) : std::vector<std::string>();
    if (problem && !readers.empty()) {
      problem->severity = Severity::Error;
      problem->message += fmt::format(". It would be NULL in the new rows of {}", some_of(readers));
    } else if (!readers.empty()) {
      problem = warning(kDrift,
                        fmt::format("the source of {} no longer gives `{}`, so it is NULL in the new rows of {}",
                                    node.name.str(), column.name, some_of(readers)),
                        {}, "add `allow_missing_columns: true` if that is expected");
    }
    if (!problem || (!is_gone && readers.empty())) continue;
    problem->span = node.span;
    found.push_back(std::move(*problem));
  }
  return found;
}

/// Whether a source's columns were taken from schemas.yml, and not asked for.
bool rests_on_recorded(const project::Project& project, const AnalysisOptions& options, NodeId id) {
  const Node& node = project.nodes[id];
  const bool is_selected = options.selected.empty() || options.selected[id];
  return node.kind() == "source" && !node.write.contract && project.recorded.sources.contains(node.name.key()) &&
         (is_selected ? options.outside != Outside::Live : find_stored(options, node) == nullptr);
}

/// Whether other columns could mend it: a name that is missing, a type that does not fit, or another shape.
bool concerns_columns(const Diagnostic& diagnostic) {
  const std::string_view code = diagnostic.code->id;
  return diagnostic.severity == Severity::Error &&
         (code.starts_with("HW03") || contains_name({"HW0101", "HW0105", "HW0113", "HW0115"}, code));
}

}  // namespace

void blame_recorded_schemas(const project::Project& project, const AnalysisOptions& options, Analysis& analysis) {
  if (!project.recorded.target) return;
  // For each node, a relation upstream whose columns are only recorded.
  std::vector<std::string> recorded(project.nodes.size());
  for (const NodeId id : analysis.order) {
    const Node& node = project.nodes[id];
    for (const NodeId input : analysis.nodes[id].inputs) {
      if (recorded[id].empty()) recorded[id] = recorded[input];
    }
    const bool is_recorded_table = options.lake == nullptr && project.recorded.tables.contains(node.name.key());
    if (is_recorded_table || rests_on_recorded(project, options, id)) recorded[id] = node.name.str();
    for (Diagnostic& diagnostic : analysis.nodes[id].diagnostics) {
      std::string owner = recorded[id];
      for (const auto& sink : node.sinks) {
        const std::string key = project::recorded_key(sink);
        if (options.outside != Outside::Live && project.recorded.sinks.contains(key) &&
            diagnostic.message.find(key) != std::string::npos)
          owner = key;
      }
      if (owner.empty() || !concerns_columns(diagnostic)) continue;
      diagnostic.notes.push_back(fmt::format("the columns of {} come from schemas.yml; if they have changed, run `{}`",
                                             owner, project::pull_command(project)));
    }
  }
}

bool fails_outside(const project::Project& project, const Analysis& analysis, NodeId id) {
  const Node& node = project.nodes[id];
  if (node.kind() != "source" || node.malformed || !analysis.nodes[id].has_errors) return false;
  try {
    source_connector(project, node);
    return true;
  } catch (const Failure&) {
    return false;
  }
}

std::optional<Columns> describe_source(duck::Connection& duck, const project::Project& project, NodeId source,
                                       const AnalysisOptions& options, Diagnostics& diagnostics,
                                       std::optional<TemporaryDirectory>* shared) {
  try {
    return find_columns(duck, project, source, options, diagnostics, shared);
  } catch (const std::exception& problem) {
    throw_if_interrupted();
    diagnostics.push_back(to_diagnostic(problem, project.nodes[source].span));
    return std::nullopt;
  }
}

void explain_drift(const project::Project& project, const AnalysisOptions& options, Analysis& analysis) {
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (!std::holds_alternative<project::Source>(project.nodes[id].body)) continue;
    Diagnostics found = turning_null(project, options, analysis, id);
    if (auto drift = explain(project, options, analysis, id)) found.push_back(std::move(*drift));
    NodeAnalysis& analysed = analysis.nodes[id];
    // What is now an error need not be a warning too.
    const auto is_repeated = [&](const Diagnostic& said) {
      return std::ranges::any_of(
          found, [&](const Diagnostic& d) { return d.code == said.code && d.message.starts_with(said.message); });
    };
    std::erase_if(analysed.diagnostics, is_repeated);
    if (!found.empty()) std::erase_if(analysis.diagnostics, is_repeated);
    analysed.has_errors = analysed.has_errors || has_errors(found);
    append(analysed.diagnostics, found);
    append(analysis.diagnostics, found);
  }
}

}  // namespace hw::analysis
