#include <algorithm>

#include "base/text.hpp"
#include "lineage/syntax/functions.hpp"
#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

/// Whether a select item gives more columns than one, under names that the text does not have.
bool expands(const ast::Expression& item, bool is_duckdb) {
  const auto* call = std::get_if<ast::Call>(&item.node);
  if (is_duckdb && call != nullptr && call->name == "unnest" && (item.alias.empty() || call->arguments.size() > 1)) {
    return true;
  }
  // `* LIKE 'a%'` is an operator on a star.
  const bool filters_star = call != nullptr && is_duckdb && !call->arguments.empty() && call->name != "count" &&
                            std::holds_alternative<ast::Star>(call->arguments.front().node);
  return filters_star || any_part(item, [](const ast::Expression& part) {
           const auto* star = std::get_if<ast::Star>(&part.node);
           return std::holds_alternative<ast::ColumnPattern>(part.node) || (star != nullptr && star->is_columns);
         });
}

bool same_lineage(const Result& a, const Result& b) {
  return a.rows.influences == b.rows.influences && a.rows.opaque == b.rows.opaque &&
         std::ranges::equal(a.shape.columns, b.shape.columns, [](const NamedValue& x, const NamedValue& y) {
           return x.value.inputs == y.value.inputs && x.value.opaque.has_value() == y.value.opaque.has_value();
         });
}

}  // namespace

void Walker::spend(std::size_t steps) {
  constexpr std::size_t kMostSteps = 1'000'000;
  steps_ += steps;
  if (steps_ > kMostSteps) throw TooComplex{};
}

Result Walker::query(const ast::Query& query, const Scope* outer) {
  spend(1);
  const std::size_t visible = ctes_.size();
  for (const ast::Cte& definition : query.ctes) {
    Result result = cte(definition, outer);
    ctes_.emplace_back(definition.name, std::move(result));
  }
  Result result;
  if (const auto* node = std::get_if<ast::Select>(&query.node)) {
    result = select(query, *node, outer);
  } else if (const auto* operation = std::get_if<ast::SetOperation>(&query.node)) {
    const Result left = this->query(*operation->left, outer);
    result = set_operation(*operation, left, this->query(*operation->right, outer));
    const From output{.shape = result.shape};
    modifiers(query, {.outer = outer, .from = &output, .selected = &output.shape, .rows = &result.rows}, result);
  } else {
    const std::string reason = std::get<ast::Unsupported>(query.node).what + " is not followed";
    result = {opaque_shape(reason), {.opaque = reason}};
  }
  ctes_.resize(visible);
  return result;
}

Result Walker::cte(const ast::Cte& cte, const Scope* outer) {
  const auto* operation = std::get_if<ast::SetOperation>(&cte.query->node);
  const auto named = [&](Result result) {
    rename(result.shape, cte.column_aliases);
    return result;
  };
  if (operation == nullptr || !operation->recursive) return named(query(*cte.query, outer));

  const std::size_t visible = ctes_.size();
  for (const ast::Cte& inner : cte.query->ctes) {
    Result result = this->cte(inner, outer);
    ctes_.emplace_back(inner.name, std::move(result));
  }
  Result result = named(query(*operation->left, outer));
  // A path into a struct may grow at every step, and never settle.
  constexpr std::size_t kCostOfRound = 5'000;
  for (bool settled = false; !settled;) {
    spend(kCostOfRound);
    ctes_.emplace_back(cte.name, result);
    Result next = set_operation(*operation, result, query(*operation->right, outer));
    ctes_.pop_back();
    settled = same_lineage(result, next);
    result = std::move(next);
  }
  ctes_.resize(visible);
  return result;
}

void Walker::select_item(const ast::Expression& item, const Scope& scope, Shape& selected) {
  if (const auto* all = std::get_if<ast::Star>(&item.node)) {
    Shape shape = star(*all, item.offset, scope);
    const auto place = [&](Value& value) {
      if (value.offset) return;
      value.offset = item.offset;
      value.from_star = true;
    };
    for (NamedValue& column : shape.columns) place(column.value);
    for (Rest& rest : shape.rests) place(rest.common);
    selected.append(shape);
    return;
  }
  if (expands(item, is_duckdb())) {
    const Value unknown = opaque_value("it expands to columns that the text does not name");
    selected.append(Rest{.common = unknown});
    // Unnesting a list adds rows, and unnesting a struct does not.
    scope.rows->add(unknown, EdgeKind::Join);
    return;
  }
  Value value = expression(item, scope);
  // A copy is shown where its value was computed.
  if (!value.offset || value.from_star || !std::holds_alternative<ast::ColumnRef>(item.node)) {
    any_part(item, [&](const ast::Expression& part) { return (value.offset = part.offset).has_value(); });
    value.from_star = false;
  }
  selected.append(NamedValue{name_of(item), std::move(value)});
}

