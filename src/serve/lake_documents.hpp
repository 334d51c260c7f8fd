#pragma once

#include <vector>

#include "lake/history.hpp"
#include "report/output.hpp"
#include "serve/compiled.hpp"

namespace hw::serve {

constexpr int kRunsListed = 50;

report::Json partitions_json(const Compiled& compiled, const project::Node& node, lake::Lake* lake,
                             const lake::LakeState& state);

report::Json runs_json(const std::vector<lake::ResultRecord>& results);

/// The first rows of a table at a snapshot, as text. Gives up on a view that takes long.
report::Json preview_json(lake::Lake& lake, const RelationName& name, lake::SnapshotId snapshot);

}  // namespace hw::serve
