#include "analysis/memory.hpp"

namespace hw::analysis {

std::vector<Memory::Node> Memory::recall(const project::Project& project, std::uint64_t& given) const {
  std::unordered_map<std::string, StableId> vacated;
  for (const auto& [name, node] : nodes) {
    if (!node.path.empty() && !project.ids.contains(name)) vacated.emplace(node.path, node.id);
  }
  given = ids_given;
  std::vector<Node> recalled;
  recalled.reserve(project.nodes.size());
  for (const project::Node& node : project.nodes) {
    const std::string path = node.kind() == "model" ? node.span.file->path : "";
    if (const auto known = nodes.find(node.name.key()); known != nodes.end()) {
      recalled.push_back(known->second);
    } else {
      const auto renamed = vacated.find(path);
      recalled.push_back({renamed != vacated.end() ? renamed->second : StableId{++given}});
    }
    // A model's columns say nothing of a source that takes its name.
    if (recalled.back().path.empty() != path.empty()) recalled.back().binding.reset();
    recalled.back().path = path;
  }
  return recalled;
}

}  // namespace hw::analysis
