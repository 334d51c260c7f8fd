#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/decide/window_plan.hpp"

namespace hw::run {

/// What a run does with one node, and why.
struct Decision {
  std::vector<std::string> reasons;  ///< for building it; empty where it is up to date
  /// Nothing where the node has errors, or columns that are not yet known.
  std::optional<Assessment> assessment;
  /// Of a table that is partitioned by time: all of its windows, and those to build.
  std::vector<WindowState> window_states;
  std::vector<lake::NamedWindow> windows;
  /// An input has changed since its older windows were built or checked, so a run first finds which that reaches.
  bool checks_windows = false;
  /// Of an incremental table that is built. A slice may yet turn out to be impossible, or slower.
  std::optional<Maintenance> maintenance;

  [[nodiscard]] bool builds() const { return !reasons.empty(); }
};

/// Does no I/O and changes nothing. The node's inputs must have had their turn, in fact or in a plan.
Decision decide(const Context& context, NodeId id, const Facts& facts);

}  // namespace hw::run
