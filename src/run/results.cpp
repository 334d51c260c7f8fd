#include "run/results.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::run {

std::string_view to_string(Status status) {
  constexpr std::string_view kNames[] = {"built", "skipped", "failed", "blocked"};
  return kNames[static_cast<int>(status)];
}

std::optional<std::string> NodeResult::error() const {
  std::vector<std::string> messages;
  for (const auto& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::Error) messages.push_back(diagnostic.message);
  }
  return messages.empty() ? std::nullopt : std::optional(join(messages, "; "));
}

std::size_t RunReport::count(Status status) const { return std::ranges::count(nodes, status, &NodeResult::status); }

}  // namespace hw::run
