#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/windows.hpp"
#include "run/staleness.hpp"

namespace hw::run {

struct WindowState {
  enum class Kind { Built, Missing, Failed, Stale };

  lake::NamedWindow named;
  Kind kind = Kind::Missing;
  /// The error of a Failed one, or why one is Stale.
  std::string detail;
  /// Of a Built one: the unpartitioned inputs that have changed since.
  std::vector<std::string> changed_inputs;
  std::int64_t sequence = 0;  ///< of the write that built it
};

std::string_view to_string(WindowState::Kind kind);

/// Every window of a partitioned node up to the current one. Without an assessment, none is stale for being recent.
std::vector<WindowState> window_states(const Context& context, NodeId id, const Assessment* assessment,
                                       duck::Connection& connection);

struct WindowPlan {
  std::vector<lake::NamedWindow> windows;
  std::vector<std::string> reasons;  ///< empty where there is nothing to do
};

/// What a run builds: the windows from `--from` to `--to`, or else all that are not Built.
WindowPlan plan_windows(const Context& context, NodeId id, const Assessment& assessment, duck::Connection& connection);

/// Throws a UsageError where no selected table has a window from `--from` to `--to`.
void check_backfill_has_windows(const Context& context, duck::Connection& connection);

/// Throws a UsageError where `--from` or `--to` is no time, or they are in the wrong order.
void check_backfill_range(const RunOptions& options, duck::Connection& connection);

}  // namespace hw::run
