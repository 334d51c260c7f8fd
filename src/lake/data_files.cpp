#include "lake/data_files.hpp"

#include <algorithm>
#include <cctype>

#include "base/hash.hpp"
#include "connect/files/reader.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

/// Reads the catalog as it was at one snapshot.
struct FileCatalog {
  duck::Connection& connection;
  const Lake& lake;
  SnapshotId snapshot;

  [[nodiscard]] Sql live(std::string_view table) const {
    return sql("(FROM {0} WHERE begin_snapshot <= {1} AND (end_snapshot IS NULL OR end_snapshot > {1}))",
               lake.metadata(table), snapshot);
  }

  [[nodiscard]] bool has_rows(const Sql& query) const {
    return !connection.query(sql("{} LIMIT 1", query)).rows.empty();
  }

  [[nodiscard]] bool has_inlined_rows(std::int64_t table) const {
    const auto stores = connection.query(
        sql("SELECT table_name FROM {} WHERE table_id = {}", lake.metadata("ducklake_inlined_data_tables"), table));
    return std::ranges::any_of(
        stores.rows, [&](const duck::Row& store) { return has_rows(sql("SELECT 1 FROM {}", live(store.text(0)))); });
  }

  /// DuckLake finds a column by its field id, or in a file that was added, through a mapping from names.
  [[nodiscard]] bool has_column_by_name(std::int64_t table, const std::vector<std::string>& files,
                                        const Columns& columns) const {
    const Sql wanted =
        sql("(SELECT column_id, column_name, type FROM {} JOIN (VALUES {}) v(column_name, type) USING (column_name) "
            "WHERE table_id = {} AND parent_column IS NULL)",
            live("ducklake_column"),
            duck::join_each(columns,
                            [](const Column& column) {
                              return sql("({}, {})", Literal{column.name}, Literal{to_string(column.type)});
                            }),
            table);
    const bool is_remapped = has_rows(
        sql("SELECT 1 FROM {} m JOIN {} w ON target_field_id = w.column_id OR source_name = column_name "
            "WHERE mapping_id IN (SELECT mapping_id FROM {} WHERE table_id = {}) "
            "AND (target_field_id <> w.column_id OR source_name <> column_name OR CAST(is_partition AS BOOLEAN))",
            lake.metadata("ducklake_name_mapping"), wanted, live("ducklake_data_file"), table));
    const Sql matches =
        sql("SELECT count(DISTINCT (file_name, name)) FROM parquet_schema({}) s JOIN {} w ON s.name = w.column_name "
            "AND s.duckdb_type = w.type AND coalesce(s.field_id, w.column_id) = w.column_id",
            connect::files::path_list(files), wanted);
    return !is_remapped && connection.integer(matches) == std::ssize(files) * std::ssize(columns);
  }
};

std::int64_t count_rows(duck::Connection& connection, const std::vector<std::string>& files) {
  if (files.empty()) return 0;
  return connection.integer(
      sql("SELECT CAST(sum(num_rows) AS BIGINT) FROM parquet_file_metadata({})", connect::files::path_list(files)));
}

/// DuckLake names a folder after a schema or a table only where this holds.
bool is_plain(const std::string& name) {
  return std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

}  // namespace

std::optional<std::vector<std::string>> plain_files(duck::Connection& connection, const Lake& lake,
                                                    const RelationName& name, SnapshotId snapshot,
                                                    const Columns& columns) {
  const FileCatalog catalog{connection, lake, snapshot};
  const auto found = connection.query(
      sql("SELECT table_id FROM {} JOIN {} USING (schema_id) WHERE schema_name = {} AND table_name = {}",
          catalog.live("ducklake_schema"), catalog.live("ducklake_table"), Literal{name.schema}, Literal{name.table}));
  if (found.rows.empty() || catalog.has_inlined_rows(found.rows[0].integer(0))) return std::nullopt;
  const auto listed =
      connection.query(sql("SELECT data_file, delete_file IS NULL AND data_file_encryption_key IS NULL "
                           "FROM ducklake_list_files({}, {}, schema => {}, snapshot_version => {}) ORDER BY 1",
                           Literal{lake.catalog()}, Literal{name.table}, Literal{name.schema}, snapshot));
  std::vector<std::string> files;
  for (const auto& row : listed.rows) {
    if (!row.boolean(1)) return std::nullopt;
    files.push_back(row.text(0));
  }
  // Deletions can be inlined too, and a merged file can hold the rows of later snapshots.
  if (count_rows(connection, files) !=
      connection.integer(sql("SELECT count(*) FROM {}", lake.table_at(name, snapshot))))
    return std::nullopt;
  if (!files.empty() && !columns.empty() && !catalog.has_column_by_name(found.rows[0].integer(0), files, columns))
    return std::nullopt;
  return files;
}

std::string new_file_folder(const Lake& lake, const RelationName& name) {
  // A file under its table's own folder is recorded by a relative path, so that the lake can move.
  const std::string own = is_plain(name.schema) && is_plain(name.table) ? name.schema + "/" + name.table + "/" : "";
  return lake.data_path() + own + std::string(kJobFolderPrefix) + random_id();
}

std::int64_t add_files(Lake& lake, const RelationName& name, const std::vector<std::string>& files) {
  if (files.empty()) return 0;
  lake.add_outside_files(files);
  // A table keeps the columns that its query has dropped, and new rows have NULL there.
  lake.connection().execute(
      sql("CALL ducklake_add_data_files({}, {}, {}, schema => {}, hive_partitioning => false, allow_missing => true)",
          Literal{lake.catalog()}, Literal{name.table}, connect::files::path_list(files), Literal{name.schema}));
  return count_rows(lake.connection(), files);
}

}  // namespace hw::lake
