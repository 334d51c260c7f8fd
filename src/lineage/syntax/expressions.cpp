#include <algorithm>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "lineage/syntax/functions.hpp"
#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

using Form = ast::Call::Form;

const std::string* string_constant(const ast::Expression& expression) {
  const auto* constant = std::get_if<ast::Constant>(&expression.node);
  return constant != nullptr && constant->is_string ? &constant->text : nullptr;
}

/// A lambda's parameters: `x`, or `(x, i)`.
std::vector<NamedValue> parameters_of(const ast::Expression& left, bool holds_struct) {
  const auto* row = std::get_if<ast::Call>(&left.node);
  std::vector<NamedValue> parameters;
  for (const ast::Expression& part : row != nullptr ? row->arguments : ast::Expressions{left}) {
    const auto* name = std::get_if<ast::ColumnRef>(&part.node);
    if (name == nullptr) continue;
    Value value{.holds_struct = holds_struct};
    value.mark(std::to_string(parameters.size()));
    parameters.push_back({name->path.front(), std::move(value)});
  }
  return parameters;
}

EdgeKind argument_kind(const ast::Call& call, std::size_t index) {
  if (call.name == "iff" && index == 0) return EdgeKind::Conditional;
  if (call.name == "nvl2" && index == 0) return EdgeKind::Conditional;
  if (call.name == "nullif" && index == 1) return EdgeKind::Conditional;
  if (call.form == Form::Window && picks_row(call.name)) return EdgeKind::Transformation;
  const bool aggregates = (call.form == Form::Function || call.form == Form::Window) && is_aggregate(call.name);
  return aggregates ? EdgeKind::Aggregation : EdgeKind::Transformation;
}

/// Each field of a struct that is picked from a row comes from that field, and from whatever picks the row.
std::shared_ptr<const std::vector<NamedValue>> picked_members(const Value& whole, const Value& picker, EdgeKind kind) {
  std::vector<NamedValue> members;
  for (const NamedValue& member : *whole.members) {
    members.push_back({member.name, picker});
    members.back().value.add(member.value, kind);
  }
  return std::make_shared<const std::vector<NamedValue>>(std::move(members));
}

/// What `name.*` gives, where that name is a value.
Shape members_of(const std::string& name, const Value& whole) {
  Shape shape;
  if (whole.members) {
    for (const NamedValue& member : *whole.members) shape.append(member);
  } else if (whole.nesting && !whole.nesting->element) {
    for (const auto& field : whole.nesting->fields) shape.append(NamedValue{field.first, field_of(whole, field.first)});
    if (shape.columns.empty()) shape.append(NamedValue{name, whole});
  } else if (whole.is_element) {
    shape.append(Rest{.common = whole});
  } else {
    return opaque_shape("the fields of a struct are unknown");
  }
  return shape;
}

}  // namespace

Value whole_row(const Shape& shape) {
  Value value;
  for (const NamedValue& column : shape.columns) value.add(column.value, EdgeKind::Identity);
  if (!shape.closed())
    value.add(opaque_value("it uses every column of a table with unknown columns"), EdgeKind::Identity);
  return value;
}

Value column_at(const Shape& shape, std::size_t number) {
  if (number < 1 || number > shape.leading) return opaque_value("it refers to an unknown column by its position");
  return shape.columns[number - 1].value;
}

Value Walker::expression(const ast::Expression& expression, const Scope& scope) {
  spend(1);
  return std::visit(Overloaded{
                        [&](const ast::ColumnRef& name) { return column(name.path, expression.offset, scope); },
                        [&](const ast::Position& position) {
                          return column_at(scope.from != nullptr ? scope.from->shape : Shape{}, position.number);
                        },
                        [](const ast::Constant& constant) {
                          return Value{.logic = Hasher().add(constant.text).add(constant.is_string ? 1U : 0U).finish()};
                        },
                        [&](const ast::Call& node) { return call(node, scope); },
                        [&](const ast::Arrow& arrow) { return call({.name = "->", .arguments = arrow.sides}, scope); },
                        [&](const ast::Star& node) { return whole_row(star(node, expression.offset, scope)); },
                        [&](const ast::Subquery& node) { return subquery(node, scope); },
                        [](const ast::ColumnPattern&) { return opaque_value("it picks columns by a pattern"); },
                        [](const ast::Unsupported& node) { return opaque_value(node.what + " is not followed"); },
                    },
                    expression.node);
}

