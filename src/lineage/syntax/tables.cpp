#include <algorithm>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "lineage/syntax/functions.hpp"
#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

Result opaque_result(const std::string& reason) { return {opaque_shape(reason), {.opaque = reason}}; }

/// The columns that a set-returning function is known to have. Empty where they depend on its argument.
ast::Names function_columns(const std::string& name) {
  if (name == "flatten") return {"seq", "key", "path", "index", "value", "this"};
  if (name.ends_with("split_to_table") && !name.starts_with("regexp")) return {"seq", "index", "value"};
  if (name == "range" || name == "generate_series") return {name};
  return {};
}

std::string default_alias(const ast::Table& table) {
  if (const auto* named = std::get_if<ast::NamedTable>(&table.node)) return named->path.back();
  const auto* function = std::get_if<ast::TableFunction>(&table.node);
  return function != nullptr ? function->call.name : "";
}

/// Tells the two sides of a self-join apart in their columns' logic.
void mark_repeat(From& right, const From& left) {
  const auto repeats = std::ranges::count_if(left.tables, [&](const Aliased& table) {
    return !right.tables.empty() && table.identity == right.tables.front().identity;
  });
  if (repeats == 0) return;
  for (Shape* shape : {&right.shape, &right.tables.front().shape}) {
    for (NamedValue& column : shape->columns) column.value.mark(std::to_string(repeats));
    for (Rest& rest : shape->rests) rest.common.mark(std::to_string(repeats));
  }
}

Value merged_key(ast::Join::Side side, const Value& left, const Value& right) {
  if (side != ast::Join::Side::Full) return side == ast::Join::Side::Right ? right : left;
  Value value;
  value.add(left, EdgeKind::Transformation);
  value.add(right, EdgeKind::Transformation);
  return value;
}

}  // namespace

From Walker::from(const ast::Table& table, const Scope* outer) {
  if (const auto* node = std::get_if<ast::Join>(&table.node)) return join(*node, outer);
  if (std::holds_alternative<ast::NoTable>(table.node)) return {};
  Result result =
      std::visit(Overloaded{
                     [&](const ast::NamedTable& node) { return named_table(table, node); },
                     [&](const ast::DerivedTable& node) { return query(*node.query, outer); },
                     [&](const ast::TableFunction& node) { return table_function(table, node, outer); },
                     [&](const ast::Values& node) { return values(node, outer); },
                     [&](const ast::Pivot& node) { return pivot(node, outer); },
                     [&](const ast::Unpivot& node) { return unpivot(node, outer); },
                     [](const ast::Unsupported& node) { return opaque_result(node.what + " is not followed"); },
                     [](const auto&) { return Result{}; },
                 },
                 table.node);
  spend(result.shape.columns.size() + result.rows.influences.size());
  rename(result.shape, table.column_aliases);
  result.rows.mark(table.sample);
  const std::string alias = table.alias.empty() ? default_alias(table) : table.alias;
  for (NamedValue& column : result.shape.columns) column.table = alias;
  for (Rest& rest : result.shape.rests) rest.table = alias;
  return {{{alias, result.shape, result.rows.logic, result.relation}}, std::move(result.shape), std::move(result.rows)};
}

/// Applies a list of column aliases, and DuckDB's renaming of a repeated `a` to `a_1`.
void Walker::rename(Shape& shape, const ast::Names& aliases) const {
  const std::size_t placed = shape.closed() ? shape.columns.size() : shape.leading;
  for (std::size_t i = 0; i < std::min(placed, aliases.size()); ++i) shape.columns[i].name = aliases[i];
  if (aliases.size() > placed && !shape.closed()) {
    const std::string reason = "it renames unknown columns by their position";
    Shape renamed;
    for (std::size_t i = 0; i < aliases.size(); ++i) {
      renamed.append(i < placed ? shape.columns[i] : NamedValue{aliases[i], opaque_value(reason)});
    }
    renamed.append(opaque_shape(reason));
    shape = std::move(renamed);
  }
  if (!is_duckdb()) return;
  NameSet seen;
  for (NamedValue& column : shape.columns) {
    const std::string name = column.name;
    for (int n = 1; !name.empty() && !seen.insert(lower(column.name)).second; ++n) {
      column.name = name + "_" + std::to_string(n);
    }
  }
}

