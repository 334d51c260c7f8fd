#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/deliveries.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {

/// Records what a write owes the node's sinks. Called in its transaction, after its tests. `before` is the table's
/// last committed write, if it has one. Several writes of one table may share a commit.
void owe_deliveries(lake::Lake& lake, const project::Node& node, const lake::WriteRecord& write,
                    const lake::WriteRecord* before);

/// Whether the node has a sink that is new or behind the table's `last` write, so that `owe_deliveries` must be
/// called with that write even though the node is not stale.
bool has_new_sinks(const project::Node& node, const lake::Deliveries& deliveries, const lake::WriteRecord& last);

/// The node that now has the delivery's sink. Nothing where none has.
std::optional<project::NodeId> sink_owner(const project::Project& project, const lake::Delivery& delivery);

/// Sends one delivery, and returns its number of rows. It is a job: see JobContext.
std::int64_t deliver(const JobContext& context, const lake::Delivery& delivery);

}  // namespace hw::run
