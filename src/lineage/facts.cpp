#include "lineage/facts.hpp"

#include <algorithm>
#include <array>

namespace hw::lineage {

std::string_view to_string(EdgeKind kind) {
  constexpr std::array<std::string_view, 9> kNames = {
      "identity", "transformation", "aggregation", "conditional", "window", "filter", "join", "group_by", "sort"};
  return kNames.at(static_cast<std::size_t>(kind));
}

const std::vector<Input>& inputs_of(const Origin& origin) {
  static const std::vector<Input> kNone;
  if (const auto* derived = std::get_if<Derived>(&origin)) return derived->inputs;
  if (const auto* opaque = std::get_if<Opaque>(&origin)) return opaque->proven;
  return kNone;
}

void normalize(std::vector<Input>& inputs) {
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
}

QueryFacts opaque_facts(std::size_t column_count, const std::string& reason) {
  return {.columns = {column_count, ColumnFacts{.origin = Opaque{.reason = reason}, .is_volatile = true}},
          .opaque_rows = reason,
          .volatile_rows = true,
          .order_dependent = true};
}

}  // namespace hw::lineage
