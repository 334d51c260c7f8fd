#include "analysis/compile/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/macro_expansion.hpp"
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

constexpr std::size_t kDeepestCall = 100;

std::vector<Span> statement_spans(const SourcePtr& file) {
  std::vector<Span> spans;
  for (const auto& range : duck::split_statements(file->text)) spans.push_back({file, range.offset, range.length});
  return spans;
}

const duck::Sql* find_variable(const project::Variables& variables, const std::string& name) {
  const auto found = std::ranges::find_if(variables, [&](const auto& entry) { return iequals(entry.first, name); });
  return found == variables.end() ? nullptr : &found->second;
}

}  // namespace

Compiler::Compiler(const project::Project& project, Diagnostics& diagnostics)
    : variables_(project.settings.vars), unset_variables_(project.settings.unset_vars) {
  for (const auto& file : project.macro_files) {
    for (const Span& statement : statement_spans(file)) {
      const auto outline = duck::outline_statement(statement.text());
      if (outline.verb != duck::Verb::Create || !outline.object.starts_with("MACRO") || outline.target.empty()) {
        diagnostics.push_back(error(kBadMacro, "this is not a CREATE MACRO statement",
                                    token_span(file, statement.offset),
                                    "write `create macro name(a, b) as a + b;`, or move it to a model"));
        continue;
      }
      const std::string& name = outline.target.back();
      const Span at = token_span(file, statement.offset + outline.target_offset);
      const auto [entry, added] = macros_.try_emplace(lower(name), Macro{name, statement, outline.target_offset});
      if (outline.target.size() > 1) {
        diagnostics.push_back(error(kBadMacro, "a macro's name has no schema", at, fmt::format("call it `{}`", name)));
      } else if (!added) {
        diagnostics.push_back(error(kBadMacro, fmt::format("macro `{}` is defined twice", name), at,
                                    "rename it, or the one at " + entry->second.statement.str()));
      }
    }
  }
}

MappedSql Compiler::fill(const Span& statement, const project::Variables& extra) const {
  MappedSql original(statement);
  if (original.text().find('$') == std::string::npos) return original;
  std::vector<Edit> edits;
  for (const auto& token : duck::tokenize(original.text())) {
    if (token.kind != duck::TokenKind::Parameter) continue;
    const std::string name = token.value();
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
                          std::vector<MappedSql>& found) const {
  if (macros_.empty()) return;
  const auto tokens = duck::tokenize(text);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].is_name() || !tokens[i + 1].is("(")) continue;
    const auto entry = macros_.find(lower(tokens[i].value()));
    if (entry == macros_.end() || contains_name(seen, entry->first)) continue;
    const Macro& macro = entry->second;
    // Those that are seen and not yet found are the calls that lead here.
    if (seen.size() - found.size() >= kDeepestCall) {
      throw Failure(kBadMacro, "macros call one another more than 100 deep",
                    token_span(macro.statement.file, macro.statement.offset + macro.name_offset),
                    "write some of them out");
    }
    seen.push_back(entry->first);
    add_macros(macro.statement.text().substr(macro.name_offset), extra, seen, found);
    found.push_back(
        fill(macro.statement, extra).edited({{0, macro.name_offset, duck::sql("CREATE OR REPLACE TEMP MACRO ")}}));
  }
}

Script Compiler::compile(const SourcePtr& file, const project::Variables& extra) const {
  Script script;
  for (const Span& statement : statement_spans(file)) script.statements.push_back(fill(statement, extra));
  std::vector<std::string> seen;
  add_macros(file->text, extra, seen, script.macros);
  return script;
}

duck::Sql Compiler::expand_macros(duck::Connection& connection, const duck::Sql& query,
                                  const project::Variables& extra) const {
  std::vector<std::string> seen;
  std::vector<MappedSql> used;
  add_macros(query.text(), extra, seen, used);
  std::vector<duck::Sql> definitions;
  for (const auto& macro : used) definitions.push_back(macro.sql());
  return duck::expand_macros(connection, query, definitions);
}

std::vector<Script> Compiler::macro_scripts(Diagnostics& diagnostics) const {
  std::vector<Script> scripts;
  for (const auto& [key, macro] : macros_) {
    try {
      std::vector<std::string> seen;
      Script script;
      add_macros(quote(macro.name, '"') + "(", placeholder_window(), seen, script.macros);
      scripts.push_back(std::move(script));
    } catch (const Failure& failure) {
      diagnostics.push_back(failure.diagnostic);
    }
  }
  return scripts;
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
