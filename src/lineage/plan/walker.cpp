#include "lineage/plan/walker.hpp"

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "lineage/plan/operators.hpp"

namespace hw::lineage::walk {
namespace {

void lose_track(std::string reason, std::vector<Rows>& inputs) {
  Rows& rows = inputs.front();
  for (std::size_t i = 1; i < inputs.size(); ++i) rows.absorb(inputs[i]);
  rows.begin_step("unknown");
  rows.decide_by(opaque_value(std::move(reason)), EdgeKind::Filter);
  rows.columns_unknown = true;
}

Value source_column(const std::string& relation, const Column& column) {
  Value value{.logic = Hasher().add(relation).add(lower(column.name)).finish(), .nullable = column.nullable};
  value.set_inputs({{.relation = relation, .column = column.name, .same_shape = true}});
  return value;
}

bool says_the_same(const Value& a, const Value& b) {
  return a.inputs() == b.inputs() && a.nullable == b.nullable && !a.opaque == !b.opaque &&
         a.is_volatile == b.is_volatile && a.order_dependent == b.order_dependent && a.outer_column == b.outer_column;
}

}  // namespace

Rows to_rows(const QueryFacts& facts) {
  Rows rows{.influences = facts.influences,
            .opaque = facts.opaque_rows,
            .logic = facts.rows_logic,
            .is_volatile = facts.volatile_rows,
            .order_dependent = facts.order_dependent};
  for (const ColumnFacts& column : facts.columns) rows.columns.push_back(to_value(column));
  return rows;
}

Rows Walker::run(const plan::Operator& root) {
  Rows rows;
  visit(root, rows);
  return rows;
}

Rows Walker::run_until(const plan::Operator& root, const plan::Operator& write) {
  for (const plan::Operator* node = &root; node != &write; node = &node->children.back()) {
    if (const auto* with = std::get_if<plan::With>(&node->step)) ctes_[with->id] = run(node->children.front());
  }
  return run(write);
}

/// Plans are thousands of operators deep, so little is kept on the stack here.
void Walker::visit(const plan::Operator& node, Rows& result) {
  std::vector<Rows> inputs(std::max<std::size_t>(node.children.size(), 1));
  if (!node.children.empty()) visit(node.children[0], inputs[0]);
  const auto* join = std::get_if<plan::Join>(&node.step);
  if (const auto* with = std::get_if<plan::With>(&node.step)) {
    // Each reader copies these, so repeats would double along a chain of CTEs.
    normalize(inputs[0].influences);
    ctes_[with->id] = std::move(inputs[0]);
    visit(node.children.at(1), inputs[0]);
  } else if (const auto* recursion = std::get_if<plan::Recursion>(&node.step)) {
    visit_recursion(node, *recursion, inputs);
  } else if (join != nullptr && !join->correlated.empty()) {
    visit_correlated(node, *join, inputs);
  } else {
    for (std::size_t i = 1; i < node.children.size(); ++i) visit(node.children[i], inputs[i]);
    apply(node, inputs);
  }
  result = std::move(inputs[0]);
}

void Walker::visit_correlated(const plan::Operator& node, const plan::Join& step, std::vector<Rows>& inputs) {
  Rows& left = inputs[0];
  const std::size_t enclosing = outer_column_count_;
  outer_columns_.emplace_back();
  for (const std::size_t index : step.correlated) {
    if (index < left.columns.size() && left.columns[index].outer_column == 0) {
      left.columns[index].outer_column = ++outer_column_count_;
    }
    outer_columns_.back().push_back(left.column(index));
  }
  visit(node.children.at(1), inputs[1]);
  outer_columns_.pop_back();
  join(step, left, inputs[1]);
  for (Value& column : left.columns) {
    if (column.outer_column > enclosing) column.outer_column = 0;
  }
}

/// Runs the step until it adds nothing to what is known. Meanwhile a column's logic is only its position.
void Walker::visit_recursion(const plan::Operator& node, const plan::Recursion& step, std::vector<Rows>& inputs) {
  const Hash place = hash_all("recursion", recursion_depth_++);
  Values known = inputs[0].columns;
  for (bool grew = true; grew;) {
    for (std::size_t i = 0; i < known.size(); ++i) known[i].logic = hash_all("", i, place);
    ctes_[step.id] = {.columns = known, .logic = place};
    visit(node.children.at(1), inputs[1]);
    grew = false;
    for (std::size_t i = 0; i < known.size(); ++i) {
      Value wider = either({known[i], inputs[1].column(i)});
      grew |= !says_the_same(wider, known[i]);
      known[i] = std::move(wider);
    }
  }
  --recursion_depth_;

  Rows& rows = inputs[0];
  combine({plan::SetKind::Union, step.all || !step.keys.empty()}, inputs);
  group_by(evaluate(step.keys, rows), rows);
  rows.order_dependent |= !step.keys.empty();
  // Any column may feed any other, or end the recursion.
  Hasher all;
  for (const Value& column : rows.columns) all.add(column.logic);
  const Hash whole = all.finish();
  rows.begin_step("recursion", whole);
  for (Value& column : rows.columns) column.tag(whole);
}

void Walker::apply(const plan::Operator& node, std::vector<Rows>& inputs) {
  Rows& rows = inputs[0];
  const Hash& settings = node.settings;
  std::visit(
      Overloaded{
          [&](const plan::Scan& step) { rows = scan(step); },
          [&](const plan::TableFunction& step) { call_table_function(step, settings, rows); },
          [&](const plan::Values& step) { list_values(step, rows); },
          [&](const plan::OneRow&) { rows = {.columns = {Value{}}, .is_one_row = true}; },
          [&](const plan::Projection& step) { project(step, rows); },
          [&](const plan::Filter& step) { filter(step, rows); },
          [&](const plan::Aggregate& step) { aggregate(step, rows); },
          [&](const plan::Window& step) { add_windows(step, rows); },
          [&](const plan::Unnest& step) { unnest(step, rows); },
          [&](const plan::Sort& step) { sort(step, settings, rows); },
          [&](const plan::Limit& step) { limit(step, settings, rows); },
          [&](const plan::Sample&) { sample(settings, rows); },
          [&](const plan::Distinct& step) { distinct(step, settings, rows); },
          [&](const plan::ScalarSubquery&) { take_scalar(rows); },
          [&](const plan::Pivot& step) { pivot(step, settings, rows); },
          [&](const plan::Join& step) { join(step, rows, inputs.at(1)); },
          [&](const plan::SetOperation& step) { combine(step, inputs); },
          [&](const plan::Correlated&) {
            if (outer_columns_.empty()) return lose_track("a subquery has no outer query", inputs);
            rows = {.columns = outer_columns_.back(), .logic = hash_of("outer")};
          },
          [&](const plan::CteScan& step) {
            if (!ctes_.contains(step.id)) return lose_track("a CTE has no definition in the plan", inputs);
            rows = ctes_.at(step.id);
            if (step.is_recurring) rows.begin_step("recurring");
          },
          [&](const plan::Unknown& step) { lose_track("Headwater cannot follow the operator " + step.name, inputs); },
          [](const plan::Write&) {},
          [](const plan::With&) {},
          [](const plan::Recursion&) {},
      },
      node.step);
}

Rows Walker::scan(const plan::Scan& step) {
  const plan::TableName& name = step.table;
  const std::optional<ScannedTable> table = lookup_(name.catalog, name.schema, name.table);
  if (!table || (table->staged == nullptr && table->columns == nullptr)) {
    const Value unknown = opaque_value("`" + name.schema + "." + name.table + "` is not a table of the project");
    Rows rows{.columns = Values(step.columns.size(), unknown)};
    rows.decide_by(unknown, EdgeKind::Filter);
    return rows;
  }
  Rows rows{.logic = hash_of(table->relation)};
  if (table->staged == nullptr) {
    relations_.insert(table->relation);
  } else {
    relations_.insert(table->staged->relations.begin(), table->staged->relations.end());
    rows = to_rows(*table->staged);
    for (Value& column : rows.columns) column.tag(hash_of("staged"));
  }
  Values columns;
  for (const std::optional<std::size_t>& index : step.columns) {
    if (!index) {
      columns.push_back(opaque_value("`rowid` is where a row happens to be stored"));
    } else if (table->staged == nullptr && *index < table->columns->size()) {
      columns.push_back(source_column(table->relation, (*table->columns)[*index]));
    } else {
      columns.push_back(rows.column(*index));
    }
  }
  rows.columns = std::move(columns);
  return rows;
}

}  // namespace hw::lineage::walk