std::vector<Value> Walker::arguments(const ast::Call& call, const Scope& scope) {
  std::vector<Value> values;
  for (const ast::Expression& argument : call.arguments) {
    const auto* arrow = std::get_if<ast::Arrow>(&argument.node);
    if (arrow != nullptr && !values.empty() && takes_lambda(call.name)) {
      const Scope inside{.outer = &scope,
                         .parameters = parameters_of(arrow->sides.front(), values.front().holds_struct),
                         .rows = scope.rows};
      values.push_back(expression(arrow->sides.back(), inside));
    } else {
      values.push_back(expression(argument, scope));
    }
  }
  return values;
}

/// Building a struct, or reading one of its fields. Nothing for any other call.
std::optional<Value> Walker::struct_call(const ast::Call& call, const Scope& scope) {
  const ast::Expressions& parts = call.arguments;
  if ((call.form == Form::Field || call.name == "struct_extract") && parts.size() == 2) {
    if (const std::string* field = string_constant(parts[1])) return field_of(expression(parts[0], scope), *field);
  }
  std::vector<NamedValue> members;
  if (call.name == "struct_pack") {
    for (const ast::Expression& part : parts) members.push_back({name_of(part), expression(part, scope)});
    return struct_of(members);
  }
  const auto* all = parts.size() == 1 ? std::get_if<ast::Star>(&parts[0].node) : nullptr;
  if (all != nullptr && (call.name == "struct" || call.name.starts_with("object_construct"))) {
    if (const Shape shape = star(*all, parts[0].offset, scope); shape.closed()) return struct_of(shape.columns);
  }
  if (call.name != "named_struct" && call.name != "object_construct") return std::nullopt;
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    if (i + 1 == parts.size() || string_constant(parts[i]) == nullptr) return std::nullopt;
  }
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    members.push_back({*string_constant(parts[i]), expression(parts[i + 1], scope)});
  }
  return struct_of(members);
}

Value Walker::call(const ast::Call& call, const Scope& scope) {
  if (auto value = struct_call(call, scope)) return std::move(*value);
  // Inside an aggregate, a column comes before an alias.
  Scope inside = scope;
  if (inside.aliases == Scope::Aliases::First && is_aggregate(call.name)) inside.aliases = Scope::Aliases::Hidden;
  const std::vector<Value> values = arguments(call, inside);

  Value result;
  result.mark(call.name);
  result.mark(call.options);
  for (const ast::Expression& part : call.conditions) result.add(expression(part, inside), EdgeKind::Conditional);
  for (const ast::Expression& part : call.window_keys) result.add(expression(part, inside), EdgeKind::Window);
  for (std::size_t i = 1; i < values.size(); ++i) result.add(values[i], argument_kind(call, i));
  if (!values.empty()) {
    if (values.front().members && picks_row(call.name) && !result.holds_struct) {
      result.members = picked_members(values.front(), result, argument_kind(call, 0));
    }
    result.add(values.front(), argument_kind(call, 0));
  }
  if (call.name == "row" || call.name == "struct" || call.name.starts_with("struct_") ||
      call.name.starts_with("object_construct")) {
    result.holds_struct = true;
  }

  const bool multiplies = call.name != "range" && call.name != "flatten" && returns_rows(call.name) &&
                          (!is_duckdb() || call.name == "unnest" || call.name == "unlist");
  if (multiplies && scope.rows != nullptr) scope.rows->add(result, EdgeKind::Join);
  if (call.form == Form::Function && is_duckdb() && !rules_.duckdb_functions->contains(call.name)) {
    Value unknown = opaque_value("`" + call.name + "` may be a macro, whose body is not in the manifest");
    // Its body may have a subquery.
    if (scope.rows != nullptr) scope.rows->add(unknown, EdgeKind::Filter);
    return unknown;
  }
  // `s[2]` may be a field by its position, and a lambda may keep only some fields.
  const bool picks_part =
      call.form == Form::Field || call.name.starts_with("struct_extract") || takes_lambda(call.name);
  if (picks_part && !values.empty() && values.front().holds_struct) return field_of(result, "");
  return result;
}

