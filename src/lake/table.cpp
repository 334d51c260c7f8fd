#include "lake/table.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "lake/layout.hpp"
#include "lake/windows.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

/// ALTER TABLE does this much without reading a row. DuckLake refuses most changes of type, and judges a new NOT NULL
/// by statistics that remember deleted rows.
bool only_adds_and_drops(const Columns& before, const Columns& after) {
  return std::ranges::all_of(after, [&](const Column& column) {
    const Column* old = find_column(before, column.name);
    return old == nullptr || (old->type == column.type && (column.nullable || !old->nullable));
  });
}

}  // namespace

Columns describe_relation(duck::Connection& connection, const Sql& relation) {
  Columns columns = connection.describe(sql("FROM {}", relation));
  const auto nulls = connection.query(sql("SELECT \"null\" FROM (DESCRIBE FROM {})", relation));
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].nullable = nulls.rows.at(i).text(0) != "NO";
  return columns;
}

Columns describe_table(Lake& lake, const RelationName& name) {
  return describe_relation(lake.connection(), lake.table(name));
}

void create_schema(Lake& lake, const std::string& schema) {
  lake.connection().execute(sql("CREATE SCHEMA IF NOT EXISTS {}.{}", Identifier{lake.catalog()}, Identifier{schema}));
}

void drop_table(Lake& lake, const StoredTable& table) {
  if (traits_of(table).keeps_history)
    lake.connection().execute(sql("DROP VIEW IF EXISTS {}", lake.table(current_view_name(table.name))));
  lake.connection().execute(
      sql("DROP {} {}", table.is_view ? sql("VIEW IF EXISTS") : sql("TABLE"), lake.table(table.name)));
}

Sql partition_keys(const project::Strategy& strategy, const Columns& columns) {
  const auto spelled = [&](const std::string& name) {
    return duck::to_sql(Identifier{find_column(columns, name)->name});
  };
  if (const auto* dynamic = std::get_if<project::strategy::Dynamic>(&strategy)) return spelled(dynamic->column);
  const auto* windowed = std::get_if<project::strategy::Windowed>(&strategy);
  return windowed != nullptr ? window_partition_keys(*windowed, spelled(windowed->column), now()) : Sql();
}

Sql stored_partition_keys(Lake& lake, const RelationName& name, SnapshotId snapshot) {
  const auto at = [&](std::string_view table) {
    return sql(
        "(SELECT * EXCLUDE (begin_snapshot, end_snapshot) FROM {0} WHERE begin_snapshot <= {1} AND "
        "(end_snapshot IS NULL OR end_snapshot > {1}))",
        lake.metadata(table), snapshot);
  };
  // Its own connection, so that the writer's transaction holds no second view of the catalog.
  const auto keys = lake.connect().query(sql(
      "SELECT transform, column_name FROM {} JOIN {} USING (schema_id) JOIN {} USING (table_id) JOIN {} USING "
      "(partition_id, table_id) "
      "JOIN {} USING (table_id, column_id) WHERE schema_name = {} AND table_name = {} ORDER BY partition_key_index",
      at("ducklake_schema"), at("ducklake_table"), at("ducklake_partition_info"),
      lake.metadata("ducklake_partition_column"), at("ducklake_column"), Literal{name.schema}, Literal{name.table}));
  return duck::join_each(keys.rows, [](const duck::Row& key) {
    const std::string& transform = key.text(0);
    const Sql column = duck::to_sql(Identifier{key.text(1)});
    if (transform.starts_with("bucket(")) return sql("bucket({}, {})", std::stoi(transform.substr(7)), column);
    return transform == "identity" ? column : sql("{}({})", Identifier{transform}, column);
  });
}

void create_table(Lake& lake, const RelationName& name, const Columns& columns, const Sql& partition_keys) {
  lake.connection().execute(sql("CREATE TABLE {} ({})", lake.table(name), duck::column_definitions(columns)));
  // CREATE TABLE … PARTITIONED BY … AS ignores the partitioning.
  if (!partition_keys.empty())
    lake.connection().execute(sql("ALTER TABLE {} SET PARTITIONED BY ({})", lake.table(name), partition_keys));
}

void create_current_view(Lake& lake, const RelationName& table) {
  lake.connection().execute(sql("CREATE OR REPLACE VIEW {} AS SELECT * FROM {} WHERE is_current",
                                lake.table(current_view_name(table)), table));
}

std::int64_t copy_table(Lake& lake, const Sql& source, const RelationName& name, const Columns& columns,
                        const Sql& partition_keys, const StoredTable* replaced) {
  // Once a table is dropped, this transaction reads its earlier snapshots as empty.
  StagedRows rows(lake.connection(), sql("FROM {}", source));
  if (replaced != nullptr) drop_table(lake, *replaced);
  create_schema(lake, name.schema);
  create_table(lake, name, columns, partition_keys);
  lake.connection().execute(sql("INSERT INTO {} BY NAME FROM {}", lake.table(name), rows.table()));
  rows.drop();
  return rows.count();
}

void evolve_table(Lake& lake, const StoredTable& table, const Columns& columns, const Sql& partition_keys) {
  const Sql name = lake.table(table.name);
  if (!only_adds_and_drops(table.columns, columns)) {
    auto kept = column_names(columns);
    std::erase_if(kept, [&](const std::string& column) { return find_column(table.columns, column) == nullptr; });
    copy_table(lake, sql("(SELECT {} FROM {})", duck::identifiers(kept), name), table.name, columns, partition_keys,
               &table);
    if (traits_of(table).keeps_history) create_current_view(lake, table.name);
    return;
  }
  for (const auto& column : columns) {
    const Column* old = find_column(table.columns, column.name);
    if (old == nullptr) {
      lake.connection().execute(sql("ALTER TABLE {} ADD COLUMN {} {}", name, Identifier{column.name}, column.type));
    } else if (column.nullable && !old->nullable) {
      lake.connection().execute(sql("ALTER TABLE {} ALTER COLUMN {} DROP NOT NULL", name, Identifier{column.name}));
    }
  }
  for (const auto& old : table.columns) {
    if (find_column(columns, old.name) == nullptr)
      lake.connection().execute(sql("ALTER TABLE {} DROP COLUMN {}", name, Identifier{old.name}));
  }
}

void rename_table(Lake& lake, const StoredTable& table, const RelationName& to) {
  if (table.is_view) {
    drop_table(lake, table);
  } else if (table.name == RelationName{to.schema, table.name.table}) {
    if (traits_of(table).keeps_history)
      lake.connection().execute(sql("DROP VIEW IF EXISTS {}", lake.table(current_view_name(table.name))));
    lake.connection().execute(sql("ALTER TABLE {} RENAME TO {}", lake.table(table.name), Identifier{to.table}));
  } else {
    // DuckLake cannot move a table to another schema.
    copy_table(lake, lake.table(table.name), to, table.columns,
               stored_partition_keys(lake, table.name, lake.base_snapshot()), &table);
  }
  if (traits_of(table).keeps_history) create_current_view(lake, to);
}

StagedRows::StagedRows(duck::Connection& connection, const Sql& query)
    : connection_(connection),
      table_(sql("temp.main.{}", Identifier{"_staged_" + random_id()})),
      count_(connection.integer(sql("CREATE TEMP TABLE {} AS {}\n", table_, query))) {}

void StagedRows::drop() { connection_.execute(sql("DROP TABLE {}", table_)); }

}  // namespace hw::lake
