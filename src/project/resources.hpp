#pragma once

#include "base/diagnostic.hpp"
#include "project/settings.hpp"

namespace hw::project {

/// Lays a `resources:` map over `resources`, key by key.
void read_resources(const ConfigValue& map, Resources& resources, Diagnostics& diagnostics);

}  // namespace hw::project
