#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/bind/cache.hpp"

namespace hw::analysis {

/// What one analysis leaves for the next.
struct Memory {
  struct Node {
    StableId id{};
    std::string path;  ///< of a model's file
    std::shared_ptr<const Binding> binding;
    std::string engine;  ///< that accepted `binding`
    std::shared_ptr<const project::Node> rendered;
  };

  BindingCache cache;
  std::unordered_map<std::string, Node> nodes;  ///< by `RelationName::key()`
  std::uint64_t ids_given = 0;
  /// What the analysis found that belongs to no node.
  Diagnostics unowned;

  /// What is remembered of each of a project's nodes, by NodeId. A new node has only its id, which `given` counts.
  [[nodiscard]] std::vector<Node> recall(const project::Project& project, std::uint64_t& given) const;
};

}  // namespace hw::analysis