Result Walker::select(const ast::Query& query, const ast::Select& select, const Scope* outer) {
  const From source = from(select.from, outer);
  Result result{.rows = source.rows};
  Scope scope{.outer = outer, .from = &source, .selected = &result.shape, .rows = &result.rows};
  const auto after_columns = rules_.sees_aliases ? Scope::Aliases::AfterColumns : Scope::Aliases::Hidden;
  scope.aliases = after_columns;

  Shape grouped;
  std::vector<std::string> aggregated;
  for (const ast::Expression& item : select.items) {
    Shape columns;
    select_item(item, scope, columns);
    result.shape.append(columns);
    if (!select.group_by_all) continue;
    const bool uses_aggregate = combines_rows(item) || any_part(item, [&](const ast::Expression& part) {
                                  const auto* name = std::get_if<ast::ColumnRef>(&part.node);
                                  return name != nullptr && contains_name(aggregated, name->path.front()) &&
                                         !certain_column(source.shape, name->path.front());
                                });
    if (uses_aggregate)
      aggregated.push_back(item.alias);
    else
      grouped.append(columns);
  }
  if (select.group_by_all) result.rows.add(whole_row(grouped), EdgeKind::GroupBy);
  for (const ast::Expression& part : select.where) result.rows.add(expression(part, scope), EdgeKind::Filter);

  scope.aliases = Scope::Aliases::AfterColumns;
  for (const ast::Expression& part : select.qualify) result.rows.add(expression(part, scope), EdgeKind::Filter);
  for (const ast::Expression& part : select.groups) {
    // A name that is an alias groups by that item, or the item would not be allowed. A known column still comes first.
    const auto* name = std::get_if<ast::ColumnRef>(&part.node);
    const bool is_alias = name != nullptr && name->path.size() == 1 && !certain_column(source.shape, name->path[0]);
    scope.aliases = is_alias ? Scope::Aliases::First : Scope::Aliases::AfterColumns;
    result.rows.add(key(part, scope), EdgeKind::GroupBy);
  }
  scope.aliases = rules_.postgres_names && !rules_.sees_aliases ? Scope::Aliases::Hidden : Scope::Aliases::First;
  for (const ast::Expression& part : select.having) result.rows.add(expression(part, scope), EdgeKind::Filter);
  modifiers(query, scope, result);
  return result;
}

/// A key of GROUP BY, ORDER BY or DISTINCT ON, which may be a place in the select list.
Value Walker::key(const ast::Expression& key, const Scope& scope) {
  const Shape& selected = *scope.selected;
  if (std::holds_alternative<ast::Star>(key.node)) return whole_row(selected);
  const auto* constant = std::get_if<ast::Constant>(&key.node);
  const auto place = constant != nullptr && !constant->is_string ? parse_integer(constant->text) : std::nullopt;
  return place ? column_at(selected, static_cast<std::size_t>(*place)) : expression(key, scope);
}

void Walker::modifiers(const ast::Query& query, const Scope& scope, Result& result) {
  const auto add_keys = [&](const ast::Expressions& keys, EdgeKind kind) {
    for (const ast::Expression& part : keys) {
      const auto* name = std::get_if<ast::ColumnRef>(&part.node);
      Scope ranked = scope;
      ranked.aliases = name != nullptr && name->path.size() == 1 ? Scope::Aliases::First : Scope::Aliases::AfterColumns;
      result.rows.add(key(part, ranked), kind);
    }
  };
  if (query.distinct && query.distinct_on.empty()) result.rows.add(whole_row(result.shape), EdgeKind::GroupBy);
  add_keys(query.distinct_on, EdgeKind::GroupBy);
  add_keys(query.order, EdgeKind::Sort);
  const Scope alone{.outer = scope.outer, .rows = scope.rows};
  for (const ast::Expression& part : query.limits) result.rows.add(expression(part, alone), EdgeKind::Filter);
  result.rows.mark(query.options);
}

}  // namespace hw::lineage::syntax
