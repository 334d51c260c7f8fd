#include "duck/plan_json.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace hw::duck {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element_type;

/// Two levels make one operator. This bounds the recursion of everything that walks a plan.
constexpr std::size_t kMaxJsonDepth = 8192;

/// Members of an operator or an expression that only name or number something, or that list its columns.
constexpr auto kLabels = std::to_array<std::string_view>(
    {"alias", "query_location", "table_index", "ctename", "column_count", "column_indexes", "names",
     "input_table_names", "projected_input", "pivot_index", "children"});

/// Functions that are told what to do by the names of their arguments.
constexpr auto kNamedArguments = std::to_array<std::string_view>(
    {"alias", "struct_update", "json_serialize_sql", "json_serialize_plan", "write_log"});

bool is_expression(simdjson::dom::object object) {
  return object.begin() != object.end() && object.begin().key() == "expression_class";
}

void add_argument_names(const PlanJson& function, Hasher& hasher) {
  if (std::ranges::find(kNamedArguments, function["name"].text()) == kNamedArguments.end()) return;
  for (const PlanJson& argument : function["children"].items()) hasher.add(argument["alias"].text());
}

/// Expressions count only `in_bind_data`, where no walk of the plan reaches them: a lambda's body is there.
void add_settings(simdjson::dom::element element, bool in_bind_data, Hasher& hasher) {
  hasher.add(static_cast<std::uint64_t>(element.type()));
  switch (element.type()) {
    case element_type::OBJECT: {
      const simdjson::dom::object object = element.get_object().value_unsafe();
      const bool expression = is_expression(object);
      if (expression && !in_bind_data) break;
      if (expression) add_argument_names(PlanJson(element), hasher);
      for (const auto [key, value] : object) {
        if (expression && (key == "alias" || key == "query_location")) continue;
        add_settings(value, in_bind_data, hasher.add(key));
      }
      hasher.add("}");
      break;
    }
    case element_type::ARRAY: {
      const simdjson::dom::array array = element.get_array().value_unsafe();
      hasher.add(array.size());
      for (const simdjson::dom::element item : array) add_settings(item, in_bind_data, hasher);
      break;
    }
    case element_type::STRING:
      hasher.add(element.get_string().value_unsafe());
      break;
    case element_type::INT64:
      hasher.add(std::bit_cast<std::uint64_t>(element.get_int64().value_unsafe()));
      break;
    case element_type::UINT64:
      hasher.add(element.get_uint64().value_unsafe());
      break;
    case element_type::DOUBLE:
      hasher.add(std::bit_cast<std::uint64_t>(element.get_double().value_unsafe()));
      break;
    case element_type::BOOL:
      hasher.add(element.get_bool().value_unsafe() ? "true" : "false");
      break;
    default:
      break;
  }
}

/// DuckDB writes NaN and Infinity bare, which is not JSON.
std::string quote_special_numbers(std::string_view json) {
  std::string result;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const std::string_view rest = json.substr(i);
    if (!in_string && (rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity"))) {
      const std::string_view word = rest.substr(0, rest.find_first_of(",]}"));
      result.append("\"").append(word).append("\"");
      i += word.size() - 1;
      continue;
    }
    result += json[i];
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\' && i + 1 < json.size()) result += json[++i];
  }
  return result;
}

std::vector<Field> fields_of(const PlanJson& info) {
  std::vector<Field> fields;
  for (const PlanJson& child : info["child_types"].items()) {
    fields.push_back({std::string(child["first"].text()), child["second"].type()});
  }
  return fields;
}

void read_details(const PlanJson& info, Type& type) {
  switch (type.id) {
    case TypeId::Varchar:
      type.detail = info["collation"].text();
      break;
    case TypeId::Enum:
      for (const PlanJson& value : info["values"].items()) type.values.emplace_back(value.text());
      break;
    case TypeId::Array:
      type.width = static_cast<int>(info["size"].number());
      type.fields = {{"", info["child_type"].type()}};
      break;
    case TypeId::Map:
      type.fields = fields_of(info["child_type"]["type_info"]);
      break;
    case TypeId::Struct:
      type.fields = fields_of(info);
      break;
    case TypeId::Union:
      type.fields = fields_of(info);
      if (!type.fields.empty()) type.fields.erase(type.fields.begin());  // the tag
      break;
    default:
      break;
  }
}

}  // namespace

