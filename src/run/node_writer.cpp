#include "run/node_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/compile/script_rules.hpp"
#include "analysis/writes/evolution.hpp"
#include "analysis/writes/shape.hpp"
#include "base/interrupt.hpp"
#include "connect/seed.hpp"
#include "duck/convert.hpp"
#include "lake/layout.hpp"
#include "lake/table.hpp"
#include "run/data_tests.hpp"
#include "run/deferral.hpp"
#include "run/delivery.hpp"
#include "run/model_sql.hpp"

namespace hw::run {
namespace {

namespace strategy = project::strategy;
using duck::sql;

const Code kInput{"HW0421", "an input is missing or out of date",
                  "A run builds only what is selected, and reads everything else as it is stored. `+NAME` selects a "
                  "model with all that it reads, and `--defer TARGET` reads the rest from another lake."};

std::vector<std::string> provided_columns(const analysis::NodeAnalysis& analysed) {
  std::vector<std::string> names;
  for (const auto& assignment : analysed.assignments) names.push_back(assignment.to.name);
  return names;
}

/// Splits windows into runs of adjacent ones, each at most `limit` long.
std::vector<std::vector<lake::Window>> adjacent_runs(const std::vector<lake::NamedWindow>& windows, std::size_t limit) {
  std::vector<std::vector<lake::Window>> runs;
  for (const auto& [window, label] : windows) {
    if (runs.empty() || runs.back().back().end != window.start || runs.back().size() == limit) runs.emplace_back();
    runs.back().push_back(window);
  }
  return runs;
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

void NodeWriter::test(const analysis::Test& test, StepResult& result) {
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
  TestOutcome outcome = run_data_test(*context_.analysis, test, lake_.connection());
  result.tests.push_back(std::move(outcome.result));
  if (outcome.diagnostic) result.diagnostics.push_back(std::move(*outcome.diagnostic));
  if (!outcome.diagnostic && fingerprint) context_.journal.add_passed_test(key, fingerprint->hex());
}

/// An input that this run leaves alone may have other columns than the project now gives it. The model is then
/// written only if it still gets the columns that were checked.
void NodeWriter::check_inputs(NodeId id) {
  const project::Node& node = context_.node(id);
  const analysis::NodeAnalysis& analysed = context_.analysed(id);
  const std::string help = fmt::format("select it too, as in `headwater run +{}`", node.name.str());
  std::optional<std::string> outdated;
  for (const NodeId input : analysed.inputs) {
    const lake::StoredTable* stored = context_.readable(input);
    const std::string name = context_.node(input).name.str();
    if (stored == nullptr)
      throw Failure(kInput, fmt::format("{} reads {}, which has not been built", node.name.str(), name), {}, help);
    if (!same_shape(stored->columns, context_.analysed(input).columns)) outdated = name;
  }
  if (!outdated || !std::holds_alternative<project::SqlModel>(node.body) || analysed.depends_on_data ||
      context_.strategy_as<strategy::Manual>(id) != nullptr) {
    return;
  }
  Diagnostic problem = error(kInput,
                             fmt::format("{} reads {}, whose stored columns are not those that the project gives it",
                                         node.name.str(), *outdated),
                             {}, help);
  try {
    const RunnableSql script =
        runnable(context_.analysis->compiler->compile(node.span.file, analysis::analysis_variables(node)));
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
  const RunnableSql script =
      runnable(context_.analysis->compiler->compile(node.span.file, analysis::analysis_variables(node)));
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

lake::WriteOutcome NodeWriter::write_query(NodeId id, const RunnableSql& script,
                                           const std::optional<lake::Window>& window,
                                           const std::optional<std::vector<std::string>>& files) {
  const analysis::NodeAnalysis& analysed = context_.analysed(id);
  const bool reads_view =
      std::ranges::any_of(analysed.inputs, [&](NodeId input) { return context_.readable(input)->is_view; });
  set_up(lake_.connection(), script);
  const auto outcome =
      lake::write_rows(lake_, {context_.node(id).name, context_.strategy(id), analysed.table_columns, script.query,
                               provided_columns(analysed), context_.journal.state().find(context_.node(id).name),
                               context_.continued(id) != nullptr, window, context_.time,
                               !reads_view && !script.mentions("collate"), files});
  clean_up(lake_.connection(), script);
  return outcome;
}

lake::WriteOutcome NodeWriter::write_view(NodeId id, const Assessment& assessment) {
  const lake::StoredTable* stored = context_.journal.state().find(context_.node(id).name);
  if (stored != nullptr && stored->last && !stored->changed_outside && !context_.options.force &&
      !context_.options.full_refresh[id] && stored->last->fingerprint.logic == assessment.fingerprint.logic &&
      stored->last->fingerprint.options == assessment.fingerprint.options) {
    return {};
  }
  return write_query(id, {.query = view_sql(context_, id, lake_.connection())}, std::nullopt);
}

lake::WriteOutcome NodeWriter::write_manual(NodeId id) {
  const project::Node& node = context_.node(id);
  if (context_.continued(id) == nullptr) {
    if (const auto* stored = context_.journal.state().find(node.name)) lake::drop_table(lake_, *stored);
    if (!analysis::creates_table(context_.analysis->compiler->compile(node.span.file), node.name)) {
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

void NodeWriter::record(const Step& step, const Assessment& assessment, const lake::WriteOutcome& outcome,
                        const std::optional<lake::Window>& window, StepResult& result) {
  const NodeId id = step.node;
  const project::Node& node = context_.node(id);
  const bool continues = context_.continued(id) != nullptr;
  lake::WriteRecord write = context_.journal.draft(node.name, continues ? "update" : "replace", context_.time);
  write.strategy = project::to_string(context_.strategy(id));
  write.layout = lake::layout_of(context_.strategy(id));
  const bool is_manual = context_.strategy_as<strategy::Manual>(id) != nullptr;
  write.columns = is_manual ? lake::describe_table(lake_, node.name) : context_.analysed(id).table_columns;
  if (!continues)
    write.founding_columns = write.layout.empty() ? std::vector<std::string>() : column_names(write.columns);
  std::erase_if(write.founding_columns,
                [&](const std::string& name) { return find_column(write.columns, name) == nullptr; });
  write.rows_written = outcome.written;
  write.rows_total = outcome.total;
  write.window = window;
  write.fingerprint = assessment.fingerprint;
  if (outcome.changed || write.versions.rows.empty()) write.versions = versions_after(context_, id, assessment);
  write.inputs.clear();
  for (const NodeId input : context_.analysed(id).inputs) {
    const lake::StoredTable& table = *context_.readable(input);
    if (context_.is_deferred(input)) {
      write.inputs.push_back({context_.deferral->target(), table.name.str(), context_.deferral->snapshot()});
    } else {
      write.inputs.push_back(
          {lake_.target(), table.name.str(), table.last ? table.last->snapshot : lake_.base_snapshot()});
    }
  }
  if (step.extracted && step.extracted->record) step.extracted->record(lake_, write);
  context_.journal.add(write);
  if (context_.strategy_as<strategy::View>(id) != nullptr) context_.view_versions[id] = write.versions;
  if (outcome.written) result.rows = result.rows.value_or(0) + *outcome.written;
}

void NodeWriter::write_windows(const Step& step, const Assessment& assessment, StepResult& result) {
  const NodeId id = step.node;
  duck::Connection& connection = lake_.connection();
  use_timezone(context_.strategy_as<strategy::Windowed>(id)->timezone);
  if (step.windows.empty()) return record(step, assessment, write_query(id, {}, std::nullopt), std::nullopt, result);
  for (const auto& run : adjacent_runs(step.windows, step.extracted ? SIZE_MAX : windows_per_statement(context_, id))) {
    const lake::Window whole{run.front().start, run.back().end};
    RunnableSql script;
    const auto files = step.extracted ? step.extracted->files : std::nullopt;
    if (files) {
      script.query = *step.extracted->rows;
    } else if (step.extracted) {
      script.query = within(context_, id, duck::convert_query(*step.extracted->rows, context_.analysed(id).assignments),
                            whole, connection);
    } else {
      script = windowed_sql(context_, id, run, connection);
    }
    record(step, assessment, write_query(id, script, whole, files), whole, result);
  }
}

void NodeWriter::write(const Step& step, StepResult& result) {
  const NodeId id = step.node;
  const project::Node& node = context_.node(id);
  context_.journal.need_schema(node.name.schema);
  use_timezone(context_.project.settings.timezone);
  check_inputs(id);
  const bool has_own_name = context_.journal.state().find(node.name) != nullptr;
  rename(id);
  const Assessment assessment = assess(context_, id, step.loaded);
  // A new name is no reason to append the same rows again.
  if (!has_own_name && assessment.reasons.empty() && step.windows.empty()) return;
  if (context_.strategy_as<strategy::Windowed>(id) != nullptr && node.kind() != "seed")
    return write_windows(step, assessment, result);

  const auto write_loaded = [&](const duck::Sql& rows) {
    return write_query(id, {.query = duck::convert_query(rows, context_.analysed(id).assignments)}, std::nullopt);
  };
  lake::WriteOutcome outcome;
  if (step.extracted && step.extracted->files) {
    outcome = write_query(id, {.query = *step.extracted->rows}, std::nullopt, step.extracted->files);
  } else if (step.extracted) {
    outcome = write_loaded(*step.extracted->rows);
  } else if (node.kind() == "seed") {
    const connect::Scan scan = connect::scan_seed(lake_.connection(), context_.project, node);
    outcome = write_loaded(scan.rows);
    if (scan.confirm) scan.confirm();
  } else if (context_.strategy_as<strategy::View>(id) != nullptr) {
    outcome = write_view(id, assessment);
  } else if (context_.strategy_as<strategy::Manual>(id) != nullptr) {
    outcome = write_manual(id);
  } else {
    outcome = write_query(id, model_sql(context_, id), std::nullopt);
  }
  record(step, assessment, outcome, std::nullopt, result);
}

StepResult NodeWriter::apply(const Step& step) {
  const Stopwatch clock;
  const project::Node& node = context_.node(step.node);
  StepResult result;
  try {
    context_.journal.begin();
    const lake::StoredTable* committed = context_.journal.committed(node.name);
    const auto before = committed != nullptr ? committed->last : std::nullopt;
    if (step.writes) write(step, result);
    for (const analysis::Test* gate : gates_of(step.node)) test(*gate, result);
    if (!has_errors(result.diagnostics) && !node.sinks.empty() && context_.project.settings.target.sinks) {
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
