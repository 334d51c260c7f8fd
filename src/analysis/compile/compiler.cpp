#include "analysis/compile/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/macro_expansion.hpp"
#include "duck/macro_growth.hpp"
#include "duck/statement.hpp"

namespace hw::analysis {
namespace {

const Code kUnknownVariable{"HW0108", "unknown variable",
                            "`$name` in SQL stands for a value under `vars:` in headwater.yml, which a target or "
                            "`--var` may override. `$partition_start` and `$partition_end` exist only in a model that "
                            "is partitioned by time."};

const Code kBadMacro{"HW0109", "a macro file holds something else",
                     "Files in macros/ hold CREATE MACRO statements and nothing else. A macro is visible to every "
                     "model, so its name has no schema, and is defined once. Overloads go in one statement."};

const Code kMacroGrowth{"HW1201", "macros expand too far",
                        "DuckDB writes out every call of a macro, and repeats an argument wherever its parameter is "
                        "used. Where each level of calls doubles that, a few lines outgrow any machine. So macros may "
                        "add at most 500,000 tokens to one statement."};

constexpr std::size_t kDeepestCall = 100;
constexpr double kMostAddedTokens = 500'000;

std::vector<MappedSql> statements_of(const MappedText& text) {
  std::vector<MappedSql> statements;
  for (const auto& range : duck::split_statements(text.text())) {
    statements.emplace_back(text.part(range.offset, range.length));
  }
  return statements;
}

/// Before DuckDB sees the script, since nothing stops it while it expands.
void check_growth(const Script& script) {
  if (script.macros.empty() && script.statements.size() < 2) return;
  duck::MacroGrowth growth;
  for (const auto* part : {&script.macros, &script.statements}) {
    for (const MappedSql& statement : *part) {
      const auto call = growth.find_excess(statement.text(), kMostAddedTokens);
      if (!call) continue;
      throw Failure(kMacroGrowth, "written out, the macros of this statement add more than 500,000 tokens",
                    statement.span_at(*call), "compute what is repeated once, as a column of a CTE or of a model");
    }
  }
}

Script finished(Script script) {
  check_growth(script);
  std::ranges::sort(script.names);
  script.names.erase(std::ranges::unique(script.names).begin(), script.names.end());
  return script;
}

const duck::Sql* find_variable(const project::Variables& variables, const std::string& name) {
  const auto found = std::ranges::find_if(variables, [&](const auto& entry) { return iequals(entry.first, name); });
  return found == variables.end() ? nullptr : &found->second;
}

}  // namespace

Compiler::Compiler(const project::Project& project, Diagnostics& diagnostics)
    : variables_(project.settings.vars), unset_variables_(project.settings.unset_vars) {
  for (const auto& file : project.macro_files) {
    for (const MappedSql& statement : statements_of(MappedText(file))) {
      const auto outline = duck::outline_statement(statement.text());
      if (outline.verb != duck::Verb::Create || !outline.object.starts_with("MACRO") || outline.target.empty()) {
        diagnostics.push_back(error(kBadMacro, "this is not a CREATE MACRO statement", statement.span_at(0),
                                    "write `create macro name(a, b) as a + b;`, or move it to a model"));
        continue;
      }
      const std::string& name = outline.target.back();
      const Span at = statement.span_at(outline.target_offset);
      const auto [entry, added] = macros_.try_emplace(lower(name), Macro{statement, outline.target_offset});
      if (outline.target.size() > 1) {
        diagnostics.push_back(error(kBadMacro, "a macro's name has no schema", at, fmt::format("call it `{}`", name)));
      } else if (!added) {
        diagnostics.push_back(error(kBadMacro, fmt::format("macro `{}` is defined twice", name), at,
                                    "rename it, or the one at " + entry->second.statement.span_at(0).str()));
      }
    }
  }
}

MappedSql Compiler::fill(const MappedSql& original, const project::Variables& extra, Script& script) const {
  if (original.text().find('$') == std::string::npos) return original;
  std::vector<MappedSql::Edit> edits;
  for (const auto& token : duck::tokenize(original.text())) {
    if (token.kind != duck::TokenKind::Parameter) continue;
    const std::string name = token.value();
    script.names.push_back("$" + name);
    const duck::Sql* value = find_variable(extra, name);
    if (value == nullptr) value = find_variable(variables_, name);
    if (value != nullptr) {
      edits.push_back({token.offset, token.text.size(), duck::sql(" {} ", *value)});
      continue;
    }
    if (unset_variables_.contains(name)) throw Failure(unset_variables_.at(name));
    std::vector<std::string> known;
    for (const auto* variables : {&variables_, &extra}) {
      for (const auto& entry : *variables) known.push_back("$" + entry.first);
    }
    const char* help = name.starts_with("partition_") ? "it exists only under `-- @partitioned daily` and its like"
                                                      : "declare it under `vars:` in headwater.yml";
    throw Failure(kUnknownVariable, fmt::format("there is no variable `${}`", name), original.span_at(token.offset),
                  did_you_mean(token.text, known, help));
  }
  return original.edited(edits);
}

void Compiler::add_macros(std::string_view text, const project::Variables& extra, std::vector<std::string>& seen,
                          Script& script) const {
  const auto tokens = duck::tokenize(text);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].is_name() || !tokens[i + 1].is("(")) continue;
    const auto entry = macros_.find(script.names.emplace_back(lower(tokens[i].value())));
    if (entry == macros_.end() || contains_name(seen, entry->first)) continue;
    const Macro& macro = entry->second;
    // Those that are seen and not yet found are the calls that lead here.
    if (seen.size() - script.macros.size() >= kDeepestCall) {
      throw Failure(kBadMacro, "macros call one another more than 100 deep", macro.statement.span_at(macro.name_offset),
                    "write some of them out");
    }
    seen.push_back(entry->first);
    add_macros(std::string_view(macro.statement.text()).substr(macro.name_offset), extra, seen, script);
    const MappedSql filled = fill(macro.statement, extra, script);
    script.macros.push_back(filled.edited({{0, macro.name_offset, duck::sql("CREATE OR REPLACE TEMP MACRO ")}}));
  }
}

