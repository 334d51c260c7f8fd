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
  const project::LoadOptions options = load_options(invocation);
  if (!options.dbt_vars.empty()) spec.arguments.insert(spec.arguments.end(), {"--vars", options.dbt_vars});
  if (!options.profiles_folder.empty())
    spec.arguments.insert(spec.arguments.end(), {"--profiles-dir", options.profiles_folder});
  return spec;
}

}  // namespace hw::cli
