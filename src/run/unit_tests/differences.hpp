#pragma once

#include <string>
#include <vector>

#include "duck/database.hpp"

namespace hw::run {

struct RowDifferences {
  std::size_t missing = 0;     ///< expected, and not returned
  std::size_t unexpected = 0;  ///< returned, and not expected
  /// The first few, with each missing row above the unexpected one that is most like it. Empty where none differ.
  std::string table;
};

/// Compares rows of text in any order, and counts repeats. A DOUBLE counts to 15 significant digits.
RowDifferences compare_rows(const Columns& columns, const std::vector<duck::Row>& expected,
                            const std::vector<duck::Row>& actual);

}  // namespace hw::run
