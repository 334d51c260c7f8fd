#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/state.hpp"

namespace hw::run {

struct RunOptions {
  /// Each is by NodeId.
  std::vector<bool> selected;
  std::vector<bool> full_refresh;
  /// Built by the run that this one retries: only their deliveries are left.
  std::vector<bool> deliver_only;

  bool force = false;
  bool atomic = false;
  /// The first and last window of a backfill, in each model's own time zone.
  std::optional<std::string> from;
  std::optional<std::string> to;
  /// Of a backfill that is retried: windows that were built after this sequence number are done.
  std::optional<std::int64_t> built_after;
};

}  // namespace hw::run
