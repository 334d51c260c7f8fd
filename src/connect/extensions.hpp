#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "project/settings.hpp"

namespace hw::connect {

/// For `DatabaseOptions::extensions`: those that the project's connections are likely to need, of the ones that a
/// lake's catalog may use and that are therefore trusted.
inline std::vector<std::string> likely_extensions(const project::Settings& settings) {
  std::vector<std::string> names;
  for (const std::string connector : {"postgres", "sqlite"}) {
    const auto is_it = [&](const auto& entry) { return entry.second.connector.value == connector; };
    if (std::ranges::any_of(settings.connections, is_it)) names.push_back(connector + "_scanner");
  }
  return names;
}

}  // namespace hw::connect
