#pragma once

#include <functional>
#include <memory>

#include "connect/registry.hpp"
#include "lake/state.hpp"

namespace hw::analysis {

/// Checks a source's connection and the names of its options, without reading the environment or connecting.
/// Throws a Failure.
connect::ConnectorType source_connector(const project::Project& project, const project::Node& source);

/// A table's columns as its source gives them: without those that scd2 adds.
Columns source_columns(const lake::StoredTable& stored);

/// `ReadRequest::state`, for rows that will be added to `stored`.
std::optional<std::string> state_to_continue(const project::Node& source, const lake::StoredTable* stored);

/// A source's connector, and what to ask of it.
class OpenSource {
 public:
  /// `stored` is the table that the rows will be added to, or null. Throws a Failure.
  OpenSource(const project::Project& project, const project::Node& source, const lake::StoredTable* stored);
  ~OpenSource();
  OpenSource(const OpenSource&) = delete;
  OpenSource& operator=(const OpenSource&) = delete;

  const connect::ConnectorType type;

 private:
  std::unique_ptr<const connect::Options> options_;

 public:
  connect::ReadRequest request;
  const std::unique_ptr<connect::Connector> connector;
};

bool allows_missing_columns(const project::Node& source);

}  // namespace hw::analysis
