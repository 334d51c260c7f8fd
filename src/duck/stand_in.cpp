#include "duck/stand_in.hpp"

#include <duckdb.h>

#include <stdexcept>

#include "base/text.hpp"
#include "duck/c_types.hpp"

namespace hw::duck {
namespace {

/// The arguments are a schema, a table, and lines that are a column's name and its type in turn.
constexpr idx_t kColumnsArgument = 2;

void bind_stand_in(duckdb_bind_info info) {
  duckdb_value argument = duckdb_bind_get_parameter(info, kColumnsArgument);
  const auto lines = split(duckdb_is_null_value(argument) ? "" : take_string(duckdb_get_varchar(argument)), '\n');
  duckdb_destroy_value(&argument);
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    duckdb_logical_type type = unpack_type(parse_integer(lines[i + 1]).value_or(0));
    if (type == nullptr) return duckdb_bind_set_error(info, "this function is Headwater's own");
    duckdb_bind_add_result_column(info, lines[i].c_str(), type);
    duckdb_destroy_logical_type(&type);
  }
  if (lines.size() < 2) duckdb_bind_set_error(info, "this function is Headwater's own");
}

}  // namespace

void define_stand_ins(Connection& connection) {
  duckdb_table_function function = duckdb_create_table_function();
  duckdb_table_function_set_name(function, std::string(kStandIn).c_str());
  duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
  for (idx_t i = 0; i <= kColumnsArgument; ++i) duckdb_table_function_add_parameter(function, text);
  duckdb_table_function_set_bind(function, bind_stand_in);
  duckdb_table_function_set_init(function,
                                 [](duckdb_init_info info) { duckdb_init_set_error(info, "it has no rows"); });
  duckdb_table_function_set_function(function, [](duckdb_function_info, duckdb_data_chunk) {});
  const auto state = duckdb_register_table_function(static_cast<duckdb_connection>(connection.native()), function);
  duckdb_destroy_logical_type(&text);
  duckdb_destroy_table_function(&function);
  if (state == DuckDBError) throw std::runtime_error("DuckDB refused a table function");
}

std::optional<Sql> stand_in_for(const RelationName& table, const Columns& columns) {
  std::string lines;
  for (const auto& column : columns) {
    const auto type = pack_type(column.type);
    if (!type || column.name.find('\n') != std::string::npos) return std::nullopt;
    lines.append(column.name).append("\n").append(std::to_string(*type)).append("\n");
  }
  return sql("{}({}, {}, {})", Identifier{kStandIn}, Literal{table.schema}, Literal{table.table}, Literal{lines});
}

}  // namespace hw::duck
