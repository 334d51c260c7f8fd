#pragma once

#include "analysis/analysis.hpp"

/// A view stores no rows, so its logic is part of each table that reads it. Only the part that the table depends on
/// counts: how the view chooses rows, and the columns that reach the table.
namespace hw::analysis {

/// Sets `view_logic` and `changed_view` of a node that has its binding, once its inputs are settled.
void follow_view_logic(const project::Project& project, const AnalysisOptions& options, NodeId id, Analysis& analysis);

/// A write keeps `view_logic` among its versions, apart from its fingerprint, which writes from before views counted
/// must still equal. A table that keeps its rows has no version for each column.
void record_view_logic(const std::map<std::string, std::string>& view_logic, lake::Versions& versions);

/// What `record_view_logic` left there.
std::map<std::string, std::string> recorded_view_logic(const lake::Versions& versions);

}  // namespace hw::analysis
