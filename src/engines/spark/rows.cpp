#include "engines/spark/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hw::engines::spark {

void Rows::join(std::string_view kind, const Rows& right, const std::string& condition) {
  if (right.from.empty()) return;
  if (from.empty()) {
    from = right.from;
    is_join = right.is_join;
    return;
  }
  from += fmt::format("\n{} JOIN {}", kind, right.is_join ? "(" + right.from + ")" : right.from);
  if (!condition.empty()) from += " ON " + condition;
  is_join = true;
}

void Rows::join_domain() {
  if (domain) join("INNER", {.from = domain->from});
  domain.reset();
}

std::string Rows::clauses() const {
  return "FROM " + from + (where.empty() ? "" : " WHERE " + hw::join(where, " AND "));
}

Values new_columns(Scalars& scalars, std::size_t count) {
  Values columns;
  while (columns.size() < count) columns.push_back({.sql = scalars.fresh("c"), .is_column = true});
  return columns;
}

std::string list(const Values& values) {
  std::vector<std::string> texts;
  for (const auto& value : values) texts.push_back(value.sql.empty() ? "NULL" : value.sql);
  return join(texts, ", ");
}

Rows named(Scalars& scalars, const std::string& query, std::size_t width) {
  Rows rows{.columns = new_columns(scalars, width)};
  rows.from = fmt::format("{} AS {}({})", query, scalars.fresh("t"), list(rows.columns));
  return rows;
}

std::string select(Rows rows, const Values& values, std::string_view modifier) {
  rows.join_domain();
  return fmt::format("SELECT {}{}\n{}", modifier, list(values), rows.clauses());
}

Rows project(Scalars& scalars, Rows rows, const Values& values, std::string_view suffix) {
  Rows result = named(scalars, fmt::format("({}{})", select(std::move(rows), values), suffix), values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].sql.empty()) result.columns[i].sql.clear();
  }
  return result;
}

Rows closed(Scalars& scalars, Rows rows) {
  rows.join_domain();
  if (rows.where.empty() && std::ranges::all_of(rows.columns, &Value::is_column)) return rows;
  const Values values = rows.columns;
  return project(scalars, std::move(rows), values);
}

std::string order_key(const duck::typed::Order& order, const std::string& key) {
  return fmt::format("{} {} NULLS {}", key, order.descending ? "DESC" : "ASC", order.nulls_first ? "FIRST" : "LAST");
}

}  // namespace hw::engines::spark
