#include "run/request.hpp"

#include "diff/baseline.hpp"
#include "project/selectors.hpp"

namespace hw::run {

std::vector<bool> select_nodes(const project::Project& project, const analysis::Analysis& analysis,
                               const Selectors& selectors) {
  project::Selection selection{selectors.include, selectors.exclude};
  selection.changed = [&](const std::string& ref) {
    return diff::changed_nodes(project, analysis, selectors.load, ref);
  };
  std::vector<project::Selectable> nodes;
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    nodes.push_back({node.name, {}, node.span.file ? node.span.file->path : "", node.tags, analysis.nodes[id].inputs});
  }
  return project::select(nodes, selection);
}

}  // namespace hw::run
