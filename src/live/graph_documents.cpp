#include "live/graph_documents.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "lineage/places.hpp"
#include "report/diagnostics.hpp"
#include "report/lineage_json.hpp"

namespace hw::live {
namespace {

using lineage::GraphColumn;
using lineage::Relation;
using report::Json;

/// A source's file is YAML, which may hold credentials.
bool has_sql(const Relation& relation) {
  return relation.kind == "model" && !relation.is_implied && relation.span.file;
}

/// `@column` may name a relation that the query does not read.
std::set<std::string_view> relations_read(const Relation& relation) {
  std::set<std::string_view> names(relation.depends_on.begin(), relation.depends_on.end());
  for (const auto& input : relation.influences) names.insert(input.relation);
  for (const GraphColumn& column : relation.columns) {
    for (const auto& input : inputs_of(column.origin)) names.insert(input.relation);
  }
  return names;
}

/// Each column is spelled as its relation spells it, so that the page can compare names exactly.
Json inputs_json(const lineage::GraphIndex& index, const std::vector<lineage::Input>& inputs,
                 const std::function<std::vector<Span>(const lineage::Input&)>& places_of = nullptr) {
  Json list = Json::array();
  for (const lineage::Input& input : inputs) {
    if (input.column.empty()) continue;
    const GraphColumn* listed = index.find(lineage::column_of(input));
    Json& json = list.emplace_back();
    json["relation"] = input.relation;
    json["column"] = listed != nullptr ? listed->name : input.column;
    json["kind"] = to_string(input.kind);
    if (!input.field.empty()) json["field"] = input.field;
    if (!input.into.empty()) json["into"] = input.into;
    if (input.same_shape) json["same_shape"] = true;
    for (const Span& span : places_of ? places_of(input) : std::vector<Span>()) {
      if (span.length > 0) json["places"].push_back({{"line", span.position().line}, {"sql", span.text()}});
    }
  }
  return list;
}

std::set<std::string_view> relations_read(std::span<const lineage::Consumer> consumers) {
  std::set<std::string_view> names;
  for (const lineage::Consumer& consumer : consumers) {
    for (const lineage::Input& input : consumer.reads) names.insert(input.relation);
  }
  return names;
}

/// What makes a command mean this project, as it is loaded here.
std::vector<std::string> command_arguments(const project::Project& project, bool names_folder) {
  std::vector<std::string> arguments;
  if (names_folder) arguments = {"--project", project.root.string()};
  if (!project.options.target.empty()) arguments.insert(arguments.end(), {"--target", project.options.target});
  for (const std::string& variable : project.options.variables) arguments.insert(arguments.end(), {"--var", variable});
  if (!project.options.dbt_vars.empty()) arguments.insert(arguments.end(), {"--vars", project.options.dbt_vars});
  if (names_folder && !project.options.profiles_folder.empty())
    arguments.insert(arguments.end(), {"--profiles-dir", project.options.profiles_folder});
  return arguments;
}

}  // namespace

Json node_json(const Relation& relation) {
  const auto names = [](const auto& items) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(item.name);
    return list;
  };
  const auto is_mapped = [](const GraphColumn& column) {
    return !std::holds_alternative<lineage::Opaque>(column.origin);
  };
  return {{"name", relation.name},
          {"kind", relation.kind},
          {"materialized", relation.materialized},
          {"file", relation.span.file ? Json(relation.span.file->path) : Json()},
          {"tags", relation.tags},
          {"depends_on", relations_read(relation)},
          {"columns", names(relation.columns)},
          {"mapped", std::ranges::count_if(relation.columns, is_mapped)},
          {"tests", relation.tests.size()},
          {"tests_read", relations_read(relation.tests)},
          {"sinks", names(relation.sinks)},
          {"implied", relation.is_implied},
          {"reads_unknown", relation.reads_unknown}};
}

Json detail_json(const lineage::GraphIndex& index, const Relation& relation) {
  Json json = report::relation_json(relation);
  json["sql"] = has_sql(relation) ? Json(relation.span.file->text) : Json();
  lineage::Places places(index, relation);
  json["influences"] =
      inputs_json(index, relation.influences, [&](const auto& input) { return places.clauses(input); });
  for (std::size_t i = 0; i < relation.tests.size(); ++i) {
    json["tests"][i]["reads"] = inputs_json(index, relation.tests[i].reads);
    json["tests"][i]["relations"] = relations_read(std::span(relation.tests).subspan(i, 1));
  }
  Json& columns = json["columns"];
  for (std::size_t i = 0; i < relation.columns.size(); ++i) {
    const GraphColumn& column = relation.columns[i];
    columns[i]["inputs"] = inputs_json(index, inputs_of(column.origin),
                                       [&](const auto& input) { return std::vector{places.branch(column, input)}; });
    columns[i]["sql"] = has_sql(relation) && column.span.length > 0 ? Json(column.span.text()) : Json();
  }
  return json;
}

Json overview_json(const Compiled& compiled, const Diagnostics& diagnostics, bool names_folder) {
  Json json = report::document();
  json["project"] = compiled.graph.project;
  json["target"] = compiled.project ? compiled.project->settings.target.name : "";
  json["arguments"] =
      compiled.project ? command_arguments(*compiled.project, names_folder) : std::vector<std::string>();
  json["dbt"] = !compiled.project;
  json["diagnostics"] = report::diagnostics_json(diagnostics);
  Json& nodes = json["nodes"] = Json::array();
  for (const Relation& relation : compiled.graph.relations) nodes.push_back(node_json(relation));
  return json;
}

}  // namespace hw::live
