#include "engines/bound_plan.hpp"

#include "base/text.hpp"
#include "duck/statement.hpp"
#include "engines/engine.hpp"

namespace hw::engines {
namespace {

void refuse_unknown(const duck::typed::Operator& step) {
  if (!step.unknown.empty()) {
    Unsupported problem(step.unknown);
    if (const auto parts = split(step.unknown, '`'); parts.size() == 3) problem.word = parts[1];
    throw problem;
  }
  for (const auto& child : step.children) refuse_unknown(child);
}

/// A temporary table becomes a view, which the binder writes into the plan.
duck::Sql without_rows(const duck::Sql& statement) {
  const auto outline = duck::outline_statement(statement.text());
  if (outline.object != "TABLE") return statement;
  if (!outline.query_offset) throw Unsupported("a temporary table that is not made from a query");
  const duck::Sql names =
      outline.column_names.empty() ? duck::Sql() : duck::sql("({})", duck::identifiers(outline.column_names));
  return duck::sql("CREATE TEMP VIEW {}{} AS {}", duck::Identifier{outline.target.back()}, names,
                   duck::Sql::trusted(statement.text().substr(*outline.query_offset)));
}

}  // namespace

duck::typed::Operator bind_plan(duck::Connection& own, duck::Connection& connection, const std::string& timezone,
                                const std::vector<duck::Sql>& setup, const duck::Sql& query) {
  const std::string catalog = connection.query(duck::sql("SELECT current_database()")).rows.at(0).text(0);
  own.execute(duck::sql("USE {}; BEGIN", duck::Identifier{catalog}));
  if (own.query(duck::sql("SELECT current_setting('TimeZone')")).rows.at(0).text(0) != timezone)
    own.execute(duck::sql("SET SESSION TimeZone = {}", duck::Literal{timezone}));
  for (const auto& statement : setup) own.execute(without_rows(statement));
  duck::typed::Operator root = duck::typed::read_plan(own, query);
  refuse_unknown(root);
  return root;
}

void add_conjuncts(const duck::typed::Expression& condition, std::vector<const duck::typed::Expression*>& conditions) {
  if (condition.name != "CONJUNCTION_AND") return conditions.push_back(&condition);
  for (const auto& part : condition.arguments) add_conjuncts(part, conditions);
}

}  // namespace hw::engines
