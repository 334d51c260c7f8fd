#pragma once

#include <vector>

#include "lake/history.hpp"
#include "live/compiled.hpp"
#include "report/output.hpp"

namespace hw::serve {

report::Json partitions_json(const live::Compiled& compiled, const project::Node& node, lake::Lake* lake,
                             const lake::LakeState& state);

/// The first rows of a table at a snapshot. It has a connection of its own, so that no other request waits for it.
struct Preview {
  Preview(lake::Lake& lake, const RelationName& name, lake::SnapshotId at);

  /// As text. Gives up on a view that takes long.
  report::Json read();

  RelationName table;
  lake::SnapshotId snapshot;
  duck::Connection connection;
  duck::Sql query;
};

}  // namespace hw::serve
