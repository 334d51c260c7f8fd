#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "lake/state.hpp"
#include "run/context.hpp"

namespace hw::run {

/// Describes every source and sink over its connection, and takes the tables that keep their rows from `lake`.
/// Without a lake, those that are recorded stay. The result is incomplete if `diagnostics` gains an error.
project::RecordedSchemas pull_schemas(const project::Project& project, const lake::LakeState* lake,
                                      Diagnostics& diagnostics);

struct RecordedChange {
  std::string kind;  ///< "source", "sink" or "table"
  std::string name;
  std::string change;  ///< "added", "removed" or "changed"
  std::string detail;  ///< how it changed
};

std::vector<RecordedChange> recorded_changes(const project::RecordedSchemas& before,
                                             const project::RecordedSchemas& after);

/// Warnings for the end of a run, from its analysis and the lake as it left it. None without a schemas.yml.
/// It opens no connection. Tables count only on the target that the file was pulled from.
Diagnostics outdated_schemas(const Context& context);

}  // namespace hw::run
