#pragma once

#include "lake/write.hpp"
#include "run/context.hpp"

namespace hw::run {

/// Runs a user's statements in the open transaction, with the project's macros. Throws a Failure where one fails, or
/// would write another node's table than `owner`'s, which may be null.
void run_hooks(const Context& context, duck::Connection& connection, const std::vector<duck::Sql>& statements,
               const project::Node* owner);

/// Runs the hooks that follow a node's write, and counts its rows again.
lake::WriteOutcome after_hooks(const Context& context, lake::Lake& lake, NodeId id, lake::WriteOutcome outcome);

}  // namespace hw::run
