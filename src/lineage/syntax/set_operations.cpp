#include <algorithm>

#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

/// Both sides have the same unknown columns in the same places.
bool same_rest(const Shape& left, const Shape& right) {
  if (left.rests.size() != 1 || right.rests.size() != 1) return false;
  const Rest& one = left.rests.front();
  const Rest& other = right.rests.front();
  const auto between = [](const Shape& shape) {
    std::vector<std::string> names;
    for (std::size_t i = shape.leading; i + shape.trailing < shape.columns.size(); ++i)
      names.push_back(shape.columns[i].name);
    return names;
  };
  return !one.relation.empty() && one.relation == other.relation && one.lacks == other.lacks &&
         left.leading == right.leading && left.trailing == right.trailing && between(left) == between(right) &&
         std::equal(left.columns.begin() + static_cast<std::ptrdiff_t>(left.leading),
                    left.columns.end() - static_cast<std::ptrdiff_t>(left.trailing),
                    right.columns.begin() + static_cast<std::ptrdiff_t>(right.leading),
                    [](const NamedValue& a, const NamedValue& b) { return a.value.logic == b.value.logic; });
}

Shape by_position(const Shape& left, const Shape& right) {
  const Value unknown = opaque_value("a UNION matches unknown columns by their position");
  const bool same = same_rest(left, right);
  Shape shape = left;
  const std::size_t count = left.columns.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Value* other = &unknown;
    if (same || i < std::min(left.leading, right.leading)) {
      other = &right.columns[i].value;
    } else if (count - i <= std::min(left.trailing, right.trailing)) {
      other = &right.columns[right.columns.size() - (count - i)].value;
    }
    shape.columns[i].value = either(left.columns[i].value, *other);
  }
  for (Rest& rest : shape.rests) rest.common = either(rest.common, same ? right.rests.front().common : unknown);
  return shape;
}

Shape by_name(const Shape& left, const Shape& right) {
  const Value unknown = opaque_value("a UNION BY NAME of a table with unknown columns");
  const auto with_other = [&](NamedValue column, const Shape& other) {
    if (const NamedValue* match = other.find(column.name)) {
      column.value = either(column.value, match->value);
    } else if (std::ranges::any_of(other.rests, [&](const Rest& rest) { return rest.may_have(column.name); })) {
      column.value = either(column.value, unknown);
    }
    return column;
  };
  Shape shape;
  if (!left.closed()) shape.append(Rest{.common = unknown});
  for (const NamedValue& column : left.columns) shape.append(with_other(column, right));
  if (!right.closed()) shape.append(Rest{.common = unknown});
  for (const NamedValue& column : right.columns) {
    if (left.find(column.name) == nullptr) shape.append(with_other(column, left));
  }
  if (!shape.closed()) shape.trailing = 0;
  return shape;
}

}  // namespace

Result set_operation(const ast::SetOperation& operation, const Result& left, const Result& right) {
  using Form = ast::SetOperation::Form;
  Result result{.rows = left.rows};
  result.rows.mark(std::to_string(static_cast<int>(operation.form)) + (operation.all ? "all" : ""));
  result.rows.add(right.rows);
  if (operation.form == Form::Except || operation.form == Form::Intersect) {
    result.shape = operation.form == Form::Except ? left.shape : by_position(left.shape, right.shape);
    result.rows.add(whole_row(left.shape), EdgeKind::Filter);
    result.rows.add(whole_row(right.shape), EdgeKind::Filter);
    return result;
  }
  result.shape =
      operation.form == Form::UnionByName ? by_name(left.shape, right.shape) : by_position(left.shape, right.shape);
  if (!operation.all) result.rows.add(whole_row(result.shape), EdgeKind::GroupBy);
  return result;
}

}  // namespace hw::lineage::syntax
