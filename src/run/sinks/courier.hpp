#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "run/jobs/jobs.hpp"

namespace hw::run {

/// Sends what committed writes owe their sinks: in order for each sink, and none after one that failed.
class Courier {
 public:
  /// Told of each delivery that was tried, with the error if it failed.
  using Report = std::function<void(NodeId, const lake::Delivery&, const JobResult<std::int64_t>&)>;

  Courier(const Context& context, lake::Lake& lake, Jobs& jobs, Report report);

  /// Whether a sink lacks a write that no delivery is recorded for, as a new sink does.
  [[nodiscard]] bool is_behind(NodeId id) const;
  /// Whether one of the node's deliveries is under way or still to be tried.
  [[nodiscard]] bool is_sending(NodeId id) const;

  /// Reads what is owed again, after a commit.
  void refresh();
  /// Starts sending what is owed for a node. Call it once the node's writes are all committed.
  void release(NodeId id);

  [[nodiscard]] bool has_receipts() const { return !receipts_.empty(); }
  /// Writes the receipts of what has arrived in the open transaction. Call `forget_receipts` once it has committed.
  void write_receipts();
  void forget_receipts() { receipts_.clear(); }

 private:
  void dispatch();

  const Context& context_;
  lake::Lake& lake_;
  Jobs& jobs_;
  Report report_;
  bool has_sinks_;
  lake::Deliveries deliveries_;
  std::set<NodeId> released_;
  std::multiset<NodeId> sending_;
  std::set<std::string> closed_sinks_;  ///< busy, or failed in this run
  std::set<std::string> sent_keys_;
  std::vector<std::pair<lake::Delivery, std::int64_t>> receipts_;
};

}  // namespace hw::run
