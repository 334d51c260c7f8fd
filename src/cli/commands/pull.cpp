#include "run/pull.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "project/recorded_schemas.hpp"
#include "report/diagnostics.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

using project::kRecordedSchemasFile;

struct Outcome {
  Diagnostics diagnostics;
  std::vector<run::RecordedChange> changes;
  bool differs = false;
  bool written = false;
};

Outcome pull_into(const project::Project& project, bool may_write) {
  Outcome outcome{project.diagnostics};
  // The file is about to be replaced, so a merge conflict in it is no obstacle.
  const auto in_old_file = [](const Diagnostic& d) { return d.span.file && d.span.file->path == kRecordedSchemasFile; };
  const bool was_broken = std::erase_if(outcome.diagnostics, in_old_file) > 0;
  if (has_errors(outcome.diagnostics)) return outcome;

  std::optional<lake::LakeState> state;
  if (const auto lake = lake::Lake::open(project)) state = lake::read_state(*lake);
  const auto schemas = run::pull_schemas(project, state ? &*state : nullptr, outcome.diagnostics);
  sort_diagnostics(outcome.diagnostics);
  if (has_errors(outcome.diagnostics)) return outcome;

  outcome.changes = run::recorded_changes(project.recorded, schemas);
  outcome.differs = was_broken || !outcome.changes.empty() || project.recorded.target != schemas.target;
  outcome.written = outcome.differs && may_write;
  if (outcome.written) write_file(project.root / kRecordedSchemasFile, project::to_yaml(schemas));
  return outcome;
}

void print_json(const Outcome& outcome) {
  auto json = report::document();
  json["written"] = outcome.written;
  json["changes"] = report::Json::array();
  for (const auto& [kind, name, change, detail] : outcome.changes) {
    json["changes"].push_back({{"kind", kind}, {"name", name}, {"change", change}, {"detail", detail}});
  }
  json["diagnostics"] = report::diagnostics_json(outcome.diagnostics);
  report::print_json(json);
}

void print_text(const Outcome& outcome) {
  report::print_diagnostics(outcome.diagnostics);
  if (has_errors(outcome.diagnostics)) {
    report::print_error(fmt::format("{} was left as it is.\n", kRecordedSchemasFile));
    return;
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& [kind, name, change, detail] : outcome.changes) rows.push_back({change, kind, name, detail});
  std::string_view verdict = outcome.differs ? "is out of date" : "is up to date";
  if (outcome.written) verdict = "was written";
  report::print(fmt::format("{}{} {}.\n", text_table({}, rows), kRecordedSchemasFile, verdict));
}

Exit pull(const Invocation& invocation) {
  const Outcome outcome = pull_into(open_project(invocation), !invocation.has("--check"));
  if (invocation.has("--json")) {
    print_json(outcome);
  } else {
    print_text(outcome);
  }
  return has_errors(outcome.diagnostics) || outcome.differs != outcome.written ? Exit::Problem : Exit::Success;
}

}  // namespace

Command pull_command() {
  return {"pull",
          "Record outside schemas in schemas.yml, for checks without credentials",
          {flag("--check", "Write nothing, and fail if schemas.yml is out of date"), json_option()},
          pull};
}

}  // namespace hw::cli
