#include "duck/syntax.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace hw::duck::syntax {
namespace {

/// A part of `json_serialize_sql`'s answer. What is absent reads as empty.
struct Json {
  simdjson::simdjson_result<simdjson::dom::element> element;

  explicit operator bool() const { return element.error() == simdjson::SUCCESS; }
  Json operator[](std::string_view key) const { return {element[key]}; }

  template <class T>
  [[nodiscard]] std::optional<T> as() const {
    T value{};
    return element.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
  }
  [[nodiscard]] std::string text() const { return std::string(as<std::string_view>().value_or("")); }
  [[nodiscard]] bool flag() const { return as<bool>().value_or(false); }
  [[nodiscard]] std::string dump() const { return *this ? simdjson::minify(element.value_unsafe()) : ""; }

  [[nodiscard]] std::vector<Json> items() const {
    std::vector<Json> items;
    if (const auto array = as<simdjson::dom::array>()) {
      for (simdjson::dom::element item : *array) items.push_back({simdjson::dom::element(item)});
    }
    return items;
  }
  [[nodiscard]] Names names() const {
    Names names;
    for (const Json& item : items()) names.push_back(item.text());
    return names;
  }
};

Expression read_expression(const Json& json);
QueryPtr read_query(const Json& json);

void add(Expressions& list, const Json& json) {
  if (json) list.push_back(read_expression(json));
}

void add_each(Expressions& list, const Json& json) {
  for (const Json& item : json.items()) add(list, item);
}

void add_orders(Expressions& list, std::string& options, const Json& orders) {
  for (const Json& order : orders.items()) {
    add(list, order["expression"]);
    options += (order["type"].text() == "DESCENDING" ? " desc " : " asc ") + order["null_order"].text();
  }
}

Constant read_constant(const Json& value) {
  if (value["type"]["id"].text() == "VARCHAR") return {value["value"].text(), true};
  return {value["value"].dump() + value["type"]["type_info"].dump(), false};
}

Call read_function(const Json& json, Call::Form form) {
  Call call{.form = json["is_operator"].flag() ? Call::Form::Operator : form,
            .name = lower(json["function_name"].text())};
  add_each(call.arguments, json["children"]);
  for (const char* key : {"offset_expr", "default_expr"}) add(call.arguments, json[key]);
  for (const char* key : {"filter", "filter_expr"}) add(call.conditions, json[key]);
  // `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)` aggregates x.
  const bool aggregates_order =
      call.name == "mode"
          ? call.arguments.empty()
          : call.arguments.size() == 1 && (call.name.starts_with("quantile_") || call.name.starts_with("percentile_"));
  add_orders(aggregates_order ? call.arguments : call.conditions, call.options, json["order_bys"]["orders"]);
  add_orders(call.conditions, call.options, json["arg_orders"]);
  add_each(call.window_keys, json["partitions"]);
  call.options += std::to_string(call.window_keys.size());
  add_orders(call.window_keys, call.options, json["orders"]);
  for (const char* key : {"start_expr", "end_expr"}) add(call.window_keys, json[key]);
  for (const char* key : {"schema", "distinct", "start", "end", "ignore_nulls", "exclude_clause"}) {
    call.options += "," + json[key].dump();
  }
  return call;
}

Call read_operator(const Json& json) {
  Call call{.name = lower(json["type"].text()), .options = json["collation"].text() + json["identifier"].text()};
  for (const Json& check : json["case_checks"].items()) {
    add(call.conditions, check["when_expr"]);
    add(call.arguments, check["then_expr"]);
  }
  for (const char* key : {"child", "input", "lower", "upper", "left", "right", "else_expr"}) {
    add(call.arguments, json[key]);
  }
  add_each(call.arguments, json["children"]);
  if (call.name == "operator_cast") {
    call.form = Call::Form::Cast;
    call.options = lower(json["cast_type"].dump()) + json["try_cast"].dump();
  }
  if (call.name == "struct_extract" || call.name == "array_extract") call.form = Call::Form::Field;
  return call;
}

Star read_star(const Json& json) {
  Star star{.table = json["relation_name"].text(), .is_columns = json["columns"].flag()};
  for (const std::string& name : json["exclude_list"].names()) star.excluded.emplace_back("", name);
  for (const Json& name : json["qualified_exclude_list"].items()) {
    star.excluded.emplace_back(name["table"].text(), name["column"].text());
  }
  for (const Json& entry : json["rename_list"].items()) {
    star.renamed.emplace_back(entry["key"]["column"].text(), entry["value"].text());
  }
  for (const Json& entry : json["replace_list"].items()) {
    add(star.replaced, entry["value"]);
    star.replaced.back().alias = entry["key"].text();
  }
  return star;
}

Subquery read_subquery(const Json& json) {
  const std::string type = json["subquery_type"].text();
  Subquery subquery{.comparison = type + json["comparison_type"].text(), .query = read_query(json["subquery"]["node"])};
  if (type.ends_with("EXISTS")) subquery.form = Subquery::Form::Exists;
  if (type == "ANY") subquery.form = Subquery::Form::Any;
  add(subquery.compared, json["child"]);
  return subquery;
}

Expression read_expression(const Json& json) {
  Expression result{.alias = json["alias"].text(), .offset = json["query_location"].as<std::uint64_t>()};
  const std::string kind = json["class"].text();
  if (kind == "COLUMN_REF") {
    result.node = ColumnRef{json["column_names"].names()};
  } else if (kind == "POSITIONAL_REFERENCE") {
    result.node = Position{json["index"].as<std::uint64_t>().value_or(0)};
  } else if (kind == "CONSTANT") {
    result.node = read_constant(json["value"]);
  } else if (kind == "FUNCTION" || kind == "WINDOW") {
    result.node = read_function(json, kind == "WINDOW" ? Call::Form::Window : Call::Form::Function);
  } else if (kind == "STAR" && json["expr"]) {
    result.node = ColumnPattern{};
  } else if (kind == "STAR") {
    result.node = read_star(json);
  } else if (kind == "SUBQUERY") {
    result.node = read_subquery(json);
  } else if (kind == "LAMBDA") {
    Arrow arrow;
    for (const char* key : {"lhs", "expr"}) add(arrow.sides, json[key]);
    result.node = std::move(arrow);
  } else if (contains_name({"BETWEEN", "CASE", "CAST", "COLLATE", "COMPARISON", "CONJUNCTION", "OPERATOR"}, kind)) {
    result.node = read_operator(json);
  } else {
    result.node = Unsupported{"a " + replace_all(lower(kind), "_", " ")};
  }
  return result;
}

Table read_table(const Json& json);

TablePtr shared_table(const Json& json) { return std::make_shared<const Table>(read_table(json)); }

Join read_join(const Json& json) {
  Join join{.method = lower(json["ref_type"].text()),
            .left = shared_table(json["left"]),
            .right = shared_table(json["right"]),
            .using_columns = json["using_columns"].names()};
  const std::string side = json["join_type"].text();
  if (side == "LEFT") join.side = Join::Side::Left;
  if (side == "RIGHT") join.side = Join::Side::Right;
  if (side == "FULL" || side == "OUTER") join.side = Join::Side::Full;
  if (side == "SEMI") join.side = Join::Side::Semi;
  if (side == "ANTI") join.side = Join::Side::Anti;
  add(join.condition, json["condition"]);
  return join;
}

Unpivot read_unpivot(const Json& json) {
  Unpivot unpivot{.source = shared_table(json["source"]),
                  .value_columns = json["unpivot_names"].names(),
                  .include_nulls = json["include_nulls"].flag()};
  for (const Json& column : json["pivots"].items()) {
    unpivot.name_column = hw::join(column["unpivot_names"].names(), "_");
    for (const Json& entry : column["entries"].items()) {
      Expressions& row = unpivot.entries.emplace_back();
      for (const Json& value : entry["values"].items()) row.push_back({ColumnRef{{value["value"].text()}}});
      add(row, entry["star_expr"]);
      unpivot.labels += entry["alias"].text() + ",";
    }
  }
  return unpivot;
}

decltype(Table::node) read_pivot(const Json& json) {
  constexpr std::size_t kMostColumns = 10'000;
  Pivot pivot{.source = shared_table(json["source"]), .values = {{}}, .groups = json["groups"].names()};
  add_each(pivot.aggregates, json["aggregates"]);
  for (const Json& column : json["pivots"].items()) {
    add_each(pivot.on, column["pivot_expressions"]);
    const std::vector<Json> entries = column["entries"].items();
    if (entries.empty() || entries.size() * pivot.values.size() > kMostColumns) {
      return Unsupported{"a PIVOT whose columns are not listed"};
    }
    decltype(pivot.values) combined;
    for (const auto& [before, values, was_string] : pivot.values) {
      for (const Json& entry : entries) {
        Names parts;
        for (const Json& value : entry["values"].items()) parts.push_back(read_constant(value).text);
        const std::string name = entry["alias"] ? entry["alias"].text() : hw::join(parts, "_");
        const bool is_string =
            !entry["alias"] && parts.size() == 1 && read_constant(entry["values"].items()[0]).is_string;
        combined.push_back({before.empty() ? name : before + "_" + name, values + entry["values"].dump(), is_string});
      }
    }
    pivot.values = std::move(combined);
  }
  return pivot;
}

Table read_table(const Json& json) {
  Table table{.alias = json["alias"].text(),
              .column_aliases = json["column_name_alias"].names(),
              .sample = json["sample"].dump(),
              .offset = json["query_location"].as<std::uint64_t>()};
  const std::string type = json["type"].text();
  if (type == "BASE_TABLE") {
    NamedTable named;
    for (const char* key : {"catalog_name", "schema_name", "table_name"}) {
      if (json[key]) named.path.push_back(json[key].text());
    }
    table.node = std::move(named);
  } else if (type == "EMPTY") {
    table.node = NoTable{};
  } else if (type == "SUBQUERY") {
    table.node = DerivedTable{read_query(json["subquery"]["node"])};
  } else if (type == "JOIN") {
    table.node = read_join(json);
  } else if (type == "TABLE_FUNCTION") {
    table.node = TableFunction{read_function(json["function"], Call::Form::Function),
                               json["with_ordinality"].text() == "WITH_ORDINALITY"};
  } else if (type == "EXPRESSION_LIST") {
    Values values;
    for (const Json& row : json["values"].items()) add_each(values.rows.emplace_back(), row);
    table.node = std::move(values);
  } else if (type == "PIVOT" && json["unpivot_names"]) {
    table.node = read_unpivot(json);
  } else if (type == "PIVOT") {
    table.node = read_pivot(json);
  } else {
    table.node = Unsupported{"DESCRIBE, SHOW or SUMMARIZE"};
  }
  return table;
}

Select read_select(const Json& json) {
  Select select{.from = read_table(json["from_table"]),
                .group_by_all = json["aggregate_handling"].text() == "FORCE_AGGREGATES"};
  add_each(select.items, json["select_list"]);
  add(select.where, json["where_clause"]);
  add_each(select.groups, json["group_expressions"]);
  add(select.having, json["having"]);
  add(select.qualify, json["qualify"]);
  return select;
}

SetOperation read_set_operation(const Json& json) {
  SetOperation operation{.all = json["union_all"].flag(),
                         .recursive = json["type"].text() == "RECURSIVE_CTE_NODE",
                         .left = read_query(json["left"]),
                         .right = read_query(json["right"])};
  // ALL is the default of this field, which is left out.
  if (!operation.recursive) operation.all = json["setop_all"].as<bool>().value_or(true);
  const std::string type = json["setop_type"].text();
  if (type == "UNION_BY_NAME") operation.form = SetOperation::Form::UnionByName;
  if (type == "EXCEPT") operation.form = SetOperation::Form::Except;
  if (type == "INTERSECT") operation.form = SetOperation::Form::Intersect;
  return operation;
}

QueryPtr read_query(const Json& json) {
  auto query = std::make_shared<Query>();
  if (json["type"].text() == "SELECT_NODE") {
    query->node = read_select(json);
  } else if (json["left"] && json["right"] && !json["key_targets"]) {
    query->node = read_set_operation(json);
  } else {
    query->node = Unsupported{"this kind of query"};
  }
  for (const Json& entry : json["cte_map"]["map"].items()) {
    const Json cte = entry["value"];
    query->ctes.push_back({entry["key"].text(), cte["aliases"].names(), read_query(cte["query"]["node"])});
  }
  query->options = json["group_sets"].dump() + json["sample"].dump();
  for (const Json& modifier : json["modifiers"].items()) {
    const std::string type = modifier["type"].text();
    query->options += type;
    query->distinct = query->distinct || type == "DISTINCT_MODIFIER";
    add_each(query->distinct_on, modifier["distinct_on_targets"]);
    add_orders(query->order, query->options, modifier["orders"]);
    for (const char* key : {"limit", "offset"}) {
      if (modifier[key]) query->options += key;
      add(query->limits, modifier[key]);
    }
  }
  return query;
}

ParseResult read_answer(simdjson::dom::parser& parser, const std::string& answer) {
  const Json json{parser.parse(answer)};
  if (json.element.error() == simdjson::DEPTH_ERROR) return SqlError{"parser", "the query is nested too deeply"};
  if (!json) return SqlError{"parser", "the query's parse tree cannot be read"};
  if (json["error"].flag()) return parse_error(answer);
  const std::vector<Json> statements = json["statements"].items();
  if (statements.size() != 1) return SqlError{"parser", "the text is not exactly one query"};
  return read_query(statements.front()["node"]);
}

}  // namespace

