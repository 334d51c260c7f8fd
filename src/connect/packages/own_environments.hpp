#pragma once

#include <filesystem>

#include "connect/process/session.hpp"
#include "connect/registry.hpp"

/// A connector may mark an option as `environment`. Its value is then requirements, such as a Singer tap, which
/// `install` locks and puts in an environment of their own.
namespace hw::connect {

/// The lists of requirements that the connections of every target name. `connectors` are as in the receipt.
Message wanted_environments(const project::Project& project, const Message& connectors);

/// `type`, but opened with an environment's folder in place of each such option. `installed` is the receipt's list of
/// `{requirements, folder}`, with folders inside `root`. Opening throws `missing` where there is none.
ConnectorType with_environments(ConnectorType type, const Message& spec, const Message& installed,
                                const std::filesystem::path& root, const Code& missing);

}  // namespace hw::connect
