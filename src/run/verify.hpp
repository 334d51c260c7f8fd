#pragma once

#include "run/request.hpp"

namespace hw::run {

struct Verified {
  RelationName name;
  /// Nothing for a table that cannot be computed again.
  std::optional<bool> agrees;
  std::int64_t missing = 0;  ///< rows that its query gives and it lacks
  std::int64_t extra = 0;
  /// Why it cannot be computed again, or what else to know of a difference.
  std::string reason;
};

struct Verification {
  std::vector<Verified> tables;  ///< in the order of a run; views have no rows to verify
  Diagnostics diagnostics;       ///< with an error among them, nothing was compared
};

/// Computes tables afresh from their stored inputs, and compares. It takes no lock and writes nothing.
Verification verify_tables(const project::Project& project, const Selectors& selectors);

}  // namespace hw::run
