#include "live/lake_only.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "duck/references.hpp"
#include "duck/statement.hpp"

namespace hw::live {
namespace {

const Code kBeyondLake{"HW1802", "a query reaches beyond the lake",
                       "An agent's query is one SELECT on the lake's tables. It can read no file, no setting, no "
                       "other database and not the catalog, since those may hold credentials."};

[[noreturn]] void refuse_reach(const std::string& message) {
  throw Failure(kBeyondLake, message, {}, "write one SELECT on the lake's tables; a PIVOT needs its IN list");
}

/// They tell of the instance, or take SQL as text.
bool is_introspective(const std::string& function) {
  return function.starts_with("pg_") || function.starts_with("json_serialize") ||
         contains_name({"current_setting", "getvariable", "getenv", "get_block_size", "write_log"}, function);
}

/// Holds one statement's parse tree against what is known to be harmless.
class Confinement {
 public:
  Confinement(lake::Lake& lake, duck::Connection& connection)
      : connection_(connection), state_(lake::read_state(lake)) {}

  void add_macro(const analysis::MappedSql& statement) {
    for (const duck::MacroOverload& overload : duck::macro_overloads(statement.text())) {
      check(overload.is_table ? overload.body : "SELECT " + overload.body);
    }
    table_functions_.push_back(duck::outline_statement(statement.text()).target.back());
  }

  void check(const std::string& query) {
    const std::string text =
        connection_.query(duck::sql("SELECT json_serialize_sql({})", duck::Literal{query})).rows.at(0).text(0);
    const auto tree = nlohmann::json::parse(text);
    if (tree.value("error", false) && tree.value("error_type", "") == "parser")
      refuse_reach(tree.value("error_message", ""));
    if (tree.value("error", false) || tree.at("statements").size() != 1) refuse_reach("the query is not one SELECT");
    for (std::vector pending{&tree}; !pending.empty();) {
      const nlohmann::json& node = *pending.back();
      pending.pop_back();
      if (node.is_object()) check_node(node);
      for (const auto& child : node) {
        if (child.is_structured()) pending.push_back(&child);
      }
    }
    const auto references = duck::find_references(connection_, {duck::Sql::trusted(query)});
    for (const duck::TableReference& table : references[0].tables) check_table(table);
  }

 private:
  void check_node(const nlohmann::json& node) const {
    const auto text_at = [](const nlohmann::json& object, const char* key) {
      return object.contains(key) && object[key].is_string() ? lower(object[key].get<std::string>()) : "";
    };
    const std::string type = text_at(node, "type");
    if (is_introspective(text_at(node, "function_name")))
      refuse_reach(fmt::format("a query here cannot call `{}`", text_at(node, "function_name")));
    if (type == "table_function" && !contains_name(table_functions_, text_at(node.at("function"), "function_name")))
      refuse_reach(fmt::format("a query here cannot read from `{}`", text_at(node.at("function"), "function_name")));
    if (type == "base_table" && !text_at(node, "catalog_name").empty())
      refuse_reach(fmt::format("a query here cannot name the database `{}`", text_at(node, "catalog_name")));
    if (type == "base_table" && is_system_view(text_at(node, "table_name")) && text_at(node, "schema_name").empty())
      refuse_reach(fmt::format("a query here cannot read `{}`", text_at(node, "table_name")));
    if (type == "show_ref" && !text_at(node, "table_name").empty()) refuse_reach("a query here cannot use SHOW");
  }

  /// Not even where a CTE seems to hide it.
  static bool is_system_view(const std::string& name) {
    return name.starts_with("duckdb_") || name.starts_with("pragma_") || name.starts_with("sqlite_") ||
           name.starts_with("pg_");
  }

  void check_table(const duck::TableReference& table) const {
    const RelationName name{table.schema.empty() ? "main" : table.schema, table.table};
    if (!table.certain || state_.find(name) != nullptr) return;
    std::vector<std::string> names;
    for (const auto& entry : state_.tables) names.push_back(entry.second.name.str());
    throw Failure(kBeyondLake, fmt::format("the lake has no table `{}`", name.str()), {},
                  did_you_mean(name.str(), names, "only what `headwater run` has built can be read"));
  }

  duck::Connection& connection_;
  lake::LakeState state_;
  std::vector<std::string> table_functions_ = {"range", "generate_series", "unnest", "json_each", "json_tree"};
};

}  // namespace

void confine_to_lake(lake::Lake& lake, duck::Connection& connection, const analysis::Script& script) {
  if (script.statements.size() != 1) refuse_reach("the query is not one SELECT");
  Confinement confinement(lake, connection);
  for (const analysis::MappedSql& macro : script.macros) confinement.add_macro(macro);
  confinement.check(script.statements[0].text());
  connection.execute(
      duck::sql("SET allowed_directories = [{}]; SET enable_external_access = false; "
                "SET autoload_known_extensions = false; SET autoinstall_known_extensions = false",
                duck::Literal{lake.data_path()}));
}

}  // namespace hw::live
