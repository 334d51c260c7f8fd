#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// The table that a node's next write starts from: its own, or else the one that it is `@renamed_from`.
const lake::StoredTable* stored_table(const lake::LakeState& state, const project::Node& node);

/// Whether a node's stored rows may be the only copy there is: scd2's history, or what a source has accumulated.
bool holds_only_copy(const project::Node& node, const lake::StoredTable& stored);

/// Whether `@on_schema_change sync` will drop a column in the node's next write.
bool drops_stored_column(const NodeAnalysis& analysed);

/// Whether the stored rows were written under the node's strategy, key and partitioning, but for renamed columns.
bool keeps_layout(const project::Node& node, const lake::StoredTable& stored);

/// Where a table keeps its rows, applies `@renamed_column`, `@on_schema_change` and `@on_logic_change`, and notices a
/// change of strategy. `earlier` has its ancestors, by NodeId.
/// It sets `continues`, and changes `table_columns` and `assignments` to those of the table after the write.
void fit_stored_table(const project::Project& project, NodeId id, const AnalysisOptions& options,
                      const std::vector<NodeAnalysis>& earlier, NodeAnalysis& analysed);

}  // namespace hw::analysis
