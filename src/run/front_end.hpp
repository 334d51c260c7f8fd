#pragma once

#include "run/context.hpp"

namespace hw::run {

/// Each node's and each test's result, as a front end takes them.
std::vector<project::Outcome> outcomes_of(const RunReport& report);

/// Run the statements that the project's front end has for the start and the end of a run, and commit them.
void run_opening_hooks(Context& context, lake::Lake& lake);
void run_closing_hooks(Context& context, lake::Lake& lake, const RunReport& report);

}  // namespace hw::run
