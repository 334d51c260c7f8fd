// Joins, and the subqueries that DuckDB has turned into joins.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "engines/spark/rows.hpp"

namespace hw::engines::spark {
namespace {

template <class Test>
bool reads_any(const Expression& expression, const Test& test) {
  if (expression.form == Form::Column) return test(expression.column);
  return std::ranges::any_of(expression.arguments, [&](const Expression& part) { return reads_any(part, test); });
}

/// Where the conditions equate each column of the domain with an expression of the subquery's own tables, that stands
/// in for it. The subquery then also answers for values that no outer row has, and the join above drops those.
void replace_domain(Scalars& scalars, Rows& rows, const Conditions& conditions) {
  const Domain& domain = *rows.domain;
  const auto in_domain = [&](std::size_t column) { return column - domain.first < domain.count; };
  Values found(domain.count);
  for (const Expression* condition : conditions) {
    if (condition->name != "COMPARE_EQUAL" && condition->name != "COMPARE_NOT_DISTINCT_FROM") continue;
    for (const std::size_t side : {0U, 1U}) {
      const Expression& outer = condition->arguments.at(side);
      const Expression& inner = condition->arguments.at(1 - side);
      // Equal floats can still differ in sign.
      const bool is_float = outer.type.id == TypeId::Double || outer.type.id == TypeId::Float;
      if (outer.form != Form::Column || !in_domain(outer.column) || reads_any(inner, in_domain) || is_float) continue;
      found[outer.column - domain.first] = scalars.value(inner, rows.columns);
    }
  }
  if (rows.from.empty() || std::ranges::any_of(found, [](const Value& value) { return value.sql.empty(); })) return;
  std::ranges::copy(found, rows.columns.begin() + static_cast<std::ptrdiff_t>(domain.first));
  rows.domain.reset();
}

Values both(const Rows& left, const Rows& right) {
  Values all = left.columns;
  all.insert(all.end(), right.columns.begin(), right.columns.end());
  return all;
}

std::string all_of(Scalars& scalars, const duck::typed::Expressions& conditions, const Values& row) {
  std::vector<std::string> parts;
  for (const auto& condition : conditions) parts.push_back(scalars.condition(condition, row));
  return parts.empty() ? "true" : join(parts, " AND ");
}

Rows inner_join(Scalars& scalars, const Operator& step, Rows left, Rows right) {
  if (left.domain) right.join_domain();
  if (right.domain) {
    left.domain = right.domain;
    left.domain->first += left.columns.size();
  }
  left.join("INNER", right);
  left.where.insert(left.where.end(), right.where.begin(), right.where.end());
  left.columns = both(left, right);
  Conditions conditions;
  for (const auto& condition : step.expressions) conditions.push_back(&condition);
  filter(scalars, left, conditions);
  return left;
}

/// EXISTS, IN or ANY. Conditions that match NULLs tie the subquery to its outer row, and any other is its comparison.
Value mark(Scalars& scalars, const Operator& step, const Rows& left, const Rows& right) {
  const Values row = both(left, right);
  std::string rows = "SELECT 1 FROM " + right.from + " WHERE true";
  const Expression* comparison = nullptr;
  for (const auto& condition : step.expressions) {
    if (condition.name == "COMPARE_NOT_DISTINCT_FROM") {
      rows += " AND " + scalars.condition(condition, row);
    } else if (std::exchange(comparison, &condition) != nullptr) {
      throw Unsupported("IN over several columns of a subquery", "write it with EXISTS");
    }
  }
  if (comparison == nullptr) return {fmt::format("EXISTS ({})", rows)};
  const std::string found = fmt::format("EXISTS ({} AND {})", rows, scalars.condition(*comparison, row));
  return {fmt::format("CASE WHEN {0} THEN true WHEN EXISTS ({1} AND {3} IS NULL) OR {2} IS NULL AND EXISTS ({1}) "
                      "THEN NULL ELSE false END",
                      found, rows, scalars.value(comparison->arguments.at(0), row).sql,
                      scalars.value(comparison->arguments.at(1), row).sql),
          found};
}

/// A subquery that is used as a value, and fails where it has several rows for an outer one.
Rows single_join(Scalars& scalars, const Operator& step, Rows left, Rows right) {
  std::vector<bool> is_key(right.columns.size());
  for (const auto& condition : step.expressions) {
    if (condition.name != "COMPARE_NOT_DISTINCT_FROM" || condition.arguments.at(1).form != Form::Column)
      throw Unsupported("this form of subquery");
    is_key.at(condition.arguments[1].column - left.columns.size()) = true;
  }
  Values keys;
  Values values = right.columns;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_key[i]) keys.push_back(values[i]);
    if (!is_key[i] && !values[i].sql.empty()) values[i] = {fmt::format("first({})", values[i].sql)};
  }
  values.push_back({"count(*)"});
  right = project(scalars, std::move(right), values, keys.empty() ? "" : " GROUP BY " + list(keys));
  const std::string count = right.columns.back().sql;
  right.columns.pop_back();
  left.join("LEFT", right, all_of(scalars, step.expressions, both(left, right)));
  for (std::size_t i = 0; i < right.columns.size(); ++i) {
    if (is_key[i] || right.columns[i].sql.empty()) continue;
    right.columns[i] = {
        fmt::format("IF({} > 1, raise_error('a subquery that is used as a value returned more than "
                    "one row'), {})",
                    count, right.columns[i].sql)};
  }
  left.columns = both(left, right);
  return left;
}

}  // namespace

void filter(Scalars& scalars, Rows& rows, Conditions& conditions) {
  const auto reads_more = [&](const Expression* condition) {
    return reads_any(*condition, [&](std::size_t column) { return column >= rows.columns.size(); });
  };
  const auto ready = std::ranges::stable_partition(conditions, reads_more);
  const Conditions applied(ready.begin(), ready.end());
  conditions.erase(ready.begin(), ready.end());
  if (applied.empty()) return;
  if (rows.domain) replace_domain(scalars, rows, applied);
  rows.join_domain();
  for (const Expression* condition : applied) rows.where.push_back(scalars.condition(*condition, rows.columns));
}

Rows join_rows(Scalars& scalars, const Operator& step, Rows left, Rows right) {
  const std::string& type = step.join_type;
  if (type == "INNER") return inner_join(scalars, step, std::move(left), std::move(right));
  left = closed(scalars, std::move(left));
  right = closed(scalars, std::move(right));
  if (type == "SINGLE") return single_join(scalars, step, std::move(left), std::move(right));
  if (type == "MARK") {
    left.columns.push_back(mark(scalars, step, left, right));
    return left;
  }
  if (!contains_name({"LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}, type)) throw Unsupported("a " + type + " join");
  left.join(type, right, all_of(scalars, step.expressions, both(left, right)));
  if (type != "SEMI" && type != "ANTI") left.columns = both(left, right);
  return left;
}

}  // namespace hw::engines::spark
