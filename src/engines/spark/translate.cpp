#include "engines/spark/translate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "engines/bound_plan.hpp"
#include "engines/spark/rows.hpp"

namespace hw::engines::spark {
namespace {

class Translator {
 public:
  Translator(duck::Connection& connection, const std::string& timezone) : scalars_(connection, timezone) {}

  Translation run(const Operator& root) {
    find_inputs(root);
    const Rows rows = build(root);
    const std::string query = select(rows, rows.columns);
    return {shared_.empty() ? query : fmt::format("WITH {}\n{}", join(shared_, ",\n"), query), std::move(inputs_)};
  }

 private:
  Input& input(const RelationName& table) {
    const auto known = std::ranges::find(inputs_, table, &Input::table);
    return known != inputs_.end() ? *known : inputs_.emplace_back(Input{table, scalars_.fresh("input")});
  }

  void find_inputs(const Operator& step) {
    for (const auto& child : step.children) find_inputs(child);
    if (step.name != "GET") return;
    Columns& read = input(step.table).columns;
    for (const auto& column : step.columns) {
      if (column.name.empty() || find_column(read, column.name) != nullptr) continue;
      try {
        type_name(column.type);
      } catch (Unsupported& problem) {
        problem.construct =
            fmt::format("the {} column `{}` of {}", to_string(column.type), column.name, step.table.str());
        problem.word = column.name;
        throw;
      }
      read.push_back(column);
    }
  }

  Rows scan(const Operator& step) {
    const Input& table = input(step.table);
    Rows rows = table.columns.empty() ? Rows{.from = table.view + " AS " + scalars_.fresh("t")}
                                      : named(scalars_, table.view, table.columns.size());
    const Values all = std::exchange(rows.columns, {});
    for (const auto& column : step.columns) {
      const Column* found = column.name.empty() ? nullptr : find_column(table.columns, column.name);
      rows.columns.push_back(found != nullptr ? all[found - table.columns.data()] : Value{.is_column = true});
    }
    return rows;
  }

  /// Makes a CTE of rows that are read more than once, and gives its name.
  std::string share(const Rows& rows) {
    std::string name = scalars_.fresh("shared");
    const std::string columns = list(new_columns(scalars_, rows.columns.size()));
    shared_.push_back(fmt::format("{}({}) AS ({})", name, columns, select(rows, rows.columns)));
    return name;
  }

  Rows read_shared(const Rows& rows) {
    Rows result = named(scalars_, share(rows), rows.columns.size());
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      if (rows.columns[i].sql.empty()) result.columns[i].sql.clear();
    }
    return result;
  }

  Values values_of(const duck::typed::Expressions& expressions, const Values& row) {
    Values values;
    for (const auto& expression : expressions) values.push_back(scalars_.value(expression, row));
    return values;
  }

  /// Conditions go below the joins that keep their left rows as they are, or Spark would not order the joins there.
  Rows build_join(const Operator& step, Conditions& conditions) {
    Conditions none;
    Conditions& handed = step.join_type == "FULL" || step.join_type == "RIGHT" ? none : conditions;
    Rows left = build(step.children.at(0), handed);
    if (step.join_type != "INNER" || step.name == "DELIM_JOIN") filter(scalars_, left, handed);
    if (step.name == "DELIM_JOIN") {
      left = read_shared(left);
      domains_.push_back(select(left, values_of(step.keys, left.columns), "DISTINCT "));
    }
    Rows right = build(step.children.at(1));
    if (step.name == "DELIM_JOIN") {
      domains_.pop_back();
      right.join_domain();
    }
    if (step.join_type == "MARK") right = read_shared(right);
    return join_rows(scalars_, step, std::move(left), std::move(right));
  }

  Rows build_domain(const Operator& step) {
    if (domains_.empty()) throw Unsupported("this form of subquery");
    Rows rows = named(scalars_, "(" + domains_.back() + ")", step.width);
    rows.domain = Domain{std::exchange(rows.from, ""), 0, step.width};
    return rows;
  }

  Rows build_filter(const Operator& step) {
    Conditions conditions;
    for (const auto& condition : step.expressions) add_conjuncts(condition, conditions);
    Rows rows = build(step.children.at(0), conditions);
    filter(scalars_, rows, conditions);
    if (!conditions.empty()) throw Unsupported("this form of subquery");
    if (step.kept.empty()) return rows;
    const Values all = std::exchange(rows.columns, {});
    for (const std::size_t column : step.kept) rows.columns.push_back(all.at(column));
    return rows;
  }

  Rows build_set(const Operator& step) {
    std::vector<std::string> sides;
    for (const auto& child : step.children) {
      const Rows side = build(child);
      sides.push_back("(" + select(side, side.columns) + ")");
    }
    return named(scalars_, "(" + join(sides, fmt::format("\n{}{} ", step.name, step.all ? " ALL" : "")) + ")",
                 step.width);
  }

