#include "report/openlineage.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "report/lineage_json.hpp"

namespace hw::report {
namespace {

using lineage::EdgeKind;

constexpr std::string_view kProducer = "urn:headwater";

Json facet(std::string_view name, std::string_view version) {
  return {{"_producer", kProducer},
          {"_schemaURL", fmt::format("https://openlineage.io/spec/facets/{0}/{1}.json#/$defs/{1}", version, name)}};
}

Json input_fields(const std::string& space, const std::vector<lineage::Input>& inputs) {
  Json fields = Json::array();
  for (const lineage::Input& input : distinct_inputs(inputs)) {
    if (fields.empty() || fields.back()["name"] != input.relation || fields.back()["field"] != input.column) {
      fields.push_back({{"namespace", space}, {"name", input.relation}, {"field", input.column}});
    }
    Json transformation = {{"type", input.kind <= EdgeKind::Aggregation ? "DIRECT" : "INDIRECT"},
                           {"subtype", upper(to_string(input.kind))}};
    if (!input.field.empty()) transformation["description"] = "of the field " + input.field;
    fields.back()["transformations"].push_back(std::move(transformation));
  }
  return fields;
}

Json column_lineage(const std::string& space, const lineage::Relation& relation) {
  Json fields = Json::object();
  for (const lineage::GraphColumn& column : relation.columns) {
    Json field = {{"inputFields", input_fields(space, inputs_of(column.origin))}};
    if (const auto* opaque = std::get_if<lineage::Opaque>(&column.origin)) {
      // With no inputs listed it would read as a constant.
      if (opaque->proven.empty()) continue;
      field["transformationDescription"] = "incomplete: " + opaque->reason;
    }
    fields[column.name] = std::move(field);
  }
  Json json = facet("ColumnLineageDatasetFacet", "1-2-0");
  json["fields"] = std::move(fields);
  json["dataset"] = input_fields(space, relation.influences);
  return json;
}

Json dataset(const std::string& space, const std::string& name, const lineage::Relation* relation) {
  Json json = {{"namespace", space}, {"name", name}, {"facets", Json::object()}};
  if (relation == nullptr) return json;
  Json fields = Json::array();
  for (const lineage::GraphColumn& column : relation->columns) {
    fields.push_back({{"name", column.name}});
    if (column.type) fields.back()["type"] = *column.type;
    if (!column.description.empty()) fields.back()["description"] = column.description;
  }
  Json& schema = json["facets"]["schema"] = facet("SchemaDatasetFacet", "1-1-1");
  schema["fields"] = std::move(fields);
  return json;
}

/// A UUID of version 8, whose bits are the maker's to choose.
std::string uuid_of(const Hash& hash) {
  const std::string hex = hash.hex();
  return fmt::format("{}-{}-8{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), hex.substr(17, 3),
                     hex.substr(20));
}

}  // namespace

std::string openlineage_event(const lineage::GraphIndex& index, const lineage::Relation& relation, Instant time) {
  const std::string& space = index.graph().project;
  Json inputs = Json::array();
  for (const std::string& name : relation.depends_on) inputs.push_back(dataset(space, name, index.find(name)));
  Json output = dataset(space, relation.name, &relation);
  if (relation.kind == "model") output["facets"]["columnLineage"] = column_lineage(space, relation);
  const std::string run_id = uuid_of(Hasher().add(to_text(inputs, false)).add(to_text(output, false)).finish());
  return to_text({{"eventType", "COMPLETE"},
                  {"eventTime", format_instant(time)},
                  {"producer", kProducer},
                  {"schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"},
                  {"run", {{"runId", run_id}}},
                  {"job", {{"namespace", space}, {"name", relation.name}}},
                  {"inputs", std::move(inputs)},
                  {"outputs", Json::array({std::move(output)})}},
                 false);
}

}  // namespace hw::report
