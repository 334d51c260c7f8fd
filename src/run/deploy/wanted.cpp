#include "run/deploy/wanted.hpp"

#include <algorithm>

#include "analysis/analyser.hpp"
#include "analysis/checks/continuous_models.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"

namespace hw::run::deploy {

Selection select_models(const project::Project& project, const Selectors& selectors, Fleet& fleet) {
  const analysis::Analysis analysis = analysis::analyse(project, {.outside = analysis::Outside::Offline});
  const std::vector<bool> chosen = select_nodes(project, analysis, selectors);
  Selection selection{.is_everything =
                          selectors.include.empty() && selectors.exclude.empty() && selectors.named.empty()};
  const auto report = [&](const Diagnostics& found) {
    std::ranges::copy_if(found, std::back_inserter(selection.diagnostics),
                         [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::Error; });
  };
  if (analysis.has_project_errors) report(analysis.diagnostics);
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    // Its annotations may be those of a continuous model, whose job would otherwise pass for an orphan.
    if (node.malformed && chosen[id]) report(project.diagnostics);
    if (!chosen[id] || !node.write.traits().is_streamed()) continue;
    Wanted& wanted = selection.models.emplace_back(Wanted{node,
                                                          node.sinks.empty() ? "" : sink_key(node.sinks[0].entity),
                                                          std::nullopt,
                                                          {owner_of(project), node.name.str()}});
    std::vector<project::NodeId> concerned = analysis.nodes[id].inputs;
    concerned.push_back(id);
    for (const project::NodeId input : analysis.nodes[id].inputs) wanted.sources.push_back(&project.nodes[input]);
    bool is_sound = !analysis.has_project_errors;
    for (const project::NodeId other : concerned) {
      report(analysis.nodes[other].diagnostics);
      is_sound = is_sound && !analysis.nodes[other].has_errors;
    }
    if (!is_sound) continue;
    project::attempt(selection.diagnostics, [&] {
      const auto [model, query] = analysis::translate_continuous(project, analysis, id).value();
      wanted.definition =
          engines::flink::define_job(project, fleet.cluster(node.engine->value).settings(), model, query);
      wanted.label.state_hash = wanted.definition->state_hash;
      wanted.label.definition_hash = wanted.definition->definition_hash;
    });
  }
  sort_diagnostics(selection.diagnostics);
  return selection;
}

std::vector<Job> orphans_of(const project::Project& project, const Selection& selection, const Fleet& fleet) {
  std::set<std::string> sinks;
  for (const auto& node : project.nodes) {
    if (node.write.traits().is_streamed() && !node.sinks.empty()) sinks.insert(sink_key(node.sinks[0].entity));
  }
  std::vector<Job> orphans;
  std::ranges::copy_if(fleet.jobs(), std::back_inserter(orphans), [&](const Job& job) {
    const auto is_its_model = [&](const Wanted& wanted) { return iequals(wanted.label.model, job.label.model); };
    return job.listed.is_live() && job.label.owner == owner_of(project) && !sinks.contains(job.sink) &&
           (selection.is_everything || std::ranges::any_of(selection.models, is_its_model));
  });
  return orphans;
}

}  // namespace hw::run::deploy
