#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "connect/connector.hpp"
#include "project/project.hpp"

namespace hw::connect {

struct ConnectorType {
  ConnectorInfo info;
  std::function<std::unique_ptr<Connector>(const Options& connection_options)> open;
};

/// `files`.
ConnectorType files_connector();
/// `postgres`, `mysql`, `sqlite` and `duckdb`.
std::vector<ConnectorType> database_connectors();
/// Those of the project's installed packages.
std::vector<ConnectorType> package_connectors(const project::Project& project);

/// Each of these throws a Failure, at the connection's place in headwater.yml or else at `used_at`.
const project::ConnectionSpec& find_connection(const project::Project& project, const std::string& name,
                                               const Span& used_at);
/// Also checks the options' names, but reads no environment variable.
ConnectorType connector_type(const project::Project& project, const project::ConnectionSpec& connection);
std::unique_ptr<Connector> open_connection(const project::Project& project, const project::ConnectionSpec& connection);

/// Throws a Failure for an unknown option, or at `owner` for a missing one. Reads no environment variable.
/// `other_keys` are valid in the same place, and only suggested.
void check_option_names(const project::ConfigValue& written, const std::vector<OptionSpec>& specs,
                        const Span& owner = {}, std::vector<std::string> other_keys = {});

/// Throws a Failure for an unknown, missing or mistyped option, or an unset environment variable.
/// One value stands for a list of one. Scalars inside lists and maps stay text.
Options resolve_options(const project::ConfigValue& written, const std::vector<OptionSpec>& specs,
                        const std::filesystem::path& root);

/// Lets `duck`'s database reach a `files` connection's root, and returns that root: an absolute path or a URL.
std::string open_storage(duck::Connection& duck, const project::Project& project,
                         const project::ConnectionSpec& connection);

}  // namespace hw::connect
