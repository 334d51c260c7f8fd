#pragma once

#include "base/interrupt.hpp"
#include "run/decide/plan.hpp"
#include "run/request.hpp"

/// The two ways into this folder. A model's relative paths resolve against the current folder, which must be the
/// project's. Once `cancellation` is cancelled, both throw Interrupted.
namespace hw::run {

/// Checks the project against its lake, takes the lock, and builds what is stale. Once it has emitted RunStarted, it
/// emits RunFinished, whatever it throws.
RunReport run_project(const project::Project& project, const Request& request, const Caller& caller,
                      const Cancellation& cancellation);

/// What that would do. It takes no lock and writes nothing.
Plan plan_project(const project::Project& project, const Request& request, const Cancellation& cancellation);

}  // namespace hw::run
