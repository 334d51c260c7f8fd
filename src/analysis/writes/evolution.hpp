#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// The table that a node's next write starts from: its own, or else the one that it is `@renamed_from`.
const lake::StoredTable* stored_table(const lake::LakeState& state, const project::Node& node);

/// Whether a node's stored rows may be the only copy there is: scd2's history, or what a source has accumulated.
bool holds_only_copy(const project::Node& node, const lake::StoredTable& stored);

/// Whether `@on_schema_change sync` will drop a column in the node's next write.
bool drops_stored_column(const NodeAnalysis& analysed);

/// Where a table keeps its rows, applies `@on_schema_change` and `@on_logic_change` and notices a change of strategy.
/// It sets `continues`, and changes `table_columns` and `assignments` to those of the table after the write.
void fit_stored_table(const project::Project& project, NodeId id, const AnalysisOptions& options,
                      NodeAnalysis& analysed);

}  // namespace hw::analysis
