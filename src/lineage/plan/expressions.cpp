#include "lineage/plan/expressions.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/names.hpp"
#include "lineage/fields.hpp"
#include "lineage/plan/functions.hpp"

namespace hw::lineage::walk {
namespace {

using plan::Expression;
using plan::Form;

Shape shape_of(Passes passes, std::size_t argument) {
  const bool kept = passes == Passes::All || (passes != Passes::None && argument == 0) ||
                    (passes == Passes::FirstAndThird && argument == 2);
  return kept ? Shape::Kept : Shape::Lost;
}

bool may_be_null(NotNull rule, const Values& arguments) {
  switch (rule) {
    case NotNull::IfAllAre:
      return std::ranges::any_of(arguments, &Value::nullable);
    case NotNull::IfAnyIs:
      return std::ranges::all_of(arguments, &Value::nullable);
    default:
      return rule == NotNull::Unknown;
  }
}

Value call(const Expression& expression, const Values& arguments) {
  const FunctionTraits traits = scalar_traits(expression.name);
  ValueBuilder builder("call", expression.settings);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    builder.add(arguments[i], EdgeKind::Transformation, shape_of(traits.passes, i));
  }
  Value value = builder.finish(expression.makes_null || may_be_null(traits.not_null, arguments));
  value.is_volatile |= expression.is_volatile;
  value.has_fixed_length = expression.name == "unpivot_list";
  return value;
}

Hash logic_of_all(const Expression& expression, const Values& arguments) {
  Hasher all;
  for (const Value& argument : arguments) all.add(argument.logic);
  return all.add(expression.settings).finish();
}

/// What decides how long a list is, but for the columns that `read` has among its inputs already.
Value length_of(Value list, const Value& read) {
  std::vector<Input> inputs = list.inputs();
  std::erase_if(inputs, [&](const Input& input) {
    return !input.into.empty() || std::ranges::any_of(read.inputs(), [&](const Input& other) {
      return other.column == input.column && other.relation == input.relation && other.into.empty() &&
             path_inside(input.field, other.field);
    });
  });
  list.set_inputs(std::move(inputs));
  return list;
}

Value apply_lambda(const Expression& expression, const Values& arguments) {
  const Value& list = arguments.at(0);
  Rows scope{.columns = Values(expression.index - 1)};
  scope.columns.insert(scope.columns.end(), arguments.begin(), arguments.end());
  const Value body = evaluate(expression.body.at(0), scope);
  ValueBuilder builder("lambda", logic_of_all(expression, arguments));
  if (expression.name == "list_filter") {
    builder.add(list, EdgeKind::Transformation, Shape::Kept).add(body, EdgeKind::Transformation);
  } else {
    builder.add(body, EdgeKind::Transformation, Shape::Kept).add(length_of(list, body), EdgeKind::Transformation);
  }
  return builder.finish(true);
}

Value make_struct(const Expression& expression, const Values& arguments, bool nullable) {
  ValueBuilder builder("struct", logic_of_all(expression, arguments));
  for (const plan::Part& part : expression.parts) {
    const Value& argument = arguments.at(part.argument);
    builder.add(part.field.empty() ? argument : field_of(argument, part.field),
                part.is_converted ? EdgeKind::Transformation : EdgeKind::Identity,
                part.is_converted ? Shape::Lost : Shape::Kept, dotted_part(part.name));
  }
  return builder.finish(nullable);
}

Value cast(const Expression& expression, const Values& arguments) {
  const bool nullable = expression.makes_null || arguments.at(0).nullable;
  if (!expression.parts.empty()) return make_struct(expression, arguments, nullable);
  return ValueBuilder("cast", expression.settings).add(arguments[0], EdgeKind::Transformation).finish(nullable);
}

bool is_column(const Expression& expression, std::size_t index) {
  return expression.form == Form::Reference && expression.index == index;
}

/// Whether a branch is a column that the CASE takes only where it is not NULL.
bool is_guarded(const Expression& expression, std::size_t branch) {
  const Expression& result = expression.arguments[branch];
  if (result.form != Form::Reference) return false;
  for (std::size_t i = 0; i <= branch && i < expression.conditions.size(); ++i) {
    const Expression& condition = expression.conditions[i];
    const bool guards = condition.name == (i == branch ? "OPERATOR_IS_NOT_NULL" : "OPERATOR_IS_NULL");
    if (condition.form == Form::Call && guards && is_column(condition.arguments.at(0), result.index)) return true;
  }
  return false;
}

Value choose(const Expression& expression, const Values& branches, const Rows& input) {
  ValueBuilder builder("case", expression.settings);
  bool nullable = false;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    builder.add(branches[i], EdgeKind::Transformation, Shape::Kept);
    nullable |= branches[i].nullable && !is_guarded(expression, i);
  }
  if (expression.is_generated) return builder.finish(nullable);
  for (const Expression& when : expression.conditions) builder.add(evaluate(when, input), EdgeKind::Conditional);
  return builder.finish(nullable);
}

/// Rows that tie on every argument are alike to the function, whatever their order.
bool sorts_by_all(const Values& arguments, const Values& orders) {
  return std::ranges::all_of(arguments, [&](const Value& argument) {
    return std::ranges::find(orders, argument.logic, &Value::logic) != orders.end();
  });
}

