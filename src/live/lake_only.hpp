#pragma once

#include "analysis/compile/compiler.hpp"
#include "lake/lake.hpp"

namespace hw::live {

/// Throws a Failure unless `script` is one query that reads only the lake's tables. Then closes the lake's DuckDB to
/// every file outside its data folder, for good, so that a view cannot read one either.
void confine_to_lake(lake::Lake& lake, duck::Connection& connection, const analysis::Script& script);

}  // namespace hw::live
