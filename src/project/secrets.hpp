#pragma once

#include "project/config_value.hpp"

namespace hw::project {

/// Has `redact` hide the credentials that headwater.yml takes from the environment, for every target and whether or
/// not a command opens their connection: a Python model or a connector inherits them all, and may print one. They are
/// told by their key's name or their place in a URL, since asking each connector would start its process.
void register_environment_secrets(const ConfigValue& file);

}  // namespace hw::project
