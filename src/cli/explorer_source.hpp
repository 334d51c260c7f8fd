#pragma once

#include "analysis/analyser.hpp"
#include "base/process.hpp"
#include "cli/command.hpp"
#include "live/compiled.hpp"

namespace hw::cli {

/// The project, or the manifest that `--dbt` names, for `serve` and `docs`.
live::CompiledPtr compile_for_explorer(const Invocation& invocation, analysis::Analyser& analyser);

/// Set for the child process of `serve` that binds drafts.
inline constexpr const char* kDraftWorker = "HEADWATER_DRAFT_WORKER";
inline constexpr Duration kDraftTime{10};

/// A command with this one's target and variables, in the folder that the server has entered, and with `variable` set.
ProcessSpec worker_process(const Invocation& invocation, const std::string& command, const char* variable);

}  // namespace hw::cli
