#include "lineage/plan/operators.hpp"

#include <algorithm>
#include <utility>

#include "lineage/plan/functions.hpp"

namespace hw::lineage::walk {
namespace {

void replace_columns(Rows& rows, Values columns) {
  rows.columns = std::move(columns);
  rows.columns_unknown = false;
}

void decide_by_all(const plan::Expressions& expressions, EdgeKind kind, Rows& rows) {
  for (const Value& value : evaluate(expressions, rows)) rows.decide_by(value, kind);
}

bool contains(const std::vector<std::size_t>& numbers, std::size_t number) {
  return std::ranges::find(numbers, number) != numbers.end();
}

Hash hash_sets(const std::vector<std::vector<std::size_t>>& sets) {
  Hasher hasher;
  for (const auto& set : sets) {
    hasher.add(set.size());
    for (const std::size_t group : set) hasher.add(group);
  }
  return hasher.finish();
}

Value grouping(const std::vector<std::size_t>& arguments, const Values& groups, const Hash& place) {
  ValueBuilder builder("grouping", Hasher().add(place).add(hash_sets({arguments})).finish());
  for (const std::size_t group : arguments) builder.add(groups.at(group), EdgeKind::Transformation);
  return builder.finish(false);
}

/// The rows multiply by the length of each list.
void multiply_by(const Values& lists, Rows& rows) {
  for (Value list : lists) {
    if (list.has_fixed_length) list.shared_inputs = nullptr;
    rows.decide_by(list, EdgeKind::Join);
  }
}

}  // namespace

void group_by(const Values& keys, Rows& rows) {
  for (const Value& key : keys) {
    if (key.outer_column == 0) rows.decide_by(key, EdgeKind::GroupBy);
  }
}

void project(const plan::Projection& step, Rows& rows) { replace_columns(rows, evaluate(step.expressions, rows)); }

void list_values(const plan::Values& step, Rows& rows) {
  std::vector<Values> cells(step.rows.empty() ? 0 : step.rows.front().size());
  for (const plan::Expressions& row : step.rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i].push_back(evaluate(row.at(i), rows));
  }
  Values columns;
  for (const Values& column : cells) columns.emplace_back(either(column)).is_user_cast = false;
  rows.begin_step("values", hash_all("", step.rows.size()));
  replace_columns(rows, std::move(columns));
}

void filter(const plan::Filter& step, Rows& rows) {
  EdgeKind kind = EdgeKind::Filter;
  if (step.clause == plan::Clause::On) kind = EdgeKind::Join;
  if (step.clause == plan::Clause::Limit) kind = EdgeKind::Sort;
  rows.begin_step("filter");
  decide_by_all(step.conditions, kind, rows);
  for (const plan::Expression& condition : step.conditions) assume(condition, rows.columns);
  if (step.kept.empty()) return;
  Values kept;
  for (const std::size_t column : step.kept) kept.push_back(rows.column(column));
  replace_columns(rows, std::move(kept));
}

void aggregate(const plan::Aggregate& step, Rows& rows) {
  const Values groups = evaluate(step.groups, rows);
  const bool has_rows = !groups.empty() && std::ranges::none_of(step.sets, [](const auto& set) { return set.empty(); });
  const Hash place = hash_all("group", rows.groupings);
  Values columns = groups;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (std::ranges::all_of(step.sets, [&](const auto& set) { return contains(set, i); })) continue;
    columns[i].nullable = true;
    columns[i].tag(hash_all("left out", i, place));
  }
  for (const plan::Expression& call : step.aggregates) columns.push_back(evaluate_aggregate(call, rows, has_rows));
  for (const auto& arguments : step.groupings) columns.push_back(grouping(arguments, groups, place));

  Values keys = groups;
  for (std::size_t i = step.user_groups; i < keys.size(); ++i) keys[i].shared_inputs = nullptr;
  rows.begin_step("aggregate", hash_sets(step.sets));
  group_by(keys, rows);
  rows.is_one_row = groups.empty() && step.sets.size() <= 1;
  ++rows.groupings;
  replace_columns(rows, std::move(columns));
}

