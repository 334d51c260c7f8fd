#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lineage/graph.hpp"

namespace hw::lineage {

struct Match {
  const Relation* relation = nullptr;
  std::vector<std::string> columns;  ///< the first few whose names hold the text
};

/// The relations whose name, columns or description hold `text`, in any case. An exact name comes first.
std::vector<Match> search(const Graph& graph, std::string_view text);

}  // namespace hw::lineage
