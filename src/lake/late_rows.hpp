#pragma once

#include "lake/cursor.hpp"
#include "lake/strategies.hpp"

namespace hw::lake {

/// Finds the new rows that lie behind a table's cursor and that the table lacks, once a write has added the others.
/// It computes no more of the query than its key and its cursor, unless those show that something differs.
class LateRows {
 public:
  /// `recent` is the number of new rows that the write looked at.
  LateRows(Lake& lake, const WriteRequest& request, const Cursor& cursor, std::int64_t recent);

  [[nodiscard]] std::optional<LeftOut> of(const project::strategy::Append& append) const;
  [[nodiscard]] std::optional<LeftOut> of(const project::strategy::Merge& merge) const;

 private:
  [[nodiscard]] bool agree_in(const duck::Sql& values) const;
  [[nodiscard]] std::optional<LeftOut> count(const duck::Sql& late) const;
  [[nodiscard]] std::optional<LeftOut> from_source_count() const;

  duck::Connection& connection_;
  const WriteRequest& request_;
  const Cursor& cursor_;
  std::int64_t recent_;
  duck::Sql table_;
  /// Behind the cursor.
  duck::Sql given_;
  duck::Sql stored_;
};

/// Keeps the count with a write, so that it stays known for as long as that write is the table's last.
void record_left_out(const LeftOut& left_out, WriteRecord& write);
std::optional<LeftOut> recorded_left_out(const StoredTable& table);

Diagnostic late_rows_warning(const project::Node& node, const StoredTable& table, const LeftOut& left_out);

}  // namespace hw::lake