Script Compiler::compile(const MappedText& text, const project::Variables& extra) const {
  Script script;
  for (const MappedSql& statement : statements_of(text)) script.statements.push_back(fill(statement, extra, script));
  std::vector<std::string> seen;
  add_macros(text.text(), extra, seen, script);
  return finished(std::move(script));
}

Script Compiler::compile(const SourcePtr& file, const project::Variables& extra) const {
  return compile(MappedText(file), extra);
}

Script Compiler::compile(const project::Node& sql_model, const project::Variables& extra) const {
  return compile(std::get<project::SqlModel>(rendered(sql_model).body).text, extra);
}

void Compiler::add_rendered(std::shared_ptr<const project::Node> node) {
  const RelationName name = node->name;
  rendered_[name] = std::move(node);
}

const project::Node& Compiler::rendered(const project::Node& node) const {
  const auto found = rendered_.find(node.name);
  return found == rendered_.end() ? node : *found->second;
}

Script Compiler::compile_macro(const std::string& name) const {
  Script script;
  std::vector<std::string> seen;
  add_macros(quote(name, '"') + "(", placeholder_window(), seen, script);
  return finished(std::move(script));
}

Hash Compiler::meaning_of(const std::vector<std::string>& names) const {
  Hasher hasher;
  for (const auto& name : names) {
    const auto macro = macros_.find(name);
    const duck::Sql* value = name.starts_with('$') ? find_variable(variables_, name.substr(1)) : nullptr;
    hasher.add(macro != macros_.end() ? hash_of(macro->second.statement.text()) : Hash());
    hasher.add(value != nullptr ? hash_of(value->text()) : Hash());
  }
  return hasher.finish();
}

std::vector<std::string> Compiler::macro_names() const {
  std::vector<std::string> names;
  for (const auto& entry : macros_) names.push_back(entry.first);
  return names;
}

duck::Sql Compiler::expand_macros(duck::Connection& connection, const duck::Sql& query,
                                  const project::Variables& extra) const {
  Script used;
  std::vector<std::string> seen;
  add_macros(query.text(), extra, seen, used);
  std::vector<duck::Sql> definitions;
  for (const auto& macro : used.macros) definitions.push_back(macro.sql());
  return duck::expand_macros(connection, query, definitions);
}

project::Variables window_variables(const lake::Window& window) {
  const auto literal = [](Instant time) {
    return duck::sql("(CAST({} AS TIMESTAMPTZ))", duck::Literal{format_instant(time)});
  };
  return {{"partition_start", literal(window.start)}, {"partition_end", literal(window.end)}};
}

project::Variables placeholder_window() { return window_variables({Instant(), Instant() + std::chrono::days(1)}); }

project::Variables analysis_variables(const project::Node& node) {
  const bool windowed = node.write.traits().has_windows;
  return windowed ? placeholder_window() : project::Variables();
}

}  // namespace hw::analysis
