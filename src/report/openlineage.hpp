#pragma once

#include <string>

#include "base/time.hpp"
#include "lineage/graph_index.hpp"

namespace hw::report {

/// One line of JSON: an OpenLineage event for the job that builds `relation`, with the schema and columnLineage
/// facets. Its run id is made from its content, so it changes only when the lineage does.
std::string openlineage_event(const lineage::GraphIndex& index, const lineage::Relation& relation, Instant time);

}  // namespace hw::report
