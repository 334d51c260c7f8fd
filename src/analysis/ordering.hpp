#pragma once

#include <cstddef>
#include <vector>

namespace hw::analysis {

/// For each node, the nodes that it leads to.
using Edges = std::vector<std::vector<std::size_t>>;

struct Analysis;
/// From each node to those that it reads.
Edges input_edges(const Analysis& analysis);

Edges reversed(const Edges& edges);

/// The nodes that are marked, and all that they lead to.
std::vector<bool> reachable(const Edges& edges, std::vector<bool> marked);

/// Whether `from` is or leads to `to`.
bool leads_to(const Edges& edges, std::size_t from, std::size_t to);

/// One cycle among the nodes that are `open`, each leading to the next and the last to the first, starting at its
/// lowest node. Each open node must lead to another. Empty where none is open.
std::vector<std::size_t> find_cycle(const Edges& edges, const std::vector<bool>& open);

}  // namespace hw::analysis
