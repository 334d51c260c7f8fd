#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// Holds a script model's inputs and its `@schema` against what can pass to and from its language.
void check_script_exchange(const project::Project& project, Analysis& analysis, NodeId id);

/// The name of the file that a script opens for an input: "raw.orders.csv".
std::string input_file_name(const project::ScriptModel& script, const project::ScriptInput& input);

}  // namespace hw::analysis
