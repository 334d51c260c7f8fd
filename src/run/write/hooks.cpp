#include "run/write/hooks.hpp"

#include <fmt/core.h>

#include "duck/statement.hpp"
#include "lake/table.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {
namespace {

const Code kHookFailed{"HW1704", "a hook failed",
                       "A model's hooks run in the transaction of its write, so nothing of either is kept. A hook may "
                       "change its own model's rows, and tables that no node builds. It may not change its model's "
                       "columns, or another node's table, which Headwater would then wrongly call up to date."};

void refuse_foreign_write(const Context& context, const duck::Sql& statement, const project::Node* owner) {
  const auto outline = duck::outline_statement(statement.text());
  const auto& parts = outline.target;
  if (outline.verb == duck::Verb::Query || outline.verb == duck::Verb::Comment || outline.temporary || parts.empty() ||
      outline.object == "SCHEMA")
    return;
  const RelationName target{parts.size() > 1 ? parts[parts.size() - 2] : "main", parts.back()};
  if (!context.project.find(target) || (owner != nullptr && owner->name == target)) return;
  throw Failure(kHookFailed, fmt::format("a hook writes {}, which is another node's table", target.str()), {},
                "move the statement to a hook of that node");
}

}  // namespace

void run_hooks(const Context& context, duck::Connection& connection, const std::vector<duck::Sql>& statements,
               const project::Node* owner) {
  for (const duck::Sql& statement : statements) {
    const analysis::Script script = context.analysis->compiler->compile(MappedText(statement.text()));
    if (script.statements.empty()) continue;
    for (const auto& one : script.statements) refuse_foreign_write(context, one.sql(), owner);
    const RunnableSql ready = runnable(script);
    try {
      set_up(connection, ready);
      connection.execute(ready.query);
    } catch (const duck::QueryFailure& failure) {
      Diagnostic problem = error(kHookFailed, fmt::format("a hook failed: {}", failure.what()));
      problem.notes.push_back(statement.text());
      throw Failure(std::move(problem));
    }
  }
}

lake::WriteOutcome after_hooks(const Context& context, lake::Lake& lake, NodeId id, lake::WriteOutcome outcome) {
  const project::Node& node = context.rendered(id);
  if (node.statements.after.empty()) return outcome;
  run_hooks(context, lake.connection(), node.statements.after, &node);
  if (context.traits(id).is_view()) return outcome;
  if (!same_shape(lake::describe_table(lake, node.name), context.analysed(id).table_columns)) {
    throw Failure(kHookFailed, fmt::format("a hook changes the columns of {}", node.name.str()), {},
                  "give the table its columns in its query");
  }
  outcome.total = lake.connection().integer(duck::sql("SELECT count(*) FROM {}", lake.table(node.name)));
  outcome.changed = true;
  return outcome;
}

}  // namespace hw::run
