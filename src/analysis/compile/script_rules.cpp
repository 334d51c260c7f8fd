#include "analysis/compile/script_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace hw::analysis {
namespace {

using duck::Verb;

const Code kNotAQuery{
    "HW0110", "a model is not one query",
    "A model or a test is any number of CREATE TEMP statements and then one query. A view is one query "
    "alone, because temporary objects are gone when it is read. To write the table with statements "
    "of your own, use `-- @materialize manual`."};

const Code kManual{"HW0112", "a manual model reaches too far",
                   "A manual model's statements run inside one transaction with its tests and bookkeeping. They may "
                   "create, alter and write the model's own table and temporary objects, and read anything. They may "
                   "not begin or end a transaction, change a setting, or write another table."};

bool is_temporary(const duck::StatementOutline& outline) {
  return outline.verb == Verb::Create && outline.temporary &&
         contains_name({"TABLE", "VIEW", "MACRO", "MACRO TABLE", "TYPE", "SEQUENCE"}, outline.object);
}

/// A first word that starts no statement is left for DuckDB's parser, which says where it gives up.
bool starts_a_statement(const MappedSql& statement) {
  static const auto kVerbs = split(
      "alter analyze attach call checkpoint comment copy deallocate detach drop execute explain export force import "
      "install load pragma prepare reset set use vacuum",
      ' ');
  return contains_name(kVerbs, duck::tokenize(statement.text()).front().text);
}

}  // namespace

void check_query_script(const Script& script, const SourcePtr& file, bool is_view) {
  if (script.statements.empty()) throw Failure(kNotAQuery, "this file holds no query", {file}, "write a SELECT in it");
  for (const auto& statement : script.statements) {
    const auto outline = duck::outline_statement(statement.text());
    const auto refuse = [&](const char* message, const char* help) {
      throw Failure(kNotAQuery, message, statement.span_at(0), help);
    };
    if (&statement == &script.statements.back()) {
      if (outline.verb == Verb::Query || (outline.verb == Verb::Other && !starts_a_statement(statement))) return;
      refuse("the last statement must be a query",
             "write only the SELECT, or add `-- @materialize manual` and an `@schema` to run statements of your own");
    }
    if (!is_temporary(outline)) {
      refuse("only CREATE TEMP statements may come before the query",
             outline.verb == Verb::Query ? "a file holds one query: remove this one, or the semicolon after it"
                                         : "make it CREATE TEMP, or add `-- @materialize manual` and an `@schema`");
    }
    if (is_view) refuse("a view cannot use temporary objects", "use a CTE, or make this model a table");
  }
}

bool names_table(const duck::StatementOutline& statement, const RelationName& table) {
  const auto& parts = statement.target;
  return !statement.temporary && !parts.empty() && parts.size() <= 2 &&
         RelationName{parts.size() == 2 ? parts[0] : "main", parts.back()} == table;
}

void check_manual_script(const Script& script, const SourcePtr& file, const RelationName& table) {
  std::vector<std::string> temporaries;
  bool writes = false;
  for (const auto& statement : script.statements) {
    const auto outline = duck::outline_statement(statement.text());
    if (outline.verb == Verb::Query) continue;
    if (outline.verb == Verb::Transaction) {
      throw Failure(kManual, "a manual model cannot begin or end a transaction", statement.span_at(0),
                    "remove this statement: the whole file already runs in one");
    }
    if (outline.verb == Verb::Other || outline.target.empty()) {
      throw Failure(kManual, "a manual model cannot run this statement", statement.span_at(0),
                    fmt::format("use CREATE, ALTER, INSERT, UPDATE, DELETE or MERGE on {}", table.str()));
    }
    if (is_temporary(outline)) temporaries.push_back(outline.target.back());
    const bool in_temp = outline.target.size() == 1 || iequals(outline.target[0], "temp");
    const bool may_be_temporary = outline.verb != Verb::Create || outline.temporary;
    if (in_temp && may_be_temporary && contains_name(temporaries, outline.target.back())) continue;
    if (!names_table(outline, table) || !contains_name({"", "TABLE", "COLUMN"}, outline.object)) {
      throw Failure(
          kManual,
          fmt::format("this model may write only the table {}, not `{}`", table.str(), join(outline.target, ".")),
          statement.span_at(outline.target_offset), "use a TEMP table, or give the other table a model of its own");
    }
    writes = true;
  }
  if (!writes) {
    throw Failure(kManual, fmt::format("no statement here writes {}", table.str()), {file},
                  fmt::format("add `insert into {} …`, or remove `@materialize manual`", table.str()));
  }
}

bool creates_table(const Script& script, const RelationName& table) {
  return std::ranges::any_of(script.statements, [&](const MappedSql& statement) {
    const auto outline = duck::outline_statement(statement.text());
    return outline.verb == Verb::Create && names_table(outline, table);
  });
}

std::vector<duck::Sql> drop_temporaries(const Script& script) {
  std::vector<duck::Sql> drops;
  if (script.statements.size() < 2) return drops;
  for (const auto& statement : std::views::reverse(script.statements)) {
    const auto outline = duck::outline_statement(statement.text());
    if (!is_temporary(outline) || outline.target.empty()) continue;
    drops.push_back(duck::sql("DROP {} IF EXISTS temp.main.{}", duck::Sql::trusted(outline.object),
                              duck::Identifier{outline.target.back()}));
  }
  return drops;
}

}  // namespace hw::analysis
