#pragma once

#include <cstddef>

#include "analysis/compile/compiler.hpp"
#include "report/output.hpp"

namespace hw::live {

struct SampleLimits {
  std::size_t rows = 100;
  std::size_t skipped = 0;
  Duration time{30};
  /// The query may read the lake's tables and nothing else: no file, no setting, and not the catalog.
  bool lake_only = false;
};

extern const Code kSampleLimit;

/// Some rows of a query on the lake, which it only reads: `columns`, `rows`, and `truncated` where there are more.
/// Booleans and integers are JSON's own, and other values are text of at most 500 characters. Throws a Failure.
report::Json sample_rows(const project::Project& project, const analysis::Script& script, const SampleLimits& limits);

}  // namespace hw::live
