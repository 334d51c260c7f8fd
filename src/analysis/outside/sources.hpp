#pragma once

#include <optional>

#include "analysis/analysis.hpp"
#include "base/files.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// The columns that reading a source gives, as `options.outside` allows them to be found, after checking its
/// connection and options. Nothing where they stay unknown: then `diagnostics` has an error, or a note that it
/// was skipped. `shared` holds `ReadRequest::shared`, which is made when a connector first needs it.
std::optional<Columns> describe_source(duck::Connection& duck, const project::Project& project, NodeId source,
                                       const AnalysisOptions& options, Diagnostics& diagnostics,
                                       std::optional<TemporaryDirectory>* shared = nullptr);

/// After every node is bound: adds to the diagnostics of a source that drifted the models that it breaks.
void explain_drift(const project::Project& project, const AnalysisOptions& options, Analysis& analysis);

/// Adds a note to each error that may only come from an old schemas.yml.
void blame_recorded_schemas(const project::Project& project, const AnalysisOptions& options, Analysis& analysis);

/// Whether a source has errors that lie in what it reads, and not in how the project declares it.
bool fails_outside(const project::Project& project, const Analysis& analysis, NodeId id);

}  // namespace hw::analysis
