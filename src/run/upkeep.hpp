#pragma once

#include "lake/upkeep/vacuum.hpp"

namespace hw::run {

/// What the project's own settings and sinks say to `vacuum`.
lake::VacuumOptions upkeep_of(const project::Project& project);

}  // namespace hw::run
