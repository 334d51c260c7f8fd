#include "report/text_tree.hpp"

namespace hw::report {
namespace {

constexpr std::size_t kMaxDepth = 16;

struct Level {
  std::size_t node = 0;
  std::size_t next_branch = 0;
  std::string indent;
};

}  // namespace

std::string text_tree(const std::vector<TreeNode>& nodes) {
  std::string text;
  std::vector<bool> seen(nodes.size());
  std::vector<bool> put_off(nodes.size());
  std::vector<std::size_t> roots = {0};
  seen.at(0) = true;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    text += (i == 0 ? "" : "\n... ") + nodes[roots[i]].label + "\n";
    put_off[roots[i]] = false;
    for (std::vector<Level> path = {{.node = roots[i]}}; !path.empty();) {
      Level& level = path.back();
      const auto& branches = nodes[level.node].branches;
      if (level.next_branch == branches.size()) {
        path.pop_back();
        continue;
      }
      const auto& [node, label] = branches[level.next_branch++];
      const bool is_last = level.next_branch == branches.size();
      text.append(level.indent).append(is_last ? "└─ " : "├─ ").append(label).append(nodes[node].label);
      if (!seen[node] && !nodes[node].branches.empty()) {
        seen[node] = true;
        if (path.size() < kMaxDepth) {
          text += "\n";
          path.push_back({.node = node, .indent = level.indent + (is_last ? "   " : "│  ")});
          continue;
        }
        put_off[node] = true;
        roots.push_back(node);
      }
      if (seen[node]) text += put_off[node] ? "  (continued below)" : "  (see above)";
      text += "\n";
    }
  }
  return text;
}

}  // namespace hw::report
