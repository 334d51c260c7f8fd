#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "connect/registry.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

using report::Json;

std::vector<std::string> mode_names(const connect::Capabilities& capabilities) {
  std::vector<std::string> names;
  for (const auto mode : capabilities.modes) names.emplace_back(to_string(mode));
  return names;
}

Json options_json(const std::vector<connect::OptionSpec>& options) {
  constexpr const char* kKinds[] = {"text", "integer", "boolean", "list", "map", "json"};
  Json json = Json::array();
  for (const auto& option : options) {
    json.push_back({{"name", option.name},
                    {"kind", kKinds[static_cast<int>(option.kind)]},
                    {"required", option.required},
                    {"secret", option.secret},
                    {"path", option.path},
                    {"help", option.help}});
  }
  return json;
}

Json connector_json(const connect::ConnectorInfo& info) {
  const auto& can = info.capabilities;
  return {{"name", info.name},
          {"package", info.package.empty() ? Json() : Json(info.package)},
          {"capabilities",
           {{"source", can.source},
            {"cursor", can.cursor},
            {"modes", mode_names(can)},
            {"partitioning", can.partitioning},
            {"calendar_paths", can.calendar_paths},
            {"exactly_once", can.exactly_once},
            {"formats", can.formats},
            {"has_tables", can.has_tables}}},
          {"connection_options", options_json(info.connection_options)},
          {"source_options", options_json(info.source_options)},
          {"entity_option", info.entity_option}};
}

std::vector<std::string> connector_row(const connect::ConnectorInfo& info) {
  const auto& can = info.capabilities;
  std::vector<std::string> features;
  if (can.cursor) features.emplace_back("cursor");
  if (can.partitioning) features.emplace_back("partition_by");
  if (can.calendar_paths) features.emplace_back("calendar paths");
  if (can.exactly_once) features.emplace_back("exactly once");
  return {info.name, info.package.empty() ? "built in" : info.package, can.source ? "yes" : "no",
          can.modes.empty() ? "no" : join(mode_names(can), ", "), join(features, ", ")};
}

Exit list_connectors(const Invocation& invocation) {
  auto types = connect::database_connectors();
  types.insert(types.begin(), connect::files_connector());
  if (invocation.has("--project") || project::find_project_root(std::filesystem::current_path())) {
    for (auto& type : connect::package_connectors(open_settings(invocation))) types.push_back(std::move(type));
  }
  auto json = report::document();
  std::vector<std::vector<std::string>> rows;
  for (const auto& type : types) {
    json["connectors"].push_back(connector_json(type.info));
    rows.push_back(connector_row(type.info));
  }
  invocation.has("--json") ? report::print_json(json)
                           : report::print(text_table({"connector", "package", "source", "sink", "features"}, rows));
  return Exit::Success;
}

}  // namespace

Command connector_ls_command() { return {"connector ls", "List the connectors", {json_option()}, list_connectors}; }

}  // namespace hw::cli
