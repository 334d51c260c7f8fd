#pragma once

#include <string>
#include <string_view>

namespace hw::report {

/// The `--target` of this process's command line. Call it before any thread starts.
void advise_for_target(std::string_view target);

/// A help or a note, with that target on each command in it that works on a lake. Without it, the command that repairs
/// one lake would be run on another.
std::string with_target(std::string advice);

}  // namespace hw::report
