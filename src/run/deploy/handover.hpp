#pragma once

#include "lake/lake.hpp"
#include "run/deploy/deploy.hpp"
#include "run/deploy/wanted.hpp"

namespace hw::run::deploy {

extern const Code kJobFails;

/// What each step of a deployment works with. The lake's lock is held.
struct Site {
  const project::Project& project;
  const Request& request;
  const Caller& caller;
  Fleet& fleet;
  lake::Lake& lake;
  Diagnostics& diagnostics;
};

/// Makes a model's job the one job that writes its sink. Throws a Failure, and `outcome` then says how far it came.
void hand_over(const Site& site, const Wanted& wanted, Outcome& outcome);

/// Ends a live job, and records where the next may go on. Where it cannot make a savepoint, it is cancelled, unless
/// `needs_savepoint` and it is running well: then this throws a Failure, and it goes on.
std::optional<std::string> end_job(const Site& site, const Job& job, bool needs_savepoint);

}  // namespace hw::run::deploy
