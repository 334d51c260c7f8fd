#pragma once

#include <vector>

#include "lake/deliveries.hpp"

namespace hw::lake {

/// How one version of a table differs from earlier ones. Each query has the version's columns, and runs on the
/// connection for as long as this lives.
class Changes {
 public:
  Changes(const Lake& lake, duck::Connection& duck, TableVersion version);
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  ~Changes();

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] duck::Sql all_rows() const;

  /// The rows that none of `bases` has, counting repeats. Rows are compared by the columns that all versions share.
  duck::Sql added_rows(const std::vector<TableVersion>& bases);
  /// The rows that any of `bases` lacks: all of them, where its columns differ.
  duck::Sql changed_rows(const std::vector<TableVersion>& bases);
  /// The values of `key` that any of `bases` has and the version lacks. Nothing where there are none.
  std::optional<duck::Sql> removed_keys(const std::vector<TableVersion>& bases, const Columns& key);

 private:
  /// The rows that were inserted and deleted since a base, as DuckLake recorded them.
  struct Feed {
    duck::Sql inserted;
    std::optional<duck::Sql> deleted;
  };

  [[nodiscard]] duck::Sql rows_at(const TableVersion& version) const;
  /// Nothing where the versions must be compared row by row.
  const std::optional<Feed>& feed_since(const std::vector<TableVersion>& bases);
  std::optional<Feed> read_feed(const TableVersion& base);
  duck::Sql net_insertions(const Feed& feed);
  /// Runs `query` once, and returns a query for its rows.
  duck::Sql keep(const duck::Sql& query);
  std::int64_t count(const duck::Sql& query);

  const Lake& lake_;
  duck::Connection& duck_;
  TableVersion version_;
  Columns columns_;
  bool feed_read_ = false;
  std::optional<Feed> feed_;
  std::vector<std::string> temporary_tables_;
};

}  // namespace hw::lake