bool any_part(const Expression& expression, const std::function<bool(const Expression&)>& test) {
  const auto any = [&](const Expressions& parts) {
    return std::ranges::any_of(parts, [&](const Expression& part) { return any_part(part, test); });
  };
  return test(expression) ||
         std::visit(
             Overloaded{[&](const Call& c) { return any(c.arguments) || any(c.conditions) || any(c.window_keys); },
                        [&](const Arrow& arrow) { return any(arrow.sides); },
                        [&](const Subquery& subquery) { return any(subquery.compared); },
                        [](const auto&) { return false; }},
             expression.node);
}

std::vector<ParseResult> parse_queries(Connection& connection, const std::vector<std::string>& texts) {
  // A tree as JSON is some thirty times its text.
  constexpr std::size_t kBatch = 64;
  std::vector<ParseResult> results;
  simdjson::dom::parser parser;
  const auto parse = [&](std::size_t begin, std::size_t end) {
    std::vector<Sql> batch;
    for (std::size_t i = begin; i < end; ++i) batch.push_back(to_sql(Literal{texts[i]}));
    const auto answers = connection.query(
        sql("SELECT json_serialize_sql(unnest([{}]), skip_null := true, skip_default := true)", join(batch)));
    for (const Row& row : answers.rows) results.push_back(read_answer(parser, row.text(0)));
  };
  for (std::size_t begin = 0; begin < texts.size(); begin += kBatch) {
    const std::size_t end = std::min(texts.size(), begin + kBatch);
    try {
      parse(begin, end);
    } catch (const QueryFailure&) {
      for (std::size_t i = begin; i < end; ++i) {
        try {
          parse(i, i + 1);
        } catch (const QueryFailure& failure) {
          results.emplace_back(failure.error);
        }
      }
    }
  }
  return results;
}

}  // namespace hw::duck::syntax
