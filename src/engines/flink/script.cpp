#include "engines/flink/script.hpp"

#include <fmt/core.h>

#include "base/credentials.hpp"
#include "base/hash.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::engines::flink {
namespace {

constexpr std::size_t kDigitsOfHash = 12;
constexpr const char* kLogin = "properties.sasl.jaas.config";
constexpr const char* kBrokers = "properties.bootstrap.servers";
constexpr const char* kPayload = "message_key BYTES, message_value BYTES";

/// Whatever the cluster's own settings are.
Properties session_settings(const Settings& engine) {
  Properties settings = engine.config;
  settings.insert({{"execution.checkpointing.interval", "10s"},
                   {"execution.checkpointing.mode", "EXACTLY_ONCE"},
                   {"execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION"},
                   {"execution.runtime-mode", "STREAMING"},
                   {"execution.state-recovery.ignore-unclaimed-state", "false"},
                   {"pipeline.object-reuse", "false"},
                   {"pipeline.operator-chaining.enabled", "true"},
                   {"table.dml-sync", "false"},
                   {"table.exec.legacy-cast-behaviour", "DISABLED"},
                   {"table.exec.mini-batch.enabled", "false"},
                   {"table.exec.sink.not-null-enforcer", "ERROR"},
                   {"table.exec.sink.upsert-materialize", "AUTO"},
                   {"table.exec.state.ttl", "0ms"},
                   {"table.exec.uid.generation", "DISABLED"},
                   {"table.local-time-zone", "UTC"}});
  return settings;
}

std::string create_table(std::string_view name, std::string_view columns, const std::string& topic, Properties options,
                         const Properties& connection) {
  options.insert({{"connector", "kafka"},
                  {"topic", topic},
                  {"key.format", "raw"},
                  {"value.format", "raw"},
                  {"value.fields-include", "EXCEPT_KEY"}});
  if (options["connector"] == "kafka") options["key.fields"] = "message_key";
  options.insert(connection.begin(), connection.end());
  std::vector<std::string> lines;
  for (const auto& [key, value] : options) lines.push_back(quote(key, '\'') + " = " + quote(value, '\''));
  return fmt::format("CREATE TEMPORARY TABLE {} ({}) WITH (\n  {})", name, columns, join(lines, ",\n  "));
}

/// A job that starts at the oldest message also goes there where its next one has expired, whatever else it is told.
/// One that has its offsets from a savepoint can be made to fail instead, by naming a group that it never asks.
std::string source_table(std::size_t number, const Topic& topic, const Properties& connection, bool is_resumed) {
  Properties options{{"scan.startup.mode", is_resumed ? "group-offsets" : "earliest-offset"},
                     {"scan.topic-partition-discovery.interval", "30s"},
                     {"properties.allow.auto.create.topics", "false"},
                     {"properties.isolation.level", "read_committed"}};
  if (is_resumed) {
    options.insert({{"properties.group.id", "headwater-unused"},
                    {"properties.auto.offset.reset", "none"},
                    {"properties.commit.offsets.on.checkpoint", "false"}});
  }
  return create_table(
      fmt::format("topic{}", number),
      fmt::format("{},\n  message_partition INT METADATA FROM 'partition' VIRTUAL,\n  message_offset "
                  "BIGINT METADATA FROM 'offset' VIRTUAL,\n  message_time TIMESTAMP_LTZ(3) METADATA FROM "
                  "'timestamp' VIRTUAL",
                  kPayload),
      topic.name, options, connection);
}

/// Without transactions, a job that recovers could leave a key that it wrote and never writes again. Each job of a sink
/// has the same prefix, and so ends the transactions that the one before it left open.
std::string sink_table(const project::SinkSpec& sink, const Properties& connection) {
  Properties options{{"sink.delivery-guarantee", "exactly-once"},
                     {"sink.transactional-id-prefix", "headwater-" + hash_of(sink.entity).hex()},
                     {"properties.transaction.timeout.ms", "900000"}};
  if (sink.mode != project::SinkMode::Merge)
    return create_table("sink", "message_key STRING, message_value STRING", sink.entity, options, connection);
  // An update is a deletion and an insertion, and the buffer makes one message of them. Each checkpoint empties it.
  options.insert(
      {{"connector", "upsert-kafka"}, {"sink.buffer-flush.max-rows", "100000"}, {"sink.buffer-flush.interval", "1h"}});
  return create_table("sink", "message_key STRING, message_value STRING, PRIMARY KEY (message_key) NOT ENFORCED",
                      sink.entity, options, connection);
}

/// It reads uncommitted messages too, since a transaction that a lost job left open hides all that follows it.
Script reading_of_sink(const Settings& engine, const std::string& topic, const Properties& connection) {
  Script script{session_settings(engine)};
  script.settings["restart-strategy.type"] = "disable";
  script.settings.erase("execution.checkpointing.interval");
  script.settings.erase("execution.checkpointing.externalized-checkpoint-retention");
  script.tables.push_back(create_table("written", kPayload, topic,
                                       {{"scan.startup.mode", "earliest-offset"},
                                        {"scan.bounded.mode", "latest-offset"},
                                        {"properties.isolation.level", "read_uncommitted"}},
                                       connection));
  return script;
}

enum class Purpose { Start, Resume, Compare };

Script job_script(const project::Project& project, const Settings& engine, const Model& model, const Query& query,
                  Purpose purpose) {
  const auto options_of = [&](const std::string& connection) {
    Properties options = kafka_options(project, connection);
    if (purpose == Purpose::Compare) options.erase(kLogin);
    return options;
  };
  Script job{session_settings(engine), {}, "INSERT INTO sink\n" + query.sql};
  for (const auto& topic : model.topics)
    job.tables.push_back(
        source_table(job.tables.size() + 1, topic, options_of(topic.connection), purpose == Purpose::Resume));
  job.tables.push_back(sink_table(model.sink, options_of(model.sink.connection)));
  return job;
}

}  // namespace

