#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "lake/history.hpp"
#include "run/follow/maintenance.hpp"

namespace hw::run {

enum class Status { Built, Skipped, Failed, Blocked };

std::string_view to_string(Status status);

/// The reason of each node that an atomic run took back, or never reached.
inline constexpr const char* kAtomicFailure = "the run is atomic, and another node failed";

struct SinkResult {
  std::string connection;
  std::string entity;
  std::string status;  ///< "delivered", "failed" or "withheld"
  std::int64_t rows = 0;
};

struct NodeResult {
  RelationName name;
  Status status = Status::Blocked;
  /// Why it was built or blocked.
  std::vector<std::string> reasons;
  /// Its table is as the run meant it to be, even if a delivery or a late test then failed.
  bool is_written = false;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> windows;  ///< of a partitioned table: how many were built
  std::optional<lake::SnapshotId> snapshot;
  double seconds = 0;
  std::vector<lake::TestResult> tests;
  std::vector<SinkResult> sinks;
  Diagnostics diagnostics;
  std::optional<Maintenance> maintenance;  ///< of an incremental table that was built

  /// The errors' messages.
  [[nodiscard]] std::optional<std::string> error() const;
};

/// Where a run started from, which its retry needs.
struct Checkpoint {
  std::int64_t first_sequence = 0;
  std::optional<lake::SnapshotId> deferred_snapshot;
};

struct RunReport {
  std::string run_id;
  Instant started_at;
  double seconds = 0;
  std::vector<NodeResult> nodes;  ///< the selected ones, in order of name
  Checkpoint checkpoint;
  bool is_refused = false;   ///< the project has errors, so nothing was tried
  bool has_stopped = false;  ///< an interrupt or a failure that is no node's ended it early

  [[nodiscard]] std::size_t count(Status status) const;
  [[nodiscard]] bool succeeded() const {
    return !is_refused && !has_stopped && count(Status::Failed) + count(Status::Blocked) == 0;
  }
};

}  // namespace hw::run
