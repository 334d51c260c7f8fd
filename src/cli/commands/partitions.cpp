#include <nlohmann/json.hpp>

#include "analysis/analyser.hpp"
#include "base/text.hpp"
#include "cli/table_history.hpp"
#include "cli/workspace.hpp"
#include "report/history.hpp"

namespace hw::cli {
namespace {

const Code kNotPartitioned{"HW0909", "the table is not partitioned",
                           "`partitions` shows a model or a source that has `@partitioned`."};

project::NodeId partitioned_node(const project::Project& project, const std::string& name) {
  std::vector<std::string> names;
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    if (!run::is_partitioned(node)) continue;
    if (parse_relation_name(name) == node.name || iequals(name, node.name.table)) return id;
    names.push_back(node.name.str());
  }
  throw Failure(kNotPartitioned, "there is no partitioned table `" + name + "`", {},
                did_you_mean(name, names, "`-- @partitioned` makes one"));
}

Exit partitions(const Invocation& invocation) {
  const project::Project project = open_project(invocation);
  const project::NodeId id = partitioned_node(project, *invocation.value("TABLE"));
  const auto lake = lake::Lake::open(project);
  const lake::LakeState state = lake ? lake::read_state(*lake) : lake::LakeState();
  const analysis::Analysis analysis =
      analysis::analyse(project, {.lake = &state, .outside = analysis::Outside::Offline});
  const auto found = run::list_partitions(project, analysis, id, lake.get(), state);
  invocation.has("--json") ? report::print_json(report::partitions_json(project.nodes[id], found))
                           : report::print(report::partitions_text(project.nodes[id], found));
  return Exit::Success;
}

}  // namespace

Command partitions_command() {
  return {"partitions",
          "Show a table's built, missing, failed and stale partitions",
          {table_argument(), json_option()},
          partitions};
}

}  // namespace hw::cli
