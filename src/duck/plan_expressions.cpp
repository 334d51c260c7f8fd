#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "duck/plan_reader.hpp"

namespace hw::duck {
namespace {

using plan::Expression;
using plan::Form;

/// Twice DuckDB's own limit, for the casts that it adds.
constexpr std::size_t kMaxDepth = 2048;

/// Those that DuckDB does not call CONSISTENT, but for `error`, and those that it wrongly does.
constexpr auto kVolatile = std::to_array<std::string_view>({"current_connection_id",
                                                            "current_database",
                                                            "current_date",
                                                            "current_localtime",
                                                            "current_localtimestamp",
                                                            "current_query",
                                                            "current_query_id",
                                                            "current_schema",
                                                            "current_schemas",
                                                            "current_setting",
                                                            "current_transaction_id",
                                                            "currval",
                                                            "gen_random_uuid",
                                                            "get_current_time",
                                                            "get_current_timestamp",
                                                            "getenv",
                                                            "in_search_path",
                                                            "nextval",
                                                            "now",
                                                            "random",
                                                            "setseed",
                                                            "sleep_ms",
                                                            "stats",
                                                            "today",
                                                            "transaction_timestamp",
                                                            "txid_current",
                                                            "uuid",
                                                            "uuidv4",
                                                            "uuidv7",
                                                            "write_log"});

constexpr auto kOperatorClasses = std::to_array<std::string_view>(
    {"BOUND_OPERATOR", "BOUND_CONJUNCTION", "BOUND_COMPARISON", "BOUND_BETWEEN", "BOUND_UNNEST"});

PlanJson type_of(const PlanJson& expression) {
  const PlanJson type = expression["return_type"];
  return type ? type : expression["value"]["type"];
}

bool has_volatile(const Expression& expression) {
  return expression.is_volatile || std::ranges::any_of(expression.arguments, has_volatile) ||
         std::ranges::any_of(expression.conditions, has_volatile);
}

/// A field of an unnamed struct goes by its number.
std::string field_name(const Type& type, std::size_t index) {
  const std::string& name = type.fields.at(index).name;
  return name.empty() ? std::to_string(index + 1) : name;
}

std::optional<std::size_t> find_field(const Type& type, std::string_view name) {
  const auto found = std::ranges::find_if(type.fields, [&](const Field& field) { return iequals(field.name, name); });
  if (found == type.fields.end()) return std::nullopt;
  return found - type.fields.begin();
}

/// The field that the second argument of `struct_extract` picks, by name or by number.
std::optional<std::size_t> picked_field(const Type& type, PlanJson key) {
  while (key["child"]) key = key["child"];
  const PlanJson value = key["value"]["value"];
  if (!value.text().empty()) return find_field(type, value.text());
  if (value.number() >= 1 && value.number() <= type.fields.size()) return value.number() - 1;
  return std::nullopt;
}

void read_field(const PlanJson& json, Expression& call) {
  const PlanJson type_json = type_of(json["children"].at(0));
  if (type_json["id"].text() != "STRUCT") return;
  const Type type = type_json.type();
  if (const auto index = picked_field(type, json["children"].at(1))) {
    call.form = Form::Field;
    call.name = field_name(type, *index);
  }
}

void read_struct(const PlanJson& json, Expression& call) {
  const Type type = type_of(json).type();
  const std::vector<PlanJson> arguments = json["children"].items();
  const bool extends = call.name == "struct_insert" || call.name == "struct_update";
  if (type.id != TypeId::Struct || (!extends && arguments.size() != type.fields.size())) return;
  call.form = Form::Struct;
  for (std::size_t i = 0; i < type.fields.size(); ++i) {
    plan::Part part{.name = field_name(type, i), .argument = i};
    if (extends) {
      const auto named = std::find_if(arguments.begin() + 1, arguments.end(), [&](const PlanJson& argument) {
        return iequals(argument["alias"].text(), part.name);
      });
      part.argument = named == arguments.end() ? 0 : static_cast<std::size_t>(named - arguments.begin());
      if (part.argument == 0) part.field = part.name;
    }
    call.parts.push_back(std::move(part));
  }
}

void read_concatenation(const PlanJson& json, Expression& call) {
  const Type result = type_of(json).type();
  call.form = Form::Struct;
  for (std::size_t argument = 0; argument < call.arguments.size(); ++argument) {
    const Type type = type_of(json["children"].at(argument)).type();
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      call.parts.push_back({field_name(result, call.parts.size()), argument, field_name(type, i)});
    }
  }
}

/// Named structs are cast by name, and unnamed ones by position.
std::vector<plan::Part> cast_parts(const Type& from, const Type& to) {
  if (from.id == TypeId::List && to.id == TypeId::List) return cast_parts(from.fields.at(0).type, to.fields.at(0).type);
  std::vector<plan::Part> parts;
  if (from.id != TypeId::Struct || to.id != TypeId::Struct || from.fields.empty()) return parts;
  for (std::size_t i = 0; i < to.fields.size(); ++i) {
    const bool by_position = from.fields.front().name.empty() || to.fields[i].name.empty();
    const std::optional<std::size_t> source = by_position ? i : find_field(from, to.fields[i].name);
    if (!source || *source >= from.fields.size()) continue;
    parts.push_back({.name = field_name(to, i),
                     .field = field_name(from, *source),
                     .is_converted = from.fields[*source].type != to.fields[i].type});
  }
  return parts;
}

/// JSON's `null` is a value that casts to NULL.
bool has_own_null(TypeId id) {
  return id == TypeId::Json || id == TypeId::Variant || id == TypeId::Union || id == TypeId::Other;
}

void read_cast(const PlanJson& json, Expression& cast) {
  const Type from = type_of(json["child"]).type();
  const Type to = type_of(json).type();
  cast.form = Form::Cast;
  cast.parts = cast_parts(from, to);
  cast.makes_null = json["try_cast"].flag() || has_own_null(from.id) || has_own_null(to.id) ||
                    (from.id == TypeId::Varchar && is_nested(to.id));
}

/// A lambda that is not followed is safe as a plain call, since what it captures is among the arguments.
void read_lambda(const PlanJson& json, Expression body, Expression& call) {
  call.is_volatile = has_volatile(body);
  const bool filters = call.name.ends_with("filter");
  if (!filters && !call.name.ends_with("transform") && !call.name.ends_with("apply")) return;
  call.form = Form::Lambda;
  call.name = filters ? "list_filter" : "list_transform";
  call.index = json["function_data"]["has_index"].flag() ? 2 : 1;
  call.body.push_back(std::move(body));
}

void read_call(const PlanJson& json, const ExpressionReader& reader, std::size_t depth, Expression& call) {
  call.form = Form::Call;
  call.name = json["name"].text();
  call.is_volatile =
      std::ranges::find(kVolatile, call.name) != kVolatile.end() || (call.name == "age" && call.arguments.size() == 1);
  if (const PlanJson body = json["function_data"]["lambda_expr"]) read_lambda(json, reader.read(body, depth), call);
  if (call.name == "struct_concat") read_concatenation(json, call);
  if (call.name == "struct_extract" || call.name == "struct_extract_at" || call.name == "array_extract") {
    read_field(json, call);
  } else if (call.name == "struct_pack" || call.name == "row" || call.name == "struct_insert" ||
             call.name == "struct_update") {
    read_struct(json, call);
  }
}

void read_case(const PlanJson& json, const ExpressionReader& reader, std::size_t depth, Expression& result) {
  result.form = Form::Case;
  result.conditions = reader.read_each(json["case_checks"], "when_expr", depth);
  result.arguments = reader.read_each(json["case_checks"], "then_expr", depth);
  result.arguments.push_back(reader.read(json["else_expr"], depth));
  // A correlated count becomes CASE WHEN n IS NULL THEN 0 ELSE n END, with no place in the text.
  const PlanJson check = json["case_checks"].at(0);
  result.is_generated = result.conditions.size() == 1 && !check["when_expr"]["query_location"] &&
                        result.conditions[0].name == "OPERATOR_IS_NULL" && result.arguments[0].form == Form::Constant &&
                        result.conditions[0].arguments.at(0).form == Form::Reference &&
                        result.arguments[1].form == Form::Reference &&
                        result.arguments[1].index == result.conditions[0].arguments[0].index;
}

void read_members(const PlanJson& json, std::initializer_list<std::string_view> members, const ExpressionReader& reader,
                  std::size_t depth, plan::Expressions& into) {
  for (const std::string_view member : members) {
    if (const PlanJson child = json[member]) into.push_back(reader.read(child, depth));
  }
}

void read_aggregate(const PlanJson& json, const ExpressionReader& reader, std::size_t depth, Expression& result) {
  result.form = Form::Aggregate;
  result.name = json["name"].text();
  result.is_distinct = json["aggregate_type"].text() == "DISTINCT";
  result.is_generated = json["alias"].text() == "__collated_group";
  result.orders = reader.read_each(json["order_bys"]["orders"], "expression", depth);
  read_members(json, {"filter"}, reader, depth, result.conditions);
}

void read_window(const PlanJson& json, const ExpressionReader& reader, std::size_t depth, Expression& result) {
  // The number that DuckDB gives each outer row of a subquery tells the user's query nothing.
  if (json["alias"].text() == "delim_index" && !json["query_location"] && !json["partitions"].at(0) &&
      !json["orders"].at(0) && json["end"].text() == "CURRENT_ROW_ROWS") {
    result.form = Form::Constant;
    return;
  }
  result.form = Form::Window;
  result.name = (json["name"] ? json["name"] : json["type"]).text();
  result.is_distinct = json["distinct"].flag();
  result.counts_rows = json["start"].text().ends_with("ROWS") || json["end"].text().ends_with("ROWS");
  result.partitions = reader.read_all(json["partitions"], depth);
  for (const std::string_view list : {"orders", "arg_orders"}) {
    for (const PlanJson& order : json[list].items()) result.orders.push_back(reader.read(order["expression"], depth));
  }
  read_members(json, {"offset_expr", "default_expr"}, reader, depth, result.arguments);
  read_members(json, {"filters"}, reader, depth, result.conditions);
  read_members(json, {"start_expr", "end_expr"}, reader, depth, result.bounds);
}

/// A NULL inside a list or a struct can make its comparison NULL.
bool compares_nested(const PlanJson& json) {
  if (!json["type"].text().starts_with("COMPARE_")) return false;
  PlanJson first = json["children"].at(0);
  if (!first) first = json["left"] ? json["left"] : json["input"];
  const TypeId id = type_of(first).type().id;
  return is_nested(id) || id == TypeId::Variant;
}

Expression read_column(const PlanJson& json, const ExpressionReader& reader) {
  const ColumnId id{json["binding"]["table_index"].number(), json["binding"]["column_index"].number()};
  const auto found = std::ranges::find(reader.input, id);
  if (found == reader.input.end()) return {.name = "a reference to a column that is not in scope"};
  return {.form = Form::Reference, .index = reader.shift + static_cast<std::size_t>(found - reader.input.begin())};
}

/// A cast that DuckDB adds has the place of what it casts. One that changes nothing gives its place to its argument.
bool is_user_cast(const PlanJson& json, const PlanText& text) {
  const std::optional<std::size_t> offset = text.offset_of(json);
  return offset && text.outline.is_cast_at(*offset) && offset != text.offset_of(json["child"]);
}

}  // namespace

