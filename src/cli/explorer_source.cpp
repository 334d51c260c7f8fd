#include "cli/explorer_source.hpp"

#include <memory>
#include <utility>

#include "cli/workspace.hpp"

namespace hw::cli {

serve::CompiledPtr compile_for_explorer(const Invocation& invocation, analysis::Analyser& analyser) {
  if (const auto manifest = invocation.value("--dbt")) {
    return std::make_shared<const serve::Compiled>(dbt::manifest_lineage(*manifest));
  }
  project::Project project = open_project(invocation);
  analysis::Analysis analysis = analyse_project(project, invocation, analyser);
  return std::make_shared<const serve::Compiled>(std::move(project), std::move(analysis));
}

}  // namespace hw::cli
