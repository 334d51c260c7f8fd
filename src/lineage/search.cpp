#include "lineage/search.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace hw::lineage {

std::vector<Match> search(const Graph& graph, std::string_view text) {
  constexpr std::size_t kColumnsListed = 10;
  const std::string wanted = lower(trim(text));
  const auto holds = [&](const std::string& other) { return lower(other).find(wanted) != std::string::npos; };
  std::multimap<std::ptrdiff_t, Match> ranked;
  for (const Relation& relation : graph.relations) {
    Match match{&relation};
    bool has_it = false;
    for (const GraphColumn& column : relation.columns) {
      if (!wanted.empty() && match.columns.size() < kColumnsListed && holds(column.name))
        match.columns.push_back(column.name);
      has_it = has_it || iequals(column.name, wanted);
    }
    const std::array reasons = {iequals(relation.name, wanted),
                                lower(relation.name).ends_with("." + wanted),
                                has_it,
                                holds(relation.name),
                                !match.columns.empty(),
                                holds(relation.description)};
    const auto rank = std::ranges::find(reasons, true) - reasons.begin();
    if (rank < std::ssize(reasons)) ranked.emplace(rank, std::move(match));
  }
  std::vector<Match> matches;
  matches.reserve(ranked.size());
  for (auto& entry : ranked) matches.push_back(std::move(entry.second));
  return matches;
}

}  // namespace hw::lineage
