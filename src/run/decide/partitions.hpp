#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "lake/lake.hpp"

namespace hw::run {

struct Partition {
  /// A window's local start, or a dynamic partition's value, which may be NULL.
  std::optional<std::string> label;
  std::string status;  ///< "built", "missing", "failed" or "stale"
  std::string detail;  ///< the error, or why it is stale
  std::optional<lake::Window> window;
  std::optional<std::int64_t> rows;  ///< of a dynamic partition
  bool is_held = false;              ///< stale, and no plain run builds it
};

bool is_partitioned(const project::Node& node);

/// Oldest first. `lake` is null, and `state` empty, where nothing has been built.
std::vector<Partition> list_partitions(const project::Project& project, const analysis::Analysis& analysis,
                                       project::NodeId id, lake::Lake* lake, const lake::LakeState& state);

}  // namespace hw::run