void add_windows(const plan::Window& step, Rows& rows) {
  for (Value& value : evaluate(step.expressions, rows)) rows.columns.push_back(std::move(value));
}

void unnest(const plan::Unnest& step, Rows& rows) {
  const Values lists = evaluate(step.lists, rows);
  const Hash place = hash_all("", rows.joins++);
  rows.begin_step("unnest");
  multiply_by(lists, rows);
  for (const Value& list : lists) {
    rows.columns.push_back(ValueBuilder("unnest", place).add(list, EdgeKind::Transformation, Shape::Kept).finish(true));
  }
}

void call_table_function(const plan::TableFunction& step, const Hash& settings, Rows& rows) {
  Values arguments;
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    if (!contains(step.passed, i)) arguments.push_back(rows.column(i));
  }
  if (step.is_volatile) arguments.push_back({.is_volatile = true});
  if (!is_generator(step.name)) {
    arguments.push_back(opaque_value("`" + step.name + "` returns data that Headwater cannot see"));
  }
  const Hash place = hash_all("", rows.joins++, settings);
  rows.begin_step("table function", settings);
  multiply_by(arguments, rows);

  const bool counts = step.name == "range" || step.name == "generate_series";
  Values columns;
  for (const std::size_t column : step.columns) {
    const Shape shape = step.name == "unnest" && column == 0 ? Shape::Kept : Shape::Lost;
    ValueBuilder builder("table function", hash_all("", column, place));
    for (const Value& argument : arguments) builder.add(argument, EdgeKind::Transformation, shape);
    columns.push_back(builder.finish(!counts));
  }
  for (const std::size_t column : step.passed) columns.push_back(rows.column(column));
  replace_columns(rows, std::move(columns));
}

void sort(const plan::Sort& step, const Hash& settings, Rows& rows) {
  rows.begin_step("sort", settings);
  decide_by_all(step.keys, EdgeKind::Sort, rows);
}

void limit(const plan::Limit& step, const Hash& settings, Rows& rows) {
  rows.order_dependent |= !rows.is_one_row && !step.is_only_counted;
  rows.begin_step("limit", settings);
  decide_by_all(step.bounds, EdgeKind::Filter, rows);
}

void sample(const Hash& settings, Rows& rows) {
  rows.begin_step("sample", settings);
  rows.is_volatile = true;
  rows.order_dependent = true;
}

void distinct(const plan::Distinct& step, const Hash& settings, Rows& rows) {
  // A collation shows as a function of the column, and then any of the values that it equates may be kept.
  const bool keeps_any =
      step.is_on || step.keys.size() < rows.columns.size() ||
      std::ranges::any_of(step.keys, [](const auto& key) { return key.form != plan::Form::Reference; });
  rows.begin_step("distinct", settings);
  group_by(evaluate(step.keys, rows), rows);
  decide_by_all(step.orders, EdgeKind::Sort, rows);
  rows.order_dependent |= keeps_any;
}

void pivot(const plan::Pivot& step, const Hash& settings, Rows& rows) {
  if (rows.columns_unknown || rows.columns.size() < step.groups + 2) {
    replace_columns(rows, Values(step.width, rows.column(rows.columns.size())));
    return;
  }
  const std::size_t aggregates = rows.columns.size() - step.groups - 1;
  Values columns(rows.columns.begin(), rows.columns.begin() + static_cast<std::ptrdiff_t>(step.groups));
  for (std::size_t i = 0; step.groups + i < step.width; ++i) {
    columns.push_back(ValueBuilder("pivot", hash_all("", i, settings))
                          .add(rows.columns[step.groups + (i % aggregates)], EdgeKind::Aggregation, Shape::Kept)
                          .add(rows.columns.back(), EdgeKind::Conditional)
                          .finish(true));
  }
  replace_columns(rows, std::move(columns));
}

void take_scalar(Rows& rows) {
  Value value = rows.column(0);
  value.nullable |= !rows.is_one_row;
  value.is_user_cast = false;
  value.tag(hash_all("scalar", rows.groupings++));
  rows.begin_step("scalar");
  rows.is_one_row = true;
  replace_columns(rows, {value});
}

}  // namespace hw::lineage::walk