Value Walker::subquery(const ast::Subquery& subquery, const Scope& scope) {
  const Result inner = query(*subquery.query, &scope);
  if (scope.rows != nullptr) scope.rows->add(inner.rows);
  Value value;
  value.mark(subquery.comparison);
  value.mark(inner.rows.logic.hex());
  for (const ast::Expression& part : subquery.compared) value.add(expression(part, scope), EdgeKind::Transformation);
  if (subquery.form == ast::Subquery::Form::Scalar) value.add(whole_row(inner.shape), EdgeKind::Identity);
  if (subquery.form == ast::Subquery::Form::Any) value.add(whole_row(inner.shape), EdgeKind::Transformation);
  return value;
}

Shape Walker::star(const ast::Star& star, std::optional<std::size_t> offset, const Scope& scope) {
  if (scope.from == nullptr) return opaque_shape("a star with no table");
  Shape shape;
  const auto& tables = scope.from->tables;
  const auto table = std::ranges::find_if(tables, [&](const Aliased& t) { return iequals(t.alias, star.table); });
  if (star.table.empty()) {
    shape = scope.from->shape;
    same_in_duckdb = same_in_duckdb && (is_duckdb() || !scope.from->merges_columns);
  } else if (table == tables.end()) {
    shape = members_of(star.table, unqualified(star.table, offset, scope));
  } else {
    // An unnested value goes by its table's name, and the star is then over the value.
    const NamedValue* same = is_duckdb() ? nullptr : table->shape.find(star.table);
    shape = same != nullptr && same->value.is_element ? members_of(same->name, same->value) : table->shape;
  }
  spend(shape.columns.size());
  for (const auto& [owner, name] : star.excluded) shape.remove(name, owner);

  const auto change = [&](const std::string& name, NamedValue changed) {
    const auto found = std::ranges::find_if(shape.columns, [&](const NamedValue& c) { return iequals(c.name, name); });
    if (found != shape.columns.end()) {
      *found = std::move(changed);
      return;
    }
    // It was somewhere among the unknown columns, so it has no known place.
    shape.remove(name);
    shape.columns.insert(shape.columns.begin() + static_cast<std::ptrdiff_t>(shape.leading), std::move(changed));
    if (shape.closed()) shape.leading = shape.trailing = shape.columns.size();
  };
  for (const ast::Expression& replacement : star.replaced) {
    Value value = expression(replacement, scope);
    value.offset = replacement.offset;
    change(replacement.alias, {replacement.alias, std::move(value)});
  }
  std::vector<Value> renamed;
  for (const auto& [before, after] : star.renamed) renamed.push_back(column_of(shape, before, offset));
  // All at once, since two columns may swap names.
  for (std::size_t i = 0; i < renamed.size(); ++i)
    change(star.renamed[i].first, {"\n" + star.renamed[i].second, renamed[i]});
  for (NamedValue& column : shape.columns) {
    if (!renamed.empty() && column.name.starts_with('\n')) column.name.erase(0, 1);
  }
  return shape;
}

std::string Walker::name_of(const ast::Expression& expression) const {
  if (!expression.alias.empty()) return expression.alias;
  if (const auto* name = std::get_if<ast::ColumnRef>(&expression.node)) return name->path.back();
  const auto* call = std::get_if<ast::Call>(&expression.node);
  if (call == nullptr || !rules_.postgres_names) return "";
  if (call->form == Form::Cast) return name_of(call->arguments.front());
  if (call->name == "operator_coalesce") return "coalesce";
  if (call->name == "count_star") return "count";
  return call->form == Form::Function || call->form == Form::Window ? call->name : "";
}

}  // namespace hw::lineage::syntax
