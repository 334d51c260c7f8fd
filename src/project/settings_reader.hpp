#pragma once

#include <string>
#include <vector>

#include "project/project.hpp"

namespace hw::project {

/// The keys that headwater.yml, and a target in it, may have.
extern const std::vector<std::string> kProjectKeys;
extern const std::vector<std::string> kTargetKeys;

/// Everything in headwater.yml but `defaults`, `sources` and `seeds`. Every target is checked, and one is applied.
Settings read_settings(const ConfigValue& file, const LoadOptions& options, Diagnostics& diagnostics);

/// Nothing for `duckdb`. Throws a Failure for a name that `engines:` lacks.
std::optional<Located<std::string>> find_engine(const Settings& settings, const Located<std::string>& name);

}  // namespace hw::project
