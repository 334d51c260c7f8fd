#pragma once

#include "lake/lake.hpp"

namespace hw::lake {

/// With their NOT NULL constraints.
Columns describe_table(Lake& lake, const RelationName& name);
Columns describe_relation(duck::Connection& connection, const duck::Sql& relation);

/// All of these work in the open transaction.

void create_schema(Lake& lake, const std::string& schema);

/// Also drops the `_current` view of an scd2 table.
void drop_table(Lake& lake, const StoredTable& table);

/// What PARTITIONED BY lists for a strategy. Empty for none.
duck::Sql partition_keys(const project::Strategy& strategy, const Columns& columns);
/// The same for a table as it was at a snapshot.
duck::Sql stored_partition_keys(Lake& lake, const RelationName& name, SnapshotId snapshot);

/// Creates an empty table. Nothing may have its name.
void create_table(Lake& lake, const RelationName& name, const Columns& columns, const duck::Sql& partition_keys);

void create_current_view(Lake& lake, const RelationName& table);

/// Gives a table other columns and keeps its rows.
void evolve_table(Lake& lake, const StoredTable& table, const Columns& columns, const duck::Sql& partition_keys);

void rename_table(Lake& lake, const StoredTable& table, const RelationName& to);

/// Makes `name` a table with the rows of `source`, which may be an earlier snapshot of `replaced` or another lake's
/// table. Returns the number of rows.
std::int64_t copy_table(Lake& lake, const duck::Sql& source, const RelationName& name, const Columns& columns,
                        const duck::Sql& partition_keys, const StoredTable* replaced);

/// The rows of a query in a temporary table, which `drop` or the transaction's rollback removes.
class StagedRows {
 public:
  StagedRows(duck::Connection& connection, const duck::Sql& query);

  [[nodiscard]] const duck::Sql& table() const { return table_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  void drop();

 private:
  duck::Connection& connection_;
  duck::Sql table_;
  std::int64_t count_;
};

}  // namespace hw::lake
