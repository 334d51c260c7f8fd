#include "run/languages/typescript/types.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

Exit write_types(const Invocation& invocation) {
  constexpr const char* kFile = "headwater.d.ts";
  const project::Project project = open_project(invocation);
  const analysis::Analysis analysis = analyse_project(project, invocation);
  if (has_errors(analysis.diagnostics)) {
    report::print_diagnostics(analysis.diagnostics);
    return Exit::Problem;
  }
  const std::string text = run::typescript_declarations(project, analysis);
  const fs::path file = project.root / kFile;
  if (fs::exists(file) && read_file(file) == text) {
    report::print(fmt::format("{} is up to date.\n", kFile));
  } else if (invocation.has("--check")) {
    report::print(fmt::format("{} is out of date: run `headwater types`.\n", kFile));
    return Exit::Problem;
  } else {
    write_file(file, text);
    report::print(fmt::format("Wrote {}.\n", kFile));
  }
  return Exit::Success;
}

}  // namespace

Command types_command() {
  return {"types",
          "Write headwater.d.ts, the types of the TypeScript models' inputs and rows",
          {flag("--check", "Write nothing, and fail if the file is out of date"), offline_option(), var_option()},
          write_types};
}

}  // namespace hw::cli