PlanJson PlanJson::operator[](std::string_view key) const {
  simdjson::dom::element member;
  return element_ && element_->at_key(key).get(member) == SUCCESS && !member.is_null() ? PlanJson(member) : PlanJson();
}

PlanJson PlanJson::at(std::size_t index) const {
  simdjson::dom::element item;
  return element_ && element_->at(index).get(item) == SUCCESS ? PlanJson(item) : PlanJson();
}

std::vector<PlanJson> PlanJson::items() const {
  std::vector<PlanJson> items;
  simdjson::dom::array array;
  if (!element_ || element_->get(array) != SUCCESS) return items;
  items.reserve(array.size());
  for (const simdjson::dom::element item : array) items.emplace_back(item);
  return items;
}

std::string_view PlanJson::text() const {
  std::string_view text;
  return element_ && element_->get(text) == SUCCESS ? text : std::string_view();
}

std::size_t PlanJson::number() const {
  std::uint64_t number = 0;
  return element_ && element_->get(number) == SUCCESS ? number : 0;
}

std::vector<std::size_t> PlanJson::numbers() const {
  std::vector<std::size_t> numbers;
  for (const PlanJson& item : items()) numbers.push_back(item.number());
  return numbers;
}

bool PlanJson::flag() const {
  bool flag = false;
  return element_ && element_->get(flag) == SUCCESS && flag;
}

Type PlanJson::type() const {
  const std::string_view id = (*this)["id"].text();
  const PlanJson info = (*this)["type_info"];
  const std::string_view alias = info["alias"].text();
  if (alias == "JSON") return {TypeId::Json};
  if (alias == "GEOMETRY") return {TypeId::Geometry};
  if (id == "NULL") return {TypeId::Null};
  if (id == "LIST") return list_type(info["child_type"].type());
  if (id == "DECIMAL") {
    return decimal_type(static_cast<int>(info["width"].number()), static_cast<int>(info["scale"].number()));
  }
  static const std::array<std::pair<std::string_view, TypeId>, 5> kComposite = {{{"STRUCT", TypeId::Struct},
                                                                                 {"MAP", TypeId::Map},
                                                                                 {"ARRAY", TypeId::Array},
                                                                                 {"UNION", TypeId::Union},
                                                                                 {"ENUM", TypeId::Enum}}};
  const auto* composite = std::ranges::find_if(kComposite, [&](const auto& entry) { return entry.first == id; });
  const std::optional<TypeId> known = composite == kComposite.end() ? type_id_named(id) : composite->second;
  if (!known) return {.id = TypeId::Other, .detail = std::string(alias.empty() ? id : alias)};
  Type type{*known};
  if (info) read_details(info, type);
  return type;
}

std::string PlanJson::spelling() const {
  return !element_ || element_->is_string() ? std::string(text()) : simdjson::minify(*element_);
}

Hash PlanJson::settings() const {
  Hasher hasher;
  simdjson::dom::object object;
  if (!element_ || element_->get(object) != SUCCESS) return {};
  for (const auto [key, value] : object) {
    if (std::ranges::find(kLabels, key) != kLabels.end()) continue;
    add_settings(value, key == "function_data", hasher.add(key));
  }
  add_argument_names(*this, hasher);
  return hasher.finish();
}

PlanJson PlanParser::parse(const std::string& json) {
  if (parser_.max_depth() != kMaxJsonDepth && parser_.allocate(json.size(), kMaxJsonDepth) != SUCCESS) return {};
  simdjson::dom::element root;
  if (parser_.parse(json).get(root) == SUCCESS) return PlanJson(root);
  const std::string repaired = quote_special_numbers(json);
  return parser_.parse(repaired).get(root) == SUCCESS ? PlanJson(root) : PlanJson();
}

}  // namespace hw::duck
