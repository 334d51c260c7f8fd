#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/outside/open_source.hpp"
#include "connect/change_log/server.hpp"
#include "lake/log_positions.hpp"
#include "run/context.hpp"

/// `load: changes`. The sources on one connection share a slot, and are read and committed together.
namespace hw::run {

/// The sources that follow each connection's log.
std::map<std::string, std::vector<NodeId>> log_sources(const project::Project& project);

/// What a job needs to know of one of them, copied from the writer's state.
struct LogSource {
  NodeId node = 0;
  /// The table that changes can be applied to, and its mark. Nothing where it is copied whatever the server says.
  std::optional<lake::StoredTable> stored;
  connect::change_log::Mark mark;
  bool is_refreshed = false;
  /// Of the project, for `Mark::facts`.
  std::set<std::string> facts;
  /// Those rows of the temporary table `kFreshRows` that it may hold.
  duck::Sql admitted;
  bool is_restricted = false;
};

inline constexpr duck::Identifier kFreshRows{"(fresh)"};

struct LogTask {
  std::string connection;
  std::vector<LogSource> sources;
};

/// Each of the connection's sources must be sound.
LogTask plan_log_task(const Context& context, const std::string& connection, const lake::LogPositions& positions);

/// The source's table as the server has it now, with all of its facts but how it is published.
connect::change_log::LoggedTable inspect_source(connect::change_log::Server& server, const LogSource& source,
                                                const analysis::OpenSource& open);

}  // namespace hw::run
