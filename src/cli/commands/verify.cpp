#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "lake/files/check.hpp"
#include "report/diagnostics.hpp"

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

Exit verify(const Invocation& invocation) {
  if (!invocation.has("--files")) throw UsageError("say what to verify", "add --files");
  return verify_files(invocation);
}

}  // namespace

Command verify_command() {
  return {"verify",
          "Check what the lake stores",
          {flag("--files", "Check that every file that the catalog lists is there and whole"), json_option()},
          verify};
}

}  // namespace hw::cli