std::string Script::text() const {
  std::string text;
  for (const auto& [key, value] : settings) text += fmt::format("SET {} = {};\n", quote(key, '\''), quote(value, '\''));
  for (const auto& table : tables) text += table + ";\n";
  return redact(text + statement + ";\n");
}

Script JobDefinition::resumed_at(const std::string& restore_point) const {
  Script script = continuation;
  script.settings["execution.state-recovery.path"] = restore_point;
  // Flink knows an operator by its distance from the source, so another query's sink may not find the old one's state.
  // After the savepoint that stopped a job, that state has nothing left to commit. After a checkpoint it may.
  if (needs_only_offsets && restore_point.substr(restore_point.rfind('/') + 1).starts_with("savepoint-"))
    script.settings["execution.state-recovery.ignore-unclaimed-state"] = "true";
  return script;
}

JobDefinition define_job(const project::Project& project, const Settings& engine, const Model& model,
                         const Query& query) {
  const Properties sink = kafka_options(project, model.sink.connection);
  JobDefinition definition{job_script(project, engine, model, query, Purpose::Start),
                           job_script(project, engine, model, query, Purpose::Resume),
                           reading_of_sink(engine, model.sink.entity, sink)};
  definition.clearing = definition.probe;
  definition.probe.statement = "SELECT 1 FROM written LIMIT 1";
  definition.probe.settings["execution.runtime-mode"] = "BATCH";
  definition.clearing.tables.push_back(
      create_table("sink", kPayload, model.sink.entity, {{"sink.delivery-guarantee", "at-least-once"}}, sink));
  definition.clearing.statement =
      "INSERT INTO sink SELECT DISTINCT message_key, CAST(NULL AS BYTES) FROM written WHERE message_key IS NOT NULL "
      "AND "
      "message_value IS NOT NULL";
  definition.clearing.settings["execution.runtime-mode"] = "BATCH";

  Hasher state;
  state.add(sink.at(kBrokers)).add(to_string(model.sink.mode));
  for (const auto& topic : model.topics)
    state.add(topic.name).add(kafka_options(project, topic.connection).at(kBrokers));
  definition.needs_only_offsets = query.is_stateless && model.sink.mode == project::SinkMode::Append;
  state.add(definition.needs_only_offsets ? "" : query.sql);
  definition.state_hash = state.finish().hex().substr(0, kDigitsOfHash);

  const Script bare = job_script(project, engine, model, query, Purpose::Compare);
  Hasher whole;
  for (const auto& [key, value] : bare.settings) whole.add(key).add(names_credential(key) ? "" : value);
  whole.add(join(bare.tables, ";")).add(bare.statement);
  definition.definition_hash = whole.finish().hex().substr(0, kDigitsOfHash);
  return definition;
}

}  // namespace hw::engines::flink
