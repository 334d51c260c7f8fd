#include "lineage/plan_resolver.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lineage/plan/walker.hpp"

namespace hw::lineage {
namespace {

namespace plan = duck::plan;
using walk::Rows;
using walk::Value;

QueryFacts to_facts(const Rows& rows, std::size_t width, const std::set<std::string>& relations) {
  QueryFacts facts{.influences = rows.influences,
                   .opaque_rows = rows.opaque,
                   .relations = {relations.begin(), relations.end()},
                   .rows_logic = rows.logic,
                   .volatile_rows = rows.is_volatile,
                   .order_dependent = rows.order_dependent};
  normalize(facts.influences);
  facts.influences.shrink_to_fit();
  facts.columns.reserve(width);
  for (std::size_t i = 0; i < width; ++i) {
    const Value column = rows.column(i);
    facts.columns.push_back(walk::to_facts(column));
    facts.order_dependent |= column.order_dependent;
  }
  return facts;
}

/// CTEs and RETURNING lie above it.
const plan::Operator* find_write(const duck::Bound& statement) {
  const plan::Operator* node = statement.plan ? &statement.plan->root : nullptr;
  while (node != nullptr && !std::holds_alternative<plan::Write>(node->step)) {
    node = node->children.empty() ? nullptr : &node->children.back();
  }
  return node;
}

/// An UPDATE of a list sets every other column to itself.
bool is_own_column(const Value& value, const std::optional<ScannedTable>& table, std::size_t column) {
  if (!table || table->columns == nullptr || column >= table->columns->size() || value.inputs().size() != 1)
    return false;
  return value.inputs()[0] ==
         Input{.relation = table->relation, .column = (*table->columns)[column].name, .same_shape = true};
}

void apply(const plan::Change& change, const Rows& given, const std::optional<ScannedTable>& target, Rows& table) {
  table.begin_step(change.action, given.logic);
  for (const Value& condition : walk::evaluate(change.conditions, given)) table.decide_by(condition, EdgeKind::Filter);
  for (std::size_t i = 0; i < change.columns.size() && change.columns[i] < table.columns.size(); ++i) {
    Value value = walk::evaluate(change.values.at(i), given);
    if (is_own_column(value, target, change.columns[i])) value.shared_inputs = nullptr;
    value.tag(table.logic);
    Value& column = table.columns[change.columns[i]];
    column = walk::either({column, value});
  }
}

}  // namespace

QueryFacts resolve_query(const duck::Bound& query, const TableLookup& lookup) {
  if (!query.plan) return opaque_facts(query.columns.size(), query.why_no_plan);
  walk::Walker walker(lookup);
  const Rows rows = walker.run(query.plan->root);
  QueryFacts facts = to_facts(rows, query.columns.size(), walker.relations());
  for (std::size_t i = 0; i < facts.columns.size(); ++i) {
    if (const std::optional<duck::ColumnPlace>& place = query.plan->places.at(i)) {
      facts.columns[i].offset = place->offset;
      facts.columns[i].length = place->length;
      facts.columns[i].is_user_cast |= place->is_cast;
    }
  }
  return facts;
}

void resolve_write(const duck::Bound& statement, const TableLookup& lookup, QueryFacts& table) {
  Rows rows = walk::to_rows(table);
  std::set<std::string> relations(table.relations.begin(), table.relations.end());
  if (const plan::Operator* node = find_write(statement)) {
    const auto& write = std::get<plan::Write>(node->step);
    walk::Walker walker(lookup);
    const Rows given = walker.run_until(statement.plan->root, *node);
    rows.absorb(given);
    // Of several rows that match one, any may be the one that updates it.
    rows.order_dependent |= given.joins > 0 && write.changes.at(0).action != "insert";
    const auto target = lookup(write.table.catalog, write.table.schema, write.table.table);
    for (const plan::Change& change : write.changes) apply(change, given, target, rows);
    relations.insert(walker.relations().begin(), walker.relations().end());
  } else {
    const Value unknown =
        walk::opaque_value(statement.plan ? "a statement does not only write rows" : statement.why_no_plan);
    rows.decide_by(unknown, EdgeKind::Filter);
    for (Value& column : rows.columns) column = walk::either({column, unknown});
  }
  QueryFacts result = to_facts(rows, table.columns.size(), relations);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    result.columns[i].offset = table.columns[i].offset;
    result.columns[i].length = table.columns[i].length;
  }
  table = std::move(result);
}

}  // namespace hw::lineage
