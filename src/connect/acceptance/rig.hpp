#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "connect/acceptance/acceptance.hpp"
#include "connect/process/process_connector.hpp"
#include "connect/registry.hpp"

namespace hw::connect::acceptance {

/// Ends the running check as failed.
[[noreturn]] void fail(const std::string& why);

/// The Failure that `work` throws, if it does. An interrupt by the user passes through.
std::optional<Diagnostic> failure_of(const std::function<void()>& work);

/// Rows with the ids from `first` up to but not including `end`. `version` shows in every column but the id.
duck::Sql sample_rows(int first, int end, int version = 0);
duck::Sql both(const duck::Sql& a, const duck::Sql& b);

struct Delivery {
  project::SinkSpec sink;
  duck::Sql rows;
  std::optional<duck::Sql> deleted_keys;
  std::string key = random_id();
  int attempt = 1;
};

/// An entity as a source names it.
struct Origin {
  project::ConfigValue options;
  Columns declared;
};

/// The connector under test, and what the checks do to it.
class Rig {
 public:
  Rig(const project::Project& project, const Plan& plan);
  /// Drops what is left, even after an interrupt or a failure.
  ~Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  [[nodiscard]] const project::Project& project() const { return project_; }
  [[nodiscard]] const project::ConnectionSpec& connection() const { return connection_; }
  [[nodiscard]] const ConnectorType& type() const { return type_; }
  [[nodiscard]] const Capabilities& can() const { return type_.info.capabilities; }
  [[nodiscard]] bool has_mode(project::SinkMode mode) const;
  /// Whether what is written can be seen.
  [[nodiscard]] bool reads_back() const { return reader_type_.info.capabilities.source; }
  duck::Connection& duck() { return duck_; }

  Connector& connector();
  /// Null for a built-in connector.
  ProcessConnector* process() { return dynamic_cast<ProcessConnector*>(&connector()); }
  /// The next request goes to a new connection.
  void disconnect();
  /// A fresh staging folder comes with it.
  Attempt attempt(int number = 1);

  /// For a new scratch entity, in the connector's first mode by default.
  project::SinkSpec new_sink(std::optional<project::SinkMode> mode = std::nullopt);
  /// As a run does it: cast to the destination's types, and with the staging folder removed afterwards.
  void deliver(const Delivery& delivery);
  /// Drops every scratch entity. Fails where one is still there.
  void drop_all();

  [[nodiscard]] Origin origin_of(const project::SinkSpec& sink, const Columns& columns) const;
  /// Something to read: the chosen source, or else a new scratch entity with `sample_rows(0, 100)`.
  Origin specimen();
  [[nodiscard]] bool specimen_is_scratch() const { return source_ == nullptr; }
  Columns describe(const Origin& origin);
  Scan read(const Origin& origin, std::optional<CursorBound> cursor = {}, std::optional<std::string> state = {});

  /// Runs `rows` into a temporary table, and gives a query on that.
  duck::Sql keep(const duck::Sql& rows);
  std::int64_t count(const duck::Sql& rows);
  /// Fails unless `actual`, cast to the columns of `expected`, has the same rows in any order.
  void expect_same(const duck::Sql& actual, const duck::Sql& expected, const std::string& when);
  /// Likewise for what a sink's entity holds. Does nothing where that cannot be seen.
  void expect_content(const project::SinkSpec& sink, const duck::Sql& expected, const std::string& when);

 private:
  Connector& reader();

  const project::Project& project_;
  const project::ConnectionSpec& connection_;
  const project::ConnectionSpec& reader_connection_;
  ConnectorType type_;
  ConnectorType reader_type_;
  const project::Node* source_ = nullptr;
  TemporaryDirectory folder_;
  std::string run_id_ = random_id().substr(0, 12);
  int counter_ = 0;
  std::vector<std::string> entities_;
  duck::Connection duck_;
  std::unique_ptr<Connector> connector_;
  std::unique_ptr<Connector> reader_;
};

/// `options` with one more scalar, which is taken as it is.
project::ConfigValue with_option(project::ConfigValue options, const std::string& name, const std::string& value);

}  // namespace hw::connect::acceptance
