#include "live/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "watch/loaded.hpp"

namespace hw::cli {
namespace {

std::string check_summary(const project::Project& project, const analysis::Analysis& analysis) {
  std::vector<std::string> checked;
  for (const std::string_view kind : {"model", "seed", "source"}) {
    const auto count = std::ranges::count(project.nodes, kind, &project::Node::kind);
    if (count > 0 || kind == "model") checked.push_back(count_of(count, kind));
  }
  if (!analysis.tests.empty()) checked.push_back(count_of(std::ssize(analysis.tests), "test"));
  const auto errors = std::ranges::count(analysis.diagnostics, Severity::Error, &Diagnostic::severity);
  const auto warnings = std::ranges::count(analysis.diagnostics, Severity::Warning, &Diagnostic::severity);
  const auto blocked = std::ranges::count(analysis.nodes, analysis::NodeState::Blocked, &analysis::NodeAnalysis::state);
  return fmt::format(
      "Checked {}: {}{}{}\n", join(checked, ", "), errors == 0 ? "no errors" : count_of(errors, "error"),
      warnings == 0 ? "" : ", " + count_of(warnings, "warning"),
      blocked == 0 ? "" : fmt::format(". They keep {} downstream from being checked", count_of(blocked, "model")));
}

Exit check(const Invocation& invocation) {
  const project::Project project = open_project(invocation);
  analysis::Analysis analysis = analyse_project(project, invocation);
  Diagnostics& diagnostics = analysis.diagnostics;
  append(diagnostics, live::further_diagnostics(project, analysis));
  append(diagnostics, watch::check_schedules(project, analysis));
  sort_diagnostics(diagnostics);
  if (invocation.has("--write-manifest")) {
    if (!project.front_end) throw UsageError("--write-manifest is for dbt projects", "see `headwater lineage --json`");
    project.front_end->write_artifacts("compile", {}, "");
  }
  if (invocation.has("--json")) {
    auto json = report::document();
    json["analysed"] = analysis.analysed;
    json["diagnostics"] = report::diagnostics_json(diagnostics);
    report::print_json(json);
  } else {
    report::print_diagnostics(diagnostics);
    report::print(check_summary(project, analysis));
  }
  return has_errors(diagnostics) ? Exit::Problem : Exit::Success;
}

}  // namespace

Command check_command() {
  return {"check",
          "Report every error in names, types, contracts and sinks",
          {offline_option(), flag("--write-manifest", "In a dbt project, also write manifest.json"), var_option(),
           json_option()},
          check};
}

}  // namespace hw::cli
