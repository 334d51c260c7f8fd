#pragma once

#include "analysis/bind/scripts.hpp"

namespace hw::engines {
struct Unsupported;
}

namespace hw::analysis {

/// Reports a model that its engine cannot run with DuckDB's meaning.
void check_engine_model(const project::Project& project, NodeId id, ScriptAnalyser& scripts, Analysis& analysis);

/// Where a construct is in `query`, or else the model's `@engine`.
Span place_of(const project::Node& node, const engines::Unsupported& problem, const MappedSql* query);

/// The error for a construct in `query`, which is the model's last statement where that is known.
Diagnostic cannot_run(const project::Node& node, const engines::Unsupported& problem, const MappedSql* query);

/// The time zone that a model's SQL runs in.
const std::string& timezone_of(const project::Project& project, const project::Node& node);

}  // namespace hw::analysis
