#pragma once

#include <optional>

#include "analysis/bind/scripts.hpp"
#include "engines/flink/translate.hpp"

namespace hw::analysis {

/// Reports a continuous model that cannot be a job, and any other node that needs its rows or its engine.
void check_continuous(const project::Project& project, NodeId id, ScriptAnalyser& scripts, Analysis& analysis);

struct ContinuousModel {
  engines::flink::Model model;
  engines::flink::Query query;
};

/// For a continuous model that has no errors. Nothing where its inputs have kept it from being bound.
std::optional<ContinuousModel> translate_continuous(const project::Project& project, const Analysis& analysis,
                                                    NodeId id);

}  // namespace hw::analysis
