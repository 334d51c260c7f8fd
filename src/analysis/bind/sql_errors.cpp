#include "analysis/bind/sql_errors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::analysis {
namespace {

const Code kUnknownColumn{"HW0101", "unknown column",
                          "The query names a column that none of its tables has. Headwater knows each model's columns "
                          "before it runs, so this is also what renaming or dropping a column upstream looks like."};

const Code kUnknownTable{
    "HW0102", "unknown table",
    "The query reads a table that no model, seed or source builds. models/marts/orders.sql builds "
    "marts.orders, and a name with no schema is in `main`. A model never names the lake's catalog."};

const Code kSyntax{"HW0103", "the SQL does not parse",
                   "Models, macros and tests are plain DuckDB SQL, with no template language. The marker is where "
                   "DuckDB's parser gave up, and the mistake is there or just before."};

const Code kUnknownFunction{"HW0104", "unknown function or type",
                            "The name is none of DuckDB's, and no macro in macros/ has it."};

const Code kDoesNotBind{"HW0105", "the query does not fit its types or names",
                        "DuckDB refuses the query whatever its tables hold: a function has no form for these types, a "
                        "name is ambiguous, a column is neither grouped nor aggregated. The message is DuckDB's own."};

constexpr std::size_t kMostCandidates = 8;

std::vector<std::string> quoted_words(std::string_view text) {
  const auto parts = split(text, '"');
  std::vector<std::string> words;
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) words.push_back(parts[i]);
  return words;
}

/// Where DuckDB gives no position, the first mention of what the message names is the best guess.
std::size_t error_offset(const duck::SqlError& error, const MappedSql& statement) {
  if (error.position) return *error.position;
  const auto tokens = duck::tokenize(statement.text());
  auto names = quoted_words(error.message.substr(0, error.message.find('\n')));
  std::ranges::reverse(names);
  names.insert(names.begin(), error.name);
  for (const auto& name : names) {
    for (const auto& token : tokens) {
      if (token.is_name() && iequals(token.value(), name)) return token.offset;
    }
  }
  return 0;
}

std::string column_help(const std::string& name, const std::vector<std::string>& columns) {
  const std::vector<std::string> some(columns.begin(), columns.begin() + std::min(columns.size(), kMostCandidates));
  return did_you_mean(name, columns,
                      some.empty() ? "check its spelling, and the tables in FROM" : "there are " + quoted_list(some));
}

Diagnostic explain_unknown_column(const duck::SqlError& error, const std::string& name, const Span& span) {
  auto candidates = error.candidates;
  if (const auto list = error.message.find('\n'); candidates.empty() && list != std::string::npos) {
    candidates = quoted_words(error.message.substr(list));
  }
  for (auto& candidate : candidates) candidate = candidate.substr(candidate.rfind('.') + 1);
  const bool qualified = error.subtype != "COLUMN_NOT_FOUND";
  Diagnostic problem = unknown_column(name, qualified ? quoted_words(error.message).front() : "", span, candidates);
  // DuckDB offers only the names that are most alike, and a renamed column is seldom among them.
  if (!candidates.empty() && !closest(name, candidates)) {
    problem.help = fmt::format("of the names that exist, {} {} nearest; `headwater diff` shows what a change removed",
                               quoted_list(candidates), candidates.size() == 1 ? "is" : "are");
  }
  return problem;
}

/// The first is what the parser says when its own stack is full.
bool is_about_depth(const duck::SqlError& error) {
  return error.message.starts_with("memory exhausted") || error.message.starts_with("Max expression depth limit") ||
         error.message.starts_with("Maximum tree depth");
}

