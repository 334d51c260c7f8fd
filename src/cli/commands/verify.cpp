#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "lake/files/check.hpp"
#include "report/diagnostics.hpp"
#include "report/verification.hpp"

namespace hw::cli {
namespace {

Exit verify_files(const Invocation& invocation) {
  const project::Project project = open_settings(invocation);
  const lake::FileCheck check = lake::check_files(*open_lake(project, {.catalog_only = true}));
  if (invocation.has("--json")) {
    auto json = report::document();
    json.update({{"files", check.files}, {"bytes", check.bytes}, {"damaged", report::Json::array()}});
    for (const auto& [file, is_missing, problem] : check.damaged) {
      json["damaged"].push_back({{"table", file.table.str()},
                                 {"file", file.location},
                                 {"missing", is_missing},
                                 {"problem", problem},
                                 {"in_latest_snapshot", file.is_current}});
    }
    json["diagnostics"] = report::diagnostics_json(check.diagnostics);
    report::print_json(json);
  } else {
    report::print_diagnostics(check.diagnostics);
    report::print(fmt::format("Checked {}: {}\n", count_of(check.files, "file"),
                              check.damaged.empty() ? "all are there and whole"
                                                    : fmt::format("{} missing or damaged", check.damaged.size())));
  }
  return check.damaged.empty() ? Exit::Success : Exit::Problem;
}

Exit verify_rows(const Invocation& invocation) {
  const project::Project project = open_project(invocation);
  const run::Verification verification = run::verify_tables(project, selectors_of(invocation));
  if (invocation.has("--json")) {
    report::print_json(report::verification_json(verification));
  } else {
    report::print_diagnostics(verification.diagnostics);
    report::print(report::verification_text(verification, project.settings.target.name));
  }
  const bool differs =
      std::ranges::any_of(verification.tables, [](const run::Verified& table) { return table.agrees == false; });
  return differs || has_errors(verification.diagnostics) ? Exit::Problem : Exit::Success;
}

Exit verify(const Invocation& invocation) {
  if (!invocation.has("--files")) return verify_rows(invocation);
  if (invocation.has("SELECTOR") || invocation.has("--exclude"))
    throw UsageError("--files checks the whole lake, and takes no selector");
  return verify_files(invocation);
}

}  // namespace

Command verify_command() {
  return {"verify",
          "Compute tables afresh from their stored inputs, and compare",
          {selector_option(), exclude_option(),
           flag("--files", "Check instead that every file that the catalog lists is there and whole"), var_option(),
           json_option()},
          verify};
}

}  // namespace hw::cli
