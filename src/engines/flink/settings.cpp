#include "engines/flink/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/files.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "connect/registry.hpp"
#include "engines/engine.hpp"
#include "project/config_reader.hpp"

namespace hw::engines::flink {
namespace {

using project::ConfigValue;

const Code kKafkaOption{
    "HW2104", "Flink cannot be given an option of a Kafka connection",
    "A job reaches Kafka with Flink's own client, and `config` and `credentials` hold librdkafka's settings. Only "
    "`security.protocol` and `sasl.mechanism` carry over, beside `user`, `password` and `ca_file`."};

constexpr std::size_t kLongestUrl = 2000;

Address read_address(const std::string& url, std::string_view key, const Span& span) {
  static const std::regex kForm(
      R"((https?://)(?:([^:@/\s]+):([^@\s]*)@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)((?:/[\w.~-]+)*)/?)");
  std::smatch parts;
  // It is not quoted, since it may hold a password.
  if (url.size() > kLongestUrl || !std::regex_match(url, parts, kForm)) {
    throw Failure(kWrongSettings,
                  fmt::format("`{}` is not of the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]", key), span,
                  key == "url" ? "give the address of Flink's SQL gateway, such as http://flink:8083" : "");
  }
  register_secret(parts.str(3));
  return {parts.str(1) + parts.str(4), parts[5], parts[2], parts[3]};
}

/// What a query means, which job it is, and where it starts.
bool is_headwaters_own(const std::string& key) {
  return contains_name({"pipeline.name", "pipeline.object-reuse", "execution.runtime-mode", "execution.target",
                        "execution.checkpointing.mode", "execution.checkpointing.externalized-checkpoint-retention"},
                       key) ||
         key.starts_with("table.") || key.starts_with("pipeline.operator-chaining") ||
         key.starts_with("execution.state-recovery.") || key.starts_with("execution.savepoint") || key.starts_with('$');
}

void check_config(const ConfigValue& config) {
  for (const auto& [key, value] : project::entries_of(config, "`config`")) {
    project::text_of(value, fmt::format("`{}`", key.value));
    if (!is_headwaters_own(key.value)) continue;
    throw Failure(kWrongSettings, fmt::format("`{}` could change a job's results, so Headwater sets it", key.value),
                  key.span, "remove it");
  }
}

std::string login_entry(const std::string& mechanism, const std::string& user, const std::string& password) {
  const auto quoted = [](const std::string& text) {
    return "\"" + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + "\"";
  };
  // Flink's connector for SQL has its own copy of Kafka's client.
  std::string entry = fmt::format(
      "org.apache.flink.kafka.shaded.org.apache.kafka.common.security.{} required username={} password={};",
      mechanism == "PLAIN" ? "plain.PlainLoginModule" : "scram.ScramLoginModule", quoted(user), quoted(password));
  register_secret(entry);
  register_secret(replace_all(entry, "'", "''"));
  return entry;
}

}  // namespace

bool is_flink(const ConfigValue& entry) {
  const ConfigValue* type = entry.find("type");
  return type != nullptr && type->text == "flink";
}

void check_settings(const std::string& name, const ConfigValue& entry, Diagnostics& diagnostics) {
  project::check_keys(entry, "an engine", {"type", "url", "jobmanager", "config"}, diagnostics);
  for (const std::string_view key : {"url", "jobmanager"}) {
    if (key != "url" && entry.find(key) == nullptr) continue;
    project::attempt(diagnostics, [&] {
      const auto [text, span] = project::text_of(
          project::required(entry, key, fmt::format("the engine `{}`", name), entry.span), fmt::format("`{}`", key));
      if (text.find("${") == std::string::npos) read_address(text, key, span);
    });
  }
  if (const ConfigValue* config = entry.find("config")) check_config(*config);
}

Settings read_settings(const project::Project& project, const std::string& name) {
  const ConfigValue& entry = project.settings.engines.at(name);
  const auto address = [&](std::string_view key) {
    const ConfigValue& written = project::required(entry, key, fmt::format("the engine `{}`", name), entry.span);
    return read_address(project::expand_environment(written), key, written.span);
  };
  Settings settings{name, entry.span, address("url")};
  if (entry.find("jobmanager") != nullptr) settings.jobmanager = address("jobmanager");
  if (const ConfigValue* config = entry.find("config")) {
    for (const auto& [key, value] : config->entries) settings.config[key.value] = project::expand_environment(value);
  }
  return settings;
}

void check_kafka_options(const project::ConnectionSpec& connection) {
  for (const std::string_view map : {"config", "credentials"}) {
    const ConfigValue* options = connection.options.find(map);
    if (options == nullptr) continue;
    for (const auto& [key, value] : options->entries) {
      if (map == "config" && contains_name({"security.protocol", "sasl.mechanism", "group.id"}, key.value)) continue;
      throw Failure(kKafkaOption, fmt::format("a Flink job cannot use `{}` of `{}`", key.value, connection.name.value),
                    key.span, "give continuous models a connection without it");
    }
  }
}

Properties kafka_options(const project::Project& project, const std::string& connection) {
  const project::ConnectionSpec& spec = connect::find_connection(project, connection, {});
  const connect::Options options = connect::resolve_options(
      spec.options, connect::connector_type(project, spec).info.connection_options, project.root);
  const auto config = options.value("config", Properties());
  const auto configured = [&](const std::string& key, const char* otherwise) {
    return upper(config.contains(key) ? config.at(key) : otherwise);
  };
  auto brokers = options.at("brokers").get<std::vector<std::string>>();
  std::ranges::sort(brokers);
  Properties table{{"properties.bootstrap.servers", join(brokers, ",")}, {"properties.enable.metrics.push", "false"}};
  const char* protocol = "PLAINTEXT";
  if (options.contains("ca_file")) {
    protocol = "SSL";
    table["properties.ssl.truststore.type"] = "PEM";
    table["properties.ssl.truststore.certificates"] = read_file(options.at("ca_file").get<std::string>());
  }
  if (options.contains("user")) {
    protocol = "SASL_SSL";
    const std::string mechanism = configured("sasl.mechanism", "PLAIN");
    if (!contains_name({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, mechanism)) {
      throw Failure(kKafkaOption, fmt::format("a Flink job cannot log in to `{}` with {}", connection, mechanism),
                    spec.name.span, "use PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512");
    }
    table["properties.sasl.mechanism"] = mechanism;
    table["properties.sasl.jaas.config"] = login_entry(mechanism, options.at("user"), options.value("password", ""));
  }
  table["properties.security.protocol"] = configured("security.protocol", protocol);
  return table;
}

}  // namespace hw::engines::flink
