#include "duck/macro_expansion.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "duck/statement.hpp"

namespace hw::duck {
namespace {

using Json = nlohmann::json;
using Arguments = std::map<std::string, Json>;

const Code kNotExpandable{"HW0111", "a macro call cannot be written out",
                          "A view is stored with its macros written out, so that any DuckDB can read it. That needs "
                          "each call to fit one overload by its number of arguments and their names. Overloads that "
                          "differ only in their types cannot be told apart."};

constexpr int kDeepestCall = 100;

std::string member_text(const Json& node, const char* key) {
  const auto found = node.find(key);
  return found != node.end() && found->is_string() ? found->get<std::string>() : "";
}

void collect_lambda_parameters(const Json& node, std::vector<std::string>& names) {
  if (member_text(node, "class") == "COLUMN_REF")
    names.push_back(lower(node["column_names"].back().get<std::string>()));
  for (const auto& child : node.value("children", Json::array())) collect_lambda_parameters(child, names);
}

class Expander {
 public:
  Expander(Connection& connection, const std::vector<Sql>& create_macros, const Redirect& redirect)
      : connection_(connection), redirect_(redirect) {
    for (const auto& statement : create_macros) {
      macros_[lower(outline_statement(statement.text()).target.back())] = macro_overloads(statement.text());
    }
  }

  Sql expand(const Sql& query) {
    Json tree = parse(query.text());
    walk(tree, 0);
    if (!changed_) return query;
    return Sql::trusted(
        connection_.query(sql("SELECT json_deserialize_sql({})", Literal{tree.dump()})).rows[0].text(0));
  }

 private:
  Json parse(const std::string& query) {
    const std::string text = connection_.query(sql("SELECT json_serialize_sql({})", Literal{query})).rows[0].text(0);
    Json tree = Json::parse(text);
    if (tree.value("error", false)) throw QueryFailure(parse_error(text));
    return tree;
  }

  Json parse_node(const std::string& query) { return parse(query)["statements"][0]["node"]; }
  Json parse_expression(const std::string& text) { return parse_node("SELECT " + text)["select_list"][0]; }

  /// Nothing where the call does not fit.
  std::optional<Arguments> match(const MacroOverload& overload, const Json& call) {
    Arguments given;
    for (Json argument : call["children"]) {
      std::string name = lower(member_text(argument, "alias"));
      if (name.empty() && given.size() >= overload.parameters.size()) return std::nullopt;
      if (name.empty()) name = lower(overload.parameters[given.size()].name);
      argument["alias"] = "";
      given[name] = std::move(argument);
    }
    for (const auto& parameter : overload.parameters) {
      Json& value = given[lower(parameter.name)];
      if (value.is_null() && parameter.default_value.empty()) return std::nullopt;
      if (value.is_null()) value = parse_expression(parameter.default_value);
      if (parameter.type.empty()) continue;
      Json cast = parse_expression("CAST(NULL AS " + parameter.type + ")");
      cast["child"] = std::move(value);
      value = std::move(cast);
    }
    return given.size() == overload.parameters.size() ? std::optional(given) : std::nullopt;
  }

  /// A parameter, or a field of one.
  void substitute_reference(Json& node, const Arguments& arguments) {
    const auto names = node["column_names"].get<std::vector<std::string>>();
    const auto found = arguments.find(lower(names[0]));
    if (found == arguments.end()) return;
    Json value = found->second;
    for (std::size_t i = 1; i < names.size(); ++i) {
      Json extract = parse_expression("struct_extract(NULL, " + quote(names[i], '\'') + ")");
      extract["children"][0] = std::move(value);
      value = std::move(extract);
    }
    value["alias"] = node["alias"];
    node = std::move(value);
  }

  void substitute(Json& node, const Arguments& arguments) {
    if (!node.is_structured()) return;
    const std::string kind = member_text(node, "class");
    if (kind == "COLUMN_REF") return substitute_reference(node, arguments);
    // `x -> y` is also JSON's arrow, so a left side that is a parameter of the macro stays one.
    if (kind == "LAMBDA" && member_text(node, "syntax_type") == "LAMBDA_KEYWORD") {
      std::vector<std::string> shadowed;
      collect_lambda_parameters(node["lhs"], shadowed);
      Arguments visible = arguments;
      for (const auto& name : shadowed) visible.erase(name);
      return substitute(node["expr"], visible);
    }
    for (auto& child : node) substitute(child, arguments);
  }

