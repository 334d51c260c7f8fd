#include "connect/packages/own_environments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "project/config_reader.hpp"

namespace hw::connect {
namespace {

std::vector<std::string> environment_options(const Message& spec) {
  std::vector<std::string> names;
  for (const auto& option : spec.value("connection_options", Message::array())) {
    if (option.value("environment", false)) names.push_back(option.at("name"));
  }
  return names;
}

void add_wanted(const project::Settings& settings, const Message& connectors,
                std::set<std::vector<std::string>>& wanted) {
  for (const auto& [name, connection] : settings.connections) {
    for (const auto& connector : connectors) {
      if (connector.at("name") != connection.connector.value) continue;
      for (const auto& option : environment_options(connector.at("spec"))) {
        const project::ConfigValue* value = connection.options.find(option);
        if (value == nullptr) continue;
        std::vector<std::string> requirements;
        for (const auto& item : project::items_of(*value)) requirements.push_back(project::expand_environment(item));
        if (!requirements.empty()) wanted.insert(requirements);
      }
    }
  }
}

}  // namespace

Message wanted_environments(const project::Project& project, const Message& connectors) {
  std::set<std::vector<std::string>> wanted;
  add_wanted(project::load_settings(project.files).settings, connectors, wanted);
  for (const auto& target : project.settings.target_names) {
    add_wanted(project::load_settings(project.files, {.target = target}).settings, connectors, wanted);
  }
  return wanted;
}

ConnectorType with_environments(ConnectorType type, const Message& spec, const Message& installed,
                                const std::filesystem::path& root, const Code& missing) {
  type.open = [open = type.open, names = environment_options(spec), installed, root, &missing](const Options& given) {
    Options options = given;
    for (const auto& name : names) {
      if (!options.contains(name)) continue;
      const Message wanted = options[name].is_array() ? options[name] : Message::array({options[name]});
      const auto found = std::find_if(installed.begin(), installed.end(),
                                      [&](const Message& one) { return one.at("requirements") == wanted; });
      if (found == installed.end()) {
        throw Failure(missing, fmt::format("headwater.lock is stale: this connection's `{}` is not installed", name),
                      {}, "run `headwater install --update`");
      }
      options[name] = (root / found->at("folder").get<std::string>()).string();
    }
    return open(options);
  };
  return type;
}

}  // namespace hw::connect
