#include "serve/graph_documents.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <utility>

#include "report/diagnostics.hpp"
#include "report/lineage_json.hpp"

namespace hw::serve {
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
Json inputs_json(const lineage::GraphIndex& index, const std::vector<lineage::Input>& inputs) {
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
  }
  return list;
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
          {"sinks", names(relation.sinks)},
          {"implied", relation.is_implied},
          {"reads_unknown", relation.reads_unknown}};
}

Json detail_json(const lineage::GraphIndex& index, const Relation& relation) {
  Json json = report::relation_json(relation);
  json["sql"] = has_sql(relation) ? Json(relation.span.file->text) : Json();
  json["influences"] = inputs_json(index, relation.influences);
  Json& columns = json["columns"];
  for (std::size_t i = 0; i < relation.columns.size(); ++i) {
    const GraphColumn& column = relation.columns[i];
    columns[i]["inputs"] = inputs_json(index, inputs_of(column.origin));
    columns[i]["sql"] = has_sql(relation) && column.span.length > 0 ? Json(column.span.text()) : Json();
  }
  return json;
}

Json overview_json(const Compiled& compiled, const Diagnostics& diagnostics) {
  Json json = report::document();
  json["project"] = compiled.graph.project;
  json["target"] = compiled.project ? compiled.project->settings.target.name : "";
  json["dbt"] = !compiled.project;
  json["diagnostics"] = report::diagnostics_json(diagnostics);
  Json& nodes = json["nodes"] = Json::array();
  for (const Relation& relation : compiled.graph.relations) nodes.push_back(node_json(relation));
  return json;
}

}  // namespace hw::serve
