#pragma once

#include <variant>

#include "lake/difference.hpp"

namespace hw::lake {

struct Unchanged {};
/// A temporary table with the columns that were asked for, and `kSurplus`.
struct ChangedRows {
  duck::Sql table;
};
struct Untold {
  std::string reason;
};
using TableChanges = std::variant<Unchanged, ChangedRows, Untold>;

/// All that one snapshot did to a table's rows. Reading it is far quicker than DuckLake's feed of deletions, which
/// scans each file that lost a row.
struct KnownEdit {
  SnapshotId snapshot = 0;
  Edit edit;
};

/// What became of the lake's tables and views between an earlier snapshot and the one that a connection sees. The
/// connection must be in a transaction that has written nothing.
class Since {
 public:
  Since(const Lake& lake, duck::Connection& connection, SnapshotId base);

  [[nodiscard]] SnapshotId snapshot() const { return now_; }

  /// The query of a view that was the same then. Nothing for a table.
  std::optional<std::variant<duck::Sql, Untold>> view(const RelationName& name);

  /// The rows that came and went, in these columns, less those that cancel out. With `gives_up`, it does not read them
  /// where they are so many that computing from all rows would be quicker.
  TableChanges changes(const RelationName& name, const Columns& columns, bool gives_up,
                       const KnownEdit* known = nullptr);

 private:
  [[nodiscard]] duck::Sql living(std::string_view kind, const RelationName& name) const;
  std::int64_t count(const duck::Sql& rows);
  TableChanges stage(const duck::Sql& rows);
  TableChanges compare_snapshots(const RelationName& name, const Columns& columns, bool gives_up);

  const Lake& lake_;
  duck::Connection& connection_;
  SnapshotId base_;
  SnapshotId now_;
};

/// The snapshot in which a write was committed, so that the lake then was just as the write saw it. Nothing once that
/// has expired, or where another program committed while the write was made.
std::optional<SnapshotId> snapshot_seen_by(const Lake& lake, duck::Connection& connection, const WriteRecord& write);

/// Below this many rows, no way of computing is slow enough to choose another.
inline constexpr std::int64_t kFewRows = 250'000;

}  // namespace hw::lake
