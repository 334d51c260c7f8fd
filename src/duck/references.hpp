#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "duck/database.hpp"

namespace hw::duck {

struct TableReference {
  std::string schema;  ///< empty where the name is not qualified
  std::string table;
  std::size_t offset = 0;
  /// False for what only may be a table's name, such as a guess from the tokens.
  bool certain = true;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(schema, table, offset, certain);
  }
};

struct References {
  std::vector<TableReference> tables;
  /// It holds a PIVOT with no IN list, whose columns depend on the data.
  bool dynamic_pivot = false;
};

/// The tables that each statement names, without the names of CTEs. Queries are parsed by DuckDB, in one round
/// trip. Other statements, and those that do not parse, are read by `guess_references`.
std::vector<References> find_references(Connection& connection, const std::vector<Sql>& statements);

/// From the tokens alone: the names that stand where a table can.
std::vector<TableReference> guess_references(std::string_view statement);

}  // namespace hw::duck
