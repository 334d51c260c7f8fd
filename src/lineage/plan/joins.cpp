#include <algorithm>
#include <utility>

#include "lineage/plan/operators.hpp"

namespace hw::lineage::walk {
namespace {

using plan::JoinType;

/// DuckDB joins a subquery to its outer query by matching each outer column with its own copy.
bool is_generated(const plan::Expression& condition, const Rows& both) {
  if (condition.form != plan::Form::Call || condition.name != "COMPARE_NOT_DISTINCT_FROM") return false;
  const Values sides = evaluate(condition.arguments, both);
  return sides.at(0).outer_column != 0 && sides[0].outer_column == sides.at(1).outer_column;
}

/// The column may now be NULL in a row that had no match.
void pad(Value& column, const Hash& place) {
  column.nullable = true;
  column.outer_column = 0;
  column.tag(place);
}

Value mark(const Values& conditions, const Hash& subquery) {
  ValueBuilder builder("mark", subquery);
  for (const Value& condition : conditions) builder.add(condition, EdgeKind::Transformation);
  return builder.finish(!conditions.empty());
}

/// A subquery that gives each row one value leaves the rows as they are, so its logic is that value's alone.
bool only_adds_values(const plan::Join& step, const Rows& right) {
  return step.type == JoinType::Single || step.type == JoinType::Mark ||
         (step.type == JoinType::Inner && step.conditions.empty() && right.is_one_row);
}

void pad_sides(JoinType type, std::size_t left_width, const Hash& place, Values& columns) {
  const bool pads_both = type == JoinType::Full || type == JoinType::Positional;
  const bool pads_left = pads_both || type == JoinType::Right;
  const bool pads_right = pads_both || type == JoinType::Left || type == JoinType::Single;
  const Hash padded = hash_all("padded", 0, place);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i < left_width ? pads_left : pads_right) pad(columns[i], padded);
    if (type == JoinType::Single && i >= left_width) columns[i].is_user_cast = false;
  }
}

void intersect_or_except(const plan::SetOperation& step, Rows& left, const Rows& right) {
  for (std::size_t i = 0; i < left.columns.size(); ++i) {
    const Values sides = {left.column(i), right.column(i)};
    if (sides[0].outer_column != 0 && sides[0].outer_column == sides[1].outer_column) continue;
    for (const Value& side : sides) left.decide_by(side, EdgeKind::Filter);
    if (step.kind == plan::SetKind::Except) continue;
    left.columns[i] = either(sides);
    left.columns[i].nullable = sides[0].nullable && sides[1].nullable;
  }
}

}  // namespace

void join(const plan::Join& step, Rows& left, Rows& right) {
  const std::size_t left_width = left.columns.size();
  const bool adds_values = only_adds_values(step, right);
  // The two sides of a self-join hold the same columns, with other values.
  const Hash place = adds_values ? hash_all("subquery", 0, right.logic) : hash_all("right", left.joins++);
  for (Value& column : right.columns) left.columns.emplace_back(std::move(column)).tag(place);
  left.columns_unknown |= right.columns_unknown;
  left.absorb(right);

  Values conditions;
  for (const plan::Expression& condition : step.conditions) {
    if (is_generated(condition, left)) continue;
    conditions.push_back(evaluate(condition, left));
    if (step.type == JoinType::Inner || step.type == JoinType::Semi) assume(condition, left.columns);
  }
  if (step.type == JoinType::Mark) {
    left.columns.resize(left_width);
    left.columns.push_back(mark(conditions, place));
    return;
  }
  if (!adds_values) {
    left.begin_step(step.is_asof ? "asof join" : "join",
                    hash_all("", static_cast<std::size_t>(step.type), right.logic));
  }
  for (const Value& condition : conditions) left.decide_by(condition, EdgeKind::Join);
  left.order_dependent |= step.is_asof || step.type == JoinType::Positional;
  if (step.type == JoinType::Semi || step.type == JoinType::Anti) left.columns.resize(left_width);
  pad_sides(step.type, left_width, place, left.columns);
}

void combine(const plan::SetOperation& step, std::vector<Rows>& branches) {
  Rows& result = branches.at(0);
  Hasher others;
  for (std::size_t i = 1; i < branches.size(); ++i) {
    result.absorb(branches[i]);
    others.add(branches[i].logic);
  }
  result.begin_step(step.all ? "all" : "set", hash_all("", static_cast<std::size_t>(step.kind), others.finish()));
  if (step.kind != plan::SetKind::Union) {
    for (std::size_t i = 1; i < branches.size(); ++i) intersect_or_except(step, result, branches[i]);
    return;
  }
  for (std::size_t i = 0; i < result.columns.size(); ++i) {
    Values column;
    column.reserve(branches.size());
    for (const Rows& branch : branches) column.push_back(branch.column(i));
    result.columns[i] = either(column);
  }
  if (!step.all) group_by(result.columns, result);
}

}  // namespace hw::lineage::walk
