#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/ordering.hpp"

namespace hw::run {

/// Which node may start next. A node waits for its inputs, and for whatever the tests that gate it read.
class Schedule {
 public:
  explicit Schedule(const analysis::Analysis& analysis);

  /// The ready node that comes first in the analysis's order. Each is given once.
  std::optional<project::NodeId> take();
  /// The first few that `take` would give now.
  [[nodiscard]] std::vector<project::NodeId> ready(std::size_t most) const;
  /// Lets those that wait for a node start, whether it succeeded or not.
  void finish(project::NodeId id);

 private:
  std::vector<project::NodeId> order_;
  std::vector<std::size_t> position_;
  analysis::Edges waiters_;
  std::vector<std::size_t> missing_;
  std::set<std::size_t> ready_;  ///< positions
};

}  // namespace hw::run
