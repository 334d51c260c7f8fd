#include "lineage/plan/value.hpp"

#include <algorithm>
#include <utility>

#include "base/names.hpp"
#include "lineage/fields.hpp"

namespace hw::lineage::walk {
namespace {

/// The kind of an input that played `inner` in a value that now plays `outer`.
EdgeKind compose(EdgeKind outer, EdgeKind inner) {
  return outer >= EdgeKind::Conditional ? outer : std::max(outer, inner);
}

}  // namespace

Hash hash_all(std::string_view name, std::size_t number, const Hash& hash) {
  return Hasher().add(name).add(number).add(hash).finish();
}

const std::vector<Input>& Value::inputs() const {
  static const std::vector<Input> kNone;
  return shared_inputs ? *shared_inputs : kNone;
}

void Value::set_inputs(std::vector<Input> inputs) {
  normalize(inputs);
  shared_inputs = inputs.empty() ? nullptr : std::make_shared<const std::vector<Input>>(std::move(inputs));
}

void Value::tag(const Hash& place) { logic = Hasher().add(place).add(logic).finish(); }

Value opaque_value(std::string reason) {
  const Hash logic = hash_of(reason);
  return {.opaque = std::make_shared<const std::string>(std::move(reason)), .logic = logic, .is_volatile = true};
}

Value to_value(const ColumnFacts& facts) {
  Value value{.logic = facts.logic, .nullable = facts.nullable, .is_volatile = facts.is_volatile};
  value.set_inputs(inputs_of(facts.origin));
  if (const auto* opaque = std::get_if<Opaque>(&facts.origin)) value.opaque = opaque_value(opaque->reason).opaque;
  return value;
}

ColumnFacts to_facts(const Value& value) {
  std::vector<Input> inputs = value.inputs();
  // A struct is no copy of one of its fields.
  for (Input& input : inputs) {
    if (!input.into.empty()) input.kind = compose(EdgeKind::Transformation, input.kind);
  }
  normalize(inputs);
  inputs.shrink_to_fit();
  ColumnFacts facts{.nullable = value.nullable,
                    .is_user_cast = value.is_user_cast,
                    .is_volatile = value.is_volatile,
                    .logic = value.logic};
  if (value.opaque) {
    facts.origin = Opaque{*value.opaque, std::move(inputs)};
  } else if (!inputs.empty()) {
    facts.origin = Derived{std::move(inputs)};
  }
  return facts;
}

ValueBuilder::ValueBuilder(std::string_view operation, const Hash& settings) { logic_.add(operation).add(settings); }

ValueBuilder& ValueBuilder::add(const Value& argument, EdgeKind kind, Shape shape, std::string_view into) {
  logic_.add(static_cast<std::size_t>(kind)).add(argument.logic);
  if (!result_.opaque) result_.opaque = argument.opaque;
  result_.is_volatile |= argument.is_volatile;
  result_.order_dependent |= argument.order_dependent;
  for (const Input& input : argument.inputs()) {
    Input& added = inputs_.emplace_back(input);
    const bool was_packed = shape == Shape::Lost && !input.into.empty();
    added.kind = compose(kind, was_packed ? compose(EdgeKind::Transformation, input.kind) : input.kind);
    added.into = join_path(into, shape == Shape::Kept ? std::string_view(input.into) : "");
    added.same_shape = input.same_shape && shape == Shape::Kept;
  }
  return *this;
}

Value ValueBuilder::finish(bool nullable) {
  result_.set_inputs(std::move(inputs_));
  result_.logic = logic_.finish();
  result_.nullable = nullable;
  return std::move(result_);
}

Value either(const Values& branches) {
  ValueBuilder builder("either", {});
  for (const Value& branch : branches) builder.add(branch, EdgeKind::Identity, Shape::Kept);
  Value result = builder.finish(std::ranges::any_of(branches, &Value::nullable));
  result.is_user_cast = std::ranges::all_of(branches, &Value::is_user_cast);
  const auto differ = std::ranges::adjacent_find(branches, std::ranges::not_equal_to(), &Value::outer_column);
  if (!branches.empty() && differ == branches.end()) result.outer_column = branches.front().outer_column;
  return result;
}

Value field_of(const Value& value, std::string_view name) {
  Value field{.opaque = value.opaque,
              .logic = hash_all(name, 0, value.logic),
              .is_volatile = value.is_volatile,
              .order_dependent = value.order_dependent};
  field.set_inputs(inputs_of_field(value.inputs(), dotted_part(name)));
  return field;
}

Value Rows::column(std::size_t index) const {
  if (!columns_unknown && index < columns.size()) return columns[index];
  return opaque_value(opaque.value_or("the plan refers to a column that it does not have"));
}

void Rows::begin_step(std::string_view operation, const Hash& settings) {
  logic = Hasher().add(operation).add(settings).add(logic).finish();
  is_one_row = false;
  ++steps;
}

void Rows::decide_by(const Value& value, EdgeKind kind) {
  logic = hash_all("by", 0, Hasher().add(logic).add(value.logic).finish());
  for (const Input& input : value.inputs()) influences.push_back({input.relation, input.column, input.field, kind});
  if (!opaque && value.opaque) opaque = *value.opaque;
  is_volatile |= value.is_volatile;
  order_dependent |= value.order_dependent;
}

void Rows::absorb(const Rows& other) {
  influences.insert(influences.end(), other.influences.begin(), other.influences.end());
  if (!opaque) opaque = other.opaque;
  is_volatile |= other.is_volatile;
  order_dependent |= other.order_dependent;
}

}  // namespace hw::lineage::walk
