#include "cli/workspace.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "analysis/analyser.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "live/check.hpp"
#include "report/diagnostics.hpp"

namespace hw::cli {
namespace {

namespace fs = std::filesystem;

const Code kNoProject{
    "HW0904", "there is no project here",
    "A project is a folder with a headwater.yml or a dbt_project.yml. Commands look in the current folder and then "
    "upward, or in the folder that `--project` names."};

const Code kNotBuilt{"HW0905", "the table has not been built",
                     "This command reads what a run has stored in the target's lake, and finds nothing by that name."};

const Code kUnconfirmed{"HW0906", "an action that destroys data was not confirmed",
                        "Headwater asks before it discards the only copy of some rows, and before anything that "
                        "destroys data on a `protected` target. In a script, `--yes` gives the answer."};

fs::path current_folder() noexcept {
  std::error_code gone;
  return fs::current_path(gone);
}

/// Commands enter the project's folder, and a relative path on the command line would then mean another.
const fs::path kStartedIn = current_folder();

fs::path find_root(const Invocation& invocation) {
  const auto given = invocation.value("--project");
  const auto root = given ? std::optional(fs::absolute(*given)) : project::find_project_root(fs::current_path());
  if (root && project::is_project(*root)) return fs::canonical(*root);
  throw Failure(
      kNoProject,
      given ? fmt::format("there is no headwater.yml in {}", *given) : "there is no headwater.yml here or above", {},
      "name the project's folder with --project, or start one with `headwater init DIR`");
}

}  // namespace

fs::path project_root(const Invocation& invocation) {
  // Remembered, because commands enter the folder and a relative `--project` would then mean another.
  static const fs::path kRoot = find_root(invocation);
  return kRoot;
}

project::LoadOptions load_options(const Invocation& invocation) {
  const char* target = std::getenv("HEADWATER_TARGET");
  const auto folder = [&](const char* name) -> std::string {
    const auto given = invocation.value(name);
    return given ? (kStartedIn / *given).lexically_normal() : "";
  };
  return {invocation.value("--target").value_or(target != nullptr ? target : ""), invocation.values("--var"),
          invocation.value("--vars").value_or(""), folder("--profiles-dir"), folder("--state")};
}

project::Project open_project(const Invocation& invocation) {
  fs::current_path(project_root(invocation));
  return project::load_project(project_root(invocation), load_options(invocation));
}

project::Project open_settings(const Invocation& invocation) {
  fs::current_path(project_root(invocation));
  project::Project project = project::load_settings(project_root(invocation), load_options(invocation));
  for (const auto& diagnostic : project.diagnostics) {
    if (diagnostic.severity == Severity::Error) throw Failure(diagnostic);
  }
  return project;
}

analysis::Analysis analyse_project(const project::Project& project, const Invocation& invocation) {
  analysis::Analyser analyser;
  return analyse_project(project, invocation, analyser);
}

analysis::Analysis analyse_project(const project::Project& project, const Invocation& invocation,
                                   analysis::Analyser& analyser) {
  analysis::AnalysisOptions options;
  const bool offline = invocation.has("--offline");
  if (offline) options.outside = analysis::Outside::Offline;
  const auto [state, lake, unseen] = live::read_stored_tables(project, offline);
  options.lake = state.get();
  if (lake) options.rows = &lake->connection();
  analysis::Analysis analysis = analyser.analyse(project, options);
  if (unseen) analysis.diagnostics.push_back(*unseen);
  return analysis;
}

void write_artifacts(const project::Project& project, const std::string& command,
                     const std::vector<project::Outcome>& outcomes) {
  try {
    if (project.front_end) project.front_end->write_artifacts(command, outcomes, "");
  } catch (const Failure& failure) {
    throw_if_interrupted();
    Diagnostic problem = failure.diagnostic;
    problem.severity = Severity::Warning;
    report::print_diagnostics({problem});
  }
}

std::unique_ptr<lake::Lake> open_lake(const project::Project& project, const lake::OpenOptions& options) {
  auto lake = lake::Lake::open(project, options);
  if (!lake)
    throw Failure(kNotBuilt, "nothing has been built in this lake yet", {}, "`headwater run` builds the project");
  return lake;
}

Option wait_option() {
  return option("--wait", "DURATION",
                "How long to wait for another run to finish, such as 0s or 10m; for ever by default");
}

Option yes_option() { return flag("--yes", "Confirm what destroys data, without asking"); }

std::optional<Duration> duration_value(const Invocation& invocation, const std::string& name) {
  const auto text = invocation.value(name);
  if (!text) return std::nullopt;
  if (const auto duration = parse_duration(*text)) return duration;
  throw UsageError(fmt::format("{} takes a duration, not `{}`", name, *text), "write 90s, 15m, 6h, 3d or 2w");
}

std::optional<int> port_value(const Invocation& invocation) {
  const auto text = invocation.value("--port");
  if (!text) return std::nullopt;
  const auto port = parse_integer(*text);
  if (port && *port >= 0 && *port <= 65535) return static_cast<int>(*port);
  throw UsageError(fmt::format("--port takes a number up to 65535, not `{}`", *text), "0 chooses a free port");
}

lake::OpenOptions write_access(const Invocation& invocation) {
  return {lake::Access::Write, duration_value(invocation, "--wait"), [](const std::string& holder) {
            report::print_error("Waiting for the lake, which is held by " + holder + "\n");
          }};
}

std::unique_ptr<lake::Lake> open_lake_to_write(const project::Project& project, const Invocation& invocation) {
  return lake::Lake::open(project, write_access(invocation));
}

Option defer_option() { return option("--defer", "TARGET", "Read what is not built here from that target's lake"); }

run::Selectors selectors_of(const Invocation& invocation) {
  return {invocation.values("SELECTOR"), invocation.values("--exclude"), load_options(invocation),
          invocation.value("--selector").value_or("")};
}

std::vector<bool> selected_nodes(const project::Project& project, const analysis::Analysis& analysis,
                                 const Invocation& invocation) {
  return run::select_nodes(project, analysis, selectors_of(invocation));
}

const lake::StoredTable& named_table(const lake::LakeState& state, const std::string& name) {
  const auto parsed = parse_relation_name(name);
  if (!parsed) throw UsageError(fmt::format("`{}` is not a table's name", name), "write SCHEMA.TABLE");
  if (const auto* table = state.find(*parsed)) return *table;
  std::vector<std::string> names;
  std::vector<const lake::StoredTable*> namesakes;
  for (const auto& [key, table] : state.tables) {
    names.push_back(table.name.str());
    if (iequals(table.name.table, name)) namesakes.push_back(&table);
  }
  if (namesakes.size() == 1) return *namesakes[0];
  throw Failure(
      kNotBuilt, fmt::format("the lake has no table {}", parsed->str()), {},
      did_you_mean(namesakes.empty() ? parsed->str() : namesakes[0]->name.str(), names, "`headwater run` builds it"));
}

void confirm(const Invocation& invocation, const std::string& action) {
  if (invocation.has("--yes")) return;
  if (isatty(STDIN_FILENO) != 0) {
    report::print_error(fmt::format("This will {}. Go on? [y/N] ", action));
    std::string answer;
    std::getline(std::cin, answer);
    throw_if_interrupted();
    if (contains_name({"y", "yes"}, trim(answer))) return;
  }
  throw Failure(kUnconfirmed, fmt::format("this would {}, and was not confirmed", action), {},
                "add --yes to confirm it");
}

}  // namespace hw::cli
