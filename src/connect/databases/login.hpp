#pragma once

#include <string>
#include <vector>

#include "connect/connector.hpp"

namespace hw::connect::databases {

/// A server connection's options as text, with the parts of its `url` in place of that. An option overrides the same
/// part of the URL. Throws a Failure for a URL with none of `schemes`, or with a parameter that is not among `specs`.
Options login_of(const Options& options, const std::vector<std::string>& schemes, const std::vector<OptionSpec>& specs);

/// That of a `postgres` connection, with its defaults.
Options postgres_login(const Options& options, const std::vector<OptionSpec>& specs);

}  // namespace hw::connect::databases
