#pragma once

#include <optional>

#include "analysis/analysis.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// The columns that reading a source gives, as `options.outside` allows them to be found, after checking its
/// connection and options. Nothing where they stay unknown: then `diagnostics` has an error, or a note that it
/// was skipped.
std::optional<Columns> describe_source(duck::Connection& duck, const project::Project& project, NodeId source,
                                       const AnalysisOptions& options, Diagnostics& diagnostics);

/// After every node is bound: adds to the diagnostics of a source that drifted the models that it breaks.
void explain_drift(const project::Project& project, const AnalysisOptions& options, Analysis& analysis);

}  // namespace hw::analysis