  /// The body for this call with its arguments in place, or nothing where it calls no macro of that kind.
  std::optional<Json> body_for(Json call, bool is_table, int depth) {
    const std::string name = lower(member_text(call, "function_name"));
    const auto macro = macros_.find(name);
    if (macro == macros_.end() || macro->second.empty() || macro->second[0].is_table != is_table) return std::nullopt;
    // `column.macro(x)` is `macro(column, x)`.
    if (const std::string owner = member_text(call, "schema"); !owner.empty() && !is_table) {
      if (owner == "main") return std::nullopt;
      const std::string table = member_text(call, "catalog");
      const std::string column = (table.empty() ? "" : quote(table, '"') + ".") + quote(owner, '"');
      call["children"].insert(call["children"].begin(), parse_expression(column));
    }
    std::vector<Json> bodies;
    for (const auto& overload : macro->second) {
      const auto arguments = match(overload, call);
      if (!arguments) continue;
      substitute(bodies.emplace_back(is_table ? parse_node(overload.body) : parse_expression(overload.body)),
                 *arguments);
    }
    if (bodies.size() != 1 || depth > kDeepestCall) {
      throw Failure(kNotExpandable, fmt::format("the call of macro `{}` cannot be written out", name), {},
                    "give its overloads different names, or make this model a table");
    }
    changed_ = true;
    return bodies[0];
  }

  void walk(Json& node, int depth) {
    if (!node.is_structured()) return;
    const std::string type = member_text(node, "type");
    if (type == "TABLE_FUNCTION") {
      if (auto body = body_for(node["function"], true, depth++)) {
        Json subquery = parse_node("FROM (SELECT 1)")["from_table"];
        subquery["subquery"]["node"] = std::move(*body);
        for (const char* kept : {"alias", "column_name_alias", "sample"}) subquery[kept] = node[kept];
        if (member_text(node, "alias").empty()) subquery["alias"] = node["function"]["function_name"];
        node = std::move(subquery);
      }
    } else if (member_text(node, "class") == "FUNCTION") {
      if (auto body = body_for(node, false, depth)) {
        (*body)["alias"] = node["alias"];
        node = std::move(*body);
        return walk(node, depth + 1);
      }
    } else if (type == "BASE_TABLE") {
      qualify(node);
      redirect(node);
    }
    walk_children(node, depth);
  }

  void walk_children(Json& node, int depth) {
    const std::size_t outer = ctes_.size();
    if (node.contains("cte_map")) {
      for (auto& cte : node["cte_map"]["map"]) {
        walk(cte["value"], depth);
        ctes_.push_back(member_text(cte, "key"));
      }
    }
    if (node.contains("cte_name")) ctes_.push_back(member_text(node, "cte_name"));
    for (const auto& child : node.items()) {
      if (child.key() != "cte_map") walk(child.value(), depth);
    }
    ctes_.resize(outer);
  }

  /// Inside a view, a bare name is looked for in the view's own schema first. A name with a dot may be a file's.
  void qualify(Json& table) {
    const std::string name = member_text(table, "table_name");
    if (!member_text(table, "schema_name").empty() || contains_name(ctes_, name) ||
        name.find('.') != std::string::npos) {
      return;
    }
    table["schema_name"] = "main";
    changed_ = true;
  }

  void redirect(Json& table) {
    const auto elsewhere =
        redirect_ ? redirect_({member_text(table, "schema_name"), member_text(table, "table_name")}) : std::nullopt;
    if (!elsewhere) return;
    const Json other = parse_node("FROM " + elsewhere->text())["from_table"];
    for (const char* part : {"catalog_name", "at_clause"}) table[part] = other[part];
    changed_ = true;
  }

  Connection& connection_;
  const Redirect& redirect_;
  std::map<std::string, std::vector<MacroOverload>> macros_;
  std::vector<std::string> ctes_;
  bool changed_ = false;
};

}  // namespace

Sql expand_macros(Connection& connection, const Sql& query, const std::vector<Sql>& create_macros,
                  const Redirect& redirect) {
  return Expander(connection, create_macros, redirect).expand(query);
}

}  // namespace hw::duck
