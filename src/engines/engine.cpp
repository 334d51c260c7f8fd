#include "engines/engine.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "connect/registry.hpp"
#include "engines/flink/settings.hpp"
#include "engines/spark/spark.hpp"
#include "project/config_reader.hpp"

namespace hw::engines {

const Code kWrongSettings{
    "HW0801", "an engine is set up wrongly",
    "An entry of `engines:` has `type: spark`, the `remote` address of a Spark Connect server, and a "
    "`staging` place that both Headwater and the cluster can read and write: an s3:// URL under the "
    "root of a `files` connection, or a folder that has the same path on every machine. Or it has `type: flink` and "
    "the `url` of a SQL gateway."};

namespace {

using project::ConfigValue;

std::vector<const Engine*> all_engines() { return {&spark::engine()}; }

const ConfigValue& setting(const ConfigValue& engine, const std::string& name, std::string_view key) {
  const ConfigValue& value = project::required(engine, key, fmt::format("the engine `{}`", name), engine.span);
  project::text_of(value, fmt::format("`{}`", key));
  return value;
}

void check_staging(const std::string& staging, const Span& span) {
  if (staging.empty() || (staging.find("://") != std::string::npos && !staging.starts_with("s3://")))
    throw Failure(kWrongSettings, "`staging` is neither a folder nor an s3:// URL", span);
}

bool holds(const project::ConnectionSpec& connection, const std::string& url) {
  const ConfigValue* root = connection.options.find("root");
  Diagnostics unset;
  std::string folder;
  return connection.connector.value == "files" && root != nullptr &&
         project::attempt(unset, [&] { folder = project::expand_environment(*root); }) &&
         (url + "/").starts_with(folder.ends_with('/') ? folder : folder + "/");
}

std::string open_staging(duck::Connection& duck, const project::Project& project, const ConfigValue& written) {
  std::string staging = project::expand_environment(written);
  check_staging(staging, written.span);
  const bool is_url = staging.starts_with("s3://");
  if (!is_url) staging = (project.root / staging).lexically_normal();
  while (staging.ends_with('/')) staging.pop_back();
  if (!is_url) return staging;
  for (const auto& [name, connection] : project.settings.connections) {
    if (!holds(connection, staging)) continue;
    connect::open_storage(duck, project, connection);
    return staging;
  }
  throw Failure(kWrongSettings, fmt::format("no connection has the credentials for {}", staging), written.span,
                "add a `files` connection whose `root` is that URL or its bucket");
}

void check_entry(const Engine* engine, const std::string& name, const ConfigValue& entry, Diagnostics& diagnostics) {
  if (engine == nullptr) {
    const ConfigValue& type = setting(entry, name, "type");
    std::vector<std::string> types;
    for (const Engine* known : all_engines()) types.emplace_back(known->type());
    types.emplace_back("flink");
    throw Failure(kWrongSettings, fmt::format("no engine has the type `{}`", type.text), type.span,
                  "write `" + join(types, "` or `") + "`");
  }
  auto keys = engine->setting_keys();
  keys.emplace_back("staging");
  for (const auto& key : keys) {
    project::attempt(diagnostics, [&] {
      const ConfigValue& value = setting(entry, name, key);
      if (value.text.find("${") != std::string::npos) return;
      key == "staging" ? check_staging(value.text, value.span) : engine->check_setting(key, {value.text, value.span});
    });
  }
  keys.insert(keys.begin(), "type");
  project::check_keys(entry, "an engine", keys, diagnostics);
}

}  // namespace

const Engine* find_engine(const project::Project& project, const std::string& name) {
  const ConfigValue* type = project.settings.engines.at(name).find("type");
  for (const Engine* engine : all_engines()) {
    if (type != nullptr && type->text == engine->type()) return engine;
  }
  return nullptr;
}

void check_engines(const project::Project& project, Diagnostics& diagnostics) {
  for (const auto& [name, entry] : project.settings.engines) {
    project::attempt(diagnostics, [&, &name = name, &entry = entry] {
      if (flink::is_flink(entry)) return flink::check_settings(name, entry, diagnostics);
      check_entry(find_engine(project, name), name, entry, diagnostics);
    });
  }
}

Cluster open_cluster(duck::Connection& duck, const project::Project& project, const std::string& name) {
  const ConfigValue& entry = project.settings.engines.at(name);
  const Engine& engine = *find_engine(project, name);
  Cluster cluster{name};
  for (const auto& key : engine.setting_keys()) {
    const ConfigValue& written = setting(entry, name, key);
    cluster.settings[key] = project::expand_environment(written);
    engine.check_setting(key, {cluster.settings[key], written.span});
  }
  cluster.staging = open_staging(duck, project, setting(entry, name, "staging"));
  return cluster;
}

}  // namespace hw::engines
