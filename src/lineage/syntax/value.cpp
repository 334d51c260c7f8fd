#include "lineage/syntax/value.hpp"

#include <algorithm>
#include <utility>

#include "base/names.hpp"
#include "base/text.hpp"
#include "lineage/fields.hpp"

namespace hw::lineage::syntax {
namespace {

bool is_direct(EdgeKind kind) { return kind <= EdgeKind::Aggregation; }

/// The kind of an input that reaches a value by `inner`, which in turn is used by `outer`.
EdgeKind chained(EdgeKind inner, EdgeKind outer) { return is_direct(outer) ? std::max(inner, outer) : outer; }

void insert(std::vector<Input>& inputs, Input input) {
  const auto place = std::ranges::lower_bound(inputs, input);
  if (place == inputs.end() || *place != input) inputs.insert(place, std::move(input));
}

void insert_all(std::vector<Input>& inputs, const std::vector<Input>& more, EdgeKind kind) {
  for (Input input : more) {
    input.kind = chained(input.kind, kind);
    if (kind != EdgeKind::Identity) {
      input.into.clear();
      input.same_shape = false;
    }
    insert(inputs, std::move(input));
  }
}

Hash combine(const Hash& before, const Hash& next, EdgeKind kind) {
  return Hasher().add(before).add(next).add(static_cast<std::uint64_t>(kind)).finish();
}

const NamedValue* find_named(const std::vector<NamedValue>& values, std::string_view name) {
  const auto found = std::ranges::find_if(values, [&](const NamedValue& value) { return iequals(value.name, name); });
  return found == values.end() ? nullptr : &*found;
}

}  // namespace

void Value::add(const Value& other, EdgeKind kind) {
  insert_all(inputs, other.inputs, kind);
  if (!opaque) opaque = other.opaque;
  holds_struct = holds_struct || (other.holds_struct && is_direct(kind));
  logic = combine(logic, other.logic, kind);
}

void Value::mark(std::string_view text) { logic = Hasher().add(logic).add(text).finish(); }

Value column_value(const std::string& relation, const std::string& column) {
  return {.inputs = {{.relation = relation, .column = column, .same_shape = true}},
          .logic = Hasher().add(relation).add(lower(column)).finish()};
}

Value opaque_value(std::string reason) { return {.opaque = std::move(reason)}; }

Value either(const Value& left, const Value& right) {
  Value value{.offset = left.offset, .from_star = left.from_star};
  value.add(left, EdgeKind::Identity);
  value.add(right, EdgeKind::Identity);
  return value;
}

Value field_of(const Value& value, const std::string& field) {
  if (value.members) {
    if (const NamedValue* member = find_named(*value.members, field)) return member->value;
  }
  Value result = value.holds_struct ? opaque_value("a field of a struct that cannot be followed") : Value{};
  if (!result.opaque) result.opaque = value.opaque;
  result.logic = Hasher().add(value.logic).add(field).finish();
  if (value.holds_struct) return result;
  insert_all(result.inputs, inputs_of_field(value.inputs, dotted_part(field)), EdgeKind::Identity);
  if (!value.nesting) return result;
  for (const auto& [name, nesting] : value.nesting->fields) {
    if (iequals(name, field)) result.nesting = nesting;
  }
  return result;
}

Value struct_of(const std::vector<NamedValue>& members) {
  Value value;
  for (const NamedValue& member : members) {
    Value packed = member.value;
    for (Input& input : packed.inputs) {
      input.kind = chained(input.kind, EdgeKind::Transformation);
      input.into = join_path(dotted_part(member.name), input.into);
    }
    value.add(packed, EdgeKind::Identity);
    value.mark(lower(member.name));
  }
  value.members = std::make_shared<const std::vector<NamedValue>>(members);
  value.holds_struct = true;
  return value;
}

ColumnFacts to_facts(const Value& value) {
  ColumnFacts facts{.logic = value.logic, .offset = value.offset};
  if (value.opaque) {
    facts.origin = Opaque{*value.opaque, value.inputs};
  } else if (!value.inputs.empty()) {
    facts.origin = Derived{value.inputs};
  }
  return facts;
}

bool Rest::may_have(std::string_view name) const { return !lacks.contains(lower(name)); }

Value Rest::read(const std::string& name) const {
  Value value = common;
  value.nesting.reset();
  value.is_element = false;
  if (relation.empty()) {
    value.mark(lower(name));
    return value;
  }
  const Value column = column_value(relation, name);
  insert(value.inputs, column.inputs.front());
  value.logic = common.logic == Hash{} ? column.logic : combine(common.logic, column.logic, EdgeKind::Identity);
  return value;
}

std::string Rest::reason() const {
  if (!relation.empty()) return "the columns of " + relation + " are unknown";
  return common.opaque.value_or("the columns of a table function are unknown");
}

void Rows::add(const Value& value, EdgeKind kind) {
  insert_all(influences, value.inputs, kind);
  if (!opaque) opaque = value.opaque;
  logic = combine(logic, value.logic, kind);
}

void Rows::add(const Rows& other) {
  for (const Input& input : other.influences) insert(influences, input);
  if (!opaque) opaque = other.opaque;
  if (other.logic == Hash{}) return;
  // Passing rows on unchanged leaves their logic alone.
  logic = logic == Hash{} ? other.logic : combine(logic, other.logic, EdgeKind::Identity);
}

void Rows::mark(std::string_view text) {
  if (!text.empty()) logic = Hasher().add(logic).add(text).finish();
}

const NamedValue* Shape::find(std::string_view name) const { return find_named(columns, name); }

void Shape::append(NamedValue column) {
  columns.push_back(std::move(column));
  if (closed()) leading = columns.size();
  ++trailing;
}

void Shape::append(Rest rest) {
  // More would only say again that a name could be anybody's, and joins of joins double them.
  constexpr std::size_t kMostRests = 64;
  if (rests.size() < kMostRests)
    rests.push_back(std::move(rest));
  else
    rests.back() = {.common = opaque_value(ambiguous_reason())};
  trailing = 0;
}

void Shape::append(const Shape& other) {
  if (closed()) leading = columns.size() + other.leading;
  const std::size_t last = other.closed() ? trailing + other.columns.size() : other.trailing;
  columns.insert(columns.end(), other.columns.begin(), other.columns.end());
  for (const Rest& rest : other.rests) append(rest);
  trailing = last;
}

void Shape::remove(std::string_view name, std::string_view table) {
  for (std::size_t i = columns.size(); i-- > 0;) {
    if (!iequals(columns[i].name, name) || (!table.empty() && !iequals(columns[i].table, table))) continue;
    if (i + trailing >= columns.size()) --trailing;
    if (i < leading) --leading;
    columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
  for (Rest& rest : rests) {
    if (table.empty() || iequals(rest.table, table)) rest.lacks.insert(lower(name));
  }
}

Shape opaque_shape(std::string reason) {
  Shape shape;
  shape.append(Rest{.common = opaque_value(std::move(reason))});
  return shape;
}

std::string ambiguous_reason() { return "an unqualified name that more than one table could own"; }

}  // namespace hw::lineage::syntax
