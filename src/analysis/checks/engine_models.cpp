#include "analysis/checks/engine_models.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/lexer.hpp"
#include "engines/engine.hpp"

namespace hw::analysis {
namespace {

using engines::Unsupported;

const Code kUnsupported{
    "HW0800", "a model uses what its engine cannot run",
    "A model on Spark is still DuckDB's SQL, and must give DuckDB's rows. So it may use only the types, operators "
    "and functions that are tested to agree on both engines. The manual's page on Spark lists them. Move the rest "
    "into a model before or after this one, which runs on DuckDB."};

}  // namespace

// An offset may count in a macro or a temporary view, so it is believed only where nothing speaks against it.
Span place_of(const project::Node& node, const Unsupported& problem, const MappedSql* query) {
  if (query == nullptr) return node.engine->span;
  const auto tokens = duck::tokenize(query->text());
  const auto is_word = [&](const duck::Token& token) { return iequals(token.value(), problem.word); };
  auto token = std::ranges::find(tokens, problem.offset, &duck::Token::offset);
  if (token == tokens.end() || !is_word(*token)) {
    if (const auto named = std::ranges::find_if(tokens, is_word); named != tokens.end()) token = named;
  }
  return query->span_at(token == tokens.end() ? 0 : token->offset);
}

Diagnostic cannot_run(const project::Node& node, const Unsupported& problem, const MappedSql* query) {
  return error(kUnsupported,
               fmt::format("{} cannot run on `{}`: it uses {}", node.name.str(), node.engine->value, problem.construct),
               place_of(node, problem, query),
               problem.help.empty() ? "compute that in a model which runs on DuckDB, or write `-- @engine duckdb`"
                                    : problem.help);
}

const std::string& timezone_of(const project::Project& project, const project::Node& node) {
  const auto* windowed = std::get_if<project::strategy::Windowed>(&node.write.strategy.value);
  return windowed != nullptr ? windowed->timezone : project.settings.timezone;
}

void check_engine_model(const project::Project& project, NodeId id, ScriptAnalyser& scripts, Analysis& analysis) {
  const project::Node& node = project.nodes[id];
  NodeAnalysis& analysed = analysis.nodes[id];
  const engines::Engine* engine = engines::find_engine(project, node.engine->value);
  if (engine == nullptr || node.write.traits().is_streamed() || (!analysed.binding && !analysed.depends_on_data))
    return;
  const Script script = analysis.compiler->compile(node, analysis_variables(node));
  const MappedSql& query = script.statements.back();
  try {
    if (analysed.depends_on_data) throw Unsupported("a PIVOT with no IN list", "list the values: ON column IN (...)");
    if (!analysed.binding->files.empty()) {
      throw Unsupported(fmt::format("the file {}", analysed.binding->files[0].name),
                        "load it as a source, and read that");
    }
    std::vector<duck::Sql> setup;
    for (const auto& macro : script.macros) setup.push_back(macro.sql());
    for (const auto& statement : script.statements) setup.push_back(statement.sql());
    setup.pop_back();
    scripts.add_tables(analysed.inputs);
    scripts.scratch().create_pending();
    engine->translate(scripts.scratch().connection(), timezone_of(project, node), setup, query.sql());
  } catch (Unsupported& problem) {
    if (script.statements.size() > 1) problem.offset.reset();
    analysed.diagnostics.push_back(cannot_run(node, problem, &query));
  } catch (const duck::QueryFailure& failure) {
    analysed.diagnostics.push_back(to_diagnostic(failure, query.span_at(0)));
  }
}

}  // namespace hw::analysis
