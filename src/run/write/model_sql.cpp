#include "run/write/model_sql.hpp"

#include <algorithm>
#include <utility>

#include "analysis/compile/file_reads.hpp"
#include "analysis/compile/script_rules.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "duck/lexer.hpp"
#include "lake/windows.hpp"
#include "run/deferral.hpp"
#include "run/write/window_proof.hpp"

namespace hw::run {
namespace {

using duck::Sql;
using duck::sql;

/// DuckDB plans each branch of a UNION apart, and holds them all.
constexpr std::size_t kMostBranches = 64;
/// So few cost less to compute one by one than the proof that they need not be.
constexpr std::size_t kFewWindows = 8;

analysis::Script compile(const Context& context, NodeId id, const project::Variables& window = {}) {
  return context.analysis->compiler->compile(context.node(id), window);
}

bool same_text(const std::vector<analysis::MappedSql>& a, const std::vector<analysis::MappedSql>& b) {
  return std::ranges::equal(a, b, {}, &analysis::MappedSql::text, &analysis::MappedSql::text);
}

/// SUMMARIZE and its like are queries only inside brackets.
Sql as_query(const analysis::MappedSql& statement) {
  const auto tokens = duck::tokenize(statement.text());
  const bool is_report = !tokens.empty() && contains_name({"summarize", "describe", "show"}, tokens[0].text);
  return is_report ? sql("FROM ({}\n)", statement.sql()) : statement.sql();
}

enum class WindowUse { None, InQuery, InSetup };

WindowUse window_use(const Context& context, NodeId id) {
  const auto one = compile(context, id, analysis::window_variables({Instant(Duration(0)), Instant(Duration(1))}));
  const auto other = compile(context, id, analysis::window_variables({Instant(Duration(2)), Instant(Duration(3))}));
  if (!same_text(one.macros, other.macros)) return WindowUse::InSetup;
  if (same_text(one.statements, other.statements)) return WindowUse::None;
  return one.statements.size() == 1 ? WindowUse::InQuery : WindowUse::InSetup;
}

/// When the clocks go back, a TIMESTAMP cannot tell the two hours apart. The first window then holds no wall time, and
/// the second holds both, so its query must read both.
lake::Window as_the_query_sees(const Context& context, NodeId id, const lake::Window& window,
                               duck::Connection& connection) {
  const auto& options = *context.strategy_as<project::strategy::Windowed>(id);
  if (options.grain != project::strategy::Grain::Hourly ||
      find_column(context.analysed(id).table_columns, options.column)->type.id == TypeId::TimestampTz) {
    return window;
  }
  return {lake::first_showing(connection, window, options.timezone), window.end};
}

}  // namespace

bool RunnableSql::mentions(std::string_view word) const {
  const auto has_it = [&](const Sql& statement) { return lower(statement.text()).find(word) != std::string::npos; };
  return has_it(query) || std::ranges::any_of(setup, has_it);
}

RunnableSql runnable(const analysis::Script& script) {
  RunnableSql result{.cleanup = analysis::drop_temporaries(script), .span = script.statements.back().span_at(0)};
  for (const auto& macro : script.macros) result.setup.push_back(macro.sql());
  for (const auto& statement : script.statements) result.setup.push_back(statement.sql());
  result.query = as_query(script.statements.back());
  result.setup.pop_back();
  return result;
}

void set_up(duck::Connection& connection, const RunnableSql& script) {
  analysis::load_reader_extensions(connection, script.query.text());
  for (const auto& statement : script.setup) {
    analysis::load_reader_extensions(connection, statement.text());
    connection.execute(statement);
  }
}

void clean_up(duck::Connection& connection, const RunnableSql& script) {
  for (const auto& statement : script.cleanup) connection.execute(statement);
}

RunnableSql model_sql(const Context& context, NodeId id, const project::Variables& window) {
  RunnableSql result = runnable(compile(context, id, window));
  result.query = duck::convert_query(result.query, context.analysed(id).assignments);
  return result;
}

Sql view_sql(const Context& context, NodeId id, duck::Connection& connection) {
  const analysis::Script script = compile(context, id);
  const Sql written = as_query(script.statements.back());
  std::vector<Sql> macros;
  for (const auto& macro : script.macros) macros.push_back(macro.sql());
  Sql query = duck::expand_macros(connection, written, macros,
                                  context.deferral != nullptr ? context.deferral->redirect_in_view() : nullptr);
  analysis::load_reader_extensions(connection, query.text());
  const auto names = column_names(context.analysed(id).binding->columns);
  // A column with no alias is named after its expression, which now reads otherwise.
  if (query.text() != written.text() && column_names(connection.describe(query)) != names) {
    query = sql("SELECT * FROM ({}) AS expanded({})", query, duck::identifiers(names));
  }
  return duck::convert_query(query, context.analysed(id).assignments);
}

RunnableSql manual_sql(const Context& context, NodeId id, const lake::Lake& lake) {
  const RelationName& name = context.node(id).name;
  analysis::Script script = compile(context, id);
  std::vector<std::string> temporaries;
  for (auto& statement : script.statements) {
    const auto outline = duck::outline_statement(statement.text());
    if (outline.temporary) temporaries.push_back(outline.target.back());
    if (!analysis::names_table(outline, name) || outline.verb == duck::Verb::Comment) continue;
    if (outline.target.size() == 1 && outline.verb != duck::Verb::Create &&
        contains_name(temporaries, outline.target[0]))
      continue;
    statement =
        statement.edited({{outline.target_offset, outline.target_end - outline.target_offset, lake.table(name)}});
  }
  RunnableSql result = runnable(script);
  result.setup.push_back(std::exchange(result.query, {}));
  return result;
}

duck::Connection empty_inputs(const Context& context, NodeId id) {
  duck::Connection connection{duck::Database({context.project.settings.timezone})};
  for (const NodeId input : context.analysed(id).inputs) {
    const lake::StoredTable* table = context.readable(input);
    if (table == nullptr) continue;
    const auto create = [&](const RelationName& name) {
      connection.execute(sql("CREATE SCHEMA IF NOT EXISTS {}; CREATE TABLE {} ({})", duck::Identifier{name.schema},
                             name, duck::column_definitions(table->columns)));
    };
    create(table->name);
    if (context.traits(input).keeps_history) create(analysis::current_view_name(table->name));
  }
  return connection;
}

bool builds_windows_together(const Context& context, NodeId id) {
  const WindowUse use = window_use(context, id);
  if (use != WindowUse::InQuery) return use == WindowUse::None;
  const auto& options = *context.strategy_as<project::strategy::Windowed>(id);
  const analysis::NodeAnalysis& analysed = context.analysed(id);
  const analysis::Binding& binding = *analysed.binding;
  const Column* given = find_column(binding.columns, options.column);
  if (given == nullptr || analysed.depends_on_data) return false;
  const auto position = static_cast<std::size_t>(given - binding.columns.data());
  if (binding.facts.volatile_rows || binding.facts.columns[position].is_volatile) return false;
  try {
    duck::Connection connection = empty_inputs(context, id);
    const RunnableSql script = runnable(compile(context, id, window_markers()));
    set_up(connection, script);
    return proves_windows_apart(duck::typed::read_plan(connection, script.query),
                                {.form = duck::typed::Form::Column, .type = given->type, .column = position},
                                find_column(analysed.table_columns, options.column)->type, options.grain);
  } catch (const duck::QueryFailure&) {
    return false;  // binding evaluated a variable
  }
}

Spans joined_windows(const std::vector<lake::NamedWindow>& windows) {
  Spans spans;
  for (const auto& [window, label] : windows) {
    if (spans.empty() || spans.back().end != window.start) spans.push_back(window);
    spans.back().end = window.end;
  }
  return spans;
}

std::vector<Spans> window_statements(const Context& context, NodeId id, const std::vector<lake::NamedWindow>& windows,
                                     duck::Connection& connection) {
  const WindowUse use = window_use(context, id);
  std::vector<bool> may_join(windows.size(), use == WindowUse::None);
  if (use == WindowUse::InQuery && windows.size() > kFewWindows && builds_windows_together(context, id))
    may_join =
        lake::regular_windows(connection, windows, context.strategy_as<project::strategy::Windowed>(id)->timezone);
  std::vector<Spans> statements;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const lake::Window& window = windows[i].window;
    const bool is_adjacent = i > 0 && windows[i - 1].window.end == window.start;
    if (is_adjacent && may_join[i - 1] && may_join[i]) {
      statements.back().back().end = window.end;
    } else if (is_adjacent && use == WindowUse::InQuery && statements.back().size() < kMostBranches) {
      statements.back().push_back(window);
    } else {
      statements.push_back({window});
    }
  }
  return statements;
}

RunnableSql bare_sql(const Context& context, NodeId id, const std::optional<lake::Window>& window,
                     duck::Connection& connection) {
  if (!window) return runnable(compile(context, id));
  return runnable(
      compile(context, id, analysis::window_variables(as_the_query_sees(context, id, *window, connection))));
}

Sql within(const Context& context, NodeId id, const Sql& rows, const lake::Window& window,
           duck::Connection& connection) {
  const auto& options = *context.strategy_as<project::strategy::Windowed>(id);
  const Column& column = *find_column(context.analysed(id).table_columns, options.column);
  return sql("SELECT * FROM ({}\n) WHERE {}", rows, lake::in_window(connection, column, window, options.timezone));
}

RunnableSql windowed_sql(const Context& context, NodeId id, const Spans& spans, duck::Connection& connection) {
  RunnableSql result;
  std::vector<Sql> branches;
  for (const auto& window : spans) {
    result = model_sql(context, id, analysis::window_variables(as_the_query_sees(context, id, window, connection)));
    branches.push_back(within(context, id, result.query, window, connection));
  }
  result.query = duck::join(branches, "\nUNION ALL ");
  return result;
}

}  // namespace hw::run
