#include "run/execute/schedule.hpp"

#include <algorithm>

namespace hw::run {

Schedule::Schedule(const analysis::Analysis& analysis)
    : order_(analysis.order), position_(order_.size()), waiters_(order_.size()), missing_(order_.size()) {
  for (std::size_t i = 0; i < order_.size(); ++i) position_[order_[i]] = i;
  const auto wait = [&](project::NodeId waiter, project::NodeId other) {
    waiters_[other].push_back(waiter);
    ++missing_[waiter];
  };
  for (const auto id : order_) {
    for (const auto input : analysis.nodes[id].inputs) {
      // Only in a cycle, which is an error of nodes that this run leaves alone, does an input come later.
      if (position_[input] < position_[id]) wait(id, input);
    }
  }
  for (const auto& test : analysis.tests) {
    for (const auto other : test.reads) {
      if (test.gates && other != test.node) wait(test.node, other);
    }
  }
  // A template that reads rows needs a commit before it, and may ask what tables there are. So it goes as late as it
  // can.
  std::ranges::stable_partition(order_, [&](project::NodeId id) { return !analysis.nodes[id].awaits_rows; });
  for (std::size_t i = 0; i < order_.size(); ++i) position_[order_[i]] = i;
  for (const auto id : order_) {
    if (missing_[id] == 0) ready_.insert(position_[id]);
  }
}

std::optional<project::NodeId> Schedule::take() {
  if (ready_.empty()) return std::nullopt;
  return order_[ready_.extract(ready_.begin()).value()];
}

std::vector<project::NodeId> Schedule::ready(std::size_t most) const {
  std::vector<project::NodeId> ids;
  for (auto position = ready_.begin(); position != ready_.end() && ids.size() < most; ++position)
    ids.push_back(order_[*position]);
  return ids;
}

void Schedule::finish(project::NodeId id) {
  for (const auto waiter : waiters_[id]) {
    if (--missing_[waiter] == 0) ready_.insert(position_[waiter]);
  }
}

}  // namespace hw::run
