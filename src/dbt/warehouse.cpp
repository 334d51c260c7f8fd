#include "dbt/warehouse.hpp"

#include "base/text.hpp"

namespace hw::dbt {

Warehouse warehouse_of(std::string_view adapter) {
  using Case = Warehouse::Case;
  const std::string name = lower(adapter);
  Warehouse warehouse{.adapter = name, .sqlglot_dialect = name};
  if (name == "duckdb") {
    warehouse.pseudo_columns = "rowid";
    warehouse.has_row_values = true;
  } else if (name == "postgres" || name == "alloydb") {
    warehouse.sqlglot_dialect = "postgres";
    warehouse.pseudo_columns = "cmax cmin ctid tableoid xmax xmin";
    warehouse.names = Case::UnquotedLower;
    warehouse.sees_aliases = false;
    warehouse.has_row_values = warehouse.postgres_names = true;
  } else if (name == "redshift") {
    warehouse.pseudo_columns = "$path $size $spectrum_oid";
    warehouse.backslash_escapes = warehouse.bare_date_parts = warehouse.postgres_names = true;
  } else if (name == "snowflake") {
    warehouse.names = Case::UnquotedUpper;
    warehouse.quotes_pivot_values = true;
    warehouse.pseudo_columns =
        "metadata$action metadata$file_row_number metadata$filename metadata$isupdate metadata$row_id";
    warehouse.backslash_escapes = warehouse.colon_paths = warehouse.bare_date_parts = true;
  } else if (name == "bigquery") {
    warehouse.names = Case::Kept;
    warehouse.pseudo_columns = "_file_name _partitiondate _partitiontime _table_suffix";
    warehouse.sees_aliases = false;
    warehouse.backticks = warehouse.backslash_escapes = warehouse.bare_date_parts = warehouse.has_row_values = true;
  } else if (name == "databricks" || name == "spark") {
    warehouse.pseudo_columns = "_metadata";
    warehouse.backticks = warehouse.backslash_escapes = warehouse.colon_paths = warehouse.bare_date_parts = true;
  } else {
    warehouse.bare_date_parts = true;
    warehouse.backticks = name == "mysql" || name == "starrocks" || name == "doris";
    if (name == "sqlserver" || name == "synapse") warehouse.sqlglot_dialect = "tsql";
  }
  return warehouse;
}

std::optional<TableKey> read_table_key(const std::vector<duck::Token>& tokens, std::size_t first,
                                       const Warehouse& warehouse) {
  using Case = Warehouse::Case;
  TableKey key{.end = first};
  for (;; ++key.end) {
    if (key.end >= tokens.size() || !tokens[key.end].is_name()) return std::nullopt;
    const duck::Token& token = tokens[key.end++];
    const bool quoted = token.kind == duck::TokenKind::QuotedName;
    std::string part = token.value();
    if (warehouse.names == Case::Ignored || (warehouse.names == Case::UnquotedLower && !quoted)) part = lower(part);
    if (warehouse.names == Case::UnquotedUpper && !quoted) part = upper(part);
    // BigQuery may quote a whole path at once.
    for (std::string& piece : warehouse.adapter == "bigquery" ? split(part, '.') : std::vector{part}) {
      key.parts.push_back(std::move(piece));
    }
    if (key.end >= tokens.size() || !tokens[key.end].is(".")) return key;
  }
}

}  // namespace hw::dbt
