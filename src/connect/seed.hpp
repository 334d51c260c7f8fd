#pragma once

#include "connect/connector.hpp"
#include "project/project.hpp"

namespace hw::connect {

/// Works out a seed's dialect and types from the whole file. Declared columns take their declared type.
/// Throws a Failure, at the line in the file, where it is malformed or a value is ambiguous or does not fit.
Scan scan_seed(duck::Connection& duck, const project::Project& project, const project::Node& seed);

/// `Scan::columns` alone, after the same checks. Adds the warnings and notes that the file calls for.
Columns describe_seed(const project::Project& project, const project::Node& seed, Diagnostics& diagnostics);

/// Covers the file's bytes and every option that affects how they are read.
Hash seed_version(const project::Project& project, const project::Node& seed);

}  // namespace hw::connect
