#pragma once

#include <exception>

#include "cli/command.hpp"

namespace hw::cli {

/// Shows what stopped a command, on stdout too under `--json`, and gives the exit status for it.
Exit report_failure(const std::exception& failure, const Invocation& invocation);

}  // namespace hw::cli
