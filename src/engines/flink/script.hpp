#pragma once

#include <string>
#include <vector>

#include "engines/flink/settings.hpp"
#include "engines/flink/translate.hpp"

namespace hw::engines::flink {

/// What one session of the gateway is given.
struct Script {
  Properties settings;
  std::vector<std::string> tables;  ///< CREATE TEMPORARY TABLE statements
  std::string statement;            ///< that starts a job

  /// As Flink's SQL client would run it, but without the login to Kafka.
  [[nodiscard]] std::string text() const;
};

/// A continuous model, ready to deploy.
struct JobDefinition {
  Script job;
  /// The same, for `resumed_at`.
  Script continuation;
  /// Gives a row if the sink has any message.
  Script probe;
  /// Sends a tombstone for each key that the sink has.
  Script clearing;
  /// Equal where one job can go on from the other's savepoint, and the sink is then right.
  std::string state_hash;
  /// Equal where the job is the same. A password is no part of it.
  std::string definition_hash;
  /// It appends, and remembers only how far it has read. So a new query can take over, for the messages that follow.
  bool needs_only_offsets = false;

  [[nodiscard]] Script resumed_at(const std::string& restore_point) const;
};

/// Reads the environment. Throws a Failure.
JobDefinition define_job(const project::Project& project, const Settings& engine, const Model& model,
                         const Query& query);

}  // namespace hw::engines::flink
