#include "slice/keys.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hw::slice {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

/// Each one more is hashed for every row that is scanned. A date is kept beside them, since tables tend to be stored in
/// its order.
constexpr std::size_t kMostKeyColumns = 2;

Sql column_of_t(const std::vector<std::string>& columns, std::size_t position) {
  return sql("t.{}", Identifier{columns.at(position)});
}

std::optional<Sql> bounds_on(const Term& term, const std::vector<std::string>& columns, const KeyColumn& key) {
  const auto rounded = as_rounded(term.value);
  if (!rounded || !key.low || !key.high || (key.has_null && !is_column(term.value))) return std::nullopt;
  if ((*key.low + *key.high).find('\0') != std::string::npos) return std::nullopt;
  const Sql column = column_of_t(columns, rounded->column->column);
  const auto bound = [&](const std::string& text, int days, duck::Pattern unbounded) {
    Sql value = sql("CAST({} AS {})", Literal{text}, key.type);
    if (rounded->days == 0) return value;
    return sql("coalesce(TRY(CAST(CAST({0} AS TIMESTAMP) + to_days({1}) AS {2})), CAST({3} AS {2}))", value, days,
               rounded->column->type, sql(unbounded));
  };
  const Sql between = sql("{0} >= {1} AND {0} <= {2}", column, bound(*key.low, -rounded->days, "'-infinity'"),
                          bound(*key.high, rounded->days, "'infinity'"));
  return key.has_null ? sql("({} OR {} IS NULL)", between, column) : between;
}

/// DuckDB passes a filter from the keys to the scan only for `=`.
Sql matches_key(const std::vector<Term>& terms, const std::vector<std::string>& columns, const Keys& keys) {
  const auto column = [&](std::size_t position) { return column_of_t(columns, position); };
  return duck::join_each(
      terms,
      [&](const Term& term) {
        const KeyColumn& key = keys.columns.at(*term.key);
        return sql("{} {} k.{}", write_tolerant_sql(term.value, column),
                   key.has_null ? sql("IS NOT DISTINCT FROM") : sql("="), key.name);
      },
      " AND ");
}

Sql within_bounds(const std::vector<Term>& terms, const std::vector<std::string>& columns, const Keys& keys) {
  std::vector<Sql> conditions{sql("true")};
  for (const Term& term : terms) {
    if (const auto bounds = bounds_on(term, columns, keys.columns.at(*term.key))) conditions.push_back(*bounds);
  }
  return duck::join(conditions, " AND ");
}

std::vector<Term> own_terms(const Keys& keys) {
  std::vector<Term> terms;
  for (const KeyColumn& key : keys.columns) terms.push_back({column_at(key.output, key.type), terms.size()});
  return terms;
}

}  // namespace

Keys measure_keys(duck::Connection& connection, Sql table, std::vector<KeyColumn> columns) {
  const Sql measures = duck::join_each(columns, [](const KeyColumn& key) {
    return sql(
        "approx_count_distinct({0}), count({0}) < count(*), CAST(min({0}) AS VARCHAR), CAST(max({0}) AS VARCHAR)",
        key.name);
  });
  const duck::Row row = connection.query(sql("SELECT {} FROM {}", measures, table)).rows.at(0);
  std::vector<std::size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  // Among columns with about as many values, the first is more likely an identifier than the last.
  const auto magnitude = [&](std::size_t i) {
    return std::bit_width(static_cast<std::uint64_t>(row.integer(4 * i))) / 2;
  };
  std::ranges::stable_sort(order, std::greater(), magnitude);

  Keys keys{std::move(table)};
  bool has_date = false;
  for (const std::size_t i : order) {
    KeyColumn& key = columns[i];
    const bool is_date = is_on_calendar(key.type);
    if (keys.columns.size() >= kMostKeyColumns + (has_date ? 1 : 0) && (has_date || !is_date)) continue;
    has_date = has_date || is_date;
    key.has_null = row.boolean(4 * i + 1);
    key.low = row.values[4 * i + 2];
    key.high = row.values[4 * i + 3];
    keys.columns.push_back(std::move(key));
  }
  return keys;
}

Sql rows_for_keys(const Sql& table, const Narrowed& narrowed, const Keys& keys) {
  const auto& [columns, paths] = narrowed;
  if (paths.empty() || std::ranges::any_of(paths, &std::vector<Term>::empty)) return sql("{} t", table);
  if (paths.size() == 1) {
    // An inner join, because DuckDB gives only that a Bloom filter or a perfect hash.
    const Sql names = duck::join_each(paths[0], [&](const Term& term) { return keys.columns.at(*term.key).name; });
    return sql("{} t JOIN (SELECT DISTINCT {} FROM {}) k ON {} WHERE {}", table, names, keys.table,
               matches_key(paths[0], columns, keys), within_bounds(paths[0], columns, keys));
  }
  const auto bounded = [&](const std::vector<Term>& terms) { return within_bounds(terms, narrowed.columns, keys); };
  const auto matched = [&](const std::vector<Term>& terms) {
    return sql("EXISTS (FROM {} k WHERE {})", keys.table, matches_key(terms, narrowed.columns, keys));
  };
  return sql("{} t WHERE ({}) AND ({})", table, duck::join_each(paths, bounded, " OR "),
             duck::join_each(paths, matched, " OR "));
}

Sql rows_in_slice(const Sql& table, const std::vector<std::string>& columns, const Keys& keys) {
  return rows_for_keys(table, {columns, {own_terms(keys)}}, keys);
}

Sql is_outside_slice(const std::vector<std::string>& columns, const Keys& keys) {
  return sql("NOT EXISTS (FROM {} k WHERE {})", keys.table, matches_key(own_terms(keys), columns, keys));
}

}  // namespace hw::slice
