#pragma once

#include "analysis/analyser.hpp"
#include "cli/command.hpp"
#include "serve/compiled.hpp"

namespace hw::cli {

/// The project, or the manifest that `--dbt` names, for `serve` and `docs`.
serve::CompiledPtr compile_for_explorer(const Invocation& invocation, analysis::Analyser& analyser);

}  // namespace hw::cli
