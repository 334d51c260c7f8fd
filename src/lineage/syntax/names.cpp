#include <algorithm>

#include "base/text.hpp"
#include "lineage/syntax/functions.hpp"
#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

const Aliased* find_table(const Scope& scope, std::string_view alias) {
  for (const Scope* at = &scope; at != nullptr; at = at->outer) {
    if (at->from == nullptr) continue;
    for (const Aliased& table : at->from->tables) {
      if (iequals(table.alias, alias)) return &table;
    }
  }
  return nullptr;
}

std::vector<const Rest*> rests_with(const Shape& shape, std::string_view name) {
  std::vector<const Rest*> rests;
  for (const Rest& rest : shape.rests) {
    if (rest.may_have(name)) rests.push_back(&rest);
  }
  return rests;
}

/// The last, since a later alias hides an earlier one.
const NamedValue* find_alias(const Scope& scope, std::string_view name) {
  if (scope.selected == nullptr || scope.aliases == Scope::Aliases::Hidden) return nullptr;
  const auto& columns = scope.selected->columns;
  const auto found =
      std::find_if(columns.rbegin(), columns.rend(), [&](const auto& c) { return iequals(c.name, name); });
  return found == columns.rend() ? nullptr : &*found;
}

/// Where one of the candidates is itself unknown, its reason says more.
Value ambiguous(const std::vector<const Rest*>& rests, const std::string& reason, const std::string& name) {
  const auto unknown = std::ranges::find_if(rests, [](const Rest* rest) { return rest->common.opaque.has_value(); });
  Value value = opaque_value(unknown == rests.end() ? reason : *(*unknown)->common.opaque);
  value.mark(lower(name));
  return value;
}

Value fields_of(Value value, const ast::Names& path, std::size_t first) {
  for (std::size_t i = first; i < path.size(); ++i) value = field_of(value, path[i]);
  return value;
}

}  // namespace

Value Walker::column(const ast::Names& path, std::optional<std::size_t> offset, const Scope& scope) {
  for (const Scope* at = &scope; at != nullptr; at = at->outer) {
    for (const NamedValue& parameter : at->parameters) {
      if (iequals(parameter.name, path.front())) return fields_of(parameter.value, path, 1);
    }
  }
  if (auto value = qualified(path, offset, scope)) return std::move(*value);
  return fields_of(unqualified(path.front(), offset, scope), path, 1);
}

std::optional<Value> Walker::qualified(const ast::Names& path, std::optional<std::size_t> offset, const Scope& scope) {
  // The table may come after its database and schema.
  for (std::size_t at = 0; at < 3 && at + 1 < path.size(); ++at) {
    const Aliased* table = find_table(scope, path[at]);
    if (table == nullptr) {
      if (scope.from != nullptr && scope.from->shape.find(path.front()) != nullptr) break;
      continue;
    }
    const std::string& name = path[at + 1];
    if (table->shape.find(name) == nullptr) {
      if (!table->relation.empty() && rules_.pseudo_columns.contains(lower(name))) {
        return fields_of(column_value(table->relation, name), path, at + 2);
      }
      // An unnested value is a table of one column, under the same name.
      if (const NamedValue* same = table->shape.find(path[at]); same != nullptr && table->shape.closed()) {
        return fields_of(same->value, path, at + 1);
      }
    }
    return fields_of(column_of(table->shape, name, offset), path, at + 2);
  }
  return std::nullopt;
}

Value Walker::unqualified(const std::string& name, std::optional<std::size_t> offset, const Scope& scope) {
  std::vector<const Rest*> rests;
  for (const Scope* at = &scope; at != nullptr; at = at->outer) {
    const NamedValue* alias = find_alias(*at, name);
    if (alias != nullptr && at->aliases == Scope::Aliases::First) return alias->value;
    if (at->from != nullptr) {
      if (auto value = certain_column(at->from->shape, name)) {
        return rests.empty() ? std::move(*value) : ambiguous(rests, ambiguous_reason(), name);
      }
      std::ranges::copy(rests_with(at->from->shape, name), std::back_inserter(rests));
    }
    if (alias == nullptr) continue;
    if (rests.empty()) return alias->value;
    return ambiguous(rests, "a name that is an alias, but may also be a column of a table with unknown columns", name);
  }
  if (is_bare_function(lower(name))) {
    Value value;
    value.mark(lower(name));
    return value;
  }
  if (const Aliased* table = find_table(scope, name); table != nullptr && rules_.has_row_values) {
    if (rests.empty() && table->shape.closed()) return struct_of(table->shape.columns);
    return ambiguous(rests, "a name that may be a column or a whole row", name);
  }
  const Scope* nearest = &scope;
  while (nearest->from == nullptr && nearest->outer != nullptr) nearest = nearest->outer;
  if (nearest->from != nullptr && rules_.pseudo_columns.contains(lower(name))) {
    auto tables = nearest->from->tables;
    std::erase_if(tables, [](const Aliased& table) { return table.relation.empty(); });
    if (tables.size() == 1) return column_value(tables[0].relation, name);
    if (!tables.empty()) return ambiguous({}, ambiguous_reason(), name);
  }
  if (rests.size() == 1 && rests[0]->is_doubtful && !is_function_column(lower(name))) {
    return ambiguous(rests, "a name that no table is known to have, beside an unnested value", name);
  }
  if (rests.size() == 1) return read_rest(*rests.front(), name);
  if (!rests.empty()) return ambiguous(rests, ambiguous_reason(), name);
  return report_missing(name, offset, nearest->from == nullptr ? Shape{} : nearest->from->shape);
}

Value Walker::column_of(const Shape& shape, const std::string& name, std::optional<std::size_t> offset) {
  if (auto value = certain_column(shape, name)) return std::move(*value);
  const std::vector<const Rest*> rests = rests_with(shape, name);
  if (rests.empty()) return report_missing(name, offset, shape);
  return rests.size() == 1 ? read_rest(*rests.front(), name) : ambiguous(rests, ambiguous_reason(), name);
}

/// Were a second table to have the name too, the warehouse would refuse the query.
std::optional<Value> Walker::certain_column(const Shape& shape, const std::string& name) {
  const auto named = [&](const NamedValue& column) { return iequals(column.name, name); };
  if (const NamedValue* column = shape.find(name)) {
    if (std::ranges::count_if(shape.columns, named) == 1) return column->value;
    return ambiguous({}, "a name that more than one column has", name);
  }
  std::vector<const Rest*> rests = rests_with(shape, name);
  std::erase_if(rests, [&](const Rest* rest) { return !proven_.contains({rest->relation, lower(name)}); });
  if (rests.empty()) return std::nullopt;
  return rests.size() == 1 ? rests.front()->read(name) : ambiguous(rests, ambiguous_reason(), name);
}

Value Walker::read_rest(const Rest& rest, const std::string& name) {
  if (!rest.relation.empty()) proven_.emplace(rest.relation, lower(name));
  return rest.read(name);
}

Value Walker::report_missing(const std::string& name, std::optional<std::size_t> offset, const Shape& shape) {
  MissingColumn column{.name = name, .offset = offset};
  for (const NamedValue& other : shape.columns) {
    // The warehouse may have given it this name.
    if (other.name.empty()) return ambiguous({}, "a column that the warehouse names", name);
    column.candidates.push_back(other.name);
  }
  missing.push_back(std::move(column));
  return ambiguous({}, "it reads a column that its input does not have", name);
}

}  // namespace hw::lineage::syntax
