#pragma once

#include <memory>
#include <set>

#include "analysis/ordering.hpp"
#include "project/watching.hpp"
#include "run/request.hpp"

namespace hw::watch {

/// A version of the project that has been checked.
struct Loaded {
  project::Project project;
  analysis::Edges readers;         ///< by NodeId
  std::set<RelationName> failing;  ///< the nodes with errors, which only dbt's may have

  [[nodiscard]] const project::Watching& watching() const { return *project.settings.watching; }
  [[nodiscard]] run::Selectors selectors(const project::ScheduleSpec& schedule) const;
  /// The nodes that cannot go on while these fail, those included.
  [[nodiscard]] std::set<RelationName> held_up_by(const std::set<RelationName>& failed) const;
};

/// What is wrong with the schedules' cron expressions and selectors.
Diagnostics check_schedules(const project::Project& project, const analysis::Analysis& analysis);

/// Reads a project, and checks it against its lake without asking any source. Null where it has errors, which are then
/// in `problems`. Those of dbt's nodes count only where they are not among those of `running`.
std::shared_ptr<const Loaded> load_checked(const std::filesystem::path& root, const project::LoadOptions& options,
                                           const Loaded* running, analysis::Analyser& analyser, Diagnostics& problems);

}  // namespace hw::watch
