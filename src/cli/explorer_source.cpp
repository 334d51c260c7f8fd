#include "cli/explorer_source.hpp"

#include <memory>
#include <utility>

#include "base/install.hpp"
#include "cli/workspace.hpp"
#include "live/check.hpp"

namespace hw::cli {

live::CompiledPtr compile_for_explorer(const Invocation& invocation, analysis::Analyser& analyser) {
  if (const auto manifest = invocation.value("--dbt")) {
    return std::make_shared<const live::Compiled>(dbt::manifest_lineage(*manifest));
  }
  project::Project project = open_project(invocation);
  analysis::Analysis analysis = analyse_project(project, invocation, analyser);
  append(analysis.diagnostics, live::further_diagnostics(project, analysis));
  sort_diagnostics(analysis.diagnostics);
  return std::make_shared<const live::Compiled>(std::move(project), std::move(analysis));
}

ProcessSpec worker_process(const Invocation& invocation, const std::string& command, const char* variable) {
  ProcessSpec spec{.arguments = {program_path().string(), command}, .environment = {{variable, "1"}}};
  for (const char* name : {"--target", "--var"}) {
    for (const std::string& value : invocation.values(name)) spec.arguments.insert(spec.arguments.end(), {name, value});
  }
  return spec;
}

}  // namespace hw::cli
