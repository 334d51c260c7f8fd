#include "watch/loaded.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "live/check.hpp"
#include "project/config_reader.hpp"
#include "run/logs/task.hpp"
#include "run/unit_tests.hpp"
#include "watch/alerts.hpp"
#include "watch/cron.hpp"

namespace hw::watch {
namespace {

const Code kBadSchedule{"HW2021", "there is nothing to watch",
                        "`watch` runs the entries of `schedules:` in headwater.yml. Each one's `select` and `exclude` "
                        "take the selectors that `run` does."};

run::Selectors selectors_of(const project::Project& project, const project::ScheduleSpec& schedule) {
  return {schedule.select, schedule.exclude, project.options};
}

std::shared_ptr<const Loaded> check_project(project::Project project, const Loaded* running,
                                            analysis::Analyser& analyser, Diagnostics& problems) {
  const auto loaded = std::make_shared<Loaded>(Loaded{std::move(project)});
  const auto stored = live::read_stored_tables(loaded->project, false);
  const analysis::Analysis analysis =
      analyser.analyse(loaded->project, {.lake = stored.state.get(), .outside = analysis::Outside::Offline});
  bool is_broken = analysis.has_project_errors;
  analysis::Edges inputs;
  for (const auto& node : loaded->project.nodes) {
    const analysis::NodeAnalysis& analysed = analysis.nodes[inputs.size()];
    inputs.push_back(analysed.inputs);
    if (!analysed.has_errors) continue;
    loaded->failing.insert(node.name);
    is_broken = is_broken || !node.fails_alone || (running != nullptr && !running->failing.contains(node.name));
  }
  loaded->readers = analysis::reversed(inputs);
  if (is_broken) {
    problems = analysis.diagnostics;
    return nullptr;
  }
  if (!loaded->project.settings.watching || loaded->watching().schedules.empty()) {
    throw Failure(kBadSchedule, "headwater.yml has no `schedules:`", {},
                  "add one, such as `schedules: {all: {every: 1m}}`");
  }
  problems = check_schedules(loaded->project, analysis);
  run::load_unit_tests(loaded->project, analysis, problems);
  for (const auto& alert : loaded->watching().alerts) project::attempt(problems, [&] { resolve_alert(alert); });
  return has_errors(problems) ? nullptr : loaded;
}

}  // namespace

run::Selectors Loaded::selectors(const project::ScheduleSpec& schedule) const {
  return selectors_of(project, schedule);
}

std::set<RelationName> Loaded::held_up_by(const std::set<RelationName>& failed) const {
  std::vector<bool> held;
  for (const auto& node : project.nodes) held.push_back(failed.contains(node.name));
  for (const auto& [connection, ids] : run::log_sources(project)) {
    if (std::ranges::none_of(ids, [&](project::NodeId id) { return held[id]; })) continue;
    for (const auto id : ids) held[id] = true;
  }
  held = analysis::reachable(readers, held);
  std::set<RelationName> names;
  for (project::NodeId id = 0; id < held.size(); ++id) {
    if (held[id]) names.insert(project.nodes[id].name);
  }
  return names;
}

Diagnostics check_schedules(const project::Project& project, const analysis::Analysis& analysis) {
  Diagnostics problems;
  if (!project.settings.watching) return problems;
  for (const auto& schedule : project.settings.watching->schedules) {
    if (schedule.cron) project::attempt(problems, [&] { cron_times(schedule, now()); });
    try {
      run::select_nodes(project, analysis, selectors_of(project, schedule));
    } catch (const UsageError& wrong) {
      problems.push_back(error(kBadSchedule, fmt::format("the schedule `{}`: {}", schedule.name.value, wrong.what()),
                               schedule.name.span, wrong.diagnostic.help));
    }
  }
  return problems;
}

std::shared_ptr<const Loaded> load_checked(const std::filesystem::path& root, const project::LoadOptions& options,
                                           const Loaded* running, analysis::Analyser& analyser, Diagnostics& problems) {
  std::shared_ptr<const Loaded> loaded;
  project::attempt(problems,
                   [&] { loaded = check_project(project::load_project(root, options), running, analyser, problems); });
  std::erase_if(problems, [](const Diagnostic& problem) { return problem.severity != Severity::Error; });
  return loaded;
}

}  // namespace hw::watch
