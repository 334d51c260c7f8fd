#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace hw::report {

struct TreeNode {
  struct Branch {
    std::size_t node = 0;
    std::string label;  ///< printed before the node's
  };

  std::string label;
  std::vector<Branch> branches;
};

/// Draws what can be reached from the first node. Nodes may be shared or form cycles: each is expanded once.
/// A branch that is too deep to indent goes on as a tree of its own.
std::string text_tree(const std::vector<TreeNode>& nodes);

}  // namespace hw::report
