#include "analysis/bind/sql_errors.hpp"
#include "analysis/compile/script_rules.hpp"
#include "cli/workspace.hpp"
#include "duck/references.hpp"
#include "lake/table.hpp"
#include "report/diagnostics.hpp"
#include "report/rows.hpp"
#include "run/deferral.hpp"
#include "run/write/model_sql.hpp"

namespace hw::cli {
namespace {

const Code kReadOnly{"HW0908", "query only reads",
                     "`headwater query` takes one query, after any CREATE TEMP statements. It cannot change the lake, "
                     "whose tables are written by `run` alone."};

analysis::Script compile(const project::Project& project, const std::string& text) {
  Diagnostics of_other_macros;
  const SourcePtr source = make_source("<query>", text);
  analysis::Script script = analysis::Compiler(project, of_other_macros).compile(source);
  try {
    analysis::check_query_script(script, source, false);
  } catch (const Failure& failure) {
    throw Failure(kReadOnly, "`query` takes one query, and only reads", failure.diagnostic.span, "write a SELECT");
  }
  return script;
}

std::vector<RelationName> tables_named(const analysis::Script& script) {
  std::vector<RelationName> names;
  for (const auto* part : {&script.macros, &script.statements}) {
    for (const auto& statement : *part) {
      for (const auto& table : duck::guess_references(statement.text())) {
        names.push_back({table.schema.empty() ? "main" : table.schema, table.table});
      }
    }
  }
  return names;
}

Diagnostic explain(const duck::QueryFailure& failure, const analysis::MappedSql& statement, lake::Lake& lake) {
  const duck::SqlError& error = failure.error;
  Diagnostic diagnostic = failure.diagnostic;
  if (error.message.find("\"_target_") != std::string::npos) {
    diagnostic.message = "a view that was built with --defer reads another target's lake";
    diagnostic.help = "pass the same --defer to this command";
  } else if (error.message.starts_with("No snapshot found")) {
    diagnostic.help = "it has expired, or never was; `headwater snapshots TABLE` lists those that a table has";
  } else if ((error.type == "binder" || error.type == "catalog" || error.type == "parser") &&
             error.message.find("at version") == std::string::npos) {
    std::vector<std::string> names;
    for (const auto& [key, table] : lake::read_state(lake).tables) names.push_back(table.name.str());
    diagnostic = analysis::explain_sql_error(error, statement, names);
    if (analysis::is_missing_table(error))
      diagnostic.notes.emplace_back("only what `headwater run` has built can be queried");
  }
  return diagnostic;
}

Exit query(const Invocation& invocation) {
  const std::string format = output_format(invocation, "table");
  const bool has_macros = std::filesystem::exists(project_root(invocation) / "macros");
  const project::Project project =
      has_macros || invocation.has("--defer") ? open_project(invocation) : open_settings(invocation);
  const analysis::Script script = compile(project, *invocation.value("SQL"));
  const auto lake = lake::Lake::open_or_empty(project);
  const auto deferred = invocation.value("--defer");
  const auto target = invocation.value("--defer");
  Diagnostics warnings;
  const auto deferral =
      target ? run::defer_reads(project, *lake, lake::read_state(*lake), *target, tables_named(script), warnings)
             : nullptr;
  report::print_diagnostics(warnings);
  duck::Connection connection = lake->connect();
  try {
    run::RunnableSql runnable = run::runnable(script);
    // One snapshot for the whole query, whatever a run commits meanwhile.
    connection.execute(duck::sql("BEGIN"));
    run::set_up(connection, runnable);
    if (runnable.mentions("pivot") && duck::find_references(connection, {runnable.query})[0].dynamic_pivot) {
      runnable.query = duck::sql("FROM {}", lake::StagedRows(connection, runnable.query).table());
    }
    report::print_rows(connection, runnable.query, format);
  } catch (const duck::QueryFailure& failure) {
    throw Failure(explain(failure, script.statements.back(), *lake));
  }
  return Exit::Success;
}

}  // namespace

Command query_command() {
  return {"query",
          "Read the lake",
          {argument("SQL", "A query; it may use the project's macros and variables"),
           choice("--format", {"table", "csv", "json"}, "How to print the rows"), defer_option(), var_option(),
           json_option()},
          query};
}

}  // namespace hw::cli