Result Walker::named_table(const ast::Table& table, const ast::NamedTable& named) {
  if (named.path.size() == 1) {
    const auto found =
        std::find_if(ctes_.rbegin(), ctes_.rend(), [&](const auto& c) { return iequals(c.first, named.path[0]); });
    if (found != ctes_.rend()) return found->second;
  }
  const auto found = find_table_(table);
  if (const auto* reason = std::get_if<std::string>(&found)) {
    Result result = opaque_result(*reason);
    result.rows.mark(hw::join(named.path, "."));
    return result;
  }
  const auto& known = std::get<KnownTable>(found);
  Result result{.relation = known.relation};
  result.rows.mark(known.relation);
  if (known.open) result.shape.append(Rest{.relation = known.relation, .lacks = known.lacks});
  for (const std::string& name : known.columns) {
    Value value = column_value(known.relation, name);
    if (const auto found = known.nestings.find(lower(name)); found != known.nestings.end())
      value.nesting = found->second;
    result.shape.append(NamedValue{name, std::move(value)});
  }
  if (known.open) result.shape.trailing = 0;
  return result;
}

Result Walker::table_function(const ast::Table& table, const ast::TableFunction& function, const Scope* outer) {
  const ast::Call& call = function.call;
  if (!returns_rows(call.name)) return opaque_result("what the table function `" + call.name + "` reads is unknown");
  Result result;
  const Scope scope{.outer = outer, .rows = &result.rows};
  Value element;
  element.mark(call.name);
  const std::vector<Value> given = arguments(call, scope);
  for (const Value& value : given) element.add(value, EdgeKind::Transformation);
  result.rows.add(element, EdgeKind::Join);
  if (element.holds_struct || (call.name == "unnest" && given.size() > 1)) {
    element = opaque_value("a column of an unnested struct, or of one of several unnested lists");
  }

  const bool unnests = given.size() == 1 && contains_name({"unnest", "explode", "explode_outer"}, call.name);
  element.is_element = unnests;
  if (unnests && given[0].nesting && table.column_aliases.size() + (function.with_ordinality ? 0 : 1) <= 2) {
    element.nesting = given[0].nesting->element;
  }
  const bool is_struct = element.nesting && !element.nesting->fields.empty();
  if (is_struct && rules_.has_row_values && table.column_aliases.empty()) {
    for (const auto& field : element.nesting->fields)
      result.shape.append(NamedValue{field.first, field_of(element, field.first)});
    if (function.with_ordinality) result.shape.append(NamedValue{"ordinality", element});
    same_in_duckdb = false;
    return result;
  }

  ast::Names names = function_columns(call.name);
  const bool is_plain = element.nesting && !is_struct && !table.alias.empty() && rules_.has_row_values;
  const bool known = !names.empty() || !table.column_aliases.empty() || is_plain;
  if (!is_duckdb() && names.size() <= 1 && table.column_aliases.empty() && !table.alias.empty()) {
    names = {table.alias};
    same_in_duckdb = false;
  }
  names.resize(std::max(names.size(), table.column_aliases.size()));
  for (const std::string& name : names) {
    result.shape.append(NamedValue{name, element});
    result.shape.columns.back().value.mark(std::to_string(result.shape.columns.size()));
  }
  if (function.with_ordinality && table.column_aliases.size() < 2)
    result.shape.append(NamedValue{"ordinality", element});
  if (!known) result.shape.append(Rest{.common = element});
  return result;
}

