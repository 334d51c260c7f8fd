#include "report/lineage_json.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "dbt/lineage/manifest_lineage.hpp"

namespace hw::report {
namespace {

using lineage::ColumnRef;
using lineage::Input;

Json name_json(const ColumnRef& name) {
  Json json = {{"relation", name.relation}, {"column", name.column}};
  if (!name.field.empty()) json["field"] = name.field;
  return json;
}

void add_place(Json& json, const Span& span) {
  if (!span.file) return;
  json["file"] = span.file->path;
  json["line"] = span.position().line;
}

void add_origin(Json& json, const lineage::Origin& origin) {
  json["origin"] = origin_name(origin);
  if (const auto* opaque = std::get_if<lineage::Opaque>(&origin)) json["reason"] = opaque->reason;
}

Json inputs_json(const std::vector<Input>& inputs) {
  Json list = Json::array();
  for (const Input& input : distinct_inputs(inputs)) {
    if (input.column.empty()) continue;
    list.push_back(name_json(lineage::column_of(input)));
    list.back()["kind"] = to_string(input.kind);
  }
  return list;
}

Json column_json(const lineage::GraphColumn& column) {
  Json json = {
      {"name", column.name}, {"type", column.type ? Json(*column.type) : Json()}, {"nullable", column.nullable}};
  add_origin(json, column.origin);
  json["declared"] = column.declared;
  if (!column.description.empty()) json["description"] = column.description;
  add_place(json, column.span);
  json["inputs"] = inputs_json(inputs_of(column.origin));
  return json;
}

Json consumers_json(const std::vector<lineage::Consumer>& consumers) {
  Json list = Json::array();
  for (const lineage::Consumer& consumer : consumers) {
    Json json = {{"name", consumer.name}};
    add_place(json, consumer.span);
    json["reads"] = inputs_json(consumer.reads);
    list.push_back(std::move(json));
  }
  return list;
}

Json reached_json(const std::vector<lineage::ReachedConsumer>& consumers) {
  Json list = Json::array();
  for (const auto& [relation, consumer, effect] : consumers) {
    list.push_back({{"relation", relation->name}, {"name", consumer->name}, {"effect", to_string(effect)}});
    add_place(list.back(), consumer->span);
  }
  return list;
}

/// Data flows `from` one column `to` the other, where the span and the mark belong.
Json edge_json(const ColumnRef& from, Json to, lineage::EdgeKind kind, const Span& span, bool declared) {
  Json json = {{"from", name_json(from)}, {"to", std::move(to)}, {"kind", to_string(kind)}, {"declared", declared}};
  add_place(json, span);
  return json;
}

Json impact_edges(const lineage::Impact& impact) {
  Json edges = Json::array();
  for (const lineage::ValueStep& step : impact.values) {
    for (const auto& [next, kind, branch] : step.readers) {
      const lineage::ValueStep& to = impact.values[next];
      edges.push_back(
          edge_json(step.name, name_json(to.name), kind, branch.file ? branch : to.column->span, to.column->declared));
    }
  }
  for (const lineage::RowsStep& step : impact.rows) {
    for (const auto& [from, kind, branch] : step.influences) {
      edges.push_back(
          edge_json(impact.values[from].name, {{"relation", step.relation->name}}, kind, step.relation->span, false));
    }
  }
  return edges;
}

}  // namespace

std::string_view origin_name(const lineage::Origin& origin) {
  constexpr std::array<std::string_view, 4> kNames = {"source", "derived", "constant", "opaque"};
  return kNames.at(origin.index());
}

std::vector<Input> distinct_inputs(const std::vector<Input>& inputs) {
  std::vector<Input> result;
  result.reserve(inputs.size());
  for (const Input& input : inputs) result.push_back({input.relation, input.column, input.field, input.kind});
  lineage::normalize(result);
  return result;
}

Json relation_summary_json(const lineage::Relation& relation) {
  Json json = {{"name", relation.name}, {"kind", relation.kind}};
  if (!relation.id.empty()) json["id"] = relation.id;
  if (!relation.materialized.empty()) json["materialized"] = relation.materialized;
  if (!relation.description.empty()) json["description"] = relation.description;
  if (relation.span.file) json["file"] = relation.span.file->path;
  json["tags"] = relation.tags;
  json["depends_on"] = relation.depends_on;
  return json;
}

Json relation_json(const lineage::Relation& relation) {
  Json json = relation_summary_json(relation);
  Json& columns = json["columns"] = Json::array();
  for (const lineage::GraphColumn& column : relation.columns) columns.push_back(column_json(column));
  if (relation.open) json["open"] = *relation.open;
  json["influences"] = inputs_json(relation.influences);
  if (relation.opaque_rows) json["opaque_rows"] = *relation.opaque_rows;
  json["tests"] = consumers_json(relation.tests);
  json["sinks"] = consumers_json(relation.sinks);
  return json;
}

Json trace_json(const lineage::Trace& trace) {
  Json sources = Json::array();
  for (const ColumnRef& source : trace.sources()) sources.push_back(name_json(source));
  Json constants = Json::array();
  Json opaque = Json::array();
  Json edges = Json::array();
  for (const lineage::TraceStep& step : trace.steps) {
    if (std::holds_alternative<lineage::Constant>(step.origin)) constants.push_back(name_json(step.name));
    if (const auto* unknown = std::get_if<lineage::Opaque>(&step.origin)) {
      opaque.push_back(name_json(step.name));
      opaque.back()["reason"] = unknown->reason;
    }
    for (const auto& [from, kind, branch] : step.inputs) {
      edges.push_back(edge_json(trace.steps[from].name, name_json(step.name), kind, branch.file ? branch : step.span,
                                step.column->declared));
    }
  }
  Json json = document();
  json["start"] = name_json(trace.steps.front().name);
  json["complete"] = trace.is_complete();
  json["sources"] = std::move(sources);
  json["constants"] = std::move(constants);
  json["opaque"] = std::move(opaque);
  json["edges"] = std::move(edges);
  return json;
}

Json impact_json(const lineage::Impact& impact) {
  Json columns = Json::array();
  for (const auto& [relation, column, effect] : impact.columns) {
    columns.push_back({{"relation", relation->name}, {"column", column->name}, {"effect", to_string(effect)}});
  }
  Json rows = Json::array();
  for (const lineage::RowsStep& step : impact.rows) rows.push_back(step.relation->name);
  Json opaque = Json::array();
  for (const auto& [relation, column, reason] : impact.unseen) {
    opaque.push_back({{"relation", relation->name},
                      {"column", column != nullptr ? Json(column->name) : Json()},
                      {"reason", reason}});
  }
  Json json = document();
  json["start"] = name_json(impact.values.front().name);
  json["complete"] = impact.is_complete();
  json["columns"] = std::move(columns);
  json["rows"] = std::move(rows);
  json["tests"] = reached_json(impact.tests);
  json["sinks"] = reached_json(impact.sinks);
  json["opaque"] = std::move(opaque);
  json["edges"] = impact_edges(impact);
  return json;
}

Json coverage_json(const dbt::Coverage& coverage) {
  Json reasons = Json::array();
  for (const auto& [reason, columns] : coverage.reasons) reasons.push_back({{"reason", reason}, {"columns", columns}});
  return {{"columns", coverage.columns},
          {"resolved", coverage.resolved},
          {"open_models", coverage.open_models},
          {"reasons", std::move(reasons)}};
}

void write_lineage_json(const Json& head, const Relations& relations,
                        const std::function<void(std::string_view)>& write) {
  const std::string opening = to_text(head);
  write(opening.substr(0, opening.rfind("\n}")) + ",\n  \"relations\": [");
  std::string separator = "\n    ";
  for (const lineage::Relation* relation : relations) {
    write(separator + replace_all(trim(to_text(relation_json(*relation))), "\n", "\n    "));
    separator = ",\n    ";
  }
  write("\n  ]\n}\n");
}

}  // namespace hw::report
