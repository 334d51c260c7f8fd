#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hw::run {

/// How an incremental table is brought up to date.
struct Maintenance {
  /// Nothing where only a slice is computed.
  std::optional<std::string> why_in_full;
  std::int64_t rows_removed = 0;
  std::int64_t rows_added = 0;

  [[nodiscard]] const char* how() const { return why_in_full ? "full" : "slice"; }
  /// Empty for a slice.
  [[nodiscard]] std::string explanation() const { return why_in_full ? "because " + *why_in_full : ""; }
};

}  // namespace hw::run
