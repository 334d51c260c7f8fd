#include "duck/typed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "duck/plan_json.hpp"

namespace hw::duck::typed {
namespace {

constexpr std::size_t kDeepest = 400;

/// A whole number, which may come in two halves, with a point before its last `scale` digits.
std::string decimal_text(const PlanJson& value, int scale) {
  std::string digits = value.spelling();
  if (value["lower"] || value["upper"]) {
    const __int128 upper = parse_integer(value["upper"].spelling()).value_or(0);
    digits = fmt::format("{}", upper * (static_cast<__int128>(1) << 64U) + value["lower"].number());
  }
  if (scale == 0) return digits;
  const std::size_t sign = digits.starts_with('-') ? 1 : 0;
  const auto places = static_cast<std::size_t>(scale);
  if (digits.size() - sign <= places) digits.insert(sign, places + 1 + sign - digits.size(), '0');
  return digits.insert(digits.size() - places, ".");
}

Expression read_constant(const PlanJson& json) {
  Expression constant{.form = Form::Constant, .type = json["type"].type()};
  const TypeId id = constant.type.id;
  if (json["is_null"].flag()) return constant;
  if (id == TypeId::Decimal || (is_integer(id) && id != TypeId::UHugeInt && id != TypeId::BigNum)) {
    constant.constant = decimal_text(json["value"], constant.type.scale);
  } else if (id == TypeId::Varchar || id == TypeId::Boolean || id == TypeId::Double || id == TypeId::Float) {
    constant.constant = json["value"].spelling();
  } else {
    return {.name = "a constant of type " + to_string(constant.type)};
  }
  return constant;
}

/// Reads expressions whose columns start at `shift`.
struct Reader {
  std::size_t shift = 0;
  std::size_t depth = 0;

  [[nodiscard]] Expression read(const PlanJson& json) const {
    if (depth > kDeepest) return {.name = "an expression that is nested this deeply"};
    const std::string_view kind = json["expression_class"].text();
    Expression result =
        kind == "BOUND_CONSTANT" ? read_constant(json["value"]) : Reader{shift, depth + 1}.read_computed(json, kind);
    if (json["query_location"]) result.offset = json["query_location"].number();
    return result;
  }

  [[nodiscard]] Expressions read_all(const PlanJson& list) const {
    Expressions all;
    for (const PlanJson& item : list.items()) all.push_back(read(item));
    return all;
  }

  [[nodiscard]] std::vector<Order> read_orders(const PlanJson& list) const {
    std::vector<Order> orders;
    for (const PlanJson& order : list.items()) {
      orders.push_back({read(order["expression"]), order["type"].text() == "DESCENDING",
                        order["null_order"].text() == "NULLS FIRST"});
    }
    return orders;
  }

  void add(const PlanJson& json, std::initializer_list<std::string_view> members, Expressions& into) const {
    for (const std::string_view member : members) {
      if (json[member]) into.push_back(read(json[member]));
    }
  }

  void read_call(const PlanJson& json, Expression& call) const {
    const PlanJson data = json["function_data"];
    call.name = (json["name"] ? json["name"] : json["type"]).text();
    call.hides_arguments = data["lambda_expr"] || json["original_arguments"].at(call.arguments.size());
    call.is_distinct = json["aggregate_type"].text() == "DISTINCT" || json["distinct"].flag();
    call.orders = read_orders(json["order_bys"]["orders"]);
    add(json, {"filter", "filters"}, call.filter);
    if (data["separator"]) call.constant = data["separator"].text();
    if (data["quantiles"] && !data["desc"].flag()) call.constant = read_constant(data["quantiles"].at(0)).constant;
  }

  void read_window(const PlanJson& json, Expression& window) const {
    read_call(json, window);
    window.partitions = read_all(json["partitions"]);
    window.orders = read_orders(json["orders"]);
    window.ignores_nulls = json["ignore_nulls"].flag();
    window.is_generated = json["alias"].text() == "limit_rownum";
    window.frame = {std::string(json["start"].text()), std::string(json["end"].text())};
    add(json, {"start_expr", "end_expr"}, window.bounds);
    add(json, {"offset_expr", "default_expr"}, window.arguments);
    if (json["exclude_clause"].text() != "NO_OTHER") window = {.name = "EXCLUDE in a window's frame"};
    if (json["arg_orders"].at(0)) window = {.name = "ORDER BY among a window function's arguments"};
  }

