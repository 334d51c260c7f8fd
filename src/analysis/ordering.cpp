#include "analysis/ordering.hpp"

#include <algorithm>

#include "analysis/analysis.hpp"

namespace hw::analysis {

Edges input_edges(const Analysis& analysis) {
  Edges inputs;
  for (const auto& node : analysis.nodes) inputs.push_back(node.inputs);
  return inputs;
}

Edges reversed(const Edges& edges) {
  Edges result(edges.size());
  for (std::size_t from = 0; from < edges.size(); ++from) {
    for (const std::size_t to : edges[from]) result[to].push_back(from);
  }
  return result;
}

std::vector<bool> reachable(const Edges& edges, std::vector<bool> marked) {
  std::vector<std::size_t> pending;
  for (std::size_t node = 0; node < marked.size(); ++node) {
    if (marked[node]) pending.push_back(node);
  }
  while (!pending.empty()) {
    const std::size_t node = pending.back();
    pending.pop_back();
    for (const std::size_t next : edges[node]) {
      if (!marked[next]) pending.push_back(next);
      marked[next] = true;
    }
  }
  return marked;
}

bool leads_to(const Edges& edges, std::size_t from, std::size_t to) {
  std::vector<bool> start(edges.size());
  start[from] = true;
  return reachable(edges, std::move(start))[to];
}

std::vector<std::size_t> find_cycle(const Edges& edges, const std::vector<bool>& open) {
  std::vector<std::size_t> path;
  std::vector<bool> visited(edges.size());
  std::size_t node = std::find(open.begin(), open.end(), true) - open.begin();
  if (node == open.size()) return path;
  while (!visited[node]) {
    visited[node] = true;
    path.push_back(node);
    node = *std::ranges::find_if(edges[node], [&](std::size_t next) { return open[next]; });
  }
  path.erase(path.begin(), std::ranges::find(path, node));
  std::ranges::rotate(path, std::ranges::min_element(path));
  return path;
}

}  // namespace hw::analysis
