#include "lake/upkeep/vacuum.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"
#include "run/decide/plan.hpp"
#include "run/upkeep.hpp"

namespace hw::cli {
namespace {

void print_text(const lake::Vacuumed& done, const lake::VacuumOptions& options,
                const std::vector<std::string>& orphans) {
  const bool dry = options.dry_run;
  std::string text = fmt::format("{} {} older than {}\n", dry ? "Would expire" : "Expired",
                                 count_of(std::ssize(done.expired), "snapshot"), format_duration(options.older_than));
  if (!done.kept_for_sinks.empty())
    text += fmt::format("Kept {} that a sink still needs\n", count_of(std::ssize(done.kept_for_sinks), "snapshot"));
  text += dry ? fmt::format("Would remove {} and the files that only those snapshots need, and compact small files\n",
                            count_of(done.orphan_files, "orphan file"))
              : fmt::format("Removed {} and {}, and compacted {}\n", count_of(done.deleted_files, "unneeded file"),
                            count_of(done.orphan_files, "orphan file"), count_of(done.compacted_files, "file"));
  if (done.waiting_files > 0) {
    text += fmt::format("Left {} for the readers that may have them open; a later run or vacuum removes them\n",
                        count_of(done.waiting_files, "replaced file"));
  }
  if (!options.drop.empty()) {
    text += fmt::format("{} {}\n", dry ? "Would drop" : "Dropped", quoted_list(orphans));
  } else if (!orphans.empty()) {
    text += fmt::format("No model builds {}; --drop-orphans drops such tables\n", quoted_list(orphans));
  }
  report::print_diagnostics(done.warnings);
  report::print(text);
}

Exit vacuum(const Invocation& invocation) {
  const auto older_than = duration_value(invocation, "--older-than");
  const project::Project project = open_project(invocation);
  lake::VacuumOptions options = run::upkeep_of(project);
  options.older_than = older_than.value_or(options.older_than);
  options.dry_run = invocation.has("--dry-run");
  // A file that failed to load would make its table look like an orphan.
  if (const auto problem = std::ranges::find(project.diagnostics, Severity::Error, &Diagnostic::severity);
      problem != project.diagnostics.end()) {
    throw Failure(*problem);
  }
  open_lake(project);
  const auto lake = open_lake_to_write(project, invocation);
  lake::Journal journal(lake.get(), lake::read_state(*lake), lake::new_run_id());
  const auto orphans = run::orphaned_tables(project, journal.state());
  std::vector<std::string> names;
  for (const auto& orphan : orphans) names.push_back(orphan.str());
  if (invocation.has("--drop-orphans")) options.drop = orphans;
  if (const project::Target& target = project.settings.target; target.is_protected && !options.dry_run) {
    confirm(invocation, fmt::format("{}expire snapshots on the protected target `{}`",
                                    options.drop.empty() ? "" : "drop " + quoted_list(names) + ", and ", target.name));
  }
  const lake::Vacuumed done = lake::vacuum(*lake, journal, options);
  if (!invocation.has("--json")) {
    print_text(done, options, names);
    return Exit::Success;
  }
  auto json = report::document();
  json.update({{"dry_run", options.dry_run},
               {"expired_snapshots", done.expired},
               {"kept_for_sinks", done.kept_for_sinks},
               {"deleted_files", done.deleted_files},
               {"orphan_files", done.orphan_files},
               {"waiting_files", done.waiting_files},
               {"unproven_files", done.unproven_files},
               {"compacted_files", done.compacted_files},
               {"orphan_tables", names},
               {"dropped_tables", options.drop.empty() ? std::vector<std::string>() : names},
               {"diagnostics", report::diagnostics_json(done.warnings)}});
  report::print_json(json);
  return Exit::Success;
}

}  // namespace

Command vacuum_command() {
  return {
      "vacuum",
      "Expire old snapshots, compact files and remove orphans",
      {option("--older-than", "DURATION",
              "Expire snapshots and remove orphan files older than this; by default `upkeep: {keep_snapshots}`, or 7d"),
       flag("--drop-orphans", "Also drop the tables that no model builds any more"),
       flag("--dry-run", "Show what would go, and change nothing"), wait_option(), yes_option(), json_option()},
      vacuum};
}

}  // namespace hw::cli
