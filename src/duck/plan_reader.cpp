#include "duck/plan_reader.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "duck/stand_in.hpp"

namespace hw::duck {
namespace {

using plan::Expression;
using plan::Form;
using plan::JoinType;
using plan::Operator;

/// One operator while it is read, after its children.
struct Node {
  const PlanJson& json;
  const PlanText& text;
  std::vector<ColumnIds>& inputs;  ///< by child
  Operator& result;
  ColumnIds& output;  ///< at first, the first child's columns

  [[nodiscard]] ExpressionReader reader() const { return {text, inputs.at(0)}; }
  [[nodiscard]] std::size_t count(std::string_view list) const { return json[list].items().size(); }

  void add_columns(std::string_view index, std::size_t count) const {
    const std::size_t table = json[index].number();
    for (std::size_t column = 0; column < count; ++column) output.push_back({table, column});
  }

  void set_columns(std::string_view index, std::size_t count) const {
    output.clear();
    add_columns(index, count);
  }
};

std::vector<std::vector<std::size_t>> number_lists(const PlanJson& json) {
  std::vector<std::vector<std::size_t>> lists;
  for (const PlanJson& list : json.items()) lists.push_back(list.numbers());
  return lists;
}

plan::TableName scanned_table(const PlanJson& get) {
  if (get["name"].text() == kStandIn) {
    const auto argument = [&](std::size_t i) { return std::string(get["parameters"].at(i)["value"].text()); };
    return {"", argument(0), argument(1)};
  }
  const PlanJson data = get["function_data"];
  return {std::string(data["catalog"].text()), std::string(data["schema"].text()), std::string(data["table"].text())};
}

void read_get(const Node& node) {
  const PlanJson& json = node.json;
  std::vector<std::size_t> columns;
  for (const PlanJson& column : json["column_indexes"].items()) columns.push_back(column["index"].number());
  node.set_columns("table_index", columns.size());
  const std::string_view name = json["name"].text();
  if (name == "seq_scan" || name == kStandIn) {
    plan::Scan scan{.table = scanned_table(json)};
    const std::size_t width = node.count("names");
    for (const std::size_t column : columns)
      scan.columns.push_back(column < width ? std::optional(column) : std::nullopt);
    node.result.step = std::move(scan);
    return;
  }
  const std::vector<std::size_t> passed = json["projected_input"].numbers();
  for (const std::size_t column : passed) {
    node.output.push_back(column < node.inputs[0].size() ? node.inputs[0][column] : ColumnId{});
  }
  node.result.settings = json.settings();
  node.result.step = plan::TableFunction{std::string(name), std::move(columns), passed,
                                         json["parameters"].at(0) && !node.text.outline.has_fixed_arguments(name)};
}

/// DuckDB takes an uncorrelated subquery's `first` value, and calls `error` if it counts more than one row.
bool is_scalar_subquery(const Node& node) {
  const PlanJson call = node.json["expressions"].at(0)["case_checks"].at(0)["then_expr"];
  const auto* below = std::get_if<plan::Aggregate>(&node.result.children.at(0).step);
  return below != nullptr && below->groups.empty() && below->aggregates.size() == 2 && node.count("expressions") == 1 &&
         below->aggregates[0].name == "first" && call["name"].text() == "error" && !call["query_location"] &&
         call["children"].at(0)["value"]["value"].text().starts_with("More than one row returned by a subquery");
}

void read_projection(const Node& node) {
  if (is_scalar_subquery(node)) {
    std::vector<Operator> subquery = std::move(node.result.children[0].children);
    node.result.children = std::move(subquery);
    node.result.step = plan::ScalarSubquery{};
  } else {
    node.result.step = plan::Projection{node.reader().read_all(node.json["expressions"])};
  }
  node.set_columns("table_index", node.count("expressions"));
}

plan::Clause clause_of(const Node& node) {
  for (const PlanJson& condition : node.json["expressions"].items()) {
    const PlanJson comparison = condition["left"] ? condition : condition["children"].at(0);
    if (comparison["left"]["alias"].text() == "limit_rownum") return plan::Clause::Limit;
    const auto offset = node.text.offset_of(condition);
    if (offset && node.text.outline.is_in_join_condition(*offset)) return plan::Clause::On;
  }
  return plan::Clause::Where;
}

void read_filter(const Node& node) {
  plan::Filter filter{node.reader().read_all(node.json["expressions"]), clause_of(node),
                      node.json["projection_map"].numbers()};
  if (!filter.kept.empty()) node.output.clear();
  for (const std::size_t column : filter.kept) {
    node.output.push_back(column < node.inputs[0].size() ? node.inputs[0][column] : ColumnId{});
  }
  node.result.step = std::move(filter);
}

void read_aggregate(const Node& node) {
  const PlanJson& json = node.json;
  plan::Aggregate aggregate{node.reader().read_all(json["groups"]), node.reader().read_all(json["expressions"]),
                            number_lists(json["grouping_sets"]), number_lists(json["grouping_functions"]),
                            node.count("groups")};
  if (auto* limit = std::get_if<plan::Limit>(&node.result.children.at(0).step)) {
    limit->is_only_counted =
        aggregate.groups.empty() && std::ranges::all_of(aggregate.aggregates, [](const auto& call) {
          return call.name == "count_star" && call.conditions.empty();
        });
  }
  node.set_columns("group_index", aggregate.groups.size());
  node.add_columns("aggregate_index", aggregate.aggregates.size());
  node.add_columns("groupings_index", aggregate.groupings.size());
  node.result.step = std::move(aggregate);
}

void read_window(const Node& node) {
  node.result.step = plan::Window{node.reader().read_all(node.json["expressions"])};
  node.add_columns("window_index", node.count("expressions"));
}

void read_unnest(const Node& node) {
  node.result.step = plan::Unnest{node.reader().read_each(node.json["expressions"], "child")};
  node.add_columns("unnest_index", node.count("expressions"));
}

void read_sort(const Node& node) {
  node.result.settings = node.json.settings();
  node.result.step = plan::Sort{node.reader().read_each(node.json["orders"], "expression")};
}

void read_limit(const Node& node) {
  plan::Limit limit;
  for (const std::string_view bound : {"limit_val", "offset_val"}) {
    if (const PlanJson value = node.json[bound]["expression"]) limit.bounds.push_back(node.reader().read(value));
  }
  node.result.settings = node.json.settings();
  node.result.step = std::move(limit);
}

void read_sample(const Node& node) {
  node.result.settings = node.json.settings();
  node.result.step = plan::Sample{};
}

void read_distinct(const Node& node) {
  node.result.settings = node.json.settings();
  node.result.step = plan::Distinct{node.reader().read_all(node.json["distinct_targets"]),
                                    node.reader().read_each(node.json["order_by"]["orders"], "expression"),
                                    node.json["distinct_type"].text() == "DISTINCT_ON"};
}

void read_values(const Node& node) {
  plan::Values values;
  for (const PlanJson& row : node.json["expressions"].items()) values.rows.push_back(node.reader().read_all(row));
  node.set_columns("table_index", node.count("expr_types"));
  node.result.step = std::move(values);
}

std::optional<JoinType> join_type(const PlanJson& json) {
  static const std::map<std::string_view, JoinType> kTypes = {
      {"INNER", JoinType::Inner}, {"LEFT", JoinType::Left}, {"RIGHT", JoinType::Right},   {"FULL", JoinType::Full},
      {"SEMI", JoinType::Semi},   {"ANTI", JoinType::Anti}, {"SINGLE", JoinType::Single}, {"MARK", JoinType::Mark}};
  if (json["type"].text() == "LOGICAL_CROSS_PRODUCT") return JoinType::Inner;
  if (json["type"].text() == "LOGICAL_POSITIONAL_JOIN") return JoinType::Positional;
  const auto found = kTypes.find(json["join_type"].text());
  // Only the optimizer flips a join or drops its columns.
  if (found == kTypes.end() || json["delim_flipped"].flag() || json["left_projection_map"].at(0) ||
      json["right_projection_map"].at(0)) {
    return std::nullopt;
  }
  return found->second;
}

void add_conjuncts(Expression condition, plan::Expressions& conditions) {
  if (condition.name != "CONJUNCTION_AND") {
    conditions.push_back(std::move(condition));
    return;
  }
  for (Expression& part : condition.arguments) add_conjuncts(std::move(part), conditions);
}

void read_join(const Node& node) {
  const PlanJson& json = node.json;
  const std::optional<JoinType> type = join_type(json);
  if (!type) return;
  plan::Join join{.type = *type, .is_asof = json["type"].text() == "LOGICAL_ASOF_JOIN"};
  const ColumnIds& left = node.inputs.at(0);
  const ColumnIds& right = node.inputs.at(1);
  ColumnIds both = left;
  both.insert(both.end(), right.begin(), right.end());
  for (const PlanJson& condition : json["conditions"].items()) {
    Expression& comparison = join.conditions.emplace_back(Expression{
        .form = Form::Call, .name = std::string(condition["comparison"].text()), .settings = condition.settings()});
    comparison.arguments.push_back(node.reader().read(condition["left"]));
    comparison.arguments.push_back(ExpressionReader{node.text, right, left.size()}.read(condition["right"]));
  }
  for (const std::string_view member : {"condition", "predicate"}) {
    if (json[member]) add_conjuncts(ExpressionReader{node.text, both}.read(json[member]), join.conditions);
  }
  for (const Expression& column : node.reader().read_all(json["duplicate_eliminated_columns"])) {
    if (column.form != Form::Reference) return;
    join.correlated.push_back(column.index);
  }
  if (type == JoinType::Mark) node.add_columns("mark_index", 1);
  if (type != JoinType::Mark && type != JoinType::Semi && type != JoinType::Anti) node.output = std::move(both);
  node.result.step = std::move(join);
}

template <plan::SetKind kind>
void read_set_operation(const Node& node) {
  node.set_columns("table_index", node.json["column_count"].number());
  const PlanJson all = node.json["setop_all"];  // the one member whose default is true
  node.result.step = plan::SetOperation{kind, !all || all.flag()};
}

void read_with(const Node& node) {
  node.output = node.inputs.at(1);
  node.result.step = plan::With{node.json["table_index"].number()};
}

void read_recursion(const Node& node) {
  node.set_columns("table_index", node.json["column_count"].number());
  node.result.step = plan::Recursion{node.json["table_index"].number(), node.json["union_all"].flag(),
                                     ExpressionReader{node.text, node.output}.read_all(node.json["key_targets"])};
}

void read_cte_scan(const Node& node) {
  node.set_columns("table_index", node.count("chunk_types"));
  node.result.step = plan::CteScan{node.json["cte_index"].number(), node.json["is_recurring"].flag()};
}

void read_correlated(const Node& node) {
  node.set_columns("table_index", node.count("chunk_types"));
  node.result.step = plan::Correlated{};
}

void read_one_row(const Node& node) {
  node.set_columns("table_index", 1);
  node.result.step = plan::OneRow{};
}

void read_pivot(const Node& node) {
  const PlanJson info = node.json["bound_pivot"];
  const plan::Pivot pivot{info["group_count"].number(), info["types"].items().size()};
  // Below are two aggregates, and the lower also groups by what is pivoted on.
  int aggregates = 0;
  for (Operator* below = &node.result; aggregates < 2 && below->children.size() == 1;) {
    below = below->children.data();
    auto* aggregate = std::get_if<plan::Aggregate>(&below->step);
    if (aggregate != nullptr && ++aggregates == 2) aggregate->user_groups = pivot.groups;
  }
  node.set_columns("pivot_index", pivot.width);
  node.result.settings = node.json.settings();
  node.result.step = pivot;
}

void read_step(const Node& node) {
  static const std::map<std::string_view, void (*)(const Node&)> kReaders = {
      {"LOGICAL_GET", read_get},
      {"LOGICAL_PROJECTION", read_projection},
      {"LOGICAL_FILTER", read_filter},
      {"LOGICAL_AGGREGATE_AND_GROUP_BY", read_aggregate},
      {"LOGICAL_WINDOW", read_window},
      {"LOGICAL_UNNEST", read_unnest},
      {"LOGICAL_ORDER_BY", read_sort},
      {"LOGICAL_LIMIT", read_limit},
      {"LOGICAL_SAMPLE", read_sample},
      {"LOGICAL_DISTINCT", read_distinct},
      {"LOGICAL_EXPRESSION_GET", read_values},
      {"LOGICAL_DUMMY_SCAN", read_one_row},
      {"LOGICAL_COMPARISON_JOIN", read_join},
      {"LOGICAL_DELIM_JOIN", read_join},
      {"LOGICAL_ASOF_JOIN", read_join},
      {"LOGICAL_ANY_JOIN", read_join},
      {"LOGICAL_CROSS_PRODUCT", read_join},
      {"LOGICAL_POSITIONAL_JOIN", read_join},
      {"LOGICAL_DELIM_GET", read_correlated},
      {"LOGICAL_UNION", read_set_operation<plan::SetKind::Union>},
      {"LOGICAL_EXCEPT", read_set_operation<plan::SetKind::Except>},
      {"LOGICAL_INTERSECT", read_set_operation<plan::SetKind::Intersect>},
      {"LOGICAL_MATERIALIZED_CTE", read_with},
      {"LOGICAL_RECURSIVE_CTE", read_recursion},
      {"LOGICAL_CTE_REF", read_cte_scan},
      {"LOGICAL_PIVOT", read_pivot}};
  if (node.inputs.empty()) node.inputs.emplace_back();
  node.output = node.inputs.front();
  const std::string_view type = node.json["type"].text();
  node.result.step = plan::Unknown{std::string(type)};
  if (const auto found = kReaders.find(type); found != kReaders.end()) {
    found->second(node);
  } else if (auto write = read_write(node.json, node.reader())) {
    node.result.step = std::move(*write);
  }
}

/// Plans are thousands of operators deep, so little is kept on the stack here.
void read_tree(const PlanJson& json, const PlanText& text, Operator& result, ColumnIds& output) {
  const std::vector<PlanJson> children = json["children"].items();
  std::vector<ColumnIds> inputs(children.size());
  result.children.resize(children.size());
  for (std::size_t i = 0; i < children.size(); ++i) read_tree(children[i], text, result.children[i], inputs[i]);
  read_step({json, text, inputs, result, output});
}

}  // namespace

Operator read_operators(const PlanJson& root, const PlanText& text) {
  Operator result;
  ColumnIds output;
  read_tree(root, text, result, output);
  return result;
}

}  // namespace hw::duck