Result Walker::values(const ast::Values& values, const Scope* outer) {
  Result result;
  const Scope scope{.outer = outer, .rows = &result.rows};
  for (const ast::Expressions& row : values.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i == result.shape.columns.size())
        result.shape.append(NamedValue{is_duckdb() ? "col" + std::to_string(i) : ""});
      result.shape.columns[i].value.add(expression(row[i], scope), EdgeKind::Identity);
    }
  }
  result.rows.mark(std::to_string(values.rows.size()));
  return result;
}

/// Whether the table may read those before it in its FROM clause. Only in DuckDB may a subquery do that unasked.
bool Walker::is_lateral(const ast::Table& table) const {
  return is_duckdb() || rules_.has_lateral || !std::holds_alternative<ast::DerivedTable>(table.node);
}

From Walker::join(const ast::Join& join, const Scope* outer) {
  From left = from(*join.left, outer);
  const Scope lateral{.outer = outer, .from = &left};
  From right = from(*join.right, is_lateral(*join.right) ? &lateral : outer);
  mark_repeat(right, left);

  From both{.tables = left.tables, .shape = left.shape, .merges_columns = left.merges_columns || right.merges_columns};
  both.tables.insert(both.tables.end(), right.tables.begin(), right.tables.end());
  both.shape.append(right.shape);
  spend(both.shape.columns.size());
  for (Shape* shape : {&both.shape, &left.shape, &right.shape}) {
    for (Rest& rest : shape->rests) rest.is_doubtful = rest.relation.empty();
  }
  both.rows.add(left.rows);
  both.rows.add(right.rows);
  both.rows.mark(join.method + std::to_string(static_cast<int>(join.side)));
  const Scope scope{.outer = outer, .from = &both, .rows = &both.rows};
  for (const ast::Expression& condition : join.condition) both.rows.add(expression(condition, scope), EdgeKind::Join);

  if (!join.using_columns.empty() || join.method == "natural") {
    merge_columns(join, left, right, both.rows);
    both.merges_columns = true;
    both.shape = left.shape;
    both.shape.append(right.shape);
  }
  if (join.side == ast::Join::Side::Semi || join.side == ast::Join::Side::Anti) {
    both.tables = std::move(left.tables);
    both.shape = std::move(left.shape);
  }
  return both;
}

/// Leaves each shared column in `left` alone.
void Walker::merge_columns(const ast::Join& join, From& left, From& right, Rows& rows) {
  ast::Names names = join.using_columns;
  if (join.method == "natural") {
    if (!left.shape.closed() || !right.shape.closed()) {
      const std::string reason = "a NATURAL join of a table with unknown columns";
      rows.add(opaque_value(reason), EdgeKind::Join);
      left.shape = right.shape = opaque_shape(reason);
      return;
    }
    for (const NamedValue& column : left.shape.columns) {
      if (right.shape.find(column.name) != nullptr) names.push_back(column.name);
    }
  }
  Shape first;
  for (const std::string& name : names) {
    const Value one = column_of(left.shape, name, std::nullopt);
    const Value other = column_of(right.shape, name, std::nullopt);
    rows.add(one, EdgeKind::Join);
    rows.add(other, EdgeKind::Join);
    right.shape.remove(name);
    NamedValue merged{name, merged_key(join.side, one, other)};
    auto& columns = left.shape.columns;
    const auto place = std::ranges::find_if(columns, [&](const NamedValue& c) { return iequals(c.name, name); });
    // The standard puts the shared columns first. DuckDB leaves them where the left side has them.
    if (is_duckdb() && place != columns.end()) {
      place->value = std::move(merged.value);
      continue;
    }
    left.shape.remove(name);
    if (is_duckdb()) {
      columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(left.shape.leading), std::move(merged));
      if (left.shape.closed()) left.shape.leading = left.shape.trailing = columns.size();
    } else {
      first.append(std::move(merged));
    }
  }
  first.append(left.shape);
  left.shape = std::move(first);
}

}  // namespace hw::lineage::syntax
