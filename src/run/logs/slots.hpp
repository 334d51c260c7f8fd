#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/context.hpp"
#include "run/decide/plan.hpp"
#include "run/logs/read.hpp"

namespace hw::run {

/// Once a batch's rows are committed: records how far its tables hold, and only then lets the server forget that log.
/// A failure harms nothing, and is given as a warning.
Diagnostics release_log(const Context& context, lake::Lake& lake, const std::string& connection, const LogBatch& batch);

/// The selected sources for which the log has nothing, and whose slot keeps little of it. It asks their servers, and
/// leaves out those that do not answer.
std::set<NodeId> quiet_sources(const Context& context, const lake::Lake& lake);

/// The slots of the connections that have such sources, or that had them.
std::vector<SlotState> slot_states(const project::Project& project, const lake::Lake& lake);

/// A warning for each slot that no source reads any more. It asks no server.
Diagnostics abandoned_slots(const project::Project& project, const lake::Lake& lake);

/// Drops a connection's slot and publication. Needs the lake's lock.
void drop_slot(const project::Project& project, lake::Lake& lake, const std::string& connection);

}  // namespace hw::run
