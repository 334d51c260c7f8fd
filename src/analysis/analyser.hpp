#pragma once

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// Binds every node in order. Writes nothing to the lake, and throws only when interrupted.
Analysis analyse(const project::Project& project, const AnalysisOptions& options = {});

}  // namespace hw::analysis
