#include "project/selectors.hpp"

#include "base/text.hpp"
#include "fuzz.hpp"

/// Each line is one argument.
void hw::fuzz(const std::string& bytes) {
  static const std::vector<project::Selectable> kNodes = {
      {{"raw", "orders"}, {"source.shop.orders"}, "seeds/raw/orders.csv", {"nightly"}, {}},
      {{"se lect", "a.\"b\""}, {}, "models/se lect/a.\"b\".sql", {"on hold"}, {0}},
      {{"marts", "orders"}, {}, "models/marts/orders.sql", {}, {0, 1}},
  };
  const auto changed = [](const std::string& /*git_ref*/) { return std::vector{kNodes[1].name}; };
  const auto arguments = split(bytes, '\n');
  const auto included = project::select(kNodes, {.include = arguments, .changed = changed});
  auto others = project::select(kNodes, {.exclude = arguments, .changed = changed});
  others.flip();
  require(included == others, "--exclude leaves out what the same selector selects");
}
