#include "report/openlineage/events.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "report/lineage_json.hpp"

namespace hw::report::openlineage {
namespace {

using lineage::EdgeKind;

constexpr std::string_view kProducer = "urn:headwater";

Json facet(std::string_view name, std::string_view version, const Json& content) {
  Json json = {
      {"_producer", kProducer},
      {"_schemaURL", fmt::format("https://openlineage.io/spec/facets/{0}/{1}.json#/$defs/{1}", version, name)}};
  json.update(content);
  return json;
}

class ColumnLineage {
 public:
  ColumnLineage(const lineage::GraphIndex& index, const Datasets& datasets) : index_(index), datasets_(datasets) {}

  [[nodiscard]] Json of(const lineage::Relation& relation) const {
    Json fields = Json::object();
    for (const lineage::GraphColumn& column : relation.columns) {
      Json field = {{"inputFields", input_fields(inputs_of(column.origin))}};
      if (const auto* opaque = std::get_if<lineage::Opaque>(&column.origin)) {
        // With no inputs listed it would read as a constant.
        if (opaque->proven.empty()) continue;
        field["transformationDescription"] = "incomplete: " + opaque->reason;
      }
      fields[column.name] = std::move(field);
    }
    return facet("ColumnLineageDatasetFacet", "1-2-0",
                 {{"fields", std::move(fields)}, {"dataset", input_fields(relation.influences)}});
  }

 private:
  [[nodiscard]] Json input_fields(const std::vector<lineage::Input>& inputs) const {
    Json fields = Json::array();
    for (const lineage::Input& input : distinct_inputs(inputs)) {
      Json transformation = {{"type", input.kind <= EdgeKind::Aggregation ? "DIRECT" : "INDIRECT"},
                             {"subtype", upper(to_string(input.kind))}};
      if (!input.field.empty()) transformation["description"] = "of the field " + input.field;
      for (const auto& [space, name] : datasets_.of(input.relation, index_.find(input.relation))) {
        if (fields.empty() || fields.back()["name"] != name || fields.back()["field"] != input.column) {
          fields.push_back({{"namespace", space}, {"name", name}, {"field", input.column}});
        }
        fields.back()["transformations"].push_back(transformation);
      }
    }
    return fields;
  }

  const lineage::GraphIndex& index_;
  const Datasets& datasets_;
};

Json facets_of(const lineage::Relation* relation) {
  if (relation == nullptr) return Json::object();
  Json fields = Json::array();
  for (const lineage::GraphColumn& column : relation->columns) {
    fields.push_back({{"name", column.name}});
    if (column.type) fields.back()["type"] = *column.type;
    if (!column.description.empty()) fields.back()["description"] = column.description;
  }
  return {{"schema", facet("SchemaDatasetFacet", "1-1-1", {{"fields", std::move(fields)}})}};
}

void add_datasets(const std::vector<Dataset>& datasets, const Json& facets, Json& list) {
  for (const auto& [space, name] : datasets) list.push_back({{"namespace", space}, {"name", name}, {"facets", facets}});
}

/// A UUID of version 8, whose bits are the maker's to choose.
std::string uuid_of(const Hash& hash) {
  const std::string hex = hash.hex();
  return fmt::format("{}-{}-8{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), hex.substr(17, 3),
                     hex.substr(20));
}

}  // namespace

std::string event_text(const lineage::GraphIndex& index, const Datasets& datasets, const lineage::Relation& relation,
                       const Transition& transition) {
  Json inputs = Json::array();
  // An scd2 table has columns of its own.
  add_datasets(datasets.origins(relation), facets_of(relation.materialized == "scd2" ? nullptr : &relation), inputs);
  for (const std::string& name : relation.depends_on) {
    add_datasets(datasets.of(name, index.find(name)), facets_of(index.find(name)), inputs);
  }
  Json facets = facets_of(&relation);
  if (relation.kind == "model") facets["columnLineage"] = ColumnLineage(index, datasets).of(relation);
  Json outputs = Json::array();
  add_datasets(datasets.of(relation.name, &relation), facets, outputs);
  add_datasets(transition.sinks, facets, outputs);
  if (transition.rows) {
    outputs[0]["outputFacets"]["outputStatistics"] =
        facet("OutputStatisticsOutputDatasetFacet", "1-0-2", {{"rowCount", *transition.rows}});
  }

  const std::string identity =
      transition.run_id.empty() ? to_text(inputs, false) + to_text(outputs, false) : transition.run_id;
  Json run = {{"runId", uuid_of(Hasher().add(identity).add(relation.name).finish())}};
  if (transition.error) {
    run["facets"]["errorMessage"] =
        facet("ErrorMessageRunFacet", "1-0-1", {{"message", *transition.error}, {"programmingLanguage", "SQL"}});
  }
  const char* chosen = std::getenv("OPENLINEAGE_NAMESPACE");
  const std::string job_space = chosen != nullptr && *chosen != '\0' ? chosen : index.graph().project;
  constexpr const char* kStates[] = {"START", "COMPLETE", "FAIL", "ABORT"};
  return to_text({{"eventType", kStates[static_cast<int>(transition.state)]},
                  {"eventTime", format_instant(transition.time)},
                  {"producer", kProducer},
                  {"schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"},
                  {"run", std::move(run)},
                  {"job", {{"namespace", job_space}, {"name", relation.name}}},
                  {"inputs", std::move(inputs)},
                  {"outputs", std::move(outputs)}},
                 false);
}

}  // namespace hw::report::openlineage
