#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace hw::cli {

/// With this variable set, the program's arguments are a command line to complete, and not one to run.
inline constexpr const char* kCompleteVariable = "HEADWATER_COMPLETE";

/// Prints what the last of `words` may become: a line for each, with any help after a tab. `Exit::Problem` tells the
/// shell to complete a path instead.
Exit complete(const std::vector<std::string>& words);

}  // namespace hw::cli