Diagnostic explain_other(const duck::SqlError& error, const Span& span) {
  auto lines = split(replace_all(error.message, "\"_scratch.", "\""), '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || line.starts_with("LINE "); });
  if (lines.empty()) lines.emplace_back("DuckDB refuses this query");
  const bool about_types = error.subtype == "NO_MATCHING_FUNCTION" || lines[0].find("cast") != std::string::npos;
  Diagnostic diagnostic = hw::error(kDoesNotBind, lines[0], span,
                                    about_types ? "cast a value, as in `cast(x as bigint)`, so that the types fit"
                                                : "correct the query here; `headwater explain HW0105` says more");
  if (error.subtype == "NO_MATCHING_FUNCTION") {
    diagnostic.message = replace_all(lines[0], ". You might need to add explicit type casts.", "");
    if (lines.size() > kMostCandidates) return diagnostic;
  }
  for (std::size_t i = 1; i < std::min(lines.size(), kMostCandidates); ++i) {
    if (trim(lines[i]) != "^") diagnostic.notes.emplace_back(trim(lines[i]));
  }
  return diagnostic;
}

}  // namespace

bool is_missing_table(const duck::SqlError& error) {
  return (error.subtype == "MISSING_ENTRY" && error.entry_type == "Table") ||
         (error.type == "catalog" && error.message.starts_with("Table with name"));
}

std::optional<std::string> missing_column(const duck::SqlError& error) {
  if (error.subtype == "COLUMN_NOT_FOUND") return error.name;
  const std::string first_line = error.message.substr(0, error.message.find('\n'));
  const auto words = quoted_words(first_line);
  if (words.size() == 2 && first_line.find("does not have a column named") != std::string::npos) return words[1];
  return std::nullopt;
}

Diagnostic unknown_table(const std::string& name, const Span& span, const std::vector<std::string>& relations) {
  const std::string table = lower(name.substr(name.rfind('.') + 1));
  const auto elsewhere =
      std::ranges::find_if(relations, [&](const auto& r) { return lower(r).ends_with("." + table); });
  const std::string qualified = name.find('.') == std::string::npos ? "main." + name : name;
  return error(kUnknownTable, fmt::format("there is no table `{}`", name), span,
               did_you_mean(elsewhere != relations.end() && !closest(qualified, relations) ? *elsewhere : qualified,
                            relations, "add a model, a seed or a source that builds it"));
}

Diagnostic unknown_column(const std::string& name, const std::string& owner, const Span& span,
                          const std::vector<std::string>& columns) {
  return error(kUnknownColumn,
               owner.empty() ? fmt::format("there is no column `{}`", name)
                             : fmt::format("`{}` has no column `{}`", owner, name),
               span, column_help(name, columns));
}

Diagnostic explain_sql_error(const duck::SqlError& error, const MappedSql& statement,
                             const std::vector<std::string>& relations) {
  const Span span = statement.span_at(error_offset(error, statement));
  if (is_about_depth(error)) {
    return hw::error(kSyntax, "the query nests more than DuckDB's 1,000 levels", span,
                     "split it into several models; each operator, join and subquery of a chain is a level");
  }
  if (const auto column = missing_column(error)) return explain_unknown_column(error, *column, span);
  if (is_missing_table(error) || error.message.starts_with("Catalog \"")) {
    const auto parts = parse_dotted(span.text());
    const bool is_written_here = parts && (error.name.empty() || lower(error.name).ends_with(lower(parts->back())));
    return unknown_table(is_written_here ? join(*parts, ".") : error.name, span, relations);
  }
  if (error.subtype == "MISSING_ENTRY") {
    const bool is_type = error.entry_type == "Type";
    return hw::error(
        kUnknownFunction, fmt::format("there is no {} `{}`", is_type ? "type" : "function", error.name), span,
        did_you_mean(error.name, error.candidates, is_type ? "use one of DuckDB's types" : "define it in macros/"));
  }
  if (error.type == "parser") {
    const bool is_template = span.line().find("{{") != std::string::npos || span.line().find("{%") != std::string::npos;
    return hw::error(kSyntax, error.message.substr(0, error.message.find('\n')), span,
                     is_template ? "a model is plain SQL: name tables directly, and write variables as `$name`"
                                 : "the mistake is here or just before");
  }
  return explain_other(error, span);
}

}  // namespace hw::analysis
