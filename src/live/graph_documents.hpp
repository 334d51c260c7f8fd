#pragma once

#include "live/compiled.hpp"
#include "report/output.hpp"

namespace hw::live {

/// Enough to draw a relation, and to search for its columns.
report::Json node_json(const lineage::Relation& relation);

/// An entry of `lineage --json`, with its SQL and what is needed to follow the fields of structs.
report::Json detail_json(const lineage::GraphIndex& index, const lineage::Relation& relation);

/// The document of /api/project.
report::Json overview_json(const Compiled& compiled, const Diagnostics& diagnostics, bool names_folder);

}  // namespace hw::live
