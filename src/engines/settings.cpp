#include "engines/settings.hpp"

#include <fmt/core.h>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "connect/registry.hpp"
#include "project/config_reader.hpp"

namespace hw::engines {
namespace {

using project::ConfigValue;

const Code kSettings{"HW0801", "an engine is set up wrongly",
                     "An entry of `engines:` has `type: spark`, the `remote` address of a Spark Connect server, and a "
                     "`staging` place that both Headwater and the cluster can read and write: an s3:// URL under the "
                     "root of a `files` connection, or a folder that has the same path on every machine."};

const ConfigValue& setting(const ConfigValue& engine, const std::string& name, std::string_view key) {
  const ConfigValue& value = project::required(engine, key, fmt::format("the engine `{}`", name), engine.span);
  project::text_of(value, fmt::format("`{}`", key));
  return value;
}

/// Whatever follows the address is a parameter, and one that Spark does not know is sent as a header.
std::string checked_remote(const std::string& remote, const Span& span) {
  for (const auto& parameter : split(remote, ';')) {
    const std::size_t equals = parameter.find('=');
    if (equals != std::string::npos &&
        !contains_name({"use_ssl", "user_id", "user_agent"}, parameter.substr(0, equals)))
      register_secret(parameter.substr(equals + 1));
  }
  if (!remote.starts_with("sc://"))
    throw Failure(kSettings, "`remote` is not a Spark Connect address", span, "write it as sc://HOST:15002");
  return remote;
}

void check_staging(const std::string& staging, const Span& span) {
  if (staging.empty() || (staging.find("://") != std::string::npos && !staging.starts_with("s3://")))
    throw Failure(kSettings, "`staging` is neither a folder nor an s3:// URL", span);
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
  throw Failure(kSettings, fmt::format("no connection has the credentials for {}", staging), written.span,
                "add a `files` connection whose `root` is that URL or its bucket");
}

}  // namespace

void check_engines(const project::Project& project, Diagnostics& diagnostics) {
  for (const auto& [name, engine] : project.settings.engines) {
    const auto check = [&, &name = name, &engine = engine](std::string_view key, const auto& rule) {
      project::attempt(diagnostics, [&] {
        const ConfigValue& value = setting(engine, name, key);
        if (key == "type" || value.text.find("${") == std::string::npos) rule(value.text, value.span);
      });
    };
    project::check_keys(engine, "an engine", {"type", "remote", "staging"}, diagnostics);
    check("type", [](const std::string& type, const Span& span) {
      if (type != "spark")
        throw Failure(kSettings, fmt::format("no engine has the type `{}`", type), span, "write `spark`");
    });
    check("remote", checked_remote);
    check("staging", check_staging);
  }
}

Engine open_engine(duck::Connection& duck, const project::Project& project, const std::string& name) {
  const ConfigValue& engine = project.settings.engines.at(name);
  const ConfigValue& remote = setting(engine, name, "remote");
  return {name, checked_remote(project::expand_environment(remote), remote.span),
          open_staging(duck, project, setting(engine, name, "staging"))};
}

}  // namespace hw::engines
