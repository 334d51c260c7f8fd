#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "project/project.hpp"

namespace hw::watch {

struct Options {
  std::filesystem::path root;  ///< which must be the current folder
  project::LoadOptions load;
  std::string host;
  std::optional<int> port;  ///< for health and metrics
  bool streams_json = false;
};

/// Runs the project's schedules until it is interrupted. Gives the errors that kept it from starting, if any did.
Diagnostics watch_project(const Options& options);

}  // namespace hw::watch