std::optional<std::size_t> PlanText::offset_of(const PlanJson& expression) const {
  const PlanJson location = expression["query_location"];
  if (!location || location.number() < start) return std::nullopt;
  return location.number() - start;
}

Expression ExpressionReader::read(const PlanJson& json, std::size_t depth) const {
  const std::string_view kind = json["expression_class"].text();
  if (kind == "BOUND_REF") return {.form = Form::Reference, .index = shift + json["index"].number()};
  if (kind == "BOUND_COLUMN_REF") return read_column(json, *this);
  if (++depth > kMaxDepth) return {.name = "an expression that is nested this deeply"};

  Expression result{.settings = json.settings(),
                    .arguments = read_all(json["children"], depth),
                    .is_user_cast = is_user_cast(json, text)};
  if (kind == "BOUND_CONSTANT") {
    result.form = Form::Constant;
    result.makes_null = json["value"]["is_null"].flag();
  } else if (kind == "BOUND_FUNCTION") {
    read_call(json, *this, depth, result);
  } else if (kind == "BOUND_CAST") {
    result.arguments.push_back(read(json["child"], depth));
    read_cast(json, result);
  } else if (kind == "BOUND_CASE") {
    read_case(json, *this, depth, result);
  } else if (kind == "BOUND_AGGREGATE") {
    read_aggregate(json, *this, depth, result);
  } else if (kind == "BOUND_WINDOW") {
    read_window(json, *this, depth, result);
  } else if (std::ranges::find(kOperatorClasses, kind) != kOperatorClasses.end()) {
    result.form = Form::Call;
    result.name = json["type"].text();
    read_members(json, {"left", "right", "input", "lower", "upper", "child"}, *this, depth, result.arguments);
    result.makes_null = compares_nested(json);
  } else {
    result.name = "the expression " + std::string(kind);
  }
  return result;
}

plan::Expressions ExpressionReader::read_all(const PlanJson& list, std::size_t depth) const {
  const std::vector<PlanJson> items = list.items();
  plan::Expressions expressions;
  expressions.reserve(items.size());
  for (const PlanJson& item : items) expressions.push_back(read(item, depth));
  return expressions;
}

plan::Expressions ExpressionReader::read_each(const PlanJson& list, std::string_view member, std::size_t depth) const {
  plan::Expressions expressions;
  for (const PlanJson& item : list.items()) expressions.push_back(read(item[member], depth));
  return expressions;
}

}  // namespace hw::duck