void add_arguments(ValueBuilder& builder, const Expression& function, const Values& arguments, EdgeKind kind) {
  const FunctionTraits traits = aggregate_traits(function.name);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    builder.add(arguments[i], kind, shape_of(traits.passes, i));
    if (traits.compares || function.is_distinct) builder.add(arguments[i], kind);
  }
}

Value window(const Expression& function, const Values& arguments, const Rows& input) {
  const FunctionTraits traits = aggregate_traits(function.name);
  const bool aggregates = !function.name.starts_with("WINDOW_");
  ValueBuilder builder("window", hash_all("", input.steps, function.settings));
  add_arguments(builder, function, arguments, aggregates ? EdgeKind::Aggregation : EdgeKind::Transformation);
  for (const Value& filter : evaluate(function.conditions, input)) builder.add(filter, EdgeKind::Conditional);
  for (const Value& key : evaluate(function.partitions, input)) {
    if (key.outer_column == 0) builder.add(key, EdgeKind::Window);
  }
  for (const Value& key : evaluate(function.orders, input)) builder.add(key, EdgeKind::Window);
  for (const Value& bound : evaluate(function.bounds, input)) builder.add(bound, EdgeKind::Window);
  Value value = builder.finish(traits.not_null != NotNull::Always);
  value.order_dependent |= traits.order != Order::Ignored || function.counts_rows;
  return value;
}

Value compute(const Expression& expression, const Values& arguments, const Rows& input) {
  switch (expression.form) {
    case Form::Constant:
      return {.logic = expression.settings, .nullable = expression.makes_null};
    case Form::Cast:
      return cast(expression, arguments);
    case Form::Case:
      return choose(expression, arguments, input);
    case Form::Call:
      return call(expression, arguments);
    case Form::Lambda:
      return apply_lambda(expression, arguments);
    case Form::Field:
      return field_of(arguments.at(0), expression.name);
    case Form::Struct:
      return make_struct(expression, arguments, expression.name != "struct_pack" && expression.name != "row");
    case Form::Window:
      return window(expression, arguments, input);
    default: {
      ValueBuilder builder("unknown", expression.settings);
      builder.add(opaque_value("Headwater cannot follow " + expression.name), EdgeKind::Transformation);
      for (const Value& argument : arguments) builder.add(argument, EdgeKind::Transformation);
      return builder.finish(true);
    }
  }
}

void assume_not_null(const Expression& expression, Values& columns) {
  if (expression.form == Form::Cast && !expression.makes_null) assume_not_null(expression.arguments.at(0), columns);
  if (expression.form == Form::Reference && expression.index < columns.size()) {
    columns[expression.index].nullable = false;
  }
}

}  // namespace

Value evaluate(const Expression& expression, const Rows& input) {
  if (expression.form == Form::Reference) return input.column(expression.index);
  Value value = compute(expression, evaluate(expression.arguments, input), input);
  value.is_user_cast = expression.is_user_cast;
  return value;
}

Values evaluate(const plan::Expressions& expressions, const Rows& input) {
  Values values;
  values.reserve(expressions.size());
  for (const Expression& expression : expressions) values.push_back(evaluate(expression, input));
  return values;
}

Value evaluate_aggregate(const Expression& aggregate, const Rows& input, bool has_rows) {
  if (aggregate.form != Form::Aggregate) return evaluate(aggregate, input);
  const Values arguments = evaluate(aggregate.arguments, input);
  // An outer column that is a list cannot be grouped by, so DuckDB carries it with `first`.
  if (aggregate.name == "first" && arguments.at(0).outer_column != 0 && aggregate.conditions.empty() && has_rows) {
    return arguments[0];
  }
  const FunctionTraits traits = aggregate_traits(aggregate.name);
  const Values orders = evaluate(aggregate.orders, input);
  ValueBuilder builder("aggregate", hash_all("", input.groupings, aggregate.settings));
  add_arguments(builder, aggregate, arguments, aggregate.is_generated ? EdgeKind::Identity : EdgeKind::Aggregation);
  for (const Value& filter : evaluate(aggregate.conditions, input)) builder.add(filter, EdgeKind::Conditional);
  for (const Value& key : orders) builder.add(key, EdgeKind::Conditional);
  const bool may_be_empty = !has_rows || !aggregate.conditions.empty();
  Value value =
      builder.finish(may_be_null(traits.not_null, arguments) || (may_be_empty && traits.not_null != NotNull::Always));
  value.order_dependent |=
      traits.order == Order::Ties || (traits.order == Order::Matters && !sorts_by_all(arguments, orders));
  return value;
}

void assume(const Expression& condition, Values& columns) {
  if (condition.form != Form::Call) {
    assume_not_null(condition, columns);
  } else if (condition.name == "CONJUNCTION_AND") {
    for (const Expression& part : condition.arguments) assume(part, columns);
  } else if (condition.name == "OPERATOR_NOT") {
    const Expression& negated = condition.arguments.at(0);
    const bool is_null_test = negated.form == Form::Call && negated.name == "OPERATOR_IS_NULL";
    assume_not_null(is_null_test ? negated.arguments.at(0) : negated, columns);
  } else if (rejects_null(condition.name)) {
    assume_not_null(condition.arguments.at(0), columns);
    if (condition.arguments.size() == 2) assume_not_null(condition.arguments[1], columns);
  }
}

}  // namespace hw::lineage::walk
