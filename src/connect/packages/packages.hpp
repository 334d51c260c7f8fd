#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "project/project.hpp"

namespace hw::connect {

/// What `install` does with a headwater.lock that exists.
enum class Locking {
  Obey,     ///< install just what it names, and refuse it if it is stale
  Update,   ///< fit it to `packages:`, and keep the versions that still fit
  Upgrade,  ///< write it anew, with the newest versions
};

struct InstalledPackage {
  std::string name;
  std::string version;
  std::vector<std::string> connectors;
};

struct Installation {
  std::vector<InstalledPackage> packages;  ///< in order of name
  bool wrote_lock = false;
  /// The requirements of each environment that a connection has to itself.
  std::vector<std::vector<std::string>> environments;
};

/// Builds the project's environment. Where it throws, the old environment and the lock are as they were.
Installation install_packages(const project::Project& project, Locking locking);

/// The Python that runs the project's models: its environment's, or Headwater's own where it has neither packages
/// nor a lock.
/// Throws a Failure where the environment is absent or out of date.
std::filesystem::path model_interpreter(const project::Project& project);

}  // namespace hw::connect
