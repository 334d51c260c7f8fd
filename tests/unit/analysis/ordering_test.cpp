#include "analysis/ordering.hpp"

#include <gtest/gtest.h>

#include <string>

#include "base/text.hpp"

namespace hw::analysis {
namespace {

constexpr std::size_t kLetters = 6;

/// "ab bc" leads from a to b, and from b to c.
Edges edges_of(const std::string& text) {
  Edges edges(kLetters);
  for (const auto& pair : split(text, ' ')) edges[pair[0] - 'a'].push_back(pair[1] - 'a');
  return edges;
}

std::vector<bool> marks_of(const std::string& letters) {
  std::vector<bool> marks(kLetters);
  for (const char letter : letters) marks[letter - 'a'] = true;
  return marks;
}

struct GraphCase {
  const char* edges;
  const char* given;
  const char* expected;
};

TEST(Ordering, FindsWhatIsReached) {
  for (const auto& [edges, from, reached] : std::vector<GraphCase>{
           {"ab bc", "a", "abc"},
           {"ab bc", "c", "c"},
           {"ab bc", "", ""},
           {"ab ac bd cd ef", "b", "bd"},
           {"ab ba bc de", "ad", "abcde"},
       }) {
    EXPECT_EQ(reachable(edges_of(edges), marks_of(from)), marks_of(reached)) << edges << " from " << from;
  }
  EXPECT_EQ(reversed(edges_of("ab ac cb")), edges_of("ba bc ca"));
  EXPECT_TRUE(leads_to(edges_of("ab bc"), 0, 2));
  EXPECT_FALSE(leads_to(edges_of("ab bc"), 2, 0));
}

TEST(Ordering, FindsOneCycleFromItsLowestNode) {
  for (const auto& [edges, open, expected] : std::vector<GraphCase>{
           {"ab", "", ""},
           {"cc", "c", "c"},
           {"ad dc cb bd", "abcd", "bdc"},
           {"ab ba cd dc", "cd", "cd"},
           {"ab ac ba ca", "ac", "ac"},
       }) {
    std::string cycle;
    for (const std::size_t node : find_cycle(edges_of(edges), marks_of(open))) cycle += static_cast<char>('a' + node);
    EXPECT_EQ(cycle, expected) << edges;
  }
}

}  // namespace
}  // namespace hw::analysis
