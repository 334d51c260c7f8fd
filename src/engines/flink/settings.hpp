#pragma once

#include <map>
#include <optional>
#include <string>

#include "project/project.hpp"

namespace hw::engines::flink {

/// Flink's settings, or a table's options, by name.
using Properties = std::map<std::string, std::string>;

/// Where a REST API is.
struct Address {
  std::string origin;  ///< "http://host:port"
  std::string path;    ///< with no slash at its end
  std::string user;
  std::string password;
};

/// An entry of `engines:`, with the environment filled in.
struct Settings {
  std::string name;
  Span span;
  Address gateway;
  /// Where the gateway's own address for it will not do.
  std::optional<Address> jobmanager;
  Properties config;
};

bool is_flink(const project::ConfigValue& entry);

/// Reports what is wrong with an entry. Reads no environment variable.
void check_settings(const std::string& name, const project::ConfigValue& entry, Diagnostics& diagnostics);

/// For an entry that has passed that check. Throws a Failure.
Settings read_settings(const project::Project& project, const std::string& name);

/// Throws a Failure for an option of a Kafka connection that Flink's client cannot be given. Reads no variable.
void check_kafka_options(const project::ConnectionSpec& connection);

/// Its options as those of a Flink table. Throws a Failure.
Properties kafka_options(const project::Project& project, const std::string& connection);

}  // namespace hw::engines::flink
