#pragma once

#include <vector>

#include "duck/database.hpp"

namespace hw::duck {

/// For a table that is to be read from elsewhere, what to write after FROM.
using Redirect = std::function<std::optional<Sql>(const RelationName&)>;

/// `query` with each call of these CREATE MACRO statements replaced by the macro's body, and with schema `main`
/// before each table name that has none. It then means the same in any schema of any DuckDB, but the names of columns
/// with no alias may differ. Throws a Failure where a call fits no overload, or more than one.
Sql expand_macros(Connection& connection, const Sql& query, const std::vector<Sql>& create_macros,
                  const Redirect& redirect = nullptr);

}  // namespace hw::duck
