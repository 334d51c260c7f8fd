#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/context.hpp"

namespace hw::run {

/// What a run would do with one node.
struct PlannedNode {
  RelationName name;
  std::vector<std::string> reasons;  ///< why it would be built; empty where it is up to date
  std::vector<std::string> windows;  ///< the labels of those that would be built
  std::optional<std::string> sql;    ///< of a stale SQL model, with the casts that its write adds
  std::optional<Instant> written_at;
  std::optional<Duration> freshness;
  std::optional<std::string> freshness_column;
  std::optional<Instant> fresh_at;  ///< that column's newest value, or else when it was last found current
  bool is_overdue = false;
  /// Why it may not hold what its query gives, though a run would not repair that.
  std::vector<std::string> doubts;
  std::optional<Maintenance> maintenance;
};

/// The replication slot of a connection's `load: changes`.
struct SlotState {
  std::string connection;
  std::string name;
  std::string state;  ///< "ready", "absent", "lost", or "unknown" with an `error`
  std::optional<std::int64_t> lag_bytes;
  std::optional<std::int64_t> retained_bytes;
  std::optional<std::string> error;
};

struct Plan {
  std::vector<PlannedNode> nodes;  ///< the selected ones, in the order of a run
  Diagnostics warnings;
  /// Stored tables that no node builds any more.
  std::vector<RelationName> orphans;
  bool has_errors = false;  ///< that would stop the run
  std::vector<SlotState> slots;
};

/// Goes through a run without writing. A stale table that keeps its rows is taken to gain some.
Plan plan_run(Context& context, duck::Connection& connection);

std::vector<RelationName> orphaned_tables(const project::Project& project, const lake::LakeState& state);

}  // namespace hw::run