  [[nodiscard]] Expression read_computed(const PlanJson& json, std::string_view kind) const {
    static const std::map<std::string_view, Form> kForms = {
        {"BOUND_REF", Form::Column},          {"BOUND_CAST", Form::Cast},           {"BOUND_CASE", Form::Case},
        {"BOUND_FUNCTION", Form::Function},   {"BOUND_AGGREGATE", Form::Aggregate}, {"BOUND_WINDOW", Form::Window},
        {"BOUND_OPERATOR", Form::Operator},   {"BOUND_COMPARISON", Form::Operator}, {"BOUND_BETWEEN", Form::Operator},
        {"BOUND_CONJUNCTION", Form::Operator}};
    const auto form = kForms.find(kind);
    if (form == kForms.end()) return {.name = "the expression " + std::string(kind)};
    Expression result{.form = form->second,
                      .name = std::string(json["type"].text()),
                      .type = json["return_type"] ? json["return_type"].type() : Type{TypeId::Boolean},
                      .arguments = read_all(json["children"]),
                      .column = shift + json["index"].number(),
                      .is_try = json["try_cast"].flag()};
    for (const PlanJson& check : json["case_checks"].items()) add(check, {"when_expr", "then_expr"}, result.arguments);
    add(json, {"child", "left", "right", "input", "lower", "upper", "else_expr"}, result.arguments);
    if (result.form == Form::Function || result.form == Form::Aggregate) read_call(json, result);
    if (result.form == Form::Window) read_window(json, result);
    return result;
  }
};

void read_get(const PlanJson& json, Operator& get) {
  get.width = json["column_indexes"].items().size();
  if (json["name"].text() != "seq_scan") {
    get.unknown = json["name"].text() == "ducklake_scan" ? "a table that is named in a string, or at a snapshot"
                                                         : fmt::format("the table function `{}`", json["name"].text());
    return;
  }
  const PlanJson data = json["function_data"];
  get.table = {std::string(data["schema"].text()), std::string(data["table"].text())};
  for (const PlanJson& column : json["column_indexes"].items()) {
    const std::size_t index = column["index"].number();
    get.columns.push_back({std::string(json["names"].at(index).text()), json["returned_types"].at(index).type()});
  }
}

void read_limit(const PlanJson& json, Operator& limit) {
  for (const std::string_view member : {"limit_val", "offset_val"}) {
    const std::string_view kind = json[member]["type"].text();
    if (kind != "UNSET" && kind != "CONSTANT_VALUE") limit.unknown = "a LIMIT or OFFSET that is not a number of rows";
  }
  if (json["limit_val"]["type"].text() != "UNSET") limit.limit = json["limit_val"]["constant_integer"].number();
  limit.offset = json["offset_val"]["constant_integer"].number();
}

void read_join(const PlanJson& json, Operator& join) {
  const std::size_t left = join.children.at(0).width;
  join.join_type = join.name == "CROSS_PRODUCT" ? "INNER" : json["join_type"].text();
  for (const PlanJson& condition : json["conditions"].items()) {
    join.expressions.push_back(
        {.form = Form::Operator,
         .name = std::string(condition["comparison"].text()),
         .type = {TypeId::Boolean},
         .arguments = {Reader{}.read(condition["left"]), Reader{left}.read(condition["right"])}});
  }
  Reader{}.add(json, {"condition", "predicate"}, join.expressions);
  join.keys = Reader{}.read_all(json["duplicate_eliminated_columns"]);
  if (join.join_type == "MARK") {
    join.width = left + 1;
  } else if (join.join_type != "SEMI" && join.join_type != "ANTI") {
    join.width = left + join.children.at(1).width;
  }
}

void read_aggregate(const PlanJson& json, Operator& aggregate) {
  aggregate.keys = Reader{}.read_all(json["groups"]);
  for (const PlanJson& set : json["grouping_sets"].items()) aggregate.sets.push_back(set.numbers());
  for (const PlanJson& call : json["grouping_functions"].items()) aggregate.groupings.push_back(call.numbers());
  aggregate.width = aggregate.keys.size() + aggregate.expressions.size() + aggregate.groupings.size();
}

void read_values(const PlanJson& json, Operator& values) {
  for (const PlanJson& row : json["expressions"].items()) {
    for (Expression& value : Reader{}.read_all(row)) values.expressions.push_back(std::move(value));
  }
  values.width = json["expr_types"].items().size();
}

std::string spoken(const std::string& name) {
  static const std::map<std::string_view, const char*> kSpoken = {
      {"RECURSIVE_CTE", "a recursive CTE"},     {"UNNEST", "`unnest`"}, {"ASOF_JOIN", "an ASOF join"},
      {"POSITIONAL_JOIN", "a POSITIONAL join"}, {"SAMPLE", "a SAMPLE"}, {"PIVOT", "a PIVOT this wide"}};
  return kSpoken.contains(name) ? kSpoken.at(name) : "the operator " + name;
}

Operator read_operator(const PlanJson& json, std::size_t depth) {
  if (depth > kDeepest) return {.unknown = "a query that is nested this deeply"};
  Operator result{.name = replace_all(json["type"].text(), "LOGICAL_", "")};
  const std::string& name = result.name;
  for (const PlanJson& child : json["children"].items()) result.children.push_back(read_operator(child, depth + 1));
  if (!result.children.empty()) result.width = result.children[0].width;
  if (name != "EXPRESSION_GET") result.expressions = Reader{}.read_all(json["expressions"]);

  if (name == "GET") {
    read_get(json, result);
  } else if (name == "PROJECTION") {
    result.width = result.expressions.size();
  } else if (name == "WINDOW") {
    result.width += result.expressions.size();
  } else if (name == "AGGREGATE_AND_GROUP_BY") {
    read_aggregate(json, result);
  } else if (contains_name({"CROSS_PRODUCT", "COMPARISON_JOIN", "ANY_JOIN", "DELIM_JOIN"}, name)) {
    read_join(json, result);
  } else if (name == "ORDER_BY" || name == "DISTINCT") {
    result.keys = Reader{}.read_all(json["distinct_targets"]);
    result.orders = Reader{}.read_orders((name == "DISTINCT" ? json["order_by"] : json)["orders"]);
  } else if (name == "LIMIT") {
    read_limit(json, result);
  } else if (name == "UNION" || name == "EXCEPT" || name == "INTERSECT") {
    result.all = !json["setop_all"] || json["setop_all"].flag();
  } else if (name == "MATERIALIZED_CTE") {
    result.id = json["table_index"].number();
    result.width = result.children.at(1).width;
  } else if (name == "CTE_REF" || name == "DELIM_GET") {
    result.id = json["cte_index"].number();
    result.width = json["chunk_types"].items().size();
  } else if (name == "EXPRESSION_GET") {
    read_values(json, result);
  } else if (name == "DUMMY_SCAN") {
    result.width = 1;
  } else if (name == "FILTER") {
    result.kept = json["projection_map"].numbers();
    if (!result.kept.empty()) result.width = result.kept.size();
  } else {
    if (name == "UNNEST") result.width += result.expressions.size();
    result.unknown = spoken(name);
  }
  // Only the optimizer is known to set these.
  if (json["left_projection_map"].at(0) || json["right_projection_map"].at(0)) {
    result.unknown = "this form of subquery";
  }
  return result;
}

}  // namespace

Operator read_plan(Connection& connection, const Sql& query) {
  const Table answer =
      connection.query(sql("SELECT json_serialize_plan({}, optimize := false, skip_null := true, skip_default := true)",
                           Literal{query.text()}));
  PlanParser parser;
  const PlanJson document = parser.parse(answer.rows.at(0).text(0));
  if (!document) return {.unknown = "a query that is nested this deeply"};
  if (!document["error"].flag()) return read_operator(document["plans"].at(0), 0);
  connection.describe(query);
  return {.unknown = fmt::format("a query whose plan DuckDB cannot show ({})", document["error_message"].text())};
}

}  // namespace hw::duck::typed