  Rows build_values(const Operator& step) {
    if (step.children.at(0).name != "DUMMY_SCAN") throw Unsupported("VALUES that read a table");
    const Values all = values_of(step.expressions, {});
    std::vector<std::string> rows;
    for (auto first = all.begin(); first != all.end(); first += static_cast<std::ptrdiff_t>(step.width)) {
      rows.push_back("struct(" + list({first, first + static_cast<std::ptrdiff_t>(step.width)}) + ")");
    }
    return named(scalars_, fmt::format("(SELECT inline(array({})))", join(rows, ", ")), step.width);
  }

  std::string orders(const Operator& step, const Rows& rows) {
    std::vector<std::string> keys;
    for (const auto& order : step.orders) keys.push_back(order_key(order, scalars_.value(order.key, rows.columns).sql));
    return join(keys, ", ");
  }

  Rows distinct(const Operator& step, const Rows& rows) {
    const Values keys = values_of(step.keys, rows.columns);
    const auto is_key = [&](const Value& column) { return std::ranges::count(keys, column.sql, &Value::sql) > 0; };
    if (std::ranges::all_of(rows.columns, is_key))
      return named(scalars_, "(" + select(rows, rows.columns, "DISTINCT ") + ")", step.width);
    Values values = rows.columns;
    values.push_back({fmt::format("row_number() OVER (PARTITION BY {} ORDER BY {})", list(keys),
                                  step.orders.empty() ? list(keys) : orders(step, rows))});
    Rows numbered = project(scalars_, rows, values);
    numbered.where.push_back(numbered.columns.back().sql + " = 1");
    numbered.columns.pop_back();
    return numbered;
  }

  Rows limit(const Operator& step, const Rows& rows) {
    if (step.limit.value_or(0) > INT32_MAX || step.offset > INT32_MAX - step.limit.value_or(0))
      throw Unsupported("a LIMIT or OFFSET of over two billion rows");
    const std::string count = step.limit ? std::to_string(*step.limit) : "ALL";
    return project(scalars_, rows, rows.columns, fmt::format(" LIMIT {} OFFSET {}", count, step.offset));
  }

  Rows build_on(const Operator& step, Rows rows) {
    const std::string& name = step.name;
    if (name == "AGGREGATE_AND_GROUP_BY") return aggregate(scalars_, step, std::move(rows));
    if (name == "WINDOW") return add_windows(scalars_, step, std::move(rows));
    if (name == "LIMIT") return limit(step, rows);
    if (name == "PROJECTION") {
      rows.join_domain();
      Values values = values_of(step.expressions, rows.columns);
      if (!std::ranges::all_of(values, &Value::is_column)) return project(scalars_, std::move(rows), values);
      rows.columns = std::move(values);
      return rows;
    }
    rows = closed(scalars_, std::move(rows));
    if (name == "DISTINCT") return distinct(step, rows);
    return project(scalars_, rows, rows.columns, " ORDER BY " + orders(step, rows));
  }

  /// Applies any of `conditions` that it sees fit to, and removes those.
  Rows build(const Operator& step, Conditions& conditions) {
    const std::string& name = step.name;
    if (!step.join_type.empty()) return build_join(step, conditions);
    if (name == "GET") return scan(step);
    if (name == "FILTER") return build_filter(step);
    if (name == "DELIM_GET") return build_domain(step);
    if (name == "DUMMY_SCAN") return named(scalars_, "(SELECT 1)", 1);
    if (name == "EXPRESSION_GET") return build_values(step);
    if (name == "UNION" || name == "EXCEPT" || name == "INTERSECT") return build_set(step);
    if (name == "CTE_REF") return named(scalars_, ctes_.at(step.id), step.width);
    if (name == "MATERIALIZED_CTE") {
      ctes_[step.id] = share(build(step.children.at(0)));
      return build(step.children.at(1));
    }
    return build_on(step, build(step.children.at(0)));
  }

  Rows build(const Operator& step) {
    Conditions none;
    return build(step, none);
  }

  Scalars scalars_;
  std::vector<Input> inputs_;
  std::vector<std::string> shared_;
  std::map<std::size_t, std::string> ctes_;
  std::vector<std::string> domains_;  ///< a query for each subquery that is being built, the innermost last
};

}  // namespace

Translation translate(duck::Connection& connection, const std::string& timezone, const std::vector<duck::Sql>& setup,
                      const duck::Sql& query) {
  duck::Connection own(connection.database());
  return Translator(own, timezone).run(bind_plan(own, connection, timezone, setup, query));
}

}  // namespace hw::engines::spark
