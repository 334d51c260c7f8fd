#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diff/changes.hpp"
#include "duck/database.hpp"
#include "project/node.hpp"

namespace hw::diff {

using Values = std::vector<std::optional<std::string>>;

struct ColumnDifference {
  struct Sample {
    Values key;
    std::optional<std::string> before;
    std::optional<std::string> after;
  };

  std::string name;
  std::int64_t rows = 0;
  std::vector<Sample> samples;
};

/// How a table here, "after", differs from the one in another target, "before".
struct DataDifference {
  std::string name;
  std::optional<std::int64_t> rows_before;  ///< nothing where the other target lacks the table
  std::int64_t rows_after = 0;
  std::vector<PartChange> schema;
  /// Empty where no key is unique on both sides. A changed row then counts as one removed and one added.
  std::vector<std::string> key;
  std::int64_t added = 0;
  std::int64_t removed = 0;
  std::int64_t changed = 0;
  std::vector<ColumnDifference> columns;
  /// The columns that both sides have, which each sample gives.
  std::vector<std::string> compared;
  std::vector<Values> added_samples;
  std::vector<Values> removed_samples;

  [[nodiscard]] bool differs() const { return !rows_before || !schema.empty() || added + removed + changed > 0; }
};

struct TableSide {
  duck::Sql table;
  Columns columns;
};

/// Matches rows by the key of the node's strategy, or else of one of its `unique` tests. Of an scd2 table it compares
/// the current rows.
DataDifference compare_data(duck::Connection& duck, const project::Node& node, const std::optional<TableSide>& before,
                            const TableSide& after);

}  // namespace hw::diff
