#pragma once

#include "lake/write.hpp"

namespace hw::lake {

/// New rows for a table that exists with these columns.
struct WriteRequest {
  RelationName name;
  const Columns& columns;
  /// The table before the write. Null where it starts empty.
  const StoredTable* stored = nullptr;
  /// With the table's types and no collation, for the columns that `provided` names.
  duck::Sql rows;
  std::vector<std::string> provided;
  RowOrigin origin;

  [[nodiscard]] bool continues() const { return stored != nullptr; }
};

struct Change {
  std::int64_t written = 0;
  std::int64_t deleted = 0;
  bool updates = false;  ///< some of the written rows may have replaced others
  std::optional<LeftOut> left_out;
};

/// Creates the table or gives it its new columns, lets `apply` change its rows, and counts them.
WriteOutcome change_table(Lake& lake, const Destination& to, const duck::Sql& partition_keys,
                          const std::function<Change()>& apply);

Change append_rows(Lake& lake, const WriteRequest& request, const project::strategy::Append& append);
Change merge_rows(Lake& lake, const WriteRequest& request, const project::strategy::Merge& merge);
/// Returns the number of rows that it added or changed.
std::int64_t track_history(Lake& lake, const WriteRequest& request, const project::strategy::Scd2& scd2,
                           Instant run_time);

/// The rows of `fresh` less those of `stored`, as multisets.
duck::Sql unstored_rows(const WriteRequest& request, const duck::Sql& fresh, const duck::Sql& stored);
/// The table has no collation, so new rows must not be compared with its rows under one.
duck::Sql without_collations(const Destination& to, const Query& query);

std::int64_t insert_rows(Lake& lake, const RelationName& table, const duck::Sql& query);

}  // namespace hw::lake
