#pragma once

#include <functional>

#include "duck/database.hpp"

namespace hw::duck {

/// `query` with what `replacement` returns, a name or a query in brackets, in place of each table that it names. The
/// table's name becomes its alias, and all other text stays as it is. A table that is named with a catalog, at a
/// snapshot or in a string is left alone.
Sql replace_tables(Connection& connection, const Sql& query,
                   const std::function<Sql(const RelationName&)>& replacement);

}  // namespace hw::duck
