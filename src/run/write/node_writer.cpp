#include "run/write/node_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/compile/script_rules.hpp"
#include "analysis/writes/evolution.hpp"
#include "analysis/writes/shape.hpp"
#include "analysis/writes/view_logic.hpp"
#include "base/interrupt.hpp"
#include "base/overloaded.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "connect/seed.hpp"
#include "duck/convert.hpp"
#include "lake/late_rows.hpp"
#include "lake/layout.hpp"
#include "lake/log_positions.hpp"
#include "lake/recompute.hpp"
#include "lake/table.hpp"
#include "run/deferral.hpp"
#include "run/sinks/delivery.hpp"
#include "run/write/data_tests.hpp"
#include "run/write/hooks.hpp"
#include "run/write/model_sql.hpp"
#include "run/write/row_count.hpp"
#include "run/write/stored_rows.hpp"

namespace hw::run {
namespace {

namespace strategy = project::strategy;
using duck::sql;

const Code kInput{"HW0421", "an input is missing or out of date",
                  "A run builds only what is selected, and reads everything else as it is stored. `+NAME` selects a "
                  "model with all that it reads, and `--defer TARGET` reads the rest from another lake."};

const Code kKeptRows{"HW1602", "a restated table keeps rows that its query no longer gives",
                     "Their key was deleted upstream, or the source has trimmed its old rows, and nothing tells which. "
                     "`restate` repairs every other row, and discards these only with `--yes`."};

std::vector<std::string> provided_columns(const analysis::NodeAnalysis& analysed) {
  std::vector<std::string> names;
  for (const auto& assignment : analysed.assignments) names.push_back(assignment.to.name);
  return names;
}

}  // namespace

void NodeWriter::use_timezone(const std::string& timezone) {
  if (timezone == (timezone_.empty() ? context_.project.settings.timezone : timezone_)) return;
  lake_.connection().execute(sql("SET SESSION TimeZone = {}", duck::Literal{timezone}));
  timezone_ = timezone;
}

const std::vector<const analysis::Test*>& NodeWriter::gates_of(NodeId id) {
  if (indexed_ != context_.analysis) {
    indexed_ = context_.analysis;
    gates_.assign(indexed_->nodes.size(), {});
    for (const auto& test : indexed_->tests) {
      if (test.gates) gates_[test.node].push_back(&test);
    }
  }
  return gates_[id];
}

bool NodeWriter::has_tests_to_run(NodeId id) {
  return std::ranges::any_of(gates_of(id), [&](const analysis::Test* test) {
    const auto fingerprint = test_fingerprint(context_, *test);
    return !fingerprint || !context_.journal.has_passed(test_key(context_.node(id), test->name), fingerprint->hex());
  });
}

void NodeWriter::test(const analysis::Test& test, StepResult& result, std::optional<std::int64_t> rows_before) {
  if (context_.options.skipped_tests.contains(test.name)) return;
  if (test.is_open) return result.tests.push_back({test.name, "skipped"});
  if (const auto unbuilt = unbuilt_input(context_, test)) {
    const std::string name = context_.node(*unbuilt).name.str();
    result.tests.push_back({test.name, "skipped"});
    result.diagnostics.push_back({&kInput, test.gates ? test.severity : Severity::Warning,
                                  fmt::format("test {} reads {}, which has not been built", test.name, name), test.span,
                                  fmt::format("build {} too", name)});
    return;
  }
  const std::string key = test_key(context_.node(test.node), test.name);
  const auto fingerprint = test_fingerprint(context_, test);
  if (fingerprint && !context_.options.force && context_.journal.has_passed(key, fingerprint->hex())) {
    result.tests.push_back({test.name, "passed"});
    return;
  }
  use_timezone(context_.project.settings.timezone);
  TestOutcome outcome = run_data_test(*context_.analysis, test, lake_.connection(), rows_before);
  result.tests.push_back(std::move(outcome.result));
  if (outcome.diagnostic) result.diagnostics.push_back(std::move(*outcome.diagnostic));
  if (!outcome.diagnostic && fingerprint) context_.journal.add_passed_test(key, fingerprint->hex());
}

/// An input that this run leaves alone may have other columns than the project now gives it. The model is then
/// written only if it still gets the columns that were checked.
void NodeWriter::check_inputs(NodeId id) {
  const project::Node& node = context_.node(id);
  const analysis::NodeAnalysis& analysed = context_.analysed(id);
  const std::string help = fmt::format("select it too, as in `headwater run +{}`", shell_word(node.name.str()));
  std::optional<std::string> outdated;
  for (const NodeId input : analysed.inputs) {
    const lake::StoredTable* stored = context_.readable(input);
    const std::string name = context_.node(input).name.str();
    if (stored == nullptr)
      throw Failure(kInput, fmt::format("{} reads {}, which has not been built", node.name.str(), name), {}, help);
    if (!same_shape(stored->columns, context_.analysed(input).columns)) outdated = name;
  }
  if (!outdated || !std::holds_alternative<project::SqlModel>(node.body) || analysed.depends_on_data ||
      !analysed.binding || context_.traits(id).runs_statements) {
    return;
  }
  Diagnostic problem = error(kInput,
                             fmt::format("{} reads {}, whose stored columns are not those that the project gives it",
                                         node.name.str(), *outdated),
                             {}, help);
  try {
    const RunnableSql script = runnable(context_.analysis->compiler->compile(node, analysis::analysis_variables(node)));
    set_up(lake_.connection(), script);
    const bool is_as_checked = same_shape(lake_.connection().describe(script.query), analysed.binding->columns);
    clean_up(lake_.connection(), script);
    if (is_as_checked) return;
  } catch (const duck::QueryFailure& failure) {
    problem.notes.emplace_back(failure.what());
  }
  throw Failure(std::move(problem));
}

Columns NodeWriter::discover_columns(NodeId id) {
  const project::Node& node = context_.node(id);
  check_inputs(id);
  context_.journal.begin();
  use_timezone(context_.project.settings.timezone);
  const RunnableSql script = runnable(context_.analysis->compiler->compile(node, analysis::analysis_variables(node)));
  set_up(lake_.connection(), script);
  lake::StagedRows shape(lake_.connection(), sql("SELECT * FROM ({}\n) LIMIT 0", script.query));
  Columns columns = lake_.connection().describe(sql("FROM {}", shape.table()));
  shape.drop();
  clean_up(lake_.connection(), script);
  return columns;
}

void NodeWriter::rename(NodeId id) {
  const project::Node& node = context_.node(id);
  const lake::StoredTable* old = analysis::stored_table(context_.journal.state(), node);
  if (old == nullptr || old->name == node.name) return;
  lake::WriteRecord write = context_.journal.draft(old->name, "rename", context_.time);
  write.name = node.name;
  write.renamed_from = old->name;
  if (old->is_view) write.fingerprint = {};
  lake::rename_table(lake_, *old, node.name);
  context_.journal.add(write);
}

lake::Destination NodeWriter::destination(NodeId id) const {
  const RelationName& name = context_.node(id).name;
  const Columns& columns = context_.analysed(id).table_columns;
  if (const lake::StoredTable* continued = context_.continued(id)) return {name, columns, lake::Onto{*continued}};
  return {name, columns, lake::Afresh{context_.journal.state().find(name)}};
}

lake::Content NodeWriter::content_of(const Step& step, const lake::Query& query) {
  if (!step.extracted || !step.extracted->files) return query;
  if (!is_restricted(context_, step.node)) return lake::Files{*step.extracted->files, query.rows};
  unused_files_.add(*step.extracted->files);
  return query;
}

lake::Query NodeWriter::query_of(NodeId id, const RunnableSql& script) const {
  const analysis::NodeAnalysis& analysed = context_.analysed(id);
  const bool reads_view =
      std::ranges::any_of(analysed.inputs, [&](NodeId input) { return context_.readable(input)->is_view; });
  return {admitted(context_, id, script.query), provided_columns(analysed), !reads_view && !script.mentions("collate")};
}

std::optional<duck::Sql> NodeWriter::loaded_rows(const Step& step, std::optional<connect::Scan>& seed) {
  const project::Node& node = context_.node(step.node);
  if (step.extracted && step.extracted->files) return step.extracted->rows;
  if (node.kind() == "seed") seed = connect::scan_seed(lake_.connection(), context_.project, node);
  if (!step.extracted && !seed) return std::nullopt;
  return duck::convert_query(seed ? seed->rows : *step.extracted->rows, context_.analysed(step.node).assignments);
}

lake::WriteOutcome NodeWriter::with_rows(const Step& step, const WriteRows& write) {
  const NodeId id = step.node;
  std::optional<connect::Scan> seed;
  const auto loaded = loaded_rows(step, seed);
  const RunnableSql script = loaded ? RunnableSql{.query = *loaded} : model_sql(context_, id);
  set_up(lake_.connection(), script);
  lake::Query query = query_of(id, script);
  query.origin = {context_.node(id).kind() != "model", step.extracted ? step.extracted->source_rows : std::nullopt};
  if (step.extracted && step.extracted->may_be_collated) query.is_uncollated = false;
  if (is_restricted(context_, id)) query.origin.source_rows.reset();  // those that are kept out are not late
  const lake::WriteOutcome outcome = write(query);
  clean_up(lake_.connection(), script);
  if (seed && seed->confirm) seed->confirm();
  return outcome;
}

lake::WriteOutcome NodeWriter::write_view(NodeId id, const Assessment& assessment) {
  const lake::StoredTable* stored = context_.journal.state().find(context_.node(id).name);
  if (stored != nullptr && stored->last && !stored->changed_outside && !context_.options.force &&
      !context_.options.full_refresh[id] && stored->last->fingerprint.logic == assessment.fingerprint.logic &&
      stored->last->fingerprint.options == assessment.fingerprint.options) {
    return {};
  }
  return lake::replace_view(lake_, context_.node(id).name, stored, view_sql(context_, id, lake_.connection()));
}

void NodeWriter::write_incremental(const Step& step, const Assessment& assessment, StepResult& result) {
  lake::Rewritten written;
  std::optional<std::string> why_in_full;
  if (const auto* slice = std::get_if<ComputedSlice>(step.sliced.get())) {
    written.edited =
        lake::edit_table(lake_, *context_.journal.state().find(context_.node(step.node).name), slice->edit);
  } else {
    why_in_full = std::get<lake::Untold>(*step.sliced).reason;
    with_rows(step, [&](const lake::Query& query) {
      return (written = lake::write_in_full(lake_, destination(step.node), query)).edited.outcome;
    });
  }
  written.edited.outcome.is_in_place = !written.is_replaced;
  record(step, assessment, written.edited.outcome, std::nullopt, result);
  result.maintenance = {why_in_full, written.edited.removed, *written.edited.outcome.written};
}

void NodeWriter::write_logged(const Step& step, Assessment assessment, StepResult& result) {
  const NodeId id = step.node;
  const lake::Destination to = destination(id);
  lake::WriteOutcome outcome;
  if (const auto* edit = std::get_if<lake::Edit>(&step.logged->rows)) {
    outcome = lake::change_table(lake_, {to.name, to.columns, lake::Onto{*context_.journal.state().find(to.name)}}, {},
                                 [&] { return lake::apply_edit(lake_, to.name, to.columns, *edit); });
    outcome.is_in_place = true;
  } else {
    const lake::Rewritten written = lake::write_in_full(
        lake_, to, {admitted(context_, id, std::get<duck::Sql>(step.logged->rows)), column_names(to.columns), true});
    outcome = written.edited.outcome;
    outcome.is_in_place = !written.is_replaced;
  }
  assessment.fingerprint.inputs[lake::kLogMark] = step.logged->mark;
  record(step, assessment, outcome, std::nullopt, result);
}

lake::WriteOutcome NodeWriter::restate(const Step& step, StepResult& result) {
  const project::Node& node = context_.node(step.node);
  const bool discards = context_.options.restatement->discards;
  return with_rows(step, [&](const lake::Query& query) {
    const auto [outcome, only_copies] =
        lake::restate_rows(lake_, destination(step.node), node.write.strategy.value, query, discards);
    if (only_copies > 0) {
      result.diagnostics.push_back(warning(
          kKeptRows,
          fmt::format("{} keeps {} that its query no longer gives", node.name.str(), count_of(only_copies, "row")),
          node.write.strategy.span,
          fmt::format("they may be the only copy; to discard them: headwater restate {} --yes",
                      shell_word(node.name.str()))));
    }
    return outcome;
  });
}

lake::WriteOutcome NodeWriter::write_manual(NodeId id) {
  const project::Node& node = context_.node(id);
  if (context_.continued(id) == nullptr) {
    if (const auto* stored = context_.journal.state().find(node.name)) lake::drop_table(lake_, *stored);
    if (!analysis::creates_table(context_.analysis->compiler->compile(node), node.name)) {
      lake::create_table(lake_, node.name, context_.analysed(id).table_columns, {});
    }
  }
  const RunnableSql script = manual_sql(context_, id, lake_);
  set_up(lake_.connection(), script);
  clean_up(lake_.connection(), script);

  Diagnostics problems;
  analysis::check_manual_columns(node, lake::describe_table(lake_, node.name), problems);
  if (!problems.empty()) throw Failure(problems.front());
  // The script's own CREATE TABLE need not say NOT NULL where `@schema` does.
  Assignments guarded;
  for (const auto& column : node.write.contract->columns)
    guarded.push_back({{column.name, context_.analysed(id).table_columns[guarded.size()].type}, column});
  const auto rows = lake_.connection().query(sql("SELECT count(*), count(COLUMNS(*)) FROM ({})",
                                                 duck::convert_query(sql("FROM {}", lake_.table(node.name)), guarded)));
  return {rows.rows[0].integer(0), rows.rows[0].integer(0)};
}

void NodeWriter::record(const Step& step, const Assessment& assessment, const lake::WriteOutcome& written,
                        const std::optional<lake::Window>& window, StepResult& result) {
  const NodeId id = step.node;
  const lake::WriteOutcome outcome = after_hooks(context_, lake_, id, written);
  const project::Node& node = context_.node(id);
  const bool continues = context_.continued(id) != nullptr;
  lake::WriteRecord write =
      context_.journal.draft(node.name, continues || outcome.is_in_place ? "update" : "replace", context_.time);
  write.strategy = project::to_string(context_.strategy(id));
  write.layout = project::describe(context_.strategy(id)).layout;
  const bool is_manual = context_.traits(id).runs_statements;
  write.columns = is_manual ? lake::describe_table(lake_, node.name) : context_.analysed(id).table_columns;
  if (!continues)
    write.founding_columns = write.layout.empty() ? std::vector<std::string>() : column_names(write.columns);
  std::erase_if(write.founding_columns,
                [&](const std::string& name) { return find_column(write.columns, name) == nullptr; });
  write.rows_written = outcome.written;
  write.rows_total = outcome.total;
  write.window = window;
  write.fingerprint = assessment.fingerprint;
  if (outcome.left_out) {
    lake::record_left_out(*outcome.left_out, write);
    result.diagnostics.push_back(lake::late_rows_warning(node, *context_.continued(id), *outcome.left_out));
  }
  if (outcome.changed || write.versions.rows.empty()) write.versions = versions_after(context_, id, assessment);
  analysis::record_view_logic(context_.analysed(id).view_logic, write.versions);
  write.inputs.clear();
  for (const NodeId input : context_.analysed(id).inputs) {
    const lake::StoredTable& table = *context_.readable(input);
    if (context_.is_deferred(input)) {
      write.inputs.push_back({context_.deferral->target(), table.name.str(), context_.deferral->snapshot()});
    } else if (const auto* slice = std::get_if<ComputedSlice>(step.sliced.get())) {
      write.inputs.push_back({lake_.target(), table.name.str(), slice->snapshot});
    } else {
      write.inputs.push_back(
          {lake_.target(), table.name.str(), table.last ? table.last->snapshot : lake_.base_snapshot()});
    }
  }
  if (step.extracted && step.extracted->record) step.extracted->record(lake_, write);
  context_.journal.add(write);
  if (context_.traits(id).is_view()) context_.view_versions[id] = write.versions;
  if (outcome.written) result.rows = result.rows.value_or(0) + *outcome.written;
}

void NodeWriter::write_windows(const Step& step, const strategy::Windowed& windowed, const Assessment& assessment,
                               StepResult& result) {
  const NodeId id = step.node;
  duck::Connection& connection = lake_.connection();
  use_timezone(windowed.timezone);
  if (step.windows.empty())
    return record(step, assessment, lake::shape_table(lake_, destination(id), windowed), std::nullopt, result);
  std::optional<connect::Scan> seed;
  const auto loaded = loaded_rows(step, seed);
  std::vector<Spans> statements;
  if (loaded) {
    for (const auto& span : joined_windows(step.windows)) statements.push_back({span});
  } else {
    statements = window_statements(context_, id, step.windows, connection);
  }
  for (const Spans& run : statements) {
    const lake::Window whole{run.front().start, run.back().end};
    const RunnableSql script = loaded ? RunnableSql{.query = within(context_, id, *loaded, whole, connection)}
                                      : windowed_sql(context_, id, run, connection);
    set_up(connection, script);
    const auto outcome =
        lake::write_rows(lake_, destination(id), windowed, whole, content_of(step, query_of(id, script)));
    clean_up(connection, script);
    record(step, assessment, outcome, whole, result);
  }
  if (seed && seed->confirm) seed->confirm();
}

void NodeWriter::write(const Step& step, StepResult& result) {
  const NodeId id = step.node;
  const project::Node& node = context_.node(id);
  context_.journal.need_schema(node.name.schema);
  use_timezone(context_.project.settings.timezone);
  check_inputs(id);
  const bool has_own_name = context_.journal.state().find(node.name) != nullptr;
  rename(id);
  const Assessment assessment = assess(context_, id, step.source);
  // A new name is no reason to append the same rows again.
  if (!has_own_name && assessment.reasons.empty() && step.windows.empty()) return;
  rename_erasures(context_, lake_, id);
  rename_stored_columns(context_, lake_, id);
  if (step.extracted && step.extracted->superseded)
    remove_stored_rows(context_, lake_, id, *step.extracted->superseded);
  const project::Statements& statements = context_.rendered(id).statements;
  run_hooks(context_, lake_.connection(), statements.before, &node);
  const auto keep_record = [&](const lake::WriteOutcome& outcome) {
    record(step, assessment, outcome, std::nullopt, result);
  };
  const auto write_rows = [&](const WriteRows& write) { keep_record(with_rows(step, write)); };
  if (context_.restates_rows(id)) return keep_record(restate(step, result));
  const lake::Destination to = destination(id);
  const auto apply_rows = [&] {
    write_rows([&](const lake::Query& query) { return lake::apply_rows(lake_, to, query, statements.apply); });
  };
  std::visit(
      Overloaded{[&](const strategy::Table&) {
                   write_rows([&](const lake::Query& query) {
                     return lake::replace_table(lake_, to.name, to.columns, context_.journal.state().find(to.name),
                                                content_of(step, query));
                   });
                 },
                 [&](const strategy::Incremental&) { write_incremental(step, assessment, result); },
                 [&](const strategy::Changes&) { write_logged(step, assessment, result); },
                 [&](const strategy::Continuous&) { throw std::logic_error("a continuous model has no table"); },
                 [&](const strategy::View&) { keep_record(write_view(id, assessment)); },
                 [&](const strategy::Append& append) {
                   write_rows([&](const lake::Query& query) {
                     return assessment.may_repeat_last_write ? lake::append_unless_stored(lake_, to, query)
                                                             : lake::write_rows(lake_, to, append, query);
                   });
                 },
                 [&](const strategy::Merge& merge) {
                   write_rows([&](const lake::Query& query) { return lake::write_rows(lake_, to, merge, query); });
                 },
                 [&](const strategy::Scd2& scd2) {
                   write_rows([&](const lake::Query& query) {
                     return lake::write_rows(lake_, to, scd2, query, context_.time);
                   });
                 },
                 [&](const strategy::Applied&) { apply_rows(); }, [&](const strategy::Snapshot&) { apply_rows(); },
                 [&](const strategy::Manual&) { keep_record(write_manual(id)); },
                 [&](const strategy::Windowed& windowed) { write_windows(step, windowed, assessment, result); },
                 [&](const strategy::Dynamic& dynamic) {
                   write_rows([&](const lake::Query& query) {
                     return lake::write_rows(lake_, to, dynamic, content_of(step, query));
                   });
                 }},
      context_.strategy(id));
}

StepResult NodeWriter::apply(const Step& step) {
  const Stopwatch clock;
  const project::Node& node = context_.node(step.node);
  StepResult result;
  try {
    context_.journal.begin();
    const lake::StoredTable* committed = context_.journal.committed(node.name);
    const auto before = committed != nullptr ? committed->last : std::nullopt;
    const auto rows_before = step.writes ? count_rows(context_, lake_, step.node) : step.rows_before;
    if (step.writes) {
      write(step, result);
      if (auto emptied = warn_if_emptied(context_, lake_, step.node, rows_before))
        result.diagnostics.push_back(std::move(*emptied));
    }
    for (const analysis::Test* gate : gates_of(step.node)) {
      if (!step.logged) test(*gate, result, rows_before);
    }
    if (!step.logged && !has_errors(result.diagnostics) && !node.sinks.empty() &&
        context_.project.settings.target.sinks) {
      owe_deliveries(lake_, node, *context_.journal.state().find(node.name)->last, before ? &*before : nullptr);
    }
  } catch (const std::exception& failure) {
    throw_if_interrupted();
    Diagnostic diagnostic = to_diagnostic(failure, node.span);
    if (dynamic_cast<const duck::QueryFailure*>(&failure) != nullptr)
      diagnostic.message = node.name.str() + ": " + diagnostic.message;
    result.diagnostics.push_back(std::move(diagnostic));
  }
  result.seconds = clock.seconds();
  return result;
}

}  // namespace hw::run
