#include "lake/upkeep/catalog_copy.hpp"

#include <map>

#include "base/text.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

std::vector<std::string> catalog_tables(duck::Connection& duck, const Lake& lake) {
  const std::string alias = lake.catalog() + "_metadata";
  const Sql all =
      lake.has_postgres_catalog()
          ? sql("postgres_query({}, 'SELECT tablename::text AS name FROM pg_tables WHERE schemaname = ''public''')",
                Literal{alias})
          : sql("sqlite_query({}, 'SELECT name FROM sqlite_master WHERE type = ''table''')", Literal{alias});
  std::vector<std::string> names;
  for (const auto& row : duck.query(sql("SELECT name FROM {}", all)).rows) {
    if (row.text(0).starts_with("ducklake_") || row.text(0).starts_with("headwater_")) names.push_back(row.text(0));
  }
  return names;
}

/// A value of a row that is kept in the catalog, as DuckLake would have stored it in the other database.
Sql as_stored(const Column& column, const std::string& type, bool in_postgres) {
  const Identifier name{column.name};
  if (type == "varchar" || type == "json") return in_postgres ? sql("encode({})", name) : sql("decode({})", name);
  if (type == "float32" || type == "float64") {
    const TypeId native = type == "float32" ? TypeId::Float : TypeId::Double;
    return sql("CAST({} AS {})", name, Type{in_postgres ? native : TypeId::Varchar});
  }
  return type == "boolean" ? sql("CAST({} AS BOOLEAN)", name) : duck::to_sql(name);
}

Sql rows_of(duck::Connection& duck, const Lake& from, const Lake& to, const std::string& table) {
  Sql all = sql("FROM {}", from.metadata(table));
  if (from.has_postgres_catalog() == to.has_postgres_catalog()) return all;
  std::map<std::string, std::string> types;
  const Sql declared =
      sql("SELECT column_name, column_type FROM {} JOIN {} USING (table_id) WHERE table_name = {} AND parent_column IS "
          "NULL",
          from.metadata("ducklake_inlined_data_tables"), from.metadata("ducklake_column"), Literal{table});
  for (const auto& row : duck.query(declared).rows) types[row.text(0)] = row.text(1);
  const auto converted = [&](const Column& column) {
    return sql("{} AS {}", as_stored(column, types[column.name], to.has_postgres_catalog()), Identifier{column.name});
  };
  return sql("SELECT {} {}", duck::join_each(duck.describe(all), converted), all);
}

/// Unlike DuckLake's other tables, these come and go with the lake's.
bool is_made_on_demand(const std::string& table) {
  return table != "ducklake_inlined_data_tables" &&
         (table.starts_with("ducklake_inlined_") || !table.starts_with("ducklake_"));
}

}  // namespace

void copy_catalog(const Lake& from, const Lake& to, const duck::Database& database) {
  // Not a lake's own connection: on this one, every scan of a SQLite catalog sees the same moment.
  duck::Connection duck(database);
  duck.execute(sql("BEGIN"));
  const auto existing = catalog_tables(duck, to);
  for (const auto& table : existing) {
    duck.execute(sql("{} {}", is_made_on_demand(table) ? sql("DROP TABLE") : sql("DELETE FROM"), to.metadata(table)));
  }
  for (const auto& table : catalog_tables(duck, from)) {
    if (table == "ducklake_files_scheduled_for_deletion") continue;
    if (contains_name(existing, table) && !is_made_on_demand(table)) {
      duck.execute(sql("INSERT INTO {} BY NAME FROM {}", to.metadata(table), from.metadata(table)));
    } else {
      duck.execute(sql("CREATE TABLE {} AS {}", to.metadata(table), rows_of(duck, from, to, table)));
    }
  }
  duck.execute(sql("UPDATE {} SET value = {} WHERE key = 'data_path'; COMMIT", to.metadata("ducklake_metadata"),
                   Literal{to.data_path()}));
}

}  // namespace hw::lake
