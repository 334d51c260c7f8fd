#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "analysis/analyser.hpp"
#include "cli/command.hpp"
#include "lake/lake.hpp"
#include "project/selectors.hpp"
#include "run/request.hpp"

namespace hw::cli {

/// From `--project`, or the nearest headwater.yml upward.
std::filesystem::path project_root(const Invocation& invocation);
project::LoadOptions load_options(const Invocation& invocation);

/// Both enter the project's folder, against which a model's relative paths resolve. Make any path from the
/// command line absolute first.
project::Project open_project(const Invocation& invocation);
/// headwater.yml alone. Throws where it has errors.
project::Project open_settings(const Invocation& invocation);

/// As `check` sees the project: against the lake's tables where any node keeps rows and the lake can be read.
analysis::Analysis analyse_project(const project::Project& project, const Invocation& invocation);
analysis::Analysis analyse_project(const project::Project& project, const Invocation& invocation,
                                   analysis::Analyser& analyser);

/// Has the project's front end, if it has one, write its files for other tools. A failure is only a warning.
void write_artifacts(const project::Project& project, const std::string& command,
                     const std::vector<project::Outcome>& outcomes);

/// For reading. Throws where nothing has been built yet.
std::unique_ptr<lake::Lake> open_lake(const project::Project& project, const lake::OpenOptions& options = {});
/// Both wait for another writer as `--wait` allows, and say who that is.
lake::OpenOptions write_access(const Invocation& invocation);
std::unique_ptr<lake::Lake> open_lake_to_write(const project::Project& project, const Invocation& invocation);

/// SELECTOR and `--exclude`.
run::Selectors selectors_of(const Invocation& invocation);
/// The same, by NodeId.
std::vector<bool> selected_nodes(const project::Project& project, const analysis::Analysis& analysis,
                                 const Invocation& invocation);

/// The stored table that an argument names. Throws, with a suggestion, where there is none.
const lake::StoredTable& named_table(const lake::LakeState& state, const std::string& name);

Option defer_option();
Option wait_option();
Option yes_option();
/// Throws a UsageError where the option's value is no duration.
std::optional<Duration> duration_value(const Invocation& invocation, const std::string& name);

/// Of `--port`. Throws a UsageError where it is none.
std::optional<int> port_value(const Invocation& invocation);

/// Asks on a terminal, unless `--yes` is given. Throws where the answer is no, or nobody can answer.
void confirm(const Invocation& invocation, const std::string& action);

}  // namespace hw::cli
