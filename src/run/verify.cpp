#include "run/verify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/compile/logic.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "lake/recompute.hpp"
#include "lake/row_checks.hpp"
#include "run/follow/late_windows.hpp"
#include "run/session.hpp"
#include "run/write/admission.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {
namespace {

using duck::Sql;
using duck::sql;

std::optional<std::string> why_unverifiable(const Context& context, NodeId id, const Decision& decision) {
  const project::Node& node = context.node(id);
  if (analysis::stored_table(context.journal.state(), node) == nullptr) return "it has not been built";
  if (node.kind() != "model") return "its rows come from outside the lake";
  if (!decision.assessment) return decision.reasons.at(0);
  const auto& facts = context.analysed(id).binding->facts;
  if (const auto* language = node.language()) return fmt::format("it runs {} code", language->name);
  if (context.traits(id).is_scripted() || context.rendered(id).statements.has_hooks())
    return decision.assessment->doubt;
  if (analysis::is_volatile(facts)) return "it uses a volatile function, such as now() or random()";
  if (project::describe(context.strategy(id)).repeats_rows) return "it adds its rows again at each build";
  if (!lake::can_compare(context.analysed(id).table_columns)) return "it has a VARIANT, which cannot be compared";
  return std::nullopt;
}

void count_into(Verified& result, duck::Connection& connection, const Sql& difference) {
  const duck::Row counts = connection
                               .query(sql("SELECT count(*) FILTER ({0} > 0), count(*) FILTER ({0} < 0) FROM ({1})",
                                          lake::kSurplus, difference))
                               .rows.at(0);
  result.missing += counts.integer(0);
  result.extra += counts.integer(1);
}

void verify_windows(const Context& context, NodeId id, const Decision& decision, const lake::Lake& lake,
                    duck::Connection& connection, Verified& result) {
  std::vector<WindowState> windows = decision.window_states;
  const auto only_copies = static_cast<std::int64_t>(std::erase_if(windows, std::mem_fn(&WindowState::is_only_copy)));
  if (only_copies > 0)
    result.reason = count_of(only_copies, "window") + " whose input has trimmed its rows could not be compared";
  compare_windows(context, id, windows, lake, connection,
                  [&](const Sql& difference, const Sql& /*fresh*/) { count_into(result, connection, difference); });
}

void verify_rows(const Context& context, NodeId id, const lake::Lake& lake, duck::Connection& connection,
                 Verified& result) {
  const project::Strategy& strategy = context.strategy(id);
  RunnableSql script = model_sql(context, id);
  script.query = admitted(context, id, script.query);
  set_up(connection, script);
  Sql stored = sql("FROM {}", lake.table(analysis::stored_table(context.journal.state(), context.node(id))->name));
  Columns columns = compared_columns(context, id);
  // These keep by design what the query no longer gives.
  bool keeps_others = std::holds_alternative<project::strategy::Dynamic>(strategy);
  if (const auto* scd2 = std::get_if<project::strategy::Scd2>(&strategy)) {
    stored = sql("{} WHERE is_current", stored);
    keeps_others = !scd2->close_deletes;
    std::erase_if(columns, [&](const Column& column) {
      if (contains_name(scd2->key, column.name) || contains_name(scd2->track, column.name)) return false;
      return !scd2->track.empty() || contains_name(scd2->ignore, column.name) ||
             iequals(column.name, scd2->time.value_or(""));
    });
  }
  if (keeps_others) {
    stored = sql("FROM ({}) s SEMI JOIN ({}\n) n ON {}", stored, script.query,
                 lake::same_values(lake::identifying_columns(strategy), "n", "s"));
  }
  count_into(result, connection,
             difference_from_query(context, id, stored,
                                   lake::rows_once_written(strategy, context.analysed(id).table_columns, script.query),
                                   columns));
}

Verified verify_table(const Context& context, NodeId id, const lake::Lake* lake) {
  Verified result{context.node(id).name};
  if (lake == nullptr) return {.name = result.name, .reason = "it has not been built"};
  duck::Connection connection = lake->connect();
  const bool is_model = context.node(id).kind() == "model";
  const Decision decision = is_model ? decide(context, id, observe(context, id, connection)) : Decision();
  if (const auto why = why_unverifiable(context, id, decision)) return {.name = result.name, .reason = *why};
  try {
    connection.execute(sql("BEGIN"));
    context.traits(id).has_windows ? verify_windows(context, id, decision, *lake, connection, result)
                                   : verify_rows(context, id, *lake, connection, result);
  } catch (const Failure& failure) {
    throw_if_interrupted();
    const std::string message = failure.what();
    return {
        .name = result.name, .agrees = false, .reason = "its query fails: " + message.substr(0, message.find('\n'))};
  }
  const Columns& stored = analysis::stored_table(context.journal.state(), context.node(id))->columns;
  const bool is_reshaped = !same_shape(stored, context.analysed(id).table_columns);
  result.agrees = result.missing + result.extra == 0 && !is_reshaped;
  if (is_reshaped) {
    result.reason = "its columns are not those of its query";
  } else if (!*result.agrees && context.analysed(id).binding->facts.order_dependent) {
    result.reason = "its query depends on the order of rows, so ties may have fallen otherwise";
  }
  return result;
}

}  // namespace

Verification verify_tables(const project::Project& project, const Selectors& selectors) {
  const Request request{.selectors = selectors};
  Session session(project, request);
  if (session.has_blocking_errors()) return {.diagnostics = session.diagnostics()};
  Context& context = *session.context;
  Verification verification;
  for (const NodeId id : context.analysis->order) {
    follow_view(context, id);
    if (!context.options.selected[id] || context.traits(id).is_view()) continue;
    verification.tables.push_back(verify_table(context, id, session.lake.get()));
  }
  return verification;
}

}  // namespace hw::run
